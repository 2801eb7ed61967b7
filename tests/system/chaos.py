"""The services in one process under a seeded schedule of faults. A seed replays exactly."""

import heapq
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from random import Random

import numpy as np

from son_core.measurements import Measurements
from son_core.messages import Commands, Downlink, Uplink
from son_core.node import RADIO
from son_lab.rehearsal.services import Services
from son_wire.radio import Pace
from tests.system.watch import Watch

PACE = Pace(period_s=0.0, deadline_s=1.0)
ROUND_S = 1.0  # of the services' own time


@dataclass(frozen=True)
class Rates:
    """The chance of each fault: for each message, cell or command, and from `crash` on, round."""

    drop: float = 0.0
    delay: float = 0.0  # which also reorders
    duplicate: float = 0.0
    lie: float = 0.0  # a message with wild orders, a broken model or update, or others' cells
    blank: float = 0.0  # a cell's counters are missing; these two only in a bare simulator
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
    inbox: list = field(default_factory=list)  # what came while it was frozen


class Watched:
    """Shows the watcher all that passes between the Radio server and the gateway."""

    def __init__(self, gateway, watch):
        self.gateway, self._watch = gateway, watch

    def __getattr__(self, name):
        return getattr(self.gateway, name)

    def measure(self, with_reports):
        window = self.gateway.measure(with_reports)
        self._watch.measured(window)
        return window

    def apply(self, changes):
        self._watch.committed(changes)
        return self.gateway.apply(changes)


class BareSimulator:
    """In the gateway's place. Now and then it reports nothing, or does not do as it is told."""

    def __init__(self, simulator):
        self.describe, self.read_back = simulator.describe, simulator.read_back
        self._simulator, self.chaos = simulator, None

    def true_time_s(self):
        raise AssertionError("the NMS never checks a simulator's clock")

    def start(self):
        """It outlives the Radio server."""

    def measure(self, with_reports):
        window = self._simulator.measure(with_reports)
        seen = window.measurements
        blank = self._draw(len(seen), self.chaos.rates.blank)
        missing = replace(
            Measurements.missing(seen.cell), tilt_deg=seen.tilt_deg, power_dbm=seen.power_dbm
        )
        seen = Measurements.concat([seen.take(~blank), missing.take(blank)])
        return replace(window, measurements=seen.take(seen.cell.argsort()))

    def apply(self, changes):
        ignored, clamped = (self._draw(len(changes), self.chaos.rates.disobey) for _ in range(2))
        ignored |= changes.cell == self.chaos.watch.jammed
        halfway_deg = ((changes.tilt_deg + changes.old_tilt_deg) / 2).round(1)
        changes = replace(changes, tilt_deg=np.where(clamped, halfway_deg, changes.tilt_deg))
        return self._simulator.apply(changes.take(~ignored))

    def _draw(self, size, rate):
        return np.array([self.chaos.random.random() < rate for _ in range(size)], dtype=bool)


class Chaos(Services):
    """Faults begin when `rates` is set. An NMS that stops loses all that it has not written."""

    pace = PACE
    batched = False

    def __init__(self, gateway, database, control, agents):
        super().__init__(gateway, database, control, agents)
        self.random, self.rates, self.watch = (
            Random(control.seed),
            Rates(),
            Watch(database, gateway.true_time_s),
        )
        self.adapter = Watched(gateway, self.watch)
        self._processes = {}
        self._restart_s = {}  # of those that have crashed
        self._cut_until_s = {}
        self._in_flight, self._order = [], count()

    def start(self, name):
        self._processes[name] = Process(
            self.random.uniform(0, 1e6), self.random.uniform(0.95, 1.05)
        )
        super().start(name)
        if name == RADIO:
            self.watch.radio_started(self.gateway.describe())

    def stop(self, name):
        self._restart_s.pop(name, None)
        self.watch.struck(name)
        super().stop(name)

    def run(self):
        """Faults strike whenever the gateway has something to do."""
        self.run_round()
        if not self.gateway.idle:
            super().run()

    def run_round(self):
        self._strike()
        self.gateway.idle = False
        self.run_for(ROUND_S)

    def clock_s(self, name):
        return self._processes[name].offset_s + self._processes[name].speed * self.now_s

    def step(self, end_s):
        timers = [(self._due_s(name), name) for name in self.nodes]
        timers += [(due_s, name) for name, due_s in self._restart_s.items()]
        due_s, name = min(timers, default=(inf, ""))
        mail_s = self._in_flight[0][0] if self._in_flight else inf
        self.now_s = max(self.now_s, min(due_s, mail_s, end_s))
        if mail_s <= self.now_s:
            while self._in_flight and self._in_flight[0][0] <= self.now_s:
                self.deliver(*heapq.heappop(self._in_flight)[2:])
        elif due_s <= self.now_s:
            self._wake(name)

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
        self.watch.journalled(record)

    def deliver(self, sender, to, message):
        if to not in self.nodes:
            return
        if self.is_frozen(to):
            self._processes[to].inbox.append((sender, to, message))
        else:
            self.watch.received(sender, to, message, self.now_s)
            self.send(to, self.nodes[to].receive(sender, message, self.clock_s(to)))

    def is_frozen(self, name):
        return self._processes[name].runs_from_s > self.now_s

    def _due_s(self, name):
        process = self._processes[name]
        if process.inbox:
            return process.runs_from_s
        return max(
            (self.nodes[name].wake_s - process.offset_s) / process.speed, process.runs_from_s
        )

    def _wake(self, name):
        if self._restart_s.pop(name, None):
            self.start(name)
        elif inbox := self._processes[name].inbox:
            self.deliver(*inbox.pop(0))
        else:
            node = self.nodes[name]
            self.send(name, node.tick(max(self.clock_s(name), node.wake_s)))

    def _strike(self):
        random, names = self.random, self.names
        if random.random() < self.rates.crash and (name := random.choice(names)) in self.nodes:
            self.stop(name)
            self._restart_s[name] = self.now_s + random.uniform(0.1, 9)
        if random.random() < self.rates.freeze:
            process = self._processes[name := random.choice(names)]
            process.runs_from_s = max(process.runs_from_s, self.now_s + random.uniform(0.1, 9))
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
