"""How far apart sites are, and where the middle of a sector lies."""

import numpy as np

from son_core.columns import Floats, Ints
from son_core.network import Cells

LONE_SITE_SPACING_M = 500.0
SAME_SITE_M = 20.0
SITES_SEARCHED = 8  # enough for three others, where one mast has several names


def sites_of(cells: Cells) -> tuple[Floats, Ints]:
    """The [site, 2] positions, and each cell's site."""
    _, first, site = np.unique(cells.site_id, return_index=True, return_inverse=True)
    return np.column_stack([cells.x_m, cells.y_m])[first], site


def mean_spacing_m(distance_m: Floats) -> Floats:
    """The mean distance to the three nearest other sites, from [site, nearest first] distances."""
    other = np.isfinite(distance_m) & (distance_m > SAME_SITE_M)
    other &= other.cumsum(axis=1) <= 3
    count = other.sum(axis=1)
    mean_m = np.where(other, distance_m, 0.0).sum(axis=1) / np.maximum(count, 1)
    return np.where(count > 0, mean_m, LONE_SITE_SPACING_M)


def middles_m(cells: Cells, spacing_m: Floats) -> Floats:
    """[cell, 2]: a third of the site spacing along the boresight, as in a hexagonal layout."""
    reach_m = np.where(cells.h_beamwidth_deg < 360.0, spacing_m / 3.0, 0.0)
    azimuth = np.radians(cells.azimuth_deg)
    return np.column_stack(
        [cells.x_m + reach_m * np.sin(azimuth), cells.y_m + reach_m * np.cos(azimuth)]
    )


def tiled(points_m: Floats, wrap_m: Floats) -> Floats:
    """The points with their copies in a wrapped layout."""
    return (wrap_m[:, None] + points_m).reshape(-1, 2)
