"""Measurement reports, in the long form (a row for each cell heard) or the wide one."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.files import times, values
from son_core.files.places import HasOrigin, to_degrees, to_metres
from son_core.files.report_cells import MAX_RANGE_M, UNKNOWN, UNSTATED, Directory
from son_core.files.report_columns import OPTION, layout_of, meaning
from son_core.files.report_rows import STRONGEST_DBM, WEAKEST_DBM, Rows
from son_core.files.source import Source
from son_core.files.table import read_parts
from son_core.files.writing import csv_text
from son_core.measurements import CELLS_PER_REPORT, Reports
from son_core.network import Cells

MAX_REPORT_BYTES = 2**31
# A report, a cell and a level in 0.001 dB fit one integer, which sorts ten times faster.
_CELL_BITS, _LEVEL_BITS = 20, 17
_CELL_MASK, _LEVEL_MASK = 2**_CELL_BITS - 1, 2**_LEVEL_BITS - 1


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

    def required(self) -> Reports:
        """For a plan. Only in a stream of files is one without reports ordinary."""
        if not self.reports:
            raise InputError(f"{self.name}: it holds no reports")
        return self.reports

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
    on_globe = not np.isnan(network.origin_lat)
    rows = Rows(first, layout_of(first, columns or {}), Directory(network.cells), on_globe)
    for part in chain([first], parts):
        rows.add(part)
    return _assembled(rows, network, zone)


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


def _assembled(rows: Rows, network: HasCells, zone: tzinfo | None) -> ReportFile:
    ids, report_of_row = None, np.arange(rows.count)
    if "report_id" in rows:
        ids, report_of_row = rows.pop_texts("report_id")
    count = rows.count if ids is None else len(ids)
    north, east, weight = (
        _per_report(rows, name, report_of_row, count, ids) for name in ("north", "east", "weight")
    )
    x_m, y_m = _metres(network, north, east)
    weight[np.isnan(weight)] = 1.0 if np.isnan(weight).all() else np.nanmean(weight)

    report, level, cell = report_of_row[rows.pop("row")], rows.pop("level"), rows.pop("cell")
    _resolve_pcis(rows, report, level, cell, x_m, y_m)
    known = cell >= 0
    keys = ((report.astype(np.int64) << _CELL_BITS | cell) << _LEVEL_BITS | level)[known]
    del report, level, cell
    keys = _strongest_first(keys)
    rows.set_aside["unknown_cell"] += len(known) - int(known.sum())
    rows.set_aside["repeated"] += int(known.sum()) - len(keys)
    heard, cells, rsrp_dbm = _unpacked(keys)
    x_m, y_m = _near_their_cells(rows, x_m[heard], y_m[heard], cells[:, 0])
    reports = Reports(x_m, y_m, weight[heard], cells, rsrp_dbm)
    if +rows.set_aside and not len(reports):
        raise InputError(f"{rows.name}: no reading is usable: {_causes(rows)}")

    written = None
    if "time" in rows:
        texts, codes = rows.pop_texts("time")
        given = (pc.binary_length(texts).to_numpy() > 0)[codes]
        code = np.zeros(count, dtype=np.int32)
        code[report_of_row] = codes
        code[report_of_row[given]] = codes[given]
        written = pa.DictionaryArray.from_arrays(code[heard], texts)
    notes = _notes(rows, reports)
    return ReportFile(rows.name, reports, dict(+rows.set_aside), notes, written, zone)


def _per_report(rows: Rows, name: str, report: Ints, count: int, ids: pa.Array) -> Floats:
    """The value that a report's rows agree on. Some of them may leave it blank."""
    shared = np.full(count, np.nan)
    if name in rows:
        by_row = rows.pop(name)
        given = ~np.isnan(by_row)
        report, by_row = report[given], by_row[given]
        shared[report] = by_row
        if (differs := shared[report] != by_row).any():
            raise InputError(
                f"{rows.name}: report {ids[report[differs.argmax()]].as_py()[:60]!r} has two "
                f"{'weights' if name == 'weight' else 'positions'}; "
                "a report_id must be unique within its file"
            )
    return shared


def _metres(network: HasCells, north: Floats, east: Floats) -> tuple[Floats, Floats]:
    """NaN where no position is given, and infinite where it is not a place."""
    absent = np.isnan(north) | np.isnan(east)
    if not np.isnan(network.origin_lat):
        absent |= (north == 0) & (east == 0)
        east, north = to_metres(network, north, east)
    wrong = ~((np.abs(east) < 1e9) & (np.abs(north) < 1e9))
    x_m, y_m = (np.select([absent, wrong], [np.nan, np.inf], axis) for axis in (east, north))
    return x_m, y_m


