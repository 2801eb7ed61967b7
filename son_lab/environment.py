"""The simulator as a PettingZoo parallel environment, with an agent for each cell."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray
from pettingzoo import ParallelEnv

from simulator.build import build_simulator
from simulator.scenario import Scenario, load_scenario
from son_core.changes import Changes
from son_core.columns import Floats
from son_core.errors import InputError
from son_core.kpi import blend, histogram_percentiles_kbps, neighbour_mean, watts
from son_core.limits import PROFILES, CellRules, fit
from son_core.measurements import Window

COUNTERS = ("tilt_deg", "power_dbm", "users", "load", "edge_kbps", "median_kbps")
# A figure that is not reported reads 0, and `serving` or `neighbours_serving` says so.
OBSERVATION = (
    *COUNTERS,
    "serving",
    *(f"neighbours_{name}" for name in COUNTERS),
    "neighbours_serving",
)
STEP = PROFILES["simulation"]
LARGEST = float(np.finfo(np.float32).max)

Observations = dict[str, NDArray[np.float32]]
Infos = dict[str, dict[str, Any]]


class SonEnv(ParallelEnv):  # type: ignore[misc]
    """Agents see counters, and act by moves of (tilt in degrees, power in dB).

    An agent's reward is the user KPI of its own and its neighbours' users in Mbit/s, from their
    throughput histograms, less `price_per_w` for each watt that it transmits.
    """

    metadata: ClassVar = {"name": "son_v0", "render_modes": [], "is_parallelizable": True}
    render_mode = None
    window: Window  # the last round's counters in full, and reports if asked for

    def __init__(
        self,
        scenario: Scenario | str = "hotspots",
        rounds: int | None = None,
        price_per_w: float = 0.0,
        reports: bool = False,
    ) -> None:
        self._scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
        if self._scenario.mimo:
            raise InputError(f"{self._scenario.source}: the environment has no massive MIMO")
        self.max_cycles = (self._scenario.rounds if rounds is None else rounds) - 1
        if self.max_cycles < 1:
            raise InputError("an episode needs at least 2 rounds")
        self._price_per_w, self._reports = price_per_w, reports
        self._build(0)
        self._next_seed = 0
        self.possible_agents: list[str] = self.network.cells.cell_id.tolist()
        self.agents: list[str] = []
        self._row = {agent: row for row, agent in enumerate(self.possible_agents)}
        most = np.array([STEP.max_tilt_step_deg, STEP.max_power_step_db], dtype=np.float32)
        self.action_spaces = {agent: Box(-most, most) for agent in self._row}
        self.observation_spaces = {
            agent: Box(-LARGEST, LARGEST, (len(OBSERVATION),)) for agent in self._row
        }

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """A seed gives the users of `son run --seed`. Without one, the next seed follows."""
        seed = self._next_seed if seed is None else seed
        self._build(seed)
        self._next_seed, self.agents = seed + 1, self.possible_agents.copy()
        self._measure()
        return self._observations(), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Moves are cut to what each cell may do. No action, or NaN, holds the setting."""
        if not self.agents:
            raise InputError("no episode is under way: call reset()")
        moves = np.full((len(self._row), 2), np.nan)
        for agent, action in actions.items():
            if agent not in self._row:
                raise InputError(f"there is no agent {agent!r}")
            if np.shape(action) != (2,):
                raise InputError(f"{agent}: an action is two moves, of tilt and of power")
            moves[self._row[agent]] = action
        moves[~self._simulator.on_air] = np.nan
        settings = self._simulator.read_back()
        now = settings.tilt_deg, settings.power_dbm
        wanted = now[0] + moves[:, 0], now[1] + moves[:, 1]
        self._simulator.apply(Changes(settings.cell, *fit(self._rules, STEP, now, wanted), *now))
        self._measure()

        agents, over = self.agents, self._simulator.round >= self.max_cycles
        self.agents = [] if over else agents
        return (
            self._observations(),
            dict(zip(agents, self._rewards().tolist(), strict=True)),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, over),
            {agent: {} for agent in agents},
        )

    def scores(self) -> dict[str, dict[str, float]]:
        """`result` and `reference`, as from `son run`. The truth is told only after an episode."""
        if self._simulator.round < self.max_cycles:
            raise InputError("scores() needs a finished episode")
        result, reference = self._simulator.scores()
        return {"result": result, "reference": reference}

    def _build(self, seed: int) -> None:
        self._simulator = build_simulator(self._scenario, seed, self.max_cycles + 1)
        self.network = deepcopy(self._simulator.describe())
        self._rules = CellRules.of(self._simulator.describe())

    def _measure(self) -> None:
        rounds = self.max_cycles + 1
        if self._simulator.round + 1 == rounds - max(rounds // 4, 1):
            self._simulator.start_scoring()
        # A copy, because the simulator's own arrays would let a caller set anything.
        self.window = deepcopy(self._simulator.measure(self._reports))

    def _observations(self) -> Observations:
        now, neighbours = self.window.measurements, self.network.neighbours
        own = [np.where(now.on_air, getattr(now, name), np.nan) for name in COUNTERS]
        own.append((now.on_air & (now.users > 0)).astype(float))
        table = np.column_stack([*own, *(neighbour_mean(column, neighbours) for column in own)])
        return dict(zip(self.possible_agents, np.nan_to_num(table).astype(np.float32), strict=True))

    def _rewards(self) -> Floats:
        now, neighbours = self.window.measurements, self.network.neighbours
        around = (now.histogram[neighbours] * (neighbours >= 0)[..., None]).sum(axis=1)
        kpi_kbps = np.nan_to_num(blend(*histogram_percentiles_kbps(now.histogram + around)))
        return kpi_kbps / 1000 - self._price_per_w * watts(now.power_dbm) * now.on_air
