"""The NMS as it runs: its decisions, joined to the database, the planner and the operators."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from math import inf

import structlog
from prometheus_client import Gauge
from sqlalchemy import Connection

from nms_central.central import Central, RoundRecord
from nms_central.live import Live, Write
from nms_central.planner_process import PlannerProcess
from nms_central.plans import PlannerState, PlanRequest
from nms_central.samples import network_figures
from nms_central.store.database import Database
from nms_central.store.documents import Documents
from nms_central.store.models import CHECKPOINT_EVERY, latest_models, save_models
from nms_central.store.retention import Retention
from nms_central.store.state import load_network
from nms_central.store.tokens import load_tokens
from nms_central.store.writer import STALLED_S, Writer
from nms_central.workflow import Unsaved, Workflow
from nms_central.workflow.clock import steady_clock
from nms_central.workflow.records import SYSTEM
from son_core.controllers import limits_for
from son_core.learning import Model
from son_core.limits import Limits
from son_core.messages import Control, Downlink, RadioState, Stored
from son_core.network import Network
from son_core.node import PLANNER, RADIO, STORE, Envelope
from son_wire.host import Host

FLUSH_S = 0.5  # what nobody waits for is stored in batches
TRIM_S = 5.0  # as are large documents
EXPIRE_S = 3600.0
MAP_REFRESH_S = 2.0
LOAD_PATIENCE_S = 30.0

ROUND = Gauge("son_round", "The last round gathered")
AGENTS = Gauge("son_agents", "Agents with a lease")
ALARMS = Gauge("son_alarms", "Active alarms")
FIGURES = Gauge("son_network", "The network's figures in the last period", ["figure"])
log = structlog.get_logger()


@dataclass(frozen=True)
class Choice:
    """An operator's choice of controller stands until the configuration itself changes."""

    configured: Control
    chosen: Control


