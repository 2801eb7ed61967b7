"""The experience that DECCO's policy learns from: as the paper has it, and as delivered."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simulator.mimo import schedulers
from simulator.mimo.played import case_and_cese
from simulator.mimo.sectors import Sectors, running_average
from simulator.mimo.selection import Complexes
from simulator.scenario import Scenario
from son_core import policy
from son_core.columns import Columns, Floats, Ints
from son_core.policy import EPISODE_STEPS, SE_SCALE, STATE_SLOTS, Policy
from son_lab.rivals import Rival, drop_of, play_rivals

EPISODES = 20  # the paper's N
WARM_ROUNDS = 4
HELD_ROUNDS = 12
RECORDED_SLOTS = 100
# No R below the largest ever won in tuning, so only SINR_min is tried.
TRIED = np.flatnonzero(
    np.isin(policy.ACTION_SINR_DB, [3, 5, 6, 7, 8, 9, 10, 11, 13, 15])
    & (policy.GAUSS_RATIOS[-1] == policy.ACTION_RATIO)
)
ENTROPY_BONUS = 0.1  # in bit/s/Hz; without it the policy settles on one pair before it has learned


@dataclass(frozen=True, eq=False)
class Batch:
    """One iteration's steps."""

    states: Floats
    actions: Ints
    advantage: Floats
    reward: float  # its mean


class _Copies:
    """One sector, several times over, with predicted rates and frozen interference."""

    def __init__(self, average_rate: Floats, recent_se: Floats, streams: int) -> None:
        self.average_rate, self.recent_se, self._streams = average_rate, recent_se, streams

    def state(self) -> Floats:
        return case_and_cese(self.recent_se).T / SE_SCALE

    def slot(self, gram: Complexes, sinr_min_db: Floats, gauss_ratio: Floats) -> None:
        copies = len(self.average_rate)
        grams = gram[None].repeat(copies, axis=0)
        order = schedulers.ranked(grams, 1 / self.average_rate)
        chosen, sinr = schedulers.by_thresholds(
            grams, order, sinr_min_db, gauss_ratio, self._streams
        )
        rate = np.zeros((copies, len(gram) + 1))  # the last column takes the padding
        rate[np.arange(copies)[:, None], chosen] = np.log2(1 + sinr)[:, None]
        self.average_rate = running_average(self.average_rate, rate[:, :-1], RECORDED_SLOTS)
        self.recent_se = np.vstack([self.recent_se, rate[:, :-1].sum(axis=1)])[-STATE_SLOTS:]


@dataclass(frozen=True, eq=False)
class RecordedSector:
    """The paper's training ground (algorithm 1): a sector's fading, and where it starts from."""

    grams: Complexes  # [slot, user, user]
    average_rate: Floats  # [1, user]
    recent_se: Floats  # [slot, 1]
    streams: int

    @classmethod
    def of_drop(cls, scenario: Scenario, seed: int) -> list[Self]:
        drop = drop_of(scenario, seed)
        world, table = drop.world, drop.world.table
        radios = Sectors(table, schedulers.SCHEDULERS["fo"], world.start)
        for round_ in range(WARM_ROUNDS):
            world.play([radios], world.start, round_)
            radios.coordinate(drop.network.neighbours)
        slots = world.start.fade(np.random.default_rng(seed), RECORDED_SLOTS).true
        recorded = np.stack([radios.gram(rows) for rows in slots], axis=1)
        pair = np.array([table.fo_sinr_min_db]), np.array([table.fo_gauss_ratio])
        sectors = []
        for padded, members in zip(recorded, radios.members, strict=True):
            if users := (members >= 0).sum():
                grams = padded[:, :users, :users].copy()
                rates = radios.average_rate[None, members[:users]]
                start = _Copies(rates, np.empty((0, 1)), table.max_streams)
                for gram in grams:
                    start.slot(gram, *pair)
                sectors.append(cls(grams, start.average_rate, start.recent_se, table.max_streams))
        return sectors

    def episodes(self, chooser: Policy, eta: float, rng: np.random.Generator) -> Batch:
        """Episodes share the start and the fading, and differ in the actions that they sample."""
        copies = _Copies(
            self.average_rate.repeat(EPISODES, 0), self.recent_se.repeat(EPISODES, 1), self.streams
        )
        states, actions = [copies.state()], []
        for slot in rng.choice(len(self.grams), EPISODE_STEPS, replace=False):
            action = policy.sample(chooser.probabilities(states[-1]), rng.random(EPISODES))
            copies.slot(
                self.grams[slot], policy.ACTION_SINR_DB[action], policy.ACTION_RATIO[action]
            )
            states.append(copies.state())
            actions.append(action)
        rewards = policy.reward(np.array(states[:-1]), np.array(states[1:]), eta)
        returns = policy.returns(rewards)
        advantage = returns - returns.mean(axis=1, keepdims=True)
        return Batch(np.vstack(states[:-1]), np.hstack(actions), advantage.ravel(), rewards.mean())


@dataclass(frozen=True, eq=False)
class Delivered(Columns):
    """What whole networks delivered while holding each tried pair, on the same fading.

    Holding a pair for hundreds of slots counts what a short episode misses: the weak users whom
    it passes over must be served later.
    """

    states: Floats  # [sector, sample, input], from every tried pair and round
    figures: Floats  # [sector, tried pair, 2]: CASE and CESE

    @classmethod
    def of_drop(cls, scenario: Scenario, seed: int) -> Self:
        """In every other drop, sectors carry from a fifth of their users to all of them."""
        load = {"load_swing": 0.8 * (seed % 2), "load_period_rounds": 10**9}
        drop = drop_of(scenario.changed(mimo=load) if scenario.mimo else scenario, seed)
        pairs = zip(policy.ACTION_SINR_DB[TRIED], policy.ACTION_RATIO[TRIED], strict=True)
        rivals = [Rival(settings={"fo_sinr_min_db": s, "fo_gauss_ratio": r}) for s, r in pairs]
        outcomes = play_rivals(drop, rivals, WARM_ROUNDS + HELD_ROUNDS, HELD_ROUNDS)
        states = np.stack([policy.state(seen, 0.5) for o in outcomes for seen in o.reports], axis=1)
        figures = np.stack([case_and_cese(o.played.sum_se).T for o in outcomes], axis=1)
        served = np.isfinite(states).all(axis=(1, 2))
        return cls(states[served], figures[served])

    def episodes(self, chooser: Policy, rng: np.random.Generator) -> Batch:
        """Episodes of one step each, for random sectors and random η."""
        sector, sample = rng.integers(self.states.shape[:2], size=(EPISODE_STEPS, 2)).T
        eta, states = rng.random(EPISODE_STEPS), self.states[sector, sample]
        states[:, -1] = policy.eta_input(eta)
        tried = np.matvec(self.figures[sector], np.column_stack([eta, 1 - eta]))
        worth = tried.min(axis=1, keepdims=True).repeat(len(policy.ACTION_RATIO), axis=1) - 1
        worth[:, TRIED] = tried
        probabilities, row = chooser.probabilities(states), np.arange(EPISODE_STEPS)
        actions = policy.sample(probabilities, rng.random((EPISODES, EPISODE_STEPS)))
        rewards = worth[row, actions]
        returns = rewards - ENTROPY_BONUS * np.log(probabilities[row, actions] + 1e-12)
        advantage = (returns - returns.mean(axis=0)).ravel()
        return Batch(np.tile(states, (EPISODES, 1)), actions.ravel(), advantage, rewards.mean())
