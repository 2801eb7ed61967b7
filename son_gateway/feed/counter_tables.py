"""Counters as an OSS exports them: a row for each cell and period, a column for each counter."""

from collections import Counter
from datetime import tzinfo
from functools import lru_cache
from math import nan
from pathlib import Path

import numpy as np

from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.files import times, values
from son_core.files.report_cells import Directory
from son_core.files.table import Table, read_table
from son_core.network import Cells
from son_gateway.feed.layout import UNUSABLE, Layout, Place, counts_of
from son_gateway.feed.options import CounterOptions, TableField
from son_gateway.feed.periods import Batch
from son_gateway.names import ObjectIndex

SPELLINGS: dict[TableField, tuple[str, ...]] = {
    "cell_id": ("cell_id", "cell", "cell name", "sector id", "object", "measObjLdn"),
    "end_time": ("end_time", "end", "period end", "period end time", "stop time"),
    "start_time": ("start_time", "start", "period start", "period start time", "begin time"),
    "date": ("date",),  # where the time's column holds only the hour
    "suspect": ("suspect",),
}


class CounterTables:
    def __init__(
        self,
        options: CounterOptions,
        zone: tzinfo | None,
        layout: Layout,
        cells: Cells,
        index: ObjectIndex,
    ) -> None:
        self._options, self._zone, self._layout, self._index = options, zone, layout, index
        self._directory = Directory(cells)
        names = [*options.columns.values(), *(n for each in SPELLINGS.values() for n in each)]
        self._known = set(map(values.squeeze, names))
        # Every file has the same headers and cells.
        self._is_known = lru_cache(2**12)(self._is_header)
        self._place = lru_cache(2**12)(self._find_place)
        self._cell = lru_cache(2**17)(self._find_cell)

    def read(self, path: Path, left_out: Counter[str]) -> list[Batch]:
        table = read_table(path, self._is_known)
        if (named := self._column(table, "cell_id")) is None:
            raise InputError(f"{path}: no column names the cell; set counters.columns.cell_id")
        cell = np.array(table.each(named, self._cell), dtype=np.int64)
        left_out["rows of objects that are no cell of the sheet"] += int((cell < 0).sum())
        table, cell = table.take(cell >= 0), cell[cell >= 0]
        end_s = self._ends_s(table)
        place, numbers = self._counters(table, left_out)
        if (flag := self._column(table, "suspect")) is not None:
            suspect = np.array(table.each(flag, _is_true), dtype=bool)
            left_out["suspect rows"] += int(suspect.sum())
            numbers[suspect] = UNUSABLE

        order = np.lexsort([end_s, cell])
        gap_s = np.diff(end_s[order])
        close = (np.diff(cell[order]) == 0) & (gap_s < 0.9 * self._options.period_s)
        for at in np.flatnonzero(close):
            one, other = order[at : at + 2]
            if gap_s[at] or (numbers[one] != numbers[other]).any():
                cause = f"{gap_s[at]:g} s apart; check period_s" if gap_s[at] else "that disagree"
                lines = f"lines {table.lines[one]} and {table.lines[other]}"
                raise InputError(f"{path}, {lines}: two rows of one cell {cause}")
        order = end_s.argsort(kind="stable")
        ends_s, starts = np.unique(end_s[order], return_index=True)
        return [
            Batch(time_s, cell[rows], place, numbers[rows].astype(np.float32))
            for time_s, rows in zip(ends_s.tolist(), np.split(order, starts[1:]), strict=False)
        ]

    def _is_header(self, header: str) -> bool:
        return values.squeeze(header) in self._known or self._place(header) is not None

    def _find_place(self, header: str) -> Place | None:
        bare = header.replace("%", "")
        is_marked = self._layout.load_scale(bare) == 0.01  # as in "RRU.PrbTotDl (%)"
        return self._layout.place(header) or (self._layout.place(bare) if is_marked else None)

    def _column(self, table: Table, field: TableField) -> int | None:
        if header := self._options.columns.get(field):
            return table.require(header)
        return table.find(*SPELLINGS[field])

    def _find_cell(self, text: str) -> int:
        cell = self._index.find("", text) if "=" in text else None
        return self._directory.cell(text) if cell is None else cell

    def _ends_s(self, table: Table) -> Floats:
        start, end = self._times_s(table, "start_time"), self._times_s(table, "end_time")
        period_s = self._options.period_s
        if end is None:
            if start is None:
                raise InputError(
                    f"{table.name}: no column is clearly the start or the end of a period; set "
                    f"counters.columns.start_time or end_time to one of {table.listing}"
                )
            return start + period_s
        if start is None:
            return end
        # An end may be written 12:14 for 12:15, or at midnight bear the date of the start.
        if (odd := (end - start - period_s + 60) % 86400 > 120).any():
            line = table.lines[odd.argmax()]
            raise InputError(f"{table.name}, line {line}: the period does not last period_s")
        return start + period_s

    def _times_s(self, table: Table, field: TableField) -> Floats | None:
        if (column := self._column(table, field)) is None:
            return None
        texts = table.texts(column)
        if (date := self._column(table, "date")) is not None:
            pairs = zip(table.texts(date), texts, strict=True)
            texts = [f"{day} {text}" if ":" in text[:3] else text for day, text in pairs]
        found = dict.fromkeys(texts, nan)
        day_first = times.day_comes_first(found)
        for text in found:
            try:
                if values.is_blank(text):
                    raise ValueError("is blank")
                found[text] = times.seconds(text, self._zone, day_first)
            except ValueError as error:
                raise table.fault(np.array(texts) == text, column, str(error)) from None
        return np.array([found[text] for text in texts])

    def _counters(self, table: Table, left_out: Counter[str]) -> tuple[Ints, Floats]:
        fields = {self._column(table, field) for field in SPELLINGS}
        columns: dict[Place, Floats] = {}
        for column, header in enumerate(table.header):
            if (place := self._place(header)) is None:
                left_out[f"column {header!r}"] += bool(header) and column not in fields
            elif place in columns:
                raise InputError(f"{table.name}: it has two columns for {header!r}")
            else:
                columns[place] = self._numbers(table, column, place.width)
        if not columns:
            raise InputError(f"{table.name}: the counter map has none of {table.listing}")
        places = np.concatenate([np.arange(start, start + width) for start, width in columns])
        return places, np.nan_to_num(np.column_stack(list(columns.values())), nan=UNUSABLE)

    def _numbers(self, table: Table, column: int, width: int) -> Floats:
        if width > 1:
            lists = table.each(column, lambda text: counts_of(text, width))
            return np.array(lists).reshape(-1, width)
        scale = self._layout.load_scale(table.header[column])
        numbers = table.numbers(column, "%" if scale else "")
        if scale == 1:
            numbers /= np.where(table.each(column, lambda text: text.endswith("%")), 100, 1)
            if (numbers > 1.5).any():
                raise table.fault(numbers > 1.5, column, "is no share; name percentages load_pct")
        return numbers


def _is_true(text: str) -> bool:
    if values.is_blank(text) or text.lower() in ("0", "false", "no", "n", "f"):
        return False
    if text.lower() in ("1", "true", "yes", "y", "t"):
        return True
    raise ValueError("is neither true nor false")
