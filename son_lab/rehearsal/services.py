"""The gateway, the NMS and the agents. Their timers run on a clock that skips idle time."""

from collections import defaultdict
from collections.abc import Callable
from math import inf
from pathlib import Path

from son_agent.agent import Agent
from son_core.adapter import RadioAdapter
from son_core.messages import Control
from son_core.node import LEASE_S, NMS, RADIO, Node
from son_lab import agent_name
from son_lab.rehearsal.gateway import Gateway
from son_lab.rehearsal.logs import warnings_to
from son_lab.rehearsal.nms import RehearsedNms
from son_lab.system import Runtime
from son_wire.radio import Pace, Radio

PACE = Pace(period_s=0.0, deadline_s=20.0)  # the gateway's defaults
PATIENCE = 2  # deadlines, for the gateway to run dry, which it cannot with a service down
RECONNECT_S = 2 * LEASE_S  # for all to notice that a service has stopped or started


class Services(Runtime):
    pace = PACE
    batched = True  # safe only while the NMS is never stopped without saving

    def __init__(self, gateway: Gateway, database: Path, control: Control, agents: int) -> None:
        super().__init__()
        self.gateway, self._database, self._control = gateway, database, control
        self.adapter: RadioAdapter = gateway  # as the Radio server sees it
        self.agents = [agent_name(index) for index in range(agents)]
        self.names = [RADIO, NMS, *self.agents]
        self._stored: dict[str, set[float]] = defaultdict(set)

    @property
    def nms(self) -> RehearsedNms | None:
        """None while it is down."""
        node = self.nodes.get(NMS)
        return node if isinstance(node, RehearsedNms) else None

    def start(self, name: str) -> None:
        with warnings_to(self.notices.append):
            self.nodes[name] = self._new_node(name)

    def stop(self, name: str) -> None:
        if name == NMS and (nms := self.nms):
            if self.batched:
                nms.save()
            self.stored_periods()  # before they are thinned
            nms.end()
        self.nodes.pop(name, None)

    def close(self) -> None:
        if nms := self.nms:
            nms.end()
        self.nodes.clear()

    def run(self) -> None:
        """Until the gateway has nothing more to tell."""
        self.gateway.idle = False
        patience_s = PATIENCE * self.pace.deadline_s
        self.run_for(patience_s, until=lambda: self.gateway.idle or RADIO not in self.nodes)

    def run_for(self, duration_s: float, until: Callable[[], bool] = lambda: False) -> None:
        end_s = self.now_s + duration_s
        with warnings_to(self.notices.append):
            while self.now_s < end_s and not until():
                self.step(end_s)

    def step(self, end_s: float) -> None:
        """Fire the next timer that is due by then, and deliver all that follows from it."""
        self.deliver_mail()
        if min((node.wake_s for node in self.nodes.values()), default=inf) > end_s:
            self.now_s = end_s
        else:
            self.tick()
            self.deliver_mail()

    def settle(self) -> None:
        """After an operator's action: store it, and send the agents their limits and rules."""
        nms = self.nms
        assert nms
        nms.send(nms.central.settle(self.clock_s(NMS)) + nms.central.reissue(self.clock_s(NMS)))
        nms.flush()

    def clock_s(self, name: str) -> float:
        """That service's timers' clock."""
        return self.now_s

    def stored_periods(self) -> dict[str, set[float]]:
        """For each cell, the ends of the periods that have been seen in the database."""
        for name, ends_s in self.nms.stored_periods().items() if self.nms else ():
            self._stored[name] |= ends_s
        return self._stored

    def _new_node(self, name: str) -> Node:
        if name == RADIO:
            self.gateway.start()
            return Radio(self.adapter, self.pace)
        if name == NMS:
            agents, clock = len(self.agents), self.gateway.true_time_s
            return RehearsedNms(self._database, self._control, agents, self, clock, self.batched)
        return Agent()
