"""Finds the cell that a reading names: by its identifier, or by PCI and carrier."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np

from son_core.columns import Floats, Ints
from son_core.files import carriers, values
from son_core.network import Cells

UNKNOWN, UNSTATED = -1, -2
MAX_PCI = 1007
MAX_RANGE_M = 150_000.0  # no cell is heard from further away


class Directory:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        ids = cells.cell_id.tolist()
        loose = list(map(_loosely, ids))
        count = Counter(loose)
        self._loose = {key: row for row, key in enumerate(loose) if count[key] == 1}
        self._exact = {cell_id: row for row, cell_id in enumerate(ids)}
        self.frequency_mhz, first, self.carrier = np.unique(
            cells.frequency_mhz, return_index=True, return_inverse=True
        )
        self._bandwidth_mhz = cells.bandwidth_mhz[first]

    def cell(self, text: str) -> int:
        if (row := self._exact.get(text)) is not None:
            return row
        return UNSTATED if values.is_blank(text) else self._loose.get(_loosely(text), UNKNOWN)

    def carrier_of(self, is_channel: bool, mark: str, text: str) -> int:
        """Which of the network's carriers a channel number, or else a frequency, stands for."""
        if values.is_blank(text):
            return UNSTATED
        meant_mhz = []
        with suppress(ValueError):
            number = values.number(text, mark, unit="mhz")
            meant_mhz += [] if is_channel else [number]
            meant_mhz.append(carriers.channel_mhz(number))
        for matches in (self._within_carrier, self._within_band):
            if found := {int(index) for mhz in meant_mhz for index in matches(mhz)}:
                return found.pop() if len(found) == 1 else UNKNOWN
        return UNKNOWN

    def nearest(self, pci: Ints, carrier: Ints, x_m: Floats, y_m: Floats) -> Ints:
        """The nearest cell with each PCI and carrier. Without a place, only one may have them."""
        from scipy.spatial import KDTree

        cells = self.cells
        own = self.carrier * (MAX_PCI + 2) + cells.pci + 1
        asked = np.where(carrier < 0, -1, carrier * (MAX_PCI + 2) + pci + 1)
        found = np.full(len(pci), UNKNOWN)
        order = asked.argsort()
        keys, starts = np.unique(asked[order], return_index=True)
        for key, rows in zip(keys, np.split(order, starts[1:]), strict=False):
            (alike,) = np.nonzero(own == key)
            placed = rows[~np.isnan(x_m[rows])]
            found[rows] = alike[0] if len(alike) == 1 else UNKNOWN
            if len(alike):
                tree = KDTree(np.column_stack([cells.x_m[alike], cells.y_m[alike]]))
                found[placed] = alike[tree.query(np.column_stack([x_m[placed], y_m[placed]]))[1]]
        return found

    def _within_carrier(self, mhz: float) -> Ints:
        # NR phones name the synchronisation block, which may lie anywhere in the carrier.
        reach_mhz = np.where(self._bandwidth_mhz > 20, self._bandwidth_mhz / 2, 1.0)
        return np.flatnonzero(np.abs(self.frequency_mhz - mhz) < reach_mhz)

    def _within_band(self, mhz: float) -> Ints:
        own_mhz = self.frequency_mhz.tolist()
        return np.flatnonzero(
            [carriers.labels(own, mhz) or carriers.labels(mhz, own) for own in own_mhz]
        )


def _loosely(cell_id: str) -> str:
    """Without what a spreadsheet changes: letter case, leading zeros and a closing `.0`."""
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", cell_id)
    return whole[1] if whole else cell_id.casefold()
