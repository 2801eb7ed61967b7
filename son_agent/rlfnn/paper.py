"""`rlfnn-paper`, the method as published: every sector moves and learns in every round."""

from dataclasses import dataclass

import numpy as np

from son_agent.rlfnn.hyperparameters import Learning, overridden
from son_agent.rlfnn.learner import Learner, Lessons
from son_agent.rlfnn.reasons import rule_reasons
from son_agent.rlfnn.scales import POWER, TILT, Geometry
from son_agent.rlfnn.senses import Senses
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.controllers import PAPER, check_controller
from son_core.learning import Contribution, Model, View, Wishes
from son_core.limits import CellRules
from son_core.messages import Control
from son_core.network import Network


@dataclass(frozen=True, eq=False)
class _Step(Columns):
    """What each sector saw and chose in one round. Settings are [sector, (power, tilt)]."""

    cell: Ints
    acting: Bools
    heard: Floats
    jkpi_kbps: Floats
    settings: Floats
    inputs: Floats
    consequent: Ints
    move: Floats  # that it wished for


class PaperTuner:
    def __init__(self, network: Network, control: Control) -> None:
        check_controller(PAPER, network)
        self._network, self._geometry = network, Geometry.of(network)
        self._learner = Learner(overridden(Learning(), PAPER, control.options), control.seed, True)
        self._rules: CellRules | None = None
        self._last: _Step | None = None
        self._last_s = -np.inf
        self._best_kbps = np.ones(len(network.cells))  # y* of eq. 27

    @staticmethod
    def check_options(control: Control) -> None:
        overridden(Learning(), PAPER, control.options)

    def decide(self, view: View) -> Wishes:
        window, cell, model = view.window, view.rules.cell, view.models.get(PAPER)
        if model is None or window.duration_s <= 0 or not len(cell):
            return Wishes.hold(len(cell))
        if view.rules is not self._rules:
            self._rules, self._scales = view.rules, self._geometry.scales(view.rules)
        senses = Senses(self._network, view, self._scales)
        choices = self._learner.choose(model, cell, senses.inputs, window.round)
        target = self._scales.settings(choices.outputs)
        move = target - senses.settings
        moving = senses.acting[:, None] & (np.abs(move) > self._scales.step / 2)
        seen = senses.acting, senses.heard, senses.jkpi_kbps(), senses.settings, senses.inputs
        step = _Step(cell, *seen, choices.consequent, move * moving)
        learned: tuple[Contribution, ...] = ()
        if self._last and 0 < window.time_s - self._last_s < 1.5 * window.duration_s:
            learned = self._learn(model, self._last, step)
        self._last, self._last_s = step, window.time_s
        wished = np.where(moving, target, np.nan)
        reasons = rule_reasons(senses.inputs, step.move)
        return Wishes(wished[:, TILT], wished[:, POWER], reasons, learned)

    def _learn(self, model: Model, last: _Step, now: _Step) -> tuple[Contribution, ...]:
        if last.cell is not now.cell:
            last = last.take(np.minimum(last.cell.searchsorted(now.cell), len(last) - 1))
        applied = self._share_applied(last.move, now.settings - last.settings)
        learns = (applied > 0) & last.acting & now.acting & (last.cell == now.cell)
        learns &= (last.heard == now.heard).all(axis=1)
        if not learns.any():
            return ()
        best_kbps = np.maximum(self._best_kbps[now.cell], now.jkpi_kbps * learns)
        self._best_kbps[now.cell] = best_kbps
        reward = np.clip((now.jkpi_kbps - last.jkpi_kbps) / 1e3, -1, 1)  # eq. 21
        error = (1 - now.jkpi_kbps / best_kbps)[:, None].repeat(2, axis=1)
        lessons = Lessons(
            now.cell, last.inputs, last.consequent, now.inputs, reward, error, applied
        )
        return (self._learner.learn(model, lessons if learns.all() else lessons.take(learns)),)

    def _share_applied(self, wished: Floats, moved: Floats) -> Floats:
        """How much of each wish was read back: 0 if none, or if something else moved it."""
        slack, unit = self._scales.step / 2 + SAME_WITHIN, self._scales.unit
        ours = (moved >= np.minimum(wished, 0) - slack) & (moved <= np.maximum(wished, 0) + slack)
        asked = np.abs(wished / unit).sum(axis=1)
        done = (np.abs(moved / unit) * (np.abs(moved) > SAME_WITHIN)).sum(axis=1)
        share = np.where(asked > done, done / np.maximum(asked, 1e-9), 1.0)
        return np.asarray(share * ours.all(axis=1))
