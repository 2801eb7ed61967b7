"""How routes reach the NMS: reading what it knows, and writing so that an answer means stored."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import numpy as np
import structlog
from fastapi import Depends, Header, HTTPException, Request
from pydantic import BaseModel
from sqlalchemy import Connection, select

from nms_central.live import Live, Write
from nms_central.nms import Nms
from nms_central.store.database import put
from nms_central.store.logs import save_deeds
from nms_central.store.schema import receipts
from nms_central.store.tokens import Token
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.journal import Deed
from son_core.columns import Ints

PATIENCE_S = 8.0

log = structlog.get_logger()
Answer = TypeVar("Answer", bound=BaseModel)
T = TypeVar("T")

_writing = threading.Lock()


async def _nms(request: Request) -> Nms:
    nms: Nms = request.app.state.nms
    return nms


async def _token(request: Request) -> Token:
    token: Token = request.scope["token"]
    return token


Service = Annotated[Nms, Depends(_nms)]
Caller = Annotated[Token, Depends(_token)]


async def _admin(token: Caller) -> None:
    if not token.may("admin"):
        raise HTTPException(403, "this takes an admin's token")


ADMIN = [Depends(_admin)]


def live_of(nms: Nms) -> Live:
    if not (live := nms.live):
        raise ConflictError("the radio has not described its network yet")
    return live


def cells_named(live: Live, cell_ids: list[str]) -> Ints:
    try:
        return np.array([live.slots.row_of[cell_id] for cell_id in cell_ids], dtype=np.int64)
    except KeyError as error:
        raise HTTPException(404, f"there is no cell {error.args[0]}") from None


def reading(nms: Nms) -> Connection:
    if nms.writer.frozen:
        raise HTTPException(503, "the database does not answer")
    return nms.database.read()


def check_tag(given: str | None, tag: str) -> None:
    if given is not None and given != "*" and tag not in map(str.strip, given.split(",")):
        raise HTTPException(412, "somebody has changed this since you read it")


def tag_of(value: BaseModel) -> str:
    return f'"{hashlib.sha256(value.model_dump_json().encode()).hexdigest()[:16]}"'


IfMatch = Annotated[str | None, Header(description="The `ETag` last read, to detect a conflict.")]


@dataclass
class Action:
    """One write: its effects, its audit lines and its receipt are stored whole or not at all."""

    nms: Nms
    actor: str
    key: str | None
    fingerprint: str
    _deeds: list[Deed] = field(default_factory=list)
    _writes: list[Write] = field(default_factory=list)

    def audit(
        self, action: str, target: object, reason: str, before: Any = None, after: Any = None
    ) -> None:
        self._deeds.append(Deed(self.actor, action, str(target), reason, before, after))

    def store(self, write: Write) -> None:
        self._writes.append(write)

    def run(self, kind: type[Answer], work: Callable[[], Answer]) -> Answer:
        """Do `work` between two of the NMS's messages. It must raise before it changes anything."""
        return self.run_with(kind, lambda _: None, lambda _: work())

    def run_with(
        self, kind: type[Answer], look_up: Callable[[Connection], T], work: Callable[[T], Answer]
    ) -> Answer:
        """The same, for work that needs something from a database that is up to date."""
        with self._turn(), reading(self.nms) as connection:
            if (receipt := self._receipt(connection)) is not None:
                return kind.model_validate_json(receipt)
            found = look_up(connection)
            connection.close()
            return self.run_at_once(lambda: work(found))

    def run_at_once(self, work: Callable[[], Answer]) -> Answer:
        """Take effect even if the database is away, and be stored when it is back."""
        answer, stored = self._call(lambda: self._do(work))
        for deed in self._deeds[:1]:
            log.info(deed.action, actor=deed.actor, target=deed.target, count=len(self._deeds))
        if not wait([stored], PATIENCE_S).done:
            detail = "this has taken effect, but is stored only once the database is back"
            raise HTTPException(503, detail)
        return answer

    def _do(self, work: Callable[[], Answer]) -> tuple[Answer, Future[None]]:
        answer, now_s = work(), time.time()
        self.store(lambda tx: save_deeds(tx, self._deeds, now_s))
        if self.key:
            receipt = {"fingerprint": self.fingerprint, "answer": answer.model_dump_json()}
            own = {"actor": self.actor, "key": self.key, "time_s": now_s}
            self.store(lambda tx: put(tx, receipts, **own, **receipt))
        return answer, self._catch_up(self._writes)

    def _catch_up(self, writes: Sequence[Write] = ()) -> Future[None]:
        """Store all that has happened, even in a round that is still open."""
        self.nms.send(self.nms.central.settle(time.monotonic()))
        return self.nms.flush(writes, with_documents=bool(writes))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Wait until every earlier write is stored."""
        if not _writing.acquire(timeout=PATIENCE_S):
            raise HTTPException(503, "nothing was done: earlier writes are still waiting")
        try:
            writer = self.nms.writer
            if writer.fault or not wait([self._call(self._catch_up)], PATIENCE_S).done:
                raise HTTPException(503, f"nothing was done: the database is away ({writer.fault})")
            yield
        finally:
            _writing.release()

    def _call(self, work: Callable[[], T]) -> T:
        try:
            return self.nms.host.call(work, PATIENCE_S)
        except TimeoutError:
            raise HTTPException(503, "nothing was done: the NMS is too busy") from None

    def _receipt(self, connection: Connection) -> str | None:
        own = select(receipts).filter_by(actor=self.actor, key=self.key)
        if not self.key or not (receipt := connection.execute(own).first()):
            return None
        if receipt.fingerprint != self.fingerprint:
            raise ConflictError("this Idempotency-Key has been used for another request")
        return str(receipt.answer)


async def _action(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(
            pattern=r"^[ -~]{0,200}$",
            description="Repeating a request with its key gives the first answer, and no more.",
        ),
    ] = None,
) -> Action:
    digest = hashlib.sha256(f"{request.method} {request.url.path}?{request.url.query}".encode())
    # A form has been consumed by now, and its boundary differs from one try to the next.
    kind = request.headers.get("content-type", "").lower()
    if idempotency_key and "form" not in kind:
        digest.update(await request.body())
    token: Token = request.scope["token"]
    return Action(request.app.state.nms, token.name, idempotency_key, digest.hexdigest())


Act = Annotated[Action, Depends(_action)]
