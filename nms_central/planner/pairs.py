"""Pairs of reports from about the same place under different tilts: the evidence about beams."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nms_central.planner.beams import Beams, Links
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Reports

ROWS_PER_CELL, MAX_ROWS = 4000, 400_000
FAINTEST_DBM = -140.0


@dataclass(frozen=True, eq=False)
class Pairs(Links):
    """A row for each cell that both reports name. Two columns hold (before, after)."""

    pair: Ints  # rises
    tilt_deg: Floats
    rise_db: Floats  # of the cell's power
    gain_db: Floats  # the change of RSRP that power does not explain
    headroom_db: Floats  # above the level at which the report would have left the cell out
    same_user: Bools  # otherwise two users near each other
    worth: Floats  # of the pair; the least worthy are forgotten first

    @classmethod
    def none(cls) -> Self:
        one, two = np.empty(0), np.empty((0, 2))
        whole = one.astype(np.int64)
        return cls(whole, one, one, one, whole, two, one, one, two, whole > 0, one)

    @classmethod
    def of(
        cls,
        beams: Beams,
        reports: tuple[Reports, Reports],
        then: Floats,
        now: Floats,
        same_user: Bools,
        rng: np.random.Generator,
    ) -> Self:
        """`then` is [pair, link, (tilt, power)] for the earlier report; `now` is by cell."""
        before, after = reports
        both = (before.cell[:, :, None] == after.cell[:, None]) & (before.cell >= 0)[:, :, None]
        turn_deg = (now[before.cell, 0] - then[..., 0]) * both.any(axis=2)
        contrast = np.sqrt((np.nan_to_num(turn_deg) ** 2).sum(axis=1))
        both &= (contrast > SAME_WITHIN)[:, None, None] & ~np.isnan(turn_deg)[:, :, None]
        pair, old, new = both.nonzero()
        cell = before.cell[pair, old]
        x_m, y_m = (before.x_m + after.x_m)[pair] / 2, (before.y_m + after.y_m)[pair] / 2
        rsrp_dbm = np.column_stack([before.rsrp_dbm[pair, old], after.rsrp_dbm[pair, new]])
        rise_db = now[cell, 1] - then[pair, old, 1]
        return cls(
            **vars(beams.links(cell, x_m, y_m)),
            pair=pair,
            tilt_deg=np.column_stack([then[pair, old, 0], now[cell, 0]]),
            rise_db=rise_db,
            gain_db=rsrp_dbm[:, 1] - rsrp_dbm[:, 0] - rise_db,
            headroom_db=rsrp_dbm - np.column_stack([_limit_dbm(each)[pair] for each in reports]),
            same_user=same_user[pair],
            worth=(contrast * rng.uniform(0.2, 1.0, len(contrast)))[pair],
        )

    def joined(self, new: Self, cell_count: int) -> Self:
        new = replace(new, pair=new.pair + self.pair.max(initial=-1) + 1)
        pairs = self.concat([replace(self, worth=0.97 * self.worth), new])
        keep = min(ROWS_PER_CELL * cell_count, MAX_ROWS)
        return pairs.take(np.sort(np.argsort(-pairs.worth, kind="stable")[:keep]))

    def fair(self, change_db: Floats) -> Bools:
        """The rows that both reports would have held under both settings.

        Reports list only their strongest cells, so a link that weakens drops out, and the
        others would show too small a change.
        """
        moved_db = change_db + self.rise_db
        _, pair, size = np.unique(self.pair, return_inverse=True, return_counts=True)
        moved_db -= (np.bincount(pair, moved_db) / size)[pair]
        before_db, after_db = self.headroom_db.T
        least_db = np.minimum(before_db + moved_db.clip(max=0), after_db - moved_db.clip(min=0))
        return np.asarray(least_db > 0.5)


def _limit_dbm(reports: Reports) -> Floats:
    """A short list may mean that nothing else was audible, or that the phone keeps it short."""
    weakest_dbm: Floats = np.fmin.reduce(reports.rsrp_dbm, axis=1)
    listed = (reports.cell >= 0).sum(axis=1)
    full = listed >= (np.quantile(listed, 0.75) if len(listed) else 0)
    return np.where(full & (listed > 3), weakest_dbm, np.minimum(weakest_dbm, FAINTEST_DBM))
