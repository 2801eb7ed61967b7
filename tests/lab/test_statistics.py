import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from son_lab.compare.statistics import change_pct, interval
from son_lab.compare.tables import percent


@given(st.lists(st.integers(-1000, 1000), min_size=2, max_size=30, unique=True))
def test_interval_is_students(values):
    found = interval(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (found.mean - found.half, found.mean + found.half) == pytest.approx(expected, abs=1e-6)


def test_pairing_cancels_the_luck_of_the_seed():
    base = np.array([10.0, 100.0, 1000.0])
    change = change_pct(1.02 * base, base)
    assert percent(change) == "+2.0% ±0.0"
    assert change.excludes_zero


def test_one_seed_claims_no_certainty():
    change = change_pct(np.array([3.0]), np.array([2.0]))
    assert percent(change) == "+50.0%"
    assert not change.excludes_zero


def test_a_base_of_zero_is_not_left_out_in_silence():
    assert percent(change_pct(np.array([1.0, 2.0]), np.array([0.0, 1.0]))) == "–"
