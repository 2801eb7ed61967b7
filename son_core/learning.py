"""What agents learn and the NMS averages, and the interfaces of the controllers that do it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from son_core.columns import Floats, Ints, Texts
from son_core.limits import CellRules
from son_core.measurements import Measurements, Window
from son_core.mimo import InterferenceTable, Scheduling

# Integer sums do not depend on how sectors are grouped or on the order in which they arrive.
FIXED_POINT = 2.0**32
MAX_UPDATE = 1e4  # per sector and value; 200,000 such updates still fit in 63 bits


@dataclass(frozen=True, eq=False)
class Model:
    """Shared parameters. Its family is its name up to any "/", which marks a learning group."""

    name: str
    version: int  # rises with every average
    values: Floats

    @property
    def tag(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True, eq=False)
class Contribution:
    """What some sectors learned in one round."""

    model: str
    version: int  # that they learned from
    cell: Ints
    total: Ints  # their updates to `Model.values`, each from `to_fixed_point`, summed


def to_fixed_point(updates: Floats) -> Ints:
    """Round updates for summing. One that is not finite or is too large is refused."""
    if not np.abs(updates).max(initial=0.0) <= MAX_UPDATE:
        raise ValueError(f"a model update must be finite and within ±{MAX_UPDATE:g}")
    return np.rint(updates * FIXED_POINT).astype(np.int64)


@dataclass(frozen=True, eq=False)
class View:
    """All that an agent's controllers see in one round."""

    window: Window  # of its own cells
    rules: CellRules  # row for row with `window.measurements`
    heard: Measurements | None  # other agents' cells, from this round's X2 messages
    interference: InterferenceTable | None  # their users that our cells disturb, likewise
    models: Mapping[str, Model]


@dataclass(frozen=True, eq=False)
class Wishes:
    """Settings for each row of `View.rules`, before any limit. NaN holds the setting."""

    tilt_deg: Floats
    power_dbm: Floats
    reason: Texts
    contributions: tuple[Contribution, ...] = ()

    @classmethod
    def hold(cls, count: int) -> Self:
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.full(count, ""))


class Tuner(Protocol):
    """A tilt-and-power controller in an agent. Its cells may differ from one round to the next."""

    def decide(self, view: View) -> Wishes: ...


class SchedulerTuner(Protocol):
    """A massive-MIMO controller in an agent."""

    def decide(self, view: View) -> tuple[Scheduling, tuple[Contribution, ...]]: ...
