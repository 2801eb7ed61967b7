import os
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from simulator.scenario import load_scenario
from son_core.changes import Changes
from son_core.errors import InputError
from tests.simulator.worlds import measured, reference_power_dbm, set_all, sheet_of


@pytest.mark.parametrize("name", ["hotspots", "field"])
def test_a_seed_gives_the_same_users_whatever_is_done_to_the_network(name):
    scenario = load_scenario(name)
    left, handled = measured(scenario, 3), measured(pickle.loads(pickle.dumps(scenario)), 3)
    for _ in range(5):
        set_all(handled, 12, 44)
        handled.evaluate(4.0, 34.0)
        handled.measure(True)
        left.measure(False)
    assert left.figures_at(12.0, 44.0) == handled.figures()
    assert measured(scenario, 4).figures() != measured(scenario, 3).figures()


@pytest.mark.parametrize("hysteresis_db", [0, 3])
def test_the_reference_scores_as_a_run_at_its_settings_would(hysteresis_db):
    changes = {"radio": {"hysteresis_db": hysteresis_db}, "users": {"speed_kmh": 50}}
    poor, good = measured(**changes), measured(**changes, cells={"tilt_deg": 15, "power_dbm": 46})
    rounds = []
    for number in range(8):
        if number == 5:
            poor.start_scoring()
        poor.measure(), good.measure()
        rounds.append([poor.figures()["edge_kbps"], good.figures()["edge_kbps"]])
    assert [each["edge_kbps"] for each in poor.scores()] == pytest.approx(np.mean(rounds[5:], 0))


def test_changes_are_absolute_and_leave_old_windows_alone():
    simulator = measured()
    before = simulator.measure().measurements
    change = Changes(*map(np.array, ([2], [9.0], [41.0], [8.0], [40.0])))
    assert simulator.apply(change) is None and simulator.apply(change) is None
    stale = simulator.apply(replace(change, tilt_deg=np.array([10.0])))
    assert stale.rows() == [{"cell": 2, "reason": "its settings have changed"}]
    assert len(set_all(simulator, np.nan, 40)) == 21
    assert simulator.measure().measurements.tilt_deg[1:4].tolist() == [8, 9, 8]
    assert (before.tilt_deg == 8).all()


def test_a_locked_cell_refuses_changes():
    simulator = measured(sheet_of(2, locked=[True, False]))
    assert set_all(simulator, 7, 46).cell.tolist() == [0]
    assert simulator.read_back().tilt_deg.tolist() == [6, 7]


def test_outages_come_and_go_and_can_be_overruled():
    outages = [{"site": "S2", "from_round": 2, "until_round": 4}, {"from_share": 0.5}]
    simulator, out = measured(outages=outages), []
    for number in range(1, 8):
        if number == 7:
            simulator.switch_site("S1", True)
        counters = simulator.measure().measurements
        out.append("".join(set(simulator.network.cells.site_id[~counters.on_air])))
        assert not counters.users[~counters.on_air].any()
        assert counters.users.sum() == len(simulator.users)
    assert out == ["", "S2", "S2", "", "S1", "S1", ""]
    with pytest.raises(InputError, match="no site 'S9'"):
        simulator.switch_site("S9", False)


def test_users_walk_at_their_speed_and_keep_off_the_sites():
    simulator = measured(round_s=1, users={"speed_kmh": 36})
    sites = simulator.network.cells.x_m + 1j * simulator.network.cells.y_m
    places = []
    for _ in range(100):
        simulator.advance()
        places.append(simulator.users.x_m + 1j * simulator.users.y_m)
    assert set(abs(np.diff(places, axis=0)).round(6).flat) == {0, 10}
    assert abs(np.subtract.outer(places, sites[::3])).min() >= 35


def test_surges_and_crowds_hold_for_their_spell():
    crowd = {"users": 100, "at_m": [100, 200], "sigma_m": 10, "from_round": 2, "until_round": 4}
    surge = {"factor": 2, "from_round": 3}
    simulator = measured(users={"per_cell": 10}, crowds=[crowd], surges=[surge])
    active = [simulator.measure().measurements.users.sum() for _ in range(4)]
    assert active == [210, 310, 620, 420]


def test_reports_without_noise_are_the_strongest_true_levels():
    simulator = measured(reports={"noise_db": 0, "position_error_m": 0})
    reports = simulator.reports()
    true_dbm = reference_power_dbm(simulator, simulator.tilt_deg, simulator.power_dbm).T - 27.7815
    strongest_dbm = -np.sort(-true_dbm)[:, :8]
    assert (reports.x_m == simulator.users.x_m).all()
    heard = reports.cell >= 0
    assert (heard == (strongest_dbm > -140.5)).all() and not heard.all()
    assert (np.isnan(reports.rsrp_dbm) == ~heard).all()
    assert abs(reports.rsrp_dbm - strongest_dbm)[heard].max() < 0.501
    named_dbm = np.take_along_axis(true_dbm, reports.cell, axis=1)
    assert named_dbm[heard] == pytest.approx(strongest_dbm[heard], abs=0.001)


@pytest.mark.parametrize(("name", "noise_db"), [("paper", 1), ("field", 2)])
def test_reports_carry_the_stated_noise(name, noise_db):
    simulator = measured(name, cells={"power_dbm": 46})
    reports, users = simulator.measure(True).reports, simulator.users
    tilt_deg = simulator.tilt_deg + simulator.tilt_error_deg
    true_dbm = reference_power_dbm(simulator, tilt_deg, simulator.power_dbm).T - 27.7815
    error_db = (reports.rsrp_dbm - np.take_along_axis(true_dbm, reports.cell, axis=1))[:, :4]
    assert np.nanstd(error_db) == pytest.approx(np.sqrt(noise_db**2 + 1 / 12), rel=0.06)
    assert np.std([reports.x_m - users.x_m, reports.y_m - users.y_m], 1) == pytest.approx(20, 0.1)
    assert not np.nansum(reports.rsrp_dbm % 1) and not (np.diff(reports.rsrp_dbm) > 0).any()


def test_only_a_share_of_users_may_report():
    simulator = measured(reports={"share": 0.25})
    assert len(simulator.reports()) / len(simulator.users) == pytest.approx(0.25, abs=0.05)


def test_it_runs_where_compiled_code_cannot_be_cached():
    # With only this locator, numba finds no place for a cache, as in a read-only install.
    settings = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    script = (
        "from simulator.scenario import load_scenario; from simulator.build import *; "
        "print(len(build_simulator(load_scenario('paper'), 0, 1).measure().measurements))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
    assert printed.strip() == b"21"
