"""What slots delivered, and the DECCO paper's measures of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Floats


@dataclass(frozen=True, eq=False)
class Played:
    """One or more slots. Arrays by user are sums over them."""

    sum_se: Floats  # [slot, sector], the paper's E(t); NaN for a sector with nobody to serve
    bits: Floats  # [user], per Hz
    active_slots: Floats  # [user]
    streams: Floats  # [user]: in how many slots it was scheduled
    violations: Floats  # [user]: in how many of those its SINR was under its sector's SINR_min
    sinr: Floats  # [user], in those slots
    alone_sinr: Floats  # [user]: what its radio predicted for serving it alone, in every slot

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.vstack(c) if c[0].ndim == 2 else np.sum(c, axis=0) for c in columns))

    @property
    def user_se(self) -> Floats:
        """The mean rates of the users who had data to send."""
        active = self.active_slots > 0
        return np.asarray(self.bits[active] / self.active_slots[active])

    def figures(self) -> dict[str, float]:
        slots, user_se = max(np.isfinite(self.sum_se).sum(), 1), self.user_se
        return network_percentiles(self.sum_se) | {
            "sum_se": float(np.nansum(self.sum_se) / slots),
            "edge_se": float(np.percentile(user_se, 5)) if len(user_se) else 0.0,
            "streams": float(self.streams.sum() / slots),
            "violation_share": float(self.violations.sum() / max(self.streams.sum(), 1)),
        }


def case_and_cese(sum_se: Floats) -> Floats:
    """[2, sector]: the median and 5th percentile over [slot, sector], skipping NaN."""
    ordered, last = np.sort(sum_se, axis=0), np.isfinite(sum_se).sum(axis=0) - 1
    place, sector = np.outer([0.5, 0.05], np.maximum(last, 0)), np.arange(len(last))
    low, high = (ordered[rounded(place).astype(int), sector] for rounded in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (place % 1))


def network_percentiles(sum_se: Floats) -> dict[str, float]:
    """CASE and CESE: their means over the sectors that served anyone."""
    both = case_and_cese(sum_se)
    case, cese = np.nansum(both, axis=1) / max(np.isfinite(both[0]).sum(), 1)
    return {"case": float(case), "cese": float(cese)}
