"""From counters to what RL-FNN works with: its four inputs, and the scores to raise."""

import numpy as np

from son_agent.rlfnn.scales import POWER, TILT, Scales
from son_core import kpi
from son_core.columns import Floats
from son_core.learning import View
from son_core.measurements import Measurements
from son_core.network import Network

# A user's cost is 1 / (throughput + this), so an unserved one weighs much, but not infinitely.
COST_OFFSET_KBPS = 20.0
BIN_COSTS = 1 / (kpi.BIN_MIDDLES_KBPS + COST_OFFSET_KBPS)
# Without a histogram, this share of users is costed at the edge rate and the rest at the median.
EDGE_SHARE = 0.25
WIDEST_GAP = 3.0

# What a cell counts for. All are 0 unless it REPORTED, and the others are 0 if it has no users.
REPORTED, SERVING, USERS, EFFICIENCY, KPI = range(5)
_COUNTS, _MEANS = slice(REPORTED, USERS), slice(USERS, KPI)


class Senses:
    """One round's, with a row per cell of the window. Rows not `acting` are finite and unused."""

    def __init__(self, network: Network, view: View, scales: Scales) -> None:
        own = view.window.measurements
        self.cells = cells = Measurements.concat([own, view.heard]) if view.heard else own
        # Padding and silent neighbours point at the summary's spare last row.
        row = np.full(len(network.cells) + 1, -1)
        row[cells.cell] = np.arange(len(cells.cell))
        self._neighbours = row[network.neighbours[own.cell]]
        self._summary = _summary(network, cells)
        each = self._summary[self._neighbours]
        self._mine, self._around = mine, around = self._summary[: len(each)], each.sum(axis=1)

        self.heard = each[:, :, REPORTED]  # [cell, neighbour]: 1 if its counters were used
        self.settings = settings = np.empty((len(mine), 2))  # as read back
        settings[:, POWER], settings[:, TILT] = own.power_dbm, own.tilt_deg
        known = np.isfinite(own.power_dbm + own.tilt_deg)
        known &= mine[:, SERVING] * around[:, EFFICIENCY] > 0
        if not known.all():
            around[~known], settings[~known] = 1.0, scales.medium[~known]
        self.acting = known & view.rules.tuned
        gaps = mine[:, _MEANS] * around[:, _COUNTS] / around[:, _MEANS] - 1  # eq. 7 and 8
        self.inputs = np.concatenate([scales.scaled(settings), np.minimum(gaps, WIDEST_GAP)], 1)

    def jkpi_kbps(self) -> Floats:
        around_kbps = self._around[:, KPI] / self._around[:, SERVING]
        return kpi.joint_kpi_kbps(self._mine[:, KPI], around_kbps)

    def typical_change(self, earlier: "Senses") -> Floats:
        """The share by which the KPI of each cell's neighbours has moved, as their median."""
        kbps, earlier_kbps = (each._summary[each._neighbours, KPI] for each in (self, earlier))
        serving = (kbps > 0) & (earlier_kbps > 0)
        change = np.abs(kbps - earlier_kbps) / np.where(serving, earlier_kbps, 1.0)
        middle = serving.sum(axis=1, keepdims=True) // 2
        ranked = np.sort(np.where(serving, change, np.nan), axis=1)
        return np.take_along_axis(ranked, middle, axis=1)[:, 0]

    def scores(self) -> Floats:
        """[cell, 2]: logarithms of the harmonic mean throughput, and of the user KPI.

        Both count every user of the cell and its neighbours once.
        """
        cells, serving = self.cells, self._summary[:-1, SERVING] > 0
        histogram = np.zeros((len(serving) + 1, kpi.BIN_COUNT))
        np.copyto(histogram[:-1], cells.histogram, where=serving[:, None])
        counted = histogram.sum(axis=1)
        binned = (counted > 0) & (counted < np.inf)
        if np.count_nonzero(binned) == np.count_nonzero(serving):
            return self._binned_scores(histogram)
        histogram[~binned] = 0.0
        users = self._summary[:, USERS]
        edge, median = np.where(serving, np.abs([cells.edge_kbps, cells.median_kbps]), 0.0)
        cost = EDGE_SHARE / (edge + COST_OFFSET_KBPS)
        cost += (1 - EDGE_SHARE) / (median + COST_OFFSET_KBPS)
        totals = self._pooled(
            np.column_stack([users, users * np.append(cost, 0.0), users * ~binned])
        )
        rough = np.log((totals[:, :1] + 1e-9) / (totals[:, 1:2] + 1e-9))
        return np.where(totals[:, 2:] > 0, rough, self._binned_scores(histogram))

    def _binned_scores(self, histogram: Floats) -> Floats:
        pooled = self._pooled(histogram)
        pooled[:, 0] += 1e-9  # so that an empty neighbourhood has a score
        scores = np.empty((len(pooled), 2))
        scores[:, 0] = pooled.sum(axis=1) / np.vecdot(pooled, BIN_COSTS)
        scores[:, 1] = kpi.blend(*kpi.histogram_percentiles_kbps(pooled)) + COST_OFFSET_KBPS
        return np.log(scores)

    def _pooled(self, table: Floats) -> Floats:
        return np.asarray(table[: len(self._mine)] + table[self._neighbours.T].sum(axis=0))


def _summary(network: Network, cells: Measurements) -> Floats:
    users = cells.users
    table = np.zeros((len(users) + 1, 5))
    summary = table[:-1]
    summary[:, _COUNTS], summary[:, USERS] = 1.0, users
    summary[:, EFFICIENCY] = kpi.blend(cells.edge_se, cells.median_se)
    summary[:, KPI] = kpi.blend(cells.edge_kbps, cells.median_kbps)
    # No load or no users under traffic is a broken counter, not an idle cell.
    serving = cells.on_air & (np.minimum(users, cells.load) > 0)
    if serving.all() and summary.min() >= 0 and summary.max() < 1e12:
        return table
    # Users share the band equally, so throughput gives efficiency away.
    share_khz = 1e3 * network.cells.bandwidth_mhz[cells.cell] / np.clip(users, 1.0, 1e12)
    unstated = np.isnan(summary[:, EFFICIENCY])
    summary[unstated, EFFICIENCY] = (summary[:, KPI] / share_khz)[unstated]
    serving &= ((summary >= 0) & (summary < 1e12)).all(axis=1)
    summary[~serving] = 0.0
    summary[:, REPORTED] = serving | (cells.on_air & (users == 0) & (cells.traffic_kbps == 0))
    return table
