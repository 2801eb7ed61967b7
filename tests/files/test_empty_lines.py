"""Empty lines cost next to nothing, and move no value and no line number."""

import csv
import io
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_cli.plan import EXAMPLE
from son_core.files.source import Upload
from son_core.files.table import read_table

EMPTY = ["", " ", ",", ",,", ",,,,,", '"","",""', '" ",', "\t"]
FILLED = ["1,2,3", ",,3", "1,2", '"",x,""', '"a\n\n,,\n""\nb",2,3', '"""",2,3']
# In a process of its own, since a peak is never forgotten and much of it is outside Python.
MEASURE = """
import sys
from pathlib import Path
from son_core.files.reports import read_reports
from son_core.files.sheet import read_sheet
from son_core.files.source import Upload

sheet = read_sheet(Upload("cells.csv", Path(sys.argv[1]).read_bytes()))
reports = read_reports(sys.argv[2], sheet).reports
peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(len(sheet.cells), len(reports), peak_kb)
"""


@given(st.lists(st.sampled_from(EMPTY + FILLED)), st.sampled_from(["\n", "\r\n"]))
def test_every_row_keeps_its_values_and_its_line(lines, line_end):
    rows, numbers, number = [], [], 2
    for line in lines:
        if line in FILLED:
            rows.append([*next(csv.reader([line])), ""][:3])
            numbers.append(number)
        number += 1 + line.count("\n")
    text = "\n".join(["name,tilt,power", *lines, "7,8,9", ""]).replace("\n", line_end)
    table = read_table(Upload("given", text.encode()), {"name", "tilt"}.__contains__)
    assert table.rows == [*rows, ["7", "8", "9"]]
    assert table.lines.tolist() == [*numbers, number]


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(
    ("line", "count"),
    [(b"\n", 8_000_000), (b",,\r\n", 2_000_000), (b'"",' * 13 + b'""\n', 300_000)],
)
def test_millions_of_empty_lines_take_little_memory(tmp_path, line, count):
    paths = [tmp_path / "cells.csv", tmp_path / "reports.csv"]
    for path in paths:
        *rows, last = (EXAMPLE / path.name).read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join([*rows, line * count, last]))
    said = subprocess.check_output([sys.executable, "-c", MEASURE, *paths])
    cells, reports, peak_kb = map(int, said.split())
    assert (cells, reports) == (21, 2500)
    assert peak_kb < 350_000


def test_a_worksheet_keeps_its_places_around_empty_rows_and_columns():
    book, file = openpyxl.Workbook(), io.BytesIO()
    cells = {"B3": "site", "C3": "tilt", "B5": "Mill", "C5": 0, "C7": 4, "B90000": "Dam"}
    for place, value in (cells | {"C90000": 6.5}).items():
        book.active[place] = value
    book.active.merge_cells("B5:B8")
    book.save(file)
    table = read_table(Upload("given", file.getvalue()))
    assert table.header == ["", "site", "tilt"]
    assert table.rows == [["", "Mill", "0"], ["", "Mill", "4"], ["", "Dam", "6.5"]]
    assert table.lines.tolist() == [5, 7, 90_000]
