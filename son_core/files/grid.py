"""Splits delimited text and workbooks into a header and columns of text."""

import codecs
import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from son_core.columns import Ints
from son_core.errors import InputError
from son_core.files.source import BLOCK_BYTES, check_size, encoding_of
from son_core.files.values import clean

MAX_TITLE_ROWS = 100
MAX_COLUMNS = 2_000
MAX_LINE_CHARS = 2**20
MAX_GRID_CELLS = 20_000_000  # of a worksheet, or of a block of text with rows of uneven length
MAX_WORKBOOK_BYTES = 2**29  # unpacked
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

IsKnown = Callable[[str], bool]


class Grid(NamedTuple):
    header: list[str]
    columns: list[pa.Array]
    lines: Ints
    separator: str


def text_grids(name: str, blocks: Iterator[bytes], is_known: IsKnown) -> Iterator[Grid]:
    """A grid for each block of the file."""
    texts = _whole_lines(name, blocks)
    first = next(texts, "")
    head = first.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]
    separator, top, header = _layout(name, head, is_known)
    line = top + 1
    for text in chain(first.split("\n", line)[line:] or [""], texts):
        count = text.count("\n")
        columns = _even_columns(text, separator, len(header))
        if columns and len(columns[0]) == count:
            yield Grid(header, columns, np.arange(count) + line + 1, separator)
        else:
            yield _grid(name, header, _rows(name, text, separator, line), separator)
        line += count


def workbook_grid(name: str, data: bytes, is_known: IsKnown, worksheet: str | None) -> Grid:
    """The named worksheet, or the one with the most known columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            _check_xlsx(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [title for title in book.sheet_names if worksheet in (None, title)]
        if not titles:
            raise InputError(f"{name}: its worksheets are {', '.join(book.sheet_names)}")

        def rows(title: str, count: int | None) -> list[list[str]]:
            values = book.get_sheet_by_name(title).to_python(skip_empty_area=False, nrows=count)
            return [[_cell_text(value) for value in row] for row in values]

        found = {title: _header(rows(title, MAX_TITLE_ROWS), is_known) for title in titles}
        most = max(score[0] for score, _, _ in found.values())
        best = [title for title in titles if found[title][0][0] == most]
        if len(best) > 1 and most:
            raise InputError(
                f"{name}: worksheets {', '.join(best)} are alike; save one as a file of its own, "
                "or choose one with `son cells --worksheet`"
            )
        _, top, header = found[best[0]]
        return _grid(name, header, islice(enumerate(rows(best[0], None), 1), top + 1, None), ",")
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name}: the workbook is damaged or protected ({error})") from None


def _check_xlsx(name: str, data: bytes) -> None:
    """The library holds a whole worksheet as a rectangle, so one far cell can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name}: it is not an .xlsx workbook; save it as that or as CSV")
        members = archive.infolist()
        check_size(name, sum(member.file_size for member in members), len(data), MAX_WORKBOOK_BYTES)
        for member in members:
            height = width = 0
            for cell in re.finditer(
                rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]*>""", archive.read(member)
            ):
                height, width = max(height, int(cell[2])), max(width, int(cell[1], 36))
            letters = np.base_repr(width, 36)[::-1]
            width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters))
            _check_area(name, height, width)


def _check_area(name: str, height: int, width: int) -> None:
    if height * width > MAX_GRID_CELLS or width > MAX_COLUMNS:
        raise InputError(
            f"{name}: {height:,} rows by {width:,} columns is over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_GRID_CELLS:,} values"
        )


def _cell_text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _whole_lines(name: str, blocks: Iterator[bytes]) -> Iterator[str]:
    first = next(blocks, b"")
    sample = first if len(first) < BLOCK_BYTES else first[: first.rfind(b"\n")]
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding_of(sample, name))("replace"), translate=True
    )
    text = decoder.decode(first).removeprefix("\ufeff")
    for block in blocks:
        end = text.rfind("\n") + 1
        if text.count('"', 0, end) % 2:  # the last line end may lie inside quotes
            opening = text.rfind('"', max(end - MAX_LINE_CHARS // 2, 0), end)
            end = text.rfind("\n", 0, opening) + 1 if opening >= 0 else end
        if len(text) - end > MAX_LINE_CHARS:
            raise InputError(f"{name}: a line is over {MAX_LINE_CHARS:,} characters long")
        yield text[:end]
        text = text[end:] + decoder.decode(block)
    yield (text + decoder.decode(b"", final=True)).removesuffix("\n") + "\n"


def _layout(name: str, head: list[str], is_known: IsKnown) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the header, and the header."""
    for separators in (",;\t|", " :"):
        found = {}
        for separator in separators:
            # Line by line, so that a stray quote in a title swallows nothing.
            lines = ([line[: csv.field_size_limit()]] for line in head)
            rows = [
                next(csv.reader(one, delimiter=separator, skipinitialspace=True)) for one in lines
            ]
            found[separator] = _header(rows, is_known)
        separator = max(found, key=lambda separator: found[separator][0])
        _, top, header = found[separator]
        if len(header) > 1:
            _check_area(name, 1, len(header))
            return separator, top, header
    cause = "has no row of column names" if "".join(head).strip() else "is empty"
    raise InputError(f"{name}: it {cause}")


def _header(rows: list[list[str]], is_known: IsKnown) -> tuple[tuple[int, int], int, list[str]]:
    """The first row with the most known names: its score, its place and its names."""
    best: tuple[tuple[int, int], int, list[str]] = ((0, 0), 0, [])
    for place, row in enumerate(rows):
        names = {text for text in row[:MAX_COLUMNS] if any(map(str.isalpha, text))}
        known = sum(map(is_known, names))
        score = (known, len(names) if known < 2 else MAX_COLUMNS)
        if score > best[0] and len(row) > 1:
            best = score, place, [" ".join(clean(text).split()) for text in row]
    return best


def _even_columns(text: str, separator: str, width: int) -> list[pa.Array]:
    """The quick way, for rows of equal length; nothing if they are not."""
    if separator == " " or ('"' in text and f'{separator} "' in text):
        return []
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**27),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return []
    return [column.combine_chunks() for column in table.columns]


def _rows(name: str, text: str, separator: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            yield line, row
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: a quote is misplaced or open ({error})") from None


def _grid(
    name: str, header: list[str], rows: Iterable[tuple[int, Sequence[str]]], separator: str
) -> Grid:
    if not header:
        raise InputError(f"{name}: it has no row of column names")
    lines, kept, width = [], [], len(header)
    for line, row in rows:
        if len(row) > width and "".join(row[width:]).strip():
            raise InputError(
                f"{name}, line {line}: {len(row)} values under {width} column names; "
                f"a value that holds {separator!r} needs quotes"
            )
        if any(row):
            lines.append(line)
            kept.append(row[:width])
    _check_area(name, len(kept), width)
    columns = [
        pa.array(texts[1:], pa.string()) for texts in zip_longest(header, *kept, fillvalue="")
    ]
    return Grid(header, columns, np.array(lines, dtype=np.int64), separator)
