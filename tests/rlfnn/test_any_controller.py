"""What holds for every controller that runs in an agent."""

import json
from importlib.metadata import EntryPoint

import numpy as np
import pytest

from nms_central.options import check_control
from son_agent.controllers import Controllers
from son_core.controllers import tuners
from son_core.errors import InputError
from son_core.learning import View
from son_core.limits import PROFILES, CellRules
from son_core.measurements import Window
from son_core.messages import Control
from tests.rlfnn.bench import ALL, counters, edited, network


def propose(controller, rules, now, net=None):
    """The controller has nothing to go on: no model, and no users counted."""
    view = View(Window(900.0, 900.0, edited(now, ALL, users=np.nan)), rules, None, None, {})
    controllers = Controllers(net or network(), Control(controller))
    return controllers.decide(view, PROFILES["live"]).proposals


@pytest.mark.parametrize("controller", ["rlfnn", "rlfnn-paper", "load-rule", "planner"])
@pytest.mark.parametrize(
    ("narrowed", "expected", "setting"),
    [
        ({"tilt_min_deg": 7.5}, (6, 46), "tilt is"),
        ({"tilt_max_deg": 4.7, "tilt_step_deg": 1}, (4, 46), "tilt is"),
        ({"power_max_dbm": 45.5}, (5, 45.5), "power is"),
        ({"tilt_min_deg": 5.5, "power_max_dbm": 40}, (5.5, 45), "tilt and power are"),
    ],
)
def test_a_cell_steps_into_a_narrowed_range(controller, narrowed, expected, setting):
    rules = edited(CellRules.of(network()), 4, **narrowed)
    made = propose(controller, rules, counters(0))
    assert made.cell.tolist() == [4] and (made.tilt_deg[0], made.power_dbm[0]) == expected
    assert made.reason[0] == f"Its {setting} outside the allowed range: step into range"


def test_a_shared_motor_steps_into_range_as_one():
    rules = edited(edited(CellRules.of(network()), 4, motor=3), 4, tilt_min_deg=5.6)
    made = propose("rlfnn", rules, counters(0))
    assert made.cell.tolist() == [3, 4] and made.tilt_deg.tolist() == [5.6, 5.6]


def test_no_step_into_range_where_nothing_may_move():
    rules = edited(CellRules.of(network()), 4, tilt_min_deg=7)
    assert propose("fixed", rules, counters(0)) is None
    assert propose("rlfnn", edited(rules, 4, tuned=False), counters(0)) is None
    assert propose("rlfnn", rules, counters(0), network(sets_tilt=False)) is None


@pytest.mark.parametrize("chosen", ["rlfnn", "fixed"])
@pytest.mark.parametrize(
    "owner", ["rlfnn", "rlfnn-paper", "load-rule", "planner", "decco", "fixed"]
)
def test_a_typo_in_any_controllers_options_is_refused_before_a_network_is_known(chosen, owner):
    with pytest.raises(InputError, match=owner):
        check_control(Control(chosen, options=json.dumps({owner: {"raet": 0.1}})))


def test_a_tuner_with_no_early_check_is_checked_once_there_is_a_network(monkeypatch):
    entry = EntryPoint("mine", f"{__name__}:Strict", "son.controllers")
    monkeypatch.setitem(tuners(), "mine", entry)
    control = Control("mine", options='{"mine": {"x": 1}, "load-rule": {"rate": 0.5}}')
    check_control(control)
    with pytest.raises(InputError, match="no options"):
        check_control(control, network())


class Strict:
    def __init__(self, network, control):
        raise InputError("mine takes no options")
