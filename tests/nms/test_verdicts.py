"""Invariant 9: sustained harm is rolled back, and neither a surge nor the hour counts as harm."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nms_central.evidence.comparison import EDGE, USER_KPI
from nms_central.evidence.hours import Calendar, Hours, figures_of
from nms_central.workflow import Workflow, actions
from nms_central.workflow.policy import Cluster
from nms_central.workflow.records import proposals_of
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.limits import PROFILES, Limits
from son_core.messages import Control
from son_core.network import Capabilities
from son_lab.system import System
from tests.doubles import row_of_sites, window_of

HOUR_S, DAY_S = 3600.0, 86400.0
NETWORK = replace(row_of_sites(profile="live"), capabilities=Capabilities())
PERIODS_S = [900.0, HOUR_S, DAY_S]


class Town:
    """Six cells whose throughput follows the traffic, the hour, and the first cell's tilt."""

    def __init__(self, period_s=HOUR_S, days_before=7.0, per_deg=1.0, edge_per_deg=1.0):
        self.workflow = Workflow(NETWORK, PROFILES["live"])
        self.book, self.changes = self.workflow.book, {}
        self.period_s, self.time_s, self.rng = period_s, 2e4 * DAY_S, np.random.default_rng(0)
        self.per_deg, self.edge_per_deg, self.surge = per_deg, edge_per_deg, 1.0
        self.tilt_deg, self.silent, self.on_air = np.full(6, 6.0), [], np.ones(6, dtype=bool)
        self.users_wait, self.ignored_until_s = False, 0.0
        self.power_dbm = NETWORK.cells.power_dbm.copy()
        self.run(days_before)

    def run(self, days):
        for _ in range(round(days * DAY_S / self.period_s)):
            self.time_s += self.period_s
            self.workflow.observe(self.window())
            if (orders := self.workflow.release()) and self.time_s >= self.ignored_until_s:
                self.tilt_deg, self.power_dbm = self.tilt_deg.copy(), self.power_dbm.copy()
                self.tilt_deg[orders.cell] = orders.tilt_deg
                self.power_dbm[orders.cell] = orders.power_dbm
            for rows in getattr(self.workflow.unsaved(), "records", ()):
                self.changes |= {row["id"]: row for row in rows.rows()}

    def window(self):
        phase = 2 * np.pi * self.time_s / DAY_S
        weekend = 0.8 if self.time_s // DAY_S % 7 in (5, 6) else 1.0
        users = np.full(6, 20 * (1.5 + np.sin(phase)) * weekend * self.surge)
        commuters = 1 + 0.1 * np.cos(phase)  # what the hour does beside the traffic
        turn_deg = self.tilt_deg[0] - 6
        kbps = (
            3e4 * users**-1.3 * commuters * self.rng.lognormal(0, 0.03, 6) * self.per_deg**turn_deg
        )
        kbps *= 1.0 if self.on_air.all() else 0.6
        users[self.silent] = np.nan
        counters = {"users": users, "load": users / 100, "median_kbps": kbps, "on_air": self.on_air}
        counters["edge_kbps"] = kbps / 5 * self.edge_per_deg**turn_deg
        if self.users_wait:  # each for as much longer as the throughput is lower
            counters |= {"users": users / self.per_deg**turn_deg, "traffic_kbps": 300 * users}
        settings = {"tilt_deg": self.tilt_deg, "power_dbm": self.power_dbm}
        window = window_of(NETWORK, self.time_s, **settings, **counters)
        return replace(window, duration_s=self.period_s)

    def tilt_down(self, by_deg=1):
        wanted = self.tilt_deg[:1] + by_deg, np.array([np.nan])
        actions.change_by_hand(self.book, Limits(), np.array([0]), wanted, "me", "")

    def propose(self, cell):
        now = self.book.settings(np.array([cell]))
        self.workflow.propose(proposals_of(np.array([cell]), (now[0] + 1, now[1]), now, ""), "test")

    def gain(self):
        return self.workflow.gain()

    @property
    def alarms(self):
        return {kind for kind, _ in self.book.alarms}

    @property
    def first(self):
        return self.changes[1]


@pytest.mark.parametrize(("period_s", "days"), [(900.0, 0.2), (HOUR_S, 0.25), (DAY_S, 5)])
def test_gross_harm_is_rolled_back_soon(period_s, days):
    town = Town(period_s, per_deg=0.7)
    town.tilt_down()
    town.run(days)
    assert (town.first["state"], town.alarms, town.tilt_deg[0]) == ("rolled_back", {"harm"}, 6)
    assert abs(town.first["effect_pct"] + 30) < town.first["margin_pct"] < 10


@pytest.mark.parametrize("period_s", PERIODS_S)
def test_harm_is_not_put_down_to_the_active_users_that_it_keeps_waiting(period_s):
    town = Town(period_s, days_before=0, per_deg=0.8)
    town.users_wait = True
    town.run(7)
    town.tilt_down()
    town.run(6)
    assert town.first["state"] == "rolled_back"
    assert abs(town.first["effect_pct"] + 20) < town.first["margin_pct"] < 10


