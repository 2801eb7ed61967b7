"""Tune the massive-MIMO baselines, and `slnr`, on drops that no result is reported on.

The baselines maximise the paper's objective, the mean of CASE and CESE.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from dataclasses import replace
from itertools import product

import numpy as np

from simulator.mimo.schedulers import SCHEDULERS
from simulator.scenario import load_scenario
from son_lab.rivals import Rival, drop_of, play_rivals

SEEDS, ROUNDS, SCORED = range(100, 104), 30, 15
FIGURES = ("case", "cese", "edge_se")


def rivals() -> dict[str, Rival]:
    found = {}
    for streams, edge_db in product((8, 10, 11, 12), (4, 8, 12)):
        settings = {"pfo_streams": streams, "edge_sinr_db": edge_db}
        found[f"pfo {settings}"] = Rival(SCHEDULERS["pfo"], settings)
    for sinr_db, ratio in product((6, 7, 8, 9), (50, 100, 500)):
        settings = {"fo_sinr_min_db": sinr_db, "fo_gauss_ratio": ratio}
        found[f"fo {settings}"] = Rival(SCHEDULERS["fo"], settings)
    for fairness, edge_db in product((0.7, 1.0), (6, 8, 12)):
        search = replace(SCHEDULERS["search"], fairness=fairness)
        found[f"search {fairness=} {edge_db=}"] = Rival(search, {"edge_sinr_db": edge_db})
    for fairness, noise_share in product((0.8, 1.2), (0.4, 0.6)):
        settings = {"fairness": fairness, "noise_share": noise_share}
        found[f"slnr {settings}"] = Rival(replace(SCHEDULERS["slnr"], **settings))
    return found


def main() -> None:
    tried, results = rivals(), []
    for seed in SEEDS:
        drop = drop_of(load_scenario("mimo"), seed)
        outcomes = play_rivals(drop, list(tried.values()), ROUNDS, SCORED)
        results.append([[each.played.figures()[name] for name in FIGURES] for each in outcomes])
    print("| Scheduler | CASE | CESE | Edge | Objective |\n|---|---|---|---|---|")
    for name, (case, cese, edge) in zip(tried, np.mean(results, axis=0), strict=True):
        print(f"| {name} | {case:.2f} | {cese:.2f} | {edge:.3f} | {(case + cese) / 2:.2f} |")


if __name__ == "__main__":
    main()
