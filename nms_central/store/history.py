"""KPI history. As periods age they are averaged into longer ones, so that its size is bounded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil, inf
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, func, select

from nms_central.evidence.hours import Calendar
from nms_central.samples import CELL_FIGURES, NETWORK_WIDTH, Sample
from nms_central.store.database import upsert
from nms_central.store.schema import kpis
from nms_central.store.slots import Slots
from son_core.columns import Floats
from son_core.measurements import Window
from son_core.times import HOUR_S

BLOCK = 64  # slots to a row: few rows to write for a window, and few bytes to read for a cell
WHOLE = -1  # the block of the network's own figures
SPANS_S = (1, 10, 120, 3600, 86400)  # after which comes nothing; span 0 is a window as it came


@dataclass(frozen=True, eq=False)
class Series:
    time_s: Floats
    duration_s: Floats
    values: Floats  # [period, figure]

    def thinned(self, points: int) -> "Series":
        """Means over at most `points` equal stretches of time."""
        if len(self.time_s) <= points:
            return self
        share = (self.time_s - self.time_s[0]) / np.ptp(self.time_s)
        _, starts = np.unique(np.minimum(share * points, points - 1).astype(int), return_index=True)
        return Series(
            np.maximum.reduceat(self.time_s, starts),
            np.add.reduceat(self.duration_s, starts),
            _means(self.values, self.duration_s, starts),
        )


@dataclass(frozen=True)
class History:
    connection: Connection
    slots: Slots

    def add(self, samples: Sequence[Sample]) -> None:
        slot, periods = self.slots.slot, []
        for sample in {sample.time_s: sample for sample in samples}.values():
            by_slot = np.full((slot.max() + 1, len(CELL_FIGURES)), np.nan, "<f4")
            by_slot[slot] = sample.cells
            blocks = {block: by_slot[block * BLOCK :][:BLOCK] for block in self._blocks[1:]}
            blocks[WHOLE] = sample.network[None]
            periods.append((sample.time_s, sample.duration_s, blocks))
        self._put(0, periods)

    def of_network(self, start_s: float = -inf, end_s: float = inf) -> Series:
        return self._series(WHOLE, 0, NETWORK_WIDTH, start_s, end_s)

    def of_cell(self, cell: int, start_s: float = -inf, end_s: float = inf) -> Series:
        block, place = divmod(int(self.slots.slot[cell]), BLOCK)
        return self._series(block, place, len(CELL_FIGURES), start_s, end_s)

    def merge(self, window: Window) -> None:
        """Add a period that may have come before, whole or in part. What is stored stays."""
        network, slack_s = self.slots.network, window.duration_s / 2
        near = self.between(window.end_s - slack_s, window.end_s + slack_s, SPANS_S[-1])
        if not (stored := next(near, None)):
            self.add([Sample.of(network, window)])
        elif stored.duration_s < 1.5 * window.duration_s:  # else it is part of a longer mean
            self.add([stored.completed(network, window)])

    def recent(self, until_s: float) -> Iterator[Sample]:
        """As many periods before the last one as verdicts remember, and that one."""
        newest = select(kpis.c.time_s, kpis.c.duration_s).where(*self._in([WHOLE], end_s=until_s))
        if last := self.connection.execute(newest.order_by(kpis.c.time_s.desc()).limit(1)).first():
            calendar = Calendar.of(last.duration_s)
            longest_span_s = HOUR_S if calendar.has_time_of_day else 0
            yield from self.between(last.time_s - calendar.memory_s, last.time_s, longest_span_s)

    def thin_out(self, keep: int) -> None:
        """Keep `keep` periods of each span, and average older ones into the next span."""
        spans = select(kpis.c.span_s, func.count()).where(*self._in([WHOLE])).group_by("span_s")
        for span_s, count in sorted(self.connection.execute(spans).all(), reverse=True):
            oldest = select(kpis.c.time_s, kpis.c.duration_s).where(*self._in([WHOLE]))
            oldest = oldest.filter_by(span_s=span_s).order_by("time_s").limit(max(count - keep, 0))
            periods = self.connection.execute(oldest).all()
            for (longer_s, _), group in groupby(periods, lambda row, s=span_s: _home(s, *row)):  # type: ignore[misc]
                times_s = [row.time_s for row in group]
                self._average(times_s[0], times_s[-1], longer_s)

    def between(self, start_s: float, end_s: float, longest_span_s: float) -> Iterator[Sample]:
        """Whole periods, the oldest first. A span of 0 gives only those kept as they came."""
        wanted = *self._in(self._blocks, start_s, end_s), kpis.c.span_s <= longest_span_s
        found = self.connection.execute(select(kpis).where(*wanted).order_by("time_s", "block"))
        for time_s, (whole, *rows) in groupby(found.all(), lambda row: row.time_s):
            by_slot = np.full((len(self._blocks), BLOCK, len(CELL_FIGURES)), np.nan)
            for row in rows:
                by_slot[row.block] = _unpack(row, BLOCK, len(CELL_FIGURES))
            cells = by_slot.reshape(-1, len(CELL_FIGURES))[self.slots.slot]
            yield Sample(time_s, whole.duration_s, cells, _unpack(whole, 1, NETWORK_WIDTH)[0])

    def _average(self, first_s: float, last_s: float, span_s: int) -> None:
        """Average periods into the longer one that holds them, or with no span, drop them."""
        if span_s:
            first_s = np.nextafter((ceil(first_s / span_s) - 1) * span_s, inf).item()
        newest = select(func.max(kpis.c.block)).filter_by(network=self.slots.id)
        blocks = range(WHOLE, (self.connection.scalar(newest) or 0) + 1)
        rows = self._rows(blocks, first_s, last_s) if span_s else []
        self.connection.execute(kpis.delete().where(*self._in(blocks, first_s, last_s)))
        means = {}
        for block, group in groupby(rows, lambda row: row.block):
            periods = list(group)
            width = max(row.width for row in periods)
            length = max(len(row.data) // (4 * row.width) for row in periods)
            values = np.array([_unpack(row, length, width).ravel() for row in periods])
            weights = np.array([row.duration_s for row in periods])
            means[block] = _means(values, weights, [0]).reshape(length, width)
        duration_s = sum(row.duration_s for row in rows if row.block == WHOLE)
        self._put(span_s, [(last_s, duration_s, means)])

    @property
    def _blocks(self) -> range:
        return range(WHOLE, int(self.slots.slot.max()) // BLOCK + 1)

    def _put(self, span_s: int, periods: Sequence[tuple[float, float, dict[int, Any]]]) -> None:
        """Each period is its time, its duration and its blocks."""
        rows = [
            (
                *(self.slots.id, block, float(time_s), float(duration_s), span_s),
                *(values.shape[1], values.astype("<f4").tobytes()),
            )
            for time_s, duration_s, blocks in periods
            for block, values in blocks.items()
        ]
        if rows:
            columns = zip(kpis.columns.keys(), zip(*rows, strict=True), strict=True)
            upsert(self.connection, kpis, dict(columns))

    def _in(
        self, blocks: Sequence[int], start_s: float = -inf, end_s: float = inf
    ) -> list[ColumnElement[bool]]:
        return [
            kpis.c.network == self.slots.id,
            kpis.c.block.in_(blocks),
            kpis.c.time_s.between(start_s, end_s),
        ]

    def _rows(self, blocks: Sequence[int], start_s: float, end_s: float) -> Sequence[Row[Any]]:
        found = select(kpis).where(*self._in(blocks, start_s, end_s)).order_by("block", "time_s")
        return self.connection.execute(found).all()

    def _series(self, block: int, place: int, width: int, start_s: float, end_s: float) -> Series:
        rows = self._rows([block], start_s, end_s)
        values = np.full((len(rows), width), np.nan)
        for period, row in enumerate(rows):
            own = np.frombuffer(row.data, "<f4")[row.width * place : row.width * (place + 1)]
            values[period, : len(own)] = own
        times = np.array([(row.time_s, row.duration_s) for row in rows]).reshape(-1, 2)
        return Series(times[:, 0], times[:, 1], values)


def _home(span_s: int, time_s: float, duration_s: float) -> tuple[int, int]:
    """The span and number of the longer period that a period goes into."""
    longer_s = next((s for s in SPANS_S if s > span_s and s >= min(2 * duration_s, SPANS_S[-1])), 0)
    return longer_s, ceil(time_s / longer_s) if longer_s else 0


def _unpack(row: Row[Any], length: int, width: int) -> Floats:
    """A block, padded for the cells and figures that have been added since it was stored."""
    stored = np.frombuffer(row.data, "<f4").reshape(-1, row.width)
    values = np.full((length, width), np.nan)
    values[: len(stored), : row.width] = stored
    return values


def _means(values: Floats, weights: Floats, starts: Any) -> Floats:
    """Weighted means of runs of rows. What was not reported does not count as zero."""
    weight = np.where(np.isnan(values), 0.0, weights[:, None])
    total = np.add.reduceat(weight, starts)
    sums = np.add.reduceat(np.nan_to_num(values) * weight, starts)
    return np.asarray(sums / np.where(total > 0, total, np.nan))
