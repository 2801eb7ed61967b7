"""Gathers counters, from files in any order, into periods that go out in order.

Rows that come after their period has gone out make a late period of their own, unless it went out
with every cell: then they are repeats.
"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Measurements
from son_gateway.feed.layout import Layout

EXPECTED_FOR = 8  # periods; after that a counter is taken to be switched off
MOST_RUNS = 500  # are remembered; the NMS recognises a repeat of anything older
BACKLOG = 8  # periods; with as many behind it, one waits for no earlier one and no reports

Span = tuple[float, float]  # the ends of a run's first and last period


class Batch(NamedTuple):
    """Some cells' values of some counters, in one period."""

    end_s: float
    cell: Ints
    place: Ints  # in a `Layout`
    values: NDArray[np.float32]  # [cell, place]


@dataclass
class _Period:
    end_s: float
    opened_s: float
    batches: list[Batch] = field(default_factory=list)
    complete: bool | None = None  # not worked out since the last batch came


class Periods:
    def __init__(
        self,
        layout: Layout,
        bandwidth_mhz: Floats,
        period_s: float,
        wait_s: float,
        closed_s: float = 0.0,
        whole_s: Sequence[Span] = (),
    ) -> None:
        self.whole_s = list(whole_s)  # runs of periods that went out with every cell
        self.closed_s = closed_s  # the end of the newest period that went out; 0 if none has
        self._layout, self._bandwidth_mhz = layout, bandwidth_mhz
        self._period_s, self._wait_s = period_s, wait_s
        self._open: list[_Period] = []
        self._last_sent_s = np.full((len(bandwidth_mhz), layout.groups), -np.inf)

    def __len__(self) -> int:
        return len(self._open)

    @property
    def next_end_s(self) -> float:
        """Of the oldest period that has not gone out."""
        return self._open[0].end_s if self._open else inf

    def is_late(self, end_s: float) -> bool:
        return end_s < self.closed_s + self._period_s / 2

    def is_repeat(self, end_s: float) -> bool:
        slack_s = self._period_s / 2
        return self.is_late(end_s) and any(
            first_s - slack_s < end_s < last_s + slack_s for first_s, last_s in self.whole_s
        )

    def add(self, batch: Batch, now_s: float) -> float:
        """Returns the end of the period that took the batch."""
        np.maximum.at(self._last_sent_s, self._reported(batch), batch.end_s)
        slack_s = self._period_s / 2  # nodes' periods may end some seconds apart
        at = bisect(self._open, batch.end_s - slack_s, key=lambda period: period.end_s)
        if at == len(self._open) or self._open[at].end_s >= batch.end_s + slack_s:
            self._open.insert(at, _Period(batch.end_s, now_s))
        period = self._open[at]
        period.batches.append(batch)
        period.complete = None
        return period.end_s

    def due(self, now_s: float, ready: bool = True) -> bool:
        """Whether the oldest period has all that it can expect, or has waited long enough."""
        if not self._open:
            return False
        period = self._open[0]
        if period.opened_s > now_s:  # the clock has been set back
            for each in self._open:
                each.opened_s = min(each.opened_s, now_s)
        if self.is_late(period.end_s) or now_s >= period.opened_s + self._wait_s:
            return True
        follows = not self.closed_s or period.end_s < self.closed_s + 1.5 * self._period_s
        return ((follows and ready) or len(self._open) > BACKLOG) and self._is_complete(period)

    def close(self) -> Measurements:
        """The period that ends at `next_end_s`."""
        period = self._open.pop(0)
        late = self.is_late(period.end_s)
        self.closed_s = max(self.closed_s, period.end_s)
        values = np.full((len(self._bandwidth_mhz), self._layout.width), np.nan)
        for batch in period.batches:  # a repeat replaces; it never adds
            row, column = np.nonzero(~np.isnan(batch.values))
            values[batch.cell[row], batch.place[column]] = batch.values[row, column]
        has = self._expected(period)
        if not late and self._is_complete(period) and not (values < 0).any():
            self._note_whole(period.end_s)
        return self._layout.measurements(values, has, self._period_s, self._bandwidth_mhz)

    def _is_complete(self, period: _Period) -> bool:
        if period.complete is None:
            came = np.zeros(self._last_sent_s.shape, dtype=bool)
            for batch in period.batches:
                came[self._reported(batch)] = True
            period.complete = bool(
                came.any(axis=1).all() and (came >= self._expected(period)).all()
            )
        return period.complete

    def _note_whole(self, end_s: float) -> None:
        runs = self.whole_s
        if runs and 0 < end_s - runs[-1][1] < 1.5 * self._period_s:
            self.whole_s = [*runs[:-1], (runs[-1][0], end_s)]
        else:
            self.whole_s = [*runs[-MOST_RUNS:], (end_s, end_s)]

    def _expected(self, period: _Period) -> Bools:
        return self._last_sent_s >= period.end_s - EXPECTED_FOR * self._period_s

    def _reported(self, batch: Batch) -> tuple[Ints, Ints]:
        row, column = np.nonzero(~np.isnan(batch.values))
        return batch.cell[row], self._layout.group(batch.place)[column]
