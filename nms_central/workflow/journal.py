"""What the workflow hands to the store, and what it needs back after a restart."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np

from nms_central.evidence.reference import Reference
from nms_central.plans import Findings
from nms_central.workflow.policy import CellPolicy, Policy
from nms_central.workflow.records import Records
from nms_central.workflow.reports import WaitingReports
from son_core.columns import Columns, Floats, Ints
from son_core.network import Network


@dataclass(frozen=True, eq=False)
class Motion(Columns):
    """Where every cell was last seen, and how much it has moved."""

    tilt_deg: Floats
    power_dbm: Floats
    last_move_s: Floats
    moves: Ints  # of its tilt motor, on the local day of its last move
    changed_s: Floats  # when its settings were last seen to change, whoever changed them

    @classmethod
    def of(cls, network: Network) -> Self:
        cells = network.cells
        never, none = np.full(len(cells), -inf), np.zeros(len(cells), dtype=np.int64)
        return cls(cells.tilt_deg, cells.power_dbm, never, none, never)


class Alarm(NamedTuple):
    """An alarm is raised, or with no detail, cleared."""

    kind: str
    cell: int
    detail: str | None
    time_s: float
    adds: bool = False  # to the detail of the one that is active


class Deed(NamedTuple):
    """A line of the audit trail."""

    actor: str
    action: str
    target: str
    reason: str = ""
    before: Any = None
    after: Any = None
    outcome: str = "done"

    @classmethod
    def of_change(cls, actor: str, action: str, cell_id: str, row: dict[str, Any]) -> Self:
        """`row` is one of `Records`."""
        before = {"tilt_deg": row["old_tilt_deg"], "power_dbm": row["old_power_dbm"]}
        after = {"tilt_deg": row["tilt_deg"], "power_dbm": row["power_dbm"], "change": row["id"]}
        return cls(actor, action, cell_id, row["reason"], before, after)


@dataclass
class Unsaved:
    """All that has happened since the last save. It is stored whole, or not at all."""

    records: list[Records] = field(default_factory=list)  # a later row replaces one of its id
    alarms: list[Alarm] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    motion: Motion | None = None
    policy: Policy | None = None
    cell_policy: CellPolicy | None = None
    policy_cells: list[Ints] = field(default_factory=list)  # its rows that have changed
    findings: Findings | None = None
    rollbacks: list[Records] = field(default_factory=list)  # done, so kept changes may be undone
    reports: WaitingReports | None = None

    def add(self, later: Self) -> None:
        for name, value in vars(later).items():
            if isinstance(value, list):
                getattr(self, name).extend(value)
            elif value is not None:
                setattr(self, name, value)


@dataclass(frozen=True)
class Saved:
    time_s: float
    next_id: int
    open_records: Records
    alarms: frozenset[tuple[str, int]]  # the kind and cell of each that is active
    motion: Motion
    policy: Policy
    cell_policy: CellPolicy
    reference: Reference | None = None
    reports: WaitingReports = field(default_factory=WaitingReports)
