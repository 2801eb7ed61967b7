"""What an RL-FNN model holds, and the same in words and curves for people to read.

`Model.values` is the Q-values [rule, consequent], then the Gaussian memberships
[centre or σ, variable, level]. Power and tilt are on each cell's own scale, where -1, 0 and 1
are 40, 43 and 46 dBm and 8, 13 and 18° in the `paper` scenario.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from son_core.columns import Floats

LEVELS = ("low", "medium", "high")
VARIABLES = ("power", "tilt", "load gap", "efficiency gap", "new power", "new tilt")
INPUT_COUNT = 4
RULE_LEVELS = np.array(list(product(range(3), repeat=INPUT_COUNT)))  # [rule, input]
CONSEQUENT_LEVELS = np.array(list(product(range(3), repeat=2)))  # [consequent, (power, tilt)]
RULE_COUNT, CONSEQUENT_COUNT = len(RULE_LEVELS), len(CONSEQUENT_LEVELS)
Q_SIZE = RULE_COUNT * CONSEQUENT_COUNT
SIZE = Q_SIZE + 2 * len(VARIABLES) * len(LEVELS)

# [variable, 1]. Power's limits are the ends of a cell's range.
LOWEST_CENTRE = np.array([-3.0, -2.0, -2.0, -2.0, -3.0, -2.0])[:, None]
HIGHEST_CENTRE = np.array([1.0, 2.0, 2.0, 2.0, 1.0, 2.0])[:, None]
SIGMA_RANGE = (0.05, 3.0)
_CENTRE_GAPS = 0.02 * np.arange(3)
_ROUNDING = 1e-3  # how far averaging may leave a value outside its range

_PHRASES = (
    ("Power is low", "Power is medium", "Power is high"),
    ("tilt is shallow", "tilt is medium", "tilt is steep"),
    (
        "load is below the neighbours'",
        "load is like the neighbours'",
        "load is above the neighbours'",
    ),
    ("signal quality is worse", "signal quality is similar", "signal quality is better"),
)
_TILTS = ("shallow", "medium", "steep")
RULE_TEXTS = np.array(
    [
        [
            f"{power}, {tilt}, {load} and {quality}: "
            f"aim for {LEVELS[new_power]} power and {_TILTS[new_tilt]} tilt"
            for new_power, new_tilt in CONSEQUENT_LEVELS
        ]
        for power, tilt, load, quality in product(*_PHRASES)
    ]
)  # [rule, consequent]


@dataclass(frozen=True)
class Rule:
    """A rule with its best consequent. Each level is one of `LEVELS`."""

    number: int  # from 1
    power: str
    tilt: str
    load_gap: str
    efficiency_gap: str
    new_power: str
    new_tilt: str
    q: float
    margin: float  # over the second-best consequent; 0 if the rule has learned nothing
    text: str


@dataclass(frozen=True)
class Curve:
    """One membership function, with points to draw it by."""

    variable: str
    level: str
    centre: float
    sigma: float
    x: list[float]
    degree: list[float]


def split(values: Floats) -> tuple[Floats, Floats]:
    """Views of [..., SIZE] as Q-values [..., 81, 9] and memberships [..., 2, 6, 3]."""
    rows = values.shape[:-1]
    return (
        values[..., :Q_SIZE].reshape(*rows, RULE_COUNT, CONSEQUENT_COUNT),
        values[..., Q_SIZE:].reshape(*rows, 2, len(VARIABLES), len(LEVELS)),
    )


def join(q: Floats, memberships: Floats) -> Floats:
    """Undo `split`, for one model."""
    return np.concatenate([q.ravel(), memberships.ravel()])


def blank_values() -> Floats:
    """A model that has learned nothing."""
    spread = np.array([1.0, 1.0, 0.4, 0.4, 1.0, 1.0])
    sigma = np.array([0.5, 0.5, 0.25, 0.25, 0.5, 0.5])
    memberships = np.stack([np.outer(spread, [-1.0, 0.0, 1.0]), np.outer(sigma, np.ones(3))])
    return join(np.zeros(Q_SIZE), memberships)


def constrained(memberships: Floats) -> Floats:
    """[..., 2, 6, 3] with centres in order and in range, and σ in range."""
    result = np.empty_like(memberships)
    centres = np.maximum(memberships[..., 0, :, :] - _CENTRE_GAPS, LOWEST_CENTRE)
    centres = np.minimum(centres, HIGHEST_CENTRE - _CENTRE_GAPS[-1])
    result[..., 0, :, :] = np.maximum.accumulate(centres, axis=-1) + _CENTRE_GAPS
    sigmas = np.maximum(memberships[..., 1, :, :], SIGMA_RANGE[0])
    result[..., 1, :, :] = np.minimum(sigmas, SIGMA_RANGE[1])
    return result


def fault(values: Floats) -> str | None:
    """Why finite values are not an RL-FNN model, or None if they are one."""
    if values.shape != (SIZE,):
        return f"an RL-FNN model has {SIZE} values, not {values.size}"
    _, memberships = split(values)
    wrong = np.abs(constrained(memberships) - memberships) > _ROUNDING
    if not wrong.any():
        return None
    is_sigma, variable, _ = np.argwhere(wrong)[0]
    name = VARIABLES[variable]
    if is_sigma:
        return f"each σ of {name} must be between {SIGMA_RANGE[0]:g} and {SIGMA_RANGE[1]:g}"
    low, high = LOWEST_CENTRE[variable, 0], HIGHEST_CENTRE[variable, 0]
    return f"the centres of {name} must rise from low to high, between {low:g} and {high:g}"


def rules(values: Floats) -> list[Rule]:
    """The 81 rules as a model would now apply them."""
    q, _ = split(values)
    found = []
    for rule, best in enumerate(q.argmax(axis=1)):
        power, tilt, load, efficiency = (LEVELS[level] for level in RULE_LEVELS[rule])
        new_power, new_tilt = (LEVELS[level] for level in CONSEQUENT_LEVELS[best])
        second, first = np.sort(q[rule])[-2:].tolist()
        levels = (power, tilt, load, efficiency, new_power, new_tilt)
        found.append(Rule(rule + 1, *levels, first, first - second, str(RULE_TEXTS[rule, best])))
    return found


def curves(values: Floats, points: int = 161) -> list[Curve]:
    """The 18 membership functions. The three of a variable share their `x`."""
    _, memberships = split(values)
    found = []
    for variable, centres, sigmas in zip(VARIABLES, *memberships, strict=True):
        x = np.linspace((centres - 2 * sigmas).min(), (centres + 2 * sigmas).max(), points)
        for level, centre, sigma in zip(LEVELS, centres.tolist(), sigmas.tolist(), strict=True):
            degree = np.exp(-(((x - centre) / sigma) ** 2))
            found.append(Curve(variable, level, centre, sigma, x.tolist(), degree.tolist()))
    return found
