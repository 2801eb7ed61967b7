"""A plan in the making: each district in turn gets a goal, and a step towards it."""

from copy import deepcopy

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.descent import DB_PER_DEG, Terms
from nms_central.planner.districts import HORIZON_DEG, Catalogue, Model
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.search import Search
from nms_central.planner.survey import FADING
from son_core.columns import Bools, Floats, Ints
from son_core.kpi import watts
from son_core.limits import POWER_RESOLUTION_DB, CellRules, per_motor

# A plan must gain this much, by how many windows have passed since a cell came or went.
CALM_WINDOWS, NEEDED_GAIN = (0, 7, 11, 15), (0.002, 0.003, 0.01, 0.025)
SETTLED_GAIN = 0.01  # from which an old goal is no longer refined
SETTLED_WORK = 0.2
MOVE_COST = 0.0005  # of turning every cell by a degree
CONFIDENCE = 1.0  # standard errors by which the gain on unseen reports must exceed zero
COVERING_PRICE = 0.5  # power counts for less while cells cover for an outage
HOMEWARD_LOSS = 0.03  # the most that going back after an outage may be expected to cost


class Draft:
    """Settings and moves are [cell, (tilt, power)]."""

    def __init__(
        self,
        memory: Memory,
        beams: Beams,
        now: Floats,
        load: Floats,
        rules: CellRules,
        room: tuple[Floats, Floats],
        options: Options,
    ) -> None:
        """`room` holds the [(low, high), ...] moves that this plan may make, and that goals may."""
        self._memory, self._beams, self._rules, self._options = memory, beams, rules, options
        self._reach, self._span = room
        history = memory.history
        weight = np.bincount(history.cell[:, 0], history.weight * FADING**history.age, len(now))
        self._traffic = weight.astype(float), load
        self._catalogue = Catalogue(history, len(now))
        self._tilt_step_deg = per_motor(np.maximum, rules.tilt_step_deg, rules)
        self.records = records = deepcopy(memory.records)
        self.settings = np.where(records.off_air[:, None], np.nan, now)
        self.homeward: Bools = np.asarray((records.goal == records.home).all(axis=1))
        self.gain_pct = np.full(len(now), np.nan)

    def improve(self, district: Ints, work: float, number: int) -> None:
        """Later districts take this one's step into account. `work` is in places scored."""
        records, free = self.records, np.zeros(len(self.settings), dtype=bool)
        free[district] = (self._span[1, district] > self._span[0, district]).any(axis=1)
        if not free.any():
            return
        calm = records.calm[free].min()
        needed = float(np.interp(calm, CALM_WINDOWS, NEEDED_GAIN))
        work *= 1.0 if calm < CALM_WINDOWS[-1] else SETTLED_WORK
        if not (search := self._search(district, free, needed, work)):
            return
        cells, terms = search.model.cells, search.terms
        low, high = self._reach[:, cells] * free[cells, None]
        hint = np.nan_to_num(records.goal[cells] - self.settings[cells]).clip(terms.low, terms.high)
        hint[np.abs(hint) < POWER_RESOLUTION_DB / 2] = 0.0
        hint[:, 0] = hint[terms.motor, 0]

        step: Floats | None
        if self.homeward[free].any() and hint.any() and search.effect(hint) > -HOMEWARD_LOSS:
            step, records.calm[free] = hint.clip(low, high), CALM_WINDOWS[-1]
        else:
            records.home[free & self.homeward], self.homeward[free] = np.nan, False
            rng = np.random.default_rng([int(self._memory.windows.digest[0], 16), number])
            goal = _goal(search, hint, needed, rng)
            step = search.step(goal, (low, high)) if search.gain(goal) > 0 else None
            if step is None:
                records.goal[free] = np.nan
                return
            records.goal[cells[free[cells]]] = (self.settings[cells] + goal)[free[cells]]
        self.gain_pct[free] = 100 * np.expm1(search.effect(step))
        self.settings[cells] += step

    def _search(self, district: Ints, free: Bools, needed: float, work: float) -> Search | None:
        nearby, served_by = self._catalogue.neighbourhood(district)
        options, first = self._options, self.records.first
        if len(nearby) < options.min_reports:
            return None
        low, high = self._span * free[:, None]
        back = np.nan_to_num(first - self.settings)
        back[:, 0] = back[:, 0].clip(-HORIZON_DEG, HORIZON_DEG)
        turns_deg = np.column_stack([np.minimum(low, back)[:, 0], np.maximum(high, back)[:, 0]])
        survey_of = nearby, self._memory.windows
        model = Model.of(
            survey_of, self._beams, served_by, self.settings, turns_deg, self._traffic, options
        )
        cells, count = model.cells, len(served_by)
        fullness = np.nan_to_num(watts(self.settings[cells, 1]) / watts(first[cells, 1]).mean())
        _, leader, motor = np.unique(self._rules.motor[cells], True, True)
        cost = (MOVE_COST + needed / 8) / count * np.array([1.0, 0.5 / DB_PER_DEG])
        price = options.power_price * (options.objective != "coverage")
        price *= COVERING_PRICE if np.isfinite(self.records.home[free]).any() else 1.0
        terms = Terms(
            low[cells],
            high[cells],
            leader[motor],
            np.zeros((len(cells), 2)),
            np.tile(cost, (len(cells), 1)),
            price * fullness / count,
        )
        return Search(model, terms, back[cells], self._tilt_step_deg[cells], work)


def _goal(search: Search, hint: Floats, needed: float, rng: np.random.Generator) -> Floats:
    """A new goal if it holds up on reports that it was not fitted to; else the old one, `hint`."""
    moves, verdict = search.explore(hint if hint.any() else None, rng)
    if verdict.gain > max(needed, CONFIDENCE * verdict.error):
        return search.settle([*moves, hint] if hint.any() else moves)
    return search.settle([hint]) if hint.any() and needed < SETTLED_GAIN else hint
