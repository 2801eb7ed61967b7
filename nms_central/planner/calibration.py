"""Learns the real beams from what the same places heard under different tilts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from nms_central.planner.beams import CORRECTIONS, LEAN_KNOTS, Beams, Links
from son_core.columns import Bools, Columns, Floats, Ints

# How far corrections are expected to stray from zero: those that all cells share, in the order
# of `beams`, and each cell's own offset and sharpness on top.
_RIPPLE_DB = [2.0, 2.0, 2.0, 2.0, 1.0, 0.3, 0.3, 0.3, 1.0, 2.0, 2.0, 2.0, 2.0]
SHARED_SPREAD = np.array([0.7, 0.35, 5.0, 8.0, 0.15, *[0.06] * LEAN_KNOTS, *_RIPPLE_DB])
OWN_SPREAD = np.array([1.5, 0.1])
OWN = len(OWN_SPREAD)

PAIRS_PER_CELL, MAX_PAIRS = 1500, 600_000
# A pair's links share its shadowing and position error, and reports are paired more than once.
DEPENDENCE = 2.5
MODEL_ERROR_DB = 0.5


@dataclass(frozen=True, eq=False)
class Pairs(Links):
    """One link under two tilts. The arrays with two columns hold (before, after)."""

    tilt_deg: Floats
    level_db: Floats  # RSRP less the cell's power; no lower than `limit_db`
    limit_db: Floats  # below this, the report would have left the cell out
    same_user: Bools  # otherwise two users near each other
    worth: Floats  # the least worthy are forgotten first

    @classmethod
    def none(cls) -> Self:
        one, two = np.empty(0), np.empty((0, 2))
        return cls(one.astype(np.int64), one, one, one, two, two, two, one.astype(bool), one)

    def joined(self, new: Self, cell_count: int) -> Self:
        pairs = self.concat([replace(self, worth=0.97 * self.worth), new])
        keep = min(PAIRS_PER_CELL * cell_count, MAX_PAIRS)
        return pairs.take(np.sort(np.argsort(-pairs.worth, kind="stable")[:keep]))


@dataclass(frozen=True, eq=False)
class Fit(Columns):
    """What is known of each cell's beam."""

    corrections: Floats  # [cell, CORRECTIONS]
    own: Floats  # [cell, OWN]: the part of them that it does not share
    offset_error_deg: Floats  # standard error of its own offset

    @classmethod
    def prior(cls, count: int) -> Self:
        return cls(
            np.zeros((count, CORRECTIONS)), np.zeros((count, OWN)), np.full(count, OWN_SPREAD[0])
        )


def calibrate(beams: Beams, fit: Fit, pairs: Pairs, rounds: int) -> Fit:
    """Improve a fit by Gauss-Newton steps.

    Reports list only their strongest cells, so a link that weakens drops out, and a plain
    regression would see too small a change. Both levels of a pair are therefore cut off at the
    higher of their two limits, which leaves their difference unbiased under the right model.
    """
    count = len(fit)
    own = fit.own
    shared = fit.corrections[pairs.cell[0]] - _widened(own)[pairs.cell[0]]
    prior = np.concatenate([SHARED_SPREAD, np.tile(OWN_SPREAD, count)]) ** -2.0
    for _ in range(rounds):
        corrections = shared + _widened(own)
        change_db, slopes = _change_and_slopes(beams, corrections, pairs)
        limit_db = np.maximum(pairs.limit_db[:, 0] + change_db, pairs.limit_db[:, 1])
        expected_db = np.maximum(pairs.level_db[:, 0] + change_db - limit_db, 0.0)
        seen_db = np.maximum(pairs.level_db[:, 1] - limit_db, 0.0)
        heard = ((expected_db > 0) * 1.0 + (seen_db > 0)) / 2
        miss_db, weight = _robust(seen_db - expected_db, heard, pairs.same_user)

        own_slopes = _by_cell(slopes[:, :OWN], pairs.cell, count)
        weighted = slopes * (weight * heard)[:, None]
        cross = sparse.csr_array(own_slopes.T @ weighted)
        own_block = own_slopes.T @ _by_cell(weighted[:, :OWN], pairs.cell, count)
        blocks = [[own_block, cross], [cross.T, sparse.csr_array(slopes.T @ weighted)]]
        precision = np.roll(prior, -CORRECTIONS)
        normal = sparse.block_array(blocks, format="csc") + sparse.diags_array(precision)
        pull = np.concatenate([own_slopes.T @ (weight * miss_db), (weight * miss_db) @ slopes])
        pull -= precision * np.concatenate([own.ravel(), shared])
        # The shared columns come last, so factoring in this order fills nothing in.
        step = spsolve(normal.tocsc(), pull, permc_spec="NATURAL")
        own = own + step[:-CORRECTIONS].reshape(count, OWN).clip(-OWN_SPREAD, OWN_SPREAD)
        shared = shared + step[-CORRECTIONS:].clip(-SHARED_SPREAD, SHARED_SPREAD)
    return Fit(shared + _widened(own), own, normal.diagonal()[:-CORRECTIONS:OWN] ** -0.5)


def _widened(own: Floats) -> Floats:
    return np.pad(own, ((0, 0), (0, CORRECTIONS - OWN)))


def _change_and_slopes(beams: Beams, corrections: Floats, pairs: Pairs) -> tuple[Floats, Floats]:
    before_deg, after_deg = pairs.tilt_deg.T.copy()

    def change_db(nudge: Floats | float) -> Floats:
        nudged = replace(beams, corrections=corrections + nudge)
        return nudged.loss_db(pairs, before_deg) - nudged.loss_db(pairs, after_deg)

    base_db, nudges = change_db(0.0), SHARED_SPREAD / 20
    slopes = np.array([change_db(nudge) - base_db for nudge in np.diag(nudges)])
    return base_db, slopes.T / nudges


def _robust(miss_db: Floats, heard: Floats, same_user: Bools) -> tuple[Floats, Floats]:
    """Misses with outliers reined in, and their weights, from the scatter of each kind of pair."""
    kind = same_user.astype(np.int64)
    spread_db = 1.25 * np.bincount(kind, np.abs(miss_db)) / (np.bincount(kind, heard) + 1e-9)
    spread_db = np.hypot(spread_db, MODEL_ERROR_DB)[kind]
    return miss_db.clip(-2.5 * spread_db, 2.5 * spread_db), 1 / (DEPENDENCE * spread_db**2)


def _by_cell(values: Floats, cell: Ints, count: int) -> "sparse.csr_array[np.float64]":
    """[pair, cell × OWN]: each pair's values in its own cell's columns."""
    columns = (OWN * cell[:, None] + np.arange(OWN)).ravel()
    starts = np.arange(len(cell) + 1) * OWN
    return sparse.csr_array((values.ravel(), columns, starts), shape=(len(cell), OWN * count))
