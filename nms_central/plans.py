"""What the NMS and the planner say to each other. The planner is slow, so it is a node apart."""

from dataclasses import dataclass

from son_core.changes import Proposals
from son_core.columns import Bools, Columns, Ints, Texts
from son_core.limits import CellRules, Limits
from son_core.measurements import Window
from son_core.messages import Control
from son_core.network import Network


@dataclass(frozen=True, eq=False)
class PlanRequest:
    network: Network
    window: Window  # without the rows of cells whose agent was silent
    rules: CellRules  # of every cell
    limits: Limits
    control: Control


@dataclass(frozen=True, eq=False)
class Findings(Columns):
    """Diagnoses that hold now."""

    cell: Ints
    kind: Texts
    detail: Texts  # the evidence and the response, in an engineer's words
    needs_visit: Bools  # no setting can mend it: raise an alarm and leave the cell alone


@dataclass(frozen=True, eq=False)
class Plan:
    round: int
    proposals: Proposals | None
    findings: Findings | None


@dataclass(frozen=True)
class PlannerState:
    """For the store: what the planner has learned, in its own versioned format."""

    data: bytes
