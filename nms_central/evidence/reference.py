"""A week of each cell's counters from before it, or any neighbour, was changed."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from nms_central.evidence.edits import Edits
from nms_central.evidence.hours import USERS, WEEK_DAYS, Calendar, Figures, Hour
from son_core.columns import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Reference:
    """It is gathered while a cell's neighbourhood is at the baseline.

    A cell added or removed, or a large edit on the equipment, makes it start again nearby. If cells
    there are off their baseline by then, it is gathered at their settings until the next change:
    that still shows creeping harm, but no gain over the baseline.
    """

    calendar: Calendar
    by_hour_of_week: dict[int, Figures]  # [figure, cell]: the latest such hour; NaN if none
    since_s: Floats  # when it last started again
    until_s: Floats  # the end of its latest hour
    at_baseline: Bools
    edits: Edits

    @classmethod
    def blank(cls, cell_count: int, calendar: Calendar) -> Self:
        never, every = np.full(cell_count, -inf), np.ones(cell_count, dtype=bool)
        return cls(calendar, {}, never, never, every, Edits.none(cell_count))

    @property
    def from_s(self) -> Floats:
        """The earliest that its hours can be."""
        return np.maximum(self.since_s, self.until_s - WEEK_DAYS * self.calendar.day_s)

    def with_hour(self, number: int, hour: Hour) -> Self:
        taken = hour.at_reference & (hour.periods > 0) & (hour.start_s >= self.since_s)
        if not taken.any():
            return self
        of_week = number % (WEEK_DAYS * self.calendar.day_hours)
        earlier = self.by_hour_of_week.get(of_week, np.float32(np.nan))
        figures = np.where(taken, hour.figures, earlier)
        return replace(
            self,
            by_hour_of_week=self.by_hour_of_week | {of_week: figures},
            until_s=np.where(taken, np.maximum(self.until_s, hour.end_s), self.until_s),
        )

    def restarted(self, chosen: Bools, time_s: float, at_baseline: Bools) -> Self:
        return replace(
            self,
            by_hour_of_week={
                of_week: np.where(chosen, np.float32(np.nan), figures)
                for of_week, figures in self.by_hour_of_week.items()
            },
            since_s=np.where(chosen, time_s, self.since_s),
            at_baseline=np.where(chosen, at_baseline, self.at_baseline),
        )

    def hours(self) -> Ints:
        """How many each cell has."""
        users = [figures[USERS] for figures in self.by_hour_of_week.values()]
        return np.asarray(np.isfinite(users).reshape(-1, len(self.since_s)).sum(axis=0))
