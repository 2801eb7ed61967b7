"""Time the massive-MIMO scheduler, channels and training, on one thread.

python -m benchmarks.mimo_speed [PYTHON_WITH_SIONNA]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.mimo_calibration import CROSS_POLAR, dropped
from simulator.mimo import schedulers
from simulator.mimo.coefficients import cluster_coefficients
from simulator.mimo.drop import Drop, Radiation
from simulator.mimo.sectors import Sectors
from simulator.scenario import load_scenario
from son_lab.rivals import drop_of
from son_lab.train_decco import Recipe, train_decco
from tests.mimo import literal


def timed(work, *arguments):
    began_s = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began_s, result


def coefficients():
    """Sionna's workload: every cluster of 21 × 210 links, between 64 and 2 antennas."""
    cells, paths, rng = dropped(0, layout={"frequencies_mhz": [3500]}, users={"per_cell": 10})
    boresight_deg = np.tile(cells.azimuth_deg[:3], (len(paths.links), 1))
    made = cluster_coefficients(paths.links, paths.rays, CROSS_POLAR, boresight_deg, rng)
    assert made.shape[0] * made.shape[1] == 21 * 210


def covariances():
    """What a run makes of a new drop instead, ready for any number of slots."""
    cells, paths, _ = dropped(0, users={"per_cell": 10})
    Radiation(Drop(cells, paths, -95.0), cells.tilt_deg, cells.power_dbm, 4)


def channels():
    theirs = ""
    ours = {work: min(timed(work)[0] for _ in range(3)) for work in (coefficients, covariances)}
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    if sys.argv[1:]:
        script = Path(__file__).with_name("sionna_drop.py")
        sionna_s, sionna_gb = map(float, subprocess.check_output([sys.argv[1], script]).split())
        theirs = f"Sionna: {sionna_s:.1f} s, {sionna_gb:.1f} GB"
    for work, seconds in ours.items():
        ratio = f"{theirs}; {sionna_s / seconds:.0f}x" if theirs else ""
        print(f"| A drop's {work.__name__} | {seconds:.2f} s, {peak_gb:.2f} GB | {ratio} |")


def slots(world, name):
    radios = Sectors(world.table, schedulers.SCHEDULERS[name], world.start)
    world.play([radios], world.start, 0)
    radios.coordinate(np.tile(np.arange(21), (21, 1)))
    world.play([radios], world.start, 1)
    faded = [pair for round_ in range(5) for pair in world.channels(world.start, round_)]
    mean_s = np.mean([timed(radios.slot, *pair)[0] for pair in faded])
    print(f"| A slot of `{name}` for 21 sectors, channels aside | {1e3 * mean_s:.1f} ms | |")
    return radios, faded


def scheduling(radios, faded):
    """On sectors of at least 20 users, cut to 20, from their channels to the chosen set."""

    def fast(rows, weight):
        gram = (rows @ rows.conj().T)[None]
        chosen, _ = schedulers.by_thresholds(gram, schedulers.ranked(gram, weight[None]), *pair, 12)
        return chosen[0]

    pair = (np.array([8.0]), np.array([500.0]))
    full = np.flatnonzero((radios.members >= 0).sum(axis=1) >= 20)
    cases = [
        (rows[sector, :20].astype(complex), 1 / radios.average_rate[radios.members[sector, :20]])
        for rows in (radios.whitened(seen, radios.members) @ radios.outer for _, seen in faded)
        for sector in full
    ]
    ours = [timed(fast, *case) for case in cases]
    theirs = [timed(literal.by_thresholds, *case, 8.0, 500.0) for case in cases]
    assert all(a[a >= 0].tolist() == b for (_, a), (_, b) in zip(ours, theirs, strict=True))
    ours_us, theirs_us = (1e6 * np.array([s for s, _ in times]) for times in (ours, theirs))
    figures = f"{ours_us.mean():.0f} µs, p99 {np.percentile(ours_us, 99):.0f} µs"
    peer = f"Literal: {theirs_us.mean():,.0f} µs; {theirs_us.mean() / ours_us.mean():.0f}x"
    print(f"| Scheduling one sector alone, 20 users | {figures} | {peer} |")

    def together(rows, weight):
        gram = rows @ rows.conj().mT
        pairs = (value.repeat(len(rows)) for value in pair)
        return schedulers.by_thresholds(gram, schedulers.ranked(gram, weight), *pairs, 12)

    batches = [zip(*cases[at : at + 21], strict=True) for at in range(0, len(cases) - 21, 21)]
    each_us = 1e6 / 21 * np.mean([timed(together, *map(np.array, one))[0] for one in batches])
    ratio = f"{theirs_us.mean() / each_us:.0f}x"
    print(f"| The same, 21 sectors to a call, as the radio does | {each_us:.1f} µs | {ratio} |")


if __name__ == "__main__":
    print("| What | Time | Beside |\n|---|---|---|")
    channels()
    world = drop_of(load_scenario("mimo"), 0).world
    slots(world, "slnr")
    scheduling(*slots(world, "fo"))
    seconds, _ = timed(train_decco, [load_scenario("mimo")], Recipe(method="paper", eta=0.3))
    print(f"| The published training, 1,000 × 20 episodes | {seconds:.0f} s | |")
