"""How often `field` rolls back a harmful change, and how often a harmless one.

Every run has two surges, and changes come at any hour, on the first day or after a whole one.
A harmful change points one beam at the ground and cuts its power, where that costs most. The
harmless runs have six changes of 0.1° each, and one of them falls on the start of a surge.
"""

from dataclasses import replace
from functools import partial

import common
import numpy as np

from nms_central.workflow import actions
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.limits import Limits
from son_core.messages import Control
from son_lab.system import System

DAY = 96  # rounds
KPI = "user_kpi_kbps"


HARMFUL = 22.0, 34.0  # tilt and power


def effect_pct(simulator, cell, tilt_deg, power_dbm):
    own = np.arange(len(simulator.tilt_deg)) == cell
    tried = (
        np.where(own, tilt_deg, simulator.tilt_deg),
        np.where(own, power_dbm, simulator.power_dbm),
    )
    return 100 * (simulator.figures_at(*tried)[KPI] / simulator.figures()[KPI] - 1)


def trial(harmful, seed):
    """Whether anything was rolled back, after how many hours, and the true loss in user KPI."""
    rng = np.random.default_rng(seed)
    first = int(rng.integers(10, DAY)) + DAY * (seed % 2)
    surge_rounds = [
        int(rng.integers(2 * DAY)),
        first + 1 if not harmful else int(rng.integers(DAY)),
    ]
    surges = [
        {"from_round": at, "until_round": at + int(rng.integers(4, 24)), "factor": factor}
        for at, factor in zip(surge_rounds, rng.uniform(1.5, 3, 2).tolist(), strict=True)
    ]
    tuned = {"tilt_deg": 13, "power_dbm": 43}
    simulator = build_simulator(load_scenario("field").changed(cells=tuned, surges=surges), seed, 1)
    system = System(simulator, Control("fixed"))
    changes = {first} if harmful else {first, *rng.integers(first, first + DAY // 2, 5).tolist()}
    loss_pct = 0.0
    for round_ in range(max(changes) + DAY + 8):
        system.step()
        workflow = system.central.workflow
        if round_ in changes:
            book = workflow.book
            book.set_policy(replace(book.scope.policy, limits=Limits(verify=True)))
            cell = int(rng.integers(21))
            if harmful:
                cell = min(range(21), key=lambda cell: effect_pct(simulator, cell, *HARMFUL))
            wanted = HARMFUL if harmful else (simulator.tilt_deg[cell] + 0.1, 43.0)
            loss_pct = effect_pct(simulator, cell, *wanted)
            settings = tuple(np.array([value]) for value in wanted)
            actions.change_by_hand(book, workflow.limits, np.array([cell]), settings, "test", "")
        if any(kind == "harm" for kind, _ in workflow.book.alarms):
            return 1, (round_ - first) / 4, loss_pct
    return 0, np.nan, loss_pct


if __name__ == "__main__":
    given = common.options(__doc__, ["harmful", "harmless"])
    common.header("Change", "Runs rolled back", "Median hours until then", "True user KPI, %")
    for part in given.parts:
        got = common.over_seeds(given, partial(trial, part == "harmful"))
        undone, hours, loss_pct = got.T
        after = f"{np.nanmedian(hours):.1f}" if undone.any() else ""
        common.row([part, f"{undone.sum():.0f} of {len(undone)}", after, common.spread(loss_pct)])
