"""Makes the files in `fea5b96/` by running that release on an invented town.

With a checkout of commit fea5b96, and PostgreSQL installed:

    PYTHONPATH=CHECKOUT python -P tests/released/make.py tests/released/fea5b96

They stand for what users have stored, so never make them again with later code.
"""

import gzip
import io
import json
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from simulator.scenario import load_scenario
from son_cli.plan import EXAMPLE
from son_core.messages import Control
from son_core.model_files import SHIPPED, read_model, write_model
from son_gateway import files_only
from son_gateway.service import GatewaySettings
from son_lab.cluster import Cluster
from son_wire.process import serve_radio
from son_wire.radio import Pace
from tests import postgres
from tests.running import Running
from tests.waiting import until

START_S = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
HOUR_S = 3600
SHEET = (EXAMPLE / "cells.csv").read_text()
REPORT_HEADER, *REPORTS = (EXAMPLE / "reports.csv").read_text().splitlines()
# Nothing lapses for decades, so the tests can run on the real clock.
GATEWAY = """\
[adapter]
name = "files"
sheet = "cells.csv"
sheets = "sheets"
changes = "changes"
timezone = "Europe/Berlin"
quiet_s = 0
read_back_s = 0.2
settle_s = 1e9
max_age_s = 1e9
counters = { folder = "counters", period_s = 3600, wait_s = 0 }
reports = { folder = "reports" }
"""
LIMITS = {"max_tilt_step_deg": 2, "max_power_step_db": 1.5, "max_tilt_drift_deg": 5}
LIMITS |= {"max_power_drift_db": None, "daily_moves": 3, "wait_s": 1800, "verify": True}
EITHER_NETWORK = ["/changes", "/alarms", "/clusters", "/baselines", "/settings", "/kpis"]
EITHER_NETWORK += ["/cells", "/cells/Market-1/history"]
REAL_NETWORK = [*EITHER_NETWORK, "/audit", "/tokens", "/models", "/models/export", "/control"]
REAL_NETWORK += ["/findings", "/map/layers/rsrp"]


def reports(first, last):
    return "\n".join([REPORT_HEADER, *REPORTS[first:last]]) + "\n"


def son(*arguments):
    command = [sys.executable, "-P", "-c", "from son_cli.main import main; main()", *arguments]
    subprocess.run(command, check=True)


def serve_gateway(config, clock, **places):
    settings = GatewaySettings.load(config, **places)
    adapter = files_only.create(settings.setup(config), lambda: clock.value)
    serve_radio(adapter, settings, Pace(0.0, 20.0))


class Town:
    """The far side of the gateway: it exports counters and sheets, on a clock of its own."""

    def __init__(self, folder, system):
        self.folder, self.system = folder, system
        for name in ("counters", "reports", "sheets", "changes"):
            (folder / name).mkdir(parents=True)
        (folder / "cells.csv").write_text(SHEET)
        (folder / "gateway.toml").write_text(GATEWAY)
        self.header, *rows = (line.split(",") for line in SHEET.splitlines())
        self.rows = {row[0]: row for row in rows}
        self.hour = 0
        context = multiprocessing.get_context("spawn")
        self.clock = context.Value("d", START_S)
        places = {"radio_listen": system.cluster.radio_address}
        places |= {"certs_dir": system.cluster.certs_dir}
        arguments = (folder / "gateway.toml", self.clock)
        self.gateway = context.Process(None, serve_gateway, None, arguments, places, daemon=True)
        self.gateway.start()

    def export(self, name, text):
        self.clock.value += 1
        draft = self.folder / "draft"
        draft.write_text(text)
        os.utime(draft, (self.clock.value, self.clock.value))
        draft.replace(self.folder / name)

    def hours(self, count, share=1.0, down=""):
        for _ in range(count):
            self.hour += 1
            end = datetime.fromtimestamp(START_S + self.hour * HOUR_S, UTC)
            self.clock.value = end.timestamp()
            lines = ["cell_id,end_time,users,load,edge_kbps,median_kbps,downtime_s"]
            for number, cell in enumerate(self.rows):
                median_kbps = share * (4000 + 100 * number + 10 * (self.hour % 3))
                figures = f"{10 + number},0.5,{median_kbps / 4},{median_kbps},0"
                lines += [f"{cell},{end.isoformat()},{'0,0,,,3600' if cell == down else figures}"]
            self.export(f"counters/{end:%d-%H}.csv", "\n".join(lines) + "\n")
            until(lambda: len(self.system.items("/kpis")) == self.hour, 20)

    def show(self, cell, **settings):
        for name, value in settings.items():
            self.rows[cell][self.header.index(name)] = str(value)
        text = "".join(",".join(row) + "\n" for row in [self.header, *self.rows.values()])
        self.export(f"sheets/{self.clock.value:.0f}.csv", text)
        until(lambda: settings.items() <= self.system.get(f"/cells/{cell}").items(), 20)

    def order(self, cell, reason, state="sent", **settings):
        body = {"changes": [{"cell_id": cell, **settings}], "reason": reason}
        [change] = self.system.call("POST", "/changes", body)["ids"]
        self.wait(change, state)
        self.system.wait_rounds()
        return change

    def wait(self, change, state):
        until(lambda: self.system.state_of(change) == state, 20)

    def run_on(self):
        """Rounds come only as the clock moves."""
        self.clock.value += 1


