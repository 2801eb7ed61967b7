"""The agent as a process."""

import os
import socket
from contextlib import closing
from typing import Annotated

import structlog
from pydantic import Field, field_validator
from pydantic_settings import NoDecode

from son_agent.agent import Agent
from son_core.messages import Lease
from son_core.node import NMS, RADIO, RESERVED
from son_wire.host import Host
from son_wire.process import on_stop_signal, start_observing
from son_wire.settings import NMS_ADDRESS, RADIO_ADDRESS, Address, ServiceSettings
from son_wire.streams import AGENT_NAME, NMS_SERVICE, RADIO_SERVICE, X2_SERVICE, Streams
from son_wire.tls import AGENT, Identity


class AgentSettings(ServiceSettings):
    agent_name: str = Field(default_factory=lambda: f"{socket.gethostname()}-{os.getpid()}")
    nms_address: Address = NMS_ADDRESS
    radio_address: Address = RADIO_ADDRESS
    x2_listen: Address = "127.0.0.1:0"  # 0 takes any free port
    x2_host: str = ""  # by which other agents reach this one, if not the one it listens on
    cells: Annotated[tuple[str, ...], NoDecode] = ()  # pin it to these

    @field_validator("agent_name")
    @classmethod
    def _usable(cls, name: str) -> str:
        if name in RESERVED or not AGENT_NAME.fullmatch(name):
            raise ValueError("takes letters, digits, '.', '_' and '-', and no service's name")
        return name

    @field_validator("cells", mode="before")
    @classmethod
    def _split(cls, cells: object) -> object:
        return [cell.strip() for cell in cells.split(",")] if isinstance(cells, str) else cells


def serve(settings: AgentSettings) -> None:
    """Until SIGINT or SIGTERM."""
    start_observing(settings.agent_name, settings)
    agent = Agent(settings.cells)
    host = Host(agent)
    on_stop_signal(host.stop)

    def deliver(sender: str, message: object) -> None:
        if isinstance(message, Lease):
            streams.dial(X2_SERVICE, {peer.name: peer.address for peer in message.peers})
        host.deliver(sender, message)

    streams = Streams(settings.agent_name, Identity.load(settings.certs_dir, AGENT), deliver)
    host.remote = streams.send
    with closing(streams):
        port = streams.listen(X2_SERVICE, settings.x2_listen)
        agent.address = f"{_reachable_host(settings)}:{port}"
        streams.dial(RADIO_SERVICE, {RADIO: settings.radio_address})
        streams.dial(NMS_SERVICE, {NMS: settings.nms_address})
        structlog.get_logger().info("agent started", x2=agent.address)
        host.run()


def _reachable_host(settings: AgentSettings) -> str:
    host = settings.x2_host or settings.x2_listen.rpartition(":")[0]
    return socket.gethostbyname(socket.gethostname()) if host in ("0.0.0.0", "[::]") else host
