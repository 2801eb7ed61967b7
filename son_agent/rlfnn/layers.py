"""The five layers and their gradients (RL-FNN paper, eq. 9–17 and 29–37).

Arrays have a row per sector; parameters may have one row for all. Every sum stays within its
row and has a fixed order, so a sector's result never depends on the others in the batch.
"""

import numpy as np

from son_core.columns import Floats, Ints
from son_core.fuzzy import CONSEQUENT_COUNT, INPUT_COUNT, RULE_COUNT, RULE_LEVELS

# [input, level, 27]: the rules that use each membership.
_RULES_USING = RULE_LEVELS.T.argsort(axis=1, kind="stable").reshape(INPUT_COUNT, 3, -1)


def fire(inputs: Floats, memberships: Floats) -> Floats:
    """Layers 1 to 3: [sector, 4] inputs to [sector, 81] firing strengths that sum to one."""
    distance = _distance(inputs, memberships)
    squared = distance * distance
    # Normalising each input's degrees normalises their products, and nothing can underflow.
    degree = np.exp(squared.min(axis=2, keepdims=True) - squared)
    degree /= degree.sum(axis=2, keepdims=True)
    pairs = (degree[:, ::2, :, None] * degree[:, 1::2, None, :]).reshape(-1, 2, 9)
    return np.asarray(pairs[:, 0, :, None] * pairs[:, 1, None, :]).reshape(-1, RULE_COUNT)


def conclude(firing: Floats, consequent: Ints) -> Floats:
    """Layer 4: [sector, output, level] support, given each rule's consequent."""
    size = len(firing) * CONSEQUENT_COUNT
    slot = consequent + np.arange(0, size, CONSEQUENT_COUNT)[:, None]
    joint = np.bincount(slot.ravel(), firing.ravel(), size).reshape(-1, 3, 3)
    support = np.empty((len(firing), 2, 3))
    joint.sum(axis=2, out=support[:, 0])
    joint.sum(axis=1, out=support[:, 1])
    return support


def defuzzify(support: Floats, memberships: Floats) -> Floats:
    """Layer 5: [sector, (power, tilt)], by centre of area."""
    area = support * memberships[:, 1, INPUT_COUNT:]
    return np.asarray((area * memberships[:, 0, INPUT_COUNT:]).sum(axis=2) / area.sum(axis=2))


def gradient(
    inputs: Floats, firing: Floats, consequent: Ints, memberships: Floats, push: Floats
) -> Floats:
    """[sector, 2, 6, 3]: the gradient of the sum of `push` × outputs by the memberships."""
    support = conclude(firing, consequent)
    centre, sigma = memberships[:, 0, INPUT_COUNT:], memberships[:, 1, INPUT_COUNT:]
    area = support * sigma
    weight = (push / area.sum(axis=2))[:, :, None]
    pull = weight * (centre - defuzzify(support, memberships)[:, :, None])
    result = np.empty((len(inputs), *memberships.shape[1:]))
    result[:, 0, INPUT_COUNT:] = weight * area  # eq. 29
    result[:, 1, INPUT_COUNT:] = pull * support  # eq. 30

    by_support = pull * sigma  # eq. 33
    by_consequent = by_support[:, 0, :, None] + by_support[:, 1, None, :]
    slot = consequent + np.arange(0, by_consequent.size, CONSEQUENT_COUNT)[:, None]
    # A rule's strength is the product of eq. 35 times the degree that eq. 36 and 37 start with.
    by_degree = (by_consequent.take(slot) * firing).take(_RULES_USING, axis=1).sum(axis=3)
    distance = _distance(inputs, memberships)
    result[:, 0, :INPUT_COUNT] = 2 * by_degree * distance / memberships[:, 1, :INPUT_COUNT]
    result[:, 1, :INPUT_COUNT] = result[:, 0, :INPUT_COUNT] * distance
    return result


def _distance(inputs: Floats, memberships: Floats) -> Floats:
    centre, sigma = memberships[:, 0, :INPUT_COUNT], memberships[:, 1, :INPUT_COUNT]
    return (inputs[:, :, None] - centre) / sigma
