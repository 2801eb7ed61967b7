"""A well-tuned start, from which a controller has little to gain and much to lose."""

from simulator.build import build_simulator
from simulator.scenario import Scenario
from son_core.changes import Settings
from son_lab.rehearsal.conditions import Conditions
from son_lab.rehearsal.scenario import at_real_pace
from son_lab.search import full_knowledge

ROUNDS = 24  # hours, of which the search weighs a few


def well_tuned(scenario: Scenario, seed: int, effort: float = 1.0) -> Settings:
    """The best settings that a search finds with that seed's truth. Time grows with `effort`."""
    hourly = at_real_pace(scenario, Conditions(days=1, history_days=0)).changed(outages=[])
    simulator = build_simulator(hourly, seed, ROUNDS)
    return full_knowledge(simulator, rounds=ROUNDS, effort=effort, seed=seed)
