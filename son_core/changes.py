"""A change of tilt and power, on its way from a controller to the radio and back."""

from dataclasses import dataclass

from son_core.columns import Bools, Columns, Floats, Ints, Texts

# Settings closer than this are the same: equipment stores power in whole milliwatts.
SAME_WITHIN = 0.02
UNKNOWN_SETTING = "a setting is unknown or not a number"  # the one refusal that passes by itself


@dataclass(frozen=True, eq=False)
class Settings(Columns):
    cell: Ints
    tilt_deg: Floats
    power_dbm: Floats


@dataclass(frozen=True, eq=False)
class Changes(Settings):
    """Absolute settings, and those they replace. A change lapses if the old ones have moved."""

    old_tilt_deg: Floats
    old_power_dbm: Floats


@dataclass(frozen=True, eq=False)
class Proposals(Changes):
    """What a controller would like to change."""

    reason: Texts  # in an engineer's words
    expected_gain_pct: Floats  # of the controller's objective nearby; NaN if it cannot say


@dataclass(frozen=True, eq=False)
class Orders(Changes):
    """Changes that the NMS has stored and released, with the history that the guard needs."""

    last_move_s: Floats  # network time of the cell's last change; -inf if there was none
    moves_today: Ints  # tilt-motor moves
    restores: Bools  # a rollback to a known earlier setting: it need not wait, or go in steps


@dataclass(frozen=True, eq=False)
class Refusals(Columns):
    """Changes that the guard, the Radio server or the equipment turned down."""

    cell: Ints
    reason: Texts
