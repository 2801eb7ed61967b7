"""Recent counters, averaged by the hour. They may come late, twice, in parts and in any order."""

from dataclasses import dataclass
from math import floor, inf
from typing import Self

import numpy as np
from numpy.typing import NDArray

from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Measurements
from son_core.network import Network
from son_core.times import DAY_S, HOUR_S

WEEK_DAYS = 7
# Enough for a week before a change and the days until its verdict. Daily counters need longer.
MEMORY_DAYS, MEMORY_DAILY_PERIODS = 11, 21
WATCH_DAILY_PERIODS = 10
SLACK = 0.01  # of an hour: nodes' clocks differ by seconds
# Periods shorter than this come from a laboratory, where there is no time of day.
SHORTEST_REAL_PERIOD_S = 60.0
LABORATORY_DAY_PERIODS = 8

# A cell's figures. The first three add up over cells and hours: `pooled_kbps` undoes that.
USERS, EDGE_SUM, MEDIAN_SUM, VOLUME, LOAD, OFF_AIR_NEARBY = range(FIGURE_COUNT := 6)
FLOOR_KBPS = 1.0
LEAST_EDGE_SHARE = 0.1  # of the median, so that one cell with no edge service cannot hide the rest

Figures = NDArray[np.float32]


def figures_of(network: Network, seen: Measurements) -> Figures:
    """[figure, cell] for the whole network. All but `OFF_AIR_NEARBY` are NaN where unreported."""
    median_kbps = np.maximum(seen.median_kbps, FLOOR_KBPS)
    edge_kbps = np.maximum(seen.edge_kbps, LEAST_EDGE_SHARE * median_kbps)
    edge_kbps = np.where(np.isnan(edge_kbps), median_kbps, edge_kbps)
    sums = np.array([seen.users, seen.users / edge_kbps, seen.users * np.log(median_kbps)])
    sums[:, seen.users == 0] = 0.0  # an idle cell has no throughput to report
    # Without both of these a cell passes for full, which makes its users the measure of traffic.
    has_volume = np.isfinite(seen.traffic_kbps + seen.load)
    sums = np.vstack([sums, np.where(has_volume, [seen.traffic_kbps, seen.load], [[0.0], [1.0]])])
    sums[:, ~(seen.on_air & (seen.users >= 0) & np.isfinite(sums).all(axis=0))] = np.nan

    figures = np.full((FIGURE_COUNT, len(network.cells)), np.nan, dtype=np.float32)
    figures[:OFF_AIR_NEARBY, seen.cell] = sums
    figures[OFF_AIR_NEARBY] = 0.0
    if not seen.on_air.all():
        off_air = np.zeros(len(network.cells), dtype=bool)
        off_air[seen.cell] = ~seen.on_air
        figures[OFF_AIR_NEARBY] = off_air[network.neighbourhood].sum(axis=1)
    return figures


def pooled_kbps(sums: Floats) -> tuple[Floats, Floats]:
    """The edge and median throughput of some cells' users together, from [figure, ...] sums.

    Cells count by their users. Edges pool as a harmonic mean, because the slowest cells hold most
    of an area's slowest users, and medians as a geometric mean.
    """
    return sums[USERS] / sums[EDGE_SUM], np.exp(sums[MEDIAN_SUM] / sums[USERS])


@dataclass(frozen=True)
class Calendar:
    """How periods fall into hours and days. A period longer than an hour is an "hour" by itself."""

    hour_s: float = HOUR_S
    day_hours: int = 24
    has_time_of_day: bool = True

    @classmethod
    def of(cls, period_s: float) -> Self:
        if period_s < SHORTEST_REAL_PERIOD_S:
            return cls(period_s, LABORATORY_DAY_PERIODS, False)
        hour_s = HOUR_S * max(round(period_s / HOUR_S), 1)
        return cls(hour_s, max(round(DAY_S / hour_s), 1))

    def is_like(self, other: Self) -> bool:
        """Whether the hours are as long, but for jitter in a laboratory's periods."""
        return max(self.hour_s, other.hour_s) < 1.5 * min(self.hour_s, other.hour_s)

    @property
    def day_s(self) -> float:
        return self.hour_s * self.day_hours

    @property
    def watch_s(self) -> float:
        """How long after a change its harm is looked for, and the most that is compared."""
        return max(WEEK_DAYS * self.day_s, WATCH_DAILY_PERIODS * self.hour_s)

    @property
    def memory_s(self) -> float:
        return max(MEMORY_DAYS * self.day_s, MEMORY_DAILY_PERIODS * self.hour_s)


