"""Means over seeds, and how far to trust them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from son_core.columns import Floats

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Interval:
    mean: Floats
    half: Floats  # of the width; NaN from one seed

    @property
    def excludes_zero(self) -> bool:
        return bool(np.abs(self.mean) > self.half)


def interval(values: ArrayLike) -> Interval:
    """Student's interval for the mean of [seed, ...]. One unknown value leaves it unknown."""
    array = np.asarray(values, dtype=float)
    mean, count = array.mean(axis=0), len(array)
    if count == 1:
        return Interval(mean, mean * np.nan)
    error = array.std(axis=0, ddof=1) / np.sqrt(count)
    return Interval(mean, stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)


def change_pct(values: Floats, base: Floats) -> Interval:
    """Each seed against its own base, so that the luck of the users cancels."""
    return interval(100 * (values / np.where(base > 0, base, np.nan) - 1))
