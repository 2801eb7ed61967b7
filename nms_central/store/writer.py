"""The one thread that writes. It keeps writes in order, and outlasts a database that is away."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

import structlog
from prometheus_client import Counter, Histogram
from sqlalchemy import Connection, exc

from nms_central.store.database import Database, cause

RETRY_S = 0.5
STALLED_S = 4.0  # a write that takes longer means that the database is frozen
# Waiting can mend these: a lost connection, a full disk, a standby that is not yet promoted.
PASSING = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)

COMMITS = Histogram("son_store_commit_seconds", "Time taken by each transaction")
FAILURES = Counter("son_store_failures", "Transactions that had to be tried again")

log = structlog.get_logger()
T = TypeVar("T")
Job = tuple[Callable[[Connection], Any], Future[Any]]


class Writer:
    def __init__(self, database: Database, on_fatal: Callable[[Exception], None]) -> None:
        """After `on_fatal` nothing more is written: the service must restart from the store."""
        self._database, self._on_fatal = database, on_fatal
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self.failure = ""
        self._began_s: float | None = None
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    @property
    def frozen(self) -> bool:
        began_s = self._began_s
        return began_s is not None and time.monotonic() - began_s > STALLED_S

    @property
    def fault(self) -> str:
        """Why nothing can be stored now, if it cannot."""
        return "it does not answer" if self.frozen else self.failure

    def submit(self, work: Callable[[Connection], T]) -> Future[T]:
        """`work` may be run again after a failure. Its future is done once it is on the disk."""
        future: Future[T] = Future()
        self._jobs.put((work, future))
        return future

    def close(self, patience_s: float) -> None:
        self._jobs.put(None)
        self._thread.join(patience_s)

    def _run(self) -> None:
        number = 0
        try:
            while job := self._jobs.get():
                number += 1
                job[1].set_result(self._commit(number, job[0]))
        except Exception as error:
            self.failure = "the NMS is stopping"
            self._on_fatal(error)

    def _commit(self, number: int, work: Callable[[Connection], T]) -> T:
        results: list[T] = []
        while True:
            self._began_s = time.monotonic()
            try:
                with COMMITS.time():
                    self._database.write(number, lambda tx: results.append(work(tx)))
                break
            except PASSING as error:
                FAILURES.inc()
                known, self.failure = self.failure, cause(error)
                if not known:
                    log.error("cannot write to the database", detail=self.failure)
            finally:
                self._began_s = None
            time.sleep(RETRY_S)
        if self.failure:
            self.failure = ""
            log.info("the database is back")
        return results[-1]
