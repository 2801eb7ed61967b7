"""The cells of one node: finding their leaves, reading them and changing them."""

from collections import defaultdict
from dataclasses import dataclass
from math import isnan, nan
from typing import Self

import numpy as np

from son_core.changes import SAME_WITHIN, Changes
from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.network import Cells
from son_gateway.complaints import Complaints
from son_gateway.equipment import Reading, conflicts, same
from son_gateway.names import Names, check_templates, fields_of, parts_of
from son_gateway.netconf.options import NAMESPACES, Leaf, NetconfOptions, Power
from son_gateway.netconf.paths import Element, Keys, LeafPath, edit, subtree_filter
from son_gateway.netconf.session import Declined, Session

# A reading this far outside the cell's range, in degrees or dB, is in another unit.
IMPLAUSIBLE = 15.0


@dataclass(frozen=True)
class Setting:
    name: str
    leaf: Leaf
    path: LeafPath
    actual: LeafPath


@dataclass(frozen=True)
class Model:
    """The options' paths, parsed. `settings` has tilt at 0 and power at 1, if they are set."""

    settings: dict[int, Setting]
    carrier: LeafPath | None
    state: LeafPath | None
    on_air: str

    @classmethod
    def of(cls, options: NetconfOptions, names: Names) -> Self:
        def parse(key: str, text: str, *more: str) -> LeafPath:
            try:
                path = LeafPath.parse(text, NAMESPACES | options.namespaces)
            except ValueError as error:
                raise InputError(f"netconf.{key}: {error}") from None
            check_templates(f"netconf.{key}", path.templates, [*names[0], *more])
            return path

        settings = {
            place: Setting(
                name,
                leaf,
                parse(f"{name}.path", leaf.path, "carrier"),
                parse(f"{name}.actual", leaf.actual or leaf.path, "carrier"),
            )
            for place, (name, leaf) in enumerate([("tilt", options.tilt), ("power", options.power)])
            if leaf
        }
        templates = [t for s in settings.values() for t in s.path.templates + s.actual.templates]
        follows = "carrier" in fields_of(templates).difference(names[0])
        return cls(
            settings,
            parse("carrier", options.carrier) if follows else None,
            parse("state", options.state) if options.state else None,
            options.on_air,
        )


@dataclass(frozen=True)
class Snapshot:
    reading: Reading
    keys: dict[int, list[Keys | None]]  # for each setting, where each cell's leaf is
    fault: str


