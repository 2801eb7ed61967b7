"""Finds a goal for a neighbourhood, tests it on reports it was not fitted to, and takes a step."""

from dataclasses import dataclass

import numpy as np

from nms_central.planner.descent import DB_PER_DEG, Terms, climb, expense, merit
from nms_central.planner.districts import Model, subsample
from nms_central.planner.quality import Sample
from nms_central.planner.score import score
from son_core.columns import Floats

SERVED_SLACK = 0.0025  # share of users that may lose service, against the first settings
EXPLORED_PER_CELL = 120  # places on which far-off settings are tried
EXPLORE_STEPS, POLISH_STEPS = 36, 20
LEAST_STEPS = 0.35  # the share of those left where a district of a large network gets little work
MAX_TRIALS = 12
SMALLEST_MOVE = np.array([0.45, 0.45])
BLUR_TRACKED, BLUR_FRESH, SPARSE = 0.05, 0.15, 15.0
SHAKE = 3.0


@dataclass(frozen=True)
class Verdict:
    """What the halves of the reports say of each other's plans."""

    gain: float  # in the log of the objective, after prices
    error: float


class Search:
    """Moves are [cell, (tilt, power)] from the present settings, for the cells of the model."""

    def __init__(
        self, model: Model, terms: Terms, first: Floats, tilt_step_deg: Floats, work: float
    ) -> None:
        """`work` is about how many places it may score while exploring."""
        self._work = work
        self._share = float(np.clip(work / len(model.whole.weight) / POLISH_STEPS, LEAST_STEPS, 1))
        self.model, self.terms, self.first = model, terms, first
        self.stay = np.zeros_like(first)
        self._tilt_step_deg = tilt_step_deg
        self._free = (terms.high > terms.low).any(axis=1)
        self._limits: dict[int, tuple[Sample, float]] = {}

    def explore(
        self, hint: Floats | None, rng: np.random.Generator
    ) -> tuple[list[Floats], Verdict]:
        """Each half's best move, and how it does on the other."""
        moves = [self._best(half, hint, self._work / 2, rng) for half in self.model.halves]
        gains, variances = [], []
        for move, other in zip(moves, self.model.halves[::-1], strict=True):
            blur, limit = self._blur(other), self._limit(other)
            before, after = (
                score(other, self.model.radio, tried, blur, limit) for tried in (self.stay, move)
            )
            gains.append(self._merit(other, move) - self._merit(other, self.stay))
            change = after.influence - before.influence
            variances.append(other.weight**2 @ (change - other.weight @ change) ** 2)
        # Users who keep coming back are the population, not a sample of it.
        sampled = 1.0 - 0.95 * self.model.recurring
        return moves, Verdict(float(np.mean(gains)), float(np.sqrt(sampled * sum(variances)) / 2))

    def settle(self, moves: list[Floats]) -> Floats:
        """The best goal near any of these, on all the reports, in whole steps of the motors."""
        whole = self.model.whole
        best = max(
            (self._polish(whole, self.terms, move) for move in moves),
            key=lambda move: self._merit(whole, move),
        )
        return self._rounded(self.terms, best)

    def step(self, goal: Floats, reach: tuple[Floats, Floats]) -> Floats | None:
        """A safe move within one round's reach, towards the goal if there is one; else None."""
        terms = self.terms._replace(low=reach[0], high=reach[1])
        straight = goal.clip(*reach)
        if np.array_equal(straight, goal) and self._safe(goal, 0.0):
            return goal
        # The way to a better place may lead downhill, but never near where we started.
        headroom = -self.effect(self.first)
        least = -min(max(0.3 * (headroom - 0.02), 0.0), 0.03)
        if least < 0 and self._safe(straight, least):
            return straight
        pull = 0.02 / self._free.sum() * np.array([1.0, 1 / DB_PER_DEG])
        pull = np.tile(pull, (len(goal), 1))
        for strength in (1.0, 0.25, 0.0):
            pulled = terms._replace(anchor=goal, cost=strength * pull) if strength else terms
            move = self._rounded(pulled, self._polish(self.model.whole, pulled, straight))
            if move.any() and self._safe(move, least):
                return move
        return None

    def value(self, move: Floats) -> float:
        return score(self.model.whole, self.model.radio, move, 0.15, 1.0).value

    def effect(self, move: Floats) -> float:
        """On the logarithm of the objective, before prices."""
        return self.value(move) - self.value(self.stay)

    def gain(self, move: Floats) -> float:
        """On all the reports, after prices."""
        return self._merit(self.model.whole, move) - self._merit(self.model.whole, self.stay)

    def _safe(self, move: Floats, least: float) -> bool:
        whole = self.model.whole
        before, after = (score(whole, self.model.radio, m, 0.15, 1.0) for m in (self.stay, move))
        allowed = max(self._limit(whole) + SERVED_SLACK / 3, before.unserved)
        # Saving power may cost a little, as long as the start stays within reach.
        saved = expense(self.terms, self.stay) - expense(self.terms, move)
        slack = min(max(saved, 0.0), after.value - self.value(self.first) + 0.005)
        return after.unserved <= allowed and after.value - before.value + max(slack, 0.0) >= least

    def _best(
        self, sample: Sample, hint: Floats | None, work: float, rng: np.random.Generator
    ) -> Floats:
        """Climb from here, then from random shakes of the best so far, while the work lasts."""
        terms, places = self.terms, len(sample.weight)
        size = min(places, EXPLORED_PER_CELL * len(self.stay))
        trials = int(np.clip(work / (size * EXPLORE_STEPS + places), 1, MAX_TRIALS))
        limit, blur = self._limit(sample), self._blur(sample)
        found = [] if hint is None else [(self._merit(sample, hint), hint)]
        for trial in range(trials):
            few = sample
            if size < places:
                few = subsample(sample, np.sort(rng.choice(places, size, replace=False)))
            start = self.stay
            if trial:
                shake = rng.normal(size=start.shape) * [SHAKE, SHAKE * DB_PER_DEG]
                shaken = rng.random(len(start)) < 0.35
                start = max(found, key=lambda entry: entry[0])[1] + 1.5 * shake * shaken[:, None]
                start[:, 0] = start[terms.motor, 0]
            blurs = (1.0 if trial % 2 == 0 else 0.5, max(blur, self._blur(few)))
            limit_few = limit if few is sample else self._limit(few)
            stride = 0.8 if trial else 1.2
            steps = round(EXPLORE_STEPS * np.sqrt(self._share))
            move = climb(few, self.model.radio, terms, start, limit_few, steps, stride, blurs)
            found.append((self._merit(sample, move), move))
        best = max(found, key=lambda entry: entry[0])[1]
        return self._polish(sample, terms, best) if size < places or best is hint else best

    def _polish(self, sample: Sample, terms: Terms, start: Floats, stride: float = 0.4) -> Floats:
        blur, limit = self._blur(sample), self._limit(sample)
        steps = round(POLISH_STEPS * (3 if len(sample.weight) < 2000 else self._share))
        return climb(
            sample, self.model.radio, terms, start, limit, steps, stride, (blur + 0.1, blur)
        )

    def _rounded(self, terms: Terms, move: Floats) -> Floats:
        """Drop moves too small to be worth making; let power make up for coarse motors."""
        step_deg = self._tilt_step_deg
        turn_deg = np.where(np.abs(move[:, 0]) < SMALLEST_MOVE[0], 0.0, move[:, 0])
        turn_deg = (np.rint(turn_deg / step_deg) * step_deg).clip(terms.low[:, 0], terms.high[:, 0])
        low, high = terms.low.copy(), terms.high.copy()
        low[:, 0] = high[:, 0] = turn_deg
        if np.abs(turn_deg - move[:, 0]).max() > 0.25:
            move = self._polish(self.model.whole, terms._replace(low=low, high=high), move, 0.15)
        rise_db = np.where(np.abs(move[:, 1]) < SMALLEST_MOVE[1], 0.0, move[:, 1].round(1))
        return np.column_stack([turn_deg, rise_db]).clip(low, high)

    def _merit(self, sample: Sample, move: Floats) -> float:
        blur, limit = self._blur(sample), self._limit(sample)
        return merit(sample, self.model.radio, self.terms, move, blur, limit)

    def _blur(self, sample: Sample) -> float:
        """The fewer the strangers, the less their details are worth fitting."""
        per_cell = 1.0 / float(sample.weight @ sample.weight) / len(self.stay)
        fresh = min(BLUR_FRESH + SPARSE / per_cell, 1.0)
        return float(fresh + self.model.recurring * (BLUR_TRACKED - fresh))

    def _limit(self, sample: Sample) -> float:
        if id(sample) not in self._limits:
            unserved = min(
                score(sample, self.model.radio, move, 0.15, 1.0).unserved
                for move in (self.stay, self.first)
            )
            self._limits[id(sample)] = (sample, unserved + SERVED_SLACK)
        return self._limits[id(sample)][1]
