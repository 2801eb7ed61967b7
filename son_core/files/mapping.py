"""Which column holds which field and in what unit, with a record of each choice."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from son_core.columns import Bools, Floats
from son_core.errors import InputError
from son_core.files.spellings import FIELDS, Unit, meanings
from son_core.files.table import Table
from son_core.files.values import clean, is_blank, quantity, squeeze

STEEP_TILT_DEG = 16.0  # few antennas go further
# Bandwidths as emission designators (20M0G7W) and as Huawei's names (CELL_BW_N100).
_REWRITES = ((r"(\d+)M(\d*)[A-Z]\d[A-Z]\w*", r"\1.\2 MHz"), (r"CELL_BW_N?(\d+M?)", r"\1 RB"))


class Choice(NamedTuple):
    field: str
    header: str
    unit: str


class Mapper:
    """Reads a table's fields, given the user's `--column` and `--assume` options."""

    def __init__(self, table: Table, columns: Mapping[str, str], assume: Mapping[str, str]) -> None:
        self.table = table
        self.choices: dict[str, Choice] = {}
        self.warnings: list[str] = []
        self.units: dict[str, tuple[int, Unit]] = {}  # of the numeric columns read so far
        self.named: dict[str, tuple[int | None, str]] = {}
        self.assumed: dict[str, tuple[str, str]] = {}
        for option, header in columns.items():
            name, unit = _field_and_unit(option, "--column")
            self.named[name] = (table.require(header) if header else None), unit
        for option, value in assume.items():
            name, unit = _field_and_unit(option, "--assume")
            self.assumed[name] = str(value).strip(), unit

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.table.name}: {cause}")

    def candidates(self, name: str) -> list[int]:
        """The columns that may hold a field and are not empty, the most likely first."""
        if name in self.named:
            return [column for column in self.named[name][:1] if column is not None]
        taken = {column for column, _ in self.named.values()}
        found = sorted(
            (meanings(header)[name].rank, squeeze(header), column)
            for column, header in enumerate(self.table.header)
            if name in meanings(header) and column not in taken
        )
        return [column for _, _, column in found if self._has_values(column)]

    def column(self, name: str) -> int | None:
        """The one column of a field. Equally likely ones must agree."""
        columns, header = self.candidates(name), self.table.header
        for other in columns[1:]:
            first = columns[0]
            alike = meanings(header[first])[name].rank == meanings(header[other])[name].rank
            if alike and not self._agree(name, first, other):
                raise self.error(
                    f"{name} may be column {header[first]!r} (#{first + 1}) or {header[other]!r} "
                    f"(#{other + 1}); choose with --column {name}=HEADER"
                )
        return columns[0] if columns else None

    def header(self, name: str) -> str:
        column = self.column(name)
        return "" if column is None else self.table.header[column]

    def written_unit(self, name: str, column: int) -> str:
        """The unit in the header, or else the one in the option that named the column."""
        header, units = self.table.header[column], FIELDS[name].units
        if name not in self.named:
            return meanings(header)[name].unit
        last = squeeze(re.split(r"[(\[_]|\s(?![^(]*\))", header)[-1])
        stated = [match.unit for match in meanings(header).values()] + [last]
        return next((unit for unit in stated if unit in units), self.named[name][1])

    def note(self, name: str, column: int, unit: str = "") -> None:
        self.choices[name] = Choice(name, self.table.header[column], unit)

    def fault(self, name: str, rows: Bools, cause: str) -> InputError:
        column = self.column(name)
        if column is None:
            return self.error(f"line {self.table.lines[rows.argmax()]}: {name} {cause}")
        return self.table.fault(rows, column, cause)

    def where(self, rows: Bools) -> str:
        """Some rows, in words."""
        count, line = int(rows.sum()), self.table.lines[rows.argmax()]
        if count == len(rows):
            return "every cell"
        return f"line {line}" + (f" and {count - 1:,} more" if count > 1 else "")

    def texts(self, name: str) -> list[str]:
        default = self.assumed.get(name, ("", ""))[0]
        if (column := self.column(name)) is None:
            return [default] * len(self.table)
        self.note(name, column)
        return self.table.each(column, lambda text: default if is_blank(text) else text)

    def read(self, name: str, read: Callable[[str], float], unit: str = "") -> Floats:
        """A field's values by a reader of its own; NaN where there are none."""
        if (column := self.column(name)) is None:
            return np.full(len(self.table), nan)
        self.note(name, column, unit)
        return np.array(self.table.each(column, read), dtype=float)

    def numbers(self, name: str) -> Floats:
        """A field's values in its own unit, within its range; NaN where there are none."""
        if (column := self.column(name)) is None:
            return np.full(len(self.table), nan)
        numbers, unit = self._numbers(name, column)
        self.units[name] = column, FIELDS[name].units.get(unit, Unit(""))
        self.note(name, column, self.units[name][1].label)
        return numbers

    def filled(self, name: str, numbers: Floats | None = None) -> Floats:
        """A field's values, with the user's assumption where there are none."""
        numbers = self.numbers(name) if numbers is None else numbers
        missing = np.isnan(numbers)
        if name not in self.assumed or not missing.any():
            return numbers
        text, unit = self.assumed[name]
        try:
            value = _convert(name, unit, ".", text)
        except ValueError as error:
            raise InputError(f"--assume {name}: {text!r} {error}") from None
        self.warnings.append(f"{name} is assumed to be {value:g} for {self.where(missing)}")
        return np.where(missing, value, numbers)

    def _has_values(self, column: int) -> bool:
        texts = self.table.columns[column]
        return not all(is_blank(clean(text.as_py())) for text in texts.unique())

    def _numbers(self, name: str, column: int) -> tuple[Floats, str]:
        unit = self.written_unit(name, column) or self._unwritten_unit(name, column)
        read = partial(_convert, name, unit, self.table.mark)
        return np.array(self.table.each(column, read), dtype=float), unit

    def _unwritten_unit(self, name: str, column: int) -> str:
        spec = FIELDS[name]
        read = self.table.each(column, partial(_quantity, name, self.table.mark))
        bare = [value for value, unit in read if not unit and not isnan(value)]
        if not bare:
            return next((unit for _, unit in read if unit in spec.units), "")
        most = max(bare)
        possible = [unit for unit, (low, high) in spec.unwritten.items() if low < most <= high]
        if "tilt" in name and most > STEEP_TILT_DEG and all(v == 0 or abs(v) >= 10 for v in bare):
            possible = ["deg", "tenths"]  # as tilt motors count
        elif not spec.unwritten:
            return next(iter(spec.units), "")
        if len(possible) == 1:
            return possible[0]
        header, stem = self.table.header[column], name.rpartition("_")[0]
        possible = possible or list(spec.unwritten)
        raise self.error(
            f"column {header!r} has no unit, and {most:g} may be "
            + " or ".join(spec.units[unit].label for unit in possible)
            + "; say which with "
            + " or ".join(f'--column "{stem}_{unit}={header}"' for unit in possible)
        )

    def _agree(self, name: str, first: int, other: int) -> bool:
        if self.table.texts(first) == self.table.texts(other):
            return True
        try:
            numbers = self._numbers(name, first)[0], self._numbers(name, other)[0]
        except InputError:
            return False
        tolerance = 0.1 if name.endswith("_dbm") else 1e-6  # 40 W is written as 46 dBm
        return np.allclose(*numbers, rtol=0, atol=tolerance, equal_nan=True)


