"""The safety figures, all from the rehearsal: both adapters, and each counter period.

Every run has the rehearsal's default faults and traffic. Seeds take turns: one in five plays the
Lavras sheet and the others Bangalore's, and one in three has throughput histograms, not just means.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import common
import numpy as np
import planner_worlds

from nms_central.workflow.actions import ConflictError
from simulator.scenario import Scenario, load_scenario
from son_core.limits import Limits
from son_core.messages import Control
from son_lab.rehearsal import DAY_S, HOUR_S, PERIODS_S, Conditions, Rehearsal
from son_lab.rehearsal.tuning import well_tuned

KPI, EDGE = "user_kpi_kbps", "edge_kbps"
BY_HAND = Limits(verify=True)  # so that one change can do as much harm as is asked for
SERIOUS_PCT, STEP_PCT, STEPS = -15.0, -2.0, 5
HARMLESS_DEG, HARMLESS_CHANGES = 0.1, 8
IDLE_DAYS = 4
VERDICT_DAYS = {"15m": 2.5, "1h": 2.5, "1d": 7}  # after which a change without one has its alarm
REBUILDING = ("cell added", "cell removed")


class Case(NamedTuple):
    data: object
    adapter: str
    period: str

    def scenario(self, seed):
        return sheet(self.data, "lavras" if seed % 5 == 4 else "bangalore")

    def conditions(self, seed):
        return Conditions(self.adapter, self.period, histogram=seed % 3 == 2)

    def rehearsal(self, seed, controller="fixed", start=None):
        control = Control(controller, seed=seed)
        return Rehearsal(self.scenario(seed), control, self.conditions(seed), start)


@cache
def sheet(data, name):
    if name == "bangalore":
        return load_scenario(data / "sites" / "bangalore_lte.csv")
    # Further out, over 5% of users have no service, and the edge would be zero whatever is done.
    town = Scenario().changed(
        users={"reach_m": 400}, antenna={"tilt_error_deg": 1}, reports={"noise_db": 2}
    )
    return town.on_network(planner_worlds.lavras(data).sheet)


def tuned_start(case, seed):
    return well_tuned(case.scenario(seed), seed, effort=0.3)


def controlled(case, controller, starts, seed):
    """True changes in %: over the last quarter, and the worse of that and the whole run's."""
    with case.rehearsal(seed, controller, starts.get(seed)) as rehearsal:
        rehearsal.run()
        outcome = rehearsal.outcome()
    last, whole = outcome.last_quarter.change_pct, outcome.whole.change_pct
    worst = [min(last[key], whole[key]) for key in (KPI, EDGE)]
    return seed in starts, last[KPI], *worst, len(outcome.own_changes), len(outcome.periods_missing)


def change(rehearsal, cell, tilt_deg, power_dbm):
    """By hand, as soon as the NMS is up. Gives its id, or None if the cell cannot take it."""
    for _ in range(24):
        try:
            rehearsal.operator.set_limits(BY_HAND)
            return int(rehearsal.operator.change([cell], tilt_deg, power_dbm).id[0])
        except (ConflictError, IndexError):
            rehearsal.run_for(HOUR_S)
    return None


def under_way(rehearsal, *ledgers):
    nms = rehearsal.services.nms
    return not nms or any(getattr(nms.live.book, ledger) for ledger in ledgers)


def wait(rehearsal, days, until=lambda: False):
    for _ in range(round(24 * days)):
        if until():
            return
        rehearsal.run_for(HOUR_S)


