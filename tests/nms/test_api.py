"""The REST API of a real NMS, with real agents and a simulator behind it."""

import csv
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import httpx
import pytest

from son_cli.plan import EXAMPLE
from tests.nms.conftest import NASTY
from tests.running import running
from tests.waiting import until


def by_hand(system, cell_id="Mill-1", turn_deg=1):
    wish = {"cell_id": cell_id, "tilt_deg": system.settings()[cell_id][0] + turn_deg}
    [change] = system.call("POST", "/changes", {"changes": [wish], "reason": "=cmd()"})["ids"]
    until(lambda: system.state_of(change) == "kept")
    return change


def table(system, name, **query):
    response = system.api.get(f"/exports/{name}.csv", params=query).raise_for_status()
    return list(csv.DictReader(io.StringIO(response.text)))


def test_a_change_goes_from_advice_to_the_radio_and_back(tmp_path, database_url):
    with running(tmp_path, database_url=database_url) as system:
        start = system.settings()
        system.call("PUT", "/clusters/default", {"mode": "advise"})
        system.call("PUT", "/control", {"controller": "planner"})
        first, *_ = until(lambda: system.items("/changes", state="proposed"))
        system.wait_rounds()
        assert system.settings() == start and first["reason"] and first["expected_gain_pct"] > 0
        assert len(table(system, "undo", plan=first["plan"])) > 10 and system.items("/findings")

        system.call("POST", "/changes/approve", {"plan": first["plan"], "reason": "agreed"})
        until(lambda: (system.get("/summary")["change_pct"] or {}).get("user_kpi_kbps", 0) > 5)
        assert system.settings()[first["cell_id"]] == (first["tilt_deg"], first["power_dbm"])
        system.call("POST", "/changes/rollback", {"plan": first["plan"]})
        until(lambda: system.settings() == start)
        until(lambda: system.state_of(first["id"]) == "rolled_back")
        assert not table(system, "undo") and not table(system, "undo", state="kept")
        trail = system.items("/audit", target=first["cell_id"])
        assert [entry["action"] for entry in trail] == ["change.rollback", "change.approve"]
        assert (trail[1]["actor"], trail[1]["reason"]) == ("admin", "agreed")
        history = system.items(f"/cells/{first['cell_id']}/history", points=4)
        assert len(history) == 4 and history[0]["tilt_deg"] == 8


def test_baselines_keep_their_names_and_a_restored_one_holds(system):
    def set_power(power_dbm):
        wish = {"cell_id": "Mill-1", "power_dbm": power_dbm}
        [change] = system.call("POST", "/changes", {"changes": [wish]})["ids"]
        until(lambda: system.state_of(change) == "kept")
        return change

    def undo_list():
        return [(row["old_power_dbm"], row["new_power_dbm"]) for row in table(system, "undo")]

    start = system.settings()
    changes = [set_power(45), set_power(44)]
    system.call("POST", "/changes/rollback", {"ids": changes[1:]})
    until(lambda: system.state_of(changes[1]) == "rolled_back")
    assert undo_list() == [("45", "46")]
    saved = system.call("POST", "/baselines", {"name": "tuned", "adopt": True})
    assert saved["replaced"] == "first"
    assert system.call("POST", "/baselines/first/restore")["on_hold"] == len(start)
    until(lambda: system.state_of(changes[0]) == "rolled_back")
    assert system.settings() == start and not undo_list()
    assert system.call("POST", "/release", {"cell_ids": ["Mill-1"]}) == {"cells": 1}
    assert system.get("/summary")["needs_me"]["on_hold"] == len(start) - 1


def test_lists_are_paged_filtered_and_sorted(system):
    page = system.get("/cells", limit=5, offset=18)
    assert (page["total"], len(page["items"]), system.get("/cells")["limit"]) == (21, 3, 100)
    assert {cell["site_id"] for cell in system.items("/cells", q="MILL")} == {"Mill"}
    worst = [cell["user_kpi_kbps"] for cell in system.items("/cells", sort="user_kpi_kbps")]
    assert worst == sorted(worst)
    first, second, *_ = until(lambda: system.items("/kpis")[:2][1:] and system.items("/kpis"))
    assert system.items("/kpis", start=second["time"], end="2100-01-01T00:00:00Z")[0] != first
    assert system.items("/kpis", start=second["time"], end=second["time"]) == [second]
    refused = system.api.get("/cells", params={"limit": 0})
    assert (refused.status_code, refused.headers["content-type"]) == (
        422,
        "application/problem+json",
    )


def test_a_repeated_write_happens_once_and_a_stale_one_not_at_all(system):
    body, key = {"changes": [{"cell_id": "Mill-1", "power_dbm": 45}]}, {"Idempotency-Key": "k"}
    answers = [system.call("POST", "/changes", body, headers=key) for _ in range(2)]
    assert answers[0] == answers[1] and system.get("/changes")["total"] == 1
    assert system.api.post("/resume", headers=key).status_code == 409
    for method, path, edits in (
        ("PATCH", "/cells/Mill-2", [{"locked": True}, {"locked": False}]),
        ("PUT", "/clusters/default", [{"mode": "off"}, {"mode": "auto"}]),
        ("PATCH", "/settings", [{"timezone": "Asia/Tokyo"}, {"timezone": "UTC"}]),
        ("PUT", "/control", [{"controller": "rlfnn"}, {"controller": "fixed"}]),
    ):
        tag = {"If-Match": system.api.get(path).headers["etag"]}
        answers = [system.api.request(method, path, json=edit, headers=tag) for edit in edits]
        assert [answer.status_code for answer in answers] == [200, 412]


