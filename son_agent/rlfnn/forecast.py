"""How the users around a cell would fare at given settings, from the cell sheet alone.

The sheet does not say where users are, what walls they are behind or how well the antennas are
aligned. So a forecast has one figure for each of several cases that span what is plausible.
"""

from dataclasses import astuple, dataclass

import numpy as np

from son_core import kpi
from son_core.antenna import antenna_angles_deg, parametric_loss_db
from son_core.columns import Floats, Ints
from son_core.geometry import bearing_deg
from son_core.network import Cells, Network
from son_core.spacing import SITES_SEARCHED, mean_spacing_m, middles_m, sites_of, tiled


@dataclass(frozen=True)
class Case:
    user_spread: float  # site spacings from the nearest site, at which users thin out to 1/e
    user_height_m: float
    loss_db_per_decade: float  # of distance
    wall_loss_db: float
    tilt_error_deg: float  # every beam is this much lower than the sheet says
    load: float  # of the interfering cells


CASES = (
    Case(0.9, 1.5, 37.6, 15.0, 0.0, 0.7),  # typical
    # These favour a shallow tilt:
    Case(1.0, 1.5, 37.6, 28.0, 0.0, 0.3),  # far out, deep indoors, and limited by noise
    Case(0.9, 8.0, 37.6, 15.0, 0.5, 1.0),  # on upper floors
    # These favour a steep tilt:
    Case(0.6, 1.5, 37.6, 15.0, -0.5, 1.0),  # close to the sites
    Case(0.7, 1.5, 33.0, 10.0, 0.0, 1.0),  # in open terrain, where interference carries far
    Case(0.6, 1.5, 37.6, 15.0, -0.5, 1.0),  # in villages: see below
)
CLOSE = 3  # its place among the cases
# Sites that are far apart may each serve a village, so in that case users spread no further than
# `VILLAGE_M`, down to the least share of the spacing that the imagined users can resolve.
VILLAGES = len(CASES) - 1
VILLAGE_M, LEAST_SPREAD = 600.0, 0.25
# The area is wide, because the slowest users, whom a change must not hurt, may be a site away.
RADIUS = 3.5  # in site spacings, around the middle of the sector
CELL_COUNT = 48  # the nearest on the carrier
SHORT_OF_LEFT_OUT = 0.8  # of the distance to the next one
USER_COUNT = 700
# A percentile of so few users is rough, so edge and median are means over these shares of them.
PERCENTILE_BANDS = np.array([0.03, 0.1])[:, None, None]

# The macro cell of TR 36.814, with the attenuated Shannon bound of TR 36.942:
NEAREST_USER_M = 35.0
LOSS_AT_1_KM_DB = 128.1  # at 2 GHz
LOSS_DB_PER_FREQUENCY_DECADE = 21.0
SHADOWING_DB = 6.0  # once for all sites, and once more for each
NOISE_DBM_PER_MHZ = -105.0  # with a noise figure of 9 dB
SHANNON_SHARE, MAX_EFFICIENCY = 0.6, 4.4


class Areas:
    """Finds the cells around any cell of a network.

    It searches without a tree, because SciPy would add half again to every agent's memory.
    """

    def __init__(self, network: Network) -> None:
        self._cells, self._wrap_m = network.cells, network.wrap_m
        self._sites_m, self._site = sites_of(network.cells)
        self._site_spacing_m = np.full(len(self._sites_m), np.nan)  # until it is needed

    def around(self, cell: int) -> "Area":
        cells, own = self._cells, np.array([cell])
        [middle_m] = middles_m(cells.take(own), self._spacing_m(own))
        on_carrier = np.flatnonzero(cells.frequency_mhz == cells.frequency_mhz[cell])
        position_m = np.column_stack([cells.x_m, cells.y_m])[on_carrier]
        offset_m = tiled(position_m, self._wrap_m) - middle_m
        distance_m = np.hypot(*offset_m.T)
        nearest, left_out = np.split(distance_m.argsort(kind="stable"), [CELL_COUNT])
        members = on_carrier[nearest % len(on_carrier)]
        spacing_m = float(np.median(self._spacing_m(members)))
        # Users near the first cell left out would seem to be in open country: stop short of it.
        left_out_m = distance_m[left_out].min(initial=np.inf)
        radius_m = min(RADIUS * spacing_m, SHORT_OF_LEFT_OUT * left_out_m)
        return Area(cells, members, offset_m[nearest], radius_m, spacing_m)

    def _spacing_m(self, cell: Ints) -> Floats:
        site, known_m = self._site[cell], self._site_spacing_m
        if (new := np.unique(site[np.isnan(known_m[site])])).size:
            apart_m = tiled(self._sites_m, self._wrap_m) - self._sites_m[new, None]
            distance_m = np.sort(np.hypot(apart_m[..., 0], apart_m[..., 1]))
            known_m[new] = mean_spacing_m(distance_m[:, :SITES_SEARCHED])
        return known_m[site]


