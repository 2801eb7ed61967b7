"""Closed loops, also on worlds whose physics the planner does not know."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import planner_worlds as worlds
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.planner import plan
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.limits import PROFILES, CellRules
from son_core.messages import Control
from son_lab.runner import run
from son_lab.summary import change_pct

KPI = "user_kpi_kbps"


def test_crowds_gain_at_less_power_and_the_network_settles():
    done = run(load_scenario("hotspots"), Control("planner"), 20, agents=3)
    assert change_pct(done)[KPI] > 15 and change_pct(done)["tx_power_w"] < -50
    assert done.cost["worst_dip_pct"] < 2
    assert (np.diff(done.tilt_deg[-3:], axis=0) != 0).mean() < 0.05
    assert np.abs(np.diff(done.tilt_deg, axis=0)).max() <= 2.001


def test_neighbours_cover_for_a_lost_site_and_return_with_it():
    scenario = load_scenario("paper").changed(outages=[{"from_round": 16, "until_round": 22}])
    done = run(scenario, Control("planner"), 30)
    assert done.trace["edge_kbps"][21] > 1.1 * done.trace["edge_kbps"][16]
    assert (done.tilt_deg[21] != done.tilt_deg[16]).any()
    assert done.tilt_deg[-1] == pytest.approx(done.tilt_deg[16])
    assert done.power_dbm[-1] == pytest.approx(done.power_dbm[16])


@pytest.mark.parametrize("world", ["munich_crowds", "bangalore_nulls", "bangalore_hata"])
def test_it_gains_safely_under_other_physics(shared_data, world):
    simulator = build_simulator(getattr(worlds, world)(shared_data), 0, 10)
    cells = simulator.network.cells
    for outcome in worlds.plans(simulator, 3, Options()):
        assert not outcome.findings.needs_visit.any()
    simulator.advance()
    before = simulator.figures_at(cells.tilt_deg, cells.power_dbm)
    after = simulator.figures_at(simulator.tilt_deg, simulator.power_dbm)
    assert after[KPI] > 1.04 * before[KPI]
    assert after["served_share"] > before["served_share"] - 0.005
    assert (simulator.power_dbm <= cells.power_dbm + 1e-6).all()


def test_it_learns_tilts_that_differ_from_the_sheet_and_flags_the_worst():
    simulator = build_simulator(load_scenario("paper").changed(antenna={"tilt_error_deg": 2}), 0, 9)
    *_, outcome = worlds.plans(simulator, 5, Options())
    assert np.corrcoef(outcome.memory.fit.own[:, 0], simulator.tilt_error_deg)[0, 1] > 0.85
    flagged = outcome.findings.cell[outcome.findings.kind == "tilt_offset"]
    assert len(flagged) and (np.abs(simulator.tilt_error_deg[flagged]) > 1).all()


def first_plan(scenario, edit=lambda reports: reports, **settings):
    simulator = build_simulator(scenario, 0, 10)
    for name, (cell, value) in settings.items():
        setattr(simulator, name, np.where(np.arange(21) == cell, value, getattr(simulator, name)))
    window, network = simulator.measure(True), simulator.network
    rules, limits = CellRules.of(network), PROFILES["simulation"]
    reports, blank = edit(window.reports), Memory.blank(network.cells)
    return plan(blank, network, window.measurements, reports, rules, limits, Options())


def found(outcome, kind):
    return outcome.findings.cell[outcome.findings.kind == kind].tolist()


TUNED = load_scenario("paper").changed(
    cells={"tilt_deg": 15, "power_dbm": 46}, users={"redrawn": 5000}
)


def test_swapped_sectors_are_found_and_left_alone():
    def swapped(reports):
        return replace(reports, cell=np.array([1, 0, *range(2, 21), -1])[reports.cell])

    assert not found(first_plan(TUNED), "misaimed")
    outcome = first_plan(TUNED.changed(cells={"tilt_deg": 8}), swapped)
    assert found(outcome, "misaimed") == [0, 1]
    assert len(outcome.proposals) and not {0, 1} & set(outcome.proposals.cell)


def test_a_cell_that_overshoots_is_found_and_tilted_down_for_that_reason():
    outcome = first_plan(TUNED.changed(cells={"tilt_deg": 17}), tilt_deg=(0, 4.0))
    assert found(outcome, "overshoot") == [0]
    change = outcome.proposals.rows()[0]
    assert change["cell"] == 0 and "beyond the first ring" in change["reason"]


def test_weak_coverage_pollution_and_congestion_are_found_where_they_are():
    assert not found(first_plan(TUNED), "weak_coverage")
    assert len(found(first_plan(TUNED.changed(cells={"power_dbm": 34})), "weak_coverage")) > 15
    flat = TUNED.changed(cells={"tilt_deg": 4, "h_beamwidth_deg": 140})
    assert len(found(first_plan(flat), "pilot_pollution")) > 10
    crowded = first_plan(TUNED.changed(crowds=[{"users": 200, "sigma_m": 15, "at_m": [0, 130]}]))
    assert 0 in found(crowded, "congestion")


def test_state_survives_storage_and_a_sheet_in_another_order():
    simulator = build_simulator(load_scenario("paper"), 0, 9)
    *_, outcome = worlds.plans(simulator, 2, Options())
    memory, cells = outcome.memory, simulator.network.cells
    stored = Memory.from_bytes(memory.to_bytes(), "test")
    assert stored.to_bytes() == memory.to_bytes()
    turned = stored.aligned(cells.take(np.arange(21)[::-1]))
    assert (turned.fit.own == memory.fit.own[::-1]).all()
    assert (turned.history.cell[:, 0] == 20 - memory.history.cell[:, 0]).all()
