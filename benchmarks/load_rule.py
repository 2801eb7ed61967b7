"""Tune the load rule for `rlfnn`'s aim: the best user KPI at half the reference's power.

One set of values serves `paper`, `hotspots` and `outage`, on seeds that no result is reported on.
"""

import json
from dataclasses import replace

import numpy as np
from scipy.optimize import differential_evolution

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_agent.load_rule import LoadRule
from son_core.learning import View
from son_core.limits import PROFILES, CellRules, fit
from son_core.messages import Control

SCENARIOS = ("paper", "hotspots", "outage")
SEEDS = range(100, 120)
ROUNDS = 24
BOUNDS = {
    "power_offset": (-1.0, 1.0),
    "power_gain": (-2.0, 3.0),
    "tilt_offset": (-0.2, 1.0),
    "tilt_gain": (-0.4, 1.6),
    "rate": (0.2, 1.0),
}


class World:
    """One round's users, standing still while the rule settles."""

    def __init__(self, name, seed):
        self.simulator = simulator = build_simulator(load_scenario(name), seed, rounds=2)
        simulator.measure()
        self.window = simulator.measure()  # after the outage, if there is one
        self.rules = CellRules.of(simulator.network)
        reference = simulator.reference
        self.reference = simulator.figures_at(reference.tilt_deg, reference.power_dbm)

    def change_pct(self, control):
        """Of the user KPI and of the power, against the reference."""
        rule, first = LoadRule(self.simulator.network, control), self.window.measurements
        now = first.tilt_deg, first.power_dbm
        for _ in range(ROUNDS):
            users = np.bincount(self.simulator.evaluate(*now).server, minlength=len(first))
            counters = replace(first, tilt_deg=now[0], power_dbm=now[1], users=users)
            window = replace(self.window, measurements=counters)
            wishes = rule.decide(View(window, self.rules, None, None, {}))
            now = fit(self.rules, PROFILES["simulation"], now, (wishes.tilt_deg, wishes.power_dbm))
        figures = self.simulator.figures_at(*now)
        return [100 * (figures[k] / self.reference[k] - 1) for k in ("user_kpi_kbps", "tx_power_w")]


def main():
    worlds = [[World(name, seed) for seed in SEEDS] for name in SCENARIOS]

    def changes_pct(values):
        options = json.dumps({"load-rule": dict(zip(BOUNDS, values, strict=True))})
        control = Control("load-rule", options=options)
        return np.mean([[world.change_pct(control) for world in row] for row in worlds], axis=1)

    def loss(values):
        kpi_pct, power_pct = changes_pct(values).T
        return max(power_pct.max() + 50, 0) - kpi_pct.mean()

    best = differential_evolution(
        loss, list(BOUNDS.values()), popsize=4, maxiter=39, tol=0, polish=False, rng=100
    )
    print(f"| Option, after {best.nfev} trials | Value |\n|---|---|")
    for name, value in zip(BOUNDS, best.x, strict=True):
        print(f"| `{name}` | {value:.2f} |")
    print("\n| Tuning seeds | User KPI | Power |\n|---|---|---|")
    for name, (kpi_pct, power_pct) in zip(SCENARIOS, changes_pct(best.x), strict=True):
        print(f"| `{name}` | {kpi_pct:+.1f}% | {power_pct:+.1f}% |")


if __name__ == "__main__":
    main()
