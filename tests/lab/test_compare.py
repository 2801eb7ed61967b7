import csv
import json
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster
from playwright.sync_api import sync_playwright

from simulator.scenario import load_scenario
from son_core.errors import InputError
from son_core.messages import Control
from son_lab.compare.comparison import compare
from son_lab.compare.methods import parse_methods
from son_lab.compare.output import Output
from son_lab.compare.workers import workers
from son_lab.runner import run

NAME = "=1+1 [bold]</script><img src=x onerror=alert(1)>"
OWN = "@<i>own.py"
SEARCH = "full-knowledge:effort=0.02"
METHODS = ["rlfnn", OWN, "fixed", "best-uniform", "load-rule", SEARCH]
ARGUMENTS = ["compare", "world.toml", "--controllers", ",".join(METHODS), "--no-baselines"]
ARGUMENTS += ["--seeds", 2, "--rounds", 8]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, son):
    folder = tmp_path_factory.mktemp("compare")
    (folder / "world.toml").write_text(f'base = "outage"\nname = "{NAME}"\n')
    (folder / OWN).write_text((Path(__file__).parents[2] / "examples/edge_tilt.py").read_text())
    done = son(folder, *ARGUMENTS, "--jobs", 2)
    assert done.returncode == 0, done.stderr
    (folder / "terminal.txt").write_text(done.stdout)
    return folder


def drawn(program, path):
    """The page's text, how many marks each chart has, and anything else that it did."""
    events = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        for event in "pageerror", "dialog", "console":
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or events.append(r.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn", timeout=120_000)
        charts = page.locator(".chart").all()
        marks = [chart.locator(".js-line, .point, .hm image").count() for chart in charts]
        events += page.locator("img, i").all()
        return page.inner_text("body"), marks, events


def test_results_are_son_runs_on_paired_users(folder):
    data = json.loads((folder / "report.results.json").read_text())
    runs = {method["method"]: method["runs"] for method in data["methods"]}
    assert list(runs) == METHODS
    for seed in 0, 1:
        alone = run(load_scenario("outage"), Control("rlfnn", seed=seed), 8)
        assert alone.result.items() <= runs["rlfnn"][seed]["result"].items()
        for each in runs.values():
            assert each[seed]["reference"] == pytest.approx(runs["fixed"][seed]["reference"])
        kpi = {name: each[seed]["result"]["user_kpi_kbps"] for name, each in runs.items()}
        assert kpi[SEARCH] >= kpi["best-uniform"] > kpi["fixed"]


def test_names_stay_text_in_the_terminal_and_the_spreadsheet(folder):
    assert NAME in (folder / "terminal.txt").read_text()
    rows = list(csv.DictReader((folder / "report.results.csv").read_text().splitlines()))
    assert len(rows) == 2 * len(METHODS)
    assert (rows[2]["scenario"], rows[2]["method"]) == (f"'{NAME}", f"'{OWN}")


def test_the_page_draws_every_figure_by_itself(folder, program):
    text, marks, events = drawn(program, folder / "report.html")
    assert len(marks) == 8 and all(marks)
    assert not events
    for expected in NAME, f"After {OWN}", "The rules of rlfnn", "Tilt moves", "Efficiency, mains":
        assert expected in text


def test_a_dask_cluster_gives_the_same_numbers(folder, son):
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        done = son(folder, *ARGUMENTS, "--cluster", cluster.scheduler_address, "--out", "d.html")
        assert done.returncode == 0, done.stderr
        assert cluster.scheduler.n_tasks == 2 * len(METHODS)
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        with pytest.raises(InputError, match="no workers"), workers(1, cluster.scheduler_address):
            pass
    assert (folder / "d.results.json").read_text() == (folder / "report.results.json").read_text()


def test_schedulers_are_compared_on_massive_mimo(tmp_path, program):
    scenario = load_scenario("mimo").changed(users={"per_cell": 6}, round_s=0.005)
    methods = parse_methods(["slnr", "load-rule+fo"], scenario)
    assert [(m.controller, m.scheduler) for m in methods] == [
        ("fixed", "slnr"),
        ("load-rule", "fo"),
        ("fixed", "pfo"),
        ("fixed", "fo"),
    ]
    done = compare(scenario, methods[:3], [0], 4)
    assert done.entries[0].change_pct("case").mean > 0
    assert done.entries[2].change_pct("case").mean == pytest.approx(0, abs=1e-6)
    Output(tmp_path / "mimo.html").write(done)
    text, marks, events = drawn(program, tmp_path / "mimo.html")
    assert "CESE" in text and all(marks) and not events


def test_the_baselines_join_once():
    methods = parse_methods(["load-rule", " rlfnn", ""], load_scenario("paper"))
    labels = ["load-rule", "rlfnn", "fixed", "best-uniform", "full-knowledge"]
    assert [method.label for method in methods] == labels


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rlfn", "unknown controller 'rlfn': choose .*rlfnn"),
        ("", "at least one"),
        ("slnr", "needs a massive-MIMO scenario"),
        ("absent.py", "absent.py: No such file"),
        ("rlfnn:fast", "OPTION=VALUE"),
        ("rlfnn:speed=2", "speed"),
        ("rlfnn:model=absent.json", "absent.json"),
        ("load-rule:rate=7", "rate"),
        ("planner:speed=2", "speed"),
        ("fixed:tilt_deg=3", "no options"),
        ("best-uniform:max_power_w=-1", "max_power_w"),
    ],
)
def test_a_wrong_method_is_refused_before_any_run(text, message):
    scenario = load_scenario("paper")
    with pytest.raises(InputError, match=message):
        compare(scenario, parse_methods([text], scenario), [0], each=lambda *_: pytest.fail("ran"))


def test_an_output_that_cannot_be_written_is_refused(tmp_path):
    source = tmp_path / "cells.results.csv"
    source.write_text("kept")
    with pytest.raises(InputError, match="it is a folder"):
        Output(tmp_path).check([])
    with pytest.raises(InputError, match="an input too"):
        Output(tmp_path / "cells.html").check([source])
    assert list(tmp_path.iterdir()) == [source]


def test_bad_input_gets_one_line(son, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        for option, value in ("--out", "absent/report.html"), ("--cluster", address):
            done = son(tmp_path, "compare", "paper", "--seeds", 9999, option, value)
            [line] = done.stderr.splitlines()
            assert done.returncode == 1 and value in line and not done.stdout
    assert not list(tmp_path.iterdir())


def test_workers_end_with_the_command(son_command, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import os, signal\n"
        "class Controller:\n"
        "    def __init__(self, network, control): ...\n"
        "    def decide(self, view): print(os.getpid(), flush=True); signal.pause()\n"
    )
    arguments = ["compare", "paper", "--controllers", "stuck.py", "--jobs", "1"]
    with subprocess.Popen([*son_command, *arguments], cwd=tmp_path, stdout=subprocess.PIPE) as son:
        worker = psutil.Process(int(son.stdout.readline()))
        assert worker.ppid() == son.pid
        son.kill()
        assert son.communicate(timeout=60)[0] == b""  # it ends once no child holds the pipe