def _resolve_pcis(
    rows: Rows, report: Ints, level: Ints, cell: Ints, x_m: Floats, y_m: Floats
) -> None:
    """Fill in `cell`. A report's strongest named cell stands in for a place or a carrier."""
    pci, carrier, directory = rows.pop("pci"), rows.pop("carrier"), rows.directory
    named, cells = cell >= 0, directory.cells
    # A name that is not the sheet's is a foreign cell, unless no name at all is the sheet's.
    (asked,) = np.nonzero((pci >= 0) & (cell == UNSTATED if named.any() else ~named))
    if not len(asked):
        return
    only = 0 if len(directory.frequency_mhz) == 1 else UNKNOWN
    if (cells.pci < 0).all():
        raise InputError(f"{rows.name}: it names cells by PCI, and the cell sheet has no PCIs")
    if only == UNKNOWN and not named.any() and (carrier == UNSTATED).all():
        raise InputError(
            f"{rows.name}: it names cells by PCI alone, and the network has several carriers; "
            f"name the carrier's column with {OPTION} earfcn=HEADER"
        )
    none = np.iinfo(np.int64).max
    best = np.full(len(x_m), none)
    np.minimum.at(best, report[named], level[named].astype(np.int64) << _CELL_BITS | cell[named])
    has_server, server = best < none, np.where(best < none, best % 2**_CELL_BITS, 0)
    x_m, y_m = (
        np.select([np.isfinite(own), has_server], [own, of_cell[server]], np.nan)
        for own, of_cell in ((x_m, cells.x_m), (y_m, cells.y_m))
    )
    usual = np.where(has_server, directory.carrier[server], only)
    for some in np.array_split(asked, len(asked) // 2**21 + 1):  # to bound the memory
        of = report[some]
        meant = np.where(carrier[some] == UNSTATED, usual[of], carrier[some])
        cell[some] = directory.nearest(pci[some], meant, x_m[of], y_m[of])


def _strongest_first(keys: Ints) -> Ints:
    """From (report, cell, level) to sorted (report, level, cell), with each cell once."""
    keys.sort()
    keys = keys[np.diff(keys >> _LEVEL_BITS, prepend=-1) > 0]
    level, cell = keys & _LEVEL_MASK, keys >> _LEVEL_BITS & _CELL_MASK
    keys &= -1 << _LEVEL_BITS + _CELL_BITS
    keys |= level << _CELL_BITS | cell
    keys.sort()
    return keys


def _unpacked(keys: Ints) -> tuple[Ints, Ints, Floats]:
    """The reports that heard a cell, with their strongest cells and levels."""
    report = keys >> _LEVEL_BITS + _CELL_BITS
    starts = np.flatnonzero(np.diff(report, prepend=-1))
    slots = np.arange(CELLS_PER_REPORT)
    empty = slots >= np.diff(starts, append=len(keys))[:, None]
    cell = keys.take(starts[:, None] + slots, mode="clip")
    rsrp_dbm = (STRONGEST_DBM * 1000 - (cell >> _CELL_BITS & _LEVEL_MASK)) / 1000
    cell &= _CELL_MASK
    cell[empty], rsrp_dbm[empty] = -1, np.nan
    return report[starts], cell, rsrp_dbm


def _near_their_cells(rows: Rows, x_m: Floats, y_m: Floats, server: Ints) -> tuple[Floats, Floats]:
    cells = rows.directory.cells
    far = np.hypot(x_m - cells.x_m[server], y_m - cells.y_m[server]) > MAX_RANGE_M
    if 2 * far.sum() > (~np.isnan(x_m)).sum():
        headers = " and ".join(repr(rows.header[rows.shared[name]]) for name in rows.axes)
        raise InputError(
            f"{rows.name}: most positions in {headers} are unreadable or over "
            f"{MAX_RANGE_M / 1000:.0f} km from the cell heard; are the columns swapped?"
        )
    rows.set_aside["position"] += int(far.sum())
    return np.where(far, np.nan, x_m), np.where(far, np.nan, y_m)


def _causes(rows: Rows) -> str:
    words = {
        "placeholder": "without an RSRP",
        "impossible": f"with an RSRP that is not from {WEAKEST_DBM:g} to {STRONGEST_DBM:g} dBm",
        "unknown_cell": "of an unknown cell"
        + f" (such as {rows.stranger!r})" * bool(rows.stranger),
        "repeated": "of a cell that is in the report already",
        "position": "with a position that is unreadable or far from the cell heard",
    }
    return "; ".join(f"{count:,} {words[cause]}" for cause, count in (+rows.set_aside).items())


def _notes(rows: Rows, reports: Reports) -> list[str]:
    notes = [f"{rows.name}: {len(reports):,} reports"]
    if unplaced := int(np.isnan(reports.x_m).sum()):
        notes.append(f"reports without a position, which inform power but not tilt: {unplaced:,}")
    if causes := _causes(rows):
        notes.append(f"readings set aside: {causes}")
    used = {column for fields in rows.slots for found in fields.values() for column in found}
    used |= set(rows.shared.values())
    if unused := [name for column, name in enumerate(rows.header) if name and column not in used]:
        notes.append(f"columns not used: {', '.join(unused[:40])}")
    return notes
