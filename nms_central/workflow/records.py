"""The record of each change, and the ledgers that hold the records still open."""

from dataclasses import dataclass
from functools import lru_cache
from math import nan
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from son_core.changes import SAME_WITHIN, Proposals
from son_core.columns import Bools, Floats, Ints, Texts

State = Literal[
    "proposed",  # waits for an operator
    "approved",  # waits for its change window
    "sent",  # the outcome is unknown until it is read back
    "applied",  # read back, and being judged
    "undoing",  # its rollback is under way
    "kept",
    "rolled_back",
    "rejected",  # by an operator
    "cancelled",
    "lapsed",  # the cell moved first, or nobody decided in time
    "refused",  # by the guard or the equipment
    "not_applied",  # accepted, but never read back
]
OPEN_STATES = ("proposed", "approved", "sent", "applied", "undoing")

# Sources of changes, beside the controllers' names.
MANUAL = "manual"
ROLLBACK = "rollback"
EXTERNAL = "external"  # found in the read-back: somebody edited the equipment
RECOVERED = "recovered"  # found in a simulation's first read-back after a crash

SYSTEM = "system"  # the actor of whatever no operator decided


@dataclass(frozen=True, eq=False)
class Records(Proposals):
    """Changes, with what has become of them. Times are the network's."""

    id: Ints
    plan: Ints  # the first id of the changes that were made together
    source: Texts
    actor: Texts  # who approved, rejected or asked for it
    state: Texts
    outcome: Texts
    effect_pct: Floats  # measured on the cell and its neighbours; NaN until judged
    proposed_s: Floats
    applied_s: Floats
    updated_s: Floats
    margin_pct: Floats  # of `effect_pct`
    sent_s: Floats  # counters up to then were taken without it
    steady_since_s: Floats  # the last change nearby before that; NaN if there was none

    @classmethod
    def of(
        cls, changes: Proposals, first_id: int, source: str, actor: str, state: State, time_s: float
    ) -> Self:
        count = len(changes.cell)
        now_s, unknown = np.full(count, time_s), _repeated(nan, count)
        return cls(
            **vars(changes),
            id=np.arange(first_id, first_id + count),
            plan=np.full(count, first_id),
            source=_repeated(source, count),
            actor=_repeated(actor, count),
            state=_repeated(state, count),
            outcome=_repeated("", count),
            effect_pct=unknown,
            proposed_s=now_s,
            applied_s=unknown,
            updated_s=now_s,
            margin_pct=unknown,
            sent_s=unknown,
            steady_since_s=unknown,
        )

    def updated(self, time_s: float, **columns: NDArray[Any] | str) -> Self:
        """A copy with other columns; a text stands for every row."""
        count = len(self.cell)
        changed = {
            name: _repeated(value, count) if isinstance(value, str) else value
            for name, value in columns.items()
        }
        return type(self)(**vars(self) | changed | {"updated_s": np.full(count, time_s)})

    @property
    def turns(self) -> Bools:
        """The rows that move a tilt motor."""
        return differ(self.tilt_deg, self.old_tilt_deg)

    @property
    def sets_power(self) -> Bools:
        return differ(self.power_dbm, self.old_power_dbm)

    def settings_before(self) -> tuple[Ints, tuple[Floats, Floats]]:
        """The cells, with each parameter as the first change to it found it; NaN if none did."""
        rows = self.take(np.argsort(-self.id))  # the first is written last
        cell, row = np.unique(rows.cell, return_inverse=True)
        tilt_deg, power_dbm = np.full((2, len(cell)), nan)
        tilt_deg[row[rows.turns]] = rows.old_tilt_deg[rows.turns]
        power_dbm[row[rows.sets_power]] = rows.old_power_dbm[rows.sets_power]
        return cell, (tilt_deg, power_dbm)


def differ(one: Floats, other: Floats) -> Bools:
    """Settings that are known to be different."""
    return np.abs(one - other) > SAME_WITHIN


@lru_cache(maxsize=256)
def _repeated(value: str | float, count: int) -> NDArray[Any]:
    return np.broadcast_to(np.array(value), count)


def proposals_of(
    cell: Ints, new: tuple[Floats, Floats], old: tuple[Floats, Floats], reason: Texts | str
) -> Proposals:
    """Changes that no controller made, so that no gain is expected."""
    reasons = np.broadcast_to(np.asarray(reason), len(cell))
    return Proposals(cell, *new, *old, reasons, np.full(len(cell), nan))


_NOTHING = (np.empty(0), np.empty(0))
NO_RECORDS = Records.of(
    proposals_of(np.empty(0, dtype=np.int64), _NOTHING, _NOTHING, ""), 0, "", "", "kept", 0.0
)


class Ledger:
    """Open records, in rising order of cell and then of arrival."""

    def __init__(self, rows: Records = NO_RECORDS) -> None:
        self.rows = rows.take(np.lexsort((rows.id, rows.cell)))

    def __bool__(self) -> bool:
        return len(self.rows.cell) > 0

    def add(self, rows: Records) -> None:
        """Add rows that are in rising order of cell."""
        if self:
            rows = Records.concat([self.rows, rows])
            rows = rows.take(rows.cell.argsort(kind="stable"))
        self.rows = rows

    def pop(self, chosen: Bools) -> Records:
        """Take out the chosen rows."""
        rows, count = self.rows, np.count_nonzero(chosen)
        if count == 0:
            return NO_RECORDS
        if count == len(chosen):
            self.rows = NO_RECORDS
            return rows
        self.rows = rows.take(~chosen)
        return rows.take(chosen)

    def holds(self, cell: Ints) -> Bools:
        return np.isin(cell, self.rows.cell)
