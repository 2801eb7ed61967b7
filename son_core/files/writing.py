"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from son_core.files.source import write_atomic
from son_core.files.values import FORMULA

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?|-")


def cell_text(value: object) -> str:
    """Text that would run as a formula gets a leading quote, which our readers take off."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value + 0.0:.14g}"
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    text = "" if value is None else str(value)
    return f"'{text}" if FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """None and NaN are left blank."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(map(cell_text, header))
    writer.writerows(map(cell_text, row) for row in rows)
    return text.getvalue()


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_atomic(path, csv_text(header, rows))