class NodeCells:
    def __init__(self, session: Session, model: Model, cell: Ints, cells: Cells, names: Names):
        self.session, self.cell = session, cell
        self._model = model
        self._cells = cells.take(cell)
        self._names = [names[row] for row in cell]
        self._complaints = Complaints()

    def read(self) -> Reading:
        snapshot = self._snapshot(actual=True)
        self._complaints.report(f"settings on {self.session.name}", snapshot.fault)
        return snapshot.reading

    def apply(self, changes: Changes) -> dict[int, str]:
        """One commit. A repeat, which finds nothing left to write, takes no lock."""
        edits, refused = self._plan(changes)

        def prepare() -> Element | None:
            nonlocal edits, refused
            edits, refused = self._plan(changes)
            return edit(edits) if edits else None

        def took() -> bool:
            left, refused_now = self._plan(changes)
            return not left and refused_now.keys() <= refused.keys()

        try:
            if edits:
                self.session.write(prepare, took)
        except Declined as error:
            # Without a confirmed commit, a part may have stayed. That part is not refused.
            now = self._snapshot(actual=False).reading.take(self.cell.searchsorted(changes.cell))
            done = same(now.tilt_deg, changes.tilt_deg) & same(now.power_dbm, changes.power_dbm)
            reason = f"node {self.session.name}: {error}"
            return dict.fromkeys(changes.cell[~done].tolist(), reason) | refused
        return refused

    def _plan(self, changes: Changes) -> tuple[dict[tuple[LeafPath, Keys], str], dict[int, str]]:
        """Read the node, and work out which leaves to write and which cells to refuse."""
        snapshot = self._snapshot(actual=False)
        rows = self.cell.searchsorted(changes.cell)
        refused = conflicts(changes, snapshot.reading.take(rows))
        now = np.stack([snapshot.reading.tilt_deg, snapshot.reading.power_dbm])
        wanted = now.copy()
        wanted[:, rows] = changes.tilt_deg, changes.power_dbm
        # Refusing a cell may leave another that shares its leaf with a conflicting wish.
        while True:
            kept = np.isin(self.cell, list(refused))
            edits, more = self._edits(snapshot, now, np.where(kept, now, wanted))
            if not more:
                return edits, refused
            refused |= more

    def _edits(
        self, snapshot: Snapshot, now: Floats, wanted: Floats
    ) -> tuple[dict[tuple[LeafPath, Keys], str], dict[int, str]]:
        edits, refused = {}, {}
        for place, row in np.argwhere(np.abs(wanted - now) > SAME_WITHIN).tolist():
            cell, value = int(self.cell[row]), float(wanted[place, row])
            if place not in self._model.settings:
                refused[cell] = f"the gateway is not set up to change {('tilt', 'power')[place]}"
                continue
            setting, keys = self._model.settings[place], snapshot.keys[place]
            text, own = setting.leaf.encode(value), keys[row]
            assert own is not None
            sharing = np.array([other == own for other in keys])
            left_out = self._cells.cell_id[sharing & ~same(wanted[place], wanted[place, row])]
            if not abs(setting.leaf.decode(text) - value) <= SAME_WITHIN:
                refused[cell] = f"the node cannot hold a {setting.name} of {value:g} exactly"
            elif len(left_out):
                refused[cell] = f"its {setting.name} is also that of {left_out[0]}"
            else:
                edits[setting.path, own] = text
        return edits, refused

    def _snapshot(self, actual: bool) -> Snapshot:
        model, cells = self._model, self._cells
        paths = {at: each.actual if actual else each.path for at, each in model.settings.items()}
        others = [path for path in (model.carrier, model.state) if path]
        with_state = actual and any(each.leaf.actual for each in model.settings.values())
        data = self.session.read(subtree_filter([*paths.values(), *others]), with_state)

        names = self._with_carriers(data)
        values = np.stack([cells.tilt_deg, cells.power_dbm])  # for a setting that is not read
        low = np.stack([cells.tilt_min_deg, cells.power_min_dbm])
        high = np.stack([cells.tilt_max_deg, cells.power_max_dbm])
        keys: dict[int, list[Keys | None]] = defaultdict(list)
        faults = []
        for place, path in paths.items():
            setting = model.settings[place]
            for row, found in enumerate(path.find(data, names)):
                own, text = _only(found)
                value = _plausible(setting.leaf, text, low[place, row], high[place, row])
                if isnan(value):
                    cause = f"reads {text}; check its unit" if own else f"has {len(found)} leaves"
                    faults.append(f"the {setting.name} of {cells.cell_id[row]} {cause}")
                values[place, row] = value
                keys[place].append(own)
        on_air = np.ones(len(cells), dtype=bool)
        if model.state:
            # The 3GPP default is LOCKED. But of a cell that is not there at all, nothing is known.
            states = [_only(found)[1] for found in model.state.find(data, names)]
            on_air = (np.array(states) == model.on_air) | np.isnan(values[list(paths)]).all(axis=0)
        more = f", and {len(faults) - 3} more" if len(faults) > 3 else ""
        reading = Reading(self.cell, values[0], values[1], on_air)
        return Snapshot(reading, keys, "; ".join(faults[:3]) + more)

    def _with_carriers(self, data: Element) -> Names:
        if not self._model.carrier:
            return self._names
        references = (_only(found)[1] for found in self._model.carrier.find(data, self._names))
        return [
            fields | {"carrier": next(reversed(parts_of(reference).values()), "")}
            for fields, reference in zip(self._names, references, strict=True)
        ]


def _plausible(leaf: Leaf, text: str, low: float, high: float) -> float:
    """NaN for a value that looks to be in another unit, such as 43 where milliwatts belong."""
    value = leaf.decode(text)
    if low <= value <= high:
        return value
    near = low - IMPLAUSIBLE <= value <= high + IMPLAUSIBLE
    return value if near and not (isinstance(leaf, Power) and low <= float(text) <= high) else nan


def _only(found: dict[Keys, set[str]]) -> tuple[Keys | None, str]:
    """The one leaf found. Among several, we could pick the wrong antenna."""
    leaves = [(keys, text) for keys, texts in found.items() for text in texts]
    return leaves[0] if len(leaves) == 1 else (None, "")
