"""Invariant 7: an average counts each sector once, and refuses what is not a sound update."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nms_central.averaging import average
from son_core.learning import Contribution, Model, to_fixed_point

MODELS = {"m": Model("m", 4, np.array([1.0, 2.0]))}


def update(cells, *values, version=4, model="m"):
    return Contribution(model, version, np.array(cells), to_fixed_point(np.array(values)))


def test_without_contributions_the_model_stays():
    assert average(MODELS, []) == ([], {})


def test_the_mean_is_over_sectors_not_agents():
    (model,), refused = average(MODELS, [("a", update([0, 1, 2], 3, 0)), ("b", update([3], 5, 4))])
    assert (model.version, model.values.tolist(), refused) == (5, [3.0, 3.0], {})


with np.errstate(invalid="ignore"):
    CAST_NAN = np.array([np.nan, np.inf]).astype(np.int64)


@pytest.mark.parametrize(
    "bad",
    [
        Contribution("m", 4, np.array([2]), np.array([np.nan, 0.0])),
        Contribution("m", 4, np.array([2]), CAST_NAN),
        update([2], 1, 1, 1),
        update([], 1, 1),
        update([1], 1, 1),
        update([2, 2], 1, 1),
        update([2], 1, 1, version=3),
        update([2], 1, 1, model="other"),
    ],
)
def test_a_bad_update_is_left_out_and_its_agent_named(bad):
    (model,), refused = average(
        MODELS, [("a", update([0], 1, 0)), ("b", update([1], 3, 2)), ("c", bad)]
    )
    assert model.values.tolist() == [3.0, 3.0]
    assert list(refused) == ["c"]


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e9])
def test_an_agent_cannot_even_send_a_wild_update(value):
    with pytest.raises(ValueError, match="finite"):
        to_fixed_point(np.array([0.0, value]))


@given(st.lists(st.integers(0, 3), min_size=9, max_size=9), st.randoms())
def test_grouping_and_order_do_not_change_a_bit(agent_of, random):
    updates = to_fixed_point(np.random.default_rng(0).normal(size=(9, 2)))
    groups = [np.flatnonzero(np.array(agent_of) == agent) for agent in set(agent_of)]
    random.shuffle(groups)

    def averaged(groups):
        parts = [("a", Contribution("m", 4, cell, updates[cell].sum(axis=0))) for cell in groups]
        return average(MODELS, parts)[0][0].values.tolist()

    assert averaged(groups) == averaged([np.arange(9)])
