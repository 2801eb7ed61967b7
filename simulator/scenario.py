"""Scenarios: built in, read from a TOML file, or made of a cell sheet."""

import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from simulator import tables
from simulator.gain_maps import GainMaps, read_gain_maps
from simulator.mimo.table import Mimo
from son_core.errors import InputError
from son_core.files.msi import PatternFile, read_msi
from son_core.files.toml import read_toml, validated
from son_core.network import Network

FOLDER = Path(__file__).with_name("scenarios")
MAX_EVENTS = 20_000
MAX_BASES = 50
PATH_KEYS = (
    ("layout", "sheet"),
    ("layout", "join"),
    ("layout", "gain_maps"),
    ("antenna", "patterns"),
)


class Scenario(tables.Table):
    """A world to simulate. It holds the contents of the files it names, so it can be pickled."""

    name: str = "scenario"
    description: str = ""
    rounds: int = Field(200, ge=1, le=1_000_000)
    round_s: float = Field(0.1, ge=0.001, le=86_400)
    limits: Literal["simulation", "field", "live", "range"] = "simulation"
    layout: tables.Layout = tables.Layout()
    cells: tables.CellValues = tables.CellValues()
    antenna: tables.Antenna = tables.Antenna()
    reference: tables.Reference = tables.Reference()
    propagation: tables.Propagation = tables.Propagation()
    radio: tables.Radio = tables.Radio()
    users: tables.Users = tables.Users()
    traffic: tables.Traffic = tables.Traffic()
    reports: tables.Reporting = tables.Reporting()
    crowds: tuple[tables.Crowds, ...] = Field((), max_length=MAX_EVENTS)
    outages: tuple[tables.Outage, ...] = Field((), max_length=MAX_EVENTS)
    surges: tuple[tables.Surge, ...] = Field((), max_length=MAX_EVENTS)
    mimo: Mimo | None = None

    _source: str = PrivateAttr("scenario")
    _sheet: Network | None = PrivateAttr(None)
    _gain_maps: GainMaps | None = PrivateAttr(None)
    _patterns: tuple[PatternFile, ...] = PrivateAttr(())
    _notes: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(table.count for table in self.crowds) > MAX_EVENTS:
            raise ValueError(f"crowds: there are more than {MAX_EVENTS:,}")
        if self.layout.gain_maps and (self.antenna.patterns or self.antenna.model != "sheet"):
            raise ValueError("antenna: gain maps already hold the antennas' patterns")
        if self.traffic.varies_by_site and not self.users.pool:
            raise ValueError("traffic: site_variation and site_surges_per_week need users.pool")
        return self

    @property
    def source(self) -> str:
        """What error messages call it."""
        return self._source

    @property
    def sheet(self) -> Network | None:
        return self._sheet

    @property
    def gain_maps(self) -> GainMaps | None:
        return self._gain_maps

    @property
    def patterns(self) -> tuple[PatternFile, ...]:
        """The family of `antenna.patterns`."""
        return self._patterns

    @property
    def notes(self) -> tuple[str, ...]:
        """Lines to show the user: how the files were read and what was assumed."""
        return self._notes

    @property
    def cell_count(self) -> int:
        if self._sheet:
            return len(self._sheet.cells)
        if self._gain_maps:
            return len(self._gain_maps.sector_site)
        return 3 * self.layout.sites * len(self.layout.frequencies_mhz)

    def changed(self, **changes: Any) -> Self:
        """A checked copy: `changed(layout={"spacing_m": 800})` keeps the layout's other keys."""
        other = validated(type(self), _merged(self.model_dump(), changes), self.source)
        other._source = self._source
        other._patterns = self._patterns
        if other.antenna.patterns != self.antenna.patterns:
            other._read_patterns()
        if other._layout_files() == self._layout_files():
            other._sheet, other._gain_maps, other._notes = self._sheet, self._gain_maps, self._notes
        else:
            other._read_layout()
        return other

    def on_network(self, network: Network) -> Self:
        """A copy that takes its cells from `network`, as if from a sheet."""
        other = self.changed(name=network.name)
        other._sheet = network
        return other

    def _layout_files(self) -> object:
        keys = {"sheet", "columns", "assume", "where", "join", "distinct", "worksheet", "gain_maps"}
        return self.layout.model_dump(include=keys)

    def _read_layout(self) -> None:
        layout = self.layout
        if layout.sheet:
            from son_core.files.sheet import read_sheet

            sheet = read_sheet(
                layout.sheet,
                layout.columns,
                layout.assume,
                simulation=True,
                join=layout.join,
                where=layout.where,
                distinct=layout.distinct,
                worksheet=layout.worksheet,
            )
            self._sheet = sheet.network(name=self.name)
            self._notes = tuple(sheet.notes)
        if layout.gain_maps:
            self._gain_maps = read_gain_maps(Path(layout.gain_maps))

    def _read_patterns(self) -> None:
        self._patterns = tuple(map(read_msi, self.antenna.patterns))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_scenario(
    name_or_path: str | Path,
    columns: Mapping[str, str] = {},
    assume: Mapping[str, str] = {},
    where: Mapping[str, str] = {},
) -> Scenario:
    """A built-in name, a TOML file, gain maps or a cell sheet. The options help read a sheet."""
    source = str(name_or_path)
    scenario = validated(Scenario, _keys(source, Path(), ()), source)
    scenario._source = source
    scenario._read_patterns()
    if columns or assume or where:
        if not scenario.layout.sheet:
            raise InputError(f"{source}: --column, --assume and --where need a cell sheet")
        return scenario.changed(
            layout={"columns": dict(columns), "assume": dict(assume), "where": dict(where)}
        )
    scenario._read_layout()
    return scenario


def _keys(name: str, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    """The keys of a scenario, laid over those of its `base`."""
    names = built_in_names()
    path = FOLDER / f"{name}.toml" if name in names else folder / name
    if not os.path.isfile(path):  # noqa: PTH113  (`Path.is_file` raises on a long name)
        close = get_close_matches(name.lower(), names, n=1)
        hint = f"did you mean {close[0]}?" if close else f"built in are {', '.join(names)}"
        place = f"{seen[-1]}: base " if seen else ""
        raise InputError(f"{place}{name}: there is no such scenario or file; {hint}")
    if path.suffix.lower() != ".toml":
        kind = "gain_maps" if path.suffix.lower() == ".npz" else "sheet"
        return {"name": path.name.split(".")[0], "layout": {kind: str(path)}}
    if len(seen) > MAX_BASES:
        raise InputError(f"{seen[0]}: base: more than {MAX_BASES} files lie on one another")
    if any(path.samefile(other) for other in seen):
        raise InputError(f"{seen[-1]}: base: {name} leads back to this file")
    if not (given := read_toml(path)):
        raise InputError(f'{path}: it is empty; start with a line like base = "paper"')
    keys = {"name": path.stem, "description": ""} | given
    _anchor_paths(keys, path.parent)
    if "base" not in keys:
        return keys
    return _merged(_keys(str(keys.pop("base")), path.parent, (*seen, path)), keys)


def _anchor_paths(keys: dict[str, Any], folder: Path) -> None:
    """Make the paths in a file relative to that file. Wrong types are left to validation."""

    def anchored(value: object) -> object:
        if isinstance(value, list):
            return [anchored(item) for item in value]
        return str(folder / value) if value and isinstance(value, str) else value

    for table, key in PATH_KEYS:
        if isinstance(keys.get(table), dict) and key in keys[table]:
            keys[table][key] = anchored(keys[table][key])


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, Mapping) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
