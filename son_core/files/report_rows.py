"""Turns each part of a report file into small arrays, so that its text need not be kept."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.files import values
from son_core.files.report_cells import MAX_PCI, UNKNOWN, UNSTATED, Directory
from son_core.files.report_columns import OPTION, ROW, Layout
from son_core.files.spellings import LENGTH, meanings
from son_core.files.table import Table

MAX_READINGS = 2**25  # and rows
WEAKEST_DBM, STRONGEST_DBM = -156.0, -31.0


class Rows:
    """Gathers arrays by name.

    For each reading: `row`, `level` (in 0.001 dB below the strongest possible), `cell`, `pci` and
    `carrier`. For each row, where the file has them: `report_id`, `time`, `north`, `east` and
    `weight`.
    """

    def __init__(self, first: Table, layout: Layout, directory: Directory, on_globe: bool) -> None:
        self.name, self.header, self.directory = first.name, first.header, directory
        self.shared = {name: found[0] for name, found in layout[ROW].items()}
        self.slots = [fields for slot, fields in layout.items() if slot != ROW]
        self.axes = self._choose_axes(on_globe)
        self.count = 0
        self.set_aside: Counter[str] = Counter()
        self.stranger = ""  # a cell that is not in the sheet
        sites = layout[ROW].get("site_id", [])
        self._namings = [self._choose_naming(first, fields, sites) for fields in self.slots]
        self._kept: dict[str, list[Any]] = defaultdict(list)

    def add(self, table: Table) -> None:
        kept, usable = self._kept, self._add_readings(table)
        self.count += len(table)
        if max(self.count, sum(map(len, kept["row"]))) > MAX_READINGS:
            raise InputError(f"{self.name}: it has over {MAX_READINGS:,} readings; split it")
        for name in {"report_id", "time"} & set(self.shared):
            kept[name].append(table.columns[self.shared[name]].dictionary_encode())
        if (column := self.shared.get("report_id")) is not None:
            blank = usable & (pc.binary_length(table.columns[column]).to_numpy() == 0)
            if blank.any():
                raise table.fault(blank, column, "is blank; every row needs its report")
        for axis, name in zip(("north", "east"), self.axes, strict=False):
            kept[axis].append(np.where(usable, self._coordinates(table, name), np.nan))
        if (column := self.shared.get("weight")) is not None:
            weight = np.where(usable, _numbers(table, column), np.nan)
            if (bad := (weight < 0) | np.isinf(weight)).any():
                raise table.fault(bad, column, "is not a weight: a clear number, 0 or more")
            kept["weight"].append(weight)

    def __contains__(self, name: str) -> bool:
        return name in self._kept

    def pop(self, name: str) -> NDArray[Any]:
        return np.concatenate(self._kept.pop(name))

    def pop_texts(self, name: str) -> tuple[pa.Array, NDArray[Any]]:
        """The different texts, and which of them each row has."""
        coded = pa.chunked_array(self._kept.pop(name)).combine_chunks()
        return coded.dictionary, coded.indices.to_numpy()

    def _add_readings(self, table: Table) -> Bools:
        """Returns which rows have one."""
        kept, usable = self._kept, np.zeros(len(table), dtype=bool)
        carriers = [self._carriers(table, fields) for fields in self.slots]
        for fields, naming, carrier in zip(self.slots, self._namings, carriers, strict=True):
            rsrp = _numbers(table, fields["rsrp_dbm"][0], large=False, unit="dbm")
            cell = self._cells(table, naming)
            pci = (
                _numbers(table, fields["pci"][0]) if "pci" in fields else np.full(len(cell), np.nan)
            )
            stated = (cell != UNSTATED) | ~np.isnan(pci) | (len(self.slots) == 1)
            possible = (rsrp >= WEAKEST_DBM) & (rsrp <= STRONGEST_DBM)
            self.set_aside["placeholder"] += int((stated & np.isnan(rsrp)).sum())
            self.set_aside["impossible"] += int((~possible & ~np.isnan(rsrp)).sum())
            if not self.stranger and (unknown := possible & (cell == UNKNOWN)).any():
                self.stranger = table.columns[naming[-1]][int(unknown.argmax())].as_py()[:60]
            pci = np.where((pci >= 0) & (pci <= MAX_PCI) & (pci == pci.round()), pci, UNKNOWN)
            carrier = np.where(carrier == UNSTATED, carriers[0], carrier)
            (rows,) = np.nonzero(possible)
            kept["row"].append((rows + self.count).astype(np.int32))
            kept["level"].append(np.rint((STRONGEST_DBM - rsrp[rows]) * 1000).astype(np.int32))
            kept["cell"].append(cell[rows].astype(np.int32))
            kept["pci"].append(pci[rows].astype(np.int16))
            kept["carrier"].append(carrier[rows].astype(np.int32))
            usable |= possible
        return usable

    def _choose_axes(self, on_globe: bool) -> tuple[str, ...]:
        """The fields that give north and east, in the same terms as the sheet's."""
        has_degrees, has_metres = "lat" in self.shared, "x_m" in self.shared
        if has_degrees if on_globe else has_metres:
            return ("lat", "lon") if on_globe else ("y_m", "x_m")
        if has_degrees or has_metres:
            ours, theirs = ("x and y", "degrees") if on_globe else ("degrees", "metres")
            raise InputError(
                f"{self.name}: its positions are in {ours} and the cell sheet's in {theirs}; give "
                f"both the same, or name the columns with {OPTION} lat=HEADER and so on"
            )
        return ()

    def _choose_naming(
        self, table: Table, fields: dict[str, list[int]], sites: list[int]
    ) -> tuple[int, ...]:
        """The column, or the site's and the cell's, that names most of the sheet's cells."""
        own = fields.get("cell_id", [])
        namings = [(c,) for c in own] + [(site, c) for site in sites for c in own]
        if len(namings) < 2:
            return namings[0] if namings else ()
        return max(namings, key=lambda naming: int((self._cells(table, naming) >= 0).sum()))

    def _cells(self, table: Table, naming: tuple[int, ...]) -> Ints:
        if not naming:
            return np.full(len(table), UNSTATED)
        *site, own = (table.columns[column] for column in naming)
        if site:
            own = pc.if_else(pc.equal(own, ""), own, pc.binary_join_element_wise(*site, own, "-"))
        return _looked_up(own, self.directory.cell)

    def _carriers(self, table: Table, fields: dict[str, list[int]]) -> Ints:
        for name in ("earfcn", "frequency_mhz"):
            if name in fields:
                find = partial(self.directory.carrier_of, name == "earfcn", table.mark)
                return _looked_up(table.columns[fields[name][0]], find)
        return np.full(len(table), UNSTATED)

    def _coordinates(self, table: Table, name: str) -> Floats:
        column = self.shared[name]
        if name in ("lat", "lon"):
            return table.loose_numbers(column, partial(values.degrees, axis=name))
        match = meanings(table.header[column]).get(name)
        unit = (match and match.unit) or "m"
        return _numbers(table, column, unit=unit) * LENGTH[unit].scale


def _numbers(table: Table, column: int, large: bool = True, unit: str = "") -> Floats:
    return table.loose_numbers(column, lambda text: values.number(text, table.mark, large, unit))


def _looked_up(texts: pa.Array, find: Callable[[str], int]) -> Ints:
    coded = texts.dictionary_encode()
    found = [find(values.clean(text)) for text in coded.dictionary.to_pylist()]
    return np.asarray(np.array(found, dtype=np.int64)[coded.indices.to_numpy()])
