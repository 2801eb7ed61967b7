"""Every method on every seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import Scenario
from son_agent.controllers import Controllers
from son_core.columns import Floats
from son_core.controllers import check_controller
from son_core.network import Network
from son_lab.compare.methods import Method
from son_lab.compare.statistics import Interval, change_pct
from son_lab.compare.trial import Job, Trial, play
from son_lab.compare.workers import Each, in_turn


@dataclass(frozen=True, eq=False)
class Entry:
    """One method's trials, seed by seed."""

    method: Method
    trials: list[Trial]

    @property
    def label(self) -> str:
        return self.method.label

    def result(self, measure: str) -> Floats:
        return np.array([trial.result[measure] for trial in self.trials])

    def reference(self, measure: str) -> Floats:
        return np.array([trial.reference[measure] for trial in self.trials])

    def change_pct(self, measure: str) -> Interval:
        return change_pct(self.result(measure), self.reference(measure))


@dataclass(frozen=True, eq=False)
class Comparison:
    scenario: Scenario
    network: Network  # of the first seed
    seeds: Sequence[int]
    rounds: int
    entries: list[Entry]

    def reference(self, measure: str) -> Floats:
        """It is played on the same users whatever the method, so any entry has it."""
        return self.entries[0].reference(measure)


def compare(
    scenario: Scenario,
    methods: Sequence[Method],
    seeds: Sequence[int],
    rounds: int | None = None,
    each: Each = in_turn,
) -> Comparison:
    """The result does not depend on where `each` runs the trials."""
    rounds = rounds or scenario.rounds
    network = build_simulator(scenario, seeds[0], rounds).network
    for method in methods:
        if not method.search:  # find wrong options now, not an hour in
            with method.installed():
                check_controller(method.controller, network)
                Controllers(network, method.control(seeds[0]))
    jobs = [Job(scenario, m, seed, rounds, seed == seeds[0]) for seed in seeds for m in methods]
    trials = each(play, jobs)
    entries = [Entry(method, trials[n :: len(methods)]) for n, method in enumerate(methods)]
    return Comparison(scenario, network, seeds, rounds, entries)
