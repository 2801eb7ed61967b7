"""Alarms go to a webhook when they are raised and when they clear, at least once."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx
import structlog
from sqlalchemy import Connection, Row, select
from sqlalchemy.exc import SQLAlchemyError

from nms_central.api.alarms import Alarm
from nms_central.store.database import Database
from nms_central.store.schema import alarms
from nms_central.store.writer import Writer

POLL_S = 0.5
MAX_WAIT_S = 60.0
TIMEOUT_S = 10.0
BATCH = 100

log = structlog.get_logger()


class Webhook:
    def __init__(self, url: str, database: Database, writer: Writer) -> None:
        self._url, self._database, self._writer = url, database, writer
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="webhook", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        wait_s = POLL_S
        while not self._closed.wait(wait_s):
            try:
                while self._deliver() == BATCH:
                    pass
                wait_s = POLL_S
            except (httpx.HTTPError, httpx.InvalidURL, SQLAlchemyError) as error:
                # The error's own text would give away the address, which is often a secret.
                refused = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
                log.warning("webhook failed", detail=refused or type(error).__name__)
                wait_s = min(2 * wait_s, MAX_WAIT_S)

    def _deliver(self) -> int:
        with self._database.read() as connection:
            waiting = select(alarms).filter_by(notified=False).order_by("id").limit(BATCH)
            rows = connection.execute(waiting).all()
        if rows:
            body = {"alarms": [Alarm.of(row).model_dump(mode="json") for row in rows]}
            httpx.post(self._url, json=body, timeout=TIMEOUT_S).raise_for_status()
            self._writer.submit(partial(_mark, rows)).result()
        return len(rows)


def _mark(rows: Sequence[Row[Any]], connection: Connection) -> None:
    """One that has cleared meanwhile must be sent again."""
    for row in rows:
        same = alarms.update().filter_by(id=row.id, cleared_s=row.cleared_s)
        connection.execute(same.values(notified=True))
