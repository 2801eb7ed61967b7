"""Time and memory of reading large PM files, through `son adapter counters`' own reader.

Each shape is read in a fresh process, beside libxml2 parsing the same bytes with no Python at all.
"""

import argparse
import gzip
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from lxml import etree

from son_core.network import Cells
from son_gateway.feed.counter_files import CounterReader
from son_gateway.feed.options import CounterOptions
from son_gateway.names import read_names

CELLS = 3000
MAPPED = ["DRB.MeanActiveUeDl", "RRU.PrbTotDl", "DRB.UEThpDl", "DRB.PdcpSduVolumeDL"]
CQI = [f"CARR.WBCQIDist.Bin{cqi}" for cqi in range(16)]
OTHERS = [f"Vendor.Counter{number}" for number in range(180)]
# The counters of each `measInfo`, the cells in one, whether values are listed, and gzip.
SHAPES = {
    "Indexed, 200 counters a cell": ([MAPPED + CQI + OTHERS], 3, False, False),
    "The same, gzipped": ([MAPPED + CQI + OTHERS], 3, False, True),
    "Listed, 200 counters a cell": ([MAPPED + CQI + OTHERS], 300, True, False),
    "Listed, 20 counters, all mapped": ([MAPPED + CQI], 300, True, False),
    "Indexed, 4 counters, all mapped": ([MAPPED], 300, False, False),
    "A block for each counter and cell": (
        [[name] for name in MAPPED + OTHERS[:20]],
        1,
        False,
        False,
    ),
}


def blocks(groups, cells_per_block, listed):
    numbers = np.random.default_rng(0).integers(0, 10_000, 10**5).astype(str).tolist()
    for serial in count():
        period, first = divmod(serial * cells_per_block, CELLS)
        end = datetime.fromtimestamp(1.7e9 + 900 * period, UTC).isoformat()
        for names in groups:
            yield f'<measInfo>\n<job jobId="1"/>\n<granPeriod duration="PT900S" endTime="{end}"/>\n'
            if listed:
                yield f"<measTypes>{' '.join(names)}</measTypes>\n"
            else:
                yield "".join(f'<measType p="{p}">{n}</measType>\n' for p, n in enumerate(names, 1))
            for cell in range(first, first + cells_per_block):
                values = numbers[(at := (serial * 7919 + cell * 211) % 99_000) : at + len(names)]
                name = f"ManagedElement=C{cell},GNBDUFunction=1,NRCellDU=C{cell}"
                yield f'<measValue measObjLdn="{name}">\n'
                if listed:
                    yield f"<measResults>{' '.join(values)}</measResults>\n"
                else:
                    yield "".join(f'<r p="{p}">{v}</r>\n' for p, v in enumerate(values, 1))
                yield "</measValue>\n"
            yield "</measInfo>\n"


def write(path, megabytes, groups, cells_per_block, listed, packed):
    with gzip.open(path, "wt", compresslevel=1) if packed else path.open("w") as file:
        namespace = "http://www.3gpp.org/ftp/specs/archive/32_series/32.435#measCollec"
        size = file.write(f'<measCollecFile xmlns="{namespace}"><measData>')
        for text in blocks(groups, cells_per_block, listed):
            size += file.write(text)
            if size >= megabytes * 1e6 and text == "</measInfo>\n":
                break
        file.write("</measData></measCollecFile>")


def read(path):
    columns = ("x_m", "y_m", "height_m", "azimuth_deg", "tilt_deg", "power_dbm", "frequency_mhz")
    ids = [f"C{cell}" for cell in range(CELLS)]
    cells = Cells.of(ids, bandwidth_mhz=10, **dict.fromkeys(columns, 1))
    options = CounterOptions(folder=path.parent, period_s=900)
    began_s = time.process_time()
    found = CounterReader(options, None, cells, read_names(cells)).read(path)
    ours_s = time.process_time() - began_s
    assert not found.left_out
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6

    began_s = time.process_time()
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        for _, element in etree.iterparse(file, tag="{*}measInfo", remove_blank_text=True):
            element.clear()
    kept = sum(batch.values.size for batch in found.batches)
    return kept, ours_s, time.process_time() - began_s, peak_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--shape", default="", help="only shapes whose name has this in it")
    arguments = parser.parse_args()
    print(f"| {arguments.megabytes} MB of XML | Values kept | CPU | lxml alone | Peak memory |")
    print("|---|--:|--:|--:|--:|")
    for name, shape in SHAPES.items():
        if arguments.shape not in name:
            continue
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            path = Path(folder, "pm.xml.gz" if shape[-1] else "pm.xml")
            write(path, arguments.megabytes, *shape)
            kept, ours_s, floor_s, peak_mb = fresh.submit(read, path).result()
        print(f"| {name} | {kept:,} | {ours_s:.1f} s | {floor_s:.1f} s | {peak_mb:.0f} MB |")


if __name__ == "__main__":
    main()