def test_stop_holds_every_cell_through_a_restart(system):
    system.call("PUT", "/control", {"controller": "rlfnn"})
    until(lambda: system.items("/changes"))
    system.call("POST", "/stop")
    system.wait_rounds()
    stopped = system.settings()
    system.processes["nms"].kill()
    system.processes["nms"].join()
    system.start_nms()
    system.wait_rounds(20)
    assert system.settings() == stopped and system.get("/summary")["controller"] == "rlfnn"
    system.call("POST", "/resume")
    until(lambda: system.settings() != stopped)


def test_bad_options_are_refused_before_any_agent_gets_them(system):
    for options in {"rlfnn": {"q_rate": 7}}, {"planer": {}}, {"planner": {"objective": "x"}}:
        answer = system.api.put("/control", json={"controller": "rlfnn", "options": options})
        assert answer.status_code == 422
    assert system.get("/control")["controller"] == "fixed"


def test_a_named_baseline_is_restored_except_where_a_lock_forbids(system):
    start = system.settings()
    system.call("POST", "/baselines", {"name": "monday"})
    by_hand(system, "Mill-1"), by_hand(system, "Mill-2")
    system.call("PATCH", "/cells", {"cell_ids": ["Mill-2"], "locked": True})
    assert system.call("POST", "/baselines/monday/restore")["locked"] == ["Mill-2"]
    until(lambda: system.settings()["Mill-1"] == start["Mill-1"])
    system.call("POST", "/baselines", {"name": "tuesday", "adopt": True})
    assert system.get("/summary")["changed"]["cells_off_baseline"] == 0


def test_models_are_exported_imported_and_restored(system):
    system.call("PUT", "/control", {"controller": "rlfnn"})
    system.call("POST", "/stop")
    system.wait_rounds()
    first = system.get("/models/export")
    changed = first | {"values": [9.0, *first["values"][1:]]}
    system.call("POST", "/models", changed)
    assert system.get("/rules")["rules"][0]["q"] == 9
    assert system.api.post("/models", json=first | {"values": [1.0]}).status_code == 422
    system.call("POST", "/models/restore", {"name": "rlfnn", "version": first["version"]})
    assert system.get("/models/export") == first | {"version": first["version"] + 2}
    assert system.items("/models")[0]["origin"] == "restored"


def test_names_stay_text_in_every_export(system):
    for name in NASTY:
        by_hand(system, name)
        assert system.get(f"/cells/{quote(name, safe='')}")["cell_id"] == name
    system.call("PUT", f"/sites/{quote(system.items('/cells')[0]['site_id'])}", {"on_air": False})
    until(lambda: len(system.items("/alarms")) == 3)
    for name in "cells", "sheet", "changes", "undo", "audit", "alarms":
        values = {value for row in table(system, name) for value in row.values()}
        assert {"'=1+1", NASTY[0]} <= values and not any(v.startswith("=") for v in values), name
    feature = system.get("/exports/cells.geojson")["features"][1]
    assert feature["properties"]["cell_id"] == "=1+1"
    assert feature["geometry"]["coordinates"] == pytest.approx([-30, 47], abs=0.01)


def test_an_uploaded_sheet_comes_back_updated_in_its_own_columns(system):
    sheet = "Cell;Lat;Long;Height;Azimuth;E-Tilt;MHz;Note\nMill-1;47;-30;30;0;2,5;1815;keep\n"
    upload = {"files": {"file": ("mine.csv", sheet.encode("utf-16"))}}
    refused = system.api.post("/sheet", files={"file": ("bad.csv", b"a,b\n1,2\n")})
    assert refused.status_code == 422 and "bad.csv" in refused.json()["detail"]
    options = {"column": ["frequency_mhz=MHz"], "baseline": "sheet"}
    assert system.call("POST", "/sheet", data=options, **upload)["differing"] == ["Mill-1"]
    tilt_deg = system.settings()["Mill-1"][0]
    assert f"Mill-1;47;-30;30;0;{tilt_deg:g};1815;keep" in system.api.get("/exports/sheet.csv").text
    system.call("POST", "/baselines/sheet/restore")
    until(lambda: system.settings()["Mill-1"] == (2.5, 46))


def test_uploaded_reports_give_a_plan_that_waits_even_in_auto(system):
    start, data = system.settings(), (EXAMPLE / "reports.csv").read_bytes()
    read = system.call("POST", "/reports", files={"file": ("reports.csv", data)})
    assert read["reports"] > 2000 and sum(read["set_aside"].values()) > 0  # the renamed cells
    until(lambda: system.items("/changes", state="proposed"))
    system.wait_rounds()
    assert system.settings() == start


def test_an_outage_raises_alarms_that_reach_the_webhook_and_the_stream(tmp_path):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200 if received else 500)  # the first try fails
            self.end_headers()
            received.append(body["alarms"])

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        with running(tmp_path, webhook_url=f"http://127.0.0.1:{hook.server_port}") as system:
            system.call("PUT", "/sites/S1", {"on_air": False})
            until(lambda: len(received) > 1)
            assert {alarm["cell_id"] for alarm in received[1]} == {"S1-1", "S1-2", "S1-3"}
            system.call("POST", "/alarms/acknowledge", {"ids": [received[1][0]["id"]]})
            event = system.api.get("/events", params={"limit": 1}).text
            assert json.loads(event.partition("data: ")[2])["needs_me"]["alarms"] == 2
            assert system.get("/summary")["change_pct"] is None  # no change of ours did this
            metrics = system.api.get(f"{system.cluster.url}/metrics").text
            assert "son_alarms 3.0" in metrics
            assert httpx.get(f"{system.cluster.url}/metrics").status_code == 401
            system.call("PUT", "/sites/S1", {"on_air": True})
            until(lambda: received[-1][0]["cleared_at"])
        hook.shutdown()
