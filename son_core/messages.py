"""What the services say to each other. `proto/` mirrors these classes field by field.

A round is: `Window` (radio to agent), `Status` (over X2), `Uplink` (to the NMS), `Downlink`
(back), `Commands` (to the radio). Any message may be lost, late or repeated.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.changes import Changes, Orders, Proposals, Refusals
from son_core.columns import Bools, Ints
from son_core.learning import Contribution, Model
from son_core.limits import CellRules, Limits
from son_core.measurements import Measurements, Window
from son_core.mimo import InterferenceTable, Scheduling


@dataclass(frozen=True)
class Control:
    """Which controllers run, and how."""

    controller: str = "rlfnn"
    scheduler: str = ""  # of a massive-MIMO network
    seed: int = 0
    options: str = "{}"  # JSON: for each controller's name, the defaults to override


@dataclass(frozen=True)
class Hello:
    """To the radio, every second. It answers with its `Network` if the digest is not that one's."""

    digest: str
    epoch: int = 0  # of an agent's lease


@dataclass(frozen=True)
class RadioState:
    """The radio's answer to the NMS's `Hello`."""

    epoch: int  # of the `Holders` that it obeys


@dataclass(frozen=True, eq=False)
class Holders:
    """Which agent may write to each cell."""

    epoch: int
    agents: tuple[str, ...]
    holder: Ints  # for every cell, an index into `agents`, or -1
    cell_epoch: Ints  # when the cell last changed hands

    @classmethod
    def nobody(cls, cell_count: int, epoch: int = 0) -> Self:
        return cls(epoch, (), np.full(cell_count, -1), np.full(cell_count, epoch))

    def allow(self, agent: str, epoch: int, cell: Ints) -> Bools:
        """Whether the agent holds each of these cells, and has since the epoch that it names."""
        if agent not in self.agents:
            return np.zeros(len(cell), dtype=bool)
        held = (cell >= 0) & (cell < len(self.holder))
        held &= self.holder.take(cell, mode="clip") == self.agents.index(agent)
        return held & (self.cell_epoch.take(cell, mode="clip") <= epoch)


@dataclass(frozen=True, eq=False)
class Handover:
    """From the NMS to the radio."""

    digest: str
    holders: Holders
    last_round: int  # so that a restarted radio counts on from there
    with_reports: bool
    last_time_s: float = 0.0  # and a restarted simulator's clock too


@dataclass(frozen=True)
class Stored:
    """From the NMS to the radio: that round's window is on the disk, for every held cell."""

    round: int


@dataclass(frozen=True)
class ReadBack:
    """Ask the radio for the `Settings` in force."""


@dataclass(frozen=True)
class SwitchSite:
    """From the NMS to a simulated radio."""

    site_id: str
    on_air: bool


@dataclass(frozen=True, eq=False)
class Commands:
    """An agent's answer to a window. It expires when the radio closes that round."""

    round: int
    changes: Changes | None = None
    scheduling: Scheduling | None = None
    epoch: int = 0  # of the agent's lease


@dataclass(frozen=True, eq=False)
class Status:
    """Over X2: the sender's cells that border on the receiver's."""

    round: int
    measurements: Measurements
    interference: InterferenceTable | None = None


@dataclass(frozen=True)
class Heartbeat:
    """Registers an agent and renews its lease."""

    address: str  # of its X2 server
    pinned: tuple[str, ...]  # the only cells that it will take, if any are named
    revision: str  # of the lease that it has
    sent_s: float  # on its own clock, from which its lease is counted


@dataclass(frozen=True, eq=False)
class Peer:
    name: str
    address: str
    cell: Ints  # its cells that border on the lease's
    wants: Ints  # the lease's cells that border on its own


@dataclass(frozen=True, eq=False)
class Lease:
    """All that an agent needs to take over its cells."""

    revision: str
    digest: str
    epoch: int
    rules: CellRules
    limits: Limits
    control: Control
    peers: tuple[Peer, ...]
    models: tuple[Model, ...]


@dataclass(frozen=True)
class Renewal:
    revision: str
    until_s: float  # on the agent's clock


@dataclass(frozen=True, eq=False)
class Uplink:
    """An agent's round: what it measured, learned and would like to change."""

    epoch: int
    window: Window
    holds: tuple[str, ...] = ()  # the `Model.tag` of each model that it has
    proposals: Proposals | None = None
    contributions: tuple[Contribution, ...] = ()
    refusals: Refusals | None = None  # of its last orders


@dataclass(frozen=True, eq=False)
class Downlink:
    round: int
    models: tuple[Model, ...] = ()
    orders: Orders | None = None
    revision: str = ""  # of the lease whose rules the orders count on