def use_the_simulated_network(system):
    call = system.call
    call("PUT", "/control", {"controller": "rlfnn"})
    until(lambda: system.get("/changes")["total"] >= 30)
    call("PUT", "/control", {"controller": "fixed"})
    call("PUT", "/clusters/trial", {"mode": "off"})
    call("PATCH", "/cells/Mill-3", {"cluster": "trial", "locked": True})
    call("POST", "/baselines", {"name": "tuned"})
    call("POST", "/models", json.loads(Path("rlfnn.json").read_text()))
    system.wait_rounds(5)
    call("POST", "/stop", {"reason": "End of the trial"})


def use_the_real_network(system, town):
    call = system.call
    until(lambda: not system.get("/baselines")["total"] and system.get("/agents")["total"])
    settings = {"timezone": "Europe/Berlin", "cooldown_s": 7200, "proposal_life_s": 1e9}
    call("PATCH", "/settings", settings | {"limits": LIMITS})
    call("POST", "/baselines", {"name": "as-found"})
    town.export("reports/monday.csv", reports(0, 100))
    town.hours(10)

    kept = town.order("Market-1", "Ticket 4711: überschießt", tilt_deg=8)
    town.order("Mill-1", "Save power", power_dbm=45)
    town.show("Market-1", tilt_deg=8)
    town.show("Mill-1", power_dbm=45)
    town.hours(26)
    town.wait(kept, "kept")
    call("POST", "/baselines", {"name": "week-10"})

    harmful = town.order("Harbour-1", "A bad idea", power_dbm=44.5)
    town.show("Harbour-1", power_dbm=44.5)
    town.hours(9, share=0.5)
    town.wait(harmful, "undoing")
    system.wait_rounds()
    town.show("Harbour-1", power_dbm=46)
    town.wait(harmful, "rolled_back")
    town.hours(2)
    town.show("Orchard-1", tilt_deg=9.5)  # an engineer's own edit
    applied = town.order("Station-1", "Still on trial", power_dbm=45.5)
    town.show("Station-1", power_dbm=45.5)
    town.wait(applied, "applied")
    call("POST", "/alarms/acknowledge", {"ids": [system.items("/alarms")[0]["id"]]})
    town.hours(1, down="Orchard-3")
    town.order("Station-2", "On the list that is out", power_dbm=45)

    window = {"start": "23:00", "end": "04:30", "days": ["tue", "sat"]}
    freeze = {"start": "2026-03-01T00:00:00Z", "end": "2099-01-01T00:00:00Z", "reason": "Works"}
    call("PUT", "/clusters/centre", {"mode": "auto", "windows": [window], "freezes": [freeze]})
    call("PUT", "/clusters/ring", {"mode": "off"})
    call("PATCH", "/cells", {"cell_ids": ["Market-2", "Market-3"], "cluster": "centre"})
    call("PATCH", "/cells/Orchard-2", {"cluster": "ring"})
    call("PATCH", "/cells/Harbour-2", {"locked": True, "reason": "Landlord"})
    call("PATCH", "/cells/Mill-2", {"tilt_min_deg": 1, "tilt_max_deg": 10, "power_min_dbm": 42})
    town.order("Market-2", "Waits for the freeze", "approved", tilt_deg=6)

    own_sheet = SHEET.replace("tilt_deg", "Neigung", 1).replace("\n", ",Zürich\n")
    files = {"file": ("Netz.csv", own_sheet.replace("Zürich", "Notiz", 1))}
    call("POST", "/sheet", files=files, data={"column": "tilt_deg=Neigung", "baseline": "planned"})
    call("POST", "/reports", files={"file": ("drive.csv", reports(100, 1300))})
    proposed = until(lambda: system.items("/changes", state="proposed"))
    call("POST", "/changes/reject", {"ids": [proposed[0]["id"]], "reason": "Not this one"})
    options = {"planner": {"min_reports": 30}}
    call("PUT", "/control", {"controller": "planner", "options": options})

    tokens = {"admin": system.cluster.token}
    for name, role in (("night-shift", "operator"), ("wall", "viewer"), ("left", "operator")):
        body = {"name": name, "role": role, "expires_at": "2099-01-01T00:00:00Z"}
        tokens[name] = call("POST", "/tokens", body)["token"]
    call("DELETE", "/tokens/left")
    system.wait_rounds()
    return tokens


