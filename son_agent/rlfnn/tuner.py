"""`rlfnn`: the rules suggest a change, and it must pass one of two tests.

Where counters can show what one change did, it is tried, and undone if users are worse off.
Elsewhere, which includes every real network, it is made only if a forecast expects a gain.
"""

from functools import cached_property
from math import copysign, inf

import numpy as np

from son_agent.rlfnn.expected_gain import ExpectedGain
from son_agent.rlfnn.hyperparameters import Cautious, overridden
from son_agent.rlfnn.learner import Choices, Learner, Lessons
from son_agent.rlfnn.reasons import UNDO, forecast_reasons, rule_reasons
from son_agent.rlfnn.scales import POWER, TILT, Geometry
from son_agent.rlfnn.senses import Senses
from son_agent.rlfnn.trials import Bars, Knob, Trial
from son_agent.rlfnn.turns import FIRST_TURN, QUIET, Turns
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Floats, Ints
from son_core.controllers import check_controller
from son_core.learning import Contribution, Model, View, Wishes
from son_core.limits import PROFILES, CellRules, per_motor
from son_core.messages import Control
from son_core.network import Network

NAME = "rlfnn"
# (power, tilt), in each cell's own units:
LONGEST_MOVE = np.array([2 / 3, 0.5])
EFFECT = np.array([0.35, 1.0])  # of a move on users
# Counters that typically move by this share in a round, with nothing changed, hide what a move did.
NOISY_CHANGE = 0.02
OPEN_COUNTRY = 0.75  # of a cell's beam with no site ahead, for it to be at the network's rim
NOISE_RATE = 0.25
NOISE_MARGIN = 2.0
EARLY = -0.1  # periods by which counters may predate a change


class _Sectors:
    """What stays the same for as long as the agent's cells and their rules do."""

    def __init__(self, rules: CellRules, geometry: Geometry, turns: Turns, hyper: Cautious) -> None:
        self.rules, self.scales = rules, geometry.scales(rules)
        self.row = {cell: row for row, cell in enumerate(rules.cell.tolist())}
        self.shared = bool((rules.motor != rules.cell).any())
        _, first, motor = np.unique(rules.motor, return_index=True, return_inverse=True)
        self.leader: Ints = first[motor]  # the row that speaks for each row's tilt motor
        phase = turns.phase_of_cell[rules.cell]
        self.teams = {one: np.flatnonzero(phase == one) for one in np.unique(phase).tolist()}
        unit, step = self.scales.unit, self.scales.step
        self.dead_band = np.maximum([hyper.power_dead_band_db, hyper.tilt_dead_band_deg], step / 2)
        self.longest = np.maximum(LONGEST_MOVE * unit, step)
        self.hold = Wishes.hold(len(rules))

    def together(self, values: Floats) -> Floats:
        """Each row's mean over the cells on its motor."""
        if not self.shared:
            return values
        ones = np.ones_like(values)
        return per_motor(np.add, values, self.rules) / per_motor(np.add, ones, self.rules)


class _Round(Senses):
    """One round's senses, and the wishes made so far."""

    def __init__(self, network: Network, view: View, sectors: _Sectors) -> None:
        super().__init__(network, view, sectors.scales)
        self.window, self._sectors = view.window, sectors
        if sectors.shared:
            self.acting = sectors.together(self.acting.astype(float)) == 1
        self._moves: dict[tuple[int, int], tuple[float, str]] = {}

    @cached_property
    def judged(self) -> Floats:
        return self._sectors.together(self.scores())

    def wish(self, row: int, setting: int, move: float, reason: str) -> None:
        self._moves[row, setting] = move, reason

    def wishes(self, learned: tuple[Contribution, ...]) -> Wishes:
        sectors = self._sectors
        if not self._moves:
            hold = sectors.hold
            return Wishes(hold.tilt_deg, hold.power_dbm, hold.reason, learned)
        moves = np.full(self.settings.shape, np.nan)
        reasons = np.full(len(moves), "", dtype=object)
        for (row, setting), wish in self._moves.items():
            moves[row, setting], reasons[row] = wish
        if sectors.shared:
            moves[:, TILT] = moves[sectors.leader, TILT]
            reasons = np.where(reasons == "", reasons[sectors.leader], reasons)
        moves += self.settings
        return Wishes(moves[:, TILT], moves[:, POWER], reasons.astype(str), learned)


