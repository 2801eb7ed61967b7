from dataclasses import replace

import numpy as np
import pytest

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_agent.load_rule import LoadRule
from son_core.learning import View
from son_core.limits import CellRules
from son_core.messages import Control
from son_lab.runner import run


def wishes_for(users):
    simulator = build_simulator(load_scenario("paper"), 0, 4)
    window, network = simulator.measure(), simulator.network
    window = replace(window, measurements=replace(window.measurements, users=users))
    view = View(window, CellRules.of(network), None, None, {})
    return LoadRule(network, Control("load-rule")).decide(view)


def test_a_busy_cell_tilts_further_down():
    wishes = wishes_for(np.array([90.0] + [30.0] * 20))
    assert wishes.tilt_deg[0] > wishes.tilt_deg[1:].max()


@pytest.mark.parametrize("broken", [np.nan, 0.0, -1.0])
def test_a_broken_counter_holds_its_cell_and_draws_no_load(broken):
    even = wishes_for(np.full(21, 30.0))
    wishes = wishes_for(np.array([broken] + [30.0] * 20))
    assert np.isnan([wishes.tilt_deg[0], wishes.power_dbm[0]]).all()
    assert wishes.tilt_deg[1:] == pytest.approx(even.tilt_deg[1:])


def test_it_improves_a_poor_start_however_cells_are_shared_out():
    one, many = (run(load_scenario("paper"), Control("load-rule"), 24, n) for n in (1, 5))
    assert one.result == many.result
    assert one.result["user_kpi_kbps"] > 1.2 * one.start["user_kpi_kbps"]
    assert one.result["tx_power_w"] < 0.55 * one.reference["tx_power_w"]
