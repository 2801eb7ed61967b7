"""Measurement reports that wait until the planner can act on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Floats
from son_core.measurements import Reports

MOST_PER_CELL, MOST_REPORTS = 2000, 1_000_000  # as many as the planner remembers


@dataclass(frozen=True, eq=False)
class WaitingReports:
    reports: Reports | None = None
    time_s: float = 0.0  # when they were last known to show the settings in force

    def current(self, changed_s: Floats) -> Reports | None:
        """Those that heard no cell which has been changed since."""
        if not self.reports:
            return None
        changed = np.append(changed_s > self.time_s, False)  # the last entry takes the padding
        return self.reports.take(np.flatnonzero(~changed[self.reports.cell].any(axis=1))) or None

    def joined(self, reports: Reports, time_s: float, changed_s: Floats) -> Self:
        """With a window's reports. If there are too many, the earlier ones are thinned evenly."""
        room = min(MOST_PER_CELL * len(changed_s), MOST_REPORTS) - len(reports)
        if room > 0 and (earlier := self.current(changed_s)):
            kept = np.linspace(0, len(earlier) - 1, min(room, len(earlier))).round()
            reports = Reports.concat([earlier.take(kept.astype(np.int64)), reports])
        return type(self)(reports, time_s)
