"""From a period's counters to measurements."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from son_core.columns import Bools, Floats, Ints
from son_core.files.values import is_blank
from son_core.kpi import BIN_EDGES_KBPS, EDGE_AND_MEDIAN, histogram_percentiles_kbps
from son_core.measurements import Measurements
from son_gateway.feed.counter_map import CounterMap, Cqi, Formula, Histogram

UNUSABLE = -1.0  # reported, but as NIL or in a suspect row; NaN is not reported at all

# Bits per symbol of CQI 0 to 15 (TS 38.214, tables 5.2.2.1-2 to -4).
_STEPS = [0.0586, 0.0977, 0.1523, 0.2344, 0.377, 0.6016, 0.877, 1.1758, 1.4766, 1.9141]
_STEPS += [2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547, 6.2266, 6.9141, 7.4063]
CQI_TABLES = {
    1: [0.0, *_STEPS[2:17]],
    2: [0.0, *_STEPS[2:9:2], *_STEPS[9:]],
    3: [0.0, *_STEPS[:15]],
}
CQIS, RANKS = 16, 8
NORMAL_SCORES = np.array([[-1.645], [0.0]])  # of the edge and the median


class Place(NamedTuple):
    start: int
    width: int = 1  # more for a counter that holds a list


class Layout:
    """Gives each mapped counter a fixed place in a row of numbers, and evaluates such rows."""

    def __init__(self, counters: CounterMap) -> None:
        self._map = counters
        self._formulas: dict[str, tuple[Formula, ...]] = {
            key: value for key, value in counters if key not in ("histogram", "cqi", "spread")
        }
        names = dict.fromkeys(
            _key(name)
            for formulas in self._formulas.values()
            for formula in formulas
            for name in formula.counter + formula.per
        )
        self._places = {name: Place(place) for place, name in enumerate(names)}
        self.width = self._singles = len(names)
        self._bins = self._place_histogram(counters.histogram)
        self._cqi, efficiency = self._place_cqi(counters.cqi)
        self._levels = np.unique(efficiency, return_inverse=True)
        self.groups = self._singles + 2

    def place(self, name: str) -> Place | None:
        return self._places.get(_key(name))

    def group(self, place: Ints) -> Ints:
        """A histogram is one group, since empty bins are often left out. Others stand alone."""
        return np.asarray(np.minimum(place, self._singles) + (place >= self._cqi.start))

    def load_scale(self, name: str) -> float | None:
        """1 for a counter that gives the load as a share, and 0.01 for a percentage."""
        alone = (each for each in self._map.load if len(each.counter + each.per) == 1)
        return next((each.scale for each in alone if _key(each.counter[0]) == _key(name)), None)

    def measurements(
        self,
        values: Floats,
        has: Bools,
        duration_s: float,
        bandwidth_mhz: Floats,
    ) -> Measurements:
        """From [cell, place] values. `has` is [cell, group]: what each cell is known to send."""
        values = np.where(np.isinf(values), UNUSABLE, values)
        usable = np.where(values >= 0, values, np.nan)
        got = {key: self._evaluate(each, usable, has) for key, each in self._formulas.items()}
        users = got["users"]
        traffic_kbps = _first(got["traffic_kbps"], got["volume_kbit"] / duration_s)
        mean_kbps = _positive(got["mean_kbps"])  # an idle cell writes 0 for "no samples"
        carrying = (traffic_kbps > 0) | (mean_kbps > 0)
        load = np.where(
            (got["load"] > 1.001) | ((got["load"] == 0) & carrying), np.nan, got["load"]
        )
        mean_se = _first(got["mean_se"], traffic_kbps / _positive(load * bandwidth_mhz * 1e3))

        shares = self._throughput_shares(values)
        edge_kbps, median_kbps = _first(
            np.stack([got["edge_kbps"], got["median_kbps"]]),
            histogram_percentiles_kbps(np.nan_to_num(shares)),
            self._from_mean(mean_kbps),
        )
        edge_se, median_se = _first(
            np.stack([got["edge_se"], got["median_se"]]),
            self._cqi_percentiles(_counts(values[:, self._cqi])),
            self._from_mean(_positive(mean_se)),
        )
        return replace(
            Measurements.missing(np.arange(len(values))),
            on_air=~(got["downtime_s"] > duration_s / 2),
            users=users,
            load=np.minimum(load, 1.0),
            traffic_kbps=traffic_kbps,
            edge_kbps=edge_kbps,
            median_kbps=median_kbps,
            edge_se=edge_se,
            median_se=median_se,
            histogram=shares * users[:, None],
        )

    def _place_histogram(self, histogram: Histogram | None) -> slice:
        start = self.width
        if histogram:
            count = len(histogram.edges_kbps) - 1
            self._place_list(histogram.counter, "{bin}", histogram.first_bin, start, count)
            self.width += count
        return slice(start, self.width)

    def _place_cqi(self, counters: tuple[Cqi, ...]) -> tuple[slice, Floats]:
        start = self.width
        tables = sorted({cqi.table for cqi in counters})
        for cqi, rank in product(counters, range(RANKS)):
            if rank == 0 or "{rank}" in cqi.counter:
                place = start + (tables.index(cqi.table) * RANKS + rank) * CQIS
                name = cqi.counter.replace("{rank}", str(rank + 1))
                self._place_list(name, "{cqi}", 0, place, CQIS)
        efficiency = [np.outer(np.arange(RANKS) + 1, CQI_TABLES[table]) for table in tables]
        self.width += len(tables) * RANKS * CQIS
        return slice(start, self.width), np.ravel(efficiency)

    def _place_list(self, name: str, mark: str, first: int, start: int, count: int) -> None:
        if mark not in name:
            self._places[_key(name)] = Place(start, count)
            return
        for index, digits in product(range(count), (1, 2)):
            number = str(first + index).zfill(digits)
            self._places[_key(name.replace(mark, number))] = Place(start + index)

    def _evaluate(self, formulas: tuple[Formula, ...], usable: Floats, has: Bools) -> Floats:
        result = np.full(len(usable), np.nan)
        for formula in reversed(formulas):
            over, under = (
                [self._places[_key(name)].start for name in names]
                for names in (formula.counter, formula.per)
            )
            value = usable[:, over].sum(axis=1) * formula.scale
            if under:
                value /= _positive(usable[:, under].sum(axis=1))
            result = np.where(has[:, over + under].all(axis=1), value, result)
        return result

    def _throughput_shares(self, values: Floats) -> Floats:
        """[cell, our bin]: each of the vendor's bins is spread evenly over its width."""
        if not self._map.histogram:
            return np.full((len(values), len(BIN_EDGES_KBPS) - 1), np.nan)
        edges = np.array(self._map.histogram.edges_kbps)
        ours = np.append(BIN_EDGES_KBPS[:-1], np.inf)
        below = np.clip((ours - edges[:-1, None]) / np.diff(edges)[:, None], 0.0, 1.0)
        counts = _counts(values[:, self._bins])
        return np.asarray(counts @ np.diff(below) / _positive(counts.sum(axis=1))[:, None])

    def _cqi_percentiles(self, counts: Floats) -> Floats:
        """[share, cell]. Each level stands at the middle of its reports, with lines between."""
        levels, level = self._levels
        result = np.full((2, len(counts)), np.nan)
        for cell in np.flatnonzero(counts.sum(axis=1) > 0):
            count = np.bincount(level, counts[cell])
            middles = (count.cumsum() - count / 2) / count.sum()
            result[:, cell] = np.interp(EDGE_AND_MEDIAN, middles[count > 0], levels[count > 0])
        return result

    def _from_mean(self, mean: Floats) -> Floats:
        """[share, cell] of a log-normal distribution with this mean."""
        sigma = self._map.spread
        return np.asarray(mean * np.exp(sigma * NORMAL_SCORES - sigma**2 / 2))


def counts_of(text: str, width: int) -> list[float]:
    """A counter's value, or its list of values."""
    if is_blank(text.strip()):
        return [UNUSABLE] * width
    parts = text.split(",")
    if len(parts) != width:
        raise ValueError(f"has {len(parts)} values, and the counter map expects {width}")
    try:
        return list(map(float, parts))
    except ValueError:
        if width == 1:
            raise ValueError("is not a number") from None
        return [count for part in parts for count in counts_of(part, 1)]


@lru_cache(2**16)
def _key(name: str) -> str:
    """`Load (%)` and `load_pct` are the same."""
    return re.sub(r"[\s_()\[\]-]+", "", name.casefold().replace("%", "pct"))


def _counts(bins: Floats) -> Floats:
    """A bin that is left out is empty; one that is unusable spoils its histogram."""
    return np.where((bins < 0).any(axis=1, keepdims=True), 0.0, np.nan_to_num(bins))


def _positive(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)


def _first(best: Floats, *others: Floats) -> Floats:
    for other in others:
        best = np.where(np.isnan(best), other, best)
    return best
