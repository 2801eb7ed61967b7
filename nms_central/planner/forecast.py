"""What a plan would do to the latest reports, predicted by difference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.options import Options
from son_core.columns import Floats
from son_core.measurements import Reports
from son_core.reception import Reception

LINKS_AT_ONCE = 500_000  # their geometry takes far more memory than the reports do


@dataclass(frozen=True, eq=False)
class Forecast:
    reports: Reports
    before: Reception
    after: Reception
    # By cell; NaN for one that serves nobody now:
    users_pct: Floats  # the change in the traffic that it serves
    rsrp_db: Floats  # the mean change for those whom it serves now
    sinr_db: Floats

    @classmethod
    def of(
        cls,
        reports: Reports,
        before: Reception,
        beams: Beams,
        move: Floats,
        now: Floats,
        options: Options,
    ) -> Self:
        """`move` and `now` are [cell, (tilt, power)]."""
        moved = predicted(reports, beams, now, move)
        after = Reception.of(moved, beams.network.cells, options.noise_figure_db)
        users = np.bincount(before.server, reports.weight, len(now))

        def mean(values: Floats, reception: Reception = before) -> Floats:
            total = np.bincount(reception.server, reports.weight * values, len(now))
            return np.asarray(total / np.where(users > 0, users, np.nan))

        return cls(
            reports,
            before,
            after,
            100 * (mean(np.ones(len(reports)), after) - 1),
            mean(after.rsrp_dbm - before.rsrp_dbm),
            mean(after.sinr_db - before.sinr_db),
        )


def predicted(reports: Reports, beams: Beams, now: Floats, move: Floats) -> Reports:
    """The measured RSRP, plus the changes of power and of antenna gain towards each place."""
    rsrp_dbm = reports.rsrp_dbm + move[reports.cell, 1]
    tilted = np.argwhere((reports.cell >= 0) & (move[reports.cell, 0] != 0))
    for part in np.array_split(tilted, len(tilted) // LINKS_AT_ONCE + 1):
        report, slot = part.T
        cell = reports.cell[report, slot]
        links = beams.links(cell, reports.x_m[report], reports.y_m[report])
        then_db, later_db = (beams.loss_db(links, tilts[cell, 0]) for tilts in (now, now + move))
        rsrp_dbm[report, slot] += then_db - later_db
    return replace(reports, rsrp_dbm=rsrp_dbm)
