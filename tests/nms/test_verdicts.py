"""Invariant 9: sustained harm is rolled back, and a traffic surge alone is not harm."""

from dataclasses import replace

import numpy as np
import pytest

from nms_central.workflow import actions
from nms_central.workflow.verdicts import Judge
from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.limits import Limits
from son_core.messages import Control
from son_lab.system import System
from tests.doubles import row_of_sites, window_of

DAY = 96


def verdict(effect=lambda since: 1.0, surge=lambda since: 1.0, days_before=2, noise=0.03):
    """For a change at period 0, under a daily cycle: (harmful, the effect, periods until then)."""
    network, rng = row_of_sites(), np.random.default_rng(0)
    judge = Judge(network)
    for since in range(-int(days_before * DAY), DAY + 1):
        users = np.full(6, 20 * (1.5 + np.sin(2 * np.pi * since / DAY)) * surge(since))
        kbps = 3e4 * users**-1.3 * rng.lognormal(0, noise, 6) * (effect(since) if since > 0 else 1)
        seen = window_of(network, users=users, edge_kbps=kbps / 3, median_kbps=kbps).measurements
        judge.observe(900.0 * since, 900.0, seen)
        found = judge.verdicts(np.array([0]), np.array([0.0]))
        if found.decided[0]:
            return bool(found.harmful[0]), found.effect_pct[0], since
    raise AssertionError("no verdict after a day")


def test_gross_harm_is_found_within_two_hours():
    assert verdict(lambda since: 0.7) == (True, pytest.approx(-29, abs=4), 8)


def test_slight_harm_in_noisy_counters_is_found_after_a_day():
    assert verdict(lambda since: 0.9, noise=0.2) == (True, pytest.approx(-10, abs=3), DAY)


def test_a_gain_is_kept_with_its_size():
    assert verdict(lambda since: 1.1) == (False, pytest.approx(10, abs=2), DAY)


def test_one_bad_period_is_not_sustained_harm():
    assert not verdict(lambda since: 0.2 if since == 2 else 1.0)[0]


@pytest.mark.parametrize("spell", [(1, 12), (-3, 4), (4, 200), (1, 200), (-200, 0)])
@pytest.mark.parametrize("days_before", [0.1, 2])
def test_a_surge_alone_is_not_harm(spell, days_before):
    def surge(since):
        return 2.5 if spell[0] <= since <= spell[1] else 1.0

    assert not verdict(surge=surge, days_before=days_before)[0]


@pytest.mark.parametrize("gap", [{"days_before": 0}, {"effect": lambda since: np.nan}])
def test_without_counters_there_is_not_enough_evidence(gap):
    harmful, effect_pct, _ = verdict(**{"effect": lambda since: 0.5} | gap)
    assert not harmful and np.isnan(effect_pct)


def test_in_the_field_harm_is_undone_and_the_cell_is_then_left_alone():
    scenario = load_scenario("field").changed(cells={"tilt_deg": 13, "power_dbm": 43})
    simulator = build_simulator(scenario, 0, 1)
    system = System(simulator, Control("fixed"))
    for _ in range(10):
        system.step()
    workflow, site = system.central.workflow, np.arange(3)
    workflow.book.set_policy(replace(workflow.book.scope.policy, limits=Limits(verify=True)))
    wanted = np.full(3, 4.0), np.full(3, 46.0)
    actions.change_by_hand(workflow.book, workflow.limits, site, wanted, "me", "")
    tilts_deg = []
    for _ in range(13):
        system.step()
        tilts_deg.append(simulator.tilt_deg[site].mean())
    assert min(tilts_deg) == 4 and tilts_deg[-1] == 13
    assert ("harm", 0) in workflow.book.alarms and not workflow.rules.tuned[site].any()
