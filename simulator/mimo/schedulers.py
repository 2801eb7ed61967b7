"""The schedulers by name: how each picks users, and whom it asks neighbours to protect."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from simulator.mimo import selection
from simulator.mimo.coefficients import Phasors
from simulator.mimo.selection import Complexes
from simulator.mimo.table import Mimo
from son_core.columns import Floats, Ints
from son_core.decco import DECCO
from son_core.errors import InputError
from son_core.policy import GAUSS_RATIOS, SINR_LEVELS_DB


@dataclass(frozen=True)
class Scheduler:
    picks: Literal["top", "thresholds", "search", "greedy"]
    fairness: float = 1.0  # a user's weight is its average rate to the minus this
    interferers: int = 1  # the most that one user reports
    within_db: float = 6.0  # of its server
    noise_share: float = 0.55  # how much leakage-aware beams weigh noise against leakage

    @property
    def leakage_aware(self) -> bool:
        """All its users report, and its beams weigh leakage instead of forcing zeros."""
        return self.picks == "greedy"

    def with_feedback_of(self, table: Mimo) -> Self:
        return replace(
            self,
            interferers=table.interferers or self.interferers,
            within_db=table.interferers_within_db or self.within_db,
        )


SCHEDULERS = {
    "pfo": Scheduler("top"),
    "fo": Scheduler("thresholds"),
    DECCO: Scheduler("thresholds"),
    "search": Scheduler("search"),
    "slnr": Scheduler("greedy", 0.8, interferers=3, within_db=10.0),
    "slnr-coverage": Scheduler("greedy", 1.25, interferers=3, within_db=10.0),
}


def scheduler_named(name: str) -> Scheduler:
    if (name := name or DECCO) not in SCHEDULERS:
        raise InputError(f"unknown scheduler {name!r}: choose {', '.join(SCHEDULERS)}")
    return SCHEDULERS[name]


def gram_of(rows: Phasors, outer: Phasors) -> Complexes:
    """[..., user, user] inner products of whitened channels, behind the outer precoder."""
    effective = (rows @ outer).astype(np.complex128)
    return effective @ effective.conj().mT


def ranked(gram: Complexes, weight: Floats) -> Ints:
    """[sector, place]: users by weighted rate if served alone; -1 for those without a channel."""
    merit = np.log1p(gram.diagonal(axis1=1, axis2=2).real) * weight
    order = (-merit).argsort(kind="stable")
    order[np.sort(-merit) == 0] = -1
    return order


def by_thresholds(
    gram: Complexes, order: Ints, sinr_min_db: Floats, gauss_ratio: Floats, streams: int
) -> tuple[Ints, Floats]:
    """[sector, stream] chosen users, and the SINR predicted for each sector's set."""
    chosen, sinr = np.empty((len(gram), streams), np.int64), np.empty(len(gram))
    selection.select_by_thresholds(gram, order, 10 ** (sinr_min_db / 10), gauss_ratio, chosen, sinr)
    return chosen, sinr


def by_search(gram: Complexes, order: Ints, weight: Floats, streams: int) -> Ints:
    chosen = np.empty((len(gram), streams), np.int64)
    levels, ratios = 10 ** (SINR_LEVELS_DB / 10), GAUSS_RATIOS[::-1].copy()
    selection.select_by_search(gram, order, weight, levels, ratios, chosen)
    return chosen


def greedily(gram: Complexes, order: Ints, weight: Floats, streams: int) -> Ints:
    chosen = np.empty((len(gram), streams), np.int64)
    selection.select_greedily(gram, order, weight, chosen)
    return chosen
