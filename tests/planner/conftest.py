import csv
import shutil

import pytest
from typer.testing import CliRunner

from son_cli.main import app
from son_cli.plan import EXAMPLE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The shipped example, in the working directory."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def son_plan(folder):
    def call(*options, sheet="cells.csv", reports="reports.csv"):
        arguments = ["plan", sheet, "--reports", reports, *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        with (folder / "plan.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file)), result.output

    return call
