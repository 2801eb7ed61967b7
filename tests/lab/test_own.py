import re
from pathlib import Path

import numpy as np
import pytest

from simulator.scenario import load_scenario
from son_core.controllers import controller_names
from son_core.errors import InputError
from son_lab.compare.comparison import compare
from son_lab.compare.methods import parse_methods

ROOT = Path(__file__).parents[2]
TEMPLATE = """\
from son_core.learning import Wishes
calls = []
class Controller:
    def __init__(self, network, control): ...
    def decide(self, view):
        {}
"""


def entries(*texts, seeds=(0,)):
    scenario = load_scenario("paper")
    return compare(scenario, parse_methods(texts, scenario, baselines=False), seeds, 12).entries


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(source):
        Path("mine.py").write_text(source)
        return "mine.py"

    return write


def test_the_manual_works_as_printed(written, capsys):
    manual = (ROOT / "docs" / "research.md").read_text()
    controller, episode = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    mine, fixed = entries(written(controller), "fixed")
    assert mine.result("user_kpi_kbps") > 1.2 * fixed.result("user_kpi_kbps")
    exec(episode, {})
    assert float(capsys.readouterr().out) > 0


def test_the_example_takes_options(written):
    name = written((ROOT / "examples" / "edge_tilt.py").read_text())
    plain, flat = entries(name, f"{name}:gain_deg=0")
    assert np.ptp(plain.trials[0].settings.tilt_deg) > 0
    assert np.ptp(flat.trials[0].settings.tilt_deg) == 0
    assert name not in controller_names()


def test_writing_into_the_view_moves_nothing(written):
    body = "view.window.measurements.tilt_deg[:] = 15; return Wishes(None, None, '')"
    [mine] = entries(written(TEMPLATE.format(body)))
    assert (mine.trials[0].settings.tilt_deg == 8).all()


def test_seeds_share_no_module_state(written):
    body = "calls.append(1); return Wishes(8 + len(calls) / 2, 40, '')"
    [mine] = entries(written(TEMPLATE.format(body)), seeds=(0, 1))
    assert [trial.settings.tilt_deg[0] for trial in mine.trials] == [13.5, 13.5]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (TEMPLATE.format("return 1 / 0"), "mine.py, line 6: ZeroDivisionError"),
        (TEMPLATE.format("raise SystemExit"), "mine.py, line 6: SystemExit"),
        (TEMPLATE.format("return 15, 43"), "must return Wishes, not tuple"),
        (TEMPLATE.format("return Wishes([1, 2], 43, '')"), r"tilt_deg has shape \(2,\)"),
        ("import no_such_package", "mine.py, line 1: ModuleNotFoundError"),
        ("\nclass Controller(", "SyntaxError.*line 2"),
        ("", "must define a class named Controller"),
    ],
)
def test_faults_name_their_place(written, source, message):
    with pytest.raises(InputError, match=message):
        entries(written(source))
