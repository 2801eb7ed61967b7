"""Each cell's own scale of power and tilt, so that one model serves unlike cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats
from son_core.geometry import USER_HEIGHT_M, nearest_image_m
from son_core.limits import CellRules
from son_core.network import Network

LONE_SPACING_M = 500.0
SAME_SITE_M = 20.0
WIDEST_POWER_RANGE_DB = 12.0
# Medium tilt aims this many beamwidths below the cell's edge: 13° in the `paper` scenario.
BEAMWIDTHS_BELOW_EDGE = 0.777


@dataclass(frozen=True, eq=False)
class Scales(Columns):
    """[cell, (power dBm, tilt degrees)]: a setting is `medium` + `unit` × its scaled value."""

    medium: Floats
    unit: Floats
    low: Floats
    high: Floats
    step: Floats

    @classmethod
    def of(cls, tilt_scales_deg: Floats, rules: CellRules) -> Self:
        """For each row of `rules`, given `tilt_scales_deg` of the whole network."""
        medium_deg, unit_deg = tilt_scales_deg[rules.cell].T
        range_db = np.minimum(rules.power_max_dbm - rules.power_min_dbm, WIDEST_POWER_RANGE_DB)
        return cls(
            np.column_stack([rules.power_max_dbm - range_db / 4, medium_deg]),
            np.column_stack([np.maximum(range_db / 4, 0.1), unit_deg]),
            np.column_stack([rules.power_min_dbm, rules.tilt_min_deg]),
            np.column_stack([rules.power_max_dbm, rules.tilt_max_deg]),
            np.column_stack([np.full(len(rules), 0.1), rules.tilt_step_deg]),
        )


def tilt_scales_deg(network: Network) -> Floats:
    """[cell, 2]: the medium electrical tilt, and the distance from there to low or high."""
    cells = network.cells
    edge_deg = np.degrees(np.arctan2(cells.height_m - USER_HEIGHT_M, spacing_m(network) * 2 / 3))
    medium_deg = edge_deg + BEAMWIDTHS_BELOW_EDGE * cells.v_beamwidth_deg - cells.mech_tilt_deg
    return np.column_stack([medium_deg, cells.v_beamwidth_deg / 2])


def spacing_m(network: Network) -> Floats:
    """Each cell's mean distance to its neighbours on other sites."""
    cells, neighbours = network.cells, network.neighbours
    east_m = cells.x_m[neighbours] - cells.x_m[:, None]
    north_m = cells.y_m[neighbours] - cells.y_m[:, None]
    distance_m = np.hypot(*nearest_image_m(east_m, north_m, network.wrap_m))
    other = (neighbours >= 0) & (distance_m > SAME_SITE_M)
    count = other.sum(axis=1)
    return np.where(count, (distance_m * other).sum(axis=1) / np.maximum(count, 1), LONE_SPACING_M)
