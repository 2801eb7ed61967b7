import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_agent.rlfnn import layers
from son_core import fuzzy


def sample(seed, sectors=5):
    rng = np.random.default_rng(seed)
    _, blank = fuzzy.split(fuzzy.blank_values())
    memberships = blank + rng.uniform(-0.1, 0.1, (sectors, *blank.shape))
    return rng.uniform(-1, 1, (sectors, 4)), rng.integers(9, size=(sectors, 81)), memberships


def forward(inputs, consequent, memberships):
    support = layers.conclude(layers.fire(inputs, memberships), consequent)
    return layers.defuzzify(support, memberships)


def by_the_equations(inputs, consequent, memberships):
    centre, sigma = memberships
    degree = np.exp(-(((inputs[:, None] - centre[:4]) / sigma[:4]) ** 2))
    support = np.zeros((2, 3))
    for levels, chosen in zip(fuzzy.RULE_LEVELS, consequent, strict=True):
        support[[0, 1], fuzzy.CONSEQUENT_LEVELS[chosen]] += degree[range(4), levels].prod()
    return (support * centre[4:] * sigma[4:]).sum(axis=1) / (support * sigma[4:]).sum(axis=1)


@given(st.integers(0, 10**6))
def test_forward_pass_follows_the_papers_equations(seed):
    case = sample(seed, sectors=2)
    expected = [by_the_equations(*sector) for sector in zip(*case, strict=True)]
    np.testing.assert_allclose(forward(*case), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_gradients_match_finite_differences(seed):
    inputs, consequent, memberships = sample(seed)
    push = np.random.default_rng(seed).normal(size=(len(inputs), 2))
    firing = layers.fire(inputs, memberships)
    analytic = layers.gradient(inputs, firing, consequent, memberships, push)
    for index in np.ndindex(memberships.shape[1:]):
        nudge = np.zeros(memberships.shape[1:])
        nudge[index] = 1e-6
        rise = forward(inputs, consequent, memberships + nudge)
        rise -= forward(inputs, consequent, memberships - nudge)
        numeric = (push * rise).sum(axis=1) / 2e-6
        np.testing.assert_allclose(analytic[:, *index], numeric, rtol=1e-5, atol=1e-8)


def test_inputs_far_from_every_centre_fire_the_outermost_rule():
    _, memberships = fuzzy.split(fuzzy.blank_values()[None])
    firing = layers.fire(np.array([[-90.0, 90.0, 50.0, -50.0]]), memberships)
    assert firing.sum() == pytest.approx(1)
    assert fuzzy.RULE_LEVELS[firing.argmax()].tolist() == [0, 2, 2, 0]
