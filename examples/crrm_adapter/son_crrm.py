"""An adapter for CRRM, the Cellular Radio Reference Model of Keith Briggs and Ibrahim Nur.

CRRM's antennas have no vertical pattern, so this adapter declares that it sets power only.
"""

import time
from dataclasses import replace

import CRRM
import numpy as np
from pydantic import Field

from son_core.changes import Changes, Refusals, Settings
from son_core.kpi import BIN_EDGES_KBPS, EDGE_AND_MEDIAN, watts
from son_core.measurements import CELLS_PER_REPORT, Measurements, Reports, Window
from son_core.neighbours import find_neighbours
from son_core.network import Capabilities, Cells, Network
from son_gateway.equipment import conflicts, refusals, same
from son_gateway.options import Options, Setup

SECTORS = 3
POWER_DBM = 43.0
BANDWIDTH_MHZ, SUBCARRIERS = 10.0, 600
ROUND_S = 1.0


class CrrmOptions(Options):
    sites: int = Field(7, ge=3, le=100)
    users: int = Field(840, ge=2)  # half of them stand in three crowds
    seed: int = Field(0, ge=0)
    reports: bool = True


class CrrmAdapter:
    def __init__(self, options: CrrmOptions) -> None:
        self._rng = np.random.default_rng(options.seed)
        self._crrm = crrm = CRRM.Simulator(
            CRRM.Parameters(
                n_cell_locations=options.sites,
                n_sectors=SECTORS,
                n_ues=options.users,
                distance_scale=500.0,
                h_BS_default=25.0,
                fc_GHz=2.0,
                bw_MHz=BANDWIDTH_MHZ,
                p_W=float(watts(np.array(POWER_DBM))),
                LOS=False,
                rng_seeds=options.seed,
                smart_update=False,  # it would miss a change of power after a move
            )
        )
        spread_m = crrm.get_ue_locations()[:, :2]
        crowd = np.arange(options.users // 2)
        middles_m = spread_m[self._rng.choice(len(crowd), 3)]
        spread_m[crowd] = self._rng.normal(middles_m[crowd % 3], 60.0)

        self._cell = cell = np.arange(options.sites * SECTORS)
        x_m, y_m, height_m = crrm.cell_locations.data.T
        cells = Cells.of(
            [f"crrm-{each // SECTORS + 1}-{each % SECTORS + 1}" for each in cell],
            site_id=[f"crrm-{each // SECTORS + 1}" for each in cell],
            x_m=x_m,
            y_m=y_m,
            height_m=height_m,
            azimuth_deg=(90 - 120 * cell) % 360,  # CRRM counts anticlockwise from east
            tilt_deg=0.0,
            power_dbm=POWER_DBM,
            power_max_dbm=46.0,
            frequency_mhz=2000.0,
            bandwidth_mhz=BANDWIDTH_MHZ,
        )
        can = Capabilities(sets_tilt=False, has_reports=options.reports, simulated=True)
        neighbours = find_neighbours(cells, np.zeros((1, 2)))
        self._network = Network("CRRM", cells, neighbours, can, limits_profile="simulation")
        self._time_s = time.time()

    def describe(self) -> Network:
        return self._network

    def read_back(self) -> Settings:
        power_dbm = 10 * np.log10(self._crrm.get_power_matrix()[:, 0]) + 30
        return Settings(self._cell, self._network.cells.tilt_deg, power_dbm.round(6))

    def apply(self, changes: Changes) -> Refusals | None:
        now = self.read_back().take(changes.cell)
        refused = conflicts(changes, now)
        turned = changes.cell[~same(changes.tilt_deg, now.tilt_deg)]
        refused |= dict.fromkeys(turned.tolist(), "CRRM has no tilt")
        taken = ~np.isin(changes.cell, list(refused))
        more_w = watts(changes.power_dbm[taken]) - watts(now.power_dbm[taken])
        self._crrm.change_power_matrix(changes.cell[taken].tolist(), more_w[:, None])
        return refusals(refused)

    def measure(self, with_reports: bool) -> Window:
        self._time_s += ROUND_S
        self._crrm.update()
        wanted = with_reports and self._network.capabilities.has_reports
        return Window(self._time_s, ROUND_S, self._counters(), self._reports() if wanted else None)

    def _counters(self) -> Measurements:
        crrm, now = self._crrm, self.read_back()
        server, user_kbps = crrm.a.data, 1e3 * crrm.get_UE_throughputs()[:, 0]
        both = np.column_stack([user_kbps, crrm.get_spectral_efficiency()[:, 0]])
        users = np.bincount(server, minlength=len(now)).astype(float)
        percentiles = np.full((len(now), 2, 2), np.nan)  # an empty cell has none, rather than 0
        for cell in np.flatnonzero(users):
            percentiles[cell] = np.quantile(both[server == cell], EDGE_AND_MEDIAN, axis=0)
        bins = [np.arange(len(now) + 1), [*BIN_EDGES_KBPS[:-1], 1e12]]
        return replace(
            Measurements.missing(now.cell),
            tilt_deg=now.tilt_deg,
            power_dbm=now.power_dbm,
            users=users,
            load=np.ones(len(now)),  # its cells always transmit
            traffic_kbps=np.bincount(server, user_kbps, len(now)),
            edge_kbps=percentiles[:, 0, 0],
            median_kbps=percentiles[:, 1, 0],
            edge_se=percentiles[:, 0, 1],
            median_se=percentiles[:, 1, 1],
            histogram=np.histogram2d(server, user_kbps, bins)[0],
        )

    def _reports(self) -> Reports:
        """As phones give them: with 1 dB of noise, in whole dB, and 20 m off."""
        true_dbm = 10 * np.log10(self._crrm.rsrp.data[..., 0] / SUBCARRIERS) + 30
        heard_dbm = np.rint(self._rng.normal(true_dbm, 1.0)).clip(-156, -31)
        cell = (-heard_dbm).argsort(axis=1)[:, :CELLS_PER_REPORT]
        x_m, y_m = self._rng.normal(self._crrm.get_ue_locations()[:, :2], 20.0).T
        return Reports(x_m, y_m, np.ones(len(cell)), cell, np.take_along_axis(heard_dbm, cell, 1))


def create(setup: Setup) -> CrrmAdapter:
    return CrrmAdapter(setup.options(CrrmOptions))
