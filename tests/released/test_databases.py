"""Today's NMS on the released databases, seen only through the REST API."""

import csv
import json
import os
import subprocess
import sys
from contextlib import ExitStack, closing

import psycopg
import pytest

from simulator.scenario import load_scenario
from son_core.messages import Control
from son_lab.cluster import Cluster
from tests.gateway.rig import SON
from tests.released.stored import (
    arrive,
    change_lists,
    sheet_with_the_list_applied,
    stored,
    unpack,
    unpack_gateway,
)
from tests.running import Running
from tests.waiting import until

# These are worked out on request, or tell of the running system. They are not what was stored.
NOT_STORED = {"agent", "available", "baseline_user_kpi_kbps", "change_pct", "limit", "offset"}
CELL_RULES = ["cell_id", "cluster", "locked", "mode", "baseline_tilt_deg", "baseline_power_dbm"]
# What tells one of a list's items from the others.
KEYS = ("id", "name", "version", "cell_id", "kind", "time")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture
def answers(database):
    """What the release's own API said before it was stopped."""
    return json.loads(stored(f"{database}-answers.json"))


@pytest.fixture
def nms(request, database, answers, tmp_path):
    if database == "sqlite":
        url = f"sqlite:///{unpack(tmp_path, 'sqlite.db')}"
    else:
        url = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(url) as connection:
            connection.execute(stored("postgresql.sql"))
    # The admin's token must come from the database, and nothing may expire as the years pass.
    settings = {"database_url": url, "admin_token": "", "retention_days": 36_500}
    cluster = Cluster(tmp_path / "system", token=answers["tokens"]["admin"])
    with closing(cluster), cluster.api() as api:
        town = load_scenario(unpack(tmp_path, "town.csv"))
        system = Running(cluster, api, town, Control("fixed"), 1, settings)
        system.start_nms()
        until(lambda: system.round() >= 0 or not system.processes["nms"].is_alive())
        assert system.round() >= 0, cluster.processes.last_words("nms")
        yield system


@pytest.fixture
def connect_gateway(nms, database, tmp_path):
    """Start `son gateway` on its released state, and an agent. Returns the gateway's folder."""

    def connect():
        config = unpack_gateway(tmp_path, database)
        places = {"SON_RADIO_LISTEN": nms.cluster.radio_address}
        places |= {"SON_CERTS_DIR": str(nms.cluster.certs_dir)}
        command = [sys.executable, *SON, "gateway", "--config", config]
        gateway = stack.enter_context(subprocess.Popen(command, env=os.environ | places))
        stack.callback(gateway.kill)
        nms.cluster.start_agent(0)
        nms.wait_rounds()
        return config.parent

    with ExitStack() as stack:
        yield connect


def assert_holds(now, then, place):
    """Later releases may add fields and items, but every released one keeps its value."""
    if isinstance(then, dict) and "items" in then:
        assert then["items"] or not now["items"], place
        for item in then["items"]:
            key = {name: item[name] for name in KEYS if name in item}
            found = [each for each in now["items"] if key.items() <= each.items()]
            assert len(found) == 1, f"{place} {key}"
            assert_holds(found[0], item, f"{place} {key}")
    elif isinstance(then, dict):
        for name in then.keys() - NOT_STORED:
            assert_holds(now[name], then[name], f"{place} {name}")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for each_now, each_then in zip(now, then, strict=True):
            assert_holds(each_now, each_then, place)
    else:
        assert now == (pytest.approx(then, rel=1e-5) if type(then) is float else then), place


def values(item, names):
    return tuple(item[name] for name in names.split())


def story(nms):
    """The changes that no controller proposed, the oldest first."""
    changes = [each for each in nms.items("/changes") if each["source"] != "planner"]
    return [values(each, "cell_id tilt_deg power_dbm state") for each in reversed(changes)]


def newest(nms, cell_id, state):
    return nms.items("/changes", cell_id=cell_id, state=state)[0]["id"]


