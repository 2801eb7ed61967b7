"""The planner's results: on the built-in scenarios, on other physics, and on third-party maps."""

from dataclasses import replace
from functools import partial

import common
import numpy as np
import planner_worlds as worlds
from scipy.spatial import KDTree

from nms_central.planner.beams import Beams
from nms_central.planner.forecast import predicted
from nms_central.planner.intake import take_in, tidy
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.survey import Survey
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.files.places import to_metres
from son_core.measurements import CELLS_PER_REPORT, Reports
from son_core.messages import Control
from son_core.network import Cells, Network
from son_lab import runner, search, summary

KPI = "user_kpi_kbps"
PLANS, UNSEEN_ROUNDS = 10, 8


def scenario_trial(name, rounds, seed):
    """Changes, then the worst KPI and served share against never planning, then late moves."""
    scenario = load_scenario(name)
    done, still = (
        runner.run(scenario, Control(c, seed=seed), rounds) for c in ("planner", "fixed")
    )
    changes = summary.change_pct(done)
    moved = (np.diff(done.tilt_deg, axis=0) != 0) | (np.diff(done.power_dbm, axis=0) != 0)
    # A plan made before a site was lost is not to blame for that round.
    planned = np.arange(rounds) != (rounds // 2 if scenario.outages else -1)
    return [
        *(changes[key] for key in (KPI, "edge_kbps", "jkpi_kbps", "tx_power_w")),
        100 * (done.trace[KPI] / still.trace[KPI] - 1)[planned].min(),
        100 * (done.trace["served_share"] - still.trace["served_share"])[planned].min(),
        100 * moved[-3:].mean(),
        *around_the_hole(done),
    ]


def around_the_hole(done):
    simulator = done.simulator
    lost = ~simulator.on_air
    if not lost.any():
        return []
    near = np.setdiff1d(simulator.network.neighbours[lost], [-1, *np.flatnonzero(lost)])
    figures = []
    for settings in simulator.read_back(), simulator.reference:
        service = simulator.evaluate(settings.tilt_deg, settings.power_dbm)
        edge, median = np.percentile(service.kbps[np.isin(service.server, near)], [5, 50])
        figures.append([edge, median, (10 ** (settings.power_dbm[near] / 10)).mean()])
    return 100 * (np.divide(*figures) - 1)


def scenarios(given):
    safety = ("Worst KPI", "Worst served", "Late moves")
    common.header("Scenario", "Rounds", "User KPI", "Edge", "JKPI", "Power", *safety)
    for name, rounds in ("paper", 20), ("hotspots", 20), ("outage", 40):
        got = common.over_seeds(given, partial(scenario_trial, name, rounds)).T
        worst = f"{got[4].min():+z.1f}", f"{got[5].min():+z.2f}", f"{got[6].mean():.1f}"
        common.row([f"`{name}`", rounds, *map(common.spread, got[:4]), *worst])
    print("\nAround the hole; edge, median, power:", ", ".join(map(common.spread, got[7:])))


def world_trial(scenario, effort, seed):
    """All are scored on the users of rounds that neither the planner nor a search has seen."""
    simulator = build_simulator(scenario, seed, 96)
    steps, alarms = [simulator.read_back()], 0
    for outcome in worlds.plans(simulator, PLANS, Options()):
        steps.append(simulator.read_back())
        alarms += outcome.findings.needs_visit.sum()
    start, oracle = steps[0], build_simulator(scenario, seed, 96)
    for _ in range(PLANS + 1):
        oracle.advance()

    def mean_figures(settings, rounds):
        figures = []
        for _ in range(rounds):
            simulator.advance()
            figures.append([simulator.figures_at(s.tilt_deg, s.power_dbm) for s in settings])
        keys = KPI, "served_share"
        return np.mean([[[one[key] for key in keys] for one in row] for row in figures], axis=0).T

    cells = oracle.network.cells
    tilts = [
        replace(start, tilt_deg=np.clip(tilt_deg, cells.tilt_min_deg, cells.tilt_max_deg))
        for tilt_deg in np.arange(cells.tilt_min_deg.min(), cells.tilt_max_deg.max() + 0.1, 0.5)
    ]
    uniform = max(tilts, key=lambda s: oracle.figures_at(s.tilt_deg, s.power_dbm)[KPI])
    # Starting from the planner's own result keeps a short search from flattering it.
    lead = max(uniform, steps[-1], key=lambda s: oracle.figures_at(s.tilt_deg, s.power_dbm)[KPI])
    best = search.full_knowledge(oracle, rounds=2, start=lead, effort=effort, seed=seed)
    for _ in range(3):
        simulator.advance()
    kpi, served = mean_figures([*steps, uniform, best], UNSEEN_ROUNDS)
    return [
        *(100 * (kpi[[PLANS, -1, 0]] / kpi[-2] - 1)),
        100 * (kpi[: PLANS + 1] / kpi[0] - 1).min(),
        100 * (served[: PLANS + 1] - served[0]).min(),
        alarms,
    ]


def physics(given):
    chosen = {"`field`": worlds.field()}
    if data := given.data:
        chosen["Munich, with crowds"] = worlds.munich_crowds(data)
        chosen["Bangalore, nulls and floors"] = worlds.bangalore_nulls(data)
    against_full_knowledge(given, chosen, effort=0.5)


def slow_physics(given):
    """These worlds are slow to simulate, so their search is short."""
    chosen = {
        "Bangalore, Hata, measured antenna": worlds.bangalore_hata(given.data),
        "Lavras, two carriers": worlds.lavras(given.data),
    }
    against_full_knowledge(given, chosen, effort=0.05)


def against_full_knowledge(given, chosen, effort):
    safety = ("Worst KPI", "Worst served", "False visits")
    common.header("World", "Start", "Planner", "Full knowledge", "Share", *safety)
    for name, scenario in chosen.items():
        ours, best, start, dip, served, alarms = common.over_seeds(
            given, partial(world_trial, scenario, effort)
        ).T
        worst = f"{dip.min():+z.1f}", f"{served.min():+z.2f}", int(alarms.sum())
        share = f"{ours.mean() / best.mean():.0%}"
        common.row([name, *map(common.spread, (start, ours, best)), share, *worst])


def coverage_trial(data, seed):
    """The benchmark's own objective, on every pixel, after each plan."""
    maps = np.load(data / "munich" / "munich15.npz")["gain_cdb"] / 100
    cells = {"tilt_deg": 5, "power_dbm": 40, "power_max_dbm": 50}
    simulator = build_simulator(worlds.munich(data, cells=cells), seed, 25)

    def bad_pct():
        tilt = np.rint(simulator.tilt_deg).astype(int)
        rx_mw = 10 ** ((maps[tilt, np.arange(15)] + simulator.power_dbm[:, None]) / 10)
        best_mw = rx_mw.max(axis=0)
        return 50 * np.mean((best_mw < 1e-8) | (best_mw < 10**0.6 * (rx_mw.sum(axis=0) - best_mw)))

    aim = Options(objective="coverage", weak_rsrp_dbm=-80 - worlds.MUNICH_ELEMENTS_DB)
    return [bad_pct(), *(bad_pct() for _ in worlds.plans(simulator, 25, aim))]


def coverage(given):
    got = common.over_seeds(given, partial(coverage_trial, given.data))
    common.header("Munich, badly covered", "Start", "5 plans", "10", "25", "Worst rise")
    rise = f"{100 * (got / got[:, :1] - 1).max():+.1f}"
    common.row(["%", *(common.spread(got[:, plan], ".2f") for plan in (0, 5, 10, 25)), rise])


def maveric(given):
    """Learn from the maps at 4, 7, 13 and 16°, and predict that at 10°."""
    held = np.load(given.data / "maveric" / "maveric5.npz")
    origin = Network("", None, None, origin_lat=held["cell_lat"][0], origin_lon=held["cell_lon"][0])
    x_m, y_m = to_metres(origin, held["cell_lat"], held["cell_lon"])
    shape = {"height_m": 20, "azimuth_deg": held["cell_az_deg"], "tilt_deg": 10, "power_dbm": 23}
    cells = Cells.of(
        held["cell_id"], x_m=x_m, y_m=y_m, frequency_mhz=1800, bandwidth_mhz=10, **shape
    )
    network = Network("maveric", cells, np.full((5, 1), -1))
    degrees, place = np.unique(np.round([held["row_lat"], held["row_lon"]], 7), False, True, axis=1)
    places_m = np.array(to_metres(origin, *degrees))
    truth_dbm = np.full((5, places_m.shape[1], CELLS_PER_REPORT), np.nan)
    truth_dbm[:, place, held["cell_id"].searchsorted(held["row_cell"])] = held["rx_cdbm"] / 100

    def reports(index):
        order = (-truth_dbm[index]).argsort(axis=1)
        level_dbm = np.take_along_axis(truth_dbm[index], order, axis=1)
        return tidy(Reports(*places_m, np.ones(len(order)), order, level_dbm))

    def settings(index):
        return np.tile([float(held["tilt_deg"][index]), 23.0], (5, 1))

    memory = Memory.blank(cells)
    for index in 0, 4, 1, 3:
        memory = take_in(memory, network, reports(index), settings(index), np.zeros(5, dtype=bool))
    beams = Beams.of(network, memory.fit.corrections)
    survey, _, _ = Survey.of(memory.history, memory.windows, beams, settings(2))
    one = predicted(reports(1), beams, settings(1), settings(2) - settings(1))
    common.header("Maveric's maps, predicting 10°", "Mean absolute error, dB")
    for name, made in ("From all four maps", survey), ("From that at 7° alone", one):
        _, row = KDTree(places_m.T).query(np.column_stack([made.x_m, made.y_m]))
        error_db = (made.rsrp_dbm - truth_dbm[2][row[:, None], made.cell.clip(0)])[made.cell >= 0]
        common.row([name, f"{np.abs(error_db).mean():.2f}"])


PARTS = {
    "scenarios": scenarios,
    "physics": physics,
    "slow-physics": slow_physics,
    "coverage": coverage,
    "maveric": maveric,
}

if __name__ == "__main__":
    given = common.options(__doc__, PARTS)
    for part in given.parts:
        if given.data or part in ("scenarios", "physics"):
            PARTS[part](given)
