"""The invariants under seeded faults. `make faults` runs 1,000 schedules; the default is 24.

They run behind the real gateway. A few more run on the bare simulator, where cells may explore.
"""

import os
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from nms_central.workflow import actions
from nms_central.workflow.actions import ConflictError
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.changes import Changes
from son_core.messages import Control, Holders
from son_core.node import NMS, RADIO
from son_lab.rehearsal import DAY_S, HOUR_S, NO_FAULTS, Conditions, Faults, Rehearsal
from son_lab.rehearsal.incidents import CLOCK_WRONG_FOR_S
from son_wire.radio import Radio
from tests.system.chaos import PACE, BareSimulator, Chaos, Rates
from tests.system.watch import first_name

SEEDS = range(int(os.environ.get("FAULT_SCHEDULES", 24)))
# A repeated order meets an unreadable cell; a period ends just ahead of the clock; a window comes
# before its network; a backlog is read while the clock is ahead; a network comes during a round.
RARE_SEEDS = 46, 106, 204, 226, 683
AGENTS = 3
# By the counters' period: days of history, and days of faults.
LENGTHS = {"15m": (1, 0.375), "1h": (2, 1.25), "1d": (7, 3.0)}
CONTROLLERS = ("rlfnn", "load-rule", "rlfnn", "load-rule", "planner")
OPERATOR_ACTS = 12  # times in a schedule
FAULTY_ROUNDS, HEALING_ROUNDS = 40, 45  # on the bare simulator


def drawn_faults(random, days):
    """Files and changes fail up to eight times as often as usual. Incidents come once or twice."""
    return Faults(
        **{
            name: random.choice([0, 0.5, 1]) * (2 * 7 / days if "week" in name else 8 * usual)
            for name, usual in asdict(Faults()).items()
        }
    )


def operate(rehearsal, random):
    """Change, roll back, lock or acknowledge. What the NMS refuses or is down for is dropped."""
    operator, world, chaos = rehearsal.operator, rehearsal.world, rehearsal.services
    cell, kind = random.randrange(len(world.cells)), random.random()
    if chaos.is_frozen(NMS):
        return
    with suppress(ConflictError):
        book = operator.live.book
        if kind < 0.65:
            tilt_deg, power_dbm = book.heading(operator.rows(cell))
            turn_deg, rise_db = random.choice([(1, 0), (-1, 0), (0, 1), (1, -1)])
            operator.change(cell, tilt_deg + turn_deg, power_dbm + rise_db)
        elif kind < 0.8 and book.applied:
            last = book.applied.rows.take([book.applied.rows.id.argmax()])
            operator.act(lambda _: actions.roll_back(book, last, "operator", "a test"))
        elif kind < 0.9:
            operator.acknowledge()
            operator.release()
        else:
            rows = operator.rows(cell)
            operator.act(lambda _: actions.set_cells(book, rows, {"locked": True}))
            chaos.watch.acknowledged_lock(world.names[cell])


def rehearse(seed):
    """One schedule behind the gateway, with all its checks. Gives the watcher."""
    random, period = Random(f"schedule {seed}"), list(LENGTHS)[seed % 3]
    history_days, days = LENGTHS[period]
    conditions = Conditions(
        ("files", "o1")[seed % 2],
        period,
        days,
        history_days,
        histogram=random.random() < 0.5,
        faults=drawn_faults(random, days),
        users_per_cell_hour=60,
        reports_per_cell_week=400,
        agents=AGENTS,
    )
    scenario = load_scenario("hotspots").changed(layout={"sites": 4, "wrap": False})
    control = Control(CONTROLLERS[seed % 5], seed=seed)
    with Rehearsal(scenario, control, conditions, make_services=Chaos) as rehearsal:
        chaos = rehearsal.services
        chaos.rates = Rates.drawn(random)
        for _ in range(OPERATOR_ACTS):
            operate(rehearsal, random)
            rehearsal.run_for(days * DAY_S / OPERATOR_ACTS)
        chaos.watch.seen.update(incident.kind for incident in rehearsal.incidents.log)

        chaos.rates = Rates()
        rehearsal.counters.faults = chaos.gateway.equipment.faults = NO_FAULTS
        chaos.run_for(10.0)
        rehearsal.run_for(CLOCK_WRONG_FOR_S[1])  # the longest of the incidents
        # A file that has only just come may still be waiting for the rest of its period.
        missing = set(rehearsal.outcome().periods_missing)
        rehearsal.run_for(HOUR_S)
        outcome = rehearsal.outcome()
        lost = missing & set(outcome.periods_missing)
        assert not lost, f"11: {len(lost)} counter periods were lost, such as {min(lost)}"
        chaos.watch.seen["periods"] += outcome.periods_stored
        if RADIO in chaos.nodes:  # it may just be taking up a new sheet
            assert_agents_share_the_cells(chaos)
        return chaos.watch


