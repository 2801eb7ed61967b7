"""The two profiles of RL-FNN, and how users override them."""

import json
from dataclasses import dataclass, fields, replace

from son_core.errors import InputError


@dataclass(frozen=True)
class Hyperparameters:
    """The defaults are those of `rlfnn`. Rounds are counted by the shared model's version."""

    discount: float = 0.7  # γ
    q_rate: float = 0.1  # ξ
    membership_rate: float = 0.02  # η
    exploration: float = 0.02  # ε at first; always 0 on a real network
    exploration_rounds: int = 50  # ε falls to 0 over these; then membership learning begins
    averaging: bool = True  # if off, each sector keeps what it learns to itself
    membership_learning: bool = True
    power_price: float = 0.02  # reward given up by a sector at full power
    tilt_dead_band_deg: float = 0.5  # smaller moves are not proposed
    power_dead_band_db: float = 0.5


PROFILES = {
    "rlfnn": Hyperparameters(),
    "rlfnn-paper": Hyperparameters(
        q_rate=0.5,
        membership_rate=0.002,
        exploration=1.0,
        exploration_rounds=700,
        power_price=0.0,
        tilt_dead_band_deg=0.0,
        power_dead_band_db=0.0,
    ),
}
_HIGHEST = {
    "discount": 0.99,
    "exploration_rounds": 1e9,
    "tilt_dead_band_deg": 10,
    "power_dead_band_db": 10,
}


def hyperparameters(profile: str, options: str) -> Hyperparameters:
    """A profile, with the overrides that `Control.options` holds under its name."""
    try:
        given = json.loads(options).get(profile, {}).items()
    except (ValueError, AttributeError, RecursionError):
        raise InputError(
            f'options: expected JSON like {{"{profile}": {{"q_rate": 0.1}}}}'
        ) from None
    kinds = {field.name: field.type for field in fields(Hyperparameters)}
    for name, value in given:
        place, highest = f"options: {profile}.{name}", _HIGHEST.get(name, 1)
        if name not in kinds:
            raise InputError(f"{place} is unknown; choose from {', '.join(kinds)}")
        if kinds[name] is bool:
            if not isinstance(value, bool):
                raise InputError(f"{place} must be true or false")
        elif type(value) not in (int, kinds[name]) or not 0 <= value <= highest:
            number = "a whole number" if kinds[name] is int else "a number"
            raise InputError(f"{place} must be {number} from 0 to {highest:g}")
    return replace(PROFILES[profile], **dict(given))
