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
from son_core.limits import PROFILES
from son_core.messages import Control, Holders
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


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 12])
def test_despite_faults_harm_is_rolled_back_and_a_surge_alone_is_not(seed):
    """Invariant 9. Faults strike before the change, and while its verdict is awaited."""
    harmful = seed % 2 == 0
    scenario = load_scenario("field").changed(
        cells={"tilt_deg": 13, "power_dbm": 43},
        users={"redrawn": 2000},
        surges=[] if harmful else [{"from_round": 44, "until_round": 70, "factor": 2}],
    )
    simulator, chaos = start(scenario, "fixed", seed)
    rates, site = replace(Rates.drawn(chaos.random), disobey=0.0), np.arange(3)

    def play_rounds(faulty, healthy):
        chaos.rates = rates
        chaos.run_for(faulty)
        chaos.rates = Rates()
        chaos.run_for(healthy)

    play_rounds(10, 30)
    for tilt_deg in (11, 9, 7, 5, 4) if harmful else (13.1,):
        wanted = np.full(3, float(tilt_deg)), np.full(3, 46.0 if harmful else 43.0)
        assert chaos.operate(actions.change_by_hand, PROFILES["field"], site, wanted, "me", "")
        chaos.run_for(2)
    play_rounds(20, 150)
    assert bool(chaos.watch.seen["undoing"]) == harmful
    assert (simulator.tilt_deg[site] > 4).all()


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
