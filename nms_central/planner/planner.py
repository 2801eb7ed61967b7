"""One window in, one plan out. `son plan` and the NMS both call this."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.diagnoses import diagnose
from nms_central.planner.districts import HORIZON_DEG, districts
from nms_central.planner.draft import Draft
from nms_central.planner.forecast import Forecast
from nms_central.planner.intake import around, digest, take_in, tidy
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.reasons import explain
from nms_central.plans import Findings
from son_core.changes import SAME_WITHIN, Proposals
from son_core.columns import Bools, Floats, Ints
from son_core.limits import POWER_RESOLUTION_DB, CellRules, Limits, Reach, fit, per_motor
from son_core.measurements import Measurements, Reports
from son_core.network import Network
from son_core.reception import Reception

WORK = 2.5e6  # places scored while exploring, over all districts


@dataclass(frozen=True, eq=False)
class Outcome:
    memory: Memory
    proposals: Proposals
    findings: Findings
    forecast: Forecast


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
    now, unread = _in_force(memory, network, counters)
    reports = tidy(reports)
    if len(reports) and digest(reports) not in memory.windows.digest:
        memory = take_in(memory, network, reports, now, ~counters.on_air)
    heard, placed = _evidence(memory, reports)
    before = Reception.of(reports, network.cells, options.noise_figure_db)
    findings = diagnose(network, counters, reports, before, memory, (heard, placed), rules, options)

    # A silent cell's reports are missing too, so it would look like the place to send users.
    held = around(network, unread, 1) | memory.records.off_air | (heard < options.min_reports)
    held[findings.cell[findings.needs_visit]] = True
    rules = replace(rules, tuned=rules.tuned & ~held)
    may_turn = placed >= options.min_reports
    unbounded = replace(limits, max_tilt_step_deg=HORIZON_DEG, max_power_step_db=inf)
    reach = _span(rules, limits, now, may_turn)
    span = _span(rules, unbounded, now, may_turn) * (reach[1] > reach[0])

    beams = Beams.of(network, memory.fit.corrections)
    draft = Draft(memory, beams, now, counters.load, rules, (reach, span), options)
    parts = districts(network)
    for number, district in enumerate(parts):
        draft.improve(district, WORK / len(parts), number)
    new = np.column_stack(fit(rules, limits, tuple(now.T), tuple(draft.settings.T)))

    forecast = Forecast.of(reports, before, beams, new - now, now, options)
    cell = np.flatnonzero((np.abs(new - now) > SAME_WITHIN).any(axis=1))
    reasons = explain(network, cell, new - now, findings, forecast, draft.homeward)
    tilt_deg, power_dbm = new[cell].T
    proposals = Proposals(
        cell, tilt_deg, power_dbm, now[cell, 0], now[cell, 1], reasons, draft.gain_pct[cell]
    )
    return Outcome(replace(memory, records=draft.records).trimmed(), proposals, findings, forecast)


def _in_force(memory: Memory, network: Network, counters: Measurements) -> tuple[Floats, Bools]:
    """[cell, (tilt, power)] as last known, and the cells that were not read back just now."""
    read = np.column_stack([counters.tilt_deg, counters.power_dbm])
    unread = np.isnan(counters.tilt_deg + counters.power_dbm)
    sheet = np.column_stack([network.cells.tilt_deg, network.cells.power_dbm])
    now = np.where(unread[:, None], memory.windows.settings[0] if memory.windows else sheet, read)
    return np.where(np.isnan(now), sheet, now), unread


def _evidence(memory: Memory, reports: Reports) -> tuple[Ints, Ints]:
    """How many places have named each cell, and how many of those with a position.

    A cell that the latest reports do not name counts none.
    """

    def tally(cell: Ints) -> Ints:
        return np.bincount(cell[cell >= 0], minlength=len(memory.records))

    history, current = memory.history, tally(reports.cell) > 0
    _, latest = np.unique(history.place, return_index=True)
    placed = latest[~np.isnan(history.x_m[latest])]
    return tally(history.cell[latest]) * current, tally(history.cell[placed]) * current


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
