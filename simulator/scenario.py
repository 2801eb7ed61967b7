"""Scenarios: built in, read from a TOML file, or made of a cell sheet."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr

from simulator import tables
from simulator.gain_maps import GainMaps, read_gain_maps
from simulator.mimo.table import Mimo
from son_core.errors import InputError
from son_core.files.toml import read_toml, validated
from son_core.network import Network, Pattern

FOLDER = Path(__file__).with_name("scenarios")


class Scenario(tables.Table):
    """A world to simulate. It holds the contents of the files it names, so it can be pickled."""

    name: str = "scenario"
    description: str = ""
    rounds: int = Field(200, ge=1)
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
    crowds: tuple[tables.Crowds, ...] = ()
    outages: tuple[tables.Outage, ...] = ()
    surges: tuple[tables.Surge, ...] = ()
    mimo: Mimo | None = None

    _source: str = PrivateAttr("scenario")
    _sheet: Network | None = PrivateAttr(None)
    _gain_maps: GainMaps | None = PrivateAttr(None)
    _patterns: tuple[Pattern, ...] = PrivateAttr(())
    _notes: tuple[str, ...] = PrivateAttr(())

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
    def patterns(self) -> tuple[Pattern, ...]:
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
        if other._files() == self._files():
            other._sheet, other._gain_maps = self._sheet, self._gain_maps
            other._patterns, other._notes = self._patterns, self._notes
        else:
            other._read_files()
        return other

    def on_network(self, network: Network) -> Self:
        """A copy that takes its cells from `network`, as if from a sheet."""
        other = self.changed(name=network.name)
        other._sheet = network
        return other

    def _files(self) -> object:
        layout = self.layout
        return layout.sheet, layout.columns, layout.assume, layout.gain_maps, self.antenna.patterns

    def _read_files(self) -> None:
        layout = self.layout
        if layout.sheet:
            from son_core.files.sheet import read_sheet

            sheet = read_sheet(layout.sheet, layout.columns, layout.assume, simulation=True)
            self._sheet = sheet.network(name=self.name)
            self._notes = (*sheet.notes, *sheet.warnings)
        if layout.gain_maps:
            self._gain_maps = read_gain_maps(Path(layout.gain_maps))


def built_in_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_scenario(
    name_or_path: str | Path, columns: Mapping[str, str] = {}, assume: Mapping[str, str] = {}
) -> Scenario:
    """A built-in name, a TOML file or a cell sheet. `columns` and `assume` help read a sheet."""
    source = str(name_or_path)
    scenario = validated(Scenario, _keys(source, Path(), ()), source)
    scenario._source = source
    if columns or assume:
        if not scenario.layout.sheet:
            raise InputError(f"{source}: --column and --assume need a cell sheet, and it has none")
        return scenario.changed(layout={"columns": dict(columns), "assume": dict(assume)})
    scenario._read_files()
    return scenario


def _keys(name: str, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    """The keys of a scenario, laid over those of its `base`."""
    names = built_in_names()
    path = FOLDER / f"{name}.toml" if name in names else folder / name
    if not path.is_file():
        close = get_close_matches(name.lower(), names, n=1)
        hint = f"did you mean {close[0]}?" if close else f"built in are {', '.join(names)}"
        place = f"{seen[-1]}: base " if seen else ""
        raise InputError(f"{place}{name}: there is no such scenario or file; {hint}")
    if path.suffix.lower() != ".toml":
        return {"name": path.name.split(".")[0], "layout": {"sheet": str(path)}}
    if any(path.samefile(other) for other in seen):
        raise InputError(f"{seen[-1]}: base: {name} leads back to this file")
    keys = {"name": path.stem, "description": ""} | read_toml(path)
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

    for table, key in ("layout", "sheet"), ("layout", "gain_maps"), ("antenna", "patterns"):
        if isinstance(keys.get(table), dict) and key in keys[table]:
            keys[table][key] = anchored(keys[table][key])


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, Mapping) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
