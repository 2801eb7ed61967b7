"""Time the whole `son plan` command, on files that the simulator writes."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import common

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.files.reports import reports_csv
from son_core.files.sheet import standard_csv

SIZES = {"small": (17, 1, 10_000), "medium": (168, 2, 200_000), "large": (1680, 2, 2_000_000)}


def write_files(folder, sites, carriers, reports):
    layout = {"sites": sites, "frequencies_mhz": [2000, 2600][:carriers]}
    users = {"redrawn": min(reports, 250_000)}
    scenario = load_scenario("city").changed(layout=layout, users=users, cells={"tilt_deg": 10})
    simulator = build_simulator(scenario, 0, 10)
    (folder / "cells.csv").write_text(standard_csv(simulator.network))
    with (folder / "reports.csv").open("w") as file:
        for part in range(max(reports // 250_000, 1)):
            header, *rows = reports_csv(simulator.network, simulator.measure(True).reports).split()
            file.write("\n".join([header] * (not part) + [f"{part}-{row}" for row in rows]) + "\n")
    return len(simulator.network.cells)


def plan(folder):
    """Seconds, and the peak memory in GB."""
    command = [
        Path(sys.executable).with_name("son"),
        "plan",
        "cells.csv",
        "--reports",
        "reports.csv",
    ]
    began_s = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    return time.perf_counter() - began_s, usage.ru_maxrss / 2**20


if __name__ == "__main__":
    given = common.options(__doc__, SIZES)
    common.header("Cells × reports", "Time", "Peak memory", "Cells changed")
    for size in given.parts:
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as apart:
            cells = apart.submit(write_files, folder := Path(name), *SIZES[size]).result()
            seconds, gigabytes = min(plan(folder) for _ in range(3 if size == "small" else 1))
            changed = len((folder / "plan.csv").read_text().splitlines()) - 1
        label = f"{cells:,} × {SIZES[size][2]:,}"
        common.row([label, f"{seconds:.1f} s", f"{gigabytes:.2f} GB", f"{changed:,}"])
