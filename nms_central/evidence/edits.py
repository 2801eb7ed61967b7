"""Changes that were not ours. Their effect is unknown, so it widens the margin of a comparison."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats
from son_core.times import DAY_S

# What an edit typically does to its neighbourhood's throughput, either way, as a share.
DOUBT_PER_DEG, DOUBT_PER_DB = 0.015, 0.0075
REBUILT_DOUBT = 0.1  # for each cell beside one that was added, removed or turned
NOTICED_WITHIN_S = DAY_S  # a sheet comes nightly

Span = tuple[Floats | float, Floats | float]  # from and to


@dataclass(frozen=True, eq=False)
class Edits(Columns):
    """A row for every cell."""

    noticed_s: Floats  # its last
    doubt: Floats

    @classmethod
    def none(cls, cell_count: int) -> Self:
        return cls(np.full(cell_count, -inf), np.zeros(cell_count))

    def added(self, doubt: Floats, time_s: float, matter_since_s: Floats) -> Self:
        """`doubt` is zero for other cells. A cell's earlier edits add to it while they matter."""
        earlier = self.doubt * (self.noticed_s > matter_since_s)
        return type(self)(
            np.where(doubt > 0, time_s, self.noticed_s),
            np.where(doubt > 0, np.hypot(earlier, doubt), self.doubt),
        )

    def doubt_between(self, earlier_s: Span, later_s: Span) -> Floats:
        """An edit shifts a comparison as far as it covers more of one side than of the other."""
        made_s = self.noticed_s - np.array([[0.0], [NOTICED_WITHIN_S]])
        shift = np.abs(_share_after(made_s, *later_s) - _share_after(made_s, *earlier_s))
        return np.asarray(self.doubt * shift.max(axis=0))


def _share_after(time_s: Floats, from_s: Floats | float, to_s: Floats | float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.clip((to_s - time_s) / np.subtract(to_s, from_s), 0, 1), nan=1.0)
