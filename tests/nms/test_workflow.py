"""The conditions for touching a live network, on the real agent, guard and Radio server."""

from dataclasses import replace
from datetime import UTC, datetime, time

import numpy as np
import pytest

from nms_central.workflow import Unsaved, actions
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.policy import ChangeWindow, Cluster, Freeze
from nms_central.workflow.records import proposals_of
from son_core.messages import Control
from son_core.network import Capabilities
from son_lab.system import System
from tests.doubles import ObedientRadio, row_of_sites

HOUR_S = 3600
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)  # a Monday
NO_COUNTERS = Capabilities(has_kpis=False)


class Live(System):
    """A real network's limits, and a record of every change."""

    def __init__(self, mode=None, **columns):
        network = replace(row_of_sites(profile="live", **columns), capabilities=NO_COUNTERS)
        self.equipment, self.changes, self.deeds = ObedientRadio(network), {}, []
        self.equipment.time_s = NOON.timestamp()
        super().__init__(self.equipment, Control("fixed"), agents=2)
        self.run()
        self.workflow, self.book = self.central.workflow, self.central.workflow.book
        if mode:
            self.set_cluster(mode)

    def store(self, record):
        if isinstance(record, Unsaved):
            self.changes |= {row["id"]: row for rows in record.records for row in rows.rows()}
            self.deeds += record.deeds

    def run(self, hours=0.0, rounds=3):
        self.equipment.time_s += hours * HOUR_S
        for _ in range(rounds):
            self.step()

    def set_cluster(self, *arguments, **options):
        actions.set_cluster(self.book, "default", Cluster(*arguments, **options))

    def propose(self, turn_deg=1.0, cell=(0,)):
        cell = np.array(cell)
        now = self.book.settings(cell)
        self.workflow.propose(proposals_of(cell, (now[0] + turn_deg, now[1]), now, "why"), "test")
        self.run()

    def by_hand(self, tilt_deg):
        wanted = np.array([tilt_deg]), np.array([np.nan])
        actions.change_by_hand(self.book, self.workflow.limits, np.array([0]), wanted, "me", "")
        self.run()

    @property
    def tilt_deg(self):
        return self.equipment.tilt_deg[0]

    @property
    def states(self):
        return [row["state"] for row in self.changes.values()]


def test_a_real_network_starts_in_advise_and_moves_only_what_is_approved():
    live = Live()
    live.propose(cell=(0, 1))
    assert live.states == ["proposed", "proposed"] and not live.equipment.commits
    actions.approve(live.book, [2], "me")
    live.run()
    assert live.states == ["proposed", "applied"]
    assert live.equipment.tilt_deg[:2].tolist() == [6, 7]


def test_a_later_plan_is_not_mixed_into_one_that_waits():
    live = Live()
    for cell in np.array([[0], [1]]):
        now = live.book.settings(cell)
        live.workflow.propose_plan(proposals_of(cell, (now[0] + 1, now[1]), now, ""), "plan", False)
    assert live.book.waiting.rows.cell.tolist() == [0]


def test_a_rejected_change_is_not_proposed_again_at_once():
    live = Live()
    live.propose()
    actions.reject(live.book, [1], "me", "no")
    live.propose()
    assert live.states == ["rejected"]
    live.run(hours=25)
    live.propose()
    assert live.states == ["rejected", "proposed"]


def test_an_engineers_edit_becomes_the_baseline_and_the_approval_lapses():
    live = Live()
    live.propose()
    actions.approve(live.book, [1], "me")
    live.equipment.tilt_deg[0] = 3.0
    live.run()
    assert live.states == ["lapsed", "kept"] and not live.equipment.commits
    assert live.workflow.rules.baseline_tilt_deg[0] == 3
    assert [deed.actor for deed in live.deeds] == ["external"]


def test_an_undecided_proposal_lapses_after_a_day():
    live = Live()
    live.propose()
    live.run(hours=25)
    assert live.states == ["lapsed"]


@pytest.mark.parametrize("bar", ["off", "locked", "stopped"])
def test_nothing_moves_where_it_may_not(bar):
    live = Live("off" if bar == "off" else "auto")
    actions.set_cells(live.book, np.array([0]), {"locked": bar == "locked"})
    actions.set_stopped(live.book, bar == "stopped")
    live.propose()
    assert not live.changes and not live.equipment.commits


def test_what_was_approved_before_a_stop_does_not_spring_back():
    live = Live()
    live.propose()
    actions.approve(live.book, [1], "me")
    for stopped in True, False:
        actions.set_stopped(live.book, stopped)
        live.run()
    assert live.states == ["cancelled"] and live.tilt_deg == 6


def test_a_change_waits_for_its_window_in_local_time_and_for_a_freeze_to_end():
    live = Live()
    live.book.set_policy(replace(live.book.scope.policy, timezone="Asia/Tokyo"))
    freeze = Freeze(NOON, NOON.replace(hour=15))
    live.set_cluster("advise", (ChangeWindow(time(23), time(5), ("mon",)),), (freeze,))
    live.by_hand(7.0)
    tilts_deg = []
    for _ in range(3):  # 22:00, 23:00 and 00:00 in Tokyo
        live.run(hours=1)
        tilts_deg.append(live.tilt_deg)
    assert tilts_deg == [6, 6, 7]


