"""The two profiles of RL-FNN, and how users override them."""

import json
from dataclasses import dataclass, fields, replace
from typing import TypeVar

from son_core.errors import InputError


@dataclass(frozen=True)
class Learning:
    """What both profiles have. The defaults are those of `rlfnn-paper`."""

    discount: float = 0.7  # γ
    q_rate: float = 0.5  # ξ
    membership_rate: float = 0.002  # η
    exploration: float = 1.0  # ε at first; always 0 on a real network
    exploration_steps: int = 700  # averages over which ε falls to 0; then memberships are learned
    averaging: bool = True  # if off, each sector keeps what it learns to itself
    membership_learning: bool = True


@dataclass(frozen=True)
class Cautious(Learning):
    """`rlfnn`, which starts from a trained model."""

    q_rate: float = 0.05
    membership_rate: float = 0.1
    exploration: float = 0.02
    exploration_steps: int = 5
    power_price: float = 0.085  # the share of throughput that full power is worth
    tilt_dead_band_deg: float = 0.4  # smaller moves are not proposed
    power_dead_band_db: float = 0.5
    tolerance: float = 0.0  # the loss of throughput at which a change is undone


Profile = TypeVar("Profile", bound=Learning)
_HIGHEST = {
    "discount": 0.99,
    "exploration_steps": 1e9,
    "tilt_dead_band_deg": 10,
    "power_dead_band_db": 10,
}


def overridden(defaults: Profile, name: str, options: str) -> Profile:
    """A profile, with the overrides that `Control.options` holds under its name."""
    try:
        given = json.loads(options).get(name, {}).items()
    except (ValueError, AttributeError, RecursionError):
        raise InputError(f'options: expected JSON like {{"{name}": {{"q_rate": 0.1}}}}') from None
    kinds = {field.name: field.type for field in fields(defaults)}
    for key, value in given:
        place, highest = f"options: {name}.{key}", _HIGHEST.get(key, 1)
        if key not in kinds:
            raise InputError(f"{place} is unknown; choose from {', '.join(kinds)}")
        if kinds[key] is bool:
            if not isinstance(value, bool):
                raise InputError(f"{place} must be true or false")
        elif type(value) not in (int, kinds[key]) or not 0 <= value <= highest:
            number = "a whole number" if kinds[key] is int else "a number"
            raise InputError(f"{place} must be {number} from 0 to {highest:g}")
    return replace(defaults, **dict(given))
