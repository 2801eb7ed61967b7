"""Learns the real beams from what the same places heard under different tilts."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from nms_central.planner.beams import CORRECTIONS, Beams
from nms_central.planner.pairs import Pairs
from son_core.columns import Columns, Floats, Ints

Sparse: TypeAlias = "sparse.csr_array[np.float64]"

# How far corrections are expected to stray from zero: those that all cells share, in the order
# of `beams`, and each cell's own offset, sharpness and shrink on top.
_LEAN_DB = [0.02, 0.03, 0.06, 0.15, 0.15]
_RIPPLE_DB = [1.5, 1.5, 1.5, 1.5, 0.7, 0.2, 0.2, 0.2, 0.7, 1.5, 1.5, 1.5, 1.5]
SHARED_SPREAD = np.array([0.5, 0.35, 0.25, 5.0, 8.0, *_LEAN_DB, *_RIPPLE_DB])
OWN_SPREAD = np.array([1.2, 0.1, 0.06])
OWN = len(OWN_SPREAD)

DEPENDENCE = 2.5  # reports are paired more than once, and neighbouring places err alike
MODEL_ERROR_DB = 0.5
OUTLIER_SPREADS = 1.5
MAX_STEPS = 8
SETTLED_DB = 0.3  # a step that moves the expected changes less than this is the last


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


def calibrate(beams: Beams, fit: Fit, pairs: Pairs) -> Fit:
    """Improve a fit by Gauss-Newton steps of generalised least squares."""
    count, own = len(fit), fit.own
    shared = (fit.corrections - _widened(own))[pairs.cell[0]]
    prior = np.concatenate([np.tile(OWN_SPREAD, count), SHARED_SPREAD]) ** -2.0
    _, site = np.unique(beams.network.cells.site_id, return_inverse=True)
    for _ in range(MAX_STEPS):
        beams = replace(beams, corrections=shared + _widened(own))
        fair = pairs.take(pairs.fair(_change_db(beams, pairs)))
        if not len(fair):
            break
        change_db, slopes = _change_db(beams, fair), _slopes(beams, fair)
        miss_db = fair.gain_db - change_db
        weights = _weights(fair, site[fair.cell], miss_db) / DEPENDENCE
        own_slopes, weighted = _by_cell(slopes[:, :OWN], fair.cell, count), weights @ slopes
        cross = sparse.csr_array(own_slopes.T @ weighted)
        blocks: Any = [
            [own_slopes.T @ weights @ own_slopes, cross],
            [cross.T, sparse.csr_array(slopes.T @ weighted)],
        ]
        normal = sparse.block_array(blocks, format="csc") + sparse.diags_array(prior)
        pull = np.concatenate([own_slopes.T @ (weights @ miss_db), miss_db @ weighted])
        pull -= prior * np.concatenate([own.ravel(), shared])
        step = _solved(normal, pull)
        step /= max(np.abs(step[-CORRECTIONS:] / SHARED_SPREAD).max(), 1.0)
        own = own + step[:-CORRECTIONS].reshape(count, OWN).clip(-2 * OWN_SPREAD, 2 * OWN_SPREAD)
        shared = shared + step[-CORRECTIONS:]
        fit = Fit(shared + _widened(own), own, normal.diagonal()[:-CORRECTIONS:OWN] ** -0.5)
        if np.std(slopes @ step[-CORRECTIONS:]) < SETTLED_DB:
            break
    return fit


def _solved(normal: Sparse, pull: Floats) -> Floats:
    """The shared columns are dense, so they are eliminated by hand and the rest stays sparse."""
    own, shared = slice(-CORRECTIONS), slice(-CORRECTIONS, None)
    cross = normal[own, shared].toarray()
    factors = splu(normal[own, own].tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    solved = factors.solve(np.column_stack([cross, pull[own]]))
    reduced = normal[shared, shared].toarray() - cross.T @ solved[:, :-1]
    step = np.linalg.solve(reduced, pull[shared] - cross.T @ solved[:, -1])
    return np.concatenate([solved[:, -1] - solved[:, :-1] @ step, step])


def _widened(own: Floats) -> Floats:
    return np.pad(own, ((0, 0), (0, CORRECTIONS - OWN)))


def _change_db(beams: Beams, pairs: Pairs) -> Floats:
    before_deg, after_deg = pairs.tilt_deg.T.copy()
    return beams.loss_db(pairs, before_deg) - beams.loss_db(pairs, after_deg)


def _slopes(beams: Beams, pairs: Pairs) -> Floats:
    """[row, correction]: how the expected change depends on each."""
    turned = pairs.tilt_deg[:, 0] != pairs.tilt_deg[:, 1]
    slopes, pairs = np.zeros((CORRECTIONS, len(pairs))), pairs.take(turned)
    base_db = _change_db(beams, pairs)
    for index, nudge in enumerate(np.diag(SHARED_SPREAD / 20)):
        nudged = replace(beams, corrections=beams.corrections + nudge)
        slopes[index, turned] = (_change_db(nudged, pairs) - base_db) / nudge[index]
    return slopes.T


def _weights(pairs: Pairs, site: Ints, miss_db: Floats) -> Sparse:
    """The inverse covariance of the misses.

    Two users near each other differ by their walls, which all their links share, and by their
    shadowing, which a site's links share. What is left is several times smaller.
    """
    _, pair = np.unique(pairs.pair, return_inverse=True)
    _, first, path = np.unique(pair * (site.max() + 1) + site, True, True)
    kind = pairs.same_user.astype(np.int64)
    path_db = np.bincount(path, miss_db) / np.bincount(path)
    total, _ = _scatter(miss_db, None, kind)
    across_sites, _ = _scatter(path_db, pair[first], kind[first])
    own, apart_db = _scatter(miss_db, path, kind)
    own = np.fmin(own, total) + MODEL_ERROR_DB**2
    by_path = np.maximum(np.nan_to_num(across_sites) - own / 1.5, 0.01)
    by_pair = np.maximum(total - by_path - own, 0.01)

    variance = own[kind] * np.maximum(np.abs(apart_db) / np.sqrt(own[kind]) / OUTLIER_SPREADS, 1.0)
    weights = sparse.diags_array(1 / variance, format="csr")
    for group, shared in (path, by_path), (pair, by_pair):
        members = sparse.csr_array((np.ones(len(group)), group, np.arange(len(group) + 1)))
        spread = weights @ members
        sizes = np.bincount(group)
        share = 1 / (np.bincount(group, 1 / shared[kind]) / sizes + spread.T @ np.ones(len(group)))
        weights = sparse.csr_array(weights - spread @ sparse.diags_array(share) @ spread.T)
    return weights


def _scatter(values: Floats, group: Ints | None, kind: Ints) -> tuple[Floats, Floats]:
    """Each kind's variance within groups, from absolute deviations (NaN if unknown), and those."""
    counted: Floats = np.ones(len(values))
    if group is not None:
        size = np.bincount(group)[group]
        counted = (size > 1).astype(float)
        values = values - np.bincount(group, values)[group] / size
        values = values * np.sqrt(size / np.maximum(size - 1, 1))
    count = np.bincount(kind, counted, 2)
    mean = np.bincount(kind, np.abs(values), 2) / np.where(count > 0, count, np.nan)
    return np.pi / 2 * mean**2, values


def _by_cell(values: Floats, cell: Ints, count: int) -> Sparse:
    """[row, cell × OWN]: each row's values in its own cell's columns."""
    columns = (OWN * cell[:, None] + np.arange(OWN)).ravel()
    starts = np.arange(len(cell) + 1) * OWN
    return sparse.csr_array((values.ravel(), columns, starts), shape=(len(cell), OWN * count))
