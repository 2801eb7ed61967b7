"""Behind the O1 adapter: a node at each site, in place of those that NETCONF would reach."""

from functools import lru_cache, partial

import numpy as np

from son_core.changes import Changes, Settings
from son_core.columns import Bools, Floats
from son_core.times import DAY_S, HOUR_S
from son_gateway.equipment import Reading, conflicts, same
from son_lab.rehearsal.conditions import Faults
from son_lab.rehearsal.timeline import Chance, Timeline
from son_lab.rehearsal.world import World

SETTLE_S = 300.0  # the adapter's default for NETCONF nodes
MOTOR_S = (60.0, 120.0)


class Nodes:
    """The gateway's `Equipment`. Power changes at once; a motor shows where it has got to."""

    def __init__(self, world: World, timeline: Timeline, faults: Faults) -> None:
        self._world, self._timeline, self.faults = world, timeline, faults
        self._names: list[str] = []
        self._heading_deg: dict[int, float] = {}  # of the motors that are turning
        self._draw = lru_cache(maxsize=8)(self._draw_anew)

    def connect(self, names: list[str]) -> None:
        """The gateway asks for the cells of its own sheet, which may be out of date."""
        self._names = names

    def read(self) -> Reading:
        world, by_name = self._world, self._world.cells_by_name()
        cell = np.array([by_name.get(name, -1) for name in self._names])
        known = (cell >= 0) & ~self._unreachable()[cell]
        now = world.settings
        return Reading(
            np.arange(len(cell)),
            np.where(known, now.tilt_deg[cell], np.nan),
            np.where(known, now.power_dbm[cell], np.nan),
            world.simulator.on_air[cell] | ~known,
        )

    def apply(self, changes: Changes) -> dict[int, str]:
        """As over NETCONF: a node that cannot be reached refuses nothing, and does nothing."""
        by_name, read = self._world.cells_by_name(), self.read().take(changes.cell)
        cells = [by_name.get(self._names[row], -1) for row in changes.cell]
        configured_deg = np.array(list(map(self._heading_deg.get, cells, read.tilt_deg)))
        refused = conflicts(changes, Settings(changes.cell, configured_deg, read.power_dbm))
        done = same(changes.tilt_deg, configured_deg) & same(changes.power_dbm, read.power_dbm)
        unreachable, locked = self._unreachable(), self._locked()
        for cell, change, is_done in zip(cells, changes.rows(), done, strict=True):
            if cell >= 0 and unreachable[cell]:
                refused.pop(change["cell"], None)
            elif is_done or change["cell"] in refused:
                continue
            elif locked[cell]:
                refused[change["cell"]] = "the node is locked by another session"
            else:
                self._command(cell, change["tilt_deg"], change["power_dbm"])
        return refused

    def close(self) -> None:
        """There is nothing to let go of."""

    def _command(self, cell: int, tilt_deg: float, power_dbm: float) -> None:
        world, timeline = self._world, self._timeline
        world.set(cell, power_dbm=power_dbm)
        timeline.poll_after(MOTOR_S[1])
        from_deg, step_deg = world.settings.tilt_deg[cell], world.cells.tilt_step_deg[cell]
        if same(from_deg, tilt_deg):
            return
        motor = world.simulator.network.motor[cell]
        halfway_deg = round(from_deg + step_deg * int((tilt_deg - from_deg) / step_deg / 2), 6)
        jams = self._chance(Chance.JAMS, DAY_S)[motor] < self.faults.jammed_motor_share
        takes_s = np.interp(self._chance(Chance.MOTORS, DAY_S)[motor], (0, 1), MOTOR_S).item()
        self._heading_deg[cell] = tilt_deg
        timeline.after(takes_s / 2, partial(world.set, cell, halfway_deg))
        if jams:  # it stops halfway, and gives up only after the gateway has
            timeline.after(HOUR_S, partial(self._stop, cell, tilt_deg, np.nan))
        else:
            timeline.after(takes_s, partial(self._stop, cell, tilt_deg, tilt_deg))

    def _stop(self, cell: int, heading_deg: float, tilt_deg: float) -> None:
        if self._heading_deg.get(cell) == heading_deg:  # no later command has overtaken it
            del self._heading_deg[cell]
            self._world.set(cell, tilt_deg)

    def _unreachable(self) -> Bools:
        chance = self._chance(Chance.OUTAGES, HOUR_S)[self._world.site]
        return chance < self.faults.unreachable_node_share

    def _locked(self) -> Bools:
        return self._chance(Chance.LOCKS, HOUR_S)[self._world.site] < self.faults.locked_node_share

    def _chance(self, kind: Chance, lasts_s: float) -> Floats:
        """A number from 0 to 1 for each cell or site, which stays the same for that long."""
        return self._draw(kind, int(self._timeline.now_s // lasts_s))

    def _draw_anew(self, kind: Chance, number: int) -> Floats:
        return self._timeline.rng(kind, number).random(len(self._world.cells))