@dataclass(frozen=True, eq=False)
class Hour:
    start_s: float
    end_s: float
    figures: Figures  # [figure, cell]: means over its periods
    periods: Figures  # [cell]: how many
    at_reference: Bools  # all of them were under the settings of the cell's reference


@dataclass(frozen=True, eq=False)
class Series:
    """Some hours of some cells."""

    number: Ints  # [hour]: equal hours of the day are a whole number of days apart
    figures: Figures  # [figure, hour, cell]

    @classmethod
    def of(cls, figures: dict[int, Figures], cell: Ints) -> Self:
        stacked = np.empty((FIGURE_COUNT, len(figures), len(cell)), dtype=np.float32)
        for row, each in enumerate(figures.values()):
            stacked[:, row] = each[:, cell]
        return cls(np.array(list(figures), dtype=np.int64), stacked)

    @property
    def reported(self) -> int:
        """How many hours, summed over the cells."""
        return int(np.isfinite(self.figures[USERS]).sum())

    def only(self, kept: Bools) -> Self:
        """With NaN wherever `kept`, which is [hour, cell], is false."""
        return type(self)(self.number, np.where(kept, self.figures, np.float32(np.nan)))


class Hours:
    """Only one thread adds, and it replaces whole values, so any thread may read."""

    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.by_number: dict[int, Hour] = {}
        self.newest_s = -inf  # the end of the newest period
        self._counted: dict[int, dict[int, Bools]] = {}  # by hour and period: the cells that came

    def add(
        self, end_s: float, duration_s: float, figures: Figures, at_reference: Bools
    ) -> tuple[int, Hour]:
        """Each cell's period counts once. Gives the number of its hour, and that hour."""
        middle_s = end_s - duration_s / 2
        number = floor(middle_s / self.calendar.hour_s)
        new = ~np.isnan(figures[USERS])
        counted, period = self._counted.setdefault(number, {}), floor(middle_s / duration_s)
        if period in counted:
            new &= ~counted[period]
        counted[period] = new | counted.get(period, False)

        hour = Hour(end_s - duration_s, end_s, figures, new.astype(np.float32), at_reference | ~new)
        if earlier := self.by_number.get(number):
            hour = _joined(earlier, hour)
        self.newest_s = max(self.newest_s, end_s)
        oldest = floor((self.newest_s - self.calendar.memory_s) / self.calendar.hour_s)
        hours = self.by_number | {number: hour}
        for gone in [each for each in hours if each < oldest]:
            del hours[gone], self._counted[gone]
        self.by_number = hours
        return number, hour

    @property
    def complete(self) -> int:
        """The number of the first hour that is not over yet."""
        return floor(self.newest_s / self.calendar.hour_s + SLACK)

    def between(self, start_s: float, end_s: float) -> dict[int, Hour]:
        """The hours that lie wholly in this time, the oldest first."""
        slack_s = SLACK * self.calendar.hour_s
        return {
            number: hour
            for number, hour in sorted(self.by_number.items())
            if hour.start_s >= start_s - slack_s and hour.end_s <= end_s + slack_s
        }


def _joined(one: Hour, other: Hour) -> Hour:
    periods = one.periods + other.periods
    total = sum(np.nan_to_num(hour.figures) * hour.periods for hour in (one, other))
    figures = (total / np.where(periods > 0, periods, np.nan)).astype(np.float32)
    figures[OFF_AIR_NEARBY] = np.maximum(one.figures, other.figures)[OFF_AIR_NEARBY]
    span_s = min(one.start_s, other.start_s), max(one.end_s, other.end_s)
    return Hour(*span_s, figures, periods, one.at_reference & other.at_reference)
