"""The Compose files as Compose reads them. `make compose-test` runs them in containers."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from nms_central.service import NmsSettings
from son_agent.service import AgentSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def services(program, tmp_path):
    def read(*files):
        command = [program("docker-compose"), *(f"--file={ROOT / name}" for name in files)]
        variables = {"PATH": os.environ["PATH"], "SON_NETWORK_DIR": str(tmp_path)}
        text = subprocess.check_output([*command, "config", "--format=json"], env=variables)
        return json.loads(text)["services"]

    return read


def test_only_the_web_port_is_published_and_on_loopback(services):
    ports = [
        (name, port["host_ip"], port["target"])
        for name, service in services("docker-compose.yml").items()
        for port in service.get("ports", ())
    ]
    assert ports == [("nms", "127.0.0.1", 8000)]


def test_each_service_is_watched_restarted_and_sees_only_its_own_secrets(services):
    running = services("docker-compose.yml")
    del running["first-start"]
    assert running["agent"]["scale"] == 21
    assert all(
        s["healthcheck"]["test"] and s["restart"] == "unless-stopped" for s in running.values()
    )
    assert {name: {v["source"] for v in s["volumes"]} for name, s in running.items()} == {
        "agent": {"agent-certs"},
        "radio": {"radio-certs"},
        "nms": {"nms-certs", "secrets"},
        "postgres": {"database", "secrets"},
    }


@pytest.mark.parametrize(("name", "settings"), [("nms", NmsSettings), ("agent", AgentSettings)])
def test_every_variable_is_a_setting(services, name, settings):
    variables = services("docker-compose.yml")[name]["environment"]
    assert {each.removeprefix("SON_").lower() for each in variables} <= settings.model_fields.keys()


def test_going_live_changes_only_the_radio(services):
    simulated = services("docker-compose.yml")
    live = services("docker-compose.yml", "docker-compose.live.yml")
    assert live.pop("radio")["command"][:2] == ["son", "gateway"]
    assert live.items() <= simulated.items()
