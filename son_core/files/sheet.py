"""Cell sheets: read as engineers have them, and written in the standard or the original form."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from son_core.antenna import OMNI_DEG
from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.files import sheet_fields, sheet_rows
from son_core.files.mapping import Choice, Mapper
from son_core.files.places import to_degrees
from son_core.files.sheet_antennas import read_antennas
from son_core.files.source import Source, Upload, name_of
from son_core.files.spellings import FIELDS, Unit, meanings
from son_core.files.table import Table, read_table
from son_core.files.values import is_blank, quantity, squeeze
from son_core.files.writing import csv_text
from son_core.network import Cells, Network, Pattern

MAX_CELLS = 500_000
TYPICAL = {"power_dbm": 46.0, "bandwidth_mhz": 10.0}  # for simulations only
OMNI_GAIN_DBI = 11.0
RANGES = (("tilt_min_deg", "tilt_max_deg"), ("power_min_dbm", "power_max_dbm"))
# The columns that move with each setting.
MOVING = {
    "tilt_deg": ("tilt_deg", "total_tilt_deg", "some_tilt_deg", "added_tilt_deg"),
    "power_dbm": ("power_dbm", "rs_power_dbm"),
}


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    cells: Cells
    patterns: tuple[Pattern, ...]
    origin_lat: float
    origin_lon: float
    choices: list[Choice]  # the column and the unit of each field
    warnings: list[str]  # what was assumed, left out or found doubtful
    unused: list[str]  # headers
    table: Table  # as it was read, with the rows that were left out
    rows: Ints  # each cell's row in it
    units: Mapping[str, tuple[int, Unit]]
    antenna_paths: list[Path | None]
    typical: Mapping[str, Bools]  # the cells for which each field of `TYPICAL` was filled in
    stated_bounds: Mapping[str, Bools]  # those for which each end of a range is given or assumed

    @property
    def notes(self) -> list[str]:
        """The choices and the warnings, a line each."""
        return [
            f"{field}: " + ", ".join(filter(None, [header and f"column {header!r}", unit]))
            for field, header, unit in self.choices
        ] + self.warnings

    def network(self, **given: Any) -> Network:
        """The network, with neighbours from geometry. Arguments set other fields of `Network`."""
        if "neighbours" not in given:
            from son_core.neighbours import find_neighbours

            given["neighbours"] = find_neighbours(self.cells, np.zeros((1, 2)))
        own = ("cells", "patterns", "origin_lat", "origin_lon")
        given = {"name": Path(self.name).stem} | {key: getattr(self, key) for key in own} | given
        return Network(**given)

    def standard_csv(self, folder: Path = Path()) -> str:
        """The standard form, for a file in `folder`, from where it finds the pattern files.

        Typical values are left blank, so that no plan takes them for the network's own.
        """
        paths = [os.path.relpath(path, folder) if path else "" for path in self.antenna_paths]
        columns: dict[str, Any] = {"antenna": np.array(paths)}
        for name, rows in self.typical.items():
            for blank in (name, *RANGES[1]) if name == "power_dbm" else (name,):
                if blank == name or blank not in self.units:
                    columns[blank] = np.where(rows, np.nan, getattr(self.cells, blank))
        return standard_csv(replace(self, cells=replace(self.cells, **columns)))

    def updated_csv(self, tilt_deg: Floats, power_dbm: Floats) -> str:
        """The sheet in its own columns and units, with new settings. NaN keeps a setting."""
        header, rows = list(self.table.header), self.table.rows
        mark = self.table.mark or "."
        for setting, new in (("tilt_deg", tilt_deg), ("power_dbm", power_dbm)):
            change = new - getattr(self.cells, setting)
            held = [(name, *self.units[name]) for name in MOVING[setting] if name in self.units]
            moved = np.flatnonzero(np.abs(change) > 1e-6)
            if len(moved) and not held:  # it was assumed
                header.append(setting)
                rows = [[*row, ""] for row in rows]
                held = [(setting, len(header) - 1, Unit(""))]
            for cell in moved:
                row = rows[self.rows[cell]]
                written = [entry for entry in held if not is_blank(row[entry[1]])]
                for name, column, unit in written:
                    old, own = quantity(row[column], self.table.mark, FIELDS[name].large)
                    value = FIELDS[name].units.get(own, unit).shift(old, change[cell])
                    row[column] = _typed(value, mark) + re.split(r"\d", row[column])[-1]
                if not written:
                    name, column, unit = held[0]
                    own_unit = setting.rpartition("_")[2].replace("dbm", "dBm")
                    is_own = unit == Unit(unit.label)
                    if name != setting:
                        raise InputError(
                            f"{self.name}, line {self.table.lines[self.rows[cell]]}: column "
                            f"{header[column]!r} is blank, so the new {setting} has no place"
                        )
                    row[column] = _typed(new[cell], mark) + ("" if is_own else f" {own_unit}")
        return csv_text(header, rows, self.table.separator.replace(" ", ","))


def read_sheet(
    source: Source,
    columns: Mapping[str, str] | None = None,
    assume: Mapping[str, str] | None = None,
    simulation: bool = False,
    *,
    join: Sequence[Source] = (),
    where: Mapping[str, str] | None = None,
    distinct: bool = False,
    worksheet: str | None = None,
) -> Sheet:
    """Read a cell sheet. The arguments are the options of `son cells`.

    Only a `simulation` may fill a missing power or bandwidth with a typical value.
    """
    table = read_table(source, _is_known, worksheet, MAX_CELLS)
    if not len(table):
        raise InputError(f"{table.name}: it has 0 rows, not 1 to {MAX_CELLS:,}")
    for other in join:
        table = sheet_rows.joined(table, read_table(other, _is_known))
    mapper = Mapper(table, columns or {}, assume or {})
    rows = np.flatnonzero(sheet_rows.chosen_rows(mapper, where or {}))
    mapper.table = table.take(rows)
    given, origin, typical = _required(mapper, simulation)
    repeats = _repeats(given)
    if repeats.any():
        advice = "they are left out" if distinct else "`son cells --distinct` leaves them out"
        mapper.warnings.append(
            f"{mapper.where(repeats)}: the same position, azimuth and carrier as an earlier "
            f"row, so the two would interfere fully; {advice}"
        )
    if distinct:
        rows, mapper.table = rows[~repeats], mapper.table.take(~repeats)
        given = {name: numbers[~repeats] for name, numbers in given.items()}
        typical = {name: filled[~repeats] for name, filled in typical.items()}
    folder = None if isinstance(source, Upload) else Path(source).parent
    antennas = read_antennas(mapper, folder, given["frequency_mhz"])
    cells = _cells(mapper, given, antennas.names, antennas.shapes)
    # Columns that were not needed for reading must still move with their setting.
    choices = [mapper.choices[name] for name in FIELDS if name in mapper.choices]
    for name in ("some_tilt_deg", "rs_power_dbm"):
        with suppress(InputError):
            mapper.numbers(name)
    used = {choice.header for choice in choices}
    return Sheet(
        name_of(source),
        cells,
        antennas.patterns,
        origin.origin_lat,
        origin.origin_lon,
        choices,
        mapper.warnings,
        [header for header in table.header if header and header not in used],
        table,
        rows,
        mapper.units,
        antennas.paths,
        typical,
        {name: _is_stated(mapper, name) for ends in RANGES for name in ends},
    )


def standard_csv(network: Network | Sheet) -> str:
    """The standard form: in degrees if the network has a place on the globe, else in metres."""
    cells = network.cells
    columns = vars(cells) | {"pci": np.where(cells.pci < 0, np.nan, cells.pci)}
    header = list(columns)
    if not np.isnan(network.origin_lat):
        lat, lon = to_degrees(network, cells.x_m, cells.y_m)
        columns |= {"x_m": lat.round(8), "y_m": lon.round(8)}
        header = [{"x_m": "lat", "y_m": "lon"}.get(name, name) for name in header]
    return csv_text(header, zip(*(column.tolist() for column in columns.values()), strict=True))


def _is_known(header: str) -> bool:
    return bool(meanings(header))


def _typed(value: float, mark: str) -> str:
    return f"{round(value, 4) + 0.0:.10g}".replace(".", mark)


def _required(
    mapper: Mapper, simulation: bool
) -> tuple[dict[str, Floats], sheet_fields.Origin, dict[str, Bools]]:
    """The fields that have no default. Only an omni's azimuth is left as NaN."""
    given, typical = {}, {}
    given["x_m"], given["y_m"], origin = sheet_fields.positions_m(mapper)
    given["azimuth_deg"] = mapper.filled("azimuth_deg") % 360.0
    given["tilt_deg"], given["mech_tilt_deg"] = sheet_fields.tilts_deg(mapper)
    given["height_m"] = mapper.filled("height_m")
    given["frequency_mhz"], bandwidth_mhz = sheet_fields.carriers_mhz(mapper)

    def or_typical(name: str, numbers: Floats) -> Floats:
        if not simulation or not (missing := np.isnan(numbers)).any():
            return numbers
        typical[name] = missing
        mapper.warnings.append(
            f"{name} is missing for {mapper.where(missing)}; the simulation uses a typical "
            f"{TYPICAL[name]:g} (change it with --assume {name}=VALUE)"
        )
        return np.where(missing, TYPICAL[name], numbers)

    given["bandwidth_mhz"] = or_typical("bandwidth_mhz", bandwidth_mhz)
    power_dbm = sheet_fields.powers_dbm(mapper, given["bandwidth_mhz"])
    given["power_dbm"] = or_typical("power_dbm", power_dbm)
    missing = {name: rows for name, numbers in given.items() if (rows := np.isnan(numbers)).any()}
    if not missing.get("azimuth_deg", np.zeros(1)).all() or "azimuth_deg" in mapper.choices:
        missing.pop("azimuth_deg", None)
    if "bandwidth_mhz" in missing and "rs_power_dbm" in mapper.choices:
        missing.pop("power_dbm", None)
    if missing:
        absent = [name for name, rows in missing.items() if rows.all()]
        aims = [f"{name[:-4]}s" for name in ("azimuth_deg", "tilt_deg") if name in absent]
        causes = [f"it has no {' or '.join(aims)}, so it cannot be tuned"] if aims else []
        causes += [f"no column gives {', '.join(absent)}"] if absent else []
        causes += [
            f"{name} is blank{' or 0' * bool(np.isnan(FIELDS[name].zero))} on {mapper.where(rows)}"
            for name, rows in missing.items()
            if name not in absent
        ]
        advice = "Pass " + " ".join(f"--assume {name}=VALUE" for name in missing)
        if absent:
            advice += f", or name a column with --column {absent[0]}=HEADER"
        for header in mapper.table.header if "tilt_deg" in absent else ():
            if squeeze(header).startswith("eleva"):  # of the beam, up or down, or of the ground
                advice += f'. If {header!r} is a downtilt, pass --column "tilt_deg={header}"'
        raise mapper.error(f"{'; '.join(causes)}. {advice}")
    return given, origin, typical