class Nms:
    """A node. Other threads read its attributes, and change them only through `host.call`."""

    def __init__(
        self,
        database: Database,
        control: Control,
        expected_agents: int,
        retention: Retention,
        wall_clock: Callable[[], float] | None = None,
    ) -> None:
        self.database, self.configured, self._retention = database, control, retention
        with database.read() as connection:
            documents = Documents(connection)
            choice = documents.get_json("control", Choice)
            self.round = documents.get_json("round", int) or -1
            self.tokens = load_tokens(connection)
            models, network = latest_models(connection), load_network(connection)
        chosen = choice.chosen if choice and choice.configured == control else control
        self.central = Central(
            chosen,
            models,
            expected_agents,
            self.round,
            self._workflow,
            wall_clock or steady_clock(),
        )
        self.host = Host(self)
        self.writer = Writer(database, self._fail)
        self.planner = PlannerProcess(self.host.deliver)
        self.live: Live | None = None
        self.fatal: Exception | None = None
        self.radio_seen_s = self.window_seen_s = self._map_seen_s = -inf
        self.closing = False
        self._reports_seen_s = self._flushed_s = self._trimmed_s = self._expired_s = -inf
        self._stored_versions = {model.name: model.version for model in models}
        self._checkpoints: list[Model] = []
        self._last_flush = self.writer.submit(
            lambda tx: Documents(tx).put_json("control", Choice(control, chosen))
        )
        if network:  # so that operators can work before the radio is up
            self.host.send(self.receive(RADIO, network, time.monotonic()))

    @property
    def wake_s(self) -> float:
        return min(self.central.wake_s, self._flushed_s + FLUSH_S)

    def tick(self, now_s: float) -> list[Envelope]:
        out = self._route(self.central.tick(now_s))
        if self.live:
            self.live.workflow.paused = bool(self.writer.fault)
            out += self.central.want_reports(self._wants_reports(self.live, now_s))
        if now_s >= self._flushed_s + FLUSH_S:
            self._flushed_s = now_s
            if self._last_flush.done():
                self._tidy(now_s)
        return out

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]:
        match message:
            case PlannerState() if self.live and sender == PLANNER:
                self.live.take_planner_state(message.data)
            case RadioState():
                self.radio_seen_s = now_s
            case Network() if not self.live or message.digest != self.live.network.digest:
                if not self._load(message):
                    return []  # the radio offers it again every second
        return self._route(self.central.receive(sender, message, now_s))

    def send(self, envelopes: Iterable[Envelope]) -> None:
        self.host.send(self._route(envelopes))

    def look_at_reports(self) -> None:
        self._map_seen_s = time.monotonic()

    def flush(self, writes: Sequence[Write] = (), with_documents: bool = False) -> Future[None]:
        """Store, in one transaction, all that has happened so far and then `writes`."""
        now_s, round_, models = time.time(), self.round, self._unsaved_models()
        network = [self.live.drain(now_s, with_documents)] if self.live else []

        def write(connection: Connection) -> None:
            Documents(connection).put_json("round", round_)
            save_models(connection, models, now_s)
            for each in (*network, *writes):
                each(connection)

        self._last_flush = self.writer.submit(write)
        return self._last_flush

    def close(self) -> None:
        self.planner.close()
        self.flush(with_documents=True)
        self.writer.close(0.0 if self.writer.fault else STALLED_S)

    def _route(self, envelopes: Iterable[Envelope]) -> list[Envelope]:
        out: list[Envelope] = []
        held: list[Envelope] = []
        can_store = not self.writer.fault  # asked once, since the writer's thread changes it
        for envelope in envelopes:
            message = envelope.message
            if envelope.to == STORE:
                repeats = isinstance(message, RoundRecord) and message.window.wants_receipt
                if can_store or not repeats:
                    self._keep(message)
            elif isinstance(message, PlanRequest) and self.live:
                self.planner.ask(message, self.live.planner_state)
            elif isinstance(message, Stored):
                held += [envelope] if can_store else []
            elif isinstance(message, Downlink) and message.orders and self._stores_intent():
                held.append(envelope)
            else:
                out.append(envelope)
        if held:
            # Sent from the writer's thread. An agent ignores orders that miss their round.
            self.flush().add_done_callback(lambda _: self.host.send(held))
        return out

    def _stores_intent(self) -> bool:
        """Only a simulation's routine changes may reach the radio before the disk."""
        assert self.live
        workflow, simulated = self.live.workflow, self.live.network.capabilities.simulated
        by_hand = bool((workflow.book.sent.rows.actor != SYSTEM).any())
        return not simulated or workflow.limits.verify or by_hand

    def _keep(self, record: object) -> None:
        assert self.live
        if isinstance(record, Unsaved):
            self.live.take_journal(record)
        elif isinstance(record, RoundRecord):
            self.round, self.window_seen_s = record.window.round, time.monotonic()
            if record.window.reports:
                self._reports_seen_s = self.window_seen_s
            self.live.see(record.window)
            ROUND.set(self.round)
            AGENTS.set(len(self.central.roster.members))
            ALARMS.set(len(self.live.book.alarms))
            if sample := self.live.sample:
                for name, value in network_figures(sample.network).items():
                    FIGURES.labels(name).set(float(value))
            if not self.writer.fault:
                self._checkpoints += [m for m in record.models if not m.version % CHECKPOINT_EVERY]

    def _unsaved_models(self) -> list[Model]:
        models, self._checkpoints = self._checkpoints, []
        for name, model in self.central.models.items():
            if self._stored_versions.get(name) != model.version:
                self._stored_versions[name] = model.version
                models.append(model)
        return models

    def _wants_reports(self, live: Live, now_s: float) -> bool:
        """Reports are bulky, so a simulator makes them only for someone who is looking."""
        if not live.network.capabilities.simulated or not live.reports:
            return True
        return self._map_seen_s > self._reports_seen_s + MAP_REFRESH_S

    def _tidy(self, now_s: float) -> None:
        chores: list[Write] = []
        if (live := self.live) and now_s >= self._trimmed_s + TRIM_S:
            self._trimmed_s = now_s
            chores.append(lambda tx: self._retention.trim(tx, live.slots))
        if now_s >= self._expired_s + EXPIRE_S:
            self._expired_s = now_s
            chores.append(lambda tx: self._retention.expire(tx, time.time()))
        self.flush(chores, with_documents=bool(chores))

    def _load(self, network: Network) -> bool:
        """Take up what is stored of a network, unless the database is away."""
        if self.writer.fault:
            return False
        self.flush(with_documents=True)
        limits = limits_for(self.central.control.controller, network)
        loading = self.writer.submit(lambda tx: Live(tx, network, limits))
        began_s = time.monotonic()
        while not wait([loading], FLUSH_S).done:
            if self.writer.failure or time.monotonic() > began_s + LOAD_PATIENCE_S:
                return False
        self.planner.close()
        self.live = loading.result()
        log.info("controlling a network", name=network.name, cells=len(network.cells))
        return True

    def _workflow(self, _network: Network, _limits: Limits) -> Workflow:
        assert self.live
        return self.live.workflow

    def _fail(self, error: Exception) -> None:
        self.fatal = error
        self.host.stop()
