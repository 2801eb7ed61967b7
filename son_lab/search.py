"""Baselines that search the simulator's truth, which no controller may see.

Both maximise the mean user KPI over the simulator's current round and the `rounds - 1` after it,
and leave its settings alone. Name all the rounds that will be scored: a fit to one round loses a
third of its gain once users have walked a metre or two. `max_power_w` caps the mean transmit
power of the cells on air.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from statistics import fmean

import numpy as np
from scipy.spatial import KDTree

from simulator.simulator import Simulator
from son_core import kpi
from son_core.changes import Settings
from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.neighbours import sector_middles_m, site_spacing_m

TRIALS_PER_MOTOR = 1500
MAX_USER_TRIALS = 1e8  # users × evaluations, which bounds the time on large networks
APART_SPACINGS = 3.0  # motors this many site spacings apart are tried at the same time
# From the first trial to the last:
HEAT = (0.06, 0.002)  # the loss that is often accepted, in shares of one motor's part of the KPI
BLUR = (0.02, 0.003)  # the width of the percentiles' bands, in shares of the users
STRIDE = (0.15, 0.02)  # a typical move, in shares of the range
STAGES = 50
MOMENTS = 5  # how many of the rounds stand for them all
MOVES = np.array([[1, 0], [0, 2], [1, 2]])[:, :, None]  # tilt, power or both, in strides


def best_uniform(
    simulator: Simulator, max_power_w: float | None = None, *, rounds: int = 1
) -> Settings:
    """The best single tilt and power, each as near as a cell's range and step allow."""
    space = _Space(simulator, max_power_w, rounds)
    low, high = space.low.min(axis=1), space.high.max(axis=1)
    best, span = (low + high) / 2, high - low

    def score(pair: Floats) -> float:
        return space.user_kpi_kbps(space.allowed(pair[:, None]))

    # A grid over the whole range, then finer ones around its best point.
    for points in 19, 7, 7:
        axes = np.linspace(best - span / 2, best + span / 2, points).clip(low, high).T
        pairs = np.array(list(product(np.unique(axes[0]), np.unique(axes[1]))))
        best, span = max(pairs, key=score), 2 * span / (points - 1)
    return space.settings(space.allowed(best[:, None]))


def full_knowledge(
    simulator: Simulator,
    max_power_w: float | None = None,
    *,
    rounds: int = 1,
    start: Settings | None = None,
    effort: float = 1.0,
    seed: int = 0,
) -> Settings:
    """Simulated annealing over every cell's tilt and power. It is a best known, not an optimum.

    It begins at the best of `start` (by default the best uniform setting), the reference and the
    settings in force, and never ends below that. Time grows with `effort`.
    """
    space, rng = _Space(simulator, max_power_w, rounds), np.random.default_rng(seed)
    start = start or best_uniform(simulator, max_power_w, rounds=rounds)
    starts = start, simulator.reference, simulator.read_back()
    values = best = max(
        (space.allowed(np.array([s.tilt_deg, s.power_dbm])) for s in starts),
        key=space.user_kpi_kbps,
    )
    if not (teams := list(_teams(space, rng))):
        return space.settings(best)
    motors, users = len(np.unique(space.motor[space.free])), len(space.users_m)
    trials = effort * min(TRIALS_PER_MOTOR * len(teams), MAX_USER_TRIALS / users)
    # A short search cannot recover from much heat.
    heat = min(trials / (TRIALS_PER_MOTOR * len(teams)), 1.0) / motors
    first, last = np.transpose([HEAT, BLUR, STRIDE])
    for warmth, blur, stride in np.geomspace(first, last, STAGES):
        walk = _Walk(space, values, _rank_weights(users, blur), heat * warmth, rng)
        for team in rng.integers(len(teams), size=int(np.ceil(trials / STAGES))):
            walk.try_moving(teams[team][0], teams[team][1], stride)
        values = walk.values
        best = max(best, values, key=space.user_kpi_kbps)
    return space.settings(best)