class Area:
    """Some cells of one carrier, and imagined users among them. Arrays are [case, cell, user]."""

    def __init__(
        self, cells: Cells, cell: Ints, offset_m: Floats, radius_m: float, spacing_m: float
    ) -> None:
        self.cell = cell
        self.sheet = sheet = cells.take(cell)
        spread, user_height_m, db_per_decade, wall_db, tilt_error_deg, self._load = _CASE_COLUMNS

        users_m = radius_m * _USER_PLACES[:, None]
        east_m, north_m = (users_m - offset_m.T[:, :, None]).astype(np.float32)
        distance_m = np.maximum(np.hypot(east_m, north_m), NEAREST_USER_M)
        spread = spread[:, 0].copy()
        spread[VILLAGES] = np.clip(VILLAGE_M / spacing_m, LEAST_SPREAD, spread[VILLAGES])
        self._weight = np.exp(-((distance_m.min(axis=0) / spacing_m / spread) ** 2))

        self._across_deg, below_deg = antenna_angles_deg(
            _column(sheet.azimuth_deg),
            _column(sheet.mech_tilt_deg),
            bearing_deg(east_m, north_m),
            np.degrees(np.arctan2(_column(sheet.height_m) - user_height_m, distance_m)),
        )
        self._below_deg = below_deg - tilt_error_deg

        _, site = np.unique(sheet.site_id, return_inverse=True)
        band_db = LOSS_DB_PER_FREQUENCY_DECADE * np.log10(sheet.frequency_mhz / 2000.0)
        loss_db = _column(LOSS_AT_1_KM_DB + band_db) + db_per_decade * np.log10(distance_m / 1e3)
        loss_db += wall_db + _USER_SHADOWING_DB[site]
        noise_dbm = NOISE_DBM_PER_MHZ + 10.0 * np.log10(sheet.bandwidth_mhz)
        self._peak_snr_at_0_dbm_db = _column(sheet.antenna_gain_dbi - noise_dbm) - loss_db

    def efficiency(self, tilt_deg: Floats, power_dbm: Floats) -> Floats:
        """[edge and median, case]: users' bit/s/Hz, with a setting for each of `self.cell`."""
        pattern_db = parametric_loss_db(
            self._across_deg,
            self._below_deg - _column(tilt_deg),
            _column(self.sheet.h_beamwidth_deg),
            _column(self.sheet.v_beamwidth_deg),
        )
        snr_db = self._peak_snr_at_0_dbm_db + _column(power_dbm) - pattern_db
        snr = np.exp(snr_db * np.float32(np.log(10) / 10))
        strongest = snr.max(axis=1)
        sinr = strongest / (1.0 + self._load[:, 0] * (snr.sum(axis=1) - strongest))
        efficiency = np.minimum(SHANNON_SHARE * np.log2(1.0 + sinr.astype(float)), MAX_EFFICIENCY)
        return _edge_and_median(efficiency, self._weight)


def _edge_and_median(values: Floats, weight: Floats) -> Floats:
    """[edge and median, case] of [case, user] values."""
    weight = np.take_along_axis(weight, values.argsort(axis=1), axis=1)
    rank = (weight.cumsum(axis=1) - weight / 2) / weight.sum(axis=1, keepdims=True)
    apart = (rank - kpi.EDGE_AND_MEDIAN[:, None, None]) / PERCENTILE_BANDS
    band = weight * np.exp(-0.5 * apart**2)
    return np.asarray((band * np.sort(values, axis=1)).sum(axis=2) / band.sum(axis=2))


def _column(values: Floats) -> Floats:
    """Values along a new last axis, in single precision for speed."""
    return np.asarray(values.astype(np.float32)[:, None])


def _user_places() -> Floats:
    """[east and north, user]: spread evenly over the unit disc, on a golden-angle spiral."""
    number = np.arange(USER_COUNT) + 0.5
    turn = np.pi * (3 - np.sqrt(5)) * number
    return np.asarray(np.sqrt(number / USER_COUNT) * np.array([np.sin(turn), np.cos(turn)]))


def _user_shadowing_db() -> Floats:
    """[site, user]. Always the same draw, so that every agent makes the same forecast."""
    draws_db = np.random.default_rng(0).normal(0.0, SHADOWING_DB, (CELL_COUNT + 1, USER_COUNT))
    return np.asarray((draws_db[:-1] + draws_db[-1]).astype(np.float32))


_CASE_COLUMNS = np.array([astuple(case) for case in CASES], np.float32).T[:, :, None, None]
_USER_PLACES, _USER_SHADOWING_DB = _user_places(), _user_shadowing_db()
