"""RL-FNN's results: the published method beside its paper's figures, and `rlfnn`."""

import json
from dataclasses import replace
from functools import partial

import common
import numpy as np

from simulator import counters
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core import kpi
from son_core.messages import Control
from son_lab import runner, search, summary

KPI = "user_kpi_kbps"
VARIANTS = {
    "As published": {},
    "Averaging off": {"averaging": False},
    "Membership learning off": {"membership_learning": False},
}
PUBLISHED = {
    "paper": ("", "+5", "+7.9", "+1.5", "−57.8", "+147.1", "+19.5", "+48.9"),
    "outage": ("", "+33.7", "+53.2", "+21.3", "−41.7", "+128.1", "+33.4", "+7.0"),
}


def figures(simulator, settings, cell):
    """User KPI, JKPI, edge, median, power and throughput per watt, of these cells."""
    service = simulator.evaluate(settings.tilt_deg, settings.power_dbm)
    kbps = service.kbps[np.isin(service.server, cell)]
    edge, median = np.percentile(kbps, [5, 50])
    own = kpi.blend(*counters.tally(service).cell_kbps)
    joint = kpi.joint_kpi_kbps(own, kpi.neighbour_mean(own, simulator.network.neighbours))
    watts = kpi.watts(settings.power_dbm[cell]).mean()
    return [
        kpi.blend(edge, median),
        np.nanmean(joint[cell]),
        edge,
        median,
        watts,
        kbps.mean() / watts,
    ]


def published_trial(name, rounds, options, seed):
    """Against the reference, then edge and median against the start, or the moment of failure."""
    scored, first = [], []

    def look(system):
        simulator = system.radio.adapter
        cell = np.flatnonzero(simulator.on_air)
        if name == "outage":
            cell = np.intersect1d(cell, simulator.network.neighbours[~simulator.on_air])
        if simulator.round == (rounds // 2 if name == "outage" else 0):
            first.append(figures(simulator, in_force[0], cell))
        if simulator.round >= 0.75 * rounds and simulator.round % 5 == 0:
            scored.append([figures(simulator, s, cell) for s in (in_force[0], simulator.reference)])
        in_force[0] = simulator.read_back()

    scenario = load_scenario(name)
    in_force = [build_simulator(scenario, seed, rounds).read_back()]
    control = Control("rlfnn-paper", seed=seed, options=json.dumps({"rlfnn-paper": options}))
    runner.run(scenario, control, rounds, on_round=look)
    result, reference = np.mean(scored, axis=0)
    return 100 * (np.append(result / reference, (result / first[0])[2:4]) - 1)


def published(given):
    names = ("User KPI", "JKPI", "Edge", "Median", "Power", "Per watt", "Edge*", "Median*")
    for name, rounds in ("paper", 1200), ("outage", 2400):
        common.header(f"`{name}`, {rounds:,} rounds", *names)
        common.row(["The paper", *PUBLISHED[name]])
        for label, options in VARIANTS.items():
            got = common.over_seeds(given, partial(published_trial, name, rounds, options))
            common.row([label, *(common.spread(each, "+z.0f") for each in got.T)])


def trial(scenario, controller, rounds, seed):
    done = runner.run(scenario, Control(controller, seed=seed), rounds)
    changes = summary.change_pct(done)
    keys = KPI, "edge_kbps", "jkpi_kbps", "tx_power_w"
    return [*(changes[key] for key in keys), done.cost["tilt_moves"]]


def ours(given):
    common.header("Scenario", "Controller", "User KPI", "Edge", "JKPI", "Power", "Tilt moves")
    for name, rounds in ("paper", 200), ("hotspots", 200), ("outage", 400):
        for controller in "rlfnn", "load-rule":
            got = common.over_seeds(
                given, partial(trial, load_scenario(name), controller, rounds)
            ).T
            moves = f"{got[4].mean():,.0f}"
            common.row([f"`{name}`", f"`{controller}`", *map(common.spread, got[:4]), moves])


def tuned_trial(scenario, how, seed):
    """Against holding the start, on the same users."""
    if how:
        simulator = build_simulator(scenario, seed, 200)
        best = how(simulator, rounds=200)
        if scenario.sheet:
            cells = replace(scenario.sheet.cells, tilt_deg=best.tilt_deg, power_dbm=best.power_dbm)
            scenario = scenario.on_network(replace(scenario.sheet, cells=cells))
        else:
            start = {"tilt_deg": best.tilt_deg[0], "power_dbm": best.power_dbm[0]}
            scenario = scenario.changed(cells=start, reference=start)
    return trial(scenario, "rlfnn", 200, seed)


def tuned(given):
    paper = load_scenario("paper")
    starts = {
        "`paper`, 46 dBm and 15°": (paper.changed(cells={"tilt_deg": 15, "power_dbm": 46}), None),
        "`paper`, the best uniform setting": (paper, search.best_uniform),
    }
    if given.data:
        sheet = load_scenario(given.data / "sites" / "bangalore_lte.csv")
        starts["Bangalore, the operator's settings"] = sheet, None
        starts["Bangalore, the best uniform setting"] = sheet, search.best_uniform
    common.header("Start", "User KPI", "Worst run", "Power")
    for label, (scenario, how) in starts.items():
        got = common.over_seeds(given, partial(tuned_trial, scenario, how)).T
        common.row([label, common.spread(got[0]), f"{got[0].min():+.1f}", common.spread(got[3])])


PARTS = {"published": published, "ours": ours, "tuned": tuned}

if __name__ == "__main__":
    given = common.options(__doc__, PARTS)
    for part in given.parts:
        PARTS[part](given)
