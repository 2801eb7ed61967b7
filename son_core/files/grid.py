"""Splits delimited text into a header and columns of text."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from son_core.columns import Ints
from son_core.errors import InputError
from son_core.files.source import BLOCK_BYTES, encoding_of
from son_core.files.values import clean

MAX_TITLE_ROWS = 100
MAX_COLUMNS = 2_000
MAX_LINE_CHARS = 2**20
MAX_GRID_CELLS = 20_000_000  # of a worksheet, or of a block of text with rows of uneven length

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
    if not first.strip() and not any(map(str.strip, texts)):
        raise InputError(f"{name}: it is empty")
    separator, top, header = _layout(name, head, is_known)
    line = top + 1
    for text in chain(first.split("\n", line)[line:] or [""], texts):
        filled, places = _without_empty_lines(text, separator)
        columns = _even_columns(filled, separator, len(header))
        if columns and len(columns[0]) == len(places):
            yield Grid(header, columns, places + line + 1, separator)
        else:
            yield grid_of(name, header, _rows(name, text, separator, line), separator)
        line += text.count("\n")


def check_area(name: str, height: int, width: int) -> None:
    if height * width > MAX_GRID_CELLS or width > MAX_COLUMNS:
        raise InputError(
            f"{name}: {height:,} rows by {width:,} columns is over the limit of "
            f"{MAX_COLUMNS:,} columns or {MAX_GRID_CELLS:,} values"
        )


def _whole_lines(name: str, blocks: Iterator[bytes]) -> Iterator[str]:
    first = next(blocks, b"")
    sample = first if len(first) < BLOCK_BYTES else first[: first.rfind(b"\n")]
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding_of(sample, name))(), translate=True
    )
    try:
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
    except UnicodeDecodeError:
        raise InputError(f"{name}: its encoding changes on the way; save it as UTF-8") from None


def _layout(name: str, head: list[str], is_known: IsKnown) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the header, and the header."""
    characters = "".join(head)
    for separators in (",;\t|", " :"):
        found = {}
        for separator in filter(characters.__contains__, separators):
            # Line by line, so that a stray quote in a title swallows nothing.
            lines = ([line[: csv.field_size_limit()]] for line in head)
            rows = [
                next(csv.reader(one, delimiter=separator, skipinitialspace=True)) for one in lines
            ]
            found[separator] = find_header(rows, is_known)
        if not found:
            continue
        separator = max(found, key=lambda separator: found[separator][0])
        _, top, header = found[separator]
        if len(header) > 1:
            check_area(name, 1, len(header))
            return separator, top, header
    raise InputError(f"{name}: it has no row of column names in its first {MAX_TITLE_ROWS} lines")


def find_header(rows: list[list[str]], is_known: IsKnown) -> tuple[tuple[int, int], int, list[str]]:
    """The first row with the most known names: its score, its place and its names."""
    best: tuple[tuple[int, int], int, list[str]] = ((0, 0), 0, [])
    for place, row in enumerate(rows):
        names = {text for text in row[:MAX_COLUMNS] if any(map(str.isalpha, text))}
        if len(names) < best[0][0]:
            continue  # it cannot win, and `is_known` is slow
        known = sum(map(is_known, names))
        score = (known, len(names) if known < 2 else MAX_COLUMNS)
        if score > best[0] and len(row) > 1:
            best = score, place, [" ".join(clean(text).split()) for text in row]
    return best


def _empty_lines(separator: str) -> re.Pattern[str]:
    """Matches from a line end to the last of the empty lines after it, without that one's end.

    An empty line holds only separators, spaces and empty quotes. The quotes are capped because
    each pair takes memory; a longer run is matched in parts.
    """
    blanks = rf"[\s{re.escape(separator)}]*"
    return re.compile(rf'\n{blanks}(?:""(?!"){blanks}){{0,{MAX_COLUMNS}}}(?=\n)')


def _without_empty_lines(text: str, separator: str) -> tuple[str, Ints]:
    """The other lines, and the place of each. An empty line would cost as much as a full row."""
    text, empty_lines = "\n" + text, _empty_lines(separator)
    is_filled = np.ones(text.count("\n") - 1, dtype=bool)
    place = counted = 0
    for run in empty_lines.finditer(text):
        first = place + text.count("\n", counted, run.start())
        place, counted = first + text.count("\n", *run.span()), run.end()
        is_filled[first:place] = False
    return (empty_lines.sub("", text) if counted else text)[1:], np.flatnonzero(is_filled)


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
    stream, empty_lines = io.StringIO(text), _empty_lines(separator)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            elif run := empty_lines.match(text, stream.tell() - 1):
                stream.seek(run.end() + 1)  # millions would take seconds, one by one
                above += text.count("\n", *run.span())
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: a quote is misplaced or open ({error})") from None


def grid_of(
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
            check_area(name, len(kept), width)
    columns = [
        pa.array(texts[1:], pa.string()) for texts in zip_longest(header, *kept, fillvalue="")
    ]
    return Grid(header, columns, np.array(lines, dtype=np.int64), separator)
