"""The Radio server's decisions. It does for any adapter what equipment cannot.

It hands each agent its own cells' measurements, refuses whoever does not hold a cell, and
gathers a round's commands into one commit. A real network's counters and reports come only once,
so it repeats them until the NMS has stored them, and takes no more from the adapter meanwhile.
"""

from dataclasses import dataclass, field, replace
from math import ceil, inf

import numpy as np

from son_core.adapter import AdapterError, MimoAdapter, RadioAdapter, SwitchableAdapter
from son_core.changes import Changes, Refusals
from son_core.measurements import Window
from son_core.messages import (
    Commands,
    Handover,
    Hello,
    Holders,
    RadioState,
    ReadBack,
    Stored,
    SwitchSite,
)
from son_core.mimo import Scheduling
from son_core.node import NMS, Envelope, notice
from son_core.times import DAY_S

POLL_S = 0.25  # for an adapter that has no window yet
REPEAT_S = 2.0  # for a window that the NMS has not stored


@dataclass(frozen=True)
class Pace:
    period_s: float = 0.0  # the least time from one window to the next
    deadline_s: float = 2.0  # a round closes when every agent has answered, or after this long
    lockstep: bool = True  # otherwise windows come every period, with or without agents
    rounds: float = inf  # stop after this many


@dataclass
class _Round:
    number: int
    deadline_s: float
    silent: set[str]
    closes_s: float = -inf  # set on the next tick, since measuring may itself take a while
    answers: dict[str, Commands] = field(default_factory=dict)


