"""Behind the files adapter: the people who apply change lists, and the nightly sheet."""

import csv
from functools import partial
from math import inf

import numpy as np

from son_core.files.values import clean
from son_core.times import DAY_S, HOUR_S
from son_gateway.equipment import same
from son_lab.rehearsal.conditions import MINUTE_S, Faults
from son_lab.rehearsal.folders import Folders, deliver
from son_lab.rehearsal.timeline import START_S, Chance, Timeline
from son_lab.rehearsal.world import World

APPLIED_AFTER_S = (2 * HOUR_S, 12 * HOUR_S)
SHEET_AT_S = 3 * HOUR_S  # after midnight
PARTIAL_SHARE = 0.5  # of the sites, in a list that is applied in part

Row = dict[str, str]


class FieldTeam:
    """It works through the lists in order, and skips a cell that is not at a list's old values."""

    def __init__(self, world: World, timeline: Timeline, folders: Folders, faults: Faults) -> None:
        self._world, self._timeline, self._folders, self.faults = world, timeline, folders, faults
        self._busy_until_s = -inf
        timeline.at(START_S + SHEET_AT_S, self._export_sheet)

    def collect(self) -> None:
        """Take the lists that the gateway has written out of their folder."""
        folder = self._folders.changes
        numbered = {int(path.stem.rpartition("-")[2]): path for path in folder.glob("changes-*")}
        for _, path in sorted(numbered.items()):
            with path.open(newline="", encoding="utf-8") as file:
                self._schedule(list(csv.DictReader(file)))
            path.unlink()
            path.with_name(path.name.replace("changes", "undo")).unlink()

    def _schedule(self, rows: list[Row]) -> None:
        now_s = self._timeline.now_s
        # By the hour, so that two controllers' lists of the same hour meet the same fate.
        rng = self._timeline.rng(Chance.LISTS, int(now_s // HOUR_S))
        ignored, in_part = rng.random(2)
        due_s = now_s + rng.uniform(*APPLIED_AFTER_S)
        if ignored < self.faults.ignored_list_share:
            return
        if in_part < self.faults.partial_list_share:
            sites = self._world.sites
            visited = set(sites[rng.random(len(sites)) < PARTIAL_SHARE].tolist())
            rows = [row for row in rows if clean(row["site_id"]) in visited]
        self._busy_until_s = max(self._busy_until_s, due_s)
        self._timeline.at(self._busy_until_s, partial(self._apply, rows))

    def _apply(self, rows: list[Row]) -> None:
        cells, now = self._world.cells_by_name(), self._world.settings
        for row in rows:
            if (cell := cells.get(clean(row["cell_id"]))) is None:
                continue
            old = float(row["old_tilt_deg"]), float(row["old_power_dbm"])
            if np.all(same(old, (now.tilt_deg[cell], now.power_dbm[cell]))):
                self._world.set(cell, float(row["new_tilt_deg"]), float(row["new_power_dbm"]))

    def _export_sheet(self) -> None:
        timeline = self._timeline
        deliver(
            self._folders.sheets / "cells.csv", self._world.sheet_csv().encode(), timeline.now_s
        )
        timeline.poll_after(0.0, MINUTE_S)
        timeline.after(DAY_S, self._export_sheet)
