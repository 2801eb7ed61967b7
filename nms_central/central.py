"""The NMS's decisions: it leases out the cells and, each round, turns uplinks into downlinks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from nms_central.averaging import average
from nms_central.options import check_control
from nms_central.plans import Plan, PlanRequest
from nms_central.roster import Roster
from nms_central.uplinks import own_part
from nms_central.workflow import Workflow
from nms_central.workflow.clock import NetworkClock
from nms_central.workflow.journal import Deed
from nms_central.workflow.records import SYSTEM
from nms_central.workflow.reports import WaitingReports
from son_core import controllers
from son_core.changes import Proposals, Refusals
from son_core.columns import among
from son_core.decco import runs_decco
from son_core.errors import InputError
from son_core.learning import Model
from son_core.limits import CellRules, Limits
from son_core.measurements import Measurements, Reports, Window
from son_core.messages import (
    Control,
    Downlink,
    Handover,
    Heartbeat,
    Hello,
    Lease,
    RadioState,
    Renewal,
    Stored,
    Uplink,
)
from son_core.model_files import starting_models
from son_core.network import Network
from son_core.node import HEARTBEAT_S, LEASE_S, PLANNER, RADIO, STORE, Envelope, notice

# Shares of the radio's deadline, from a round's first uplink, after which the NMS stops waiting.
AGENT_PATIENCE = 0.4
PLANNER_PATIENCE = 0.6
PLANNER_LOST_S = 600.0  # it gets one request at a time, unless it has not answered for this long


@dataclass(frozen=True, eq=False)
class RoundRecord:
    """For the store: what the network reported, and the models that moved."""

    window: Window
    models: list[Model]


@dataclass
class _Round:
    number: int
    began_s: float
    deadline_s: float
    uplinks: dict[str, Uplink] = field(default_factory=dict)
    gathered: bool = False  # after which it waits only for the planner
    backfill: bool = False  # nothing is ordered in it

    @property
    def due_s(self) -> float:
        patience = PLANNER_PATIENCE if self.gathered else AGENT_PATIENCE
        return self.began_s + patience * self.deadline_s


class Central:
    def __init__(
        self,
        control: Control,
        models: Iterable[Model] = (),
        expected_agents: int = 0,
        last_round: int = -1,
        make_workflow: Callable[[Network, Limits], Workflow] = Workflow,
        wall_clock: Callable[[], float] | None = None,
    ) -> None:
        """`models` are those stored earlier; any others that the controllers need start afresh.

        `wall_clock` gives Unix time, against which a real network's clock is checked.
        """
        self._wall_clock = wall_clock
        self._clock: NetworkClock | None = None
        self.control = control
        self.problem = ""  # why the controller cannot run on this network, if it cannot
        self.models = {model.name: model for model in models}
        self.roster = Roster(expected_agents)
        self.network: Network | None = None
        self.workflow: Workflow | None = None
        self.window: Window | None = None  # the latest with counters
        self._make_workflow = make_workflow
        self._wants_reports = False  # for the map; the planner gets them in any case
        self._uploaded = False  # the reports that the planner is working on
        self._in_use: list[str] = []  # the models of the running controllers
        self._radio_epoch: int | None = None
        self._revision = ""
        self._leased_rules: CellRules | None = None
        self._lease_count = 0
        self._round: _Round | None = None
        self._last_round = last_round
        self._planning_since_s = -inf
        self._planned_s = -inf  # the network's time of the last plan
        self._planned_on_air = b""
        self._scheduled_cells = 0
        self._ticked_s: float | None = None

    @property
    def wake_s(self) -> float:
        return min(
            -inf if self._ticked_s is None else self._ticked_s + HEARTBEAT_S,
            self._round.due_s if self._round else inf,
            inf if self._radio_epoch is None else self.roster.share_out_s,
        )

    def tick(self, now_s: float) -> list[Envelope]:
        out = []
        if self._ticked_s is None or now_s >= self._ticked_s + HEARTBEAT_S:
            self.roster.excuse(
                0.0 if self._ticked_s is None else now_s - self._ticked_s - HEARTBEAT_S
            )
            self._ticked_s = now_s
            out.append(Envelope(RADIO, Hello(self.network.digest if self.network else "")))
            out += [notice("agent lost", name) for name in self.roster.expire(now_s)]
        if self.network and self._radio_epoch is not None and now_s >= self.roster.share_out_s:
            self.roster.share_out(self.network, self._radio_epoch)
            out += self.reissue(now_s)
        if (current := self._round) and now_s >= current.due_s:
            out += (
                self._answer(current, now_s) if current.gathered else self._gather(current, now_s)
            )
        return out

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]:
        match message:
            case Uplink():
                return self._take(sender, message, now_s)
            case Plan():
                return self._take_plan(message, now_s)
            case Heartbeat():
                return self._renew(sender, message, now_s)
            case RadioState() if self.network:
                self._radio_epoch = message.epoch
                if message.epoch > self.roster.holders.epoch > 0:
                    self.roster.share_out_s = now_s  # an earlier NMS got further than we knew
                return self._handover()
            case Network() if not self.network or message.digest != self.network.digest:
                return self._adopt(message, now_s)
        return []

    def set_control(self, control: Control, now_s: float) -> list[Envelope]:
        """Switch controllers, or refuse with an `InputError` and change nothing."""
        check_control(control, self.network)
        fresh = starting_models(control, self.network) if self.network else ()
        self.control, self.problem = control, ""
        self.models = {model.name: model for model in fresh} | self.models
        self._in_use = [model.name for model in fresh]
        if self.network and self.workflow:
            self.workflow.profile = controllers.limits_for(control.controller, self.network)
        return self.reissue(now_s)

    def want_reports(self, wanted: bool) -> list[Envelope]:
        changed, self._wants_reports = wanted != self._wants_reports, wanted
        return self._handover() if changed else []

    def plan_from(self, reports: Reports, now_s: float) -> list[Envelope]:
        """Plan from an operator's reports, unless the planner is busy. The plan needs approval."""
        assert self.workflow
        if now_s <= self._planning_since_s + PLANNER_LOST_S:
            return []
        book = self.workflow.book
        counters = Measurements.missing(np.arange(len(book.motion)))
        if self.window and len(self.window.measurements) == len(counters):
            counters = self.window.measurements
        now = replace(counters, tilt_deg=book.motion.tilt_deg, power_dbm=book.motion.power_dbm)
        self._uploaded = True
        return [
            self._ask_planner(Window(book.time_s, 0.0, now, reports), self.workflow.rules, now_s)
        ]

    @property
    def running(self) -> Control:
        return replace(self.control, controller=controllers.FIXED) if self.problem else self.control

    def settle(self, now_s: float) -> list[Envelope]:
        """Pass on what has happened in the workflow: to the store, and in leases to the agents."""
        if not self.workflow:
            return []
        if self.workflow.book.network.capabilities.has_mimo:
            self._audit_scheduling(self.workflow)
        unsaved = self.workflow.unsaved()
        out = [] if unsaved is None else [Envelope(STORE, unsaved)]
        return out if self.workflow.rules is self._leased_rules else out + self.reissue(now_s)

    def reissue(self, now_s: float) -> list[Envelope]:
        """Send out new leases, after a change of holders, control or rules."""
        if not self.workflow or not self.roster.holders.epoch:
            return []
        self._lease_count += 1
        # The time tells this NMS's leases from those of the one before a restart.
        self._revision = f"{now_s:.3f}/{self._lease_count}"
        self._leased_rules = self.workflow.rules
        out = self._handover()
        for name in self.roster.members:
            out += self._lease(name)
        return out

    def _audit_scheduling(self, workflow: Workflow) -> None:
        """DECCO chooses anew every round, so the audit trail says when and where it was free to."""
        rules, decco = workflow.rules, runs_decco(self.running, workflow.book.network)
        count = int((rules.tuned & rules.automatic).sum()) if decco else 0
        if count != self._scheduled_cells:
            before, after = ({"cells": each} for each in (self._scheduled_cells, count))
            reason = "DECCO sets the schedulers of the cells that are in auto and open"
            deed = Deed(SYSTEM, "scheduler.control", "network", reason, before, after)
            workflow.book.unsaved.deeds.append(deed)
            self._scheduled_cells = count

    def _adopt(self, network: Network, now_s: float) -> list[Envelope]:
        limits = controllers.limits_for(self.control.controller, network)
        self.workflow = self._make_workflow(network, limits)
        self.network, self.window, self._round, self._revision = network, None, None, ""
        self._planning_since_s = self._planned_s = -inf
        self._clock = None
        if not network.capabilities.simulated:
            self._clock = NetworkClock(self.workflow.book.time_s, bool(self._wall_clock))
        self.roster.start_over(len(network.cells))
        out = [Envelope(STORE, network)]
        try:
            out += self.set_control(self.control, now_s)
        except InputError as error:
            self.problem = str(error)
            out.append(notice("controller refused", f"holding every cell: {error}"))
        return out

    def _handover(self) -> list[Envelope]:
        if not self.network or not self.workflow or not self._revision:
            return []
        wanted = self._wants_reports or self.running.controller == controllers.PLANNER
        with_reports = wanted and self.network.capabilities.has_reports
        handover = Handover(
            self.network.digest,
            self.roster.holders,
            self._last_round,
            with_reports,
            self.workflow.book.time_s,
        )
        return [Envelope(RADIO, handover)]

    def _renew(self, name: str, heartbeat: Heartbeat, now_s: float) -> list[Envelope]:
        self.roster.hear(name, heartbeat, now_s)
        if not self._revision:
            return []
        return self._lease(name) if heartbeat.revision != self._revision else [self._renewal(name)]

    def _renewal(self, name: str) -> Envelope:
        return Envelope(name, Renewal(self._revision, self.roster.members[name].sent_s + LEASE_S))

    def _lease(self, name: str) -> list[Envelope]:
        assert self.network and self.workflow
        lease = Lease(
            self._revision,
            self.network.digest,
            self.roster.holders.epoch,
            self.workflow.rules.take(self.roster.cells_of(name)),
            self.workflow.limits,
            self.running,
            self.roster.peers_of(name, self.network),
            tuple(self.models[name] for name in self._in_use),
        )
        return [Envelope(name, lease), self._renewal(name)]

    def _take(self, agent: str, uplink: Uplink, now_s: float) -> list[Envelope]:
        window, out = uplink.window, []
        if agent not in self.roster.holders.agents:
            return [Envelope(agent, Downlink(window.round))]
        if window.round > self._last_round:
            if self._round and not self._round.gathered:
                out += self._gather(self._round, now_s)
            self._last_round = window.round
            self._round = _Round(window.round, now_s, window.deadline_s)
        current = self._round
        if not current or current.gathered or current.number != window.round:
            late = not current or agent not in current.uplinks or current.number != window.round
            return [Envelope(agent, Downlink(window.round))] if late else []
        current.uplinks[agent] = uplink
        if current.uplinks.keys() >= set(self.roster.holders.agents):
            out += self._gather(current, now_s)
        return out

    def _gather(self, current: _Round, now_s: float) -> list[Envelope]:
        """Learn from the round's uplinks, and put their proposals to the workflow."""
        assert self.network and self.workflow
        current.gathered = True
        uplinks = {
            agent: checked
            for agent, uplink in sorted(current.uplinks.items())
            if (checked := own_part(uplink, agent, self.roster.holders))
        }
        current.uplinks = uplinks
        if not uplinks:
            return self._answer(current, now_s)
        window = Window.merge([uplink.window for uplink in uplinks.values()])
        if self._clock:
            window = self._clock.checked(window, self._wall_clock() if self._wall_clock else now_s)
            if not window.backfill:
                self.workflow.doubt_clock(self._clock.ahead_s)
        current.backfill = window.backfill
        whole = len(window.measurements) == np.count_nonzero(self.roster.holders.holder >= 0)
        if window.wants_receipt and not whole:
            window = replace(window, reports=None)  # they all come when the window is repeated
        moved, refused = average(
            self.models,
            ((agent, each) for agent, uplink in uplinks.items() for each in uplink.contributions),
        )
        self.models |= {model.name: model for model in moved}
        out = [notice("update refused", f"{agent}: {why}") for agent, why in refused.items()]
        out.append(Envelope(STORE, RoundRecord(window, moved)))

        refusals = [uplink.refusals for uplink in uplinks.values() if uplink.refusals]
        self.workflow.observe(window, Refusals.concat(refusals) if refusals else None)
        if wished := [uplink.proposals for uplink in uplinks.values() if uplink.proposals]:
            proposals = Proposals.concat(wished)
            self.workflow.propose(proposals.take(proposals.cell.argsort()), self.running.controller)
        if window.duration_s and not window.backfill:
            self.window = window
        request = []
        if self.running.controller == controllers.PLANNER:
            request = self._plan_if_useful(window, now_s)
        if window.wants_receipt and whole:
            out += [*self.settle(now_s), Envelope(RADIO, Stored(window.round))]
        return out + (request or self._answer(current, now_s))

    def _plan_if_useful(self, window: Window, now_s: float) -> list[Envelope]:
        """Reports wait until a cell can move. Then the planner plans for those that can."""
        assert self.workflow
        workflow, book = self.workflow, self.workflow.book
        if window.reports and window.time_s != book.reports.time_s:
            earlier = book.reports if workflow.step_by_step else WaitingReports()
            book.set_reports(earlier.joined(window.reports, window.time_s, book.motion.changed_s))
        if not book.reports.reports or window.backfill:
            return []
        on_air = workflow.arrivals.on_air.tobytes()
        rested = book.time_s >= self._planned_s + workflow.limits.wait_s
        busy = now_s <= self._planning_since_s + PLANNER_LOST_S
        if busy or not (rested or on_air != self._planned_on_air or book.time_s < self._planned_s):
            return []
        free = workflow.free()
        # Where nothing is tuned at all, it is asked only for its diagnoses.
        if not free.any() and not book.scope.off.all():
            return []
        reports = book.reports.current(book.motion.changed_s)
        book.set_reports(WaitingReports(None, book.reports.time_s))
        if not reports:
            return []
        seen = window.measurements
        if not window.duration_s and self.window and len(self.window.measurements) == len(seen):
            seen = replace(
                self.window.measurements, tilt_deg=seen.tilt_deg, power_dbm=seen.power_dbm
            )
        self._uploaded, self._planned_s, self._planned_on_air = False, book.time_s, on_air
        window = replace(window, measurements=seen, reports=reports)
        return [self._ask_planner(window, replace(workflow.rules, tuned=free), now_s)]

    def _ask_planner(self, window: Window, rules: CellRules, now_s: float) -> Envelope:
        assert self.network and self.workflow
        self._planning_since_s = now_s
        request = PlanRequest(self.network, window, rules, self.workflow.limits, self.control)
        return Envelope(PLANNER, request)

    def _take_plan(self, plan: Plan, now_s: float) -> list[Envelope]:
        """A plan that comes too late for its round goes out with the next one."""
        asked, self._planning_since_s = self._planning_since_s > -inf, -inf
        wanted = self._uploaded or self.running.controller == controllers.PLANNER
        if self.workflow and asked and wanted:
            if plan.findings is not None:
                self.workflow.diagnose(plan.findings)
            if plan.proposals:
                self.workflow.propose_plan(plan.proposals, controllers.PLANNER, self._uploaded)
        current = self._round
        return self._answer(current, now_s) if current and current.gathered else self.settle(now_s)

    def _answer(self, current: _Round, now_s: float) -> list[Envelope]:
        assert self.workflow
        self._round = None
        orders = None if current.backfill else self.workflow.release()
        out = self.settle(now_s)
        models = [self.models[name] for name in self._in_use]
        for agent, uplink in current.uplinks.items():
            news = tuple(model for model in models if model.tag not in uplink.holds)
            own = orders and orders.take(among(orders.cell, uplink.window.measurements.cell))
            out.append(Envelope(agent, Downlink(current.number, news, own or None, self._revision)))
        return out