@pytest.mark.parametrize(("days", "state", "tries"), [(0.3, "rolled_back", 2), (9, "kept", 4)])
def test_a_rollback_that_is_not_applied_is_ordered_again_a_few_times(days, state, tries):
    town = Town(per_deg=0.7)
    town.tilt_down()
    town.run(2 / 24)
    town.ignored_until_s = town.time_s + days * DAY_S
    town.run(1.5)
    assert town.first["state"] == state and "harm" in town.alarms
    assert [row["source"] for row in town.changes.values()].count("rollback") == tries


def test_a_rollback_goes_as_far_as_a_range_that_has_narrowed_allows():
    town = Town(per_deg=0.85)
    town.tilt_down(2)
    town.run(2 / 24)
    actions.set_cells(town.book, np.array([0]), {"tilt_min_deg": 7.0})
    town.run(1)
    assert (town.tilt_deg[0], town.alarms) == (7, {"harm"})


def test_a_change_is_judged_and_undone_without_an_engineers_edit_of_the_other_parameter():
    town = Town(per_deg=0.7)
    town.tilt_down()
    town.run(2 / 24)
    town.power_dbm = edited_dbm = town.power_dbm - 0.5 * (np.arange(6) == 0)
    town.run(1)
    assert (town.first["state"], town.tilt_deg[0]) == ("rolled_back", 6)
    assert town.power_dbm[0] == edited_dbm[0]


def test_a_cell_on_hold_goes_back_to_the_baseline_only_on_an_operators_word():
    town = Town(per_deg=0.7)
    older = np.array([7.0]), np.array([np.nan])
    actions.restore(town.book, np.array([0]), older, "me", "")
    town.run(3)
    assert (town.tilt_deg[0], town.alarms) == (7, {"harm"})
    assert town.book.waiting.rows.state.tolist() == ["proposed"]


def test_a_change_made_before_any_counters_does_not_shut_its_cells_out_for_good():
    town = Town(days_before=0)
    town.tilt_down()
    town.run(4)
    actions.acknowledge(town.book, "unjudged", np.array([0]), "me")
    town.run(2)
    assert town.workflow.free().all() and not town.workflow.lacks_reference().any()


def test_neither_a_gain_nor_harm_is_found_in_settings_that_are_no_longer_in_force():
    town = Town(per_deg=0.5)
    town.tilt_down()
    town.run(0.5)
    assert town.first["state"] == "rolled_back"
    town.per_deg = 1.0
    town.tilt_down()
    while town.book.waiting or town.book.sent:
        town.run(1 / 24)
    assert town.gain().basis == "No counters have come since the last change."
    town.run(0.2)
    assert abs(town.gain().gain_pct[USER_KPI, -1]) < 3 and town.tilt_deg[0] == 7


def test_harm_on_the_first_day_is_found_without_like_hours():
    town = Town(900.0, days_before=0.15, per_deg=0.5)
    town.tilt_down()
    town.run(0.2)
    assert town.first["state"] == "rolled_back"


def test_harm_to_the_edge_counts_though_the_user_kpi_gains():
    town = Town(per_deg=1.15, edge_per_deg=0.65)
    town.tilt_down()
    town.run(2)
    assert town.first["state"] == "rolled_back" and town.first["effect_pct"] > 0


@pytest.mark.parametrize("period_s", PERIODS_S)
def test_steps_that_each_pass_are_undone_together(period_s):
    town = Town(period_s, per_deg=0.975)
    for _ in range(4):
        town.tilt_down()
        town.run(2 if period_s < DAY_S else 5)
        if town.alarms:
            break
    town.run(3)
    assert town.first["outcome"] == "no harm found"
    assert (town.alarms, town.tilt_deg[0]) == ({"harm"}, 6)


@pytest.mark.parametrize("period_s", PERIODS_S)
def test_a_gain_is_kept_and_shown_with_its_size_and_margin(period_s):
    town = Town(period_s, per_deg=1.1)
    assert np.isnan(town.gain().gain_pct).all()
    town.tilt_down()
    town.run(6)
    assert town.first["state"] == "kept" and not town.alarms
    assert abs(town.first["effect_pct"] - 10) < town.first["margin_pct"] < 7
    gain = town.gain()
    for measure, area in (USER_KPI, -1), (EDGE, -1), (USER_KPI, 0):
        assert abs(gain.gain_pct[measure, area] - 10) < gain.margin_pct[measure, area] < 10


def test_no_gain_is_claimed_from_the_time_of_day():
    town = Town(days_before=0.2)
    town.tilt_down()
    claims, margins = [], []
    for _ in range(30):
        town.run(1 / 24)
        claims.append(town.gain().gain_pct[USER_KPI, -1])
        margins.append(town.gain().margin_pct[USER_KPI, -1])
    assert np.isnan(claims[2:18]).all() and "no counters from the baseline" not in town.gain().basis
    assert not (np.abs(claims) > margins).any()


