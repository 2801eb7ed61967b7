"""A window, boiled down to the figures that the history keeps."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any, Self

import numpy as np

from son_core import kpi
from son_core.columns import Floats
from son_core.measurements import Measurements, Window
from son_core.network import Network

# The history is stored in these orders, so a new figure goes at the end.
COUNTERS = (
    "on_air",
    "tilt_deg",
    "power_dbm",
    "users",
    "load",
    "traffic_kbps",
    "edge_kbps",
    "median_kbps",
    "edge_se",
    "median_se",
)
CELL_FIGURES = (*COUNTERS, "user_kpi_kbps", "case", "cese")
NETWORK_FIGURES = (
    "user_kpi_kbps",
    "edge_kbps",
    "median_kbps",
    "jkpi_kbps",
    "tx_power_w",
    "users",
    "load",
    "traffic_kbps",
    "cells_reporting",
    "case",
    "cese",
)
NETWORK_WIDTH = kpi.BIN_COUNT + len(NETWORK_FIGURES)
EDGE_SHARE = 0.1  # of a cell's users, taken to be at its 5th percentile where it has no histogram


@dataclass(frozen=True, eq=False)
class Sample:
    time_s: float  # when its counters' period ended
    duration_s: float
    cells: Floats  # [cell, CELL_FIGURES]; NaN where not reported
    network: Floats  # the users' throughput histogram, then NETWORK_FIGURES

    @classmethod
    def of(cls, network: Network, window: Window) -> Self:
        seen = window.measurements
        cells = np.full((len(CELL_FIGURES), len(network.cells)), nan)
        cells[: len(COUNTERS), seen.cell] = [getattr(seen, name) for name in COUNTERS]
        figure = dict(zip(CELL_FIGURES, cells, strict=True))
        figure["user_kpi_kbps"][seen.cell] = kpi.blend(seen.edge_kbps, seen.median_kbps)
        if window.mimo:
            efficiency = window.mimo.efficiency
            figure["case"][efficiency.cell] = efficiency.case
            figure["cese"][efficiency.cell] = efficiency.cese
        cells[~np.isfinite(cells)] = nan
        histogram = _all_users(seen)
        edge_kbps, median_kbps = kpi.histogram_percentiles_kbps(histogram)
        own_kbps = figure["user_kpi_kbps"]
        around_kbps = kpi.neighbour_mean(own_kbps, network.neighbours)
        around_kbps = np.where(np.isnan(around_kbps), own_kbps, around_kbps)
        whole = {
            "user_kpi_kbps": kpi.blend(edge_kbps, median_kbps),
            "edge_kbps": edge_kbps,
            "median_kbps": median_kbps,
            "jkpi_kbps": _mean(kpi.joint_kpi_kbps(own_kbps, around_kbps)),
            "tx_power_w": _mean(kpi.watts(seen.power_dbm[seen.on_air])),
            "users": _total(figure["users"]),
            "load": _mean(figure["load"]),
            "traffic_kbps": _total(figure["traffic_kbps"]),
            "cells_reporting": np.count_nonzero(~np.isnan(figure["users"] + figure["load"])),
            "case": _mean(figure["case"]),
            "cese": _mean(figure["cese"]),
        }
        values = np.concatenate([histogram, [whole[name] for name in NETWORK_FIGURES]])
        return cls(window.time_s - window.delay_s, window.duration_s, cells.T, values)

    def figure(self, name: str) -> Floats:
        return self.cells[:, CELL_FIGURES.index(name)]

    def measurements(self) -> Measurements:
        """The counters again, without their histograms."""
        counters: dict[str, Any] = {name: self.figure(name) for name in COUNTERS[1:]}
        missing = Measurements.missing(np.arange(len(self.cells)))
        return replace(missing, on_air=self.figure("on_air") != 0, **counters)


def network_figures(values: Floats) -> dict[str, Floats]:
    """Name the figures of one `Sample.network`, or of rows of them."""
    return dict(zip(NETWORK_FIGURES, values.T[kpi.BIN_COUNT :], strict=False))


@dataclass(frozen=True, eq=False)
class Before:
    """What the network reported while its cells were at their baseline."""

    sample: Sample  # the latest such
    by_hour: Floats  # [UTC hour, NETWORK_WIDTH]; NaN for hours at which it was not seen

    @classmethod
    def of(cls, sample: Sample, earlier: Self | None) -> Self:
        by_hour = earlier.by_hour.copy() if earlier else np.full((24, NETWORK_WIDTH), nan)
        by_hour[_hour(sample.time_s)] = sample.network
        return cls(sample, by_hour)

    def at(self, time_s: float) -> tuple[Floats, bool]:
        """The figures to compare with, and whether they are from the same hour of the day."""
        same_hour = self.by_hour[_hour(time_s)]
        return (self.sample.network, False) if np.isnan(same_hour).all() else (same_hour, True)


def _hour(time_s: float) -> int:
    return int(time_s // 3600 % 24)


def _all_users(seen: Measurements) -> Floats:
    counted = np.isfinite(seen.histogram.sum(axis=1))
    histogram: Floats = seen.histogram.sum(axis=0, where=counted[:, None])
    rest = ~counted & np.isfinite(seen.users + seen.edge_kbps + seen.median_kbps)
    if rest.any():
        for kbps, share in ((seen.edge_kbps, EDGE_SHARE), (seen.median_kbps, 1 - EDGE_SHARE)):
            bins = kpi.BIN_EDGES_KBPS.searchsorted(kbps[rest], side="right") - 1
            np.add.at(histogram, bins.clip(0, kpi.BIN_COUNT - 1), share * seen.users[rest])
    return histogram


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else nan


def _total(values: Floats) -> float:
    return nan if np.isnan(values).all() else float(np.nansum(values))
