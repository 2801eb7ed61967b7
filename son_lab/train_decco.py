"""Train DECCO's policy with REINFORCE."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from simulator.scenario import Scenario
from son_core import policy
from son_core.columns import Floats
from son_core.decco import DECCO
from son_core.learning import Model
from son_lab.decco_episodes import EPISODES, Delivered, RecordedSector

Progress = Callable[[], None]


class Recipe(BaseModel):
    """`paper` is the published method. `rich` made the shipped policy, and takes η as an input."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: Literal["paper", "rich"] = "rich"
    seed: int = Field(100, ge=0)  # of the first drop
    drops: int | None = Field(None, ge=1, le=200)
    iterations: int = Field(1000, ge=1, le=1_000_000)
    eta: float = Field(0.5, ge=0, le=1)
    learning_rate: float | None = Field(None, gt=0, le=1)

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + (self.drops or {"paper": 4, "rich": 24}[self.method]))

    @property
    def step(self) -> float:
        return self.learning_rate or {"paper": 0.01, "rich": 0.001}[self.method]

    @property
    def work(self) -> int:
        """How many times training reports progress."""
        return len(self.seeds) + self.iterations


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    about: dict[str, Any]
    rewards: Floats  # each iteration's mean


def train_decco(
    scenarios: Sequence[Scenario], recipe: Recipe, on_iteration: Progress | None = None
) -> Trained:
    """Drops come from the scenarios in turn. `on_iteration` is called `recipe.work` times."""
    report = on_iteration or (lambda: None)
    recorded, delivered = [], []
    for scenario, seed in zip(cycle(scenarios), recipe.seeds):
        if recipe.method == "paper":
            recorded += RecordedSector.of_drop(scenario, seed)
        else:
            delivered.append(Delivered.of_drop(scenario, seed))
        report()
    if recipe.method == "paper":
        values, rewards = as_published(recorded, recipe, report)
    else:
        values, rewards = on_delivered(Delivered.concat(delivered), recipe, report)
    about = recipe.model_dump() | {
        "scenarios": [scenario.name for scenario in scenarios],
        "drops": len(recipe.seeds),
        "learning_rate": recipe.step,
    }
    return Trained(Model(DECCO, 0, values.round(5)), about, rewards)


def as_published(
    sectors: Sequence[RecordedSector], recipe: Recipe, report: Progress = lambda: None
) -> tuple[Floats, Floats]:
    """The paper's algorithm 1: a policy's values, and each iteration's mean reward."""
    rng, rewards = np.random.default_rng(recipe.seed), []
    values = policy.blank_values(policy.PAPER_INPUTS, rng)
    chooser = policy.Policy(values)
    for _ in range(recipe.iterations):
        batch = sectors[int(rng.integers(len(sectors)))].episodes(chooser, recipe.eta, rng)
        gradient = chooser.gradient(batch.states, batch.actions, batch.advantage)
        values += recipe.step * gradient / EPISODES
        rewards.append(batch.reward)
        report()
    return values, np.array(rewards)


def on_delivered(
    delivered: Delivered, recipe: Recipe, report: Progress = lambda: None
) -> tuple[Floats, Floats]:
    """The same gradient on the size of the reward, followed with Adam and a falling step."""
    rng, rewards = np.random.default_rng(recipe.seed), []
    values = policy.blank_values(policy.RICH_INPUTS, rng)
    chooser = policy.Policy(values)
    mean, square = np.zeros((2, len(values)))
    for done in range(recipe.iterations):
        batch = delivered.episodes(chooser, rng)
        gradient = chooser.gradient(batch.states, batch.actions, batch.advantage)
        mean += max(0.1, 1 / (done + 1)) * (gradient - mean)
        square += max(0.001, 1 / (done + 1)) * (gradient**2 - square)
        values += recipe.step * (1 - done / recipe.iterations) * mean / (np.sqrt(square) + 1e-8)
        rewards.append(batch.reward)
        report()
    return values, np.array(rewards)
