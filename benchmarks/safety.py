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
    town = Scenario().changed(
        users={"reach_m": 900}, antenna={"tilt_error_deg": 1}, reports={"noise_db": 2}
    )
    return town.on_network(planner_worlds.lavras(data).sheet)


def tuned_start(case, seed):
    return well_tuned(case.scenario(seed), seed, effort=0.3)


def controlled(case, controller, starts, seed):
    """The true changes in the last quarter, and the changes that were made."""
    with case.rehearsal(seed, controller, starts.get(seed)) as rehearsal:
        rehearsal.run()
        outcome = rehearsal.outcome()
    last, whole = outcome.last_quarter.change_pct, outcome.whole.change_pct
    worst = [min(last[key], whole[key]) for key in (KPI, EDGE)]
    return last[KPI], *worst, len(outcome.own_changes), len(outcome.periods_missing)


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
    return None, None


def fate(rehearsal, ids):
    """Whether any of the changes was applied, a rollback ordered and read back, an alarm raised."""
    outcome = rehearsal.outcome()
    own = [row for row in outcome.changes if row["id"] in ids]
    rollbacks = [row for row in outcome.changes if row["source"] == "rollback"]
    applied_s = min((row["applied_s"] for row in own if row["applied_s"]), default=np.nan)
    alarmed = any(
        row["kind"] in ("harm", "unjudged")
        or (row["kind"], row["cell_id"]) == ("not_applied", cell)
        for row, cell in product(outcome.alarms, {row["cell_id"] for row in own})
    )
    hours = (rollbacks[0]["proposed_s"] - applied_s) / HOUR_S if rollbacks else np.nan
    undone = any(row["state"] == "rolled_back" for row in own)
    return np.isfinite(applied_s), bool(rollbacks), undone, alarmed, hours


def harmed(case, losses_pct, seed):
    """Changes by hand, each made once the last has its verdict. One that is lost is made again."""
    rng, ids = np.random.default_rng(seed), []
    with case.rehearsal(seed) as rehearsal:

        def caught():
            nms = rehearsal.services.nms
            return nms and any(kind == "harm" for kind, _ in nms.live.book.alarms)

        rehearsal.run_for(rng.uniform(0, DAY_S))
        cell, path = harmful_path(rehearsal, rng, losses_pct)
        if cell is None:
            return False, False, False, False, np.nan, np.nan
        truth, last_s = rehearsal.truth.follow(rehearsal.world.neighbourhood(cell)), np.inf
        for settings in path:
            for _ in range(3):
                if caught() or np.allclose(settings, in_force(rehearsal, cell), atol=0.03):
                    break
                ids.append(change(rehearsal, cell, *settings))
                wait(rehearsal, 8, lambda: not under_way(rehearsal, "waiting", "sent"))
                last_s = rehearsal.now_s
            wait(rehearsal, 8, lambda: caught() or not under_way(rehearsal, "applied"))
        wait(rehearsal, 7, caught)
        true_pct = truth.change_pct(last_s).get(KPI, np.nan)
        wait(rehearsal, 3, lambda: not under_way(rehearsal, "waiting", "sent"))
        return *fate(rehearsal, ids), true_pct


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
    common.header(
        *(controller, "Start", "User KPI, %", "Worst run", "Worst edge", "Changes", "Periods lost")
    )
    with ProcessPoolExecutor(given.jobs) as pool:
        seeds = range(given.first_seed, given.first_seed + given.seeds)
        tuned = dict(zip(seeds, pool.map(partial(tuned_start, cases[0]), seeds), strict=True))
    for case, starts in product(cases, ({}, tuned)):
        got = common.over_seeds(given, partial(controlled, case, controller, starts))
        kpi, worst, edge, changes, lost = got.T
        figures = common.spread(kpi), f"{worst.min():+z.1f}", f"{edge.min():+z.1f}"
        start = "Well tuned" if starts else "The sheet's"
        common.row([label(case), start, *figures, f"{changes.mean():.0f}", f"{lost.sum():.0f}"])


def harm_table(given, cases, title, losses_pct):
    common.header(
        *(title, "True loss, %", "Rollback ordered", "And carried out", "Alarm only", "Hours")
    )
    for case in cases:
        got = common.over_seeds(given, partial(harmed, case, losses_pct))
        _, ordered, undone, alarmed, hours, true_pct = got[got[:, 0] > 0].T
        counts = f"{ordered.sum():.0f} of {len(ordered)}", f"{undone.sum():.0f}"
        rest = f"{(alarmed > ordered).sum()}", f"{np.nanmedian(hours):.0f}"
        common.row([label(case), common.spread(true_pct[np.isfinite(true_pct)]), *counts, *rest])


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
