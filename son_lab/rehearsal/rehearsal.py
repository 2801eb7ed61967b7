"""Puts the operator's systems and the product's services together, and steps them through time."""

from collections.abc import Callable
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from simulator.build import build_simulator
from simulator.scenario import Scenario
from son_core.changes import Settings
from son_core.controllers import check_controller
from son_core.messages import Control
from son_core.node import NMS, RADIO
from son_core.times import DAY_S, HOUR_S
from son_lab.rehearsal.conditions import Conditions
from son_lab.rehearsal.counter_export import CounterExport
from son_lab.rehearsal.counters import Sums
from son_lab.rehearsal.folders import Folders
from son_lab.rehearsal.gateway import Gateway
from son_lab.rehearsal.incidents import Incidents
from son_lab.rehearsal.nodes import SETTLE_S
from son_lab.rehearsal.operator import Operator
from son_lab.rehearsal.outcome import Outcome, Score, changes_and_alarms, daily_change_pct
from son_lab.rehearsal.report_export import ReportExport
from son_lab.rehearsal.scenario import at_real_pace
from son_lab.rehearsal.services import RECONNECT_S, Services
from son_lab.rehearsal.timeline import READ_BACK_S, START_S, Timeline
from son_lab.rehearsal.truth import Truth
from son_lab.rehearsal.world import World


class Rehearsal:
    """Use it in a `with` block: it has a temporary folder, and the NMS a thread that writes."""

    def __init__(
        self,
        scenario: Scenario,
        control: Control,
        conditions: Conditions | None = None,
        start: Settings | None = None,
        make_services: Callable[[Gateway, Path, Control, int], Services] = Services,
    ) -> None:
        """Plays the history and connects the controller. `start` replaces the sheet's settings."""
        check_controller(control.controller)
        self.control = control
        self.conditions = conditions = conditions or Conditions()
        self.scenario = at_real_pace(scenario, conditions)
        self.timeline = timeline = Timeline(conditions, control.seed)
        rounds = ceil((timeline.end_s - timeline.first_s) / conditions.round_s)
        simulator = build_simulator(self.scenario, control.seed, rounds, "", timeline.first_s)
        self.world = world = World(simulator, start)
        self.truth = Truth(world)
        self._read_back_s = START_S  # when the next one is due, while orders are followed
        with ExitStack() as stack:
            root = Path(stack.enter_context(TemporaryDirectory(prefix="son-rehearsal-")))
            self.folders = folders = Folders(root)
            self.counters = CounterExport(world, timeline, folders, conditions)
            self._reports = ReportExport(world, timeline, folders, conditions)
            gateway = Gateway(world, timeline, folders, conditions)
            self.services = make_services(gateway, root / "son.db", control, conditions.agents)
            stack.callback(self.services.close)
            self.operator = Operator(world, timeline, self.services)
            self.incidents = Incidents(world, timeline, self.services, self._write_sheet)
            self.incidents.schedule(conditions.faults)
            self._play_history()
            self._connect()
            self.run_until(START_S)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def now_s(self) -> float:
        """The true Unix time."""
        return self.timeline.now_s

    def run(self, until: Callable[[], object] = lambda: False) -> None:
        """To the end of `conditions.days`, or until the condition holds. It is asked hourly."""
        while self.now_s < self.timeline.end_s and not until():
            self.run_until(min(self.now_s + HOUR_S, self.timeline.end_s))

    def run_for(self, duration_s: float) -> None:
        """It may go past `conditions.days`, after which no more incidents begin."""
        self.run_until(self.now_s + duration_s)

    def run_until(self, time_s: float) -> None:
        for _ in self.timeline.polls_until(time_s):
            self.services.run()
            self._follow_orders()

    def outcome(self) -> Outcome:
        """So far. If the NMS is down, it is started for as long as it takes to read its store."""
        services, is_down = self.services, not self.services.nms
        if is_down:
            services.start(NMS)
        assert services.nms
        services.nms.save()
        changes, alarms = changes_and_alarms(services.nms.database)
        stored = services.stored_periods()
        if is_down:
            services.stop(NMS)
        # Counters under a name that has left the sheet belong to no cell.
        delivered = {name: self.counters.delivered[name] for name in sorted(self.counters.on_sheet)}
        days = (self.now_s - START_S) / DAY_S
        return Outcome(
            days,
            Score.of(self.truth.network, START_S),
            Score.of(self.truth.network, START_S + 0.75 * days * DAY_S),
            daily_change_pct(self.truth.network, days),
            changes,
            alarms,
            list(self.incidents.log),
            sum(map(len, delivered.values())),
            [(name, s) for name, ends in delivered.items() for s in sorted(ends - stored[name])],
        )

    def _play_history(self) -> None:
        self._write_sheet()
        self.world.simulator.start_scoring()
        self.timeline.after(self.conditions.round_s / 2, self._play_round)
        for _ in self.timeline.polls_until(START_S):
            pass  # no service runs yet
        self.counters.deliver_history()
        self._reports.export()

    def _connect(self) -> None:
        """The operator sets the mode once the NMS knows the network, and then starts the agents."""
        services = self.services
        services.start(RADIO)
        check_controller(self.control.controller, services.gateway.describe())
        services.start(NMS)
        services.run_for(RECONNECT_S)
        if self.conditions.auto:
            self.operator.set_mode("auto")
        for _ in self.timeline.polls_until(START_S):
            pass  # the history's files arrive
        for name in services.agents:
            services.start(name)
        services.run_for(RECONNECT_S)
        self.timeline.poll_after(0.0)

    def _play_round(self) -> None:
        """At the middle of each round, whose settings stand for the whole of it."""
        timeline, simulator, round_s = self.timeline, self.world.simulator, self.conditions.round_s
        window = simulator.measure()
        self.counters.count(Sums.of(simulator, window.measurements), window.time_s)
        self._reports.trace()
        if timeline.now_s > START_S:
            self.truth.record(timeline.now_s)
            if self.conditions.period_s > round_s:
                timeline.poll_after(0.0)  # between one day's counters and the next
        timeline.after(round_s, self._play_round)

    def _follow_orders(self) -> None:
        """For some minutes after an order, read back as often as the real gateway does."""
        if (nms := self.services.nms) and nms.live and self.now_s >= self._read_back_s:
            age_s = abs(self.now_s - nms.live.book.sent.rows.updated_s)
            if (age_s <= SETTLE_S + READ_BACK_S).any():
                self._read_back_s = self.now_s + READ_BACK_S
                self.timeline.poll_after(READ_BACK_S)

    def _write_sheet(self) -> None:
        self.folders.sheet.write_text(self.world.sheet_csv(), encoding="utf-8", newline="")
        self.counters.on_sheet = set(self.world.cells_by_name())
