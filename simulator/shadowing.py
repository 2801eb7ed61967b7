"""Random fields fixed to the ground, so that a user who barely moves sees the same value."""

from functools import cached_property

import numpy as np
from numba import njit
from scipy import fft
from scipy.special import ndtr

from son_core.columns import Floats, Ints

SIZE = 512  # a power of two: indices wrap with a mask
STEPS = 8  # grid points per decorrelation distance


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
        self._per_m = STEPS / decorrelation_m
        self._site_correlation = site_correlation
        self._offset, self._sight_offset = rng.integers(SIZE, size=(2, sites, 2))

    def normal(self, site: Ints, x_m: Floats, y_m: Floats) -> Floats:
        """[site, place]: standard normal values, correlated between places and between sites."""
        values = np.empty((len(site), len(x_m)), dtype=np.float32)
        column, row = x_m * self._per_m, y_m * self._per_m
        _interpolate(self._field, self._offset[site], column, row, self._site_correlation, values)
        return values  # type: ignore[return-value]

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


@njit(cache=True)
def _interpolate(
    field: Floats, offset: Ints, column: Floats, row: Floats, shared: float, values: Floats
) -> None:
    """Bilinear interpolation, scaled so that the variance stays 1 between grid points."""
    mask = SIZE - 1
    side, diagonal = np.exp(-1.0 / STEPS), np.exp(-np.sqrt(2.0) / STEPS)
    for place in range(len(column)):
        left, low = int(np.floor(column[place])), int(np.floor(row[place]))
        east, north = column[place] - left, row[place] - low
        mixed_east, mixed_north = 2 * east * (1 - east), 2 * north * (1 - north)
        both = mixed_east * mixed_north
        either = mixed_east + mixed_north - 2 * both
        variance = 1 - either * (1 - side) - both * (1 - diagonal)
        own_scale, common = np.sqrt((1 - shared) / variance), 0.0
        for site in range(-1, len(offset)):  # first the part that all sites share
            r, c = (low, left) if site < 0 else (low + offset[site, 0], left + offset[site, 1])
            r0, r1 = np.uint64(r & mask), np.uint64((r + 1) & mask)
            c0, c1 = np.uint64(c & mask), np.uint64((c + 1) & mask)
            below = field[r0, c0] + east * (field[r0, c1] - field[r0, c0])
            above = field[r1, c0] + east * (field[r1, c1] - field[r1, c0])
            value = below + north * (above - below)
            if site < 0:
                common = value * np.sqrt(shared / variance)
            else:
                values[site, place] = common + own_scale * value
