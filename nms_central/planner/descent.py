"""Gradient ascent on the smoothed objective, within each cell's range."""

from typing import NamedTuple

import numpy as np

from nms_central.planner.compiled import compiled
from nms_central.planner.quality import Radio, Sample
from nms_central.planner.score import PER_DB, loss_price, score
from son_core.columns import Floats, Ints

DB_PER_DEG = 1.5  # a move of this much power does about as much as a degree of tilt
STICKY_WITHIN = 0.3


class Terms(NamedTuple):
    """What each cell may do, and at what price. Arrays are [cell] or [cell, (tilt, power)]."""

    low: Floats
    high: Floats
    motor: Ints
    anchor: Floats  # the move that costs nothing
    cost: Floats  # of each degree or dB away from it
    watt_price: Floats  # of the cell's present power


@compiled
def expense(terms: Terms, move: Floats) -> float:
    total = 0.0
    for cell in range(len(move)):
        total += terms.watt_price[cell] * np.exp(PER_DB * move[cell, 1])
        for axis in range(2):
            total += terms.cost[cell, axis] * abs(move[cell, axis] - terms.anchor[cell, axis])
    return total


@compiled
def climb(
    sample: Sample,
    radio: Radio,
    terms: Terms,
    start: Floats,
    limit: float,
    steps: int,
    stride: float,
    blurs: tuple[float, float],
) -> Floats:
    """Adam, with strides that shrink from `stride` degrees, as the objective comes into focus."""
    move = np.minimum(np.maximum(start, terms.low), terms.high)
    mean, square = np.zeros(move.shape), np.zeros(move.shape)
    for step in range(steps):
        left = 1.0 - step / steps
        gradient = score(sample, radio, move, blurs[1] + (blurs[0] - blurs[1]) * left**2, limit)[2]
        by_motor = np.zeros(len(move))
        for cell in range(len(move)):
            gradient[cell, 1] -= terms.watt_price[cell] * PER_DB * np.exp(PER_DB * move[cell, 1])
            for axis in range(2):
                away = (move[cell, axis] - terms.anchor[cell, axis]) / STICKY_WITHIN
                gradient[cell, axis] -= terms.cost[cell, axis] * min(max(away, -1.0), 1.0)
            by_motor[terms.motor[cell]] += gradient[cell, 0]
        for cell in range(len(move)):
            gradient[cell, 0] = by_motor[terms.motor[cell]]
            for axis in range(2):
                mean[cell, axis] += 0.4 * (gradient[cell, axis] - mean[cell, axis])
                square[cell, axis] += 0.15 * (gradient[cell, axis] ** 2 - square[cell, axis])
                usual = np.sqrt(square[cell, axis] / (1.0 - 0.85 ** (step + 1))) + 1e-9
                change = stride * (0.05 + left) * mean[cell, axis] / usual
                moved = move[cell, axis] + change * (DB_PER_DEG if axis else 1.0)
                move[cell, axis] = min(max(moved, terms.low[cell, axis]), terms.high[cell, axis])
    return move


def merit(
    sample: Sample, radio: Radio, terms: Terms, move: Floats, blur: float, limit: float
) -> float:
    """What `climb` maximises."""
    scored = score(sample, radio, move, blur, limit)
    return scored.value - loss_price(scored.unserved, limit) - expense(terms, move)
