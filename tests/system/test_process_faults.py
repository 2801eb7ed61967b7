"""Real processes, killed and frozen. `make faults` kills the NMS 100 times; the default is 3."""

import os
import random
import resource
import signal
import threading
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest

from tests import postgres as postgres_server
from tests.running import running
from tests.waiting import until

NMS_KILLS = int(os.environ.get("NMS_KILLS", 3))


def strike(system, name, number):
    os.kill(system.processes[name].pid, number)
    if number == signal.SIGKILL:
        system.processes[name].join()


def holders(system):
    return {cell["agent"] for cell in system.items("/cells")}


def still_controlled(system):
    """A change by hand reaches every cell."""
    system.call("PUT", "/control", {"controller": "fixed"})
    system.wait_rounds(5)
    wishes = [
        {"cell_id": name, "tilt_deg": round(tilt_deg + (1 if tilt_deg < 13 else -1), 1)}
        for name, (tilt_deg, _) in system.settings().items()
    ]
    system.call("POST", "/changes", {"changes": wishes})
    until(lambda: all(system.settings()[w["cell_id"]][0] == w["tilt_deg"] for w in wishes))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_agents_cells_move_and_its_neighbours_miss_no_round(tmp_path, number):
    with running(tmp_path, controller="rlfnn", agents=3) as system:
        victim, *others = sorted(holders(system))
        kept = next(c["cell_id"] for c in system.items("/cells") if c["agent"] != victim)
        strike(system, victim, number)
        until(lambda: holders(system) == set(others))
        still_controlled(system)
        assert all(point["users"] is not None for point in system.items(f"/cells/{kept}/history"))
        if number == signal.SIGSTOP:
            strike(system, victim, signal.SIGCONT)
            until(lambda: victim in holders(system))
            still_controlled(system)
        assert not system.items("/changes", source="external")


@pytest.mark.parametrize("name", ["nms", "simulator"])
def test_a_frozen_or_killed_service_is_survived(tmp_path, name):
    with running(tmp_path, controller="rlfnn") as system:
        version = until(lambda: system.items("/models")[0]["version"])
        log = system.cluster.data_dir / "logs" / "agent-001.log"
        complaints = log.read_text().count("not connected")
        strike(system, name, signal.SIGSTOP)
        until(lambda: log.read_text().count("not connected") > complaints)
        strike(system, name, signal.SIGCONT)
        system.wait_rounds()
        strike(system, name, signal.SIGKILL)
        getattr(system, f"start_{name}")()
        system.wait_rounds()
        assert system.get("/rules")["version"] >= version
        still_controlled(system)


@pytest.mark.timeout(120 + 30 * NMS_KILLS)
def test_no_acknowledged_write_is_lost_when_the_nms_is_killed(tmp_path, database_url):
    acknowledged, done, chance = {}, threading.Event(), random.Random(0)

    def write(api):
        for number in count():
            if done.is_set():
                return
            wish = {"cell_id": f"S{1 + number % 7}-{1 + number % 3}", "power_dbm": 40 + number % 2}
            with suppress(httpx.TransportError):
                answer = api.post("/changes", json={"changes": [wish], "reason": str(number)})
                if answer.is_success:
                    acknowledged.update(dict.fromkeys(answer.json()["ids"], str(number)))

    with running(tmp_path, database_url=database_url) as system, system.cluster.api() as api:
        (writer := threading.Thread(target=write, args=(api,), daemon=True)).start()
        for _ in range(NMS_KILLS):
            wanted = len(acknowledged) + chance.randint(1, 12)
            until(lambda wanted=wanted: len(acknowledged) >= wanted)
            strike(system, "nms", signal.SIGKILL)
            system.start_nms()
        done.set()
        writer.join()
        system.wait_rounds()
        changes = {row["id"]: row["reason"] for row in system.items("/changes", limit=10_000)}
        trail = {
            row["after"]["change"]: row["reason"] for row in system.items("/audit", limit=10_000)
        }
        assert acknowledged.items() <= changes.items() and acknowledged.items() <= trail.items()


def degraded(system):
    return not system.get(f"{system.cluster.url}/healthz")["database"]


def holds_while_degraded(system):
    until(lambda: degraded(system))
    assert system.api.post("/baselines", json={"name": "lost"}).status_code == 503
    system.wait_rounds(12)
    before = system.settings()
    system.wait_rounds(12)
    assert system.settings() == before
    assert "Nothing can be stored" in system.get("/summary")["needs_me"]["problems"][0]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_without_postgresql_cells_hold_and_nothing_is_lost(tmp_path, program, number):
    with (
        postgres_server.running(program) as server,
        running(tmp_path, controller="rlfnn-paper", database_url=server.new_database()) as system,
    ):
        system.call("POST", "/baselines", {"name": "kept"})
        server.signal(number)
        holds_while_degraded(system)
        server.start() if number == signal.SIGKILL else server.signal(signal.SIGCONT)
        until(lambda: not degraded(system))
        assert [row["name"] for row in system.items("/baselines")] == ["kept"]
        still_controlled(system)


def test_on_a_full_disk_cells_hold_and_the_nms_carries_on_once_there_is_room(tmp_path):
    with running(tmp_path, controller="rlfnn-paper") as system:
        nms, unlimited = psutil.Process(system.processes["nms"].pid), resource.RLIM_INFINITY
        nms.rlimit(resource.RLIMIT_FSIZE, (1, unlimited))  # every write fails, its log's too
        holds_while_degraded(system)
        nms.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
        until(lambda: not degraded(system))
        still_controlled(system)
