"""`son demo` and `son run`, as a user starts them."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from son_lab.processes import free_address
from tests.waiting import until

SON = Path(sys.executable).with_name("son")


def son(*arguments, **options):
    return subprocess.run([SON, *map(str, arguments)], capture_output=True, text=True, **options)


@pytest.fixture
def scratch(tmp_path):
    """An environment in which every process and temporary file of the demo can be found."""
    environment = os.environ | {"TMPDIR": str(tmp_path), "SON_ADMIN_TOKEN": "secret"}
    yield environment

    def leftovers():
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("TMPDIR") == str(tmp_path)
        ]

    until(lambda: not leftovers(), 20)


@pytest.mark.parametrize(
    ("scenario", "stop"),
    [("hotspots", signal.SIGINT), ("outage", signal.SIGKILL), ("sheet", signal.SIGTERM)],
)
def test_the_demo_improves_or_holds_the_network_and_leaves_nothing(
    request, scratch, scenario, stop
):
    if scenario == "sheet":
        scenario = request.getfixturevalue("shared_data") / "sites" / "bangalore_lte.csv"
    address = free_address()
    command = [SON, "demo", scenario, "--port", address.split(":")[1], "--no-browser"]
    command += [] if scenario == "hotspots" else ["--agents", "3"]
    api = httpx.Client(
        base_url=f"http://{address}/api/v1", headers={"Authorization": "Bearer secret"}
    )

    def improved():
        summary = api.get("/summary").json()
        change_pct = summary["change_pct"] or {}
        if scenario in ("hotspots", "outage"):
            return change_pct.get("user_kpi_kbps", 0) > 15
        # This sheet leaves the controller no reason to expect a gain.
        return summary["round"] > 30 and not summary["changed"]["cells_off_baseline"]

    with api, subprocess.Popen(command, env=scratch, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert any(address in line for line in demo.stdout)
            until(improved)
            assert len(api.get("/agents").json()["items"]) == (21 if scenario == "hotspots" else 3)
        finally:
            demo.send_signal(stop)
        assert "secret" not in demo.stdout.read()
    if stop != signal.SIGKILL:
        assert demo.returncode == 0 and not list(Path(scratch["TMPDIR"]).glob("son-*"))


def test_a_port_in_use_gets_one_line(scratch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = son("demo", "--port", port := taken.getsockname()[1], env=scratch)
    assert done.returncode == 1
    assert done.stderr == f"son: port {port} is in use or not allowed: choose another with --port\n"


@pytest.mark.parametrize("command", ["run", "demo"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["hotspot"], "did you mean hotspots?"),
        (["typo.toml"], "typo.toml"),
        (["empty.toml"], "it is empty"),
        (["nowhere.csv"], "no positions"),
        (["paper", "--controller", "best"], "unknown controller"),
        (["paper", "--scheduler", "slnr"], "needs a massive-MIMO scenario"),
        (["paper", "--set", "rlfnn.q_rate=7"], "q_rate must be"),
        (["paper", "--set", "planner.objective=x"], "objective"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, scratch, command, arguments, cause):
    (tmp_path / "typo.toml").write_text("[layout]\nsitess = 3\n")
    (tmp_path / "empty.toml").touch()
    (tmp_path / "nowhere.csv").write_text("cell_id,azimuth_deg,tilt_deg,height_m\nA,0,2,30\n")
    more = ["--agents", 1, "--port", free_address().split(":")[1]] if command == "demo" else []
    done = son(command, *arguments, *more, env=scratch, cwd=tmp_path, timeout=120)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1


def test_run_prints_the_contracts_keys_and_a_table():
    printed = json.loads(son("run", "paper", "--rounds", 8, "--json").stdout)
    keys = {"user_kpi_kbps", "edge_kbps", "median_kbps", "jkpi_kbps", "tx_power_w"}
    assert keys <= printed["result"].keys() == printed["reference"].keys()
    assert printed["reference"]["tx_power_w"] == pytest.approx(39.81, abs=0.01)
    assert f"{printed['result']['jkpi_kbps']:,.0f}" in son("run", "paper", "--rounds", 8).stdout


def test_help_imports_nothing_heavy():
    code = "import sys, son_cli.main; print(*{'numpy', 'pydantic', 'grpc'} & {*sys.modules})"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
