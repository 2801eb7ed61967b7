import numpy as np
import pytest

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from simulator.tables import Traffic
from simulator.traffic import DAY_S, HOUR_S, SiteTraffic
from son_core.errors import InputError


def redrawn(round_s=DAY_S, name="paper", **traffic):
    users = {"redrawn": 4000, "pool": 40_000}
    return load_scenario(name).changed(round_s=round_s, users=users, traffic=traffic)


def users_by_round(scenario, rounds):
    """[round, cell]"""
    simulator = build_simulator(scenario, 0, rounds)
    return np.array([simulator.measure().measurements.users for _ in range(rounds)])


def test_the_weekly_cycle_starts_on_monday():
    weekly = [1, 2, 3, 4, 5, 6, 7]
    users = users_by_round(redrawn(weekly=weekly), 8).sum(axis=1)
    np.testing.assert_allclose(users / users[0], [*weekly, 1])


def test_a_pool_spreads_users_as_fresh_draws_do_and_follows_the_crowds():
    pooled = redrawn(HOUR_S, "field")
    with_pool, without = (
        users_by_round(scenario, 14) for scenario in (pooled, pooled.changed(users={"pool": 0}))
    )
    for hours in slice(0, 5), slice(9, 14):  # the crowds at home, and at work
        np.testing.assert_allclose(with_pool[hours].sum(0), without[hours].sum(0), rtol=0.25)
    assert not np.allclose(
        with_pool[0] / with_pool[0].sum(), with_pool[-1] / with_pool[-1].sum(), 0.5
    )


def test_site_variation_moves_the_median_site_by_a_quarter_a_day():
    traffic = SiteTraffic(Traffic(site_variation=0.23), 2000, np.random.default_rng(0))
    morning, evening, next_day = (traffic.at(hours * HOUR_S) for hours in (8, 20, 32))
    np.testing.assert_array_equal(morning, evening)
    assert morning.mean() == pytest.approx(1, abs=0.02)
    assert np.exp(np.median(np.abs(np.log(next_day / morning)))) == pytest.approx(1.25, abs=0.02)


def test_site_variation_reaches_the_counters():
    steady, varied = (users_by_round(redrawn(site_variation=sigma), 12) for sigma in (0, 0.5))
    assert np.log(varied).std(axis=0).mean() > 3 * np.log(steady).std(axis=0).mean()


def test_surges_come_at_their_rate_and_last_some_hours():
    traffic = SiteTraffic(Traffic(site_surges_per_week=1), 500, np.random.default_rng(0))
    activity = np.array([traffic.at(hour * HOUR_S) for hour in range(7 * 24)])
    assert activity.min() == 1 and activity[activity > 1].min() >= 1.5
    assert (activity > 1).sum() / 500 == pytest.approx(4, rel=0.15)  # hours a week


def test_traffic_by_site_needs_a_pool():
    with pytest.raises(InputError, match=r"need users\.pool"):
        load_scenario("field").changed(traffic={"site_variation": 0.2})


def test_a_cell_that_is_not_installed_stays_off_when_its_site_comes_back():
    simulator = build_simulator(load_scenario("paper"), 0, 10)
    simulator.install(np.arange(21) != 0)
    simulator.switch_site("S1", True)
    seen = simulator.measure().measurements
    assert np.flatnonzero(~seen.on_air).tolist() == [0] and seen.users[0] == 0