class RlfnnTuner:
    def __init__(self, network: Network, control: Control) -> None:
        check_controller(NAME, network)
        self._network, self._geometry, self._turns = network, Geometry.of(network), Turns(network)
        self._hyper = overridden(Cautious(), NAME, control.options)
        # Limits that have each change verified are those of a real network, or of its rehearsal.
        self._may_try = (
            network.capabilities.simulated and not PROFILES[network.limits_profile].verify
        )
        # At the rim, the slowest users hang on distant cells, beyond what a trial is judged by.
        facing_out = np.append(self._geometry.openness > OPEN_COUNTRY, False)
        self._at_rim = facing_out[:-1] | facing_out[network.neighbours].any(axis=1)
        self._learner = Learner(self._hyper, control.seed, self._may_try)
        self._expected_gain = ExpectedGain(network)
        self._neighbourhood = (1 + (network.neighbours >= 0).sum(axis=1)).tolist()
        self._sectors: _Sectors | None = None
        self._trials: dict[Knob, Trial] = {}
        self._bars = Bars()
        self._lessons: dict[int, tuple[object, ...]] = {}  # by cell, as rows of `Lessons`
        # How much each cell's scores move from one round to the next with nothing changed.
        self._noise = np.full((len(network.cells), 2), np.nan)
        self._change = np.full(len(network.cells), np.nan)  # likewise, by `typical_change`
        self._quiet: _Round | None = None

    @staticmethod
    def check_options(control: Control) -> None:
        overridden(Cautious(), NAME, control.options)

    def decide(self, view: View) -> Wishes:
        sectors, model = self._sectors, view.models.get(NAME)
        if sectors is None or view.rules is not sectors.rules:
            self._sectors = sectors = _Sectors(view.rules, self._geometry, self._turns, self._hyper)
            self._trials = {k: trial for k, trial in self._trials.items() if k[0] in sectors.row}
        if model is None or view.window.duration_s <= 0 or not sectors.row:
            return sectors.hold
        if not self._may_try:
            now = _Round(self._network, view, sectors)
            self._move_on_forecast(now.acting, model, now, sectors)
            return now.wishes(())
        phase = self._turns.phase(view.window)
        team, cell = sectors.teams.get(phase), sectors.rules.cell
        idle = team is None and phase > FIRST_TURN and not self._trials
        if idle and not self._needs_forecast(cell).any():
            return sectors.hold
        now = _Round(self._network, view, sectors)
        learned: tuple[Contribution, ...] = ()
        if self._quiet:
            self._measure_noise(self._quiet, now, sectors)
        for knob in list(self._trials):
            if not self._follow(knob, now, sectors):
                del self._trials[knob]
        if phase == QUIET:
            self._quiet, learned = now, self._learn(model, now, sectors)
        else:
            self._move_on_forecast(self._needs_forecast(cell) & now.acting, model, now, sectors)
        if team is not None:
            self._take_turn(team, model, now, sectors)
        return now.wishes(learned)

    def _needs_forecast(self, cell: Ints) -> Bools:
        return np.asarray(self._at_rim[cell] | (self._change[cell] > NOISY_CHANGE))

    def _can_judge(self, cell: Ints) -> Bools:
        """Not until two rounds have shown how noisy the counters are."""
        return np.asarray(~self._at_rim[cell] & (self._change[cell] <= NOISY_CHANGE))

    def _suggest(
        self, rows: Ints, model: Model, now: _Round, sectors: _Sectors
    ) -> tuple[Choices, Floats]:
        """What the rules choose for these rows, and the [row, (power, tilt)] moves to get there."""
        cells = sectors.rules.cell[rows]
        choices = self._learner.choose(model, cells, now.inputs[rows], now.window.round)
        outputs = now.inputs[:, :2].copy()
        outputs[rows] = choices.outputs
        moves = sectors.scales.settings(outputs) - now.settings
        moves[:, TILT] = sectors.together(moves[:, TILT])
        return choices, moves[rows]

    def _move_on_forecast(
        self, acting: Bools, model: Model, now: _Round, sectors: _Sectors
    ) -> None:
        """Wish for every step that both the rules and the forecast favour, without taking turns."""
        if not len(rows := np.flatnonzero(acting)):
            return
        _, suggested = self._suggest(rows, model, now, sectors)
        steps = np.zeros_like(now.settings)
        steps[rows, TILT], steps[rows, POWER] = self._expected_gain.steps(
            sectors.rules.cell[rows], now.cells
        )
        steps[rows] *= suggested * np.sign(steps[rows]) > sectors.dead_band[rows]
        # A motor turns only if that suits all of its cells.
        steps[:, TILT] *= sectors.together(steps[:, TILT]) == steps[:, TILT]
        steps = np.sign(steps) * np.maximum(np.abs(steps), sectors.scales.step)
        reasons = forecast_reasons(steps)
        for row, setting in np.argwhere(steps).tolist():
            now.wish(row, setting, steps.item(row, setting), reasons[row])

    def _take_turn(self, team: Ints, model: Model, now: _Round, sectors: _Sectors) -> None:
        cells = sectors.rules.cell[team]
        choices, moves = self._suggest(team, model, now, sectors)
        moves[:, TILT] *= sectors.leader[team] == team
        size = np.abs(moves)
        wanted = (size > sectors.dead_band[team]) & self._can_judge(cells)[:, None]
        urges = (size * wanted / sectors.scales.unit[team] * EFFECT).tolist()
        turning: set[int] = set()
        for index, (row, cell) in enumerate(zip(team.tolist(), cells.tolist(), strict=True)):
            if not now.acting[row] or (turning and sectors.leader[row] in turning):
                continue
            inputs, heard = now.inputs[row], now.heard[row].tobytes()
            setting = self._pick(cell, moves[index].tolist(), urges[index], inputs, heard)
            if setting is None:
                continue
            move = moves.item(index, setting)
            move = copysign(min(abs(move), sectors.longest.item(row, setting)), move)
            slack = sectors.scales.step.item(row, setting) / 2 + SAME_WITHIN
            consequent = choices.consequent[index]
            before = now.settings.item(row, setting)
            trial = Trial(before, move, slack, inputs, consequent, now.window.time_s)
            self._trials[cell, setting] = trial
            _note_before(trial, now, row)
            only_move = np.where(np.arange(2) == setting, move, 0.0)
            now.wish(row, setting, move, str(rule_reasons(inputs, only_move)))
            if setting == TILT and sectors.shared:
                turning.add(row)

    def _pick(
        self, cell: int, moves: list[float], urges: list[float], inputs: Floats, heard: bytes
    ) -> int | None:
        """The setting to try, if any. A wish that came to nothing lets the other go first."""
        options = []
        for setting in POWER, TILT:
            knob = cell, setting
            trial = self._trials.get(knob)
            if trial and not trial.waiting:
                return None
            if urges[setting] and not self._bars.hold(knob, moves[setting], inputs, heard):
                options.append((-trial.wished_s if trial else inf, urges[setting], setting))
        return max(options)[2] if options else None

    def _follow(self, knob: Knob, now: _Round, sectors: _Sectors) -> bool:
        """Take a trial a step further. False once it is over."""
        (cell, setting), trial = knob, self._trials[knob]
        row = sectors.row[cell]
        if not now.acting[row]:
            return bool(sectors.rules.tuned[row])
        value = now.settings.item(row, setting)
        applied = trial.share_applied(value)
        if applied is None or (trial.harmful and not applied):
            return False
        trial.waiting = not applied
        if trial.waiting:
            _note_before(trial, now, row)
            return True
        if not trial.harmful:
            if (periods := trial.periods_until(now.window)) < EARLY:
                return True
            if periods >= 1 + EARLY or trial.heard != now.heard[row].tobytes():
                return False
            trial.harmful = self._judge(knob, trial, applied, now, sectors)
        low, high = sectors.scales.low.item(row, setting), sectors.scales.high.item(row, setting)
        if not (trial.harmful and low - SAME_WITHIN <= trial.before <= high + SAME_WITHIN):
            return False
        now.wish(row, setting, trial.before - value, UNDO)
        return True

    def _judge(
        self, knob: Knob, trial: Trial, applied: float, now: _Round, sectors: _Sectors
    ) -> bool:
        """Whether a change did harm. Either way there is a lesson in it."""
        (cell, setting), hyper = knob, self._hyper
        row = sectors.row[cell]
        cost = 0.0
        if setting == POWER:
            full_dbm, power_dbm = (
                sectors.scales.high.item(row, POWER),
                now.settings.item(row, POWER),
            )
            share = 10 ** ((power_dbm - full_dbm) / 10) - 10 ** ((trial.before - full_dbm) / 10)
            cost = hyper.power_price * share / self._neighbourhood[cell]
        # The price on power shapes what is learned. It never excuses a loss to users.
        gains = now.judged[row] - trial.scores
        harmful = bool(
            (gains < -hyper.tolerance - NOISE_MARGIN * np.fmax(self._noise[cell], 0)).any()
        )
        reward = gains.item(0) - cost
        # Going back on a change that was kept would only start an oscillation.
        if harmful:
            self._bars.set(knob, trial.move, trial.inputs, trial.heard)
        else:
            self._bars.set(knob, -trial.move, now.inputs[row], trial.heard)
        reward, push = min(max(reward, -1.0), 1.0), [0.0, 0.0]
        push[setting] = reward if trial.move > 0 else -reward
        lesson = trial.inputs, trial.consequent, now.inputs[row], reward, push, applied
        self._lessons[cell] = (cell, *lesson)
        return harmful

    def _learn(self, model: Model, now: _Round, sectors: _Sectors) -> tuple[Contribution, ...]:
        lessons, self._lessons = self._lessons, {}
        rows = [
            lessons[cell]
            for cell in sorted(lessons)
            if cell in sectors.row and now.acting[sectors.row[cell]]
        ]
        if not rows:
            return ()
        return (self._learner.learn(model, Lessons(*map(np.array, zip(*rows, strict=True)))),)

    def _measure_noise(self, quiet: _Round, now: _Round, sectors: _Sectors) -> None:
        cell, self._quiet = sectors.rules.cell, None
        if not np.array_equal(quiet.window.measurements.cell, cell):
            return
        same = quiet.acting & now.acting & (quiet.heard == now.heard).all(axis=1)
        self._noise[cell[same]] = _smoothed(self._noise[cell], abs(now.judged - quiet.judged))[same]
        self._change[cell[same]] = _smoothed(self._change[cell], now.typical_change(quiet))[same]


def _smoothed(mean: Floats, sample: Floats) -> Floats:
    return np.where(np.isnan(mean), sample, mean + NOISE_RATE * (sample - mean))


def _note_before(trial: Trial, now: _Round, row: int) -> None:
    trial.time_s, trial.heard = now.window.time_s, now.heard[row].tobytes()
    trial.scores = now.judged[row].tolist()
