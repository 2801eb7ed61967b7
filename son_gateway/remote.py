"""A Radio service, in any language, seen as an adapter. It stands in for the NMS and one agent."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from threading import Condition
from typing import Any, TypeVar

import numpy as np

from son_core.adapter import AdapterError
from son_core.changes import Changes, Refusals, Settings
from son_core.measurements import Window
from son_core.messages import Commands, Handover, Hello, Holders, RadioState, ReadBack, Stored
from son_core.network import Network
from son_core.node import HEARTBEAT_S, NMS, RADIO
from son_wire.streams import RADIO_SERVICE, Streams
from son_wire.tls import AGENT, Identity

NAME = "adapter-check"

MessageT = TypeVar("MessageT")


class RemoteRadio:
    """`describe` and `read_back` disturb nobody. The rest takes every cell from its agent."""

    def __init__(self, address: str, certs_dir: Path, timeout_s: float) -> None:
        self._address, self._certs_dir, self._timeout_s = address, certs_dir, timeout_s
        self._arrived = Condition()
        self._inbox: dict[type, deque[Any]] = defaultdict(lambda: deque(maxlen=1))
        self._agent = self._connect(NAME, AGENT)
        self._nms: Streams | None = None
        self._epoch = 0
        self._with_reports: bool | None = None
        self._open: Window | None = None

    def describe(self) -> Network:
        return self._ask(Network, lambda: self._agent.send(RADIO, Hello("")))

    def read_back(self) -> Settings:
        return self._ask(Settings, lambda: self._agent.send(RADIO, ReadBack()))

    def measure(self, with_reports: bool) -> Window | None:
        if with_reports != self._with_reports:
            self._take_over(with_reports)
        self._answer(None)
        self._agent.send(RADIO, Hello(self._network.digest, self._epoch))
        self._open = self._next(Window, HEARTBEAT_S)
        return self._open

    def apply(self, changes: Changes) -> Refusals | None:
        until_s = time.monotonic() + self._timeout_s
        while not self.measure(bool(self._with_reports)):  # commands need a round that is open
            if time.monotonic() > until_s:
                raise AdapterError(f"no window came in {self._timeout_s:g} s")
        self._answer(changes)
        self.read_back()  # on one stream, any refusals come before this answer
        return self._next(Refusals, 0.0)

    def close(self) -> None:
        if self._nms:
            self._answer(None)
            self._hand_over(Holders.nobody(len(self._network.cells), self._epoch + 1), False)
            self._nms.close()
        self._agent.close()

    def _take_over(self, with_reports: bool) -> None:
        if not self._nms:
            self._network = self.describe()
            self._nms = self._connect(NMS, NMS)
            self._epoch = self._radio_epoch(lambda: None) + 1
        holder = np.zeros(len(self._network.cells), dtype=np.int64)
        self._hand_over(Holders(self._epoch, (NAME,), holder, holder + self._epoch), with_reports)
        self._with_reports = with_reports

    def _hand_over(self, holders: Holders, with_reports: bool) -> None:
        assert self._nms
        nms, handover = self._nms, Handover(self._network.digest, holders, -1, with_reports)
        if self._radio_epoch(lambda: nms.send(RADIO, handover)) < holders.epoch:
            raise AdapterError("it did not take up the epoch of a Handover")

    def _radio_epoch(self, first: Callable[[], None]) -> int:
        def greet() -> None:
            assert self._nms
            first()
            self._nms.send(RADIO, Hello(self._network.digest))

        return self._ask(RadioState, greet).epoch

    def _answer(self, changes: Changes | None) -> None:
        if self._open:
            self._agent.send(RADIO, Commands(self._open.round, changes, epoch=self._epoch))
            if self._open.wants_receipt and self._nms:
                self._nms.send(RADIO, Stored(self._open.round))
        self._open = None

    def _connect(self, name: str, role: str) -> Streams:
        streams = Streams(name, Identity.load(self._certs_dir, role), self._deliver)
        streams.dial(RADIO_SERVICE, {RADIO: self._address})
        return streams

    def _deliver(self, _sender: str, message: object) -> None:
        with self._arrived:
            self._inbox[type(message)].append(message)
            self._arrived.notify_all()

    def _next(self, kind: type[MessageT], timeout_s: float) -> MessageT | None:
        with self._arrived:
            waiting = self._inbox[kind]
            return waiting.popleft() if self._arrived.wait_for(waiting.__len__, timeout_s) else None

    def _ask(self, kind: type[MessageT], send: Callable[[], None]) -> MessageT:
        """Any message may be lost while the stream opens, so ask until there is an answer."""
        self._next(kind, 0.0)
        until_s = time.monotonic() + self._timeout_s
        while time.monotonic() < until_s:
            send()
            if (answer := self._next(kind, HEARTBEAT_S)) is not None:
                return answer
        raise AdapterError(f"{self._address} sent no {kind.__name__} in {self._timeout_s:g} s")