def _is_stated(mapper: Mapper, name: str) -> Bools:
    return np.asarray(np.isfinite(mapper.numbers(name)) | (name in mapper.assumed))


def _repeats(given: Mapping[str, Floats]) -> Bools:
    keys = np.column_stack([given[n] for n in ("x_m", "y_m", "azimuth_deg", "frequency_mhz")])
    _, first = np.unique(np.nan_to_num(keys, nan=-1.0), axis=0, return_index=True)
    return ~np.isin(np.arange(len(keys)), first)


def _cells(
    mapper: Mapper, given: dict[str, Floats], antenna: list[str], shapes: Mapping[str, Floats]
) -> Cells:
    sites = sheet_rows.site_ids(mapper, given["x_m"], given["y_m"])
    omni = np.isnan(given["azimuth_deg"])
    if omni.any():
        mapper.warnings.append(
            f"{mapper.where(omni)}: no azimuth, so it is taken as an omni, and locked unless "
            "the sheet says otherwise"
        )
    cells = Cells.of(
        sheet_rows.cell_ids(mapper, sites),
        **given | {"azimuth_deg": np.nan_to_num(given["azimuth_deg"])},
        site_id=sites,
        motor_id=sheet_rows.motor_ids(mapper, sites, given["x_m"], given["y_m"]),
        antenna=antenna,
        locked=omni,
    )
    cells = replace(cells, antenna_gain_dbi=np.where(omni, OMNI_GAIN_DBI, cells.antenna_gain_dbi))
    stated = {
        name: mapper.filled(name) for name in (*RANGES[0], *RANGES[1], "tilt_step_deg", "pci")
    }
    for name, measured in shapes.items():
        stated[name] = np.where(np.isnan(measured), mapper.filled(name), measured)
    stated["h_beamwidth_deg"][omni] = OMNI_DEG
    stated["locked"] = sheet_fields.locks(mapper)
    if (broken := stated["pci"] % 1 > 0).any():
        raise mapper.fault("pci", broken, "is not a whole number")
    columns: dict[str, Any] = dict(vars(cells))
    for name, numbers in stated.items():
        default = columns[name]
        columns[name] = np.where(np.isnan(numbers), default, numbers).astype(default.dtype)
    for low, high in RANGES:
        if (crossed := columns[low] > columns[high]).any():
            name = low if mapper.header(low) else high
            raise mapper.fault(name, crossed, f"puts {low} above {high}")
    return Cells(**columns)
