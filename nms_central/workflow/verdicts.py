"""Did a change do harm to the users of its cell and of that cell's neighbours?

There are two looks. The first, after a few periods, asks whether throughput stepped down at the
change, beyond its trend. The second, after a day, compares each hour with the same on earlier
days. Both allow for traffic, and either may find too little evidence.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nms_central.workflow.policy import DAY_S
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.kpi import blend
from son_core.measurements import Measurements
from son_core.network import Network

EARLIER_DAYS = 3
MEMORY_S, MOST_PERIODS = (EARLIER_DAYS + 1) * DAY_S, 1200
PERIODS, FEWEST = 8, 6  # on each side of a change, for the first look
BLOCKS, FEWEST_BLOCKS = 24, 3  # of the second look's day
LIKE_BLOCKS = 2.0  # so many in a row count as one independent sample
# Effects are differences of logarithms.
SUDDEN_HARM, LASTING_HARM = 0.1, 0.05
STANDARD_ERRORS = 3.0
VAGUE = 0.25  # an effect known no better than this is no evidence
STEEPEST = 1.6  # throughput falls at most with this power of the traffic
TRAFFIC_DOUBT = 0.4  # of a change in traffic, left after allowing for it
TRAFFIC_RIDGE = 0.003  # (a period's noise over that doubt)²
FLOOR_KBPS = 10.0


@dataclass(frozen=True, eq=False)
class Verdicts(Columns):
    decided: Bools
    harmful: Bools
    effect_pct: Floats  # NaN without enough evidence


class _Period(NamedTuple):
    end_s: float
    figures: NDArray[np.float32]  # [(log throughput, log users, cells serving), neighbourhood]


class _Look(NamedTuple):
    effect: Floats
    doubt: Floats  # how much better the truth may be
    harm: float  # the least that counts


class Judge:
    def __init__(self, network: Network) -> None:
        self._around = np.column_stack([np.arange(len(network.cells)), network.neighbours])
        self._periods: deque[_Period] = deque(maxlen=MOST_PERIODS)
        self._period_s = 0.0

    def observe(self, end_s: float, duration_s: float, seen: Measurements) -> None:
        periods, self._period_s = self._periods, duration_s
        while periods and periods[-1].end_s >= end_s:  # a restarted simulator's clock
            periods.pop()
        while len(periods) > 3 * PERIODS and periods[0].end_s < end_s - MEMORY_S:
            periods.popleft()
        rate = np.log(np.abs(blend(seen.edge_kbps, seen.median_kbps)) + FLOOR_KBPS)
        rate = np.where(np.isnan(rate), np.log(np.abs(seen.median_kbps) + FLOOR_KBPS), rate)
        counted = seen.on_air & (np.isfinite(rate + seen.users) | (seen.users == 0))
        users = np.where(counted, seen.users, 0.0)
        table = np.zeros((3, len(self._around) + 1))  # the last column takes the padding
        table[:, seen.cell] = users * np.nan_to_num(rate, posinf=0.0), users, counted
        total, users, serving = table[:, self._around].sum(axis=2)
        users = np.where(users > 0, users, np.nan)
        figures = np.array([total / users, np.log(users), serving], dtype=np.float32)
        periods.append(_Period(end_s, figures))

    def verdicts(self, cell: Ints, applied_s: Floats) -> Verdicts:
        """For changes read back at these times. Ask after each `observe`."""
        decided, harmful = np.zeros((2, len(cell)), dtype=bool)
        effect = np.full(len(cell), np.nan)
        if len(self._periods) < 2:
            return Verdicts(decided, harmful, effect)
        end_s = np.array([period.end_s for period in self._periods])
        first_s = applied_s + PERIODS * self._period_s
        last = end_s[-1] >= np.maximum(first_s, applied_s + DAY_S)
        due = last | ((end_s[-2] < first_s) & (first_s <= end_s[-1]))
        for at_s in np.unique(applied_s[due]).tolist():
            rows = np.flatnonzero(applied_s == at_s)
            since = (end_s - at_s) / self._period_s
            series = _allowing_for_traffic(self._series(cell[rows], end_s, at_s), since)
            looks = [_step_at_the_change(since, series)]
            if last[rows[0]]:
                looks.append(_against_earlier_days(since, self._period_s, series))
            for look in looks:
                harm = (look.effect < -look.harm) & (look.effect + look.doubt < -look.harm / 3)
                telling = (harm | (look.doubt < VAGUE)) & ~harmful[rows]
                effect[rows[telling]] = look.effect[telling]
                harmful[rows] |= harm
        return Verdicts(last | harmful, harmful, 100 * np.expm1(effect))

    def _series(self, cell: Ints, end_s: Floats, applied_s: float) -> Floats:
        """[(log throughput, log users), period, cell]; NaN while other cells were serving."""
        figures = np.stack([period.figures[:, cell] for period in self._periods], axis=1)
        before = max(int(end_s.searchsorted(applied_s)) - 1, 0)
        return np.where(figures[2] == figures[2, before], figures[:2].astype(float), np.nan)


def _allowing_for_traffic(series: Floats, since: Floats) -> Floats:
    """Take out of throughput what traffic explains, by how the two have moved together.

    `since` counts periods from the change, whose own step must not pass for traffic's doing.
    """
    apart = (since[1:] < -0.99) | (since[:-1] > 0.99)
    rate, users = np.nan_to_num(np.diff(series, axis=1)[:, apart])
    slope = ((rate * users).sum(axis=0) - 1e-6) / ((users**2).sum(axis=0) + 1e-6)
    return np.array([series[0] - slope.clip(-STEEPEST, 0.0) * series[1], series[1]])


def _step_at_the_change(since: Floats, series: Floats) -> _Look:
    """Fit a line with a step. The period in which the change fell is left out."""
    near = (np.abs(since) > 0.99) & (np.abs(since) < PERIODS + 0.99)
    since, series = since[near], series[:, near]
    known = np.isfinite(series[0])
    enough = np.minimum(known[since < 0].sum(axis=0), known[since > 0].sum(axis=0)) >= FEWEST
    rate, users = np.nan_to_num(series).swapaxes(1, 2)  # [cell, period]
    shape = np.broadcast_arrays(since > 0, 1.0, since, users)
    design = np.stack(shape, axis=2) * known.T[..., None]
    # What is left of traffic's effect is fitted too. It is expected to be small.
    inverse = np.linalg.pinv(design.mT @ design + np.diag([0, 0, 0, TRAFFIC_RIDGE]))
    fitted = np.matvec(inverse @ design.mT, rate)
    misses = ((rate - np.matvec(design, fitted)) ** 2).sum(axis=1)
    error = np.sqrt(misses / np.maximum(known.sum(axis=0) - 4, 1) * inverse[:, 0, 0])
    surge = np.matvec(np.linalg.pinv(design[..., :3]), users)[:, 0]  # the step in traffic
    doubt = STANDARD_ERRORS * error + TRAFFIC_DOUBT * np.abs(surge)
    return _Look(np.where(enough, fitted[:, 0], np.nan), doubt, SUDDEN_HARM)


def _against_earlier_days(since: Floats, period_s: float, series: Floats) -> _Look:
    def by_block(chosen: Bools) -> Floats:
        block = (since * period_s % DAY_S // (DAY_S / BLOCKS))[chosen] == np.arange(BLOCKS)[:, None]
        count = block @ np.isfinite(series[:, chosen]).astype(float)
        return np.asarray(block @ np.nan_to_num(series[:, chosen]) / np.where(count, count, np.nan))

    changes = by_block((since > 0.99) & (since * period_s < DAY_S)) - by_block(since < -0.99)
    count = np.isfinite(changes[0]).sum(axis=0)
    count = np.where(count >= FEWEST_BLOCKS, count, np.nan)
    effect, users = np.nansum(changes, axis=1) / count
    error = np.sqrt(
        np.nansum((changes[0] - effect) ** 2, axis=0) / (count - 1) / count * LIKE_BLOCKS
    )
    return _Look(effect, STANDARD_ERRORS * error + TRAFFIC_DOUBT * np.abs(users), LASTING_HARM)