def assert_agents_share_the_cells(chaos):
    chaos.run_for(2.0)
    assert set(chaos.watch.holder) == set(chaos.agents)
    workflow = chaos.nms.central.workflow
    names = np.array(list(map(first_name, workflow.book.network.cells.cell_id)))
    assert set(names[workflow.rules.locked]) >= chaos.watch.locked & set(names), "8: a lock is lost"


def explore(seed):
    """One schedule on the bare simulator, with all its checks. Gives the watcher."""
    simulator = build_simulator(load_scenario("hotspots"), seed, 1000)
    bare, control = BareSimulator(simulator), Control("rlfnn", seed=seed)
    with (
        TemporaryDirectory() as folder,
        closing(Chaos(bare, Path(folder, "son.db"), control, AGENTS)) as chaos,
    ):

        def play_rounds(count):
            for _ in range(count):
                chaos.run_round()
                if chaos.nms and not chaos.is_frozen(NMS):
                    chaos.nms.flush()  # as its timer would

        bare.chaos, chaos.pace = chaos, replace(PACE, period_s=1.0)
        for name in chaos.names:
            chaos.start(name)
        chaos.watch.jammed = chaos.random.randrange(len(simulator.tilt_deg))
        play_rounds(3)
        start_kbps = simulator.figures()["user_kpi_kbps"]
        chaos.rates = Rates.drawn(chaos.random)
        play_rounds(FAULTY_ROUNDS)
        chaos.rates, chaos.watch.jammed = Rates(), None
        play_rounds(HEALING_ROUNDS)

        rounds_done = chaos.nodes[RADIO].rounds_done
        chaos.notices.clear()
        play_rounds(4)
        assert not chaos.notices and chaos.nodes[RADIO].rounds_done - rounds_done >= 3
        assert_agents_share_the_cells(chaos)
        central = chaos.nms.central
        read = central.window.measurements
        np.testing.assert_array_equal(central.workflow.book.motion.tilt_deg, read.tilt_deg)
        assert simulator.figures()["user_kpi_kbps"] > 1.1 * start_kbps
        return chaos.watch


@cache
def watched(play, seed):
    watch = play(seed)
    return watch.seen, watch.trace.digest()


@pytest.mark.parametrize("seed", sorted({*SEEDS, *RARE_SEEDS}))
def test_no_invariant_breaks_behind_the_gateway(seed):
    seen, _ = watched(rehearse, seed)
    assert seen["periods"]


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6])
def test_no_invariant_breaks_while_exploring_and_the_network_converges(seed):
    seen, _ = watched(explore, seed)
    assert seen["averages"]


@pytest.mark.parametrize("play", [rehearse, explore])
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 24 + 1])
def test_a_schedule_replays_exactly(play, seed):
    assert play(seed).trace.digest() == watched(play, seed)[1]


@pytest.mark.parametrize(
    ("play", "seeds", "wanted"),
    [
        (
            rehearse,
            24,
            {"writes", "trespasses", "blank cells", "second moves", "refused", "rolled_back"}
            | {"cell added", "cell renamed", "cell removed", "engineer's edit", "clock jump"},
        ),
        (explore, 4, {"writes", "averages", "trespasses", "blank cells", "jammed moves"}),
    ],
)
def test_the_schedules_reach_every_check(play, seeds, wanted):
    seen = sum((watched(play, seed)[0] for seed in range(seeds)), Counter())
    assert not wanted - seen.keys()


def no_guard(orders, *_):
    return Changes(*list(vars(orders).values())[:5]), None


def lets_a_lone_cell_pass(holders, agent, epoch, cell, allow=Holders.allow):
    return allow(holders, agent, epoch, cell) | (len(cell) == 1)


def checks_only_the_shape(update, model, _):
    return "" if update.total.shape == model.values.shape else "shape"


def never_repeats(radio, next_window=Radio._next_window):
    radio.unstored = None
    return next_window(radio)


@pytest.mark.parametrize(
    ("play", "target", "broken", "invariant"),
    [
        (rehearse, "son_agent.agent.check_orders", no_guard, "^1:"),
        (rehearse, "son_core.messages.Holders.allow", lets_a_lone_cell_pass, "^2"),
        (explore, "nms_central.averaging._fault", checks_only_the_shape, "^7"),
        (rehearse, "nms_central.nms.Nms._stores_intent", lambda _: False, "^8"),
        (rehearse, "son_wire.radio.Radio._next_window", never_repeats, "^11"),
    ],
)
def test_a_broken_defence_is_noticed(monkeypatch, play, target, broken, invariant):
    monkeypatch.setattr(target, broken)
    with pytest.raises(AssertionError, match=invariant):
        list(map(play, range(24)))
