"""The controllers that run in an agent, and what becomes of their wishes."""

from dataclasses import dataclass

import numpy as np

from son_agent.guard import check_scheduling
from son_core.changes import SAME_WITHIN, Proposals
from son_core.columns import Floats
from son_core.controllers import FIXED, tuners
from son_core.learning import Contribution, SchedulerTuner, Tuner, View, Wishes
from son_core.limits import POWER_RESOLUTION_DB, Limits, fit, per_motor
from son_core.messages import Control
from son_core.mimo import Scheduling
from son_core.network import Capabilities, Network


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
        if self.control.controller != FIXED:  # under the planner too, a cell steps into its range
            hold = Wishes.hold(len(view.rules))
            wishes = hold if self._tuner is None else self._tuner.decide(view)
            wishes = _into_range(wishes, view, limits, self.network.capabilities)
            proposals, contributions = _proposals(wishes, view, limits), wishes.contributions
        if self._scheduler_tuner is not None:
            wanted, learned = self._scheduler_tuner.decide(view)
            scheduling = check_scheduling(wanted, view.rules)
            contributions += learned
        return Decision(proposals, scheduling, contributions)


def _into_range(wishes: Wishes, view: View, limits: Limits, can: Capabilities) -> Wishes:
    """A cell outside its range steps towards it, in place of whatever its controller wished."""
    now, rules = view.window.measurements, view.rules
    turn_deg = _way_in(now.tilt_deg, rules.tilt_min_deg, rules.tilt_max_deg) * can.sets_tilt
    rise_db = _way_in(now.power_dbm, rules.power_min_dbm, rules.power_max_dbm) * can.sets_power
    if not (turn_deg.any() or rise_db.any()):
        return wishes
    # A motor turns as far as its furthest cell needs. `fit` holds it if another must not follow.
    motor_turn_deg = per_motor(np.maximum, turn_deg.clip(min=0), rules)
    motor_turn_deg += per_motor(np.minimum, turn_deg.clip(max=0), rules)
    step_deg = per_motor(np.maximum, rules.tilt_step_deg, rules)
    wanted_deg = now.tilt_deg + _whole_steps(motor_turn_deg, step_deg)
    wanted_dbm = now.power_dbm + _whole_steps(rise_db, POWER_RESOLUTION_DB)
    tilt_deg, power_dbm = fit(
        rules, limits, (now.tilt_deg, now.power_dbm), (wanted_deg, wanted_dbm)
    )
    turns, rises = np.abs(tilt_deg - now.tilt_deg) > 0, np.abs(power_dbm - now.power_dbm) > 0
    outside = turns & (turn_deg != 0)
    reasons = {
        "Its tilt and power are outside the allowed range: step into range": outside & rises,
        "Its tilt is outside the allowed range: step into range": outside,
        "Its power is outside the allowed range: step into range": rises,
        "A cell on its tilt motor is outside the allowed range: step into range": turns,
    }
    return Wishes(
        np.select([turns, rises], [tilt_deg, np.nan], wishes.tilt_deg),
        np.where(turns | rises, power_dbm, wishes.power_dbm),
        np.select(list(reasons.values()), list(reasons), wishes.reason),
        wishes.contributions,
    )


def _way_in(setting: Floats, low: Floats, high: Floats) -> Floats:
    """The move to the nearer end of the range; 0 inside it, or if the setting is unknown."""
    move = setting.clip(low, high) - setting
    return np.where(np.abs(move) > SAME_WITHIN, move, 0.0)


def _whole_steps(move: Floats, step: Floats | float) -> Floats:
    """Round away from zero, so that the move does not stop just short of the range."""
    return np.asarray(np.sign(move) * np.ceil((np.abs(move) - SAME_WITHIN) / step) * step)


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
