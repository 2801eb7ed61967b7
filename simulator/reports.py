"""Phones' measurement reports: noisy, rounded and cut short, as real ones are."""

from collections.abc import Iterable

import numpy as np

from simulator.channel import Links
from simulator.tables import Reporting
from simulator.users import Users
from son_core.columns import Floats
from son_core.measurements import CELLS_PER_REPORT, Reports

WEAKEST_DBM = -140.0
STRONGEST_DBM = -31.0
CANDIDATES = 2 * CELLS_PER_REPORT  # noise hardly ever lifts a weaker cell into the report


def make_reports(
    heard: Iterable[tuple[Links, Floats]], users: Users, table: Reporting, rng: np.random.Generator
) -> Reports:
    """From each block's [cell, user] RSRP. A phone that hears no cell sends nothing."""
    cell = np.full((len(users), CELLS_PER_REPORT), -1)
    rsrp_dbm = np.full(cell.shape, np.nan)
    for links, true_dbm in heard:
        true_dbm = np.ascontiguousarray(true_dbm.T)
        row = np.arange(len(true_dbm))[:, None]
        near = (-true_dbm).argsort(axis=1)[:, :CANDIDATES]
        noisy_dbm = true_dbm[row, near] + table.noise_db * rng.standard_normal(near.shape)
        best = (-noisy_dbm).argsort(axis=1)[:, :CELLS_PER_REPORT]
        level_dbm = np.minimum(np.rint(noisy_dbm[row, best]), STRONGEST_DBM)
        audible, places = level_dbm >= WEAKEST_DBM, slice(best.shape[1])
        cell[links.user, places] = np.where(audible, links.cell[near[row, best]], -1)
        rsrp_dbm[links.user, places] = np.where(audible, level_dbm, np.nan)
    east_m, north_m = rng.normal(0.0, table.position_error_m, (2, len(users)))
    reports = Reports(users.x_m + east_m, users.y_m + north_m, np.ones(len(users)), cell, rsrp_dbm)
    return reports.take((cell[:, 0] >= 0) & (rng.random(len(users)) < table.share))
