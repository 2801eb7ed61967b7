"""One window in, one plan out. `son plan` and the NMS both call this."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.descent import DB_PER_DEG, Terms
from nms_central.planner.districts import HORIZON_DEG, Catalogue, Model, districts
from nms_central.planner.intake import around, digest, take_in, tidy
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.search import Search
from nms_central.planner.survey import FADING
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Floats, Ints
from son_core.kpi import watts
from son_core.limits import POWER_RESOLUTION_DB, CellRules, Limits, Reach, fit, per_motor
from son_core.measurements import Measurements, Reports
from son_core.network import Network

WORK = 2.5e6  # places scored while exploring, over all districts
# A plan must gain this much, by how many windows have passed since a cell came or went.
CALM_WINDOWS, NEEDED_GAIN = (0, 7, 11, 15), (0.002, 0.003, 0.01, 0.025)
MOVE_COST = 0.0007  # of turning every cell by a degree
CONFIDENCE = 1.0  # standard errors by which the gain on unseen reports must exceed zero


@dataclass(frozen=True, eq=False)
class Outcome:
    memory: Memory
    now: Floats  # [cell, (tilt, power)]
    new: Floats
    gain_pct: Floats  # expected of the objective in each cell's neighbourhood
    homeward: Bools  # it is undoing its cover for an outage
    heard: Ints  # places that have named it, or 0 if the latest window does not
    doubts: list[str]  # why districts were left as they are


def plan(
    memory: Memory,
    network: Network,
    counters: Measurements,
    reports: Reports,
    rules: CellRules,
    limits: Limits,
    options: Options,
) -> Outcome:
    """`counters` has a row for every cell, with NaN settings where none were read back."""
    read = np.column_stack([counters.tilt_deg, counters.power_dbm])
    unread = np.isnan(read).any(axis=1)
    sheet = np.column_stack([network.cells.tilt_deg, network.cells.power_dbm])
    now = np.where(unread[:, None], memory.windows.settings[0] if memory.windows else sheet, read)
    now = np.where(np.isnan(now), sheet, now)
    reports = tidy(reports)
    if len(reports) and digest(reports) not in memory.windows.digest:
        memory = take_in(memory, network, reports, now, ~counters.on_air)
    records, history = memory.records, memory.history

    _, latest = np.unique(history.place, return_index=True)
    heard = _tally(history.cell[latest], len(now)) * (_tally(reports.cell, len(now)) > 0)
    # A silent cell's reports are missing too, so it would look like the place to send users.
    held = around(network, unread, 1) | records.off_air | (heard < options.min_reports)
    rules = replace(rules, tuned=rules.tuned & ~held)
    placed = _tally(history.cell[latest[~np.isnan(history.x_m[latest])]], len(now))
    may_turn = placed >= options.min_reports
    unbounded = replace(limits, max_tilt_step_deg=HORIZON_DEG, max_power_step_db=inf)
    reach = _span(rules, limits, now, may_turn)
    span = _span(rules, unbounded, now, may_turn) * (reach[1] > reach[0])

    weight = np.bincount(history.cell[:, 0], history.weight * FADING**history.age, len(now))
    beams = Beams.of(network, memory.fit.corrections)
    catalogue = Catalogue(history, len(now))
    new = np.where(records.off_air[:, None], np.nan, now)
    goal, home, calm = records.goal.copy(), records.home.copy(), records.calm.copy()
    homeward = (goal == home).all(axis=1)
    gain_pct, doubts = np.full(len(now), np.nan), []
    parts = districts(network)
    step_deg = per_motor(np.maximum, rules.tilt_step_deg, rules)
    for index, district in enumerate(parts):
        free = np.zeros(len(now), dtype=bool)
        free[district] = (span[1] > span[0]).any(axis=1)[district]
        nearby, served_by = catalogue.neighbourhood(district)
        if not free.any() or len(nearby) < options.min_reports:
            continue
        own_span = span * free[:, None]
        back = (records.first - new).clip(-HORIZON_DEG, HORIZON_DEG)
        back[:, 1] = (records.first - new)[:, 1]
        back = np.nan_to_num(back)
        turn_range_deg = np.column_stack(
            [np.minimum(own_span[0, :, 0], back[:, 0]), np.maximum(own_span[1, :, 0], back[:, 0])]
        )
        model = Model.of(
            (nearby, memory.windows),
            beams,
            served_by,
            new,
            turn_range_deg,
            (weight, counters.load),
            options,
        )
        cells, count = model.cells, len(served_by)
        needed = np.interp(calm[free].min(), CALM_WINDOWS, NEEDED_GAIN)
        fullness = np.nan_to_num(watts(new[cells, 1]) / watts(records.first[cells, 1]).mean())
        _, motor = np.unique(rules.motor[cells], return_inverse=True)
        leader = np.unique(motor, return_index=True)[1][motor]
        cost = (MOVE_COST + needed / 8) / count * np.array([1.0, 0.5 / DB_PER_DEG])
        terms = Terms(
            own_span[0, cells],
            own_span[1, cells],
            leader,
            np.zeros((len(cells), 2)),
            np.tile(cost, (len(cells), 1)),
            options.power_price * (options.objective != "coverage") * fullness / count,
        )
        search = Search(model, terms, back[cells], step_deg[cells])
        hint = np.nan_to_num(goal[cells] - new[cells]).clip(terms.low, terms.high)
        hint[np.abs(hint) < POWER_RESOLUTION_DB / 2] = 0.0
        hint[:, 0] = hint[leader, 0]
        rng = np.random.default_rng([int(memory.windows.digest[0], 16), index])
        returning = homeward[free].any()
        if returning and hint.any() and search.value(hint) > search.value(search.stay) - 0.03:
            target, step = hint, hint.clip(*(reach[:, cells] * free[cells, None]))
            calm[free] = CALM_WINDOWS[-1]
        else:
            home[free & homeward] = np.nan
            homeward[free] = False
            work = WORK / len(parts) * (1.0 if calm[free].min() < CALM_WINDOWS[-1] else 0.2)
            moves, verdict = search.explore(hint if hint.any() else None, work, rng)
            if verdict.gain > max(needed, CONFIDENCE * verdict.error):
                target = search.settle(moves + [hint] * int(hint.any()))
            elif hint.any():
                target = search.settle([hint]) if needed < 0.01 else hint
            else:
                target = search.stay
            step = None
            if search.gain(target) > 0:
                step = search.step(target, tuple(reach[:, cells] * free[cells, None]))
            if step is None:
                doubts.append(f"{verdict}")
                goal[free] = np.nan
                continue
            doubts.append(f"{verdict} {search.gain(target):.3f} rec {model.recurring:.2f}")
            goal[cells[free[cells]]] = (new[cells] + target)[free[cells]]
        gain_pct[free] = 100 * np.expm1(search.value(step) - search.value(search.stay))
        new[cells] += step

    new = np.column_stack(fit(rules, limits, tuple(now.T), tuple(new.T)))
    memory = replace(memory, records=replace(records, goal=goal, home=home, calm=calm))
    return Outcome(memory.trimmed(), now, new, gain_pct, homeward, heard, doubts)


def _tally(cell: Ints, count: int) -> Ints:
    return np.bincount(cell[cell >= 0], minlength=count)


def _span(rules: CellRules, limits: Limits, now: Floats, may_turn: Bools) -> Floats:
    """[(low, high), cell, (tilt, power)]: how far each cell can move, in whole steps."""
    reach = Reach.of(rules, limits, now[:, 0], now[:, 1])
    turns = rules.tuned & may_turn
    up_deg = per_motor(np.minimum, (now[:, 0] - reach.tilt_low_deg) * turns, rules)
    down_deg = per_motor(np.minimum, (reach.tilt_high_deg - now[:, 0]) * turns, rules)
    less_db, more_db = now[:, 1] - reach.power_low_dbm, reach.power_high_dbm - now[:, 1]
    room = np.array([[up_deg, less_db * rules.tuned], [down_deg, more_db * rules.tuned]])
    step_deg = per_motor(np.maximum, rules.tilt_step_deg, rules)
    step = np.array([step_deg, np.full(len(now), POWER_RESOLUTION_DB)])
    room = np.floor((room + SAME_WITHIN / 2) / step) * step
    return np.asarray(room.swapaxes(1, 2) * np.array([-1.0, 1.0])[:, None, None])
