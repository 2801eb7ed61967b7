"""Time one simulator step against CRRM's, and on large networks. Needs `pip install CRRM`.

A step moves all users, changes every setting, attaches, and finds SINR and throughput. Ours
also has tilt, wrap-around and shadowing, and counts every cell's percentiles and histogram.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import resource
import time
from collections.abc import Callable
from importlib.metadata import version

import CRRM
import numpy as np

from simulator.build import build_simulator
from simulator.scenario import Scenario, load_scenario
from son_core.changes import Changes
from son_core.messages import Control
from son_lab.runner import run

Step = Callable[[], object]


def our_step(scenario: Scenario) -> Step:
    simulator, rng = build_simulator(scenario, 0, 100), np.random.default_rng(0)
    count = scenario.cell_count

    def step() -> object:
        old = simulator.read_back()
        tilt_deg, power_dbm = rng.uniform(8, 18, count), rng.uniform(40, 46, count)
        simulator.apply(Changes(old.cell, tilt_deg, power_dbm, old.tilt_deg, old.power_dbm))
        return simulator.measure(False), simulator.figures()

    return step


def crrm_step(sites: int, users: int) -> Step:
    """UMa with line of sight on every link, and no shadowing: its cheapest way to run."""
    rng = np.random.default_rng(0)
    size = {"n_cell_locations": sites, "n_sectors": 3, "n_ues": users}
    # Its partial updates have nothing to save when everything changes.
    simulator = CRRM.Simulator(CRRM.Parameters(**size, fc_GHz=2.0, smart_update=False))

    def step() -> object:
        simulator.move_ue_locations("all", rng.normal(0, 0.06, (users, 3)) * [1, 1, 0])
        simulator.set_power_matrix(rng.uniform(10, 40, (sites, 1)))
        return simulator.get_UE_throughputs()

    return step


def milliseconds(steps: list[Step], repeats: list[int], turns: int = 9) -> list[float]:
    """Median CPU time of each step. They take turns, so that a busy machine slows all alike."""
    times = np.empty((turns, len(steps)))
    for step in steps:
        step()
    for turn in range(turns):
        for index, (step, count) in enumerate(zip(steps, repeats, strict=True)):
            start = time.process_time()
            for _ in range(count):
                step()
            times[turn, index] = (time.process_time() - start) / count * 1000
    return np.median(times, axis=0).tolist()


def main() -> None:
    print(f"| Sectors × users | Path loss | Step | CRRM {version('CRRM')} | Ratio |")
    print("|---|---|---|---|---|")
    for sites in 7, 19:
        users = 3 * sites * 40
        paper = load_scenario("paper").changed(layout={"sites": sites}, users={"per_cell": 40})
        uma = paper.changed(propagation={"model": "uma"}, users={"indoor_share": 0.8})
        steps = [our_step(paper), our_step(uma), crrm_step(sites, users)]
        *ours, theirs = milliseconds(steps, [100, 100, 20])
        for name, ms in zip(["TR 36.814", "UMa"], ours, strict=True):
            size = f"{3 * sites} × {users:,}"
            print(f"| {size} | {name} | {ms:.2f} ms | {theirs:.1f} ms | {theirs / ms:.1f}x |")

    paper = load_scenario("paper")
    steps = [lambda: run(paper, Control("rlfnn"), 200), crrm_step(7, 840)]
    whole, theirs = milliseconds(steps, [1, 50])
    share = f"{whole / 200:.2f} ms, {whole / 200 / theirs:.2f} of CRRM's bare step"
    print(f"\nA round of `son run paper --controller rlfnn`: {share}")

    steps = [our_step(load_scenario(name)) for name in ("field", "city", "metro")]
    field, city, metro = milliseconds(steps, [10, 5, 1], turns=5)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print("\n| Scenario | Cells × users | Step | |\n|---|---|---|---|")
    print(f"| `field` | 21 × 5,000 | {field:.1f} ms | new users, load solved |")
    print(f"| `city` | 1,008 × 20,160 | {city:.0f} ms | |")
    cost = f"{metro / city:.1f}x `city`, {peak_gb:.2f} GB at the peak"
    print(f"| `metro` | 10,080 × 201,600 | {metro:.0f} ms | {cost} |")


if __name__ == "__main__":
    main()
