"""Since when each cell has had its settings, so that no evidence is put down to the wrong ones."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from son_core.changes import Changes, Settings
from son_core.columns import Bools, Floats
from son_core.network import Cells
from son_gateway.equipment import same


class Held(NamedTuple):
    tilt_deg: float
    power_dbm: float
    since_s: float = 0.0  # when they were first read back
    until_s: float | None = None  # when a change was sent that has not shown yet


class Tenure:
    """Before anything is read back, the sheet's settings are taken to have always held."""

    def __init__(self, cells: Cells, settle_s: float, saved: Mapping[str, Held]) -> None:
        self._cell_ids, self._settle_s = cells.cell_id.tolist(), settle_s
        rows = [
            saved.get(cell_id, Held(tilt_deg, power_dbm))
            for cell_id, tilt_deg, power_dbm in zip(
                self._cell_ids, cells.tilt_deg, cells.power_dbm, strict=True
            )
        ]
        self._tilt_deg, self._power_dbm, self._since_s, self._until_s = np.array(rows, float).T

    def saved(self) -> dict[str, Held]:
        until_s = np.where(np.isnan(self._until_s), np.array(None), self._until_s)
        columns = (self._tilt_deg, self._power_dbm, self._since_s, until_s)
        rows = map(Held, *(column.tolist() for column in columns))
        return dict(zip(self._cell_ids, rows, strict=True))

    def observe(self, now: Settings, now_s: float) -> bool:
        """Take in a read-back of every cell. Returns whether there is news to save."""
        # These were stamped by a clock that has since been set back.
        ahead = (self._since_s > now_s) | (self._until_s > now_s)
        self._since_s, self._until_s = np.minimum([self._since_s, self._until_s], now_s)
        known = ~np.isnan(now.tilt_deg + now.power_dbm)
        moved = known & ~(same(now.tilt_deg, self._tilt_deg) & same(now.power_dbm, self._power_dbm))
        over = moved | (known & (now_s > self._until_s + self._settle_s))
        self._tilt_deg[moved], self._power_dbm[moved] = now.tilt_deg[moved], now.power_dbm[moved]
        self._since_s[moved] = now_s
        self._until_s[over] = np.nan
        return bool((over | ahead).any())

    def expect(self, changes: Changes, now_s: float) -> Bools:
        """From now on these cells may move at any time. Returns the rows for which that is new."""
        cell = changes.cell
        there = same(changes.tilt_deg, self._tilt_deg[cell])
        there &= same(changes.power_dbm, self._power_dbm[cell])
        new: Bools = ~there & np.isnan(self._until_s[cell])
        self._until_s[cell[new]] = now_s
        return new

    def withdraw(self, changes: Changes) -> None:
        """These were refused, so nothing is on its way after all."""
        self._until_s[changes.cell] = np.nan

    def span_s(self) -> tuple[Floats, Floats]:
        """For each cell, from when to when its present settings are known to have held."""
        return self._since_s, np.nan_to_num(self._until_s, nan=np.inf)
