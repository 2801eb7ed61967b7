"""An agent's part in a round: hear its neighbours, decide, tell the NMS, command the radio."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from son_agent.controllers import Controllers, Decision
from son_agent.guard import check_orders, check_scheduling
from son_core.changes import Orders, Refusals
from son_core.columns import among
from son_core.controllers import FIXED
from son_core.errors import InputError
from son_core.learning import Model, View
from son_core.limits import CellRules
from son_core.measurements import Measurements, Window
from son_core.messages import (
    Commands,
    Control,
    Downlink,
    Heartbeat,
    Hello,
    Lease,
    Peer,
    Renewal,
    Status,
    Uplink,
)
from son_core.mimo import InterferenceTable
from son_core.network import Network
from son_core.node import HEARTBEAT_S, NMS, RADIO, Envelope, notice

# Shares of the radio's deadline after which the agent stops waiting.
X2_PATIENCE = 0.25
NMS_PATIENCE = 0.9


@dataclass
class _Round:
    window: Window
    rules: CellRules
    lease: Lease
    controllers: Controllers
    began_s: float
    peers: set[str] = field(default_factory=set)  # whose status it would like
    decision: Decision | None = None  # once made, the round waits for the NMS

    @property
    def due_s(self) -> float:
        patience = NMS_PATIENCE if self.decision else X2_PATIENCE
        return self.began_s + patience * self.window.deadline_s


class Agent:
    """Controls the cells on its lease, however many. Without a current lease it holds."""

    def __init__(self, pinned: tuple[str, ...] = ()) -> None:
        self.address = ""  # of its X2 server, once that is listening
        self._pinned = pinned
        self._network: Network | None = None
        self.lease: Lease | None = None
        self._lease_ends_s = -inf
        self._heartbeat_s = -inf
        self._controllers: Controllers | None = None
        self._models: dict[str, Model] = {}
        self._statuses: dict[str, Status] = {}
        self._refusals: list[Refusals] = []
        self._round: _Round | None = None
        self._last_round = -1

    @property
    def wake_s(self) -> float:
        return min(self._heartbeat_s, self._round.due_s if self._round else inf)

    def tick(self, now_s: float) -> list[Envelope]:
        out = []
        if now_s >= self._heartbeat_s:
            self._heartbeat_s = now_s + HEARTBEAT_S
            revision = self.lease.revision if self.lease else ""
            heartbeat = Heartbeat(self.address, self._pinned, revision, now_s)
            out += [self._hello(), Envelope(NMS, heartbeat)]
        if self._round and now_s >= self._round.due_s:
            if self._round.decision:
                out += self._command(self._round, None)
            else:
                out += self._decide(self._round)
        return out

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]:
        current = self._round
        match message:
            case Window() if message.round > self._last_round:
                return self._begin(message, now_s)
            case Status():
                self._statuses[sender] = message
                return self._decide_if_all_heard()
            case Downlink() if current and current.decision:
                if message.round == current.window.round:
                    self._models |= {model.name: model for model in message.models}
                    # Orders that count on a lease that has not come yet are sent again.
                    leased = self.lease and message.revision in ("", self.lease.revision)
                    usable = leased and now_s < self._lease_ends_s
                    return self._command(current, message.orders if usable else None)
            case Refusals():
                self._refusals.append(message)
            case Renewal() if self.lease and message.revision == self.lease.revision:
                self._lease_ends_s = max(self._lease_ends_s, message.until_s)
            case Lease():
                self.lease = message
                self._models = {model.name: model for model in message.models}
                peers = {peer.name for peer in message.peers}
                self._statuses = {name: self._statuses[name] for name in peers & {*self._statuses}}
                self._last_round = current.window.round if current else -1
                return self._prepare()
            case Network() if not self._network or message.digest != self._network.digest:
                if unknown := set(self._pinned) - set(message.cells.cell_id.tolist()):
                    raise InputError(f"{message.name} has no cell {', '.join(sorted(unknown))}")
                self._network, self._controllers, self._round = message, None, None
                hold = [Envelope(RADIO, Commands(current.window.round))] if current else []
                return hold + self._prepare()
        return []

    def _hello(self) -> Envelope:
        digest = self._network.digest if self._network else ""
        epoch = self.lease.epoch if self.lease and self._controllers else 0
        return Envelope(RADIO, Hello(digest, epoch))

    def _prepare(self) -> list[Envelope]:
        """Have the controllers that the lease names, keeping them if they are the same."""
        kept, self._controllers = self._controllers, None
        out = []
        if self.lease and self._network and self.lease.digest == self._network.digest:
            same = kept and kept.control == self.lease.control
            try:
                self._controllers = kept if same else Controllers(self._network, self.lease.control)
            except Exception as error:
                # Measurements, approvals and rollbacks must go on without it.
                self._controllers = Controllers(self._network, Control(FIXED))
                out.append(notice("controller failed", f"holding its cells: {error}"))
        return [*out, self._hello()]

    def _begin(self, window: Window, now_s: float) -> list[Envelope]:
        self._last_round, self._round = window.round, None
        lease, controllers = self.lease, self._controllers
        hold = [Envelope(RADIO, Commands(window.round))]
        if not lease or not controllers or now_s >= self._lease_ends_s:
            return hold
        rules, cell = lease.rules, window.measurements.cell
        if cell.max(initial=0) >= len(controllers.network.cells):
            return hold  # the radio has a new sheet, of which this agent has not heard yet
        if not np.array_equal(rules.cell, cell):
            # The radio and the agent hear of a new lease at slightly different times.
            rules = rules.take(np.isin(rules.cell, cell))
            window = window.only(rules.cell, len(controllers.network.cells))
        if not rules:
            return hold
        self._round = _Round(window, rules, lease, controllers, now_s)
        peers = lease.peers if _is_news(window) and controllers.need_neighbours else ()
        self._round.peers = {peer.name for peer in peers}
        certain = window.certain() if peers else window
        statuses = [Envelope(peer.name, _status(certain, peer)) for peer in peers]
        return statuses + self._decide_if_all_heard()

    def _heard(self, current: _Round) -> list[Status]:
        statuses = (self._statuses.get(name) for name in sorted(current.peers))
        return [status for status in statuses if status and status.round == current.window.round]

    def _decide_if_all_heard(self) -> list[Envelope]:
        current = self._round
        if current and not current.decision and len(self._heard(current)) == len(current.peers):
            return self._decide(current)
        return []

    def _decide(self, current: _Round) -> list[Envelope]:
        window, heard, out = current.window, self._heard(current), []
        current.decision = Decision()
        if _is_news(window):
            view = View(window.certain(), current.rules, *_gathered(heard), self._models)
            try:
                current.decision = current.controllers.decide(view, current.lease.limits)
            except Exception as error:
                # A broken learner must not cut off measurements, approvals and rollbacks.
                out.append(notice("controller failed", f"holding its cells: {error!r}"))
        uplink = Uplink(
            current.lease.epoch,
            window,
            tuple(model.tag for model in self._models.values()),
            current.decision.proposals,
            current.decision.contributions,
            Refusals.concat(self._refusals) if self._refusals else None,
        )
        self._refusals = []
        return [*out, Envelope(NMS, uplink)]

    def _command(self, current: _Round, orders: Orders | None) -> list[Envelope]:
        self._round = None
        lease, changes = self.lease or current.lease, None
        rules = current.rules
        if lease is not current.lease:  # a lock or a freeze set during this very round counts
            rules = lease.rules.take(np.isin(lease.rules.cell, rules.cell))
        if orders and len(rules) == len(current.rules):
            changes, refusals = check_orders(orders, current.window, rules, lease.limits)
            self._refusals += [refusals] if refusals else []
        scheduling = current.decision.scheduling if current.decision else None
        if scheduling and lease is not current.lease:
            scheduling = check_scheduling(scheduling, rules)
        commands = Commands(current.window.round, changes, scheduling, current.lease.epoch)
        return [Envelope(RADIO, commands)]


def _is_news(window: Window) -> bool:
    """Whether the controllers have anything to decide on."""
    return window.duration_s > 0 and not window.backfill


def _status(window: Window, peer: Peer) -> Status:
    own = window.measurements
    table = window.mimo.interference if window.mimo else None
    return Status(
        window.round,
        own.take(among(own.cell, peer.wants)),
        table.take(among(table.interferer, peer.cell)) if table else None,
    )


def _gathered(heard: list[Status]) -> tuple[Measurements | None, InterferenceTable | None]:
    """Neighbours' rows in rising order of cell, whichever agents they came from."""
    if not heard:
        return None, None
    measurements = Measurements.concat([status.measurements for status in heard])
    table = None
    if tables := [status.interference for status in heard if status.interference]:
        table = InterferenceTable.concat(tables)
        table = table.take(table.cell.argsort(kind="stable"))
    return measurements.take(measurements.cell.argsort()), table
