"""The system in one process under a seeded schedule of faults. A seed replays exactly."""

import heapq
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random

import numpy as np

from nms_central.central import Central, RoundRecord
from nms_central.workflow import Unsaved, Workflow
from nms_central.workflow.book import first_start
from nms_central.workflow.records import OPEN_STATES, Records
from son_agent.agent import Agent
from son_core.measurements import Measurements
from son_core.messages import Commands, Downlink, Uplink
from son_core.node import NMS, RADIO
from son_lab.system import System
from son_wire.radio import Pace, Radio

PACE = Pace(period_s=1.0, deadline_s=1.0)
AGENTS = 4


@dataclass(frozen=True)
class Rates:
    """The chance of each fault: for each message, cell or command, and from `crash` on, round."""

    drop: float = 0.0
    delay: float = 0.0  # which also reorders
    duplicate: float = 0.0
    lie: float = 0.0  # a message with wild orders, a broken model or update, or others' cells
    blank: float = 0.0  # a cell's counters are missing
    disobey: float = 0.0  # the equipment ignores or clamps a command
    crash: float = 0.0
    freeze: float = 0.0
    partition: float = 0.0

    @classmethod
    def drawn(cls, random):
        worst = cls(0.1, 0.15, 0.15, 0.1, 0.1, 0.2, 0.15, 0.15, 0.2)
        return cls(*(rate * random.choice([0, 0.3, 1]) for rate in vars(worst).values()))


@dataclass
class Process:
    """A node's own clock, and whether it runs."""

    offset_s: float
    speed: float
    runs_from_s: float = 0.0
    dead: bool = False
    inbox: list = field(default_factory=list)  # what came while it was frozen


class Equipment:
    """A simulator that now and then reports nothing, and does not do as it is told."""

    def __init__(self, simulator, chaos):
        self.describe, self.read_back = simulator.describe, simulator.read_back
        self._simulator, self._chaos = simulator, chaos

    def measure(self, with_reports):
        window = self._simulator.measure(with_reports)
        seen = window.measurements
        blank = self._draw(len(seen), self._chaos.rates.blank)
        missing = replace(
            Measurements.missing(seen.cell), tilt_deg=seen.tilt_deg, power_dbm=seen.power_dbm
        )
        seen = Measurements.concat([seen.take(~blank), missing.take(blank)])
        window = replace(window, measurements=seen.take(seen.cell.argsort()))
        self._chaos.watch.measured(window)
        return window

    def apply(self, changes):
        self._chaos.watch.committed(changes, self.read_back())
        ignored, clamped = (self._draw(len(changes), self._chaos.rates.disobey) for _ in range(2))
        ignored |= changes.cell == self._chaos.watch.jammed
        halfway_deg = ((changes.tilt_deg + changes.old_tilt_deg) / 2).round(1)
        changes = replace(changes, tilt_deg=np.where(clamped, halfway_deg, changes.tilt_deg))
        return self._simulator.apply(changes.take(~ignored))

    def _draw(self, size, rate):
        return np.array([self._chaos.random.random() < rate for _ in range(size)], dtype=bool)


class Disk:
    """All that survives a crash of the NMS."""

    def __init__(self, network):
        self.saved, self.records, self.models, self.windows = first_start(network), {}, {}, []

    def write(self, record):
        if isinstance(record, RoundRecord):
            self.windows.append(record.window)
            self.models |= {model.name: model for model in record.models}
        elif isinstance(record, Unsaved):
            for rows in record.records:
                self.records |= {id_: (rows, row) for row, id_ in enumerate(rows.id.tolist())}
            alarms = set(self.saved.alarms)
            for kind, cell, detail, _ in record.alarms:
                (alarms.add if detail else alarms.discard)((kind, cell))
            news = {name: getattr(record, name) for name in ("motion", "policy", "cell_policy")}
            news = {name: value for name, value in news.items() if value}
            self.saved = replace(self.saved, alarms=frozenset(alarms), **news)

    def restart(self, control):
        def workflow(network, limits):
            still_open = [
                rows.take([row])
                for rows, row in self.records.values()
                if rows.state[row] in OPEN_STATES
            ]
            saved = replace(
                self.saved,
                time_s=self.windows[-1].time_s if self.windows else 0.0,
                next_id=max(self.records, default=0) + 1,
                open_records=Records.concat([self.saved.open_records, *still_open]),
            )
            restored = Workflow(network, limits, saved)
            for window in self.windows if limits.verify else ():
                restored.judge.observe(window.time_s, window.duration_s, window.measurements)
            return restored

        last_round = self.windows[-1].round if self.windows else -1
        return Central(control, self.models.values(), 0, last_round, workflow)


