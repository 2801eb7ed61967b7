"""The simulator as a process, behind the Radio service."""

import time
from math import inf

from pydantic import Field

from simulator.build import build_simulator
from simulator.scenario import Scenario
from son_wire.process import serve_radio, start_observing
from son_wire.radio import Pace
from son_wire.settings import RadioSettings


class SimulatorSettings(RadioSettings):
    scenario: str = "hotspots"
    scheduler: str = ""
    seed: int = Field(default=0, ge=0)
    period_s: float = Field(default=0.2, ge=0, allow_inf_nan=False)  # least time between rounds
    lockstep: bool = True  # otherwise by the clock: a round every period, whoever has answered
    rounds: int | None = Field(default=None, ge=1)  # stop measuring after this many
    start_time_s: float | None = None  # the network's clock; now by default


def serve(settings: SimulatorSettings, scenario: Scenario) -> None:
    """Until SIGINT or SIGTERM."""
    start_observing("simulator", settings)
    # An endless run places "the run's midpoint" at 30 s.
    rounds = settings.rounds or round(60.0 / max(settings.period_s, 0.05))
    start_time_s = time.time() if settings.start_time_s is None else settings.start_time_s
    simulator = build_simulator(scenario, settings.seed, rounds, settings.scheduler, start_time_s)
    pace = Pace(settings.period_s, settings.deadline_s, settings.lockstep, settings.rounds or inf)
    serve_radio(simulator, settings, pace)
