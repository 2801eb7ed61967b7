"""Today's commands on the released planner state, models and comparison results."""

import csv
import json

import pytest
from typer.testing import CliRunner

from son_cli.main import app
from tests.released.stored import stored, unpack


@pytest.fixture
def son(tmp_path, monkeypatch):
    def call(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    unpack(tmp_path, "town.csv")
    return call


def test_the_planner_remembers_its_reports_and_the_first_power(son, tmp_path):
    def plan(*options):
        son("plan", "town.csv", "--reports", reports, "--set", "power_price=0", *options)
        return list(csv.DictReader((tmp_path / "plan.csv").read_text().splitlines()))

    reports = unpack(tmp_path, "later-reports.csv")
    unpack(tmp_path / "state", "planner.npz")
    (tmp_path / "town.csv").write_bytes(stored("town.csv").replace(b",46,", b",45.5,"))
    assert not plan()  # ten reports alone are too few
    assert max(float(row["new_power_dbm"]) for row in plan("--state", "state")) == 46


@pytest.mark.parametrize(
    ("name", "run"),
    [
        ("rlfnn.json", ["hotspots", "--controller", "rlfnn", "--rounds", 20]),
        ("decco.json", ["mimo", "--scheduler", "decco", "--rounds", 2]),
    ],
)
def test_a_model_file_runs_and_its_values_count(son, tmp_path, name, run):
    def result(*options):
        return json.loads(son("run", *run, "--seed", 100, "--json", *options))["result"]

    assert result("--model", unpack(tmp_path, name)) != result()


def paths(value, above=()):
    """Of every key in a JSON document."""
    if isinstance(value, list):
        return {path for each in value for path in paths(each, above)}
    if isinstance(value, dict):
        return {path for key, each in value.items() for path in paths(each, (*above, key))}
    return {above}


def test_comparison_results_keep_every_key_and_column(son, tmp_path):
    runs = ["--seeds", 2, "--first-seed", 100, "--rounds", 3, "--jobs", 1]
    son("compare", "town.csv", "--controllers", "rlfnn", "--no-baselines", *runs)
    then = json.loads(stored("report.results.json"))
    now = json.loads((tmp_path / "report.results.json").read_text())
    assert paths(then) - paths(now) == set()
    for key in ("format", "format_version", "seeds", "rounds", "cell_id", "quantile_shares"):
        assert now[key] == then[key]
    header = stored("report.results.csv").decode().splitlines()[0]
    assert (tmp_path / "report.results.csv").read_text().startswith(header)
