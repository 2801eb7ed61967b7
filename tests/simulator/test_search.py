from itertools import product

import numpy as np
import pytest

from son_core.errors import InputError
from son_lab.search import best_uniform, full_knowledge
from tests.simulator.worlds import measured, sheet_of


def figure(simulator, settings, name="user_kpi_kbps"):
    return simulator.figures_at(settings.tilt_deg, settings.power_dbm)[name]


def test_the_best_uniform_setting_beats_a_grid():
    simulator = measured()
    best = best_uniform(simulator)
    grid = product(np.arange(4.0, 23), np.arange(34.0, 47, 2))
    assert len(set(best.tilt_deg)) == len(set(best.power_dbm)) == 1
    assert figure(simulator, best) >= max(simulator.figures_at(*s)["user_kpi_kbps"] for s in grid)


def test_full_knowledge_finds_the_optimum_of_a_small_network():
    fixed = {"power_min_dbm": 46, "tilt_step_deg": 2}
    scenario = sheet_of(3, x_m=[0, 400, 200], y_m=[0, 0, 300], azimuth_deg=[60, 300, 0], **fixed)
    simulator = measured(scenario)
    every = map(np.array, product(np.arange(0.0, 13, 2), repeat=3))
    optimum = max(simulator.figures_at(tilt_deg, 46.0)["user_kpi_kbps"] for tilt_deg in every)
    assert figure(simulator, full_knowledge(simulator)) == pytest.approx(optimum, rel=0.01)


def test_its_gain_lasts_for_the_rounds_named_and_keeps_to_the_cap():
    simulator = measured("hotspots")
    best = full_knowledge(simulator, 10.0, rounds=50, effort=0.2)
    assert simulator.round == 0 and (simulator.read_back().tilt_deg == 8).all()
    assert figure(simulator, best, "tx_power_w") <= 10
    gains = []
    for _ in range(49):
        simulator.advance()
        gains.append(figure(simulator, best) / figure(simulator, simulator.reference))
    assert np.mean(gains) > 1.15


def test_it_scales_by_moving_far_cells_together():
    simulator = measured("city", layout={"sites": 49, "frequencies_mhz": [2000]})
    uniform = best_uniform(simulator)
    best = full_knowledge(simulator, start=uniform, effort=0.04)
    assert figure(simulator, best) > 1.1 * figure(simulator, uniform)


@pytest.mark.parametrize("search", [best_uniform, full_knowledge])
def test_locks_motors_steps_and_ranges_hold(search):
    scenario = sheet_of(
        5,
        x_m=[0, 0, 400, 400, 200],
        azimuth_deg=[90, 90, 270, 270, 0],
        frequency_mhz=[800, 2000, 800, 2000, 2000],
        motor_id=["a", "a", "b", "b", ""],
        locked=[False, False, False, True, False],
        tilt_deg=[1, 1, 2, 2, 0.5],
        tilt_max_deg=[12, 4, 12, 12, 12],
        tilt_step_deg=1,
    )
    simulator = measured(scenario)
    best = search(simulator, 20.0)
    assert best.tilt_deg[0] == best.tilt_deg[1] <= 4
    assert best.tilt_deg[2:4].tolist() == [2, 2] and best.power_dbm[3] == 46
    assert not ((best.tilt_deg - simulator.tilt_deg) % 1).any()
    assert best.power_dbm.min() >= 34 and figure(simulator, best, "tx_power_w") <= 20


def test_a_seed_repeats_and_an_impossible_cap_is_refused():
    simulator = measured()
    first, second = (full_knowledge(simulator, effort=0.01, seed=1) for _ in range(2))
    assert first.rows() == second.rows()
    with pytest.raises(InputError, match=r"the least is 2\.51 W"):
        best_uniform(simulator, 1.0)
