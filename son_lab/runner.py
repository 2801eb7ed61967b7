"""One run of one controller on one scenario, in this process."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import Scenario
from simulator.simulator import Simulator
from son_core.changes import SAME_WITHIN, Settings
from son_core.columns import Floats
from son_core.controllers import check_controller
from son_core.errors import InputError
from son_core.learning import Model
from son_core.messages import Control
from son_lab.system import System


@dataclass(frozen=True, eq=False)
class Run:
    result: dict[str, float]  # means over the last quarter of the rounds
    reference: dict[str, float]  # the same, for the reference settings on the same users
    trace: dict[str, Floats]  # the simulator's figures, round by round
    tilt_deg: Floats  # [round, cell]: the settings in force
    power_dbm: Floats
    models: dict[str, Model]
    simulator: Simulator
    against_start: Floats  # [round]: the user KPI over what the starting settings gave those users

    @property
    def start(self) -> dict[str, float]:
        return {name: float(values[0]) for name, values in self.trace.items()}

    @property
    def cost(self) -> dict[str, float]:
        """What it took to get there."""
        return {
            "rounds": len(self.against_start),
            "tilt_moves": int((np.abs(np.diff(self.tilt_deg, axis=0)) > SAME_WITHIN).sum()),
            "power_moves": int((np.abs(np.diff(self.power_dbm, axis=0)) > SAME_WITHIN).sum()),
            "worst_dip_pct": float(100 * (1 - self.against_start.min())),
        }


def run(
    scenario: Scenario,
    control: Control,
    rounds: int | None = None,
    agents: int = 1,
    models: Iterable[Model] | None = None,
    on_round: Callable[[System], None] | None = None,
) -> Run:
    """`models` replace the shipped ones. The result does not depend on `agents`."""
    check_controller(control.controller)
    rounds = rounds or scenario.rounds
    simulator = build_simulator(scenario, control.seed, rounds, control.scheduler)
    system = System(simulator, control, agents, models or ())
    figures, settings, against_start = [], [], []
    for number in range(rounds):
        if number == rounds - max(rounds // 4, 1):
            simulator.start_scoring()
        settings.append(simulator.read_back())
        system.step()
        if system.notices:
            # No message is lost here, so a notice means that the result would mislead.
            event, detail = system.notices[0]
            raise InputError(f"{control.controller}, round {number}: {event}: {detail}")
        figures.append(simulator.figures())
        against_start.append(_against_start(simulator, settings[-1], settings[0]))
        if on_round:
            on_round(system)
    result, reference = simulator.scores()
    return Run(
        result,
        reference,
        {name: np.array([each[name] for each in figures]) for name in figures[0]},
        np.array([each.tilt_deg for each in settings]),
        np.array([each.power_dbm for each in settings]),
        system.central.models,
        simulator,
        np.array(against_start),
    )


def _against_start(simulator: Simulator, now: Settings, start: Settings) -> float:
    """On the same users, so that neither the busy hour nor an outage counts as a dip."""
    if np.array_equal([now.tilt_deg, now.power_dbm], [start.tilt_deg, start.power_dbm]):
        return 1.0
    start_kbps = simulator.figures_at(start.tilt_deg, start.power_dbm)["user_kpi_kbps"]
    # A massive-MIMO round cannot be played again, so there both come from the wide-beam model.
    mimo = simulator.scenario.mimo
    figures = simulator.figures_at(now.tilt_deg, now.power_dbm) if mimo else simulator.figures()
    return figures["user_kpi_kbps"] / start_kbps if start_kbps > 0 else 1.0