@pytest.mark.parametrize("factor", [1.4, 2.5])
@pytest.mark.parametrize("spell_days", [(0.1, 0.1), (0.0, 0.5), (0.5, 0.0), (0.0, 3.0)])
def test_a_surge_alone_is_not_harm(factor, spell_days):
    town = Town()
    town.surge = factor
    town.run(spell_days[0])
    town.tilt_down()
    town.run(spell_days[1])
    town.surge = 1.0
    town.run(3)
    assert town.first["state"] == "kept" and not town.alarms


@pytest.mark.parametrize(("edit_deg", "state"), [(1, "kept"), (8, "applied")])
def test_an_engineers_edit_nearby_widens_the_margin_or_leaves_no_verdict(edit_deg, state):
    calm, town = Town(), Town()
    for each in calm, town:
        each.tilt_down()
        each.run(0.1)
    town.tilt_deg = town.tilt_deg + edit_deg * (np.arange(6) == 1)
    for each in calm, town:
        each.run(3)
    assert town.first["state"] == state
    if state == "kept":
        assert town.first["margin_pct"] > 1.1 * calm.first["margin_pct"]
    else:
        assert town.alarms == {"unjudged"}


def test_a_neighbours_outage_is_not_harm_and_no_gain_is_claimed_meanwhile():
    town = Town()
    town.tilt_down()
    town.on_air = np.arange(6) != 4
    town.run(1)
    assert "off air" in town.gain().basis
    town.on_air = np.ones(6, dtype=bool)
    town.run(2)
    assert town.first["state"] == "kept" and not town.alarms


@pytest.mark.parametrize("silent", [[0], list(range(6))])
def test_without_counters_a_change_raises_an_alarm_and_is_judged_when_they_return(silent):
    town = Town(per_deg=0.7 if len(silent) > 1 else 1.0)
    town.tilt_down()
    town.run(1 / 24)
    town.silent = silent
    town.run(3)
    assert town.first["state"] == "applied" and town.alarms == {"unjudged", "no_counters"}
    town.silent = []
    town.run(4)
    assert town.first["state"] == ("rolled_back" if len(silent) > 1 else "kept")
    assert town.alarms <= {"harm"}


def test_automatic_changes_wait_for_a_reference_and_for_the_last_verdict_nearby():
    town = Town(days_before=0)
    actions.set_cluster(town.book, "default", Cluster("auto"))
    hours = []
    for hour in range(60):
        town.run(1 / 24)
        town.propose(hour % 2)
        hours += [hour] * bool(town.book.waiting)
    assert hours == [19, 45]


def test_when_counters_stop_every_cell_holds_with_an_alarm():
    town = Town(days_before=2)
    actions.set_cluster(town.book, "default", Cluster("auto"))
    assert town.workflow.free().all()
    town.workflow.observe(replace(window_of(NETWORK, town.time_s + 4 * HOUR_S), duration_s=0.0))
    town.propose(0)
    assert not town.book.waiting and town.book.alarms == {("no_counters", -1)}
    assert not town.workflow.free().any()


@settings(max_examples=20)
@given(st.permutations(range(16)), st.lists(st.integers(0, 15), max_size=8))
def test_an_hour_is_the_same_in_whatever_order_and_parts_its_periods_come(order, repeats):
    hours, rates = Hours(Calendar.of(900.0)), np.full(6, 100.0)
    for period, site in (divmod(part, 2) for part in [*order, *repeats]):
        users = np.where(np.arange(6) // 3 == site, period, np.nan)
        seen = window_of(NETWORK, users=users, edge_kbps=rates, median_kbps=rates).measurements
        hours.add(900.0 * (period + 1), 900.0, figures_of(NETWORK, seen), users >= 0)
    for number, mean_users in (0, 1.5), (1, 5.5):
        assert hours.by_number[number].figures[0] == pytest.approx(np.full(6, mean_users))


def test_in_the_field_harm_is_undone_and_the_cell_is_then_left_alone():
    scenario = load_scenario("field").changed(cells={"tilt_deg": 13, "power_dbm": 43})
    simulator = build_simulator(scenario, 0, 1)
    system = System(simulator, Control("fixed"))
    for _ in range(110):
        system.step()
    workflow, site = system.central.workflow, np.arange(3)
    workflow.book.set_policy(replace(workflow.book.scope.policy, limits=Limits(verify=True)))
    wanted = np.full(3, 4.0), np.full(3, 46.0)
    actions.change_by_hand(workflow.book, workflow.limits, site, wanted, "me", "")
    tilts_deg = []
    for _ in range(20):
        system.step()
        tilts_deg.append(simulator.tilt_deg[site].mean())
    assert min(tilts_deg) == 4 and tilts_deg[-1] == 13
    assert ("harm", 0) in workflow.book.alarms and not workflow.rules.tuned[site].any()
