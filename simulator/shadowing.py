"""Random fields fixed to the ground, so that a user who barely moves sees the same value."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft
from scipy.special import ndtr

from son_core.columns import Floats, Ints
from son_core.compiled import compiled

SIZE = 512  # a power of two: indices wrap with a mask
STEPS = 8  # grid points per decorrelation distance
LEVELS = 28.0  # per standard deviation, so that a value fits in a byte
CORNERS = (0, 0), (0, -1), (-1, 0), (-1, -1)


class Shadowing:
    """One periodic Gaussian field with exponential correlation (Gudmundson's model).

    Each site reads it at an offset of its own, so memory does not grow with the network.
    """

    def __init__(
        self, sites: int, decorrelation_m: float, site_correlation: float, rng: np.random.Generator
    ) -> None:
        apart = np.minimum(np.arange(SIZE), SIZE - np.arange(SIZE))
        correlation = np.exp(-np.hypot(apart[:, None], apart) / STEPS)
        shape = np.sqrt(np.abs(fft.rfft2(correlation)))
        field = fft.irfft2(fft.rfft2(rng.standard_normal((SIZE, SIZE))) * shape)
        self._field = ((field - field.mean()) / field.std()).astype(np.float32)
        # Each grid square's four corners in one word, so that one fetch gets them all.
        levels = np.rint(self._field * LEVELS).clip(-127, 127).astype(np.int8)
        corners = np.stack([np.roll(levels, shift, (0, 1)) for shift in CORNERS], axis=-1)
        self._squares = corners.view("<i4").ravel()
        self._per_m = STEPS / decorrelation_m
        self._site_correlation = site_correlation
        self._offset, self._sight_offset = rng.integers(SIZE, size=(2, sites, 2))

    def normal(self, site: Ints, x_m: Floats, y_m: Floats) -> Floats:
        """[site, place]: standard normal values, correlated between places and between sites."""
        offset = np.zeros((1 + len(site), 2), dtype=np.int64)  # row 0: the part all sites share
        offset[1:] = self._offset[site]
        values: Any = np.empty((len(offset), len(x_m)), dtype=np.float32)
        column, row = x_m * self._per_m, y_m * self._per_m
        _interpolate(self._squares, offset, column, row, self._site_correlation, values)
        return np.asarray(values[1:])

    def uniform(self, site: Ints, x_m: Floats, y_m: Floats) -> Floats:
        """[site, place]: values from 0 to 1, correlated between places only."""
        column, row = (np.floor(along_m * self._per_m).astype(np.int64) for along_m in (x_m, y_m))
        offset = self._sight_offset[site]
        index = ((row + offset[:, :1]) & (SIZE - 1)) * SIZE + (
            (column + offset[:, 1:]) & (SIZE - 1)
        )
        return np.asarray(self._uniform_field.take(index))

    @cached_property
    def _uniform_field(self) -> Floats:
        return np.asarray(ndtr(self._field.T).ravel())


@compiled(fastmath=True, error_model="numpy")
def _interpolate(
    squares: Ints, offset: Ints, column: Floats, row: Floats, shared: float, values: Floats
) -> None:
    """Bilinear interpolation, scaled so that the variance stays 1 between grid points."""
    count, mask = len(column), np.int32(SIZE - 1)
    side, diagonal = np.exp(-1.0 / STEPS), np.exp(-np.sqrt(2.0) / STEPS)
    grid, weight = np.empty((2, count), np.int32), np.empty((4, count), np.float32)
    for place in range(count):
        left, low = np.floor(column[place]), np.floor(row[place])
        east, north = column[place] - left, row[place] - low
        both = 4 * east * (1 - east) * north * (1 - north)
        either = 2 * east * (1 - east) + 2 * north * (1 - north) - 2 * both
        scale = 1 / (LEVELS * np.sqrt(1 - either * (1 - side) - both * (1 - diagonal)))
        grid[0, place], grid[1, place] = low, left
        weight[0, place] = scale * (1 - east) * (1 - north)
        weight[1, place] = scale * east * (1 - north)
        weight[2, place] = scale * (1 - east) * north
        weight[3, place] = scale * east * north
    square = np.empty(count, np.int32)
    for site in range(len(offset)):
        up, right = offset[site, 0], offset[site, 1]
        share = np.float32(np.sqrt(1 - shared if site else shared))
        for place in range(count):
            index = ((grid[0, place] + up) & mask) * SIZE + ((grid[1, place] + right) & mask)
            square[place] = squares[np.uint32(index)]
        for place in range(count):
            value = np.float32(0.0)
            for corner in range(4):
                value += weight[corner, place] * np.int8(square[place] >> 8 * corner)
            values[site, place] = share * value
        if site:
            for place in range(count):
                values[site, place] += values[0, place]
