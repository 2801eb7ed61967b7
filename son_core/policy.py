"""DECCO's policy network and its REINFORCE gradient (DECCO paper, section IV-B).

A model's values are each layer's weights, then its biases: inputs-100-100-300, with ReLU and
softmax. The paper's two inputs are CASE and CESE; the rich state adds the number of users, their
mean and worst SINR, and η.
"""

from itertools import pairwise

import numpy as np

from son_core.columns import Floats, Ints
from son_core.mimo import SectorEfficiency

SINR_LEVELS_DB = np.arange(1.0, 16.0)
GAUSS_RATIOS = np.arange(25.0, 501.0, 25.0)
ACTION_SINR_DB = SINR_LEVELS_DB.repeat(len(GAUSS_RATIOS))
ACTION_RATIO = np.tile(GAUSS_RATIOS, len(SINR_LEVELS_DB))

STATE_SLOTS = 50  # that CASE and CESE are taken over
EPISODE_STEPS = 20
DISCOUNT = 0.9
PAPER_INPUTS, RICH_INPUTS = 2, 6
SE_SCALE = 25.0
HIDDEN = (100, 100)


def state(seen: SectorEfficiency, eta: float) -> Floats:
    """[sector, input], each of the order of 1. The paper's policy reads the first two."""
    inputs = (
        seen.case / SE_SCALE,
        seen.cese / SE_SCALE,
        (np.minimum(seen.users, 40) - 15) / 10,  # the bounds are those of what it is trained on
        (np.clip(seen.user_sinr_db, 10, 35) - 22) / 4,
        (np.clip(seen.worst_sinr_db, -5, 30) - 13) / 5,
        eta_input(np.full(len(seen), eta)),
    )
    return np.column_stack(inputs)


def eta_input(eta: Floats) -> Floats:
    """The last input."""
    return 4 * eta - 2


def reward(before: Floats, after: Floats, eta: float) -> Floats:
    """±1 for CASE and for CESE not falling between two states, weighted by η (eq. 17 and 18)."""
    return np.asarray(np.where(after[..., :2] >= before[..., :2], 1.0, -1.0) @ [eta, 1 - eta])


def returns(rewards: Floats) -> Floats:
    """The discounted sum of each step's reward and all later ones, along the first axis."""
    ahead = -np.subtract.outer(np.arange(len(rewards)), np.arange(len(rewards)))
    return np.asarray(np.triu(DISCOUNT**ahead) @ rewards)


def sample(probabilities: Floats, uniform: Floats) -> Ints:
    """An action for each row of probabilities, from one uniform number each."""
    return np.asarray((probabilities.cumsum(axis=-1)[..., :-1] < uniform[..., None]).sum(axis=-1))


def _shapes(inputs: int) -> list[tuple[int, int]]:
    """Of each layer's weights, with the biases as a last row."""
    return [(rows + 1, units) for rows, units in pairwise((inputs, *HIDDEN, len(ACTION_RATIO)))]


INPUTS_BY_SIZE = {
    sum(rows * units for rows, units in _shapes(inputs)): inputs
    for inputs in (PAPER_INPUTS, RICH_INPUTS)
}


def fault(values: Floats) -> str | None:
    """Why finite values are not a policy, or None if they are."""
    sizes = " or ".join(f"{size:,}" for size in INPUTS_BY_SIZE)
    return None if len(values) in INPUTS_BY_SIZE else f"a DECCO policy has {sizes} of them"


def blank_values(inputs: int, rng: np.random.Generator) -> Floats:
    """He initialisation, with a small last layer so that every action starts as likely."""
    layers = [rng.normal(0, np.sqrt(2 / (rows - 1)), (rows, n)) for rows, n in _shapes(inputs)]
    layers[-1] *= 0.01
    for layer in layers:
        layer[-1] = 0.0
    return np.concatenate(layers, axis=None)


class Policy:
    """A view of a model's values."""

    def __init__(self, values: Floats) -> None:
        self.inputs = INPUTS_BY_SIZE[len(values)]
        shapes = _shapes(self.inputs)
        parts = np.split(values, np.cumsum([rows * units for rows, units in shapes])[:-1])
        self._layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def probabilities(self, states: Floats) -> Floats:
        """[row, action], from [row, input] states."""
        return self._forward(states)[-1]

    def gradient(self, states: Floats, actions: Ints, advantage: Floats) -> Floats:
        """Of Σ advantage · log π(action | state), with respect to the values (eq. 15)."""
        *inputs, probabilities = self._forward(states)
        error = -probabilities * advantage[:, None]
        error[np.arange(len(actions)), actions] += advantage
        parts: list[Floats] = []
        for layer, below in zip(self._layers[::-1], inputs[::-1], strict=True):
            parts = [below.T @ error, error.sum(axis=0), *parts]
            error = (error @ layer[:-1].T) * (below > 0)
        return np.concatenate(parts, axis=None)

    def _forward(self, states: Floats) -> list[Floats]:
        """Each layer's input, then the output."""
        signals = [states[:, : self.inputs]]
        for layer in self._layers[:-1]:
            signals.append(np.maximum(signals[-1] @ layer[:-1] + layer[-1], 0.0))
        logits = signals[-1] @ self._layers[-1][:-1] + self._layers[-1][-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return [*signals, odds / odds.sum(axis=1, keepdims=True)]
