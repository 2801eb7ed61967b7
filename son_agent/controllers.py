"""The controllers that run in an agent, and what becomes of their wishes."""

from dataclasses import dataclass

import numpy as np

from son_agent.guard import check_scheduling
from son_core.changes import Proposals
from son_core.controllers import tuners
from son_core.learning import Contribution, SchedulerTuner, Tuner, View, Wishes
from son_core.limits import Limits, fit
from son_core.messages import Control
from son_core.mimo import Scheduling
from son_core.network import Network


@dataclass(frozen=True)
class Decision:
    proposals: Proposals | None = None
    scheduling: Scheduling | None = None
    contributions: tuple[Contribution, ...] = ()


class Controllers:
    """At most one for tilt and power, and DECCO beside it on a massive-MIMO network."""

    def __init__(self, network: Network, control: Control) -> None:
        self.network, self.control = network, control
        entry = tuners().get(control.controller)
        self._tuner: Tuner | None = entry.load()(network, control) if entry else None
        self._scheduler_tuner: SchedulerTuner | None = None
        if network.capabilities.has_mimo:
            from son_agent.decco.tuner import DeccoTuner

            self._scheduler_tuner = DeccoTuner(network, control)

    @property
    def need_neighbours(self) -> bool:
        return self._tuner is not None or self._scheduler_tuner is not None

    def decide(self, view: View, limits: Limits) -> Decision:
        proposals, scheduling = None, None
        contributions: tuple[Contribution, ...] = ()
        if self._tuner is not None:
            wishes = self._tuner.decide(view)
            proposals, contributions = _proposals(wishes, view, limits), wishes.contributions
        if self._scheduler_tuner is not None:
            wanted, learned = self._scheduler_tuner.decide(view)
            scheduling = check_scheduling(wanted, view.rules)
            contributions += learned
        return Decision(proposals, scheduling, contributions)


def _proposals(wishes: Wishes, view: View, limits: Limits) -> Proposals | None:
    now = view.window.measurements
    tilt_deg, power_dbm = fit(
        view.rules,
        limits,
        (now.tilt_deg, now.power_dbm),
        (np.where(now.on_air, wishes.tilt_deg, np.nan), wishes.power_dbm),
    )
    moves = np.abs(tilt_deg - now.tilt_deg) + np.abs(power_dbm - now.power_dbm) > 0
    no_forecast = np.full(len(now), np.nan)
    proposals = Proposals(
        now.cell, tilt_deg, power_dbm, now.tilt_deg, now.power_dbm, wishes.reason, no_forecast
    )
    return proposals.take(moves & now.on_air) or None