def test_wait_budget_and_drift_bound_a_controller_that_always_wants_more():
    live, tilts_deg = Live("auto"), []
    unverified = replace(live.workflow.limits, verify=False)  # or each step awaits its verdict
    live.book.set_policy(replace(live.book.scope.policy, limits=unverified))
    live.run(hours=12)
    for _ in range(18):
        live.propose()
        tilts_deg.append(live.tilt_deg)
        live.run(hours=4)
    assert tilts_deg[:12] == [7, 7, 8, 8, 8, 8, 9, 9, 10, 10, 10, 10]
    assert max(tilts_deg) == 10


@pytest.mark.parametrize(("tilt_deg", "cause"), [(8.0, "5 to 7"), (6.25, "steps of 0.5")])
def test_a_change_by_hand_obeys_the_limits(tilt_deg, cause):
    with pytest.raises(ConflictError, match=cause):
        Live(tilt_step_deg=0.5).by_hand(tilt_deg)


def test_cells_on_one_motor_are_approved_and_rolled_back_together():
    live = Live(motor_id=["m", "m", "", "", "", ""])
    live.propose(cell=(0, 1))
    actions.approve(live.book, [1], "me")
    live.run()
    assert live.equipment.tilt_deg[:3].tolist() == [7, 7, 6]
    actions.roll_back(live.book, live.book.applied.rows.take([0]), "me", "")
    live.run()
    assert (live.equipment.tilt_deg == 6).all()
    assert live.states == ["rolled_back", "rolled_back", "kept", "kept"]


def test_acknowledged_is_not_applied():
    live = Live("auto")
    live.equipment.apply = lambda changes: None
    live.propose()
    live.run(rounds=6)
    live.propose()
    assert live.states == ["not_applied"] and live.book.alarms == {("not_applied", 0)}


def test_a_restore_cancels_what_waits_and_holds_until_released():
    live, every = Live("auto"), np.arange(6)
    live.propose()
    live.set_cluster("advise", freezes=(Freeze(NOON, NOON.replace(hour=20)),))
    live.propose(cell=(4,))
    actions.approve(live.book, [2], "me")
    actions.restore(live.book, every, (np.full(6, 6.0), np.full(6, 43.0)), "me", "")
    live.set_cluster("auto")
    live.run()
    live.run(hours=40)
    live.propose()
    assert live.states == ["rolled_back", "cancelled", "kept"]
    assert (live.equipment.tilt_deg == 6).all()
    assert actions.release(live.book, every).tolist() == every.tolist()
    live.propose()
    assert live.tilt_deg == 7


@pytest.mark.parametrize("way", ["restore", "roll back"])
def test_with_one_cell_locked_the_rest_go_back_and_it_is_named(way):
    live = Live("auto")
    live.propose(cell=(0, 3))
    actions.set_cells(live.book, np.array([3]), {"locked": True})
    if way == "restore":
        _, locked = actions.restore(
            live.book, np.arange(6), (np.full(6, 6.0), np.full(6, 43.0)), "me", ""
        )
    else:
        _, locked, _ = actions.roll_back(live.book, live.book.applied.rows, "me", "")
    live.run()
    assert locked.tolist() == [3] and live.equipment.tilt_deg[[0, 3]].tolist() == [6, 7]
    assert live.states == ["rolled_back", "applied", "kept"]


def test_a_rollback_to_a_setting_between_passes_the_guard_and_leaves_earlier_changes_open():
    live = Live()
    live.by_hand(7.0)
    live.run(hours=7)
    live.by_hand(8.0)
    actions.roll_back(live.book, live.book.applied.rows.take([1]), "me", "")
    live.run()
    assert live.tilt_deg == 7 and live.states == ["applied", "rolled_back", "kept"]


def test_a_change_that_cannot_be_judged_raises_an_alarm_and_stops_others_until_accepted():
    live = Live("auto")
    live.propose()
    for _ in range(3):
        live.run(hours=24)
        live.propose(cell=(1,))
    assert live.states == ["applied"] and live.book.alarms == {("unjudged", 0)}
    actions.acknowledge(live.book, "unjudged", np.array([0]), "me")
    live.propose(cell=(1,))
    assert live.states == ["kept", "applied"] and not live.book.alarms
    assert live.changes[1]["outcome"] == "not judged: accepted by me"


def test_a_clock_that_leaps_past_a_freeze_sends_nothing_and_time_recovers():
    live = Live()
    live.set_cluster("advise", freezes=(Freeze(NOON, NOON.replace(day=9)),))
    live.by_hand(7.0)
    live.run(hours=30 * 24)
    assert live.book.alarms == {("clock", -1)} and live.book.time_s < NOON.timestamp() + 60
    live.run(hours=-30 * 24 + 1)
    assert not live.book.alarms and live.book.time_s == live.equipment.time_s
    assert not live.equipment.commits
