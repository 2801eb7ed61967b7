"""Why a cell moves, in words.

They are made from the move itself. The strongest rule's text would not do: a move blends all the
rules, and often goes the other way.
"""

from itertools import product

import numpy as np

from son_agent.rlfnn.scales import POWER, TILT
from son_core.columns import Floats, Ints, Texts

UNDO = "The last change left this cell's and its neighbours' users slower: undo it"
ALIKE = 0.1  # a gap to the neighbours, as a share of their mean, that is not worth a mention

# Each runs: below zero, zero, above zero.
_LOADS = ("below", "like", "above")
_QUALITIES = ("worse", "similar", "better")
_POWER_MOVES = ("less power", "", "more power")
_TILT_MOVES = ("less downtilt", "", "more downtilt")

_MOVES = [" and ".join(filter(None, both)) for both in product(_TILT_MOVES, _POWER_MOVES)]
_BY_RULES = np.array(
    [
        f"Load is {load} the neighbours' and signal quality is {quality}: "
        f"the rules aim for {move or 'no change'}"
        for load, quality, move in product(_LOADS, _QUALITIES, _MOVES)
    ]
).reshape(3, 3, len(_MOVES))
_BY_FORECAST = np.array(
    [f"By the cell sheet, users around here would gain from {move}" for move in _MOVES]
)


def rule_reasons(inputs: Floats, moves: Floats) -> Texts:
    """From the rules' [..., 4] inputs, and [..., (power, tilt)] moves that are 0 to hold."""
    load, quality = _side(inputs[..., 2], ALIKE), _side(inputs[..., 3], ALIKE)
    return np.asarray(_BY_RULES[load, quality, _move_index(moves)])


def forecast_reasons(moves: Floats) -> Texts:
    return np.asarray(_BY_FORECAST[_move_index(moves)])


def _move_index(moves: Floats) -> Ints:
    return len(_POWER_MOVES) * _side(moves[..., TILT]) + _side(moves[..., POWER])


def _side(values: Floats, dead_band: float = 0.0) -> Ints:
    """0 below the dead band, 1 within it and 2 above."""
    return np.asarray(1 + (values > dead_band) - (values < -dead_band), dtype=np.int64)
