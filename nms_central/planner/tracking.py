"""Recognises users who have reported before, from their positions and what they hear.

If the same users report in every window, their noise averages out, and a plan that suits them
suits the network. If the users are new each time, they are only a sample of it.
"""

import numpy as np
from scipy.spatial import KDTree

from nms_central.planner.compiled import compiled
from nms_central.planner.survey import Survey
from son_core.columns import Floats, Ints
from son_core.measurements import Reports

CANDIDATES = 48
TRIAL_REPORTS = 600
# Reports come from fixed survey points, or scatter around a user by the phone's position error.
POSITION_SCATTERS_M = (1.0, 30.0)
LEVEL_SCATTER_DB = 2.0
WORST_MATCH = 40.0
MIN_RECURRING = 0.5

Heard = Reports | Survey


def recognise(new: Reports, known: Survey) -> Ints:
    """For each new report, its row of `known`, or -1. All of them have positions."""
    nobody = np.full(len(new), -1)
    if min(len(new), len(known)) < 2:
        return nobody
    trial = np.arange(0, len(new), 1 + len(new) // TRIAL_REPORTS)
    tried = new.take(trial)
    earlier, alongside = nearest(tried, known, CANDIDATES), nearest(tried, new, CANDIDATES)
    # A stranger is as likely to resemble another new report as a known one.
    chance = len(known) / (len(known) + len(new))
    recurring = []
    for scatter_m in POSITION_SCATTERS_M:
        to_known = _costs(tried, known, earlier, scatter_m).min(axis=1)
        to_new = _costs(tried, new, alongside, scatter_m)
        to_new[alongside == trial[:, None]] = np.inf
        recurring.append(((to_known < to_new.min(axis=1)).mean() - chance) / (1 - chance))
    if max(recurring) < MIN_RECURRING:
        return nobody
    candidates = nearest(new, known, CANDIDATES if len(new) < 200_000 else 8)
    costs = _costs(new, known, candidates, POSITION_SCATTERS_M[int(np.argmax(recurring))]).ravel()
    likely = np.flatnonzero(costs < WORST_MATCH)
    return _pair_off(likely[costs[likely].argsort(kind="stable")], candidates, len(known))


def nearest(reports: Heard, others: Heard, count: int) -> Ints:
    """[report, count]: the rows of `others` that lie nearest."""
    tree = KDTree(np.column_stack([others.x_m, others.y_m]), balanced_tree=False)
    wanted = range(1, min(count, len(others)) + 1)
    return np.asarray(tree.query(np.column_stack([reports.x_m, reports.y_m]), k=wanted)[1])


def _costs(new: Reports, known: Heard, candidates: Ints, scatter_m: float) -> Floats:
    """[report, candidate]: about twice the negative log-likelihood that they are one user."""
    apart = (new.x_m[:, None] - known.x_m[candidates]) ** 2
    apart += (new.y_m[:, None] - known.y_m[candidates]) ** 2
    unlike = _unlikeness(new.cell, new.rsrp_dbm, known.cell, known.rsrp_dbm, candidates)
    return apart / scatter_m**2 + unlike


@compiled
def _unlikeness(
    cell: Ints, rsrp_dbm: Floats, known_cell: Ints, known_dbm: Floats, candidates: Ints
) -> Floats:
    costs = np.zeros(candidates.shape)
    for report in range(len(cell)):
        for choice in range(candidates.shape[1]):
            other = candidates[report, choice]
            for link in range(cell.shape[1]):
                if cell[report, link] < 0:
                    break
                # A cell that the other did not name was at most as strong as its weakest.
                miss_db = 0.0
                for slot in range(known_cell.shape[1]):
                    if known_cell[other, slot] < 0:
                        break
                    gap_db = rsrp_dbm[report, link] - known_dbm[other, slot]
                    if known_cell[other, slot] == cell[report, link]:
                        miss_db = gap_db
                        break
                    miss_db = max(miss_db, gap_db, LEVEL_SCATTER_DB)
                squared = (miss_db / LEVEL_SCATTER_DB) ** 2
                costs[report, choice] += squared / (1.0 + squared / 12.0)  # outliers happen
    return costs


@compiled
def _pair_off(best_first: Ints, candidates: Ints, known_count: int) -> Ints:
    match, taken = np.full(len(candidates), -1), np.zeros(known_count, dtype=np.bool_)
    for entry in best_first:
        report, choice = divmod(entry, candidates.shape[1])
        if match[report] < 0 and not taken[candidates[report, choice]]:
            match[report] = candidates[report, choice]
            taken[match[report]] = True
    return match
