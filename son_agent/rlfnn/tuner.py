"""One round of RL-FNN for an agent's sectors: learn from the last step, then choose the next."""

from dataclasses import dataclass

import numpy as np

from son_agent.rlfnn import layers
from son_agent.rlfnn.hyperparameters import hyperparameters
from son_agent.rlfnn.scales import Scales, tilt_scales_deg
from son_agent.rlfnn.senses import sense
from son_core import fuzzy
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.errors import InputError
from son_core.learning import Contribution, Model, View, Wishes, to_fixed_point
from son_core.limits import CellRules
from son_core.messages import Control
from son_core.network import Network

_FIRST_Q = np.arange(0, fuzzy.Q_SIZE, fuzzy.CONSEQUENT_COUNT)  # of each rule
_RULE_KEYS = np.arange(fuzzy.RULE_COUNT, dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class Step(Columns):
    """What each sector saw and chose in one round. Settings are [sector, (power, tilt)]."""

    cell: Ints
    acting: Bools
    heard: Bools
    score: Floats
    settings: Floats
    inputs: Floats
    firing: Floats
    consequent: Ints
    move: Floats  # that it wished for


class RlfnnTuner:
    """The `rlfnn` and `rlfnn-paper` controllers."""

    def __init__(self, network: Network, control: Control) -> None:
        self._network, self._name, self._seed = network, control.controller, control.seed
        self._hyper = hyper = hyperparameters(control.controller, control.options)
        self._as_published = control.controller == "rlfnn-paper"
        if self._as_published and not network.capabilities.simulated:
            raise InputError("rlfnn-paper tries settings at random, so it runs only in simulation")
        if not network.capabilities.has_kpis:
            raise InputError(f"{self._name} needs cell KPIs, and {network.name} reports none")
        self._tilt_scales_deg = tilt_scales_deg(network)
        self._dead_band = np.array([hyper.power_dead_band_db, hyper.tilt_dead_band_deg])
        self._rules: CellRules | None = None
        self._last: Step | None = None
        self._last_s = -np.inf
        self._best_score = np.zeros(len(network.cells))
        self._private: dict[int, Floats] = {}  # each sector's values, with averaging off

    def decide(self, view: View) -> Wishes:
        window, cell = view.window, view.rules.cell
        model = view.models.get(self._name)
        if model is None or window.duration_s <= 0 or not len(cell):
            return Wishes(*np.full((2, len(cell)), np.nan), np.full(len(cell), ""))
        if view.rules is not self._rules:
            self._rules, self._scales = view.rules, Scales.of(self._tilt_scales_deg, view.rules)
        scales, senses = self._scales, sense(self._network, view)

        settings = np.empty((len(cell), 2))
        settings[:, 0], settings[:, 1] = window.measurements.power_dbm, window.measurements.tilt_deg
        read = np.isfinite(settings).all(axis=1)
        acting = senses.known & view.rules.tuned & read
        settings = np.where(read[:, None], settings, scales.medium)
        inputs = np.concatenate([(settings - scales.medium) / scales.unit, senses.gaps], axis=1)

        values = self._values(model, cell)
        q, memberships = fuzzy.split(values)
        firing = layers.fire(inputs, memberships)
        consequent = self._choose(q, model.version, window.round, cell)
        outputs = layers.defuzzify(layers.conclude(firing, consequent), memberships)
        target = np.minimum(
            np.maximum(scales.medium + scales.unit * outputs, scales.low), scales.high
        )
        move = target - settings
        moving = acting[:, None] & (np.abs(move) > np.maximum(self._dead_band, scales.step / 2))

        if self._as_published:
            score = senses.jkpi_kbps
        else:
            power_share = np.exp((settings[:, 0] - scales.high[:, 0]) * (np.log(10) / 10))
            score = senses.log_score - self._hyper.power_price * power_share
        step = Step(
            cell, acting, senses.heard, score, settings, inputs, firing, consequent, move * moving
        )
        contributions: tuple[Contribution, ...] = ()
        if self._last and 0 < window.time_s - self._last_s < 1.5 * window.duration_s:
            contributions = self._learn(model, values, self._last, step)
        self._last, self._last_s = step, window.time_s

        wished = np.where(moving, target, np.nan)
        rule = firing.argmax(axis=1)
        reason = fuzzy.RULE_TEXTS[rule, consequent[np.arange(len(cell)), rule]]
        return Wishes(wished[:, 1], wished[:, 0], reason, contributions)

    def _values(self, model: Model, cell: Ints) -> Floats:
        """[1 or sector, value]"""
        if self._hyper.averaging:
            return model.values[None]
        return np.array([self._private.get(one, model.values) for one in cell.tolist()])

    def _choose(self, q: Floats, version: int, round_: int, cell: Ints) -> Ints:
        """[sector, rule]: ε-greedy consequents (eq. 18)."""
        hyper, greedy = self._hyper, q.argmax(axis=2)
        left = 1 - version / hyper.exploration_rounds if hyper.exploration_rounds else 0.0
        epsilon = hyper.exploration * left * self._network.capabilities.simulated
        if epsilon <= 0:
            return greedy.repeat(len(cell) // len(greedy), axis=0)
        draw = _uniform(self._seed, round_, cell) / epsilon
        return np.where(draw < 1, (draw * fuzzy.CONSEQUENT_COUNT).astype(np.int64), greedy)

    def _learn(
        self, model: Model, values: Floats, last: Step, now: Step
    ) -> tuple[Contribution, ...]:
        hyper, scales = self._hyper, self._scales
        if last.cell is not now.cell:
            last = last.take(np.minimum(last.cell.searchsorted(now.cell), len(last) - 1))
        moved = now.settings - last.settings
        applied = _share_applied(last.move, moved, scales)
        learns = (applied > 0) & last.acting & now.acting & (last.cell == now.cell)
        learns &= (last.heard == now.heard).all(axis=1)
        if not learns.any():
            return ()
        weight = applied * learns
        if self._as_published:
            reward = np.clip((now.score - last.score) / 1e3, -1, 1)
        else:
            reward = np.clip(now.score - last.score, -1, 1)
            weight *= last.move.any(axis=1)

        q, memberships = fuzzy.split(values)
        taken = _FIRST_Q + last.consequent
        rows = np.arange(len(values))[:, None]
        expected = (last.firing * values[rows, taken]).sum(axis=1)  # eq. 22
        ahead = (now.firing * q.max(axis=2)).sum(axis=1)  # eq. 23
        surprise = reward + hyper.discount * ahead - expected  # eq. 24
        q_update = (hyper.q_rate * weight * surprise)[:, None] * last.firing  # eq. 25

        membership_update = np.zeros((len(now), fuzzy.SIZE - fuzzy.Q_SIZE))
        if self._as_published:
            best = np.maximum(self._best_score[now.cell], now.score * learns)
            self._best_score[now.cell] = best
        if hyper.membership_learning and model.version >= hyper.exploration_rounds:
            if self._as_published:
                push = (1 - now.score / np.maximum(best, 1.0))[:, None].repeat(2, axis=1)
            else:
                push = reward[:, None] * np.sign(moved)
            push *= hyper.membership_rate * weight[:, None]
            change = layers.gradient(last.inputs, last.firing, last.consequent, memberships, push)
            change = fuzzy.constrained(memberships + change) - memberships
            membership_update = change.reshape(len(now), -1) * learns[:, None]

        total = np.zeros(fuzzy.SIZE, dtype=np.int64)
        if hyper.averaging:
            np.add.at(total, taken.ravel(), to_fixed_point(q_update).ravel())
            total[fuzzy.Q_SIZE :] = to_fixed_point(membership_update).sum(axis=0)
        else:
            values[rows, taken] += q_update
            values[:, fuzzy.Q_SIZE :] += membership_update
            self._private = dict(zip(now.cell.tolist(), values, strict=True))
        return (Contribution(model.name, model.version, now.cell[learns], total),)


def _share_applied(wished: Floats, moved: Floats, scales: Scales) -> Floats:
    """How much of each sector's wish was read back: 0 if none, or if something else moved it."""
    slack = scales.step / 2 + SAME_WITHIN
    explained = (moved >= np.minimum(wished, 0) - slack) & (moved <= np.maximum(wished, 0) + slack)
    asked = np.abs(wished / scales.unit).sum(axis=1)
    done = (np.abs(moved / scales.unit) * (np.abs(moved) > SAME_WITHIN)).sum(axis=1)
    share = np.where(asked > done, done / np.maximum(asked, 1e-9), 1.0)
    return np.asarray(share * explained.all(axis=1))


def _uniform(seed: int, round_: int, cell: Ints) -> Floats:
    """[sector, rule] numbers in [0, 1) that depend only on the arguments (SplitMix64's mixer)."""
    key = (seed * 0xD1342543DE82EF95 + round_ * 0xA0761D6478BD642F) % 2**64
    counter = cell.astype(np.uint64)[:, None] * np.uint64(fuzzy.RULE_COUNT) + _RULE_KEYS
    bits = counter * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)
