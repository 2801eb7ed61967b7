"""Whether a step has reason to gain, where counters cannot show what one step did.

The test is of a whole area taking the same step. That finds a network that is badly set, and
leaves alone a single cell that differs from the rest, perhaps for a reason the sheet lacks.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from son_agent.rlfnn.forecast import VILLAGES, Area, Areas
from son_core import kpi
from son_core.columns import Floats, Ints
from son_core.measurements import Measurements
from son_core.network import Network

TILT_STEP_DEG = 1.0
POWER_STEP_DB = 1.0
# No case may lose by a step, and their mean gain in the KPI must reach these.
LEAST_DOWNTILT_GAIN = 0.03
# Too steep a beam loses users far faster than too shallow a one, so a small gain means little.
# The test is of two steps: from very steep, users stay in the side lobes after the first.
LEAST_UPTILT_GAIN, UPTILT_TESTED_DEG = 0.18, 2.0
LEAST_POWER_GAIN = 0.01
# A cell stops once it has moved this much further from the sheet than its neighbours' mean.
MOST_LEAD_DEG, MOST_LEAD_DB = 0.95, 0.95
SHARE_WITH_HEADROOM = 0.8  # of a neighbourhood, for any of it to raise its power
# Users whose efficiency is this many times the best case's are not being missed by the beams,
# whatever the sheet says: its tilts or beamwidths are wrong. Villages would explain anything.
CONTRADICTING_EFFICIENCY = 1.5
# A forecast takes milliseconds, and an agent has seconds. Further cells wait for the next window.
MOST_FORECASTS_A_WINDOW = 1000


@dataclass(frozen=True)
class _Forecast:
    """Which steps would gain, from one set of settings."""

    settings: bytes
    downtilt: bool = False
    uptilt: bool = False
    more_power: bool = False
    best_median_se: float = inf


class ExpectedGain:
    def __init__(self, network: Network) -> None:
        self._network, self._areas = network, Areas(network)
        self._forecasts: dict[int, _Forecast] = {}  # by cell; only to save time

    def steps(self, cell: Ints, known: Measurements) -> tuple[Floats, Floats]:
        """The change of tilt and of power that each cell has reason to make, or 0.

        Of `known`, a cell uses only its own row and its neighbours', which any agent would have.
        Power is never cut: an area that cuts it keeps its interference, and loses against noise.
        """
        network = self._network
        row = np.full(len(network.cells) + 1, -1)
        row[known.cell] = np.arange(len(known))
        tilt_deg, power_db = np.zeros((2, len(cell)))
        forecasts_left = MOST_FORECASTS_A_WINDOW
        for index, own in enumerate(cell.tolist()):
            rows = row[np.append(own, network.neighbours[own])]
            near = known.take(rows[rows >= 0])
            near = near.take(np.isfinite(near.tilt_deg + near.power_dbm))  # its own row is first
            if len(near) < 2:
                continue
            settings = np.array([near.cell, near.on_air, near.tilt_deg, near.power_dbm]).tobytes()
            forecast = self._forecasts.get(own)
            if forecast is None or forecast.settings != settings:
                if not forecasts_left:
                    continue
                forecasts_left -= 1
                forecast = self._forecasts[own] = self._forecast(own, near, settings)
            if forecast.downtilt:
                tilt_deg[index] = TILT_STEP_DEG
            elif forecast.uptilt and self._counters_agree(near, forecast):
                tilt_deg[index] = -TILT_STEP_DEG
            power_db[index] = POWER_STEP_DB * forecast.more_power
        return tilt_deg, power_db

    def _forecast(self, cell: int, near: Measurements, settings: bytes) -> _Forecast:
        area = self._areas.around(cell)
        sheet = area.sheet
        tilt_deg, power_dbm = self._settings_of(area, near)
        before = area.efficiency(tilt_deg, power_dbm)

        def gains(turn_deg: float, rise_db: float, least_gain: float) -> bool:
            turned_deg = np.clip(tilt_deg + turn_deg, sheet.tilt_min_deg, sheet.tilt_max_deg)
            raised_dbm = np.minimum(power_dbm + rise_db, sheet.power_max_dbm)
            after = area.efficiency(
                np.where(sheet.locked, tilt_deg, turned_deg),
                np.where(sheet.locked, power_dbm, raised_dbm),
            )
            gain = kpi.blend(*after) / kpi.blend(*before) - 1
            return bool(gain.min() >= 0 and gain.mean() >= least_gain)

        # The forecast is of all cells moving, so it does not hold for one that goes on alone.
        turned_deg, risen_db = self._moved(near)
        lead_deg, lead_db = turned_deg[0] - turned_deg[1:].mean(), risen_db[0] - risen_db[1:].mean()
        headroom_db = self._network.cells.power_max_dbm[near.cell] - near.power_dbm
        power_can_follow = bool(np.mean(headroom_db >= POWER_STEP_DB) >= SHARE_WITH_HEADROOM)
        return _Forecast(
            settings,
            lead_deg < MOST_LEAD_DEG and gains(TILT_STEP_DEG, 0.0, LEAST_DOWNTILT_GAIN),
            -lead_deg < MOST_LEAD_DEG and gains(-UPTILT_TESTED_DEG, 0.0, LEAST_UPTILT_GAIN),
            lead_db < MOST_LEAD_DB
            and power_can_follow
            and gains(0.0, POWER_STEP_DB, LEAST_POWER_GAIN),
            before[1, :VILLAGES].max(),
        )

    def _moved(self, near: Measurements) -> tuple[Floats, Floats]:
        """How far tilt and power are from the sheet's."""
        cells = self._network.cells
        return near.tilt_deg - cells.tilt_deg[near.cell], near.power_dbm - cells.power_dbm[
            near.cell
        ]

    def _settings_of(self, area: Area, near: Measurements) -> tuple[Floats, Floats]:
        """Cells beyond the neighbours are taken to have moved from the sheet as those have."""
        sheet = area.sheet
        turn_deg, rise_db = (moved.mean() * ~sheet.locked for moved in self._moved(near))
        tilt_deg = np.clip(sheet.tilt_deg + turn_deg, sheet.tilt_min_deg, sheet.tilt_max_deg)
        power_dbm = np.minimum(sheet.power_dbm + rise_db, sheet.power_max_dbm)
        place, row = np.nonzero(area.cell[:, None] == near.cell)
        tilt_deg[place] = near.tilt_deg[row]
        power_dbm[place] = np.where(near.on_air, near.power_dbm, -inf)[row]
        return tilt_deg, power_dbm

    def _counters_agree(self, near: Measurements, forecast: _Forecast) -> bool:
        """Whether users fare as badly as they would under beams that are too steep."""
        # Where efficiency is not reported, throughput gives it away: users share the band equally.
        share_khz = 1e3 * self._network.cells.bandwidth_mhz[near.cell] / np.fmax(near.users, 1.0)
        median_se = np.where(np.isnan(near.median_se), near.median_kbps / share_khz, near.median_se)
        counted = near.on_air & (near.users > 0) & np.isfinite(near.users + median_se)
        if not counted.any():
            return False
        measured_se = np.average(median_se[counted], weights=near.users[counted])
        return bool(measured_se <= CONTRADICTING_EFFICIENCY * forecast.best_median_se)
