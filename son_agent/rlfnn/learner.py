"""What both profiles share: choosing by the rules, and learning from what came of it."""

from dataclasses import dataclass

import numpy as np

from son_agent.rlfnn import layers
from son_agent.rlfnn.hyperparameters import Learning
from son_core import fuzzy
from son_core.columns import Columns, Floats, Ints
from son_core.learning import Contribution, Model, to_fixed_point

_FIRST_Q = np.arange(0, fuzzy.Q_SIZE, fuzzy.CONSEQUENT_COUNT)  # of each rule
_RULE_KEYS = np.arange(fuzzy.RULE_COUNT, dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class Choices(Columns):
    """One forward pass, a row per sector."""

    firing: Floats
    consequent: Ints
    outputs: Floats  # (power, tilt), scaled


@dataclass(frozen=True, eq=False)
class Lessons(Columns):
    """What came of a choice, a row per sector."""

    cell: Ints
    inputs: Floats
    consequent: Ints
    next_inputs: Floats
    reward: Floats
    push: Floats  # [sector, (power, tilt)]: how much higher the outputs should have been
    weight: Floats  # the share of the wished move that was read back


class Learner:
    def __init__(self, hyper: Learning, seed: int, may_explore: bool) -> None:
        self._hyper, self._seed, self._may_explore = hyper, seed, may_explore
        self._private: dict[int, Floats] = {}  # each sector's values, with averaging off

    def choose(self, model: Model, cell: Ints, inputs: Floats, round_: int) -> Choices:
        q, memberships = fuzzy.split(self._values(model, cell))
        hyper, consequent = self._hyper, q.argmax(axis=2)
        if self._may_explore and hyper.exploration and model.version < hyper.exploration_steps:
            epsilon = hyper.exploration * (1 - model.version / hyper.exploration_steps)  # eq. 18
            draw = _uniform(self._seed, round_, cell) / epsilon
            random = (np.minimum(draw, 1) * fuzzy.CONSEQUENT_COUNT).astype(np.int64)
            consequent = np.where(draw < 1, random, consequent)
        else:
            consequent = consequent.repeat(len(cell) // len(consequent), axis=0)
        firing = layers.fire(inputs, memberships)
        outputs = layers.defuzzify(layers.conclude(firing, consequent), memberships)
        return Choices(firing, consequent, outputs)

    def learn(self, model: Model, lessons: Lessons) -> Contribution:
        hyper, values = self._hyper, self._values(model, lessons.cell)
        q, memberships = fuzzy.split(values)
        firing = layers.fire(lessons.inputs, memberships)
        rows, taken = np.arange(len(values))[:, None], _FIRST_Q + lessons.consequent
        expected = np.vecdot(firing, values[rows, taken])  # eq. 22
        ahead = np.vecdot(layers.fire(lessons.next_inputs, memberships), q.max(axis=2))  # eq. 23
        surprise = lessons.reward + hyper.discount * ahead - expected  # eq. 24
        q_update = (hyper.q_rate * lessons.weight * surprise)[:, None] * firing  # eq. 25

        membership_update = np.zeros((len(firing), fuzzy.SIZE - fuzzy.Q_SIZE))
        if hyper.membership_learning and model.version >= hyper.exploration_steps:
            push = lessons.push * (hyper.membership_rate * lessons.weight)[:, None]
            change = layers.gradient(lessons.inputs, firing, lessons.consequent, memberships, push)
            change = fuzzy.constrained(memberships + change) - memberships
            membership_update = change.reshape(len(firing), -1)

        total = np.zeros(fuzzy.SIZE, dtype=np.int64)
        if hyper.averaging:
            np.add.at(total, taken.ravel(), to_fixed_point(q_update).ravel())
            total[fuzzy.Q_SIZE :] = to_fixed_point(membership_update).sum(axis=0)
        else:
            values[rows, taken] += q_update
            values[:, fuzzy.Q_SIZE :] += membership_update
            self._private |= zip(lessons.cell.tolist(), values, strict=True)
        return Contribution(model.name, model.version, lessons.cell, total)

    def _values(self, model: Model, cell: Ints) -> Floats:
        """[1 or sector, value]"""
        if self._hyper.averaging:
            return model.values[None]
        return np.array([self._private.get(one, model.values) for one in cell.tolist()])


def _uniform(seed: int, round_: int, cell: Ints) -> Floats:
    """[sector, rule] numbers in [0, 1) that depend only on the arguments (SplitMix64's mixer)."""
    key = (seed * 0xD1342543DE82EF95 + round_ * 0xA0761D6478BD642F) % 2**64
    counter = cell.astype(np.uint64)[:, None] * np.uint64(fuzzy.RULE_COUNT) + _RULE_KEYS
    bits = counter * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)
