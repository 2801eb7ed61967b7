"""Tables as people save them: CSV, tab-separated text or Excel, plain or gzipped."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import chain
from math import inf
from typing import Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.files import values
from son_core.files.grid import IsKnown, text_grids
from son_core.files.source import Source, name_of, read_blocks
from son_core.files.values import clean, squeeze
from son_core.files.workbook import WORKBOOK_MAGIC, workbook_grid

MAX_TABLE_BYTES = 2**28
MARK_SAMPLE_ROWS = 200

_UNIT = re.compile(r"[(\[].*[)\]]|°|%|deg(rees?)?|k?m|ft|[mk]?w|db[mid]?|[kmg]?hz", re.I)
_TOTAL = re.compile("(grand|sub)?totals?|sum|summe|gesamt|итого|合计|总计")

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of text. Methods take a column's place in `header`."""

    name: str
    header: list[str]
    columns: list[pa.Array]
    lines: Ints  # each row's line in the file, from 1
    separator: str = ","
    mark: str = ""  # the decimal mark, if the table shows one

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*map(self.texts, range(len(self.header))), strict=True)]

    def row(self, row: int) -> list[str]:
        return [clean(column[row].as_py()) for column in self.columns]

    def take(self, rows: Ints | Bools) -> Self:
        chosen = np.arange(len(self))[rows]
        columns = [column.take(chosen) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[chosen])

    def find(self, *spellings: str) -> int | None:
        """The column with the first of these names that is there, in any case and punctuation."""
        for same in (str.strip, squeeze):
            names = [same(name) for name in self.header]
            for spelling in map(same, spellings):
                if spelling and spelling in names:
                    return names.index(spelling)
        return None

    def require(self, name: str) -> int:
        """The column that a user has named, by its header or as #1, #2..."""
        if re.fullmatch(r"#[1-9]\d{0,3}", name) and int(name[1:]) <= len(self.header):
            return int(name[1:]) - 1
        if (column := self.find(name)) is None:
            close = get_close_matches(name, self.header, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {self.listing}"
            raise InputError(f"{self.name}: there is no column {name!r}; {hint}")
        return column

    @property
    def listing(self) -> str:
        names = [repr(name[:40]) for name in self.header if name]
        return ", ".join(names[:40]) + ", ..." * (len(names) > 40)

    def distinct(self, column: int) -> tuple[list[str], Ints]:
        """The column's different texts, and which of them each row has."""
        coded = self.columns[column].dictionary_encode()
        texts = [clean(text) for text in coded.dictionary.to_pylist()]
        return texts, coded.indices.to_numpy().astype(np.int64)

    def texts(self, column: int) -> list[str]:
        return self.each(column, str)

    def each(self, column: int, read: Callable[[str], T]) -> list[T]:
        """Read every row's value. A ValueError becomes an error that names the place."""
        texts, codes = self.distinct(column)
        results = []
        for code, text in enumerate(texts):
            try:
                results.append(read(text))
            except ValueError as error:
                raise self.fault(codes == code, column, str(error)) from None
        return [results[code] for code in codes.tolist()]

    def numbers(self, column: int, suffix: str = "") -> Floats:
        """NaN for blanks and placeholders; anything else that is no number is an error."""
        numbers = self.loose_numbers(
            column, lambda text: values.number(text.removesuffix(suffix), self.mark)
        )
        if np.isinf(numbers).any():
            raise self.fault(np.isinf(numbers), column, "is not a clear number")
        return numbers

    def loose_numbers(self, column: int, read: Callable[[str], float]) -> Floats:
        """Plain numbers at the library's speed and the rest by `read`; infinite where it fails."""
        texts = self.columns[column]
        if self.mark == ",":
            texts = pc.replace_substring(pc.replace_substring(texts, ".", "_"), ",", ".")
        plain = pc.binary_length(texts).cast(pa.bool_())
        with suppress(pa.ArrowInvalid):
            return _floats(texts, plain)
        plain = pc.match_substring_regex(texts, r"^-?[0-9]+(\.[0-9]+)?$")
        numbers, rest = _floats(texts, plain), ~plain.to_numpy(zero_copy_only=False)
        others, codes = replace(self, columns=[self.columns[column]]).take(rest).distinct(0)
        results = np.full(len(others), np.inf)
        for code, text in enumerate(others):
            with suppress(ValueError):
                results[code] = read(text)
        numbers[rest] = results[codes]
        return numbers

    def fault(self, rows: Bools, column: int, cause: str) -> InputError:
        """An error about the value in the first of these rows."""
        row, more = int(rows.argmax()), int(rows.sum()) - 1
        text = clean(self.columns[column][row].as_py())
        return InputError(
            f"{self.name}, line {self.lines[row]}{f' and {more:,} more' if more else ''}, "
            f"column {self.header[column]!r}: {text[:60]!r} {cause}"
        )


def read_table(
    source: Source,
    is_known: IsKnown | None = None,
    worksheet: str | None = None,
    max_rows: float = inf,
) -> Table:
    """A whole table. `is_known` tells a column's name from a title or a value."""
    parts = []
    for part in read_parts(source, is_known, worksheet, MAX_TABLE_BYTES):
        parts.append(part)
        if sum(map(len, parts)) > max_rows:
            raise InputError(f"{part.name}: it has more rows than the limit of {max_rows:,}")
    columns = zip(*(part.columns for part in parts), strict=True)
    lines = np.concatenate([part.lines for part in parts])
    return replace(parts[0], columns=list(map(pa.concat_arrays, columns)), lines=lines)


def read_parts(
    source: Source, is_known: IsKnown | None, worksheet: str | None, max_bytes: int
) -> Iterator[Table]:
    """A table some thousands of rows at a time, without empty rows or a closing total."""
    name, blocks = name_of(source), read_blocks(source, max_bytes, check_first=True)
    is_known = is_known or (lambda _: False)
    first = next(blocks, b"")
    if first.startswith(WORKBOOK_MAGIC):
        grids = iter([workbook_grid(name, b"".join([first, *blocks]), is_known, worksheet)])
    else:
        grids = text_grids(name, chain([first], blocks), is_known)
    top = None
    for header, columns, lines, separator in grids:
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
        table = _without_clutter(Table(name, header, columns, lines, separator))
        if top is None:
            top = table = _with_units_and_mark(table)
        yield replace(table, header=top.header, mark=top.mark)


def _floats(texts: pa.Array, plain: pa.Array) -> Floats:
    chosen = texts if plain.true_count == len(texts) else pc.if_else(plain, texts, None)
    return np.array(chosen.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _without_clutter(table: Table) -> Table:
    keep = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        keep |= pc.binary_length(column).to_numpy() > 0
    for row in np.flatnonzero(keep)[-1:].tolist():
        texts = list(filter(None, table.row(row)))
        is_note = len(texts) < 2 and not any(map(str.isalnum, "".join(texts)))
        keep[row] = not (is_note or _TOTAL.fullmatch(squeeze(texts[0])))
    return table if keep.all() else table.take(keep)


def _with_units_and_mark(table: Table) -> Table:
    """Move a row of units into the header, and see which decimal mark the numbers have."""
    sample = pa.concat_arrays([column[:MARK_SAMPLE_ROWS] for column in table.columns])
    marked = sample.filter(pc.match_substring_regex(sample, "[.,]")).unique()
    table = replace(table, mark=values.decimal_mark(map(clean, marked.to_pylist())))
    units = table.row(0) if len(table) else []
    has_units = any(map(_UNIT.fullmatch, units)) or set(units) in ({"-"}, {"-", ""})
    if not has_units or any(re.match(r"-?\d", text) for text in units):
        return table
    header = [
        f"{name} ({unit.strip('()[]')})"
        if _UNIT.fullmatch(unit) and not squeeze(name).endswith(squeeze(unit))
        else name
        for name, unit in zip(table.header, units, strict=True)
    ]
    return replace(table.take(np.arange(1, len(table))), header=header)
