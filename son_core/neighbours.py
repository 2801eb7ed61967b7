"""Neighbour lists from geometry, for networks that do not state theirs."""

import numpy as np
from scipy.spatial import KDTree

from son_core.columns import Floats, Ints
from son_core.network import Cells

NEAREST = 6
LONE_SITE_SPACING_M = 500.0
SAME_SITE_M = 20.0


def site_spacing_m(cells: Cells, wrap_m: Floats) -> Floats:
    """Each cell's mean distance to the three nearest other sites."""
    position_m = np.column_stack([cells.x_m, cells.y_m])
    _, first, site = np.unique(cells.site_id, return_index=True, return_inverse=True)
    sites_m = position_m[first]
    distance_m, _ = KDTree(_tiled(sites_m, wrap_m)).query(sites_m, k=range(1, 9))
    other = np.isfinite(distance_m) & (distance_m > SAME_SITE_M)
    other &= other.cumsum(axis=1) <= 3
    count = other.sum(axis=1)
    mean_m = np.where(other, distance_m, 0.0).sum(axis=1) / np.maximum(count, 1)
    return np.where(count > 0, mean_m, LONE_SITE_SPACING_M)[site]


def sector_middles_m(cells: Cells, wrap_m: Floats) -> Floats:
    """[cell, 2]: a third of the site spacing along the boresight, as in a hexagonal layout."""
    reach_m = np.where(cells.h_beamwidth_deg < 360.0, site_spacing_m(cells, wrap_m) / 3.0, 0.0)
    azimuth = np.radians(cells.azimuth_deg)
    return np.column_stack(
        [cells.x_m + reach_m * np.sin(azimuth), cells.y_m + reach_m * np.cos(azimuth)]
    )


def find_neighbours(cells: Cells, wrap_m: Floats) -> Ints:
    """Pair each cell with the six on its carrier whose middles lie nearest, both ways."""
    middles_m = sector_middles_m(cells, wrap_m)
    pairs = []
    for frequency_mhz in np.unique(cells.frequency_mhz):
        cell = np.flatnonzero(cells.frequency_mhz == frequency_mhz)
        tree = KDTree(_tiled(middles_m[cell], wrap_m))
        _, nearest = tree.query(middles_m[cell], k=range(1, min(NEAREST + 1, len(cell)) + 1))
        other = cell[np.asarray(nearest) % len(cell)]
        pairs.append(np.column_stack([cell.repeat(other.shape[1]), other.ravel()]))
    return neighbour_table(np.concatenate(pairs), len(cells))


def neighbour_table(pairs: Ints, cell_count: int) -> Ints:
    """`Network.neighbours` from [pair, 2] relations, each taken in both directions."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    cell, other = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0).T
    place = np.arange(len(cell)) - np.searchsorted(cell, cell)
    table = np.full((cell_count, place.max(initial=0) + 1), -1, dtype=np.int64)
    table[cell, place] = other
    return table


def _tiled(points_m: Floats, wrap_m: Floats) -> Floats:
    return (wrap_m[:, None] + points_m).reshape(-1, 2)
