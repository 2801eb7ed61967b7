"""What an operator does at the NMS, through the same actions as the API."""

from collections.abc import Callable
from dataclasses import replace
from math import nan
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nms_central.live import Live
from nms_central.workflow import actions
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.policy import DEFAULT_CLUSTER, Cluster, Mode
from nms_central.workflow.records import Records
from son_core.columns import Ints
from son_core.limits import Limits
from son_lab.rehearsal.services import Services
from son_lab.rehearsal.timeline import READ_BACK_S, Timeline
from son_lab.rehearsal.world import World

ACTOR = "operator"
ResultT = TypeVar("ResultT")


class Operator:
    """Cells are the scenario's rows. While the NMS is down, all raises `ConflictError`."""

    def __init__(self, world: World, timeline: Timeline, services: Services) -> None:
        self._world, self._timeline, self._services = world, timeline, services

    @property
    def live(self) -> Live:
        """What the NMS knows. Change it only through `act`."""
        nms = self._services.nms
        if not nms or not nms.live:
            raise ConflictError("the NMS is down")
        return nms.live

    def rows(self, cell: ArrayLike) -> Ints:
        """The NMS's rows for these cells."""
        row_of = self.live.slots.row_of
        names = [self._world.names[each] for each in np.ravel(cell)]
        if unknown := set(names) - row_of.keys():
            raise ConflictError(f"the NMS knows no cell {min(unknown)}")
        return np.array([row_of[name] for name in names], dtype=np.int64)

    def act(self, action: Callable[[Live], ResultT]) -> ResultT:
        """Do anything to the workflow. It is stored, and the agents hear of it."""
        result = action(self.live)
        self._services.settle()
        self._timeline.poll_after(READ_BACK_S)  # orders go out with the next window
        return result

    def set_mode(self, mode: Mode) -> None:
        self.act(lambda live: actions.set_cluster(live.book, DEFAULT_CLUSTER, Cluster(mode)))

    def set_limits(self, limits: Limits | None) -> None:
        """None goes back to the `live` profile."""
        self.act(lambda live: live.book.set_policy(replace(live.book.scope.policy, limits=limits)))

    def approve(self, ids: ArrayLike | None = None) -> Records:
        """By default, all that is proposed."""
        chosen = self.live.book.waiting.rows.id if ids is None else ids
        return self.act(lambda live: actions.approve(live.book, chosen, ACTOR))

    def change(
        self, cell: ArrayLike, tilt_deg: ArrayLike = nan, power_dbm: ArrayLike = nan
    ) -> Records:
        """By hand, within the limits in force. NaN keeps a setting."""
        rows = self.rows(cell)
        wanted = np.full(len(rows), tilt_deg, float), np.full(len(rows), power_dbm, float)
        return self.act(
            lambda live: actions.change_by_hand(
                live.book, live.workflow.limits, rows, wanted, ACTOR, "by hand"
            )
        )

    def acknowledge(self) -> None:
        """Every alarm. That accepts the changes that could not be judged."""

        def acknowledge_all(live: Live) -> None:
            for kind, cell in sorted(live.book.alarms):
                actions.acknowledge(live.book, kind, np.array([cell]), ACTOR)

        self.act(acknowledge_all)

    def release(self) -> None:
        """Give every cell that is on hold, such as a new or renamed one, to the controller."""
        self.act(lambda live: actions.release(live.book, np.arange(len(live.network.cells))))
