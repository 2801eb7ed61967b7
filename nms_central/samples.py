"""A window, boiled down to the figures that the history keeps."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any, Self

import numpy as np

from nms_central.evidence.hours import Calendar
from son_core import kpi
from son_core.columns import Floats
from son_core.measurements import Measurements, Window
from son_core.network import Network
from son_core.times import HOUR_S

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
CELL_FIGURES = (*COUNTERS, "user_kpi_kbps", "case", "cese", "uncertain")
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
LIKE_USERS = 0.1  # histograms of the same hour compare if their users differ by no more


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
        figure["uncertain"][seen.cell] = window.uncertain is not None and np.isin(
            seen.cell, window.uncertain
        )
        cells[~np.isfinite(cells)] = nan
        return cls._summed_up(network, window.end_s, window.duration_s, cells.T, _all_users(seen))

    def completed(self, network: Network, window: Window) -> Self:
        """With what a later window of the same period has, and this lacks."""
        seen, late = window.measurements, Sample.of(network, window)
        cells = np.where(np.isnan(self.cells), late.cells, self.cells)
        cells[late.figure("on_air") == 0, CELL_FIGURES.index("on_air")] = 0.0
        lacking = np.isnan(self.figure("users") + self.figure("user_kpi_kbps"))[seen.cell]
        histogram = self.network[: kpi.BIN_COUNT] + _all_users(seen.take(lacking))
        return self._summed_up(network, self.time_s, self.duration_s, cells, histogram)

    @classmethod
    def _summed_up(
        cls, network: Network, time_s: float, duration_s: float, cells: Floats, histogram: Floats
    ) -> Self:
        figure = dict(zip(CELL_FIGURES, cells.T, strict=True))
        edge_kbps, median_kbps = kpi.histogram_percentiles_kbps(histogram)
        own_kbps = figure["user_kpi_kbps"]
        around_kbps = kpi.neighbour_mean(own_kbps, network.neighbours)
        around_kbps = np.where(np.isnan(around_kbps), own_kbps, around_kbps)
        whole = {
            "user_kpi_kbps": kpi.blend(edge_kbps, median_kbps),
            "edge_kbps": edge_kbps,
            "median_kbps": median_kbps,
            "jkpi_kbps": _mean(kpi.joint_kpi_kbps(own_kbps, around_kbps)),
            "tx_power_w": _mean(kpi.watts(figure["power_dbm"][figure["on_air"] == 1])),
            "users": _total(figure["users"]),
            "load": _mean(figure["load"]),
            "traffic_kbps": _total(figure["traffic_kbps"]),
            "cells_reporting": np.count_nonzero(~np.isnan(figure["users"] + figure["load"])),
            "case": _mean(figure["case"]),
            "cese": _mean(figure["cese"]),
        }
        values = np.concatenate([histogram, [whole[name] for name in NETWORK_FIGURES]])
        return cls(time_s, duration_s, cells, values)

    def figure(self, name: str) -> Floats:
        return self.cells[:, CELL_FIGURES.index(name)]

    def window(self) -> Window:
        """The counters again, without their histograms."""
        counters: dict[str, Any] = {name: self.figure(name) for name in COUNTERS[1:]}
        missing = Measurements.missing(np.arange(len(self.cells)))
        seen = replace(missing, on_air=self.figure("on_air") != 0, **counters)
        uncertain = np.flatnonzero(self.figure("uncertain") > 0)
        return Window(self.time_s, self.duration_s, seen, uncertain=uncertain, backfill=True)


def network_figures(values: Floats) -> dict[str, Floats]:
    """Name the figures of one `Sample.network`, or of rows of them."""
    return dict(zip(NETWORK_FIGURES, values.T[kpi.BIN_COUNT :], strict=False))


@dataclass(frozen=True, eq=False)
class Before:
    """All users' throughput histogram at each hour of the day, with every cell at its baseline."""

    by_hour: Floats  # [UTC hour, NETWORK_WIDTH]; NaN for hours at which it was not seen

    @classmethod
    def blank(cls) -> Self:
        return cls(np.full((24, NETWORK_WIDTH), nan))

    def with_sample(self, sample: Sample) -> Self:
        by_hour = self.by_hour.copy()
        by_hour[_hour(sample)] = sample.network
        return type(self)(by_hour)

    def like(self, sample: Sample) -> Floats | None:
        """The `Sample.network` of the same hour, if it had about as many users."""
        same_hour = self.by_hour[_hour(sample)]
        then, now = (network_figures(values)["users"] for values in (same_hour, sample.network))
        return same_hour if abs(now - then) <= LIKE_USERS * then else None


def _hour(sample: Sample) -> int:
    has_time_of_day = Calendar.of(sample.duration_s).has_time_of_day
    return int(sample.time_s // HOUR_S % 24) if has_time_of_day else 0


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
