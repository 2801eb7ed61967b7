"""All that the counters have said of a network, and the questions that can be put to it."""

from dataclasses import replace
from math import inf

import numpy as np
from scipy import sparse

from nms_central.evidence.comparison import NOISINESS, USUAL_DAY_NOISE, Comparison, compare
from nms_central.evidence.edits import REBUILT_DOUBT
from nms_central.evidence.hours import (
    OFF_AIR_NEARBY,
    USERS,
    Calendar,
    Hour,
    Hours,
    Series,
    figures_of,
)
from nms_central.evidence.reference import Reference
from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Window
from son_core.network import Network

# With no like hours yet, the few on either side of a change are compared. Throughput follows the
# time of day in ways that traffic does not explain, so that shows only gross harm.
ADJACENT_HOURS, ADJACENT_NOISE = 3, 0.05
FEWEST_REFERENCE_HOURS = 3


class Evidence:
    def __init__(self, network: Network, reference: Reference | None = None) -> None:
        self._network = network
        self.reference = reference or Reference.blank(len(network.cells), Calendar())
        self.hours = Hours(self.reference.calendar)
        self._off_air_nearby = np.zeros(len(network.cells), dtype=np.float32)  # just now

    @property
    def calendar(self) -> Calendar:
        return self.hours.calendar

    def observe(self, window: Window, off_baseline: Bools, changed_s: Floats) -> None:
        """`off_baseline` is by the window's settings. `changed_s` is each cell's last change."""
        network, calendar = self._network, Calendar.of(window.duration_s)
        if not calendar.is_like(self.calendar):  # the period was set anew
            self.hours = Hours(calendar)
            self.reference = replace(self.reference, calendar=calendar, by_hour_of_week={})
        at_reference = ~network.around(off_baseline)
        if off_baseline.any() or not self.reference.at_baseline.all():
            at_reference = self._after_restarts(window, at_reference, self.nearby_s(changed_s))
        if window.uncertain is not None:
            at_reference[window.uncertain] = False
        figures = figures_of(network, window.measurements)
        number, hour = self.hours.add(window.end_s, window.duration_s, figures, at_reference)
        self.reference = self.reference.with_hour(number, hour)
        if hour.end_s >= self.hours.newest_s:
            self._off_air_nearby = hour.figures[OFF_AIR_NEARBY]

    def restart_reference(self, chosen: Bools, time_s: float, off_baseline: Bools) -> None:
        """For cells whose earlier counters no longer show what the baseline gives."""
        at_baseline = ~self._network.around(off_baseline)
        self.reference = self.reference.restarted(chosen, time_s, at_baseline)

    def note_edits(self, doubt: Floats, time_s: float, off_baseline: Bools) -> None:
        """Of changes that were not ours: each cell's, as in `Edits`."""
        edits = self.reference.edits.added(doubt, time_s, self.reference.from_s)
        self.reference = replace(self.reference, edits=edits)
        if (too_large := (doubt > 0) & (edits.doubt >= REBUILT_DOUBT)).any():
            self.restart_reference(too_large, time_s, off_baseline)

    def nearby_s(self, time_s: Floats) -> Floats:
        """The latest of these times in each cell's neighbourhood."""
        return np.asarray(time_s[self._network.neighbourhood].max(axis=1))

    def neighbourhoods(self, cell: Ints) -> sparse.csr_array:
        """[area, cell]: each of these cells with its neighbours, and last all of them together."""
        members = self._network.neighbourhood[cell]
        area = np.arange(len(cell)).repeat(members.shape[1])
        area = np.concatenate([area, np.full_like(area, len(cell))])
        shape = len(cell) + 1, len(self._network.cells)
        counts = sparse.csr_array((np.ones(len(area)), (area, np.tile(members.ravel(), 2))), shape)
        return counts.sign()

    def reported(self, cell: Ints, since_s: float) -> Bools:
        """Whether these cells have sent counters in at least half of the hours since then."""
        later = _series(self.hours.between(since_s, inf), cell)
        count = np.isfinite(later.figures[USERS]).sum(axis=0)
        return np.asarray(count >= max(len(later.number) / 2, 1))

    def recent_hours(self) -> Ints:
        """For how many hours each cell has lately reported, since any rebuilding nearby."""
        count = np.zeros(len(self._network.cells), dtype=np.int64)
        for hour in self.hours.between(self.hours.newest_s - self.calendar.watch_s, inf).values():
            count += (hour.periods > 0) & (hour.start_s >= self.reference.since_s)
        return count

    def across(
        self, areas: sparse.csr_array, before_s: tuple[float, float], after_s: float
    ) -> Comparison:
        """The hours since `after_s` against those from and to `before_s`."""
        cell = np.unique(areas.indices).astype(np.int64)
        earlier, later = self.hours.between(*before_s), self.hours.between(after_s, inf)
        calendar, noise = self.calendar, USUAL_DAY_NOISE
        times_before, times_after = ({n % calendar.day_hours for n in h} for h in (earlier, later))
        if calendar.has_time_of_day and times_before.isdisjoint(times_after):
            earlier = dict(list(earlier.items())[-ADJACENT_HOURS:])
            later = dict(list(later.items())[:ADJACENT_HOURS])
            calendar, noise = replace(calendar, has_time_of_day=False), ADJACENT_NOISE
        before, after = (self._like_now(_series(hours, cell), cell) for hours in (earlier, later))
        doubt = self.reference.edits.doubt_between(_span_s(earlier), _span_s(later))
        steady = self._like_now(Series.of(self.reference.by_hour_of_week, cell), cell)
        if noise == ADJACENT_NOISE or steady.reported < before.reported:
            steady = before
        found = compare(before, after, areas[:, cell], calendar, steady, noise)
        return self._widened(found, areas, doubt)

    def against_reference(
        self, areas: sparse.csr_array, since_s: Floats, changed: Bools
    ) -> Comparison:
        """Each cell's hours since its `since_s`, as far as they are watched, against its reference.

        For the `changed` cells, hours that are part of the reference are left out.
        """
        cell, reference = np.unique(areas.indices).astype(np.int64), self.reference
        oldest_s = self.hours.newest_s - self.calendar.watch_s
        hours = self.hours.between(max(since_s[cell].min(initial=inf), oldest_s), inf)
        kept = np.empty((len(hours), len(cell)), dtype=bool)
        from_s = np.maximum(since_s, reference.since_s)[cell]
        for row, hour in enumerate(hours.values()):
            kept[row] = (hour.start_s >= from_s) & ~(hour.at_reference & changed)[cell]
        earlier = self._like_now(Series.of(reference.by_hour_of_week, cell), cell)
        later = self._like_now(_series(hours, cell).only(kept), cell)
        later_s = np.clip(since_s, oldest_s, self.hours.newest_s), self.hours.newest_s
        doubt = reference.edits.doubt_between((reference.from_s, reference.until_s), later_s)
        return self._widened(compare(earlier, later, areas[:, cell], self.calendar), areas, doubt)

    def _after_restarts(self, window: Window, at_baseline: Bools, changed_s: Floats) -> Bools:
        """Which cells are at the settings of their reference, where some have started again.

        One starts once more if it is back at the baseline, or was changed before it had any use.
        """
        reference = self.reference
        back = at_baseline & ~reference.at_baseline
        is_new = (reference.since_s > -inf) | (reference.until_s == -inf)
        cut_short = (changed_s > reference.since_s) & is_new & ~at_baseline
        if cut_short.any():
            cut_short &= reference.hours() < FEWEST_REFERENCE_HOURS
        if (back | cut_short).any() and not window.backfill:
            reference = reference.restarted(back | cut_short, window.time_s, at_baseline)
            self.reference = reference
        return np.where(reference.at_baseline, at_baseline, changed_s <= reference.since_s)

    def _widened(self, found: Comparison, areas: sparse.csr_array, doubt: Floats) -> Comparison:
        """An edit counts by the share of an area that lies in the edited cell's neighbourhood."""
        if not (edited := np.flatnonzero(doubt)).size:
            return found
        overlap = (areas @ self.neighbourhoods(edited)[:-1].T).power(2)
        variance = overlap @ doubt[edited] ** 2 / areas.sum(axis=1) ** 2
        return replace(found, doubt=NOISINESS * np.sqrt(variance))

    def _like_now(self, series: Series, cell: Ints) -> Series:
        """An outage nearby is not a change's doing, so only hours with the same ones count."""
        return series.only(series.figures[OFF_AIR_NEARBY] == self._off_air_nearby[cell])


def _span_s(hours: dict[int, Hour]) -> tuple[float, float]:
    starts_s, ends_s = [h.start_s for h in hours.values()], [h.end_s for h in hours.values()]
    return min(starts_s, default=0.0), max(ends_s, default=0.0)


def _series(hours: dict[int, Hour], cell: Ints) -> Series:
    return Series.of({number: hour.figures for number, hour in hours.items()}, cell)
