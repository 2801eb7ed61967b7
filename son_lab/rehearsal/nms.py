"""The NMS as it runs in production, but on the caller's thread and with its planner beside it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from math import inf
from pathlib import Path

import numpy as np

from nms_central.live import Write
from nms_central.nms import FLUSH_S, Nms
from nms_central.planner_process import PlannerProcess
from nms_central.plans import PlanRequest
from nms_central.store.database import Database
from nms_central.store.history import History
from nms_central.store.retention import Retention
from son_core.messages import Control
from son_core.node import NMS, PLANNER, Envelope, Node
from son_lab.system import Runtime

RETENTION = Retention(days=inf)  # the history is thinned as usual, and nothing expires


class InlinePlanner(PlannerProcess):
    """Answers at once, where the real one answers from a process of its own."""

    def __init__(self, deliver: Callable[[str, object], None]) -> None:
        super().__init__(deliver)
        self._node: Node | None = None

    def ask(self, request: PlanRequest, state: bytes | None) -> None:
        from nms_central.planner.node import PlannerNode  # slow to import

        self._node = self._node or PlannerNode(state)
        for _, message in self._node.receive(NMS, request, 0.0):
            self._deliver(PLANNER, message)

    def close(self) -> None:
        self._node = None


class RehearsedNms(Nms):
    def __init__(
        self,
        path: Path,
        control: Control,
        agents: int,
        runtime: Runtime,
        wall_clock: Callable[[], float],
        batched: bool,
    ) -> None:
        """If `batched`, routine writes wait in memory until `save`, which is much faster."""
        self._runtime, self._batched = runtime, batched
        database = Database(f"sqlite:///{path}")
        database.open()
        super().__init__(database, control, agents, RETENTION, wall_clock)
        self.host.remote = lambda to, message: runtime.post(NMS, to, message)
        self.planner = InlinePlanner(lambda sender, plan: runtime.post(sender, NMS, plan))

    @property
    def wake_s(self) -> float:
        return self.central.wake_s

    def flush(self, writes: Sequence[Write] = (), with_documents: bool = False) -> Future[None]:
        if self._batched and not writes and not with_documents:
            done: Future[None] = Future()
            done.set_result(None)
            return done
        written = super().flush(writes, with_documents)
        while not wait([written], FLUSH_S).done:
            if self.fatal or self.writer.failure:
                raise self.fatal or OSError(f"the rehearsal's database: {self.writer.failure}")
        return written

    def save(self) -> None:
        self.flush(with_documents=True)

    def stored_periods(self) -> dict[str, set[float]]:
        """For each cell, when the periods ended whose counters the database holds as they came."""
        ends_s: dict[str, set[float]] = defaultdict(set)
        if self.live:
            cell_id = self.live.network.cells.cell_id
            with self.database.read() as connection:
                for sample in History(connection, self.live.slots).between(-inf, inf, 0):
                    for name in cell_id[np.isfinite(sample.figure("users"))].tolist():
                        ends_s[name].add(round(sample.time_s))
        return ends_s

    def end(self) -> None:
        """Stop without saving. The history is left thinned, as a running NMS keeps it."""
        if live := self.live:
            self.writer.submit(lambda tx: RETENTION.trim(tx, live.slots))
        self.writer.close(patience_s=600.0)
        self.database.close()

    def _route(self, envelopes: Iterable[Envelope]) -> list[Envelope]:
        """What waits for a write goes out last, as it does where writes take time."""
        remote, waited = self.host.remote, []
        self.host.remote = lambda to, message: waited.append(Envelope(to, message))
        at_once = super()._route(envelopes)
        self.host.remote = remote
        return at_once + waited

    def _keep(self, record: object) -> None:
        self._runtime.store(record)
        super()._keep(record)

    def _tidy(self, now_s: float) -> None:
        """Nothing is written on a timer: only what is waited for, and in `save`."""
