"""Excel workbooks, as a header and columns of text."""

import io
import re
import zipfile
import zlib
from bisect import bisect
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from son_core.errors import InputError
from son_core.files.grid import MAX_TITLE_ROWS, Grid, IsKnown, check_area, find_header, grid_of
from son_core.files.source import check_size

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_WORKBOOK_BYTES = 2**29  # unpacked
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_PLACE = re.compile(rb"""\sr=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]*>""")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]*>\s*<[\w:]*v>\s*(\d{1,12})""")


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
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=True) for title in titles}
        found = {title: find_header(_head(sheet), is_known) for title, sheet in sheets.items()}
        most = max(score[0] for score, _, _ in found.values())
        best = [title for title in titles if found[title][0][0] == most]
        if len(best) > 1 and most:
            raise InputError(
                f"{name}: worksheets {', '.join(best)} are alike; save one as a file of its own, "
                "or choose one with `son cells --worksheet`"
            )
        _, top, header = found[best[0]]
        rows = _filled_rows(sheets[best[0]], top + 1)
        places = list(rows)
        # A site's position is often one merged cell beside its three sectors.
        for (first, column), (last, _) in sheets[best[0]].merged_cell_ranges or ():
            if first in rows and column < len(header):
                for place in places[bisect(places, first) : bisect(places, last)]:
                    rows[place][column] = rows[first][column]
        return grid_of(name, header, ((place + 1, row) for place, row in rows.items()), ",")
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name}: the workbook is damaged or protected ({error})") from None


def _head(sheet: "CalamineSheet") -> list[list[str]]:
    return list(map(_texts, sheet.to_python(skip_empty_area=False, nrows=MAX_TITLE_ROWS)))


def _filled_rows(sheet: "CalamineSheet", first: int) -> dict[int, list[str]]:
    """By their place, from `first` on. Empty ones may number a million, so they are not kept."""
    margin = [""] * (sheet.start[1] if sheet.start else 0)  # which the library leaves out here
    rows = islice(enumerate(sheet.iter_rows() if sheet.start else ()), first, None)
    return {place: margin + _texts(row) for place, row in rows if row.count("") < len(row)}


def _texts(row: Sequence[object]) -> list[str]:
    return [
        str(int(value) if type(value) is float and value.is_integer() else value) for value in row
    ]


def _check_xlsx(name: str, data: bytes) -> None:
    """The library holds each worksheet as a rectangle, with a copy of each shared text.

    So one far cell, or one long text in many cells, could exhaust memory.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name}: it is not an .xlsx workbook; save it as that or as CSV")
        members = archive.infolist()
        size, rows, widest = sum(member.file_size for member in members), 0, 0
        check_size(name, size, len(data), MAX_WORKBOOK_BYTES)
        texts = (archive.read(m) for m in members if "sharedstrings" in m.filename.lower())
        length = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>|<si/>", b"".join(texts)))))
        for member in members:
            xml, height, width = archive.read(member), 0, 0
            for place in _PLACE.finditer(xml):
                height, width = max(height, int(place[2])), max(width, int(place[1], 36))
            letters = np.base_repr(width, 36)[::-1]
            width = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters))
            rows, widest = rows + height, max(widest, width)
            check_area(name, rows, widest)
            size += sum(length.get(int(text[1]), 0) for text in _SHARED_TEXT.finditer(xml))
            check_size(name, size, len(data), MAX_WORKBOOK_BYTES)
