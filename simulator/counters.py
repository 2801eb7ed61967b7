"""What cells count about their users, and the network-wide figures that only the lab may see."""

from dataclasses import dataclass

import numpy as np

from simulator.downlink import Service
from son_core import kpi
from son_core.columns import Bools, Floats, Ints
from son_core.compiled import compiled

# A macro sector with two transceivers, in the linear model of the EARTH project.
IDLE_MAINS_W = 260.0
MAINS_W_PER_TX_W = 4.7


@dataclass(frozen=True, eq=False)
class Tally:
    """Percentiles run (edge, median). A cell's are NaN if it has no users."""

    histogram: Floats  # [cell, bin]
    users: Floats  # [cell]
    cell_kbps: Floats  # [percentile, cell]
    cell_se: Floats
    network_kbps: Floats  # [percentile]

    @property
    def percentiles(self) -> dict[str, Floats]:
        """The cells', named as in `Measurements`."""
        (edge_kbps, median_kbps), (edge_se, median_se) = self.cell_kbps, self.cell_se
        kbps = {"edge_kbps": edge_kbps, "median_kbps": median_kbps}
        return kbps | {"edge_se": edge_se, "median_se": median_se}


def tally(service: Service) -> Tally:
    cells = len(service.load)
    order = service.kbps.argsort()
    histogram = np.zeros((cells, kpi.BIN_COUNT))
    # Users without a cell go in an extra last column, and the whole network in one after that.
    users, percentiles = np.zeros(cells + 1, np.int64), np.full((2, 2, cells + 2), np.nan)
    _tally(
        order,
        service.server,
        service.kbps,
        service.se,
        kpi.BIN_EDGES_KBPS,
        kpi.EDGE_AND_MEDIAN,
        histogram,
        users,
        percentiles,
    )
    kbps, se = percentiles
    return Tally(histogram, users[:-1].astype(float), kbps[:, :-2], se[:, :-2], kbps[:, -1])


def figures(
    service: Service, counted: Tally, neighbours: Ints, power_dbm: Floats, on_air: Bools
) -> dict[str, float]:
    """Powers are means over the cells on air, and JKPI over those with users."""
    edge_kbps, median_kbps = counted.network_kbps
    own_kbps = kpi.blend(*counted.cell_kbps)
    around_kbps = kpi.neighbour_mean(own_kbps, neighbours)
    joint_kbps = kpi.joint_kpi_kbps(
        own_kbps, np.where(np.isnan(around_kbps), own_kbps, around_kbps)
    )
    joint_kbps = joint_kbps[counted.users > 0]
    tx_w, live = kpi.watts(power_dbm[on_air]), max(np.count_nonzero(on_air), 1)
    mains_w = IDLE_MAINS_W * len(tx_w) + MAINS_W_PER_TX_W * (tx_w * service.load[on_air]).sum()
    users = len(service.kbps)
    return {
        "user_kpi_kbps": float(kpi.blend(edge_kbps, median_kbps)),
        "edge_kbps": float(edge_kbps),
        "median_kbps": float(median_kbps),
        "mean_kbps": float(service.kbps.sum() / users),
        "jkpi_kbps": float(joint_kbps.sum() / max(len(joint_kbps), 1)),
        "tx_power_w": float(tx_w.sum() / live),
        "mains_power_w": float(mains_w / live),
        "served_share": float(np.count_nonzero(service.kbps) / users),
    }


@compiled()
def _tally(
    order: Ints,
    server: Ints,
    kbps: Floats,
    se: Floats,
    edges_kbps: Floats,
    shares: Floats,
    histogram: Floats,
    users: Ints,
    percentiles: Floats,
) -> None:
    """Walk the users from the slowest up, which also sorts each cell's own."""
    count, groups, bin_ = len(order), len(users), 0
    for user in order:
        while bin_ + 2 < len(edges_kbps) and kbps[user] >= edges_kbps[bin_ + 1]:
            bin_ += 1
        users[server[user]] += 1
        if server[user] >= 0:
            histogram[server[user], bin_] += 1.0
    end, ranked = np.empty(groups, np.int64), np.empty(2 * count, np.int64)
    for group in range(groups):
        end[group] = end[group - 1] + users[group - 1] if group else 0
    for rank in range(count):
        user = ranked[count + rank] = order[rank]
        ranked[end[server[user]]] = user
        end[server[user]] += 1
    for group in range(groups + 1):
        size, stop = (users[group], end[group]) if group < groups else (count, 2 * count)
        for which in range(len(shares) if size else 0):
            position = shares[which] * (size - 1)
            place, part = stop - size + int(position), position - int(position)
            low, high = ranked[place], ranked[place + (part > 0)]
            percentiles[0, which, group] = kbps[low] + part * (kbps[high] - kbps[low])
            percentiles[1, which, group] = se[low] + part * (se[high] - se[low])
