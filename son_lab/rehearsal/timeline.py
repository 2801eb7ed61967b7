"""The network's true time, which leaps from one event to the next, and the seeded chance."""

import heapq
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import count

import numpy as np

from simulator.simulator import MIDNIGHT_S
from son_core.times import DAY_S
from son_lab.rehearsal.conditions import Conditions

START_S = MIDNIGHT_S  # when the controller is connected; the history comes before

READ_BACK_S = 30.0  # the gateway's default `read_back_s`

Action = Callable[[], object]


class Chance(IntEnum):
    """Each kind has its own generators, apart from the simulator's, so that runs pair."""

    COUNTERS = 100
    LISTS = 101
    JAMS = 102
    MOTORS = 103
    LOCKS = 104
    OUTAGES = 105
    ADDITIONS = 106
    RENAMINGS = 107
    REMOVALS = 108
    EDITS = 109
    CLOCK = 110
    RESTARTS = 111


class Timeline:
    def __init__(self, conditions: Conditions, seed: int) -> None:
        self.now_s = self.first_s = START_S - conditions.history_days * DAY_S
        self.end_s = START_S + conditions.days * DAY_S
        self._seed = seed
        self._events: list[tuple[float, int, Action | None]] = []
        self._order = count()

    def rng(self, chance: Chance, *key: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, chance, *key])

    def at(self, time_s: float, action: Action) -> None:
        heapq.heappush(self._events, (time_s, next(self._order), action))

    def after(self, delay_s: float, action: Action) -> None:
        self.at(self.now_s + delay_s, action)

    def poll_after(self, *delays_s: float) -> None:
        """A real gateway polls all the time. Here it runs only when it may find something."""
        for delay_s in delays_s:
            heapq.heappush(self._events, (self.now_s + delay_s, next(self._order), None))

    def polls_until(self, until_s: float) -> Iterator[None]:
        """Let events happen, and pause whenever the services are to run."""
        while self._events and self._events[0][0] <= until_s:
            self.now_s, _, action = heapq.heappop(self._events)
            if action:
                action()
            else:
                yield
        self.now_s = max(self.now_s, until_s)