class _Space:
    """The settings that a network allows. `values` are [tilt and power, cell]."""

    def __init__(self, simulator: Simulator, max_power_w: float | None, rounds: int) -> None:
        self._moments = list(_moments(simulator, rounds))
        places_m = [(moment.users.x_m, moment.users.y_m) for moment in self._moments]
        self.users_m = np.concatenate(places_m, axis=1).T
        self.network, cells = simulator.network, simulator.network.cells
        on_air = np.any([moment.on_air for moment in self._moments], axis=0)
        self.motor = simulator.network.motor
        self._step_deg = step_deg = cells.tilt_step_deg[self.motor]
        held = np.array([simulator.tilt_deg, simulator.power_dbm])
        self.free = ~cells.locked & on_air
        # Cells on one motor move by the same angle, as far as all of them can.
        self._held_deg = held[0]
        room = np.array([held[0] - cells.tilt_min_deg, cells.tilt_max_deg - held[0]])
        room = np.maximum(room, 0.0) * self.free
        for side in room:
            np.minimum.at(side, self.motor, side.copy())
        down, up = np.floor(room[:, self.motor] / step_deg + 1e-6)
        self.low = np.where(self.free, [held[0] - down * step_deg, cells.power_min_dbm], held)
        self.high = np.where(self.free, [held[0] + up * step_deg, cells.power_max_dbm], held)
        self._shares = on_air / max(on_air.sum(), 1)
        self._max_power_w = np.inf if max_power_w is None else max_power_w
        if not self.fits(self.low):
            raise InputError(
                f"no setting keeps to {max_power_w:g} W a sector: the least is "
                f"{self._shares @ kpi.watts(self.low[1]):.3g} W"
            )

    def fits(self, values: Floats) -> bool:
        return bool(self._shares @ kpi.watts(values[1]) <= self._max_power_w)

    def in_range(self, values: Floats) -> Floats:
        values = np.minimum(np.maximum(values, self.low), self.high)
        steps = np.rint((values[0] - self._held_deg) / self._step_deg)
        values[0] = self._held_deg + steps[self.motor] * self._step_deg
        return values

    def allowed(self, values: Floats) -> Floats:
        """In range, and with all powers lowered as far as the cap needs."""
        values = self.in_range(values)
        while not self.fits(values):
            excess = self._shares @ kpi.watts(values[1]) / self._max_power_w
            values[1] = np.maximum(values[1] - 10 * np.log10(excess) - 1e-3, self.low[1])
        return values

    def kbps(self, values: Floats) -> Floats:
        return np.concatenate([moment.evaluate(*values).kbps for moment in self._moments])

    def user_kpi_kbps(self, values: Floats) -> float:
        return fmean(moment.figures_at(*values)["user_kpi_kbps"] for moment in self._moments)

    def settings(self, values: Floats) -> Settings:
        return Settings(np.arange(values.shape[1]), values[0].round(9), values[1])


class _Walk:
    """Metropolis steps at one temperature, on a KPI whose percentiles are blurred."""

    def __init__(
        self, space: _Space, values: Floats, weights: Floats, heat: float, rng: np.random.Generator
    ) -> None:
        self._space, self._weights, self._heat, self._rng = space, weights, heat, rng
        self.values = values
        self._kbps = space.kbps(values)
        self._score = self._scored(self._kbps)

    def try_moving(self, cells: list[Ints], users: list[Ints], stride: float) -> None:
        """Move a team's motors at once, and judge each by the users nearest to it."""
        space, rng, tried = self._space, self._rng, self.values.copy()
        for own in cells:
            move = rng.standard_t(3, (2, len(own))) * MOVES[rng.integers(len(MOVES))]
            tried[:, own] += stride * move * (space.high[:, own] - space.low[:, own])
        tried = space.in_range(tried)
        if (tried == self.values).all() or (len(cells) == 1 and not space.fits(tried)):
            return
        tried_kbps, moved = space.kbps(tried), False
        for own, near in zip(cells, users, strict=True):
            values, kbps = self.values.copy(), self._kbps.copy()
            values[:, own], kbps[near] = tried[:, own], tried_kbps[near]
            score = self._scored(kbps)
            if score > self._score * (1 - self._heat * rng.exponential()) and space.fits(values):
                self.values, self._kbps, self._score, moved = values, kbps, score, True
        if moved and len(cells) > 1:  # their effects overlap a little
            self._kbps = space.kbps(self.values)
            self._score = self._scored(self._kbps)

    def _scored(self, kbps: Floats) -> float:
        return float(np.sort(kbps) @ self._weights)


def _moments(simulator: Simulator, rounds: int) -> Iterator[Simulator]:
    """Copies of the simulator, each in the middle of an equal part of the rounds."""
    first, count = max(simulator.round, 0), min(rounds, MOMENTS)
    for part in range(count):
        simulator = deepcopy(simulator, {id(simulator.scenario): simulator.scenario})
        while simulator.round < first + int((part + 0.5) * rounds / count):
            simulator.advance()
        yield simulator


def _rank_weights(users: int, blur: float) -> Floats:
    """What each user, from the slowest up, adds to the blurred user KPI."""
    apart = np.linspace(0.0, 1.0, users) - kpi.EDGE_AND_MEDIAN[:, None]
    bands = np.exp(-0.5 * (apart / np.maximum([[blur], [3 * blur]], 0.5 / users)) ** 2)
    return kpi.blend(*(bands / bands.sum(axis=1, keepdims=True)))


def _teams(space: _Space, rng: np.random.Generator) -> Iterator[tuple[list[Ints], list[Ints]]]:
    """Groups of motors that lie far apart: each motor's cells, and the users nearest to it."""
    network, free = space.network, space.free
    middles_m = sector_middles_m(network.cells, network.wrap_m)
    apart_m = APART_SPACINGS * site_spacing_m(network.cells, network.wrap_m)
    images = KDTree((network.wrap_m[:, None] + middles_m).reshape(-1, 2))
    waiting = rng.permutation(np.unique(network.motor[free])).tolist()
    while waiting:
        team: list[int] = []
        later: list[int] = []
        near = np.zeros(len(free), dtype=bool)
        for motor in waiting:
            (later if near[motor] else team).append(motor)
            if not near[motor]:
                around = images.query_ball_point(middles_m[motor], apart_m[motor])
                near[np.array(around) % len(free)] = True
        _, nearest = KDTree(middles_m[team]).query(space.users_m)
        yield (
            [np.flatnonzero(network.motor == motor) for motor in team],
            [np.flatnonzero(nearest == member) for member in range(len(team))],
        )
        waiting = later
