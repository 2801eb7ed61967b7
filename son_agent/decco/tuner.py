"""DECCO in an agent: each round, a pair of thresholds and the users to protect, for each cell."""

from dataclasses import dataclass, field

import numpy as np

from son_core import policy
from son_core.columns import Floats, Ints
from son_core.decco import decco_options, model_names, runs_decco
from son_core.learning import Contribution, Model, View, to_fixed_point
from son_core.messages import Control
from son_core.mimo import (
    PROTECTED_PER_CELL,
    InterferenceTable,
    Scheduling,
    SectorEfficiency,
    users_to_protect,
)
from son_core.network import Network


@dataclass
class _Episode:
    """A sector's steps since it last learned, and the one still waiting for its reward."""

    states: list[Floats] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    waiting: tuple[int, Floats, int] | None = None  # round, state, action


class DeccoTuner:
    """Under any other scheduler it only coordinates interference.

    Sectors go through the network one at a time: a batched product rounds differently with its
    size, and decisions must not depend on how sectors are shared out among agents.
    """

    def __init__(self, network: Network, control: Control) -> None:
        self._network, self._seed = network, control.seed
        self._options = decco_options(control)
        self._names = model_names(control, network) if runs_decco(control, network) else []
        self._learns = self._options.learn and network.capabilities.simulated
        self._episodes: dict[int, _Episode] = {}

    def decide(self, view: View) -> tuple[Scheduling, tuple[Contribution, ...]]:
        cell, mimo = view.rules.cell, view.window.mimo
        action = np.full(len(cell), -1)
        contributions: tuple[Contribution, ...] = ()
        if mimo and self._names:
            seen = mimo.efficiency.take(np.isin(mimo.efficiency.cell, cell[view.rules.tuned]))
            action[cell.searchsorted(seen.cell)] = self._act(seen, view)
            if view.window.round % policy.EPISODE_STEPS == 0:
                contributions = self._learn(view)
        sinr_min_db = np.where(action < 0, np.nan, policy.ACTION_SINR_DB[action])
        gauss_ratio = np.where(action < 0, np.nan, policy.ACTION_RATIO[action])
        return Scheduling(cell, sinr_min_db, gauss_ratio, self._protect(view)), contributions

    def _protect(self, view: View) -> Ints:
        own = view.window.mimo.interference if view.window.mimo else None
        tables = [table for table in (own, view.interference) if table]
        if not tables:
            return np.full((len(view.rules), PROTECTED_PER_CELL), -1)
        # Rows from further away would arrive only when both cells happen to share an agent.
        table = InterferenceTable.concat(tables).among(self._network.neighbours)
        return users_to_protect(table, view.rules.cell, self._options.delta)

    def _act(self, seen: SectorEfficiency, view: View) -> list[int]:
        """Each sector's action, or -1 to hold."""
        round_ = view.window.round
        states = policy.state(seen, self._options.eta)
        policies = {name: policy.Policy(model.values) for name, model in self._models(view).items()}
        actions = []
        for row, cell in enumerate(seen.cell.tolist()):
            chooser, state = policies.get(self._names[cell]), states[row]
            if chooser is None or not np.isfinite(state[: chooser.inputs]).all():
                actions.append(-1)
                continue
            probabilities = chooser.probabilities(state[None])[0]
            if not self._learns:
                actions.append(int(probabilities.argmax()))
                continue
            uniform = np.random.default_rng([self._seed, round_, cell]).random(())
            actions.append(int(policy.sample(probabilities, uniform)))
            episode = self._episodes.setdefault(cell, _Episode())
            self._reward(episode, round_, state, (seen.sinr_min_db[row], seen.gauss_ratio[row]))
            episode.waiting = round_, state, actions[-1]
        return actions

    def _reward(
        self, episode: _Episode, round_: int, state: Floats, in_force: tuple[float, float]
    ) -> None:
        """Keep the last step, if it was the round before and the radio really used its pair."""
        if not episode.waiting:
            return
        then, before, action = episode.waiting
        asked = policy.ACTION_SINR_DB[action], policy.ACTION_RATIO[action]
        if then == round_ - 1 and asked == in_force:
            episode.states.append(before)
            episode.actions.append(action)
            episode.rewards.append(float(policy.reward(before, state, self._options.eta)))

    def _learn(self, view: View) -> tuple[Contribution, ...]:
        """One REINFORCE step from each sector's episode, summed by learning group."""
        ended = {
            cell: self._episodes[cell]
            for cell in view.rules.cell.tolist()
            if cell in self._episodes
        }
        self._episodes = {cell: _Episode(waiting=old.waiting) for cell, old in ended.items()}
        contributions = []
        for name, model in self._models(view).items():
            cells = [c for c, old in ended.items() if self._names[c] == name and old.rewards]
            if cells:
                total = np.sum([self._update(model, ended[cell]) for cell in cells], axis=0)
                contributions.append(Contribution(name, model.version, np.array(cells), total))
        return tuple(contributions)

    def _update(self, model: Model, episode: _Episode) -> Ints:
        # A live sector has no parallel episodes to average, so its mean reward is the baseline.
        advantage = policy.returns(np.array(episode.rewards) - np.mean(episode.rewards))
        steps = np.array(episode.states), np.array(episode.actions), advantage
        gradient = policy.Policy(model.values).gradient(*steps)
        return to_fixed_point(self._options.learning_rate * gradient / policy.EPISODE_STEPS)

    def _models(self, view: View) -> dict[str, Model]:
        names = sorted({self._names[cell] for cell in view.rules.cell.tolist()})
        return {name: view.models[name] for name in names if name in view.models}
