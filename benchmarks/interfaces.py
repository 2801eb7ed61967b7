"""Time each feature as users call it: commands from a cold start, REST, and the dashboard."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import common
import numpy as np
from playwright.sync_api import sync_playwright
from system import cluster_of, seconds_until, summary

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.files.sheet import standard_csv
from son_core.messages import Control

CALLS = (
    *("/summary", "/cells", "/cells?sort=user_kpi_kbps&offset=10", "/cells/S5-2"),
    *("/cells/S5-2/history", "/kpis", "/changes", "/changes?cell_id=S5-2", "/audit", "/map/cells"),
    *("/map/layers/sinr", "/exports/cells.csv"),
)


def command_s(folder, *arguments):
    began_s = time.perf_counter()
    command = [Path(sys.executable).with_name("son"), *map(str, arguments)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began_s


def commands():
    common.header("From a cold start", "21 cells", "210 cells")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for sites in 7, 70:
            for base in "hotspots", "mimo":
                text = f'base = "{base}"\n[layout]\nsites = {sites}\nwrap = false\n'
                per_cell = "[users]\nper_cell = 10\n" * (base == "mimo")
                (folder / f"{base}{sites}.toml").write_text(text + per_cell)
            network = build_simulator(load_scenario(folder / f"hotspots{sites}.toml"), 0, 1).network
            (folder / f"{sites}.csv").write_text(standard_csv(network))
        for line in (
            "--help",
            "cells {}.csv",
            "run hotspots{}.toml --rounds 200",
            "run hotspots{}.toml --controller planner --rounds 5",
            "run mimo{}.toml --rounds 4",
            "train hotspots{}.toml --episodes 30",
            "compare hotspots{}.toml --controllers rlfnn --seeds 2 --no-baselines",
        ):
            times_s = (command_s(folder, *line.format(sites).split()) for sites in (7, 70))
            label = line.replace("{}", "").replace(".toml", "").replace(".csv", "SHEET")
            common.row([f"`son {label}`", *(f"{seconds:.2f} s" for seconds in times_s)])


def served(sites, carriers):
    """With a day of 15-minute history, while agents go on reporting every few seconds."""
    layout = {"sites": sites, "frequencies_mhz": [2000, 2600][:carriers]}
    scenario = load_scenario("city").changed(layout=layout, round_s=900, users={"per_cell": 8})
    with cluster_of(scenario, 4) as (cluster, api):
        seconds_until(lambda: summary(api)["round"] >= 96)
        cluster.processes.running["simulator"].terminate()
        cluster.processes.running["simulator"].join()
        cluster.start_simulator(scenario, Control(), period_s=3.0, deadline_s=20.0)
        last = summary(api)["round"]
        seconds_until(lambda: summary(api)["round"] > last + 1)
        figures = {}
        for path in CALLS:
            repeats = 5 if "exports" in path else 60
            times_s = []
            for _ in range(repeats):
                times_s.append(api.get(path).raise_for_status().elapsed.total_seconds())
                time.sleep(0.03)
            figures[f"`GET {path}`, p95"] = f"{1e3 * np.percentile(times_s, 95):,.0f} ms"
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.add_init_script(f"sessionStorage.setItem('token', '{cluster.token}')")
            for label, place, drawn in (
                ("The map is drawn", "#/map", ".map[data-drawn]"),
                ("The first screen, with its charts", "#/", ".js-plotly-plot"),
            ):
                began_s = time.perf_counter()
                page.goto(f"{cluster.url}/{place}")
                page.wait_for_selector(drawn)
                figures[label] = f"{time.perf_counter() - began_s:.1f} s"
    return figures


def rest():
    small, large = served(7, 1), served(1680, 2)
    common.header("While agents report", "21 cells", "10,080 cells")
    for label in small:
        common.row([label, small[label], large[label]])


PARTS = {"commands": commands, "rest": rest}

if __name__ == "__main__":
    for part in common.options(__doc__, PARTS).parts:
        PARTS[part]()
