"""From a scenario to the simulator that plays it."""

from simulator.mimo.simulator import MimoSimulator
from simulator.scenario import Scenario
from simulator.simulator import MIDNIGHT_S, Simulator
from son_core.errors import InputError


def build_simulator(
    scenario: Scenario,
    seed: int,
    rounds: int,
    scheduler: str = "",
    start_time_s: float = MIDNIGHT_S,
) -> Simulator:
    """`rounds` only places events given as a share of the run: a simulator never ends."""
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    if scenario.mimo:
        return MimoSimulator(scenario, seed, rounds, scheduler, start_time_s)
    if scheduler:
        raise InputError(
            f"{scenario.source}: the scheduler {scheduler!r} needs a massive-MIMO scenario, "
            "such as mimo"
        )
    return Simulator(scenario, seed, rounds, start_time_s)
