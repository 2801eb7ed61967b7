"""The mapped counters of the sheet's cells, out of PM files and tables."""

from array import array
from collections import Counter
from contextlib import closing
from datetime import tzinfo
from functools import lru_cache
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from son_core.errors import InputError
from son_core.files.source import read_blocks
from son_core.network import Cells
from son_gateway.feed.counter_tables import CounterTables
from son_gateway.feed.layout import UNUSABLE, Layout, Place, counts_of
from son_gateway.feed.options import CounterOptions
from son_gateway.feed.periods import Batch
from son_gateway.names import Names, ObjectIndex

PADDING = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"  # byte-order marks and space


class Found(NamedTuple):
    batches: list[Batch]
    left_out: Counter[str]  # by cause


class CounterReader:
    def __init__(
        self, options: CounterOptions, zone: tzinfo | None, cells: Cells, names: Names
    ) -> None:
        self.layout = Layout(options.map)
        self._options, self._zone = options, zone
        index = ObjectIndex(options.objects, names)
        self._find = lru_cache(2**16)(index.find)
        self._tables = CounterTables(options, zone, self.layout, cells, index)

    def read(self, path: Path) -> Found:
        """The whole file or, with an `InputError`, none of it."""
        left_out: Counter[str] = Counter()
        read = self._read_pm if _is_xml(path) else self._tables.read
        return Found(read(path, left_out), +left_out)

    def _read_pm(self, path: Path, left_out: Counter[str]) -> list[Batch]:
        try:
            from son_gateway.feed.pm import read_pm
        except ModuleNotFoundError:
            raise InputError(f"{path}: to read XML, install son-controller[o1]") from None

        period_s = self._options.period_s
        parts: dict[tuple[float, tuple[str, ...]], _Part] = {}
        for row in read_pm(path, self._zone, self.layout.place):
            if (cell := self._find(row.node, row.object)) is None:
                left_out["rows of objects that are no cell of the sheet"] += 1
            elif abs(row.duration_s - period_s) > period_s / 10:
                left_out[f"rows that last {row.duration_s:g} s, not period_s"] += 1
            else:
                if (key := (row.end_s, row.counters)) not in parts:
                    parts[key] = _Part(self.layout, row.counters)
                left_out["suspect rows"] += row.suspect
                try:
                    parts[key].add(cell, row.texts, row.suspect)
                except ValueError as error:
                    raise InputError(f"{path}: line {row.line}: {error}") from None
        return [part.batch(end_s) for (end_s, _), part in parts.items()]


class _Part:
    """Rows that have the same counters, packed: a file may hold millions of values."""

    def __init__(self, layout: Layout, counters: tuple[str, ...]) -> None:
        self._counters = counters
        self._places = [layout.place(name) or Place(0) for name in counters]
        self._width = sum(place.width for place in self._places)
        self._cell, self._values = array("q"), array("f")

    def add(self, cell: int, texts: list[str | None], suspect: bool) -> None:
        self._cell.append(cell)
        self._values.fromlist([UNUSABLE] * self._width if suspect else self._numbers(texts))

    def batch(self, end_s: float) -> Batch:
        place = np.array(
            [at for start, width in self._places for at in range(start, start + width)]
        )
        values = np.frombuffer(self._values, np.float32).reshape(-1, self._width)
        return Batch(end_s, np.frombuffer(self._cell, np.int64), place, values)

    def _numbers(self, texts: list[str | None]) -> list[float]:
        if self._width == len(texts):
            try:
                return [nan if text is None else float(text) for text in texts]
            except ValueError:
                pass  # a NIL, most likely
        numbers = []
        for name, (_, width), text in zip(self._counters, self._places, texts, strict=True):
            try:
                numbers += [nan] * width if text is None else counts_of(text, width)
            except ValueError as error:
                raise ValueError(f"{name}: {(text or '').strip()[:40]!r} {error}") from None
        return numbers


def _is_xml(path: Path) -> bool:
    with closing(read_blocks(path, 2**63)) as blocks:
        return next(blocks, b"").lstrip(PADDING).startswith(b"<")