class Chaos(System):
    def __init__(self, simulator, control, seed, watch):
        """Faults begin when `rates` is set. `watch` is told of all that happens."""
        self.random, self.rates, self.watch = Random(seed), Rates(), watch
        super().__init__(Equipment(simulator, self), control, AGENTS, pace=PACE)
        self.disk = Disk(self.radio.network)
        self.processes = {name: self._process() for name in self.nodes}
        self._cut_until_s = {}
        self._in_flight, self._order = [], count()

    def run_for(self, rounds):
        for _ in range(rounds):
            self._strike()
            end_s = self.now_s + PACE.period_s
            while self._next_event(end_s):
                pass
            self.now_s = end_s

    def operate(self, action, *arguments):
        """Act as an operator would. It is acknowledged, with True, once it is stored."""
        if self.processes[NMS].runs_from_s > self.now_s or self.processes[NMS].dead:
            return False
        if not self.central.workflow:
            return False
        action(self.central.workflow.book, *arguments)
        self.send(NMS, self.central.settle(self._clock_s(NMS)))
        return True

    def post(self, sender, to, message):
        chance, rates = self.random.random, self.rates
        self.watch.sent(sender, to, message, self.now_s)
        if chance() < rates.lie:
            message = _lie(message, np.flatnonzero(self.watch.holder != sender), self.random)
        if chance() < rates.drop or self._cut_until_s.get((sender, to), 0.0) > self.now_s:
            return
        for _ in range(1 + (chance() < rates.duplicate)):
            delay_s = self.random.choice([0.3, 1.5, 8.0]) * chance() * (chance() < rates.delay)
            entry = (self.now_s + delay_s, next(self._order), sender, to, message)
            heapq.heappush(self._in_flight, entry)

    def store(self, record):
        self.watch.stored(record)
        self.disk.write(record)

    def deliver(self, sender, to, message):
        process = self.processes[to]
        if process.runs_from_s > self.now_s:
            process.inbox.append((sender, to, message))
        else:
            self.watch.received(sender, to, message, self.now_s)
            self.send(to, self.nodes[to].receive(sender, message, self._clock_s(to)))

    def _process(self):
        return Process(self.random.uniform(0, 1e6), self.random.uniform(0.95, 1.05))

    def _clock_s(self, name):
        return self.processes[name].offset_s + self.processes[name].speed * self.now_s

    def _due_s(self, name):
        process = self.processes[name]
        if process.dead or process.inbox:
            return process.runs_from_s
        return max(
            (self.nodes[name].wake_s - process.offset_s) / process.speed, process.runs_from_s
        )

    def _next_event(self, end_s):
        if not self._in_flight or self._in_flight[0][0] > self.now_s:
            due_s, name = min((self._due_s(name), name) for name in self.nodes)
            if not self._in_flight or due_s < self._in_flight[0][0]:
                return due_s < end_s and self._wake(name, due_s)
            if self._in_flight[0][0] >= end_s:
                return False
        self.now_s, _, *mail = heapq.heappop(self._in_flight)
        self.deliver(*mail)
        return True

    def _wake(self, name, due_s):
        self.now_s, process = max(self.now_s, due_s), self.processes[name]
        if process.dead:
            self._restart(name)
        elif process.inbox:
            self.deliver(*process.inbox.pop(0))
        else:
            node = self.nodes[name]
            self.send(name, node.tick(max(self._clock_s(name), node.wake_s)))
        return True

    def _restart(self, name):
        self.processes[name] = self._process()
        self.watch.restarted(name)
        if name == NMS:
            self.nodes[name] = self.central = self.disk.restart(self.central.control)
        elif name == RADIO:
            self.nodes[name] = self.radio = Radio(self.radio.adapter, PACE)
        else:
            self.nodes[name] = Agent()

    def _strike(self):
        random, names = self.random, list(self.nodes)
        for rate, dies in (self.rates.crash, True), (self.rates.freeze, False):
            if random.random() < rate:
                process = self.processes[name := random.choice(names)]
                process.runs_from_s = max(process.runs_from_s, self.now_s + random.uniform(0.1, 9))
                process.dead |= dies
                self.watch.struck(name)
        if random.random() < self.rates.partition:
            victim, until_s = random.choice(names), self.now_s + random.uniform(1, 9)
            for other in random.sample(names, random.randint(1, len(names))):
                ways = [(victim, other), (other, victim)]
                self._cut_until_s |= dict.fromkeys(
                    random.sample(ways, random.randint(1, 2)), until_s
                )


def _lie(message, others, random):
    """What a faulty sender might say instead. `others` are cells that it does not hold."""
    match message:
        case Downlink(orders=orders) if orders and random.random() < 0.7:
            error = random.choice([np.nan, np.inf, -40.0, 3.5])
            name = random.choice(["tilt_deg", "power_dbm"])
            wild = {
                name: getattr(orders, f"old_{name}") + error,
                "restores": orders.restores & False,
            }
            return replace(message, orders=replace(orders, **wild))
        case Downlink(models=[model]):
            broken = replace(model, version=-1, values=model.values * np.nan)
            return replace(message, models=(broken,))
        case Uplink(contributions=[update]):
            wrong = [
                (update, update),
                (replace(update, total=update.total[1:]),),
                (replace(update, total=np.full_like(update.total, -(2**63))),),
                (replace(update, cell=update.cell.repeat(2)),),
            ]
            return replace(message, contributions=random.choice(wrong))
        case Commands(changes=changes) if changes and len(others):
            cell = np.array([random.choice(others)])
            return replace(message, changes=replace(changes.take([0]), cell=cell))
    return message
