"""Several massive-MIMO schedulers side by side, on one drop and the same fading.

There are no agents here, and tilts and powers stay as they start. Channels are made once for all,
which is what makes tuning and training affordable. Each rival gets what `son run` would give it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from simulator.mimo.played import Played
from simulator.mimo.schedulers import SCHEDULERS, Scheduler
from simulator.mimo.sectors import Sectors
from simulator.mimo.simulator import MimoSimulator
from simulator.scenario import Scenario
from son_core import policy
from son_core.columns import Floats
from son_core.errors import InputError
from son_core.mimo import SectorEfficiency


@dataclass(frozen=True, eq=False)
class Rival:
    scheduler: Scheduler = SCHEDULERS["fo"]
    settings: Mapping[str, object] = field(default_factory=dict)  # of the radios, as in [mimo]
    policy: Floats | None = None  # a DECCO model's values; it takes its likeliest action
    eta: float = 0.5


@dataclass(frozen=True, eq=False)
class Outcome:
    played: Played  # the scored rounds
    reports: list[SectorEfficiency]  # one for each of them


def drop_of(scenario: Scenario, seed: int) -> MimoSimulator:
    if not scenario.mimo:
        raise InputError(f"{scenario.source}: DECCO needs a massive-MIMO scenario, such as mimo")
    return MimoSimulator(scenario, seed, scenario.rounds)


def play_rivals(
    drop: MimoSimulator, rivals: Sequence[Rival], rounds: int, scored: int
) -> list[Outcome]:
    """The outcome of the last `scored` rounds, for each rival."""
    world = drop.world
    radios = [
        Sectors(world.table.model_copy(update=rival.settings), rival.scheduler, world.start)
        for rival in rivals
    ]
    played: list[list[Played]] = []
    reports: list[list[SectorEfficiency]] = []
    for round_ in range(rounds):
        played.append(world.play(radios, world.start, round_))
        reports.append([sectors.efficiency() for sectors in radios])
        for rival, sectors, seen in zip(rivals, radios, reports[-1], strict=True):
            sectors.coordinate(drop.network.neighbours)
            if rival.policy is not None:
                known = np.isfinite(seen.case)
                states = policy.state(seen, rival.eta)[known]
                action = policy.Policy(rival.policy).probabilities(states).argmax(axis=1)
                sectors.sinr_min_db[known] = policy.ACTION_SINR_DB[action]
                sectors.gauss_ratio[known] = policy.ACTION_RATIO[action]
    return [
        Outcome(
            Played.pooled([each[index] for each in played[-scored:]]),
            [each[index] for each in reports[-scored:]],
        )
        for index in range(len(rivals))
    ]
