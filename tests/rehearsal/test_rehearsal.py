"""The rehearsal plays what it says it does. The product's faults are for the fault schedules."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from nms_central.workflow.actions import ConflictError
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_cli.main import app
from son_core.changes import Settings
from son_core.errors import InputError
from son_core.limits import Limits
from son_core.messages import Control
from son_core.node import NMS
from son_lab.rehearsal import DAY_S, HOUR_S, NO_FAULTS, Conditions, Faults, Rehearsal
from son_lab.rehearsal.counters import Sums
from son_lab.rehearsal.scenario import at_real_pace
from son_lab.rehearsal.timeline import START_S

SCENARIO = load_scenario("hotspots").changed(layout={"sites": 4, "wrap": False})
QUIET = Conditions(days=2, history_days=1, faults=NO_FAULTS, users_per_cell_hour=100)


def rehearse(controller="fixed", start=None, **conditions):
    return Rehearsal(SCENARIO, Control(controller, seed=100), replace(QUIET, **conditions), start)


def states(rehearsal):
    return [row["state"] for row in rehearsal.outcome().changes]


@pytest.mark.parametrize("histogram", [False, True])
@pytest.mark.parametrize("adapter", ["files", "o1"])
def test_the_nms_sees_the_counters_of_the_users_who_are_served(adapter, histogram):
    with rehearse(adapter=adapter, histogram=histogram) as rehearsal:
        rehearsal.run_for(HOUR_S + 1200)  # the first hour's file is in, and no later round played
        simulator, seen = rehearsal.world.simulator, rehearsal.operator.live.sample
    service = simulator.service
    served = np.bincount(service.server[service.kbps > 0])
    assert seen.time_s == START_S + HOUR_S
    np.testing.assert_allclose(seen.figure("users"), served * simulator.population.weight, 1e-4)
    np.testing.assert_allclose(seen.figure("load"), service.load, 1e-4)
    medians = [np.median(service.kbps[service.server == cell]) for cell in range(len(served))]
    np.testing.assert_allclose(seen.figure("median_kbps"), medians, 0.3 if histogram else 0.7)


def test_mean_throughput_is_summed_volume_over_summed_time():
    simulator = build_simulator(at_real_pace(SCENARIO, QUIET), 0, 10)
    rounds, volume_kbit, time_s = [], 0.0, 0.0
    for _ in range(2):
        seen = simulator.measure().measurements
        rounds.append(Sums.of(simulator, seen))
        kbps = simulator.service.kbps[simulator.service.server == 0]
        each_kbit = seen.traffic_kbps[0] * HOUR_S / np.count_nonzero(kbps)
        volume_kbit += each_kbit * np.count_nonzero(kbps)
        time_s += (each_kbit / kbps[kbps > 0]).sum()
    assert (rounds[0] + rounds[1]).values(False)[0, 3] == pytest.approx(volume_kbit / time_s)


@pytest.mark.parametrize(("period", "periods"), [("15m", 192), ("1h", 48), ("1d", 2)])
def test_without_faults_or_a_controller_all_is_stored_and_nothing_differs(period, periods):
    with rehearse(period=period, days=1) as rehearsal:
        rehearsal.run_for(DAY_S + 14 * 60)
        outcome = rehearsal.outcome()
    assert outcome.periods_stored == outcome.periods_delivered == 12 * periods
    assert set(outcome.whole.change_pct.values()) == {0.0} and not outcome.changes
    assert not rehearsal.folders.root.exists()


def test_a_list_is_applied_hours_later_and_read_back_from_the_nightly_sheet():
    with rehearse() as rehearsal:
        rehearsal.run_for(4 * HOUR_S)
        rehearsal.operator.change(0, tilt_deg=9)
        rehearsal.run_for(HOUR_S)
        assert rehearsal.world.settings.tilt_deg[0] == 8
        rehearsal.run_for(12 * HOUR_S)
        assert rehearsal.world.settings.tilt_deg[0] == 9 and states(rehearsal) == ["sent"]
        rehearsal.run_for(11 * HOUR_S)
        assert states(rehearsal) == ["applied"]


@pytest.mark.parametrize(
    ("fault", "tilt_deg", "state"),
    [
        ({}, 9, "applied"),
        ({"jammed_motor_share": 1}, 8.5, "not_applied"),
        ({"locked_node_share": 1}, 8, "refused"),
        ({"unreachable_node_share": 1}, 8, "approved"),
    ],
)
def test_nodes_turn_their_motors_unless_something_is_wrong(fault, tilt_deg, state):
    with rehearse(adapter="o1", faults=replace(NO_FAULTS, **fault)) as rehearsal:
        rehearsal.operator.change(0, tilt_deg=9)
        rehearsal.run_for(15 * 60)
        assert (rehearsal.world.settings.tilt_deg[0], states(rehearsal)) == (tilt_deg, [state])


def test_an_order_that_needs_a_new_lease_goes_out_in_its_own_round():
    with rehearse(adapter="o1") as rehearsal:
        rehearsal.run_for(HOUR_S)
        book = rehearsal.operator.live.book
        wanted = np.array([8.0]), np.array([41.0])
        book.request(np.array([0]), wanted, "as a verdict would, within a round", "manual", "me")
        rehearsal.timeline.poll_after(60.0)
        rehearsal.run_for(60.0)
        assert rehearsal.world.settings.power_dbm[0] == 41


def test_an_ignored_list_changes_nothing():
    with rehearse(faults=replace(NO_FAULTS, ignored_list_share=1)) as rehearsal:
        rehearsal.operator.change(0, tilt_deg=9)
        rehearsal.run()
        assert rehearsal.world.settings.tilt_deg[0] == 8 and states(rehearsal) == ["sent"]


def test_a_restarted_nms_has_its_settings_and_its_mode():
    with rehearse(adapter="o1") as rehearsal:
        rehearsal.operator.set_limits(Limits())  # which keep a change without a verdict
        rehearsal.operator.change(0, tilt_deg=9)
        rehearsal.run_for(HOUR_S)
        rehearsal.incidents.restart(NMS, HOUR_S)
        with pytest.raises(ConflictError, match="down"):
            rehearsal.operator.acknowledge()
        assert states(rehearsal) == ["kept"]
        rehearsal.run_for(2 * HOUR_S)
        book = rehearsal.operator.live.book
        assert book.motion.tilt_deg[0] == 9 and book.scope.auto.all()


def test_the_gateway_learns_of_renamed_and_removed_cells_when_its_sheet_is_updated():
    with rehearse() as rehearsal:
        rehearsal.incidents.rename(0, told_after_s=2 * HOUR_S)
        rehearsal.incidents.install(1, False, told_after_s=2 * HOUR_S)
        for first_two in ["S1-1", "S1-2"], ["S1-1R", "S1-3"]:
            rehearsal.run_for(1.5 * HOUR_S)
            assert rehearsal.operator.live.network.cells.cell_id[:2].tolist() == first_two


def test_what_happens_to_the_untouched_network_does_not_depend_on_the_controller():
    outcomes = []
    for controller in "fixed", "load-rule", "load-rule":
        with rehearse(controller, adapter="o1", faults=Faults().scaled(8)) as rehearsal:
            rehearsal.run()
            outcomes.append(rehearsal.outcome())
    fixed, controlled, again = outcomes
    assert "engineer's edit" in {incident.kind for incident in fixed.incidents}
    assert fixed.incidents == controlled.incidents
    assert fixed.whole.result == fixed.whole.untouched == controlled.whole.untouched
    assert controlled.whole.result != controlled.whole.untouched
    assert (controlled.whole, controlled.changes) == (again.whole, again.changes)


def test_a_preview_tells_what_a_change_then_costs_its_neighbourhood():
    start = Settings(np.arange(12), np.full(12, 15.0), np.full(12, 46.0))
    with rehearse(start=start, adapter="o1") as rehearsal:
        around = rehearsal.world.neighbourhood([0])
        tilt_deg = np.where(start.cell == 0, 4.0, 15.0)
        expected_pct = rehearsal.truth.preview(around, tilt_deg, start.power_dbm)["user_kpi_kbps"]
        rehearsal.operator.set_limits(Limits())
        rehearsal.operator.change(0, tilt_deg=4)
        followed = rehearsal.truth.follow(around)
        rehearsal.run(until=lambda: rehearsal.now_s >= START_S + DAY_S)
        assert rehearsal.outcome().days == 1
    assert expected_pct < -5
    assert followed.change_pct()["user_kpi_kbps"] == pytest.approx(expected_pct, abs=3)


def test_a_scenarios_outage_keeps_its_share_of_the_run():
    (outage,) = at_real_pace(load_scenario("outage"), QUIET).outages
    assert (outage.from_round, outage.until_round) == (48, None)  # a day of history, and one more


def test_the_command_prints_words_or_json():
    command = ["rehearse", "son_cli/example/cells.csv", "--days", "1", "--history-days", "1"]
    words, data = (CliRunner().invoke(app, command + more) for more in ([], ["--json"]))
    assert "This is a simulation" in words.stdout and "What was assumed" in words.stdout
    data = json.loads(data.stdout)
    assert f"{data['whole']['untouched']['user_kpi_kbps']:,.1f}" in words.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["paper", "--period", "5m"], "one of 15m, 1h, 1d"),
        (["paper", "--adapter", "snmp"], "files or o1"),
        (["paper", "--days", "1000"], "366 days"),
        (["paper", "--controller", "rlfnn-paper"], "only in simulation"),
        (["mimo"], "no massive-MIMO"),
    ],
)
def test_what_cannot_be_rehearsed_is_refused(arguments, message):
    error = CliRunner().invoke(app, ["rehearse", *arguments, "--history-days", "0"]).exception
    assert isinstance(error, InputError) and message in str(error)
