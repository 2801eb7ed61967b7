"""Each cell's own scale of power and tilt, so that one model serves unlike cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats
from son_core.geometry import USER_HEIGHT_M, nearest_image_m
from son_core.limits import POWER_RESOLUTION_DB, CellRules
from son_core.network import Network
from son_core.spacing import LONE_SITE_SPACING_M, SAME_SITE_M

POWER, TILT = range(2)

ACROSS_BEAM_DEG = np.array([-40.0, -20.0, 0.0, 20.0, 40.0])
# In site spacings: a cell that reaches further than the first begins to face open country.
ENCLOSED_REACH, OPEN_REACH = 0.6, 1.0
WIDEST_POWER_RANGE_DB = 12.0
# Where the signal at the edge is weak, noise matters more than interference: the beam aims
# nearer the edge and power stays higher. These are by signal against the `paper` scenario's.
BEAMWIDTHS_BELOW_EDGE = ([-20.0, 0.0], [0.2, 0.638])
POWER_UNITS_BELOW_FULL = ([-10.0, 0.0], [1 / 3, 1.0])
OPEN_COUNTRY_SHARE = 0.2  # of those beamwidths, with no neighbour ahead to protect


@dataclass(frozen=True, eq=False)
class Scales(Columns):
    """[cell, (power dBm, tilt degrees)]: a setting is `medium` + `unit` × its scaled value."""

    medium: Floats
    unit: Floats
    low: Floats
    high: Floats
    step: Floats

    def scaled(self, settings: Floats) -> Floats:
        return (settings - self.medium) / self.unit

    def settings(self, scaled: Floats) -> Floats:
        """Undo `scaled`, within each cell's range."""
        return np.minimum(np.maximum(self.medium + self.unit * scaled, self.low), self.high)


@dataclass(frozen=True, eq=False)
class Geometry(Columns):
    """What the cell sheet says about where each cell should aim. In `paper`: 13 ± 5°, 43 dBm."""

    medium_tilt_deg: Floats  # electrical
    tilt_unit_deg: Floats
    power_units_below_full: Floats
    openness: Floats  # the share of the beam with no site ahead

    @classmethod
    def of(cls, network: Network) -> Self:
        cells = network.cells
        reach_m, openness = _reach_m(network)
        # The edge's signal-to-noise ratio by TR 36.814's loss, against that of `paper`.
        signal_db = (
            (cells.power_max_dbm + cells.antenna_gain_dbi - 60.0)
            - 10.0 * np.log10(cells.bandwidth_mhz / 10.0)
            - 21.0 * np.log10(cells.frequency_mhz / 2000.0)
            - 37.6 * np.log10(reach_m / 265.0)
        )
        beamwidths = np.interp(signal_db, *BEAMWIDTHS_BELOW_EDGE)
        beamwidths *= 1 - (1 - OPEN_COUNTRY_SHARE) * openness
        edge_deg = np.degrees(np.arctan2(cells.height_m - USER_HEIGHT_M, reach_m))
        return cls(
            edge_deg + beamwidths * cells.v_beamwidth_deg - cells.mech_tilt_deg,
            cells.v_beamwidth_deg / 2,
            np.interp(signal_db, *POWER_UNITS_BELOW_FULL),
            openness,
        )

    def scales(self, rules: CellRules) -> Scales:
        """For each row of `rules`."""
        own = self.take(rules.cell)
        range_db = np.minimum(rules.power_max_dbm - rules.power_min_dbm, WIDEST_POWER_RANGE_DB)
        medium_dbm = rules.power_max_dbm - own.power_units_below_full * range_db / 4
        return Scales(
            np.column_stack([medium_dbm, own.medium_tilt_deg]),
            np.column_stack([np.maximum(range_db / 4, POWER_RESOLUTION_DB), own.tilt_unit_deg]),
            np.column_stack([rules.power_min_dbm, rules.tilt_min_deg]),
            np.column_stack([rules.power_max_dbm, rules.tilt_max_deg]),
            np.column_stack([np.full(len(rules), POWER_RESOLUTION_DB), rules.tilt_step_deg]),
        )


def _reach_m(network: Network) -> tuple[Floats, Floats]:
    """How far ahead each cell is the nearest site, and the share of its beam with none ahead."""
    cells, neighbours = network.cells, network.neighbours
    east_m, north_m = nearest_image_m(
        cells.x_m[neighbours] - cells.x_m[:, None],
        cells.y_m[neighbours] - cells.y_m[:, None],
        network.wrap_m,
    )
    distance_m = np.hypot(east_m, north_m)
    other = (neighbours >= 0) & (distance_m > SAME_SITE_M)
    count = other.sum(axis=1)
    mean_m = (distance_m * other).sum(axis=1) / np.maximum(count, 1)
    spacing_m = np.where(count, mean_m, LONE_SITE_SPACING_M)

    bearing = np.radians(cells.azimuth_deg + ACROSS_BEAM_DEG[:, None])[:, :, None]
    ahead_m = east_m * np.sin(bearing) + north_m * np.cos(bearing)  # [bearing, cell, neighbour]
    # A ray meets the line midway between two sites after distance² / (2 × ahead).
    per_m = (2 * ahead_m / np.where(other, distance_m, np.inf) ** 2).max(axis=2)
    reach = 1 / np.maximum(per_m * spacing_m, 1 / OPEN_REACH)
    openness = np.interp(reach, [ENCLOSED_REACH, OPEN_REACH], [0.0, 1.0])
    return reach.mean(axis=0) * spacing_m, openness.mean(axis=0)
