"""Neighbour lists from geometry, for networks that do not state theirs."""

import numpy as np
from scipy.spatial import KDTree

from son_core.columns import Floats, Ints
from son_core.network import Cells
from son_core.spacing import SITES_SEARCHED, mean_spacing_m, middles_m, sites_of, tiled

NEAREST = 6


def site_spacing_m(cells: Cells, wrap_m: Floats) -> Floats:
    """Each cell's mean distance to the three nearest other sites."""
    sites_m, site = sites_of(cells)
    distance_m, _ = KDTree(tiled(sites_m, wrap_m)).query(sites_m, k=SITES_SEARCHED)
    return mean_spacing_m(np.asarray(distance_m))[site]


def sector_middles_m(cells: Cells, wrap_m: Floats) -> Floats:
    return middles_m(cells, site_spacing_m(cells, wrap_m))


def find_neighbours(cells: Cells, wrap_m: Floats) -> Ints:
    """Pair each cell with the six on its carrier whose middles lie nearest, both ways."""
    middle_m = sector_middles_m(cells, wrap_m)
    pairs = []
    for frequency_mhz in np.unique(cells.frequency_mhz):
        cell = np.flatnonzero(cells.frequency_mhz == frequency_mhz)
        tree = KDTree(tiled(middle_m[cell], wrap_m))
        _, nearest = tree.query(middle_m[cell], k=range(1, min(NEAREST + 1, len(cell)) + 1))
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
