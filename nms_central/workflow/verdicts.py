"""Did a change do harm? Compare its cell and that cell's neighbours before and after it."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from nms_central.workflow.policy import DAY_S
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.kpi import blend
from son_core.measurements import Measurements
from son_core.network import Network

MEMORY_S = 3 * DAY_S
WINDOWS = 4
HARM = 0.15


@dataclass(frozen=True, eq=False)
class Verdicts(Columns):
    decided: Bools
    harmful: Bools
    effect_pct: Floats  # NaN without enough evidence


class Judge:
    def __init__(self, network: Network) -> None:
        cell = np.arange(len(network.cells))
        self._around = np.column_stack([cell, network.neighbours])
        self._history: deque[tuple[float, Floats]] = deque()

    def observe(self, time_s: float, seen: Measurements) -> None:
        users, score = np.zeros((2, len(self._around) + 1))
        users[seen.cell] = seen.users
        score[seen.cell] = np.log(blend(seen.edge_se, seen.median_se) + 0.01)
        weight = users[self._around]
        total = np.where(weight == 0, 0.0, weight * score[self._around]).sum(axis=1)
        self._history.append((time_s, total / np.maximum(weight.sum(axis=1), 1e-9)))
        while self._history[0][0] < time_s - MEMORY_S:
            self._history.popleft()

    def verdicts(self, cell: Ints, applied_s: Floats) -> Verdicts:
        decided, effect = np.zeros(len(cell), dtype=bool), np.full(len(cell), np.nan)
        for since_s in np.unique(applied_s).tolist():
            rows = applied_s == since_s
            before = [score for at_s, score in self._history if at_s < since_s][-WINDOWS:]
            after = [score for at_s, score in self._history if at_s >= since_s][-WINDOWS:]
            decided[rows] = len(after) == WINDOWS
            if before and len(after) == WINDOWS:
                effect[rows] = (np.mean(after, axis=0) - np.mean(before, axis=0))[cell[rows]]
        return Verdicts(decided, effect < -HARM, 100 * np.expm1(effect))
