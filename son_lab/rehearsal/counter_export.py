"""Delivers each period's counters: mostly in time, but also late, twice or never."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from son_core.times import HOUR_S
from son_gateway.feed.feed import FeedState
from son_lab.rehearsal import counter_files
from son_lab.rehearsal.conditions import MINUTE_S, Conditions
from son_lab.rehearsal.counter_files import Row
from son_lab.rehearsal.counters import Sums, counter_names
from son_lab.rehearsal.folders import Folders, deliver
from son_lab.rehearsal.timeline import START_S, Chance, Timeline
from son_lab.rehearsal.world import World

WAIT_S = 300.0  # the gateway's default `wait_s`
USUAL_DELAY_S = (2 * MINUTE_S, 8 * MINUTE_S)  # from the end of a period to its file
LATE_FILE_PERIODS = (1.1, 3.0)
LATE_SITE_S = (2 * WAIT_S, 3 * HOUR_S)  # after the other sites' file; a repeat takes as long
PRUNE_EVERY = 4  # files


class CounterExport:
    def __init__(
        self, world: World, timeline: Timeline, folders: Folders, conditions: Conditions
    ) -> None:
        self._world, self._timeline, self._folders = world, timeline, folders
        self._conditions, self.faults = conditions, conditions.faults
        self._sums: Sums | None = None
        self._history: list[Row] = []
        self._numbers = count(1)
        self.on_sheet: set[str] = set()  # the cells that the gateway has been told of
        # For each of those, the ends of the periods that have reached the gateway's folder.
        self.delivered: dict[str, set[float]] = defaultdict(set)

    def count(self, sums: Sums, end_s: float) -> None:
        """Take in a round that ends at this time."""
        self._sums = self._sums + sums if self._sums else sums
        if self._sums.duration_s >= self._conditions.period_s:
            self._timeline.at(end_s, partial(self._close_period, self._sums))
            self._sums = None

    def deliver_history(self) -> None:
        if self._history:
            self._send(self._history, 0.0)
            self._history = []

    def _close_period(self, sums: Sums) -> None:
        world, end_s, faults = self._world, self._timeline.now_s, self.faults
        rng = self._timeline.rng(Chance.COUNTERS, int(end_s))
        lost = rng.random(len(world.sites)) < faults.lost_site_share
        late = rng.random(len(world.sites)) < faults.late_site_share
        delay_s = rng.uniform(*USUAL_DELAY_S)
        if rng.random() < faults.late_file_share:
            delay_s += rng.uniform(*LATE_FILE_PERIODS) * self._conditions.period_s

        values = sums.values(self._conditions.histogram).tolist()
        in_time: list[Row] = []
        late_by_site: dict[int, list[Row]] = defaultdict(list)
        for cell in np.flatnonzero(world.installed & ~lost[world.site]).tolist():
            site, texts = world.site[cell], [f"{value:.6g}" for value in values[cell]]
            row = Row(end_s, str(world.sites[site]), world.names[cell], texts)
            (late_by_site[site] if late[site] and end_s > START_S else in_time).append(row)
        if end_s <= START_S:
            self._history += in_time
            return
        self._send(in_time, delay_s)
        for rows in late_by_site.values():
            self._send(rows, delay_s + rng.uniform(*LATE_SITE_S))
        if rng.random() < faults.repeated_file_share:
            self._send(in_time, delay_s + rng.uniform(*LATE_SITE_S))

    def _send(self, rows: Sequence[Row], delay_s: float) -> None:
        if rows:
            self._timeline.after(delay_s, partial(self._write, rows))

    def _write(self, rows: Sequence[Row]) -> None:
        conditions, number = self._conditions, next(self._numbers)
        if number % PRUNE_EVERY == 0:
            self._prune()
        counters = counter_names(conditions.histogram)
        if conditions.adapter == "o1":
            suffix, text = "xml", counter_files.pm_xml(rows, counters, conditions.period_s)
        else:
            suffix, text = "csv", counter_files.table(rows, counters)
        path = self._folders.counters / f"counters-{number:06}.{suffix}"
        deliver(path, text.encode(), self._timeline.now_s)
        for row in rows:
            if row.cell_id in self.on_sheet:
                self.delivered[row.cell_id].add(row.end_s)
        self._timeline.poll_after(0.0, WAIT_S + 1.0)

    def _prune(self) -> None:
        """Remove the files that the gateway has recorded as used, and no others."""
        for name in FeedState.load(self._folders.state / "feed.json").counter_files:
            (self._folders.counters / name).unlink(missing_ok=True)