def record(folder, **settings):
    """Fill a database. Returns what the release's own API says of it."""
    with closing(Cluster(folder)) as cluster, cluster.api() as api:
        system = Running(cluster, api, load_scenario("town.csv"), Control("fixed"), 1, settings)
        system.start_simulator()
        system.start_nms()
        cluster.start_agent(0)
        system.wait_rounds()
        use_the_simulated_network(system)
        simulated = {path: system.get(path, limit=10_000) for path in EITHER_NETWORK}
        system.processes["simulator"].terminate()
        system.processes["simulator"].join()

        town = Town(folder / "gateway", system)
        api.event_hooks["request"].append(lambda _: town.run_on())
        tokens = use_the_real_network(system, town)
        town.gateway.terminate()
        town.gateway.join()
        real = {path: system.get(path, limit=10_000) for path in REAL_NETWORK}
    return {"tokens": tokens, "real": real, "simulated": simulated}


def packed(folder):
    """With the files' times, by which the gateway knows those that it has used."""

    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.add(folder, "gateway", filter=anonymous)
    return data.getvalue()


def make(out):
    def keep(name, data):
        (out / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))

    def keep_system(name, answers):
        keep(f"{name}-answers.json", json.dumps(answers, indent=1).encode())
        keep(f"{name}-gateway.tar", packed(Path(name, "gateway")))

    Path("town.csv").write_text(SHEET)
    Path("reports.csv").write_text(reports(0, 1300))
    son("plan", "town.csv", "--reports", "reports.csv", "--state", "state")
    son("train", "town.csv", "--episodes", "1", "--seed", "100", "--out", "rlfnn.json")
    decco = read_model(SHIPPED / "decco.json")
    write_model(Path("decco.json"), replace(decco, values=decco.values.round(1)))  # packs small
    runs = ["--seeds", "2", "--first-seed", "100", "--rounds", "3", "--jobs", "1"]
    son("compare", "town.csv", "--controllers", "rlfnn", "--no-baselines", *runs)
    keep("later-reports.csv", reports(1300, 1310).encode())
    for name in ("town.csv", "state/planner.npz", "rlfnn.json", "decco.json"):
        keep(Path(name).name, Path(name).read_bytes())
    for path in Path().glob("report.results.*"):
        keep(path.name, path.read_bytes())

    keep_system("sqlite", record(Path("sqlite").resolve()))
    with closing(sqlite3.connect("sqlite/son.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    keep("sqlite.db", Path("sqlite/son.db").read_bytes())

    def program(name, *folders):
        return shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))

    with postgres.running(program) as server:
        url = server.new_database()
        keep_system("postgresql", record(Path("postgresql").resolve(), database_url=url))
        command = ["pg_dump", "--no-owner", "--inserts", url]
        lines = subprocess.check_output(command).splitlines(keepends=True)
        # Without psql's own commands, any client can load it.
        keep("postgresql.sql", b"".join(line for line in lines if not line.startswith(b"\\")))


if __name__ == "__main__":
    (out := Path(sys.argv[1]).resolve()).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make(out)
