"""Runs a node in real time: one thread, one message after another."""

import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

import structlog
from prometheus_client import Counter

from son_core.errors import InputError
from son_core.node import HEARTBEAT_S, LOG, Envelope, Node, Notice

MAX_BACKLOG = 10_000  # messages; a node this far behind does without the next ones

MESSAGES = Counter("son_messages", "Messages handled", ["kind"])
BUSY = Counter("son_busy_seconds", "Time spent handling messages and timers")
NOTICES = Counter("son_notices", "Faults that the service carried on from", ["event"])

log = structlog.get_logger()
T = TypeVar("T")


class Host:
    def __init__(self, node: Node, local: Mapping[str, Callable[[object], None]] = {}) -> None:
        """`local` names the receivers in this process. The rest is given to `self.remote`."""
        self.node = node
        self.remote: Callable[[str, object], None] = lambda to, message: None
        self._local = {LOG: _log, **local}
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()

    def deliver(self, sender: str, message: object) -> None:
        """Queue a message for the node, from any thread."""
        if self._jobs.qsize() < MAX_BACKLOG:
            self._jobs.put(partial(self._receive, sender, message))

    def call(self, work: Callable[[], T], timeout_s: float | None = None) -> T:
        """From another thread: run `work` between two messages, and return what it does.

        `TimeoutError` means that it was not begun in time, and never will be.
        """
        future: Future[T] = Future()

        def job() -> None:
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        self._jobs.put(job)
        if not wait([future], timeout_s).done and future.cancel():
            raise TimeoutError
        return future.result()

    def send(self, envelopes: Iterable[Envelope]) -> None:
        """In order. If a local receiver raises, such as the store, nothing after it is sent."""
        for to, message in envelopes:
            if to in self._local:
                self._local[to](message)
            else:
                self.remote(to, message)

    def stop(self) -> None:
        """From any thread, or from a signal handler."""
        self._jobs.put(None)

    def run(self) -> None:
        """Until stopped, or until the node meets an `InputError`."""
        while True:
            due_in_s = self.node.wake_s - time.monotonic()
            # What had arrived before a timer is handled first: a deadline must not pass over it.
            for _ in range(self._jobs.qsize() or 1):
                try:
                    job = self._jobs.get(timeout=min(max(due_in_s, 0.0), HEARTBEAT_S))
                except Empty:
                    break
                if job is None:
                    return
                self._survive(job)
            if time.monotonic() >= self.node.wake_s:
                self._survive(lambda: self.send(self.node.tick(time.monotonic())))

    def _receive(self, sender: str, message: object) -> None:
        MESSAGES.labels(type(message).__name__).inc()
        self.send(self.node.receive(sender, message, time.monotonic()))

    def _survive(self, job: Callable[[], object]) -> None:
        began_s = time.monotonic()
        try:
            job()
        except InputError:
            raise
        except Exception:
            NOTICES.labels("failure").inc()
            log.exception("failed to handle a message")
        BUSY.inc(time.monotonic() - began_s)


def _log(message: object) -> None:
    assert isinstance(message, Notice)
    NOTICES.labels(message.event).inc()
    log.warning(message.event, detail=message.detail)
