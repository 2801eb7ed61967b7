"""The last check before the radio. It trusts neither the controllers nor the NMS."""

import numpy as np

from son_core.changes import SAME_WITHIN, UNKNOWN_SETTING, Changes, Orders, Refusals
from son_core.columns import Bools, Floats
from son_core.limits import PROFILES, CellRules, Limits, Reach, per_motor
from son_core.measurements import Window
from son_core.mimo import Scheduling

SINR_MIN_RANGE_DB = (-10.0, 30.0)
GAUSS_RATIO_RANGE = (1.0, 1e4)


def check_orders(
    orders: Orders, window: Window, rules: CellRules, limits: Limits
) -> tuple[Changes | None, Refusals | None]:
    """Split orders into those to send and those refused. One already in force is neither.

    `rules` has a row for each row of the window, whose settings are the ones read back.
    """
    row = np.minimum(rules.cell.searchsorted(orders.cell), len(rules) - 1)
    now = window.measurements
    tilt_deg, power_dbm = now.tilt_deg[row], now.power_dbm[row]
    turns = ~(np.abs(orders.tilt_deg - tilt_deg) <= SAME_WITHIN)
    moves = turns | ~(np.abs(orders.power_dbm - power_dbm) <= SAME_WITHIN)

    def reachable(bound_by: Limits) -> Bools:
        reach = Reach.of(rules, bound_by, now.tilt_deg, now.power_dbm).take(row)
        return _between(orders.tilt_deg, reach.tilt_low_deg, reach.tilt_high_deg) & _between(
            orders.power_dbm, reach.power_low_dbm, reach.power_high_dbm
        )

    allowed, strange = reachable(limits), np.zeros(len(orders), dtype=bool)
    if orders.restores.any():
        allowed |= orders.restores & reachable(PROFILES["range"])
        own = rules.take(row)
        known = _any_of(orders.tilt_deg, tilt_deg, own.baseline_tilt_deg, own.restore_tilt_deg)
        known &= _any_of(orders.power_dbm, power_dbm, own.baseline_power_dbm, own.restore_power_dbm)
        strange = orders.restores & ~known
    ordinary = ~orders.restores
    faults = {
        "this agent does not hold the cell": rules.cell[row] != orders.cell,
        "the cell has two orders": np.bincount(row)[row] > 1,
        "the cell is locked": rules.locked[row],
        UNKNOWN_SETTING: ~np.isfinite(orders.tilt_deg + orders.power_dbm + tilt_deg + power_dbm),
        # Anything from the old value to the new one may be this very change, under way.
        "the settings have moved since the proposal": ~(
            _between(tilt_deg, orders.old_tilt_deg, orders.tilt_deg)
            & _between(power_dbm, orders.old_power_dbm, orders.power_dbm)
        ),
        "beyond the range, step or drift limit": ~allowed,
        "a rollback may go only to a known earlier setting": strange,
        "too soon after the last change": ordinary
        & ~(window.time_s - orders.last_move_s >= limits.wait_s),
        "the day's motor moves are spent": ordinary
        & turns
        & (orders.moves_today >= limits.daily_moves),
    }
    failed = np.logical_or.reduce(list(faults.values()))
    if (rules.motor != rules.cell).any():
        turn_deg = np.zeros(len(rules))
        turn_deg[row[~failed]] = (orders.tilt_deg - tilt_deg)[~failed]
        spread_deg = per_motor(np.maximum, turn_deg, rules) - per_motor(np.minimum, turn_deg, rules)
        alone = turns & (spread_deg[row] > SAME_WITHIN)
        faults["other cells on its motor would not turn with it"] = alone
        failed = failed | alone

    refusals = None
    if (refused := moves & failed).any():
        first_fault = np.argmax(list(faults.values()), axis=0)
        refusals = Refusals(orders.cell, np.array(list(faults))[first_fault]).take(refused)
    changes = Changes(
        orders.cell, orders.tilt_deg, orders.power_dbm, orders.old_tilt_deg, orders.old_power_dbm
    ).take(moves & ~failed)
    return changes or None, refusals


def check_scheduling(scheduling: Scheduling, rules: CellRules) -> Scheduling | None:
    """The rows for cells that may be set unasked, and whose pair is in range or NaN."""
    sane = np.isin(scheduling.cell, rules.cell[rules.tuned & rules.automatic])
    for values, (low, high) in (
        (scheduling.sinr_min_db, SINR_MIN_RANGE_DB),
        (scheduling.gauss_ratio, GAUSS_RATIO_RANGE),
    ):
        sane &= ~((values < low) | (values > high))
    return scheduling.take(sane) or None


def _any_of(value: Floats, *known: Floats) -> Bools:
    return np.asarray((np.abs(value - np.array(known)) <= SAME_WITHIN).any(axis=0))


def _between(value: Floats, one: Floats, other: Floats) -> Bools:
    low, high = np.minimum(one, other), np.maximum(one, other)
    return (value >= low - SAME_WITHIN) & (value <= high + SAME_WITHIN)