def _field_and_unit(option: str, flag: str) -> tuple[str, str]:
    """`height_ft` is the field `height_m`, in feet."""
    option = option.strip().casefold()
    for name, spec in FIELDS.items():
        stem, _, own = name.rpartition("_")
        spelt = {f"{stem}_{unit}": unit for unit in spec.units} if own in spec.units else {name: ""}
        if option in spelt:
            return name, spelt[option]
    close = get_close_matches(option, FIELDS, n=1, cutoff=0.5)
    hint = f"did you mean {close[0]}?" if close else f"the fields are {', '.join(FIELDS)}"
    raise InputError(f"{flag}: there is no field {option!r}; {hint}")


def _quantity(name: str, mark: str, text: str) -> tuple[float, str]:
    if name == "azimuth_deg" and squeeze(text).startswith("omni"):
        return nan, ""
    if name == "bandwidth_mhz":
        for pattern, plain in _REWRITES:
            if match := re.fullmatch(pattern, text):
                text = match.expand(plain).replace("M RB", " MHz")
    return quantity(text, mark, FIELDS[name].large)


def _convert(name: str, column_unit: str, mark: str, text: str) -> float:
    spec = FIELDS[name]
    value, written = _quantity(name, mark, text)
    if isnan(value) or (value == 0 and isnan(spec.zero)):
        return nan
    if written and written not in spec.units:
        raise ValueError(f"is not in a unit of {name}")
    unit = spec.units.get(written or column_unit, Unit(""))
    value = unit.convert(value)
    if name == "bandwidth_mhz" and unit.label == "resource blocks":
        value = max(round(value, 1), 1.4)
    if not spec.low <= value <= spec.high:
        hint = ""
        if "tenths" in spec.units and spec.low <= value / 10 <= spec.high:
            hint = f"; if it is in 0.1°, pass --column {name.removesuffix('deg')}tenths=HEADER"
        raise ValueError(f"is outside the range of {name}, {spec.low:g} to {spec.high:g}{hint}")
    return round(value, 9)
