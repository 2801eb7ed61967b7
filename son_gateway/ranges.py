"""A range that the sheet does not state stays where it was first seen.

Such a range follows from the settings: the first power is the ceiling. If it followed a refreshed
sheet down, a cut in power could never be rolled back.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import Field

from son_core.columns import Bools
from son_core.identity import Mountings, earlier_rows
from son_core.network import Network
from son_gateway.state import State

BOUNDS = ("tilt_min_deg", "tilt_max_deg", "power_min_dbm", "power_max_dbm")


class KnownCell(NamedTuple):
    mounting: tuple[float, float, float, float, float]  # the figures of `Mountings`
    bounds: tuple[float, float, float, float]  # `BOUNDS`


class RangesState(State):
    cells: dict[str, KnownCell] = Field(default_factory=dict)


def with_first_ranges(network: Network, stated: Mapping[str, Bools], state_path: Path) -> Network:
    """`stated` has, for each bound, the cells for which the sheet gives it. That always counts."""
    cells, mountings = network.cells, Mountings.of(network)
    known = RangesState.load(state_path).cells
    bounds = {name: getattr(cells, name).copy() for name in BOUNDS}
    if known:
        old = Mountings(np.array(list(known)), *np.array([c.mounting for c in known.values()]).T)
        row = earlier_rows(old, mountings)
        same = (row >= 0) & old.take(row).near(mountings)
        first = np.array([cell.bounds for cell in known.values()])[row[same]]
        for name, first_bound in zip(BOUNDS, first.T, strict=True):
            # An engineer's own setting beyond the first range widens it.
            setting = (cells.tilt_deg if "tilt" in name else cells.power_dbm)[same]
            widen = np.minimum if "min" in name else np.maximum
            bounds[name][same & ~stated[name]] = widen(first_bound, setting)[~stated[name][same]]
        renamed = set(old.cell_id[row[same]].tolist())
        known = {cell_id: cell for cell_id, cell in known.items() if cell_id not in renamed}
    cell_id, *figures = (column.tolist() for column in vars(mountings).values())
    limits = zip(*(column.tolist() for column in bounds.values()), strict=True)
    known |= zip(cell_id, map(KnownCell, zip(*figures, strict=True), limits), strict=True)
    RangesState(cells=known).save(state_path)
    return replace(network, cells=replace(cells, **bounds))
