"""What happens to the network and to the services, whatever the controller does."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from son_core.node import NMS, RADIO
from son_core.times import DAY_S, HOUR_S
from son_lab.rehearsal.conditions import MINUTE_S, WEEK_S, Faults
from son_lab.rehearsal.services import RECONNECT_S, Services
from son_lab.rehearsal.timeline import START_S, Chance, Timeline
from son_lab.rehearsal.world import World

SHEET_UPDATED_AFTER_S = (HOUR_S, DAY_S)  # the gateway's own, after a cell has come or gone
EDITS_DEG = (-2.0, -1.0, 1.0, 2.0)
CLOCK_ERRORS_S = (-DAY_S, -HOUR_S, HOUR_S, DAY_S, 30 * DAY_S)
CLOCK_WRONG_FOR_S = (10 * MINUTE_S, 6 * HOUR_S)
DOWN_FOR_S = (MINUTE_S, 3 * HOUR_S)
MOST_ADDED_OR_REMOVED = 0.2  # of the cells, so that the network stays the one that was given


class Incident(NamedTuple):
    time_s: float
    kind: str
    detail: str


class Incidents:
    """Each method makes its incident happen now, so that a test can call it too."""

    def __init__(
        self, world: World, timeline: Timeline, services: Services, write_sheet: Callable[[], None]
    ) -> None:
        self._world, self._timeline, self._services = world, timeline, services
        self._write_sheet = write_sheet
        self.log: list[Incident] = []
        self._stops: Counter[str] = Counter()  # that overlap, by service

    def schedule(self, faults: Faults) -> None:
        """Draw all of them. A cell that is to be added is one of the scenario's, held back."""
        at, world = self._timeline.at, self._world
        count = len(world.cells)
        order = self._timeline.rng(Chance.ADDITIONS, 1).permutation(count).tolist()
        spare = order[: int(MOST_ADDED_OR_REMOVED * count)]
        for chance, per_week, added in (
            (Chance.ADDITIONS, faults.cells_added_per_week, True),
            (Chance.REMOVALS, faults.cells_removed_per_week, False),
        ):
            for time_s, rng in self._times(per_week, chance):
                if spare:
                    world.install(cell := spare.pop(), not added)
                    told_after_s = rng.uniform(*SHEET_UPDATED_AFTER_S)
                    at(time_s, partial(self.install, cell, added, told_after_s))
        for time_s, rng in self._times(faults.cells_renamed_per_week, Chance.RENAMINGS):
            cell, told_after_s = int(rng.integers(count)), rng.uniform(*SHEET_UPDATED_AFTER_S)
            at(time_s, partial(self.rename, cell, told_after_s))
        for time_s, rng in self._times(faults.edits_per_week, Chance.EDITS):
            at(time_s, partial(self.edit, int(rng.integers(count)), rng.choice(EDITS_DEG)))
        for time_s, rng in self._times(faults.clock_jumps_per_week, Chance.CLOCK):
            error_s, lasts_s = rng.choice(CLOCK_ERRORS_S), rng.uniform(*CLOCK_WRONG_FOR_S)
            at(time_s, partial(self.jump_clock, float(error_s), lasts_s))
        for number, name in enumerate(self._services.names):
            for time_s, rng in self._times(faults.restarts_per_week, Chance.RESTARTS, number):
                at(time_s, partial(self.restart, name, rng.uniform(*DOWN_FOR_S)))

    def install(self, cell: int, installed: bool, told_after_s: float) -> None:
        self._world.install(cell, installed)
        self._note("cell added" if installed else "cell removed", self._world.names[cell])
        self._timeline.after(told_after_s, self._update_gateway)

    def rename(self, cell: int, told_after_s: float) -> None:
        names = self._world.names
        if self._world.installed[cell]:
            old = new = names[cell]
            while new in names:
                new += "R"
            names[cell] = new
            self._note("cell renamed", f"{old} to {new}")
            self._timeline.after(told_after_s, self._update_gateway)

    def edit(self, cell: int, turn_deg: float) -> None:
        """Turn a motor, from where it would be without the controller, if its range allows."""
        world, motor = self._world, self._world.simulator.network.motor
        mates = np.flatnonzero(motor == motor[cell])
        cells, tilt_deg = world.cells.take(mates), world.untouched.tilt_deg[mates] + turn_deg
        allowed = (cells.tilt_min_deg <= tilt_deg) & (tilt_deg <= cells.tilt_max_deg)
        if world.installed[cell] and (allowed & ~cells.locked).all():
            world.edit(mates, tilt_deg)
            self._note("engineer's edit", f"{world.names[cell]} by {turn_deg:+g}°")
            self._timeline.poll_after(MINUTE_S)

    def jump_clock(self, error_s: float, lasts_s: float) -> None:
        self._note("clock jump", f"by {error_s / HOUR_S:+g} h, for {lasts_s / HOUR_S:.1f} h")
        self._shift_clock(error_s)
        self._timeline.after(lasts_s, partial(self._shift_clock, -error_s))

    def restart(self, name: str, down_s: float) -> None:
        """`name` is one of `Services.names`."""
        service = {RADIO: "the gateway", NMS: "the NMS"}.get(name, name)
        self._note("restart", f"{service}, down for {down_s / MINUTE_S:.0f} minutes")
        self._stops[name] += 1
        self._services.stop(name)
        self._services.run_for(RECONNECT_S)
        self._timeline.after(down_s, partial(self._start, name))

    def _start(self, name: str) -> None:
        self._stops[name] -= 1
        if not self._stops[name]:
            self._services.start(name)
            self._services.run_for(RECONNECT_S)
            self._timeline.poll_after(0.0)

    def _shift_clock(self, by_s: float) -> None:
        self._services.gateway.clock_error_s += by_s
        self._timeline.poll_after(0.0)

    def _update_gateway(self) -> None:
        self._write_sheet()
        self.restart(RADIO, MINUTE_S)

    def _note(self, kind: str, detail: str) -> None:
        self.log.append(Incident(self._timeline.now_s, kind, detail))

    def _times(
        self, per_week: float, chance: Chance, number: int = 0
    ) -> Iterator[tuple[float, np.random.Generator]]:
        """A Poisson process over the rehearsal, with the generator for each event's details."""
        rng, time_s = self._timeline.rng(chance, number), START_S
        while per_week and (time_s := time_s + rng.exponential(WEEK_S / per_week)) < (
            self._timeline.end_s
        ):
            yield time_s, rng