class Radio:
    def __init__(self, adapter: RadioAdapter, pace: Pace) -> None:
        self.adapter, self.pace = adapter, pace
        self.network = adapter.describe()
        self.rounds_done = 0
        self._holders = Holders.nobody(len(self.network.cells))
        self._with_reports = False
        self._ready: set[str] = set()  # agents that have taken up their lease
        self._started = not pace.lockstep
        self._round: _Round | None = None
        self._last_round = -1
        self._next_s = self._paced_s = -inf  # when a window is next due, and next allowed
        self._last_time_s = self._shift_s = 0.0
        self.unstored: Window | None = None  # with the round in which it first went out

    @property
    def wake_s(self) -> float:
        if self._round:
            return self._round.closes_s
        return self._next_s if self._started and self.rounds_done < self.pace.rounds else inf

    def tick(self, now_s: float) -> list[Envelope]:
        if now_s < self.wake_s:
            return []
        if not self._round:
            return self._open(now_s)
        if self._round.closes_s == -inf:
            self._round.closes_s = now_s + self._round.deadline_s
            return []
        return self._close(self._round)

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]:
        match message:
            case Commands():
                return self._take(sender, message)
            case Hello():
                return self._greet(sender, message)
            case Handover() if sender == NMS:
                return self._hand_over(message)
            case SwitchSite() if sender == NMS and isinstance(self.adapter, SwitchableAdapter):
                self.adapter.switch_site(message.site_id, message.on_air)
            case Stored() if sender == NMS:
                if self.unstored and message.round >= self.unstored.round:
                    self.unstored, self._next_s = None, min(self._next_s, self._paced_s)
            case ReadBack():
                return [Envelope(sender, self.adapter.read_back())]
            case _:
                return [notice("message refused", f"{type(message).__name__} from {sender}")]
        return []

    def _greet(self, sender: str, hello: Hello) -> list[Envelope]:
        out = [Envelope(sender, self.network)] if hello.digest != self.network.digest else []
        if sender == NMS:
            out.append(Envelope(NMS, RadioState(self._holders.epoch)))
        elif hello.epoch and not self._started:
            self._ready.add(sender)
            self._start_if_ready()
        return out

    def _hand_over(self, handover: Handover) -> list[Envelope]:
        holders = handover.holders
        if handover.digest != self.network.digest or holders.epoch < self._holders.epoch:
            return []
        if not len(holders.holder) == len(holders.cell_epoch) == len(self.network.cells):
            return [notice("message refused", "the NMS named holders for other cells")]
        self._holders, self._with_reports = holders, handover.with_reports
        self._last_round = max(self._last_round, handover.last_round)
        self._last_time_s = handover.last_time_s
        self._start_if_ready()
        return []

    def _start_if_ready(self) -> None:
        agents = self._holders.agents
        self._started |= bool(agents) and self._ready.issuperset(agents)

    def _open(self, now_s: float) -> list[Envelope]:
        due_s, self._next_s = self._next_s, now_s + max(POLL_S, self.pace.period_s)
        try:
            window = self._next_window()
        except AdapterError as error:
            return [notice("could not measure", str(error))]
        if window is None:
            return []
        pace, agents = self.pace, self._holders.agents
        self._last_round += 1
        if agents:  # counted from when it was due, so that the pace does not drift
            self._next_s = (due_s if now_s - due_s < pace.period_s else now_s) + pace.period_s
        deadline_s = pace.deadline_s if pace.lockstep else min(pace.deadline_s, pace.period_s)
        behind_s = self._last_time_s - window.time_s - self._shift_s
        if behind_s > 0 and self.network.capabilities.simulated:
            self._shift_s += DAY_S * ceil(behind_s / DAY_S)  # whole days keep the daily cycle
        time_s = window.time_s + self._shift_s
        window = replace(window, time_s=time_s, round=self._last_round, deadline_s=deadline_s)
        if window.wants_receipt:
            self.unstored = self.unstored or window
            self._paced_s, self._next_s = self._next_s, max(self._next_s, now_s + REPEAT_S)
        self._round = _Round(self._last_round, deadline_s if agents else 0.0, set(agents))
        return list(map(Envelope, agents, window.split(self._holders.holder, len(agents))))

    def _next_window(self) -> Window | None:
        if self.unstored:
            return replace(self.unstored, backfill=True)
        window = self.adapter.measure(self._with_reports)
        if window is None or self.network.capabilities.simulated:
            return window
        has_news = bool(window.duration_s or window.reports or window.warnings)
        return replace(window, wants_receipt=has_news)

    def _take(self, sender: str, commands: Commands) -> list[Envelope]:
        current = self._round
        if not current or commands.round != current.number or sender in current.answers:
            return []  # expired or repeated; the NMS orders again what it has not read back
        out = []
        if changes := commands.changes:
            allowed = self._holders.allow(sender, commands.epoch, changes.cell)
            if not allowed.all():
                cell = changes.cell[~allowed]
                reason = np.full(len(cell), "the agent does not hold this cell at that epoch")
                out += [
                    Envelope(sender, Refusals(cell, reason)),
                    notice("write refused", f"{sender} does not hold {len(cell)} of the cells"),
                ]
        if sender in current.silent:
            current.silent.remove(sender)
            current.answers[sender] = commands
            if not current.silent:
                out += self._close(current)
        return out

    def _close(self, current: _Round) -> list[Envelope]:
        self._round = None
        self.rounds_done += 1
        out = []
        if current.silent:
            out.append(notice("round closed without", ", ".join(sorted(current.silent))))
        # Checked now, because a cell may have changed hands since its command came.
        changes, schedules = [], []
        for agent, commands in current.answers.items():
            if asked := commands.changes:
                changes.append(asked.take(self._holders.allow(agent, commands.epoch, asked.cell)))
            if wanted := commands.scheduling:
                schedules.append(
                    wanted.take(self._holders.allow(agent, commands.epoch, wanted.cell))
                )
        if schedules and isinstance(self.adapter, MimoAdapter):
            self.adapter.schedule(Scheduling.concat(schedules))
        if any(changes):
            out += self._commit(Changes.concat(changes))
        return out

    def _commit(self, changes: Changes) -> list[Envelope]:
        try:
            refusals = self.adapter.apply(changes.take(changes.cell.argsort()))
        except AdapterError as error:
            # It may or may not have been applied: the next read-back will show.
            return [notice("could not apply", str(error))]
        if not refusals:
            return []
        holder = self._holders.holder[refusals.cell]
        return [
            Envelope(self._holders.agents[index], refusals.take(holder == index))
            for index in np.unique(holder[holder >= 0])
        ]
