"""Whose time the NMS goes by, when the radio's clock and its own disagree."""

import time
from dataclasses import replace

import pytest

from nms_central.workflow.clock import NetworkClock, steady_clock
from tests.doubles import row_of_sites, window_of

NOW_S, HOUR_S, DAY_S = 1.8e9, 3600.0, 86400.0
READ_BACK = replace(window_of(row_of_sites()), duration_s=0.0)


def follow(offsets_s, own_offsets_s=None, stored_s=NOW_S):
    """A window a minute: the believed time less the true one, and whether it is in doubt."""
    clock, seen = NetworkClock(stored_s, knows_date=True), []
    for minute, offset_s in enumerate(offsets_s):
        true_s = NOW_S + 60 * minute
        own_s = true_s + (own_offsets_s[minute] if own_offsets_s else 0)
        window = clock.checked(replace(READ_BACK, time_s=true_s + offset_s), own_s)
        seen.append((round((window.time_s - true_s) / HOUR_S), bool(clock.ahead_s)))
    return seen


@pytest.mark.parametrize("leap_s", [HOUR_S, -HOUR_S, 30 * DAY_S, -30 * DAY_S])
def test_a_leap_is_not_followed_and_the_doubt_ends_with_it(leap_s):
    leap = [0, leap_s, leap_s, leap_s, leap_s, 0]
    assert follow(leap) == [(0, False), *[(0, True)] * 4, (0, False)]


def test_a_slow_drift_is_noticed():
    assert [doubted for _, doubted in follow(range(0, 400, 50))] == [False] * 7 + [True]


def test_our_own_clock_does_not_follow_the_machines_leap(monkeypatch):
    clock, now_s = steady_clock(), time.time()
    monkeypatch.setattr(time, "time", lambda: now_s + 30 * DAY_S)
    assert now_s - 1 < clock() < now_s + DAY_S


def test_a_clock_that_falls_behind_while_nothing_is_heard_is_not_believed():
    assert follow([0, HOUR_S], [0, 2 * HOUR_S])[1][1]
    assert follow([-HOUR_S], stored_s=NOW_S - 3 * HOUR_S) == [(0, True)]


def test_a_restart_during_a_leap_does_not_make_it_true():
    assert follow([30 * DAY_S, 30 * DAY_S, 0]) == [(0, True), (0, True), (0, False)]


def test_a_stored_time_that_is_ahead_gives_way_when_both_clocks_agree():
    assert follow([0], stored_s=NOW_S + 30 * DAY_S) == [(0, False)]


def test_a_replay_that_outruns_the_clock_is_followed():
    assert follow([HOUR_S * step for step in range(6)])[-3:] == [(3, False), (4, False), (5, False)]
