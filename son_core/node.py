"""The shape of every service's decision code: messages and the time in, messages out.

A node has no socket, clock or database. gRPC and the in-process runner only deliver to it.
"""

from typing import NamedTuple, Protocol

RADIO = "radio"
NMS = "nms"
PLANNER = "planner"
STORE = "store"  # what goes here is written before any later message is sent
LOG = "log"
RESERVED = frozenset({RADIO, NMS, PLANNER, STORE, LOG})  # any other name is an agent's

HEARTBEAT_S = 1.0
LEASE_S = 5.0


class Envelope(NamedTuple):
    to: str
    message: object


class Notice(NamedTuple):
    """For `LOG`: something went wrong, and the node has carried on."""

    event: str
    detail: str


def notice(event: str, detail: str) -> Envelope:
    return Envelope(LOG, Notice(event, detail))


class Node(Protocol):
    @property
    def wake_s(self) -> float:
        """When `tick` is next due."""

    def tick(self, now_s: float) -> list[Envelope]: ...

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]: ...
