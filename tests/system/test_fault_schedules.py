"""The invariants under seeded faults. `make faults` runs 1,000 schedules; the default is 24."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from nms_central.workflow import actions
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.changes import Changes
from son_core.limits import Limits
from son_core.messages import Control, Holders
from son_core.node import NMS
from tests.system.chaos import AGENTS, Chaos, Rates
from tests.system.watch import Watch

SEEDS = range(int(os.environ.get("FAULT_SCHEDULES", 24)))
FAULTY_ROUNDS, HEALING_ROUNDS = 40, 45


def start(scenario, controller, seed):
    simulator = build_simulator(scenario, seed, 1000)
    chaos = Chaos(simulator, Control(controller, seed=seed), seed, Watch(simulator.describe()))
    return simulator, chaos


def play(seed):
    simulator, chaos = start(load_scenario("hotspots"), "rlfnn", seed)
    chaos.watch.jammed = chaos.random.randrange(len(chaos.watch.cells))
    chaos.run_for(2)
    start_kbps = simulator.figures()["user_kpi_kbps"]
    chaos.rates = Rates.drawn(chaos.random)
    before_lock = chaos.random.randrange(FAULTY_ROUNDS)
    chaos.run_for(before_lock)
    cell = chaos.random.randrange(len(chaos.watch.cells))
    if chaos.operate(actions.set_cells, np.array([cell]), {"locked": True}):
        chaos.watch.acknowledged_lock(cell)
    chaos.run_for(FAULTY_ROUNDS - before_lock)
    chaos.rates, chaos.watch.jammed = Rates(), None
    chaos.run_for(HEALING_ROUNDS)
    return chaos, simulator.figures()["user_kpi_kbps"] / start_kbps


@pytest.mark.parametrize("seed", SEEDS)
def test_no_invariant_breaks_and_the_network_converges(seed):
    chaos, gain = play(seed)
    central, rounds_done = chaos.central, chaos.radio.rounds_done
    chaos.notices.clear()
    chaos.run_for(4)
    assert not chaos.notices and chaos.radio.rounds_done - rounds_done >= 3
    assert len(set(chaos.watch.holder)) == AGENTS and all(chaos.watch.holder)
    assert set(np.flatnonzero(central.workflow.rules.locked)) == chaos.watch.locked
    read = central.window.measurements
    np.testing.assert_array_equal(central.workflow.book.motion.tilt_deg, read.tilt_deg)
    assert gain > 1.1


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 12])
def test_a_schedule_replays_exactly(seed):
    (one, one_gain), (other, other_gain) = play(seed), play(seed)
    assert (one.watch.trace.digest(), one_gain) == (other.watch.trace.digest(), other_gain)


def test_the_schedules_reach_every_check():
    seen = sum((play(seed)[0].watch.seen for seed in range(4)), Counter())
    assert all(
        seen[name]
        for name in ("writes", "averages", "trespasses", "blank cells", "jammed moves", "refused")
    )


def share_rolled_back(harmful, seed):
    """Of changes to every cell. Faults strike before them, and while their verdict is awaited."""
    scenario = load_scenario("field").changed(
        cells={"tilt_deg": 13, "power_dbm": 43},
        users={"redrawn": 2000},
        surges=[] if harmful else [{"from_round": 112, "until_round": 140, "factor": 2}],
    )
    simulator, chaos = start(scenario, "fixed", seed)
    rates, every = replace(Rates.drawn(chaos.random), disobey=0.0), np.arange(21)

    def play_rounds(faulty, healthy):
        chaos.rates = rates
        chaos.run_for(faulty)
        chaos.rates = Rates()
        chaos.run_for(healthy)

    play_rounds(30, 80)
    limits, chaos.watch.steps = Limits(verify=True), (np.inf, np.inf)
    policy = replace(chaos.central.workflow.book.scope.policy, limits=limits)
    assert chaos.operate(lambda book: book.set_policy(policy))
    chaos.send(NMS, chaos.central.reissue(chaos.now_s))
    chaos.run_for(2)
    wanted = np.full(21, 22.0 if harmful else 13.1), np.full(21, 34.0 if harmful else 43.0)
    assert chaos.operate(actions.change_by_hand, limits, every, wanted, "me", "")
    chaos.run_for(2)
    play_rounds(20, 110)
    assert chaos.watch.seen["applied"] >= len(every)
    return (simulator.tilt_deg == 13).mean()


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("harmful", [True, False])
def test_despite_faults_harm_is_rolled_back_and_a_surge_alone_is_not(harmful):
    """Invariant 9. A verdict is statistical, so this one holds as a rate."""
    seeds = range(not harmful, max(len(SEEDS) // 12, 4), 2)
    share = np.mean([share_rolled_back(harmful, seed) for seed in seeds])
    assert share >= 0.95 if harmful else share < 0.05


def no_guard(orders, *_):
    return Changes(*list(vars(orders).values())[:5]), None


@pytest.mark.parametrize(
    ("target", "broken", "invariant"),
    [
        ("son_agent.agent.check_orders", no_guard, "^1"),
        ("son_core.messages.Holders.allow", None, "^2"),
        (
            "nms_central.averaging._fault",
            lambda update, model, _: "" if update.total.shape == model.values.shape else "shape",
            "^7",
        ),
    ],
)
def test_a_broken_defence_is_noticed(monkeypatch, target, broken, invariant):
    allow = Holders.allow

    def lets_a_lone_cell_pass(holders, agent, epoch, cell):
        return allow(holders, agent, epoch, cell) | (len(cell) == 1)

    monkeypatch.setattr(target, broken or lets_a_lone_cell_pass)
    with pytest.raises(AssertionError, match=invariant):
        list(map(play, range(10)))
