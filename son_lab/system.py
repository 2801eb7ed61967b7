"""The whole system in one process: the same nodes as over gRPC, on a clock of its own."""

from collections import deque
from collections.abc import Iterable
from itertools import count

from nms_central.central import Central
from son_agent.agent import Agent
from son_core.adapter import RadioAdapter
from son_core.controllers import check_controller
from son_core.learning import Model
from son_core.messages import Control
from son_core.model_files import in_place_of, starting_models
from son_core.node import LOG, NMS, PLANNER, RADIO, STORE, Envelope, Node, Notice
from son_lab import agent_name
from son_wire.radio import Pace, Radio

MAX_IDLE_TICKS = 10_000


class Runtime:
    """Messages take no time. Override `post` to lose or delay them, and `store` to keep them."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.notices: deque[Notice] = deque(maxlen=1000)
        self.now_s = 0.0
        self.mail: deque[tuple[str, str, object]] = deque()  # sender, receiver, message

    def tick(self) -> None:
        """Move the clock to the next timer that is due, and fire it."""
        name = min(self.nodes, key=lambda name: self.nodes[name].wake_s)
        self.now_s = max(self.now_s, self.nodes[name].wake_s)
        self.send(name, self.nodes[name].tick(self.now_s))

    def deliver_mail(self) -> None:
        while self.mail:
            self.deliver(*self.mail.popleft())

    def deliver(self, sender: str, to: str, message: object) -> None:
        if node := self.nodes.get(to):
            self.send(to, node.receive(sender, message, self.now_s))

    def send(self, sender: str, envelopes: Iterable[Envelope]) -> None:
        for to, message in envelopes:
            if to == STORE:
                self.store(message)
            elif to == LOG and isinstance(message, Notice):
                self.notices.append(message)
            else:
                self.post(sender, to, message)

    def post(self, sender: str, to: str, message: object) -> None:
        self.mail.append((sender, to, message))

    def store(self, record: object) -> None:
        """A run keeps nothing."""


class System(Runtime):
    """One radio, the NMS's decisions and some agents, a round at a time."""

    def __init__(
        self,
        adapter: RadioAdapter,
        control: Control,
        agents: int = 1,
        models: Iterable[Model] = (),
        pace: Pace | None = None,
    ) -> None:
        super().__init__()
        self.radio = Radio(adapter, pace or Pace())
        check_controller(control.controller, self.radio.network)
        if models := list(models):
            needed = starting_models(control, self.radio.network)
            models = in_place_of(models, (model.name for model in needed))
        self.central = Central(control, models, expected_agents=agents)
        self.nodes |= {RADIO: self.radio, NMS: self.central}
        self.nodes |= {agent_name(index): Agent() for index in range(agents)}

    def step(self) -> None:
        """Run until the radio has closed one more round."""
        done = self.radio.rounds_done
        for ticks in count():
            self.deliver_mail()
            if self.radio.rounds_done > done:
                return
            if ticks == MAX_IDLE_TICKS:
                raise RuntimeError(f"no round closed; the last notices: {list(self.notices)[-3:]}")
            self.tick()

    def deliver(self, sender: str, to: str, message: object) -> None:
        if to == PLANNER and to not in self.nodes:
            from nms_central.planner.node import PlannerNode  # slow to import

            self.nodes[to] = PlannerNode()
        super().deliver(sender, to, message)
