"""The whole system as separate processes on loopback."""

import secrets
import socket
from dataclasses import asdict
from pathlib import Path

import httpx

from simulator.scenario import Scenario
from son_core.errors import InputError
from son_core.messages import Control
from son_lab import agent_name
from son_lab.processes import Processes, free_address
from son_wire.certificates import ensure_certificates


class Cluster:
    """Start each service, and `close` to stop them. Any can be started again after it has died."""

    def __init__(self, data_dir: Path, port: int = 0, token: str = "") -> None:
        if port:
            _check_free(port)
        self.data_dir = data_dir.resolve()
        self.token = token or secrets.token_urlsafe(32)
        self.http_address = f"127.0.0.1:{port}" if port else free_address()
        self.radio_address, self.nms_address = free_address(), free_address()
        self.certs_dir = self.data_dir / "certs"
        ensure_certificates(self.certs_dir)
        self.processes = Processes(self.data_dir / "logs")

    @property
    def url(self) -> str:
        return f"http://{self.http_address}"

    def api(self) -> httpx.Client:
        """A client of the REST API, as its admin."""
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers, trust_env=False, timeout=30
        )

    def start_nms(self, control: Control, expected_agents: int, **settings: object) -> None:
        values = {
            "nms_listen": self.nms_address,
            "radio_address": self.radio_address,
            "http_listen": self.http_address,
            "database_url": f"sqlite:///{self.data_dir / 'son.db'}",
            "admin_token": self.token,
            "expected_agents": expected_agents,
            **asdict(control),
        }
        self._start("nms", "nms_central.service.NmsSettings", values | settings)

    def start_simulator(self, scenario: Scenario, control: Control, **settings: object) -> None:
        values = {
            "radio_listen": self.radio_address,
            "seed": control.seed,
            "scheduler": control.scheduler,
        }
        self._start("simulator", "simulator.service.SimulatorSettings", values | settings, scenario)

    def start_agent(self, index: int, **settings: object) -> None:
        name = agent_name(index)
        values = {
            "agent_name": name,
            "nms_address": self.nms_address,
            "radio_address": self.radio_address,
        }
        self._start(name, "son_agent.service.AgentSettings", values | settings)

    def close(self) -> None:
        self.processes.close()

    def _start(
        self, name: str, settings_class: str, values: dict[str, object], *more: object
    ) -> None:
        self.processes.start(name, settings_class, {"certs_dir": self.certs_dir, **values}, *more)


def _check_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} is in use or not allowed: choose another with --port"
        ) from error