def test_the_real_network_opens_whole_before_the_radio_is_up(nms, answers):
    for path, then in answers["real"].items():
        assert_holds(nms.get(path, limit=10_000), then, path)

    assert story(nms) == [
        ("Market-1", 8, 46, "kept"),
        ("Mill-1", 5, 45, "kept"),
        ("Harbour-1", 4, 44.5, "rolled_back"),
        ("Harbour-1", 4, 46, "kept"),
        ("Orchard-1", 9.5, 46, "kept"),
        ("Station-1", 5, 45.5, "applied"),
        ("Station-2", 7, 45, "sent"),
        ("Market-2", 6, 46, "approved"),
    ]
    assert nms.get("/changes", state="proposed")["total"] == 4
    history = nms.items("/cells/Market-1/history")
    assert len(history) == 48
    assert values(history[0], "time tilt_deg median_kbps") == ("2026-03-02T01:00:00Z", 7, 4010)
    assert values(nms.get("/cells/Mill-2"), "tilt_min_deg tilt_max_deg") == (1, 10)

    sheet = csv.DictReader(nms.api.get("/exports/sheet.csv").text.splitlines())
    assert values(next(sheet), "Neigung Notiz") == ("8", "Zürich")

    for name, role in (("night-shift", "operator"), ("wall", "viewer"), ("left", None)):
        me = nms.api.get("/me", headers={"Authorization": f"Bearer {answers['tokens'][name]}"})
        assert (me.status_code, me.json().get("role")) == (200 if role else 401, role)

    trained = json.loads(stored("rlfnn.json"))
    assert nms.get("/models/export")["values"] == trained["values"]
    assert nms.get("/models/export", version=0)["values"] != trained["values"]

    for baseline, cell_id, tilt_deg in (("as-found", "Market-1", 7), ("week-10", "Orchard-1", 8)):
        [change] = nms.call("POST", f"/baselines/{baseline}/restore", {"cell_ids": [cell_id]})[
            "ids"
        ]
        assert nms.get(f"/changes/{change}")["tilt_deg"] == tilt_deg


def test_work_goes_on_where_the_release_left_it(nms, connect_gateway):
    sent, waiting = newest(nms, "Station-2", "sent"), newest(nms, "Market-2", "approved")
    gateway = connect_gateway()
    released_lists = change_lists(gateway)
    assert len(released_lists) == 6
    assert values(nms.get("/clusters/centre"), "mode open_now cells") == ("auto", False, 2)
    assert nms.get("/cells/Harbour-2")["locked"]
    assert nms.state_of(sent) == "sent"

    # A few reports are not enough to plan from, unless the planner remembers the earlier ones.
    # Those that name the cell that is off air would bring it back, and outdate all that is known.
    reports = stored("later-reports.csv").splitlines(keepends=True)
    later = b"".join(line for line in reports if b"Orchard-3" not in line)
    findings = nms.items("/findings")
    nms.call("POST", "/reports", files={"file": ("later.csv", later)})
    until(lambda: nms.items("/findings") != findings)
    # From these reports alone, it would be nearly all of the 21 cells.
    assert nms.get("/findings", kind="too_few_reports")["total"] <= 4

    arrive(gateway / "sheets" / "new.csv", sheet_with_the_list_applied(gateway))
    until(lambda: nms.state_of(sent) == "applied")

    nms.call("POST", "/changes/rollback", {"ids": [newest(nms, "Mill-1", "kept")]})
    [(_, new_list)] = until(lambda: change_lists(gateway).items() - released_lists.items())
    [row] = csv.DictReader(new_list.splitlines())
    assert values(row, "cell_id old_power_dbm new_power_dbm") == ("Mill-1", "45", "46")
    assert nms.state_of(waiting) == "approved"
    assert len(nms.items("/cells/Market-1/history")) == 48


def test_the_simulated_network_keeps_its_own_state(nms, answers):
    then = answers["simulated"]
    nms.start_simulator()
    until(lambda: "tuned" in [each["name"] for each in nms.items("/baselines")])
    for path in then.keys() - {"/cells"}:
        assert_holds(nms.get(path, limit=10_000), then[path], path)
    rules = [{name: cell[name] for name in CELL_RULES} for cell in then["/cells"]["items"]]
    assert_holds(nms.get("/cells"), {"items": rules}, "/cells")
    assert values(nms.get("/cells/Mill-3"), "cluster mode locked") == ("trial", "off", True)
    assert not nms.get("/cells/Harbour-2")["locked"]
    assert nms.get("/summary")["stopped"]
