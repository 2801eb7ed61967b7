import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import propagation
from simulator.shadowing import Shadowing
from tests.simulator.worlds import along, measured, sheet_of


def test_uma_at_200_m():
    clear_db, blocked_db = propagation.uma_loss_db(200.0, 2000.0, 25.0, 1.5)
    assert (clear_db, blocked_db) == pytest.approx((84.7, 109.6), abs=0.05)
    assert propagation.uma_los_probability(200.0, 1.5) == pytest.approx(0.128, abs=0.0005)


def test_a_simulated_link_has_line_of_sight_only_as_often_as_the_standard_says():
    scenario = sheet_of(height_m=25, h_beamwidth_deg=360, v_beamwidth_deg=180, antenna_gain_dbi=0)
    ring, losses_db = along(np.arange(0, 360, 10), 200.0), []
    for seed in range(60):
        simulator = measured(scenario, seed, propagation={"model": "uma"})
        losses_db += list(46 - 10 * np.log10(600) - simulator.probe(ring, 6.7, 46.0).rsrp_dbm)
    assert set(np.round(losses_db, 1)) == {84.7, 109.6}
    assert np.mean(np.less(losses_db, 100)) == pytest.approx(0.128, abs=0.025)


@pytest.mark.parametrize(
    ("frequency_mhz", "metropolitan", "at_1_km_db"),
    [(1800, False, 136.2), (1800, True, 139.2), (900, False, 126.4)],
)
def test_hata_in_a_simulation(frequency_mhz, metropolitan, at_1_km_db):
    scenario = sheet_of(frequency_mhz=frequency_mhz, v_beamwidth_deg=180, antenna_gain_dbi=0)
    simulator = measured(scenario, propagation={"model": "hata", "metropolitan": metropolitan})
    rsrp_dbm = simulator.probe(along(0, [1000.0, 10_000.0]), 0.0, 46.0).rsrp_dbm
    loss_db = 46 - 10 * np.log10(600) - rsrp_dbm
    assert loss_db == pytest.approx([at_1_km_db, at_1_km_db + 35.2], abs=0.06)


@given(st.floats(400, 28_000), st.floats(10, 100), st.floats(1.5, 22.5))
def test_every_law_loses_more_with_distance(frequency_mhz, mast_m, user_m):
    ground_m = np.geomspace(10, 5000, 50)
    clear_db, blocked_db = propagation.uma_loss_db(ground_m, frequency_mhz, mast_m, user_m)
    hata_db = propagation.hata_loss_db(ground_m, frequency_mhz, mast_m, user_m, False)
    macro_db = propagation.tr36814_loss_db(ground_m, frequency_mhz)
    assert (np.diff([clear_db, blocked_db, hata_db, macro_db]) > 0).all()
    assert (blocked_db >= clear_db).all()
    chance = propagation.uma_los_probability(ground_m, user_m)
    assert ((chance > 0) & (chance <= 1)).all()


def test_indoor_users_of_uma_lose_a_wall_and_half_a_decibel_a_metre():
    simulator = measured(sheet_of(), propagation={"model": "uma"}, users={"indoor_share": 1})
    users, rsrp_dbm = simulator.users, simulator.service.rsrp_dbm
    outside = simulator.probe(users.outdoors(users.x_m, users.y_m), 6.0, 46.0).rsrp_dbm
    # A few gain line of sight, because only the outdoor part of their path counts.
    assert np.median(outside - rsrp_dbm - 0.5 * users.depth_m) == pytest.approx(20, abs=0.001)
    assert 0 < users.depth_m.min() < 5 and 20 < users.depth_m.max() < 25


def test_shadowing_has_the_stated_spread_and_correlations():
    rng = np.random.default_rng(0)
    field, sites = Shadowing(4, 50.0, 0.5, rng), np.arange(4)
    x_m, y_m = rng.uniform(-5000, 5000, (2, 40_000))
    here = field.normal(sites, x_m, y_m)
    assert (here.mean(), here.std()) == pytest.approx((0, 1), abs=0.03)
    assert np.corrcoef(here)[np.triu_indices(4, 1)].mean() == pytest.approx(0.5, abs=0.04)
    for apart_m in 25, 50, 100:
        there = field.normal(sites, x_m + 0.6 * apart_m, y_m - 0.8 * apart_m)
        assert (here * there).mean() == pytest.approx(np.exp(-apart_m / 50), abs=0.05)
    assert 8 * np.abs(field.normal(sites, x_m + 0.01, y_m) - here).max() < 0.05


@pytest.mark.parametrize(("model", "correlation"), [("uma", 0), ("tr36814", 0.5)])
def test_sites_share_shadowing_as_their_standard_says(model, correlation):
    field = measured(propagation={"model": model}).channel.shadowing
    values = field.normal(np.arange(7), *np.random.default_rng(0).uniform(0, 3000, (2, 20_000)))
    between = np.corrcoef(values)[np.triu_indices(7, 1)]
    assert np.median(between) == pytest.approx(correlation, abs=0.05)
