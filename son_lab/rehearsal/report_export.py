"""Phones' measurement reports, gathered through the week and exported at its end."""

import io

import numpy as np
import pyarrow as pa
from pyarrow import csv

from son_core.measurements import Reports
from son_core.times import HOUR_S
from son_lab.rehearsal.conditions import WEEK_S, Conditions
from son_lab.rehearsal.folders import Folders, deliver
from son_lab.rehearsal.timeline import Timeline
from son_lab.rehearsal.world import World

TRACE_EVERY_S = 5 * HOUR_S  # which comes to every hour of the day in turn


class ReportExport:
    def __init__(
        self, world: World, timeline: Timeline, folders: Folders, conditions: Conditions
    ) -> None:
        self._world, self._timeline, self._folders = world, timeline, folders
        per_week = conditions.reports_per_cell_week * len(world.cells)
        self._per_trace = round(per_week * TRACE_EVERY_S / WEEK_S)
        self._next_trace_s = timeline.first_s
        self._traces: list[tuple[float, Reports]] = []

    def trace(self) -> None:
        """Take reports from the round just measured, if it is time to."""
        now_s, simulator = self._timeline.now_s, self._world.simulator
        if now_s >= self._next_trace_s and self._per_trace:
            self._next_trace_s += TRACE_EVERY_S
            reports = simulator.reports()
            # Users are in order of their nearest site, so take them at even steps.
            step = max(len(reports) / self._per_trace, 1.0)
            chosen = np.arange(0, len(reports) - step / 2, step).astype(np.int64)
            self._traces.append((now_s, reports.take(chosen)))

    def export(self) -> None:
        """Deliver what has been gathered, and again in a week."""
        timeline = self._timeline
        timeline.after(WEEK_S, self.export)
        if not self._traces:
            return
        reports = Reports.concat([each for _, each in self._traces])
        time_s = np.concatenate([np.full(len(each), int(at_s)) for at_s, each in self._traces])
        self._traces = []
        report, place = np.nonzero(reports.cell >= 0)
        columns = {
            "report_id": report + 1,
            "time": time_s[report],
            "x_m": reports.x_m.round(1)[report],
            "y_m": reports.y_m.round(1)[report],
            "cell_id": pa.array(self._world.names).take(reports.cell[report, place]),
            "rsrp_dbm": reports.rsrp_dbm[report, place],
        }
        csv.write_csv(pa.table(columns), file := io.BytesIO())
        path = self._folders.reports / f"reports-{timeline.now_s:.0f}.csv"
        deliver(path, file.getvalue(), timeline.now_s)
        timeline.poll_after(0.0)
