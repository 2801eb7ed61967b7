"""The half of an adapter that knows and sets tilt and power."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from son_core.changes import SAME_WITHIN, Changes, Refusals, Settings
from son_core.columns import Bools


@dataclass(frozen=True, eq=False)
class Reading(Settings):
    on_air: Bools


class Equipment(Protocol):
    def read(self) -> Reading:
        """A row for every cell; NaN where a setting is unknown."""

    def apply(self, changes: Changes) -> dict[int, str]:
        """As `RadioAdapter.apply`. Returns the reason for each refused cell."""

    def close(self) -> None: ...


def same(one: ArrayLike, other: ArrayLike) -> Bools:
    return np.asarray(np.abs(np.subtract(one, other)) <= SAME_WITHIN)


def conflicts(changes: Changes, now: Settings) -> dict[int, str]:
    """The cells at neither their old nor their new settings; `now` is row for row."""
    found = {}
    for name, unit, value, old, new in (
        ("power", " dBm", now.power_dbm, changes.old_power_dbm, changes.power_dbm),
        ("tilt", "°", now.tilt_deg, changes.old_tilt_deg, changes.tilt_deg),
    ):
        for row in np.flatnonzero(~(same(value, old) | same(value, new)) | ~np.isfinite(new)):
            if not np.isfinite(new[row]):
                reason = f"the new {name} is not a number"
            elif np.isnan(value[row]):
                reason = f"its {name} cannot be read"
            else:
                reason = f"its {name} is now {value[row]:g}{unit}, not {old[row]:g}{unit}"
            found[int(changes.cell[row])] = reason
    return found


def refusals(reasons: dict[int, str]) -> Refusals | None:
    cells = sorted(reasons)
    return Refusals(np.array(cells), np.array([reasons[cell] for cell in cells])) if cells else None
