"""From counters to what RL-FNN works with: the gaps to the neighbours, and a score to raise."""

from dataclasses import dataclass

import numpy as np

from son_core.columns import Bools, Floats
from son_core.kpi import BIN_MIDDLES_KBPS, blend, joint_kpi_kbps
from son_core.learning import View
from son_core.measurements import Measurements
from son_core.network import Network

# A user's cost is 1 / (throughput + this), so an unserved one weighs much, but not infinitely.
COST_OFFSET_KBPS = 20.0
BIN_COSTS = 1 / (BIN_MIDDLES_KBPS + COST_OFFSET_KBPS)
# Without a histogram, this share of users is costed at the edge rate and the rest at the median.
EDGE_SHARE = 0.25
WIDEST_GAP = 3.0

# What a cell tells its neighbours. All are 0 unless it REPORTED, and all from SERVING on are 0
# if it has no users.
REPORTED, USERS, SERVING, EFFICIENCY, KPI, COST = range(6)


@dataclass(frozen=True, eq=False)
class Senses:
    """A row per cell of the window. Rows that are not `known` hold harmless finite numbers."""

    known: Bools  # the cell has users and sound counters, and so has a neighbour
    heard: Bools  # [cell, neighbour]: whose counters were used
    gaps: Floats  # [cell, (ΔL, ΔS)], eq. 7 and 8
    log_score: Floats  # of the neighbourhood's harmonic mean throughput, each user counted once
    jkpi_kbps: Floats


def sense(network: Network, view: View) -> Senses:
    own = view.window.measurements
    # The spare last row is what the padding of the neighbour lists points at.
    table = np.zeros((len(network.cells) + 1, 6))
    if view.heard:
        table[view.heard.cell] = _summary(network, view.heard)
    table[own.cell] = mine = _summary(network, own)
    each = table[network.neighbours[own.cell]]
    around = each.sum(axis=1)

    known = (mine[:, SERVING] > 0) & (around[:, EFFICIENCY] > 0)
    around[~known] = 1.0
    gaps = mine[:, USERS::2][:, :2] * around[:, :3:2] / around[:, USERS::2][:, :2] - 1
    both = mine + around
    return Senses(
        known,
        each[:, :, REPORTED] > 0,
        np.minimum(gaps, WIDEST_GAP),
        np.log(both[:, USERS] / both[:, COST]),
        joint_kpi_kbps(mine[:, KPI], around[:, KPI] / around[:, SERVING]),
    )


def _summary(network: Network, cells: Measurements) -> Floats:
    users, kpi_kbps = cells.users, blend(cells.edge_kbps, cells.median_kbps)
    efficiency = blend(cells.edge_se, cells.median_se)
    if (unstated := np.isnan(efficiency)).any():
        # Users share the band equally, so throughput gives efficiency away.
        share_khz = 1e3 * network.cells.bandwidth_mhz[cells.cell] / np.maximum(users, 1.0)
        efficiency = np.where(unstated, kpi_kbps / share_khz, efficiency)

    counted = cells.histogram.sum(axis=1)
    binned = counted > 0
    cost = (cells.histogram * BIN_COSTS).sum(axis=1) / np.where(binned, counted, 1.0)
    if not binned.all():
        edge, median = np.abs([cells.edge_kbps, cells.median_kbps]) + COST_OFFSET_KBPS
        cost = np.where(binned, cost, EDGE_SHARE / edge + (1 - EDGE_SHARE) / median)

    summary = np.ones((len(users), 6))
    summary[:, USERS], summary[:, EFFICIENCY] = users, efficiency
    summary[:, KPI], summary[:, COST] = kpi_kbps, cost * users
    sound = ((summary >= 0) & (summary < 1e12)).all(axis=1)
    # No load or no users under traffic is a broken counter, not an idle cell.
    serving = sound & cells.on_air & (users > 0) & (cells.load > 0)
    if not serving.all():
        summary[~serving] = 0.0
        summary[:, REPORTED] = serving | (cells.on_air & (users == 0) & (cells.traffic_kbps == 0))
    return summary
