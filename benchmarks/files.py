"""How fast sheets and reports are read, beside the bare parsing of the same bytes.

Each file is read in a process of its own. Times are CPU seconds, without imports.
"""

import argparse
import csv
import gzip
import multiprocessing
import resource
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv

from son_core.files.reports import read_reports
from son_core.files.sheet import read_sheet

CELLS = 10_000
HEARD = 8


def sheet_columns(count):
    rng, cell = np.random.default_rng(0), np.arange(count)
    site, side = cell // 3, int((count / 3) ** 0.5) + 1
    return {
        "Cell Name": np.char.add("LTE", cell.astype(str)),
        "Site": site,
        "Lat": (48 + site // side * 0.004 + rng.random(count)[site] * 0.001).round(6),
        "Long": (11 + site % side * 0.006 + rng.random(count)[site] * 0.001).round(6),
        "Antenna ht": rng.integers(20, 40, count),
        "Azimuth": cell % 3 * 120,
        "E-TILT": rng.integers(0, 12, count),
        "Power (W)": np.full(count, 40),
        "EARFCN": np.full(count, 1300),
        "Bandwidth": np.full(count, "20 MHz"),
        "PCI": cell % 504,
    }


def report_table(count, form):
    rng, cells = np.random.default_rng(1), sheet_columns(CELLS)
    heard = rng.integers(0, CELLS - HEARD, (count, 1)) + np.arange(HEARD)
    rsrp_dbm = rng.integers(-125, -60, heard.shape)
    columns = {
        axis: (cells[axis][heard[:, 0]] + rng.normal(0, 0.002, count)).round(6)
        for axis in ("Lat", "Long")
    }
    names = pa.array(cells["Cell Name"])
    if form == "wide, by PCI":
        columns |= {"serving_cell": names.take(heard[:, 0]), "rsrp": rsrp_dbm[:, 0]}
        for slot in range(1, HEARD):
            columns[f"n{slot}_pci"] = cells["PCI"][heard[:, slot]]
            columns[f"n{slot}_rsrp"] = rsrp_dbm[:, slot]
        return pa.table(columns)
    row = rng.permutation(heard.size) if "shuffled" in form else np.arange(heard.size)
    columns = {axis: values[row // HEARD] for axis, values in columns.items()}
    columns |= {"cell_id": names.take(heard.flat[row]), "rsrp_dbm": rsrp_dbm.flat[row]}
    return pa.table({"report_id": row // HEARD} | columns)


def write(path, count, form):
    if form == "Excel":
        book, columns = openpyxl.Workbook(write_only=True), sheet_columns(count)
        page = book.create_sheet()
        for row in [list(columns), *zip(*(c.tolist() for c in columns.values()), strict=True)]:
            page.append(row)
        book.save(path)
        return
    table = pa.table(sheet_columns(count)) if form == "CSV" else report_table(count, form)
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def cpu_s(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(path, sheet_path, form):
    """(seconds, peak MB, seconds that Arrow and the csv module take just to split the text)."""
    sheet = read_sheet(sheet_path)
    if form in ("CSV", "Excel"):
        seconds = cpu_s(lambda: read_sheet(path))
    else:
        seconds = cpu_s(lambda: read_reports(path, sheet))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if form == "Excel":
        return seconds, peak_mb, None, None
    one_thread = pyarrow.csv.ReadOptions(use_threads=False)
    arrow_s = cpu_s(lambda: deque(pyarrow.csv.open_csv(path, one_thread), 0))
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return seconds, peak_mb, arrow_s, cpu_s(lambda: deque(csv.reader(file), 0))


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=2_000_000)
    most = parser.parse_args().reports
    cases = [("cells", count, form) for form in ("CSV", "Excel") for count in (CELLS, 10 * CELLS)]
    cases += [("reports", count, "long") for count in (10_000, most // 10, most)]
    cases += [("reports", most, form) for form in ("long, shuffled, gzip", "wide, by PCI")]
    print("| File | MB | Seconds | Peak MB | ÷ Arrow's parsing | ÷ `csv.reader` |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        sheet_path = Path(folder, "cells.csv")
        write(sheet_path, CELLS, "CSV")
        for noun, count, form in cases:
            path = Path(folder, "file.csv.gz" if "gzip" in form else "file")
            apart(write, path, count, form)
            seconds, peak_mb, *bare_s = apart(measure, path, sheet_path, form)
            figures = [f"{path.stat().st_size / 2**20:.0f}", f"{seconds:.2f}", f"{peak_mb:,.0f}"]
            figures += [f"{seconds / other:.1f}" if other else "" for other in bare_s]
            print(f"| {count:,} {noun}, {form} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
