import gzip
import io
import zipfile

import openpyxl
import pytest

from son_core.errors import InputError
from son_core.files.msi import read_msi
from son_core.files.sheet import read_sheet
from son_core.files.source import Upload, atomic_file
from son_core.files.table import read_table
from son_core.files.toml import read_toml


def workbook(cells, **members):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.split("/")[-1].split(".")[0], old.read(name)))
    return changed.getvalue()


def one_text_in_many_cells():
    rows = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 2000))
    data = io.BytesIO(workbook({}, sheet1=f"<worksheet><sheetData>{rows}</sheetData></worksheet>"))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/SharedStrings.xml", f"<sst><si><t>{'x' * 30_000}</t></si></sst>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("read", "make", "message"),
    [
        (read_table, lambda: gzip.compress(b"a,b\n" + b"1,2\n" * 2**23), "over 200 times"),
        (read_table, lambda: gzip.compress(b"a,b\n1,2\n")[:-6], "cut short"),
        (read_table, lambda: b"a" * 2**24, "a line is over"),
        (read_table, lambda: b"a," * 3000, "2,000 columns"),
        (read_table, lambda: b'a,b\n1,"2\n3,4\n', "line 2: a quote"),
        (read_table, lambda: b"a,b\n1,2\n1,5,2\n", "line 3: 3 values under 2"),
        (read_table, lambda: b"", "is empty"),
        (read_table, lambda: b"\n" * 2**24, "is empty"),
        (read_table, lambda: b"\n" * 2**24 + b"a,b\n1,2\n", "names in its first 100 lines"),
        (read_sheet, lambda: b"a,b\n" + b"1,2\n" * 500_001, "more rows than the limit of 500,000"),
        # Its third line is at fault too, but is never parsed.
        (read_table, lambda: gzip.compress(b"a,b\n1,2\n1,5,2\n" + b"\n" * 2**25), "over 200 times"),
        (read_table, lambda: b"PK\x03\x04 cut", "damaged"),
        (read_table, lambda: workbook({"A1": "a", "XFD1000000": 1}), "over the limit"),
        (read_table, lambda: workbook({}, sheet1=" " * 2**25), "over 200 times"),
        (read_table, one_text_in_many_cells, "over 200 times"),
        (read_msi, lambda: b"0 0\n" * 2**19, "limit of 1 MB"),
        (read_toml, lambda: b"a = " + b"[" * 10_000, "nested too deeply"),
        (read_toml, lambda: b"a" + b".a" * 100_000 + b" = 1", "nested too deeply"),
        (read_toml, lambda: b"#" * 2**23, "limit of 4 MB"),
    ],
)
def test_damaged_and_oversized_files_are_refused(read, make, message):
    with pytest.raises(InputError, match=f"^given.*{message}"):
        read(Upload("given", make()))


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def write():
        with atomic_file(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    path = tmp_path / "cells.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
