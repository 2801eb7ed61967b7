"""Measurement reports, in the long form (a row for each cell heard) or the wide one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.files import times, values
from son_core.files.places import HasOrigin, to_degrees, to_metres
from son_core.files.report_cells import MAX_PCI, MAX_RANGE_M, UNKNOWN, UNSTATED, Directory
from son_core.files.report_columns import OPTION, ROW, Layout, layout_of, meaning
from son_core.files.source import Source, name_of
from son_core.files.spellings import LENGTH, meanings
from son_core.files.table import Table, read_parts
from son_core.files.writing import csv_text
from son_core.measurements import CELLS_PER_REPORT, Reports
from son_core.network import Cells

MAX_REPORT_BYTES = 2**31
MAX_READINGS = 2**25  # and rows
WEAKEST_DBM, STRONGEST_DBM = -156.0, -31.0
# A report, a cell and a level in 0.001 dB fit one integer, which sorts ten times faster.
_CELL_BITS, _LEVEL_BITS = 20, 17


class HasCells(HasOrigin, Protocol):
    @property
    def cells(self) -> Cells: ...


@dataclass(frozen=True, eq=False)
class ReportFile:
    name: str
    reports: Reports
    set_aside: dict[str, int]  # readings and positions, by cause
    notes: list[str]  # how the file was understood, a line each
    written_times: pa.DictionaryArray | None
    zone: tzinfo | None

    @cached_property
    def time_s(self) -> Floats:
        """NaN without a time. Read on demand, so that unclear dates stop only who needs them."""
        if self.written_times is None:
            return np.full(len(self.reports), np.nan)
        texts = list(map(values.clean, self.written_times.dictionary.to_pylist()))
        day_first, codes = times.day_comes_first(texts), self.written_times.indices.to_numpy()
        found = np.full(len(texts), np.nan)
        for code in np.unique(codes).tolist():
            try:
                found[code] = times.seconds(texts[code], self.zone, day_first)
            except ValueError as error:
                raise InputError(f"{self.name}: the time {texts[code][:60]!r} {error}") from None
        return np.asarray(found[codes])


def read_reports(
    source: Source,
    network: HasCells,
    columns: Mapping[str, str] | None = None,
    zone: tzinfo | None = UTC,
) -> ReportFile:
    """`columns` gives the headers of fields, and `zone` is that of times that state none."""
    named = set(map(values.squeeze, (columns or {}).values()))
    parts = read_parts(
        source,
        lambda header: bool(meaning(header)) or values.squeeze(header) in named,
        None,
        MAX_REPORT_BYTES,
    )
    first = next(parts)
    reader = _Reader(first, layout_of(first, columns or {}), network)
    reader.add(first)
    for part in parts:
        reader.add(part)
    return reader.finish(name_of(source), zone)


def reports_csv(network: HasCells, reports: Reports, time_s: Floats | None = None) -> str:
    """The standard form, in degrees if the network has a place on the globe."""
    report, slot = np.nonzero(reports.cell >= 0)
    shared = {"x_m": reports.x_m.round(2), "y_m": reports.y_m.round(2)}
    if not np.isnan(network.origin_lat):
        degrees = np.array(to_degrees(network, reports.x_m, reports.y_m)).round(7)
        shared = dict(
            zip(("lat", "lon"), np.where(np.isinf(degrees), np.nan, degrees), strict=True)
        )
    shared |= {} if (reports.weight == 1).all() else {"weight": reports.weight}
    shared |= {} if time_s is None else {"time": time_s}
    columns = {
        "report_id": report + 1,
        "cell_id": network.cells.cell_id[reports.cell[report, slot]],
        "rsrp_dbm": reports.rsrp_dbm[report, slot].round(3),
    } | {name: column[report] for name, column in shared.items()}
    return csv_text(list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))


class _Reader:
    """Turns each part of a file into small arrays, and those into reports."""

    def __init__(self, first: Table, layout: Layout, network: HasCells) -> None:
        self._name, self._header, self._network = first.name, first.header, network
        self._directory = Directory(network.cells)
        self._shared = {name: found[0] for name, found in layout[ROW].items()}
        self._slots = [fields for slot, fields in layout.items() if slot != ROW]
        self._axes = self._choose_axes()
        self._sites = layout[ROW].get("site_id", [])
        self._namings = [self._choose_naming(first, fields) for fields in self._slots]
        self._kept: dict[str, list[Any]] = defaultdict(list)
        self._set_aside: Counter[str] = Counter()
        self._row_count = self._reading_count = 0
        self._stranger = ""

    def add(self, table: Table) -> None:
        kept, usable = self._kept, np.zeros(len(table), dtype=bool)
        server_carrier = None
        for fields, naming in zip(self._slots, self._namings, strict=True):
            rsrp = _numbers(table, fields["rsrp_dbm"][0], large=False, unit="dbm")
            cell, pci = self._cells(table, naming), np.full(len(table), np.nan)
            if "pci" in fields:
                pci = _numbers(table, fields["pci"][0])
            carrier = self._carriers(table, fields)
            if server_carrier is None:
                server_carrier = carrier
            stated = (cell != UNSTATED) | ~np.isnan(pci) | (len(self._slots) == 1)
            possible = (rsrp >= WEAKEST_DBM) & (rsrp <= STRONGEST_DBM)
            self._set_aside["placeholder"] += int((stated & np.isnan(rsrp)).sum())
            self._set_aside["impossible"] += int((~possible & ~np.isnan(rsrp)).sum())
            if naming and not self._stranger and (unknown := possible & (cell == UNKNOWN)).any():
                self._stranger = table.columns[naming[-1]][int(unknown.argmax())].as_py()[:60]
            pci = np.where((pci >= 0) & (pci <= MAX_PCI) & (pci == pci.round()), pci, UNKNOWN)
            carrier = np.where(carrier == UNSTATED, server_carrier, carrier)
            (rows,) = np.nonzero(possible)
            kept["row"].append((rows + self._row_count).astype(np.int32))
            kept["level"].append(np.rint((STRONGEST_DBM - rsrp[rows]) * 1000).astype(np.int32))
            kept["cell"].append(cell[rows].astype(np.int32))
            kept["pci"].append(pci[rows].astype(np.int16))
            kept["carrier"].append(carrier[rows].astype(np.int32))
            usable |= possible
            self._reading_count += len(rows)
        self._row_count += len(table)
        if max(self._row_count, self._reading_count) > MAX_READINGS:
            raise InputError(f"{self._name}: it has over {MAX_READINGS:,} readings; split it")
        for name in ("report_id", "time"):
            if name in self._shared:
                kept[name].append(table.columns[self._shared[name]].dictionary_encode())
        if (column := self._shared.get("report_id")) is not None:
            blank = usable & (pc.binary_length(table.columns[column]).to_numpy() == 0)
            if blank.any():
                raise table.fault(blank, column, "is blank; every row needs its report")
        for axis, name in zip(("north", "east"), self._axes, strict=False):
            kept[axis].append(np.where(usable, self._coordinates(table, name), np.nan))
        if (column := self._shared.get("weight")) is not None:
            weight = np.where(usable, _numbers(table, column), np.nan)
            if (bad := (weight < 0) | np.isinf(weight)).any():
                raise table.fault(bad, column, "is not a weight: a clear number, 0 or more")
            kept["weight"].append(weight)

    def finish(self, name: str, zone: tzinfo | None) -> ReportFile:
        report_of_row, ids = np.arange(self._row_count), None
        if "report_id" in self._shared:
            report_of_row, ids = self._coded("report_id")
        count = self._row_count if ids is None else len(ids)
        shared = partial(self._per_report, report_of_row, count, ids)
        x_m, y_m = self._metres(shared("north", "positions"), shared("east", "positions"))
        weight = shared("weight", "weights")
        weight[np.isnan(weight)] = 1.0 if np.isnan(weight).all() else np.nanmean(weight)

        report = report_of_row[self._whole("row")].astype(np.int64)
        level, cell = self._whole("level"), self._whole("cell")
        self._resolve_pcis(report, level, cell, x_m, y_m)
        known = cell >= 0
        self._set_aside["unknown_cell"] += int((~known).sum())
        heard, cells, rsrp_dbm = self._strongest(report[known], cell[known], level[known])
        x_m, y_m = self._near_their_cells(x_m[heard], y_m[heard], cells[:, 0])
        reports = Reports(x_m, y_m, weight[heard], cells, rsrp_dbm)

        written = None
        if "time" in self._shared:
            codes, texts = self._coded("time")
            given = pc.binary_length(texts).to_numpy()[codes] > 0
            code = np.zeros(count, dtype=np.int32)
            code[report_of_row] = codes
            code[report_of_row[given]] = codes[given]
            written = pa.DictionaryArray.from_arrays(code[heard], texts)
        set_aside = dict(+self._set_aside)
        if set_aside and not len(reports):
            raise InputError(f"{name}: no reading is usable: {self._causes()}")
        return ReportFile(name, reports, set_aside, self._notes(reports), written, zone)

    def _choose_axes(self) -> tuple[str, ...]:
        """The fields that give north and east, in the same terms as the sheet's."""
        has_degrees, has_metres = "lat" in self._shared, "x_m" in self._shared
        on_globe = not np.isnan(self._network.origin_lat)
        if has_degrees if on_globe else has_metres:
            return ("lat", "lon") if on_globe else ("y_m", "x_m")
        if has_degrees or has_metres:
            ours, theirs = ("x and y", "degrees") if on_globe else ("degrees", "metres")
            raise InputError(
                f"{self._name}: its positions are in {ours} and the cell sheet's in {theirs}; give "
                f"both the same, or name the columns with {OPTION} lat=HEADER and so on"
            )
        return ()

    def _choose_naming(self, table: Table, fields: dict[str, list[int]]) -> tuple[int, ...]:
        """The column, or the site's and the cell's, that names most of the sheet's cells."""
        own = fields.get("cell_id", [])
        namings = [(c,) for c in own] + [(site, c) for site in self._sites for c in own]
        if len(namings) < 2:
            return namings[0] if namings else ()
        return max(namings, key=lambda naming: int((self._cells(table, naming) >= 0).sum()))

    def _cells(self, table: Table, naming: tuple[int, ...]) -> Ints:
        if not naming:
            return np.full(len(table), UNSTATED)
        texts = [table.columns[column] for column in naming]
        joined = texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, "-")
        return _looked_up(joined, self._directory.cell)

    def _carriers(self, table: Table, fields: dict[str, list[int]]) -> Ints:
        for name in ("earfcn", "frequency_mhz"):
            if name in fields:
                find = partial(
                    self._directory.carrier_of, is_channel=name == "earfcn", mark=table.mark
                )
                return _looked_up(table.columns[fields[name][0]], find)
        return np.full(len(table), UNSTATED)

    def _coordinates(self, table: Table, name: str) -> Floats:
        column = self._shared[name]
        if name in ("lat", "lon"):
            return table.loose_numbers(column, partial(values.degrees, axis=name))
        match = meanings(table.header[column]).get(name)
        unit = (match and match.unit) or "m"
        return _numbers(table, column, unit=unit) * LENGTH[unit].scale

    def _whole(self, name: str) -> NDArray[Any]:
        return np.concatenate(self._kept.pop(name))

    def _coded(self, name: str) -> tuple[NDArray[Any], pa.Array]:
        coded = pa.chunked_array(self._kept.pop(name)).combine_chunks()
        return coded.indices.to_numpy(), coded.dictionary

    def _per_report(self, report: Ints, count: int, ids: pa.Array, name: str, noun: str) -> Floats:
        """The value that a report's rows agree on. Some of them may leave it blank."""
        shared = np.full(count, np.nan)
        if name in self._kept:
            by_row = self._whole(name)
            given = ~np.isnan(by_row)
            report, by_row = report[given], by_row[given]
            shared[report] = by_row
            if (differs := shared[report] != by_row).any():
                raise InputError(
                    f"{self._name}: report {ids[report[differs.argmax()]].as_py()[:60]!r} has two "
                    f"{noun}; a report_id must be unique in its file, so keep files apart"
                )
        return shared

    def _metres(self, north: Floats, east: Floats) -> tuple[Floats, Floats]:
        """NaN where no position is given, and infinite where it is not a place."""
        absent = np.isnan(north) | np.isnan(east)
        if "lat" in self._axes:
            absent |= (north == 0) & (east == 0)
            east, north = to_metres(self._network, north, east)
        wrong = ~(np.abs(east) + np.abs(north) < 1e9)
        x_m, y_m = (np.select([absent, wrong], [np.nan, np.inf], axis) for axis in (east, north))
        return x_m, y_m

    def _resolve_pcis(
        self, report: Ints, level: Ints, cell: Ints, x_m: Floats, y_m: Floats
    ) -> None:
        """Fill in `cell`. A report's strongest named cell stands in for a place or a carrier."""
        pci, carrier, directory = self._whole("pci"), self._whole("carrier"), self._directory
        # A name that is not the sheet's is a foreign cell, unless no name at all is the sheet's.
        (rows,) = np.nonzero((pci >= 0) & (cell == UNSTATED if (cell >= 0).any() else cell < 0))
        if not len(rows):
            return
        if (directory.cells.pci < 0).all():
            raise InputError(f"{self._name}: it names cells by PCI, and the cell sheet has none")
        named, none = cell >= 0, np.iinfo(np.int64).max
        best = np.full(len(x_m), none)
        np.minimum.at(
            best, report[named], level[named].astype(np.int64) << _CELL_BITS | cell[named]
        )
        has_server, server = best < none, np.where(best < none, best % 2**_CELL_BITS, 0)
        x_m, y_m = (
            np.select([np.isfinite(own), has_server], [own, of_cell[server]], np.nan)
            for own, of_cell in ((x_m, directory.cells.x_m), (y_m, directory.cells.y_m))
        )
        only = 0 if len(directory.frequency_mhz) == 1 else UNKNOWN
        usual = np.where(has_server, directory.carrier[server], only)
        for some in np.array_split(rows, len(rows) // 2**21 + 1):  # to bound the memory
            of = report[some]
            meant = np.where(carrier[some] == UNSTATED, usual[of], carrier[some])
            cell[some] = directory.nearest(pci[some], meant, x_m[of], y_m[of])

    def _strongest(self, report: Ints, cell: Ints, level: Ints) -> tuple[Ints, Ints, Floats]:
        """The reports that heard a cell, with their cells and levels, strongest first."""
        keys = (report << _CELL_BITS | cell) << _LEVEL_BITS | level
        keys.sort()
        once = np.diff(keys >> _LEVEL_BITS, prepend=-1) > 0
        self._set_aside["repeated"] += int((~once).sum())
        pair, level = np.divmod(keys[once], 2**_LEVEL_BITS)
        keys = (pair >> _CELL_BITS << _LEVEL_BITS | level) << _CELL_BITS | pair % 2**_CELL_BITS
        keys.sort()
        report = keys >> (_CELL_BITS + _LEVEL_BITS)
        starts = np.flatnonzero(np.diff(report, prepend=-1))
        slots = np.arange(CELLS_PER_REPORT)
        empty = slots >= np.diff(starts, append=len(keys))[:, None]
        level, cell = np.divmod(keys.take(starts[:, None] + slots, mode="clip"), 2**_CELL_BITS)
        rsrp_dbm = (STRONGEST_DBM * 1000 - level % 2**_LEVEL_BITS) / 1000
        cell[empty], rsrp_dbm[empty] = -1, np.nan
        return report[starts], cell, rsrp_dbm

    def _near_their_cells(self, x_m: Floats, y_m: Floats, server: Ints) -> tuple[Floats, Floats]:
        cells = self._network.cells
        far = np.hypot(x_m - cells.x_m[server], y_m - cells.y_m[server]) > MAX_RANGE_M
        if 2 * far.sum() > (~np.isnan(x_m)).sum():
            headers = " and ".join(repr(self._header[self._shared[name]]) for name in self._axes)
            raise InputError(
                f"{self._name}: most positions in {headers} are unreadable or over "
                f"{MAX_RANGE_M / 1000:.0f} km from the cell heard; are the columns swapped?"
            )
        self._set_aside["position"] += int(far.sum())
        return np.where(far, np.nan, x_m), np.where(far, np.nan, y_m)

    def _causes(self) -> str:
        words = {
            "placeholder": "without an RSRP",
            "impossible": f"with an RSRP that is not from {WEAKEST_DBM:g} to {STRONGEST_DBM:g} dBm",
            "unknown_cell": "of cells that are not in the sheet"
            + f", such as {self._stranger!r}" * bool(self._stranger),
            "repeated": "that repeat a cell within a report",
            "position": "positions that are unreadable or far from the cell heard",
        }
        return "; ".join(f"{count:,} {words[cause]}" for cause, count in (+self._set_aside).items())

    def _notes(self, reports: Reports) -> list[str]:
        unplaced = int(np.isnan(reports.x_m).sum())
        notes = [f"{self._name}: {len(reports):,} reports"]
        if unplaced:
            notes.append(f"{unplaced:,} have no position, so they inform power but not tilt")
        if causes := self._causes():
            notes.append(f"set aside: {causes}")
        used = {c for fields in self._slots for found in fields.values() for c in found}
        used |= set(self._shared.values())
        if unused := [header for c, header in enumerate(self._header) if header and c not in used]:
            notes.append(f"columns not used: {', '.join(unused[:40])}")
        return notes


def _numbers(table: Table, column: int, large: bool = True, unit: str = "") -> Floats:
    return table.loose_numbers(column, lambda text: values.number(text, table.mark, large, unit))


def _looked_up(texts: pa.Array, find: Callable[[str], int]) -> Ints:
    coded = texts.dictionary_encode()
    found = [find(values.clean(text)) for text in coded.dictionary.to_pylist()]
    return np.asarray(np.array(found, dtype=np.int64)[coded.indices.to_numpy()])