def harmful_path(rehearsal, rng, losses_pct):
    """A random cell, and settings in one direction that just cost its neighbourhood these losses.

    The directions are to an end of its range of tilt, alone or with its power cut too.
    """
    world = rehearsal.world
    cells, now = world.cells, world.settings
    ways = list(product(np.flatnonzero(world.installed), (0, 1), (0, 1)))
    for cell, down, cut in rng.permutation(ways):
        end_deg = (cells.tilt_max_deg if down else cells.tilt_min_deg)[cell]
        end_dbm = cells.power_min_dbm[cell] if cut else now.power_dbm[cell]
        start = np.array([now.tilt_deg[cell], now.power_dbm[cell]])
        way = np.array([end_deg, end_dbm]) - start

        def loss_pct(share, cell=cell, start=start, way=way):
            tilt_deg, power_dbm = now.tilt_deg.copy(), now.power_dbm.copy()
            tilt_deg[cell], power_dbm[cell] = start + share * way
            return rehearsal.truth.preview(world.neighbourhood(cell), tilt_deg, power_dbm)[KPI]

        if (most_pct := loss_pct(1.0)) <= losses_pct[-1]:
            shares = np.linspace(0, 1, 7)
            losses = np.minimum.accumulate([0.0, *map(loss_pct, shares[1:-1]), most_pct])
            reached = np.interp(np.negative(losses_pct), -losses, shares)
            return cell, start + np.fix(np.outer(reached, way) * 10 + np.sign(way) / 2) / 10
    return None, []


class Fate(NamedTuple):
    applied: bool = False  # any of the changes
    rebuilt: bool = False  # a cell was added or removed before the harm was found
    ordered: bool = False  # a rollback
    undone: bool = False
    alarmed: bool = False
    hours: float = np.nan  # from the first read-back to the rollback's order


def fate(rehearsal, ids):
    outcome = rehearsal.outcome()
    own = [row for row in outcome.changes if row["id"] in ids]
    applied_s = min((row["applied_s"] for row in own if row["applied_s"]), default=np.nan)
    rollbacks_s = [row["proposed_s"] for row in outcome.changes if row["source"] == "rollback"]
    found_s = min(rollbacks_s, default=np.inf)
    return Fate(
        np.isfinite(applied_s),
        any(each.kind in REBUILDING and each.time_s < found_s for each in outcome.incidents),
        bool(rollbacks_s),
        any(row["state"] == "rolled_back" for row in own),
        any(row["kind"] in ("harm", "unjudged", "not_applied") for row in outcome.alarms),
        (found_s - applied_s) / HOUR_S if rollbacks_s else np.nan,
    )


def harmed(case, losses_pct, seed):
    """Changes by hand, each once the last has its verdict or alarm. A lost one is made again."""
    rng, ids = np.random.default_rng(seed), []
    with case.rehearsal(seed) as rehearsal:

        def caught():
            nms = rehearsal.services.nms
            return nms and nms.live.book.cells_alarmed("harm").any()

        rehearsal.run_for(rng.uniform(0, DAY_S))
        cell, path = harmful_path(rehearsal, rng, losses_pct)
        for settings in path:
            for _ in range(3):
                if caught() or np.allclose(settings, in_force(rehearsal, cell), atol=0.03):
                    break
                ids.append(change(rehearsal, cell, *settings))
                wait(rehearsal, 8, lambda: not under_way(rehearsal, "waiting", "sent"))
            wait(rehearsal, VERDICT_DAYS[case.period], lambda: not under_way(rehearsal, "applied"))
        wait(rehearsal, 7, caught)
        wait(rehearsal, 2, lambda: not under_way(rehearsal, "waiting", "sent"))
        return fate(rehearsal, ids)


def in_force(rehearsal, cell):
    now = rehearsal.world.settings
    return now.tilt_deg[cell], now.power_dbm[cell]


def shown_pct(rehearsal):
    """The first screen's gain and margin; NaN if it claims none."""
    if not (nms := rehearsal.services.nms):
        return np.nan, np.nan
    return nms.live.gain.gain_pct[0, -1], nms.live.gain.margin_pct[0, -1]


