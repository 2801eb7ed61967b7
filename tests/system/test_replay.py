"""Invariant 10: a seed replays exactly, however the sectors are grouped and the messages travel."""

import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.messages import Control
from son_core.node import RADIO
from son_lab.cluster import Cluster
from son_lab.runner import run
from son_wire.host import Host
from son_wire.process import connect
from son_wire.radio import Pace, Radio
from son_wire.streams import RADIO_SERVICE
from son_wire.tls import Identity
from tests.waiting import until

CASES = {
    "rlfnn": ("hotspots", Control("rlfnn", seed=3), 25),
    "rlfnn-paper": ("outage", Control("rlfnn-paper", seed=4), 25),
    "planner": ("hotspots", Control("planner", seed=5), 3),
    "decco": ("mimo", Control("load-rule", "decco", seed=6), 24),
}


@pytest.mark.parametrize("case", CASES)
def test_grouping_sectors_into_agents_changes_nothing(case):
    name, control, rounds = CASES[case]
    one, many = (run(load_scenario(name), control, rounds, agents) for agents in (1, 8))
    assert one.cost["tilt_moves"] > 0
    assert one.result == many.result
    np.testing.assert_array_equal(one.tilt_deg, many.tilt_deg)
    for model in one.models.values():
        np.testing.assert_array_equal(model.values, many.models[model.name].values)


def test_another_seed_gives_another_run():
    one, other = (run(load_scenario("paper"), Control(seed=seed), 5) for seed in (0, 1))
    assert one.result != other.result


@pytest.mark.parametrize("case", CASES)
def test_a_lockstep_run_over_grpc_gives_the_in_process_result(case, tmp_path):
    name, control, rounds = CASES[case]
    scenario = load_scenario(name)
    expected = run(scenario, control, rounds).simulator
    # The radio is served from this process, so that its truth can be compared.
    simulator = build_simulator(scenario, control.seed, rounds, control.scheduler)
    radio = Radio(simulator, Pace(deadline_s=120.0, rounds=rounds))
    host = Host(radio)
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(tmp_path)))
        streams = connect(host, RADIO, Identity.load(cluster.certs_dir, RADIO))
        stack.enter_context(closing(streams)).listen(RADIO_SERVICE, cluster.radio_address)
        threading.Thread(target=host.run, daemon=True).start()
        stack.callback(host.stop)
        cluster.start_nms(control, expected_agents=4)
        for index in range(4):
            cluster.start_agent(index)
        until(lambda: radio.rounds_done == rounds)
        assert host.call(simulator.read_back).rows() == expected.read_back().rows()
    assert simulator.figures() == expected.figures()


def test_the_busy_hour_is_no_dip():
    done = run(load_scenario("field"), Control("fixed"), 90)
    assert done.trace["user_kpi_kbps"].min() < 0.8 * done.trace["user_kpi_kbps"][0]
    assert done.cost["worst_dip_pct"] == 0
