"""The measures by which a network is judged."""

import numpy as np

from son_core.columns import Floats, Ints

EDGE_WEIGHT = 0.7  # the RL-FNN paper's ω
OWN_WEIGHT = 0.5  # its α
EDGE_AND_MEDIAN = np.array([0.05, 0.5])

# Bin 0 holds users with no service. The rest are 12 a decade from 10 kbit/s, the last one open.
BIN_COUNT = 64
BIN_EDGES_KBPS = np.concatenate([[0.0, 1e-9], 10.0 ** (1 + np.arange(BIN_COUNT - 1) / 12)])
BIN_MIDDLES_KBPS = (BIN_EDGES_KBPS[:-1] + BIN_EDGES_KBPS[1:]) / 2


def blend(edge: Floats, median: Floats) -> Floats:
    """The KPI of throughput or of spectral efficiency (RL-FNN paper, eq. 5).

    Over all users of the network, it is the user KPI.
    """
    return EDGE_WEIGHT * edge + (1 - EDGE_WEIGHT) * median


def neighbour_mean(values: Floats, neighbours: Ints) -> Floats:
    """Mean of `values` over each row of `neighbours`, skipping NaN and -1; NaN if none is left."""
    around = values[neighbours]
    known = (neighbours >= 0) & ~np.isnan(around)
    count = known.sum(axis=1)
    return np.asarray(np.where(known, around, 0.0).sum(axis=1) / np.where(count, count, np.nan))


def joint_kpi_kbps(own_kbps: Floats, neighbour_mean_kbps: Floats) -> Floats:
    """Blend each sector's KPI with its neighbours' (RL-FNN paper, eq. 6)."""
    return OWN_WEIGHT * own_kbps + (1 - OWN_WEIGHT) * neighbour_mean_kbps


def histogram_percentiles_kbps(histogram: Floats, shares: Floats = EDGE_AND_MEDIAN) -> Floats:
    """[share, ...]: percentiles of [..., bin] histograms, interpolated in the bin; NaN if empty."""
    below = histogram.cumsum(axis=-1)
    total = below[..., -1:]
    wanted = np.multiply.outer(shares, np.where(total > 0, total, np.nan))
    bin_ = (below < wanted).sum(axis=-1, keepdims=True)
    excess = np.take_along_axis(below[None], bin_, axis=-1) - wanted
    inside = 1 - excess / np.take_along_axis(histogram[None], bin_, axis=-1)
    return np.asarray(BIN_EDGES_KBPS[bin_] + inside * np.diff(BIN_EDGES_KBPS)[bin_])[..., 0]


def watts(power_dbm: Floats) -> Floats:
    return np.asarray(10.0 ** (power_dbm / 10.0 - 3.0))
