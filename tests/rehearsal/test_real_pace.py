"""What the product must do at a real network's pace, through the real gateway and store."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from nms_central.workflow import actions
from nms_central.workflow.policy import Cluster, Freeze
from simulator.scenario import load_scenario
from son_core.limits import Limits
from son_core.messages import Control
from son_core.node import NMS, RADIO
from son_lab.rehearsal import DAY_S, HOUR_S, NO_FAULTS, Conditions, Rehearsal

TUNED = load_scenario("hotspots").changed(
    layout={"sites": 4, "wrap": False}, cells={"tilt_deg": 13, "power_dbm": 43}
)
POOR = TUNED.changed(cells={"tilt_deg": 7})
QUIET = Conditions(days=2, history_days=3, faults=NO_FAULTS, users_per_cell_hour=100)


def rehearse(controller="fixed", scenario=TUNED, **conditions):
    return Rehearsal(scenario, Control(controller, seed=100), replace(QUIET, **conditions))


def alarms(rehearsal):
    return {kind for kind, _ in rehearsal.operator.live.book.alarms}


@pytest.mark.parametrize(
    ("adapter", "period", "days"), [("o1", "15m", 0.3), ("files", "1h", 4), ("files", "1d", 8)]
)
def test_a_change_that_does_great_harm_is_rolled_back(adapter, period, days):
    with rehearse(adapter=adapter, period=period) as rehearsal:
        rehearsal.operator.set_limits(Limits(verify=True))
        rehearsal.operator.change([0, 1, 2], tilt_deg=4, power_dbm=46)
        rehearsal.run_for(days * DAY_S)
        assert rehearsal.outcome().states == {"rolled_back": 3} and alarms(rehearsal) == {"harm"}
        assert (rehearsal.world.settings.tilt_deg == 13).all()


def test_while_a_list_waits_for_the_sheet_counters_flow_and_are_marked():
    with rehearse() as rehearsal:
        rehearsal.operator.change(0, tilt_deg=14)
        rehearsal.run_for(6 * HOUR_S)
        live = rehearsal.operator.live
        assert live.book.sent and np.isfinite(live.sample.figure("user_kpi_kbps")).all()
        assert set(np.flatnonzero(live.sample.figure("uncertain"))) == {
            *live.network.neighbourhood[0]
        }


@pytest.mark.parametrize("service", [NMS, RADIO, "agent"])
def test_counters_of_a_stop_arrive_late(service):
    with rehearse() as rehearsal:
        name = rehearsal.services.agents[0] if service == "agent" else service
        rehearsal.incidents.restart(name, 3.5 * HOUR_S)
        rehearsal.run_for(5.8 * HOUR_S)
        outcome = rehearsal.outcome()
        assert outcome.periods_stored == outcome.periods_delivered >= 12 * (72 + 5)


@pytest.mark.parametrize("error_s", [30 * DAY_S, 5 * HOUR_S, -DAY_S])
def test_a_freeze_holds_through_a_wrong_clock_and_time_recovers(error_s):
    with rehearse(adapter="o1") as rehearsal:
        span = (datetime.fromtimestamp(rehearsal.now_s + at_s, UTC) for at_s in (-60, 4 * HOUR_S))
        frozen = Cluster("advise", freezes=(Freeze(*span),))
        rehearsal.operator.act(lambda live: actions.set_cluster(live.book, "default", frozen))
        rehearsal.operator.change(0, tilt_deg=14)
        rehearsal.incidents.jump_clock(error_s, 2 * HOUR_S)
        rehearsal.run_for(1.5 * HOUR_S)
        assert "clock" in alarms(rehearsal)
        rehearsal.run_for(2 * HOUR_S)
        assert "clock" not in alarms(rehearsal) and rehearsal.outcome().states == {"approved": 1}
        rehearsal.run_for(2.3 * HOUR_S)
        outcome = rehearsal.outcome()
        assert outcome.states == {"applied": 1} and not outcome.periods_missing


def test_a_renamed_cells_change_can_be_rolled_back():
    with rehearse(adapter="o1") as rehearsal:
        rehearsal.operator.change(0, power_dbm=42)
        rehearsal.run_for(HOUR_S)
        rehearsal.incidents.rename(0, told_after_s=60)
        rehearsal.run_for(HOUR_S)
        assert alarms(rehearsal) == {"identity"}
        rehearsal.operator.act(
            lambda live: actions.roll_back(live.book, live.book.applied.rows, "me", "")
        )
        rehearsal.run_for(2 * HOUR_S)
        assert rehearsal.world.settings.power_dbm[0] == pytest.approx(43, abs=0.01)


def test_reports_wait_through_a_freeze_and_a_restart_and_then_make_one_plan(monkeypatch):
    from nms_central.planner import node

    plans, plan = [], node.plan
    monkeypatch.setattr(node, "plan", lambda *given: plans.append(1) or plan(*given))
    with rehearse("planner", POOR, adapter="o1", history_days=0, days=9) as rehearsal:
        span = (datetime.fromtimestamp(rehearsal.now_s + at_s, UTC) for at_s in (0, 8 * DAY_S))
        frozen = Cluster("auto", freezes=(Freeze(*span),))
        rehearsal.operator.act(lambda live: actions.set_cluster(live.book, "default", frozen))
        rehearsal.run_for(7.5 * DAY_S)
        rehearsal.incidents.restart(NMS, HOUR_S)
        rehearsal.run_for(0.4 * DAY_S)
        assert not plans
        rehearsal.run_for(0.5 * DAY_S)
        assert len(plans) == 1 and rehearsal.world.settings.tilt_deg.mean() > 7.5
