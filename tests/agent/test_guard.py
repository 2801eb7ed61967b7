"""Invariant 1: every command passes the guard."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_agent.guard import check_orders, check_scheduling
from son_core.changes import Orders
from son_core.limits import PROFILES, CellRules, fit
from son_core.mimo import Scheduling
from tests.doubles import changes_of, row_of_sites, window_of

LIVE = PROFILES["live"]
NETWORK = row_of_sites()
MOTORS = row_of_sites(motor_id=["m", "m", "", "", "n", "n"], tilt_step_deg=[0.5, 0.5, 1, 1, 1, 1])


def orders_of(changes, last_move_s=-np.inf, moves_today=0, restores=False):
    history = (np.full(len(changes), value) for value in (last_move_s, moves_today, restores))
    return Orders(*vars(changes).values(), *history)


def check(orders, network=NETWORK, rules=None, **read_back):
    return check_orders(
        orders, window_of(network, **read_back), rules or CellRules.of(network), LIVE
    )


def test_an_order_within_the_limits_passes():
    changes, refusals = check(orders_of(changes_of(1, 7.0, 42.0)))
    assert changes.rows() == changes_of(1, 7.0, 42.0).rows()
    assert refusals is None


@pytest.mark.parametrize(
    ("orders", "cause"),
    [
        (orders_of(changes_of(0, np.nan)), "not a number"),
        (orders_of(changes_of(0, 6.0, np.inf)), "not a number"),
        (orders_of(changes_of(0, 7.5)), "step"),
        (orders_of(changes_of(0, 6.0, 41.5)), "step"),
        (orders_of(changes_of(0, 13.0), restores=True), "range"),
        (orders_of(changes_of(0, 6.0, 47.0), restores=True), "range"),
        (orders_of(changes_of(0, 12.0, 31.0), restores=True), "known earlier setting"),
        (orders_of(changes_of(0, 7.0), last_move_s=1e9, restores=True), "known earlier setting"),
        (orders_of(changes_of(0, 7.0), last_move_s=1e9 - 60), "too soon"),
        (orders_of(changes_of(0, 7.0), moves_today=2), "motor moves"),
        (orders_of(changes_of(6, 7.0)), "does not hold"),
        (orders_of(changes_of(-1, 7.0)), "does not hold"),
        (orders_of(changes_of([2, 2], [7.0, 5.0])), "two orders"),
    ],
)
def test_an_order_beyond_a_limit_is_refused_with_the_cause(orders, cause):
    changes, refusals = check(orders)
    assert changes is None
    assert cause in refusals.reason[0]


def test_a_locked_cell_refuses_even_a_rollback():
    changes, refusals = check(
        orders_of(changes_of(0, 7.0), restores=True), row_of_sites(locked=True)
    )
    assert changes is None
    assert "locked" in refusals.reason[0]


def test_drift_is_counted_from_the_baseline():
    rules = replace(CellRules.of(NETWORK), baseline_tilt_deg=np.full(6, 2.0))
    changes, refusals = check(orders_of(changes_of([0, 1], [7.0, 5.0])), rules=rules)
    assert (changes.cell.tolist(), refusals.cell.tolist()) == ([1], [0])


def test_a_rollback_need_not_wait_or_go_in_steps():
    orders = orders_of(changes_of(0, 2.0), last_move_s=1e9, moves_today=5, restores=True)
    for known in "restore_tilt_deg", "baseline_tilt_deg":
        rules = replace(CellRules.of(NETWORK), **{known: np.full(6, 2.0)})
        assert check(orders, rules=rules)[0].tilt_deg.tolist() == [2.0]


def test_an_engineers_edit_is_not_overwritten():
    changes, refusals = check(orders_of(changes_of(0, 7.0)), tilt_deg=np.full(6, 7.5))
    assert changes is None
    assert "moved" in refusals.reason[0]


def test_an_order_already_in_force_is_no_news():
    assert check(orders_of(changes_of(0, 7.0)), tilt_deg=np.full(6, 7.0)) == (None, None)


def test_a_cell_whose_settings_cannot_be_read_is_not_written():
    assert check(orders_of(changes_of(0, 7.0)), tilt_deg=np.full(6, np.nan))[0] is None


def test_a_motor_turns_all_its_cells_or_none():
    changes, refusals = check(orders_of(changes_of([0, 4, 5], 7.0)), MOTORS)
    assert (changes.cell.tolist(), refusals.cell.tolist()) == ([4, 5], [0])


six_floats = st.lists(
    st.floats(-1e6, 1e6) | st.sampled_from([np.nan, np.inf]), min_size=6, max_size=6
)


@given(six_floats, six_floats)
def test_whatever_is_wished_the_fitted_proposal_passes(tilt_deg, power_dbm):
    now = MOTORS.cells.tilt_deg, MOTORS.cells.power_dbm
    fitted = fit(CellRules.of(MOTORS), LIVE, now, (np.array(tilt_deg), np.array(power_dbm)))
    assert np.abs(np.subtract(fitted, now)).max() <= 1.0
    assert (fitted[0] % MOTORS.cells.tilt_step_deg == 0).all()
    assert check(orders_of(changes_of(np.arange(6), *fitted)), MOTORS)[1] is None


def test_scheduler_settings_out_of_range_or_for_other_cells_are_dropped():
    wanted = Scheduling(
        np.array([0, 1, 2, 9]),
        np.array([5.0, np.nan, np.inf, 5.0]),
        np.full(4, 100.0),
        np.full((4, 1), -1),
    )
    assert check_scheduling(wanted, CellRules.of(NETWORK)).cell.tolist() == [0, 1]
