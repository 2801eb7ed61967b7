import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from simulator.scenario import load_scenario
from son_core.errors import InputError
from son_core.messages import Control
from son_lab.environment import OBSERVATION, SonEnv
from son_lab.runner import run

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def named(observation):
    return dict(zip(OBSERVATION, observation.tolist(), strict=True))


@pytest.mark.parametrize("scenario", ["hotspots", "outage", "field"])
def test_pettingzoo_accepts_it(scenario):
    parallel_api_test(SonEnv(scenario, rounds=8), num_cycles=10)
    parallel_seed_test(lambda: SonEnv(scenario, rounds=8), num_cycles=10)


def test_holding_still_scores_as_son_run_does():
    env = SonEnv("outage", rounds=12)
    env.reset(seed=3)
    with pytest.raises(InputError, match="finished episode"):
        env.scores()
    while env.agents:
        env.step({})
    fixed = run(load_scenario("outage"), Control("fixed", seed=3), 12)
    assert env.scores() == {"result": fixed.result, "reference": fixed.reference}


def test_moves_are_limited_and_nan_holds():
    env = SonEnv("paper")
    env.reset(seed=0)
    env.window.measurements.tilt_deg[:] = 20.0  # only a copy
    first, second = env.agents[:2]
    seen, *_ = env.step({first: [50.0, -50.0], second: [np.nan, 1.0]})
    assert seen[first][:2].tolist() == [10.0, 37.0]
    assert seen[second][:2].tolist() == [8.0, 41.0]


def test_the_true_tilt_stays_hidden():
    env = SonEnv("field")
    seen, infos = env.reset(seed=0)
    assert {named(each)["tilt_deg"] for each in seen.values()} == {8.0}
    assert not any(infos.values())


def test_a_lost_site_is_flagged_and_stays_out_of_its_neighbours_means():
    env = SonEnv("outage", rounds=4)
    env.reset(seed=0)
    while env.agents:
        seen, rewards, *_ = env.step({})
    assert all(env.observation_space(agent).contains(each) for agent, each in seen.items())
    cells = [named(each) for each in seen.values()]
    assert sum(not cell["serving"] for cell in cells) == 3
    assert min(cell["neighbours_serving"] for cell in cells if cell["serving"]) < 1
    assert {cell["neighbours_power_dbm"] for cell in cells} == {40.0}
    assert min(rewards.values()) >= 0


def test_better_tilts_earn_more_and_power_has_its_price():
    def reward(turn_deg, price_per_w):
        env = SonEnv("paper", rounds=4, price_per_w=price_per_w)
        env.reset(seed=0)
        while env.agents:
            rewards = env.step(dict.fromkeys(env.agents, (turn_deg, 0.0)))[1]
        return np.mean(list(rewards.values()))

    assert reward(2.0, 0.0) > 1.1 * reward(0.0, 0.0)
    assert reward(0.0, 0.001) == pytest.approx(reward(0.0, 0.0) - 0.01)


def test_mistakes_are_named():
    env = SonEnv("paper")
    with pytest.raises(InputError, match="reset"):
        env.step({})
    env.reset()
    with pytest.raises(InputError, match="no agent 'nobody'"):
        env.step({"nobody": [0, 0]})
    with pytest.raises(InputError, match="two moves"):
        env.step({env.agents[0]: 1.0})