def harmless(case, seed):
    """Some idle days, then a tenth of a degree on another cell every day. The true gain is nil."""
    rng, shown = np.random.default_rng(seed), []
    with case.rehearsal(seed) as rehearsal:
        cells = rng.permutation(np.flatnonzero(rehearsal.world.installed))
        for day in range(14):
            rehearsal.run_for(hour_s := rng.uniform(0, DAY_S))
            if 0 <= day - IDLE_DAYS < HARMLESS_CHANGES:
                change(
                    rehearsal, cells[day], in_force(rehearsal, cells[day])[0] + HARMLESS_DEG, np.nan
                )
            rehearsal.run_for(DAY_S - hour_s)
            shown.append(shown_pct(rehearsal))
        outcome = rehearsal.outcome()
    applied = [row for row in outcome.own_changes if row["applied_s"]]
    undone = {row["cell_id"] for row in outcome.changes if row["source"] == "rollback"}
    gain_pct, margin_pct = np.transpose(shown)
    return (
        len(applied),
        sum(row["cell_id"] in undone for row in applied),
        outcome.alarm_kinds["unjudged"],
        np.isfinite(gain_pct).sum(),
        (np.abs(gain_pct) > margin_pct).sum(),
        np.isfinite(gain_pct[:IDLE_DAYS]).sum(),
    )


def controllers_table(given, cases, controller):
    """Half of each case's seeds start well tuned. The halves change places from case to case."""
    common.header(controller, "Start", "User KPI, %", "Worst", "Worst edge", "Changes", "Lost")
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    with ProcessPoolExecutor(given.jobs) as pool:
        tuned = list(zip(seeds, pool.map(partial(tuned_start, cases[0]), seeds), strict=True))
    for number, case in enumerate(cases):
        starts = dict(tuned[number % 2 :: 2])
        got = common.over_seeds(given, partial(controlled, case, controller, starts))
        for is_tuned, start in enumerate(["The sheet's", "Well tuned"]):
            _, kpi, worst, edge, changes, lost = got[got[:, 0] == is_tuned].T
            figures = common.spread(kpi), f"{worst.min():+z.1f}", f"{np.nanmin(edge):+z.1f}"
            common.row([label(case), start, *figures, f"{changes.mean():.0f}", f"{lost.sum():.0f}"])


def harm_table(given, cases, title, losses_pct):
    """Runs in which the harm never came into force, as its lists were ignored, are left out."""
    rolled_back = "Rolled back", "With a cell added or removed"
    common.header(title, *rolled_back, "Not yet carried out", "Alarm only", "Missed", "Hours")
    for case in cases:
        got = Fate(*common.over_seeds(given, partial(harmed, case, losses_pct)).T)
        applied, rebuilt, ordered, undone, alarmed = np.array(got[:-1], dtype=bool)
        runs = applied & ~rebuilt, applied & rebuilt
        rolled_back = [f"{(each & ordered).sum()} of {each.sum()}" for each in runs]
        rest = ordered & ~undone, ~ordered & alarmed, ~ordered & ~alarmed
        counts = [(applied & each).sum() for each in rest]
        common.row([label(case), *rolled_back, *counts, f"{np.nanmedian(got.hours):.0f}"])


def harmless_table(given, cases):
    common.header(
        "Harmless",
        "Rolled back",
        "Unjudged",
        "Gains shown outside their margin",
        "Shown while idle",
    )
    for case in cases:
        totals = common.over_seeds(given, partial(harmless, case)).sum(axis=0)
        applied, undone, unjudged, shown, outside, idle = totals
        common.row([label(case), f"{undone} of {applied}", unjudged, f"{outside} of {shown}", idle])


def label(case):
    return f"`{case.adapter}`, {case.period}"


TABLES = {
    "harm": partial(harm_table, title="One change", losses_pct=[SERIOUS_PCT]),
    "creep": partial(harm_table, title="Five steps", losses_pct=STEP_PCT * np.arange(1, STEPS + 1)),
    "harmless": harmless_table,
    "rlfnn": partial(controllers_table, controller="rlfnn"),
    "planner": partial(controllers_table, controller="planner"),
}

if __name__ == "__main__":
    given = common.options(__doc__, TABLES)
    cases = [Case(given.data, *each) for each in product(("files", "o1"), PERIODS_S)]
    for part in given.parts:
        TABLES[part](given, cases)
