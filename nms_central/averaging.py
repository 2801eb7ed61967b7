"""Cooperative learning: the mean of what the sectors learned (RL-FNN paper, eq. 26 and 38)."""

from collections.abc import Iterable, Mapping

import numpy as np

from son_core.columns import Ints
from son_core.learning import FIXED_POINT, MAX_UPDATE, Contribution, Model


def average(
    models: Mapping[str, Model], contributions: Iterable[tuple[str, Contribution]]
) -> tuple[list[Model], dict[str, str]]:
    """The models that moved, and for each agent whose contribution was refused, why.

    Every sector learned from the same version, so that version plus their mean update is the
    mean of their models.
    """
    totals: dict[str, Ints] = {}
    counted: dict[str, set[int]] = {name: set() for name in models}
    refused = {}
    for agent, contribution in contributions:
        name = contribution.model
        if fault := _fault(contribution, models.get(name), counted.get(name, set())):
            refused[agent] = f"its update to {name} {fault}"
            continue
        totals[name] = totals.get(name, 0) + contribution.total
        counted[name].update(contribution.cell.tolist())
    averaged = [
        Model(
            name,
            models[name].version + 1,
            models[name].values + total / (FIXED_POINT * len(counted[name])),
        )
        for name, total in totals.items()
    ]
    return averaged, refused


def _fault(contribution: Contribution, model: Model | None, counted: set[int]) -> str:
    cells, total = set(contribution.cell.tolist()), contribution.total
    if model is None or contribution.version != model.version:
        return "is not based on the shared model"
    if total.shape != model.values.shape or total.dtype != np.int64 or not cells:
        return "has the wrong shape"
    if len(cells) != len(contribution.cell) or not cells.isdisjoint(counted):
        return "counts a sector twice"
    # NaN and infinity become the extremes of int64.
    bound = MAX_UPDATE * FIXED_POINT * len(cells)
    if total.min() < -bound or total.max() > bound:
        return "is not finite, or is too large"
    return ""
