"""How far a cell may move. Controllers fit their proposals to this, and the guard enforces it."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.network import Network

POWER_RESOLUTION_DB = 0.1


@dataclass(frozen=True)
class Limits:
    max_tilt_step_deg: float = inf
    max_power_step_db: float = inf
    max_tilt_drift_deg: float = inf  # from the baseline
    max_power_drift_db: float = inf
    wait_s: float = 0.0  # between a cell's changes
    daily_moves: float = inf  # of a tilt motor
    verify: bool = False  # judge each change, and roll it back if it did harm


PROFILES = {
    "live": Limits(1.0, 1.0, 4.0, 6.0, wait_s=6 * 3600.0, daily_moves=2, verify=True),
    "field": Limits(2.0, 3.0, verify=True),
    "simulation": Limits(2.0, 3.0),
    "range": Limits(),
}


@dataclass(frozen=True, eq=False)
class CellRules(Columns):
    """What operators allow each cell, in rising order of `cell`. Motors are never split up."""

    cell: Ints
    motor: Ints  # the first cell on its tilt motor
    locked: Bools  # nothing may change it
    tuned: Bools  # controllers may propose changes: not locked, `off` or stopped
    tilt_min_deg: Floats
    tilt_max_deg: Floats
    tilt_step_deg: Floats
    power_min_dbm: Floats
    power_max_dbm: Floats
    baseline_tilt_deg: Floats
    baseline_power_dbm: Floats
    restore_tilt_deg: Floats  # the earlier settings that a rollback may go to, beside the baseline
    restore_power_dbm: Floats
    automatic: Bools  # in `auto`, and inside a change window: a scheduler may be set unasked

    @classmethod
    def of(cls, network: Network) -> Self:
        """The sheet's own rules. What the adapter cannot set gets a range of one value."""
        cells, can = network.cells, network.capabilities
        return cls(
            np.arange(len(cells)),
            network.motor,
            cells.locked,
            ~cells.locked,
            cells.tilt_min_deg if can.sets_tilt else cells.tilt_deg,
            cells.tilt_max_deg if can.sets_tilt else cells.tilt_deg,
            cells.tilt_step_deg,
            cells.power_min_dbm if can.sets_power else cells.power_dbm,
            cells.power_max_dbm if can.sets_power else cells.power_dbm,
            cells.tilt_deg,
            cells.power_dbm,
            cells.tilt_deg,
            cells.power_dbm,
            ~cells.locked,
        )


@dataclass(frozen=True, eq=False)
class Reach(Columns):
    """The settings that each cell may take next. They always include the present ones."""

    tilt_low_deg: Floats
    tilt_high_deg: Floats
    power_low_dbm: Floats
    power_high_dbm: Floats

    @classmethod
    def of(cls, rules: CellRules, limits: Limits, tilt_deg: Floats, power_dbm: Floats) -> Self:
        """From the settings read back, a row per row of `rules`; NaN where they are unknown."""
        return cls(
            *_span(
                tilt_deg,
                np.maximum(rules.tilt_min_deg, rules.baseline_tilt_deg - limits.max_tilt_drift_deg),
                np.minimum(rules.tilt_max_deg, rules.baseline_tilt_deg + limits.max_tilt_drift_deg),
                np.where(rules.locked, 0.0, limits.max_tilt_step_deg),
            ),
            *_span(
                power_dbm,
                np.maximum(
                    rules.power_min_dbm, rules.baseline_power_dbm - limits.max_power_drift_db
                ),
                np.minimum(
                    rules.power_max_dbm, rules.baseline_power_dbm + limits.max_power_drift_db
                ),
                np.where(rules.locked, 0.0, limits.max_power_step_db),
            ),
        )


def fit(
    rules: CellRules,
    limits: Limits,
    now: tuple[Floats, Floats],
    wanted: tuple[Floats, Floats],
) -> tuple[Floats, Floats]:
    """The allowed (tilt, power) nearest to those wanted. NaN keeps the present setting.

    A motor goes to the mean of its cells' wishes, and stays if any of them must.
    """
    tilt_deg, power_dbm = now
    reach = Reach.of(rules, limits, tilt_deg, power_dbm)
    turn_deg = np.where(rules.tuned & np.isfinite(wanted[0]), wanted[0] - tilt_deg, np.nan)
    rise_db = np.where(rules.tuned & np.isfinite(wanted[1]), wanted[1] - power_dbm, np.nan)
    up_deg, down_deg = reach.tilt_low_deg - tilt_deg, reach.tilt_high_deg - tilt_deg
    step_deg = rules.tilt_step_deg
    if (rules.motor != rules.cell).any():
        turn_deg = per_motor(np.add, turn_deg, rules) / per_motor(
            np.add, np.ones(len(rules)), rules
        )
        up_deg = per_motor(np.maximum, up_deg, rules)
        down_deg = per_motor(np.minimum, down_deg, rules)
        step_deg = per_motor(np.maximum, step_deg, rules)
    less_db, more_db = reach.power_low_dbm - power_dbm, reach.power_high_dbm - power_dbm
    return (
        _stepped(tilt_deg, turn_deg, up_deg, down_deg, step_deg),
        _stepped(power_dbm, rise_db, less_db, more_db, POWER_RESOLUTION_DB),
    )


def per_motor(combine: np.ufunc, values: Floats, rules: CellRules) -> Floats:
    """Give each cell the values of all cells on its motor, combined."""
    order = rules.motor.argsort(kind="stable")
    motors, starts = np.unique(rules.motor[order], return_index=True)
    return np.asarray(combine.reduceat(values[order], starts)[motors.searchsorted(rules.motor)])


def _span(now: Floats, low: Floats, high: Floats, step: Floats) -> tuple[Floats, Floats]:
    # A cell found outside its range may stay or come back, but not stray further.
    return (
        np.maximum(np.minimum(low, now), now - step),
        np.minimum(np.maximum(high, now), now + step),
    )


def _stepped(now: Floats, move: Floats, low: Floats, high: Floats, step: Floats | float) -> Floats:
    """Move by the whole number of steps nearest to `move` that lies between `low` and `high`."""
    slack = SAME_WITHIN / 2
    fewest, most = np.ceil((low - slack) / step), np.floor((high + slack) / step)
    steps = np.minimum(np.maximum(np.rint(move / step), fewest), most)
    return np.where(np.abs(steps) > 0, (now + steps * step).round(6), now)
