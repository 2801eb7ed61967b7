"""The network being controlled: what is known of it now, and what of that is not yet stored."""

from collections import deque
from collections.abc import Callable

import numpy as np
from sqlalchemy import Connection

from nms_central.samples import Before, Sample
from nms_central.store.history import History
from nms_central.store.slots import Slots
from nms_central.store.state import NetworkState, save_network
from nms_central.workflow import Unsaved, Workflow
from nms_central.workflow.records import differ
from nms_central.workflow.verdicts import MEMORY_S
from son_core.columns import Bools
from son_core.limits import Limits
from son_core.measurements import Reports, Window
from son_core.mimo import SectorEfficiency
from son_core.network import Network

Write = Callable[[Connection], object]

MAX_UNSAVED_CELL_PERIODS = 2_000_000  # about 200 MB; past it, an outage loses the oldest KPIs


class Live:
    """Only the NMS's thread changes it, by replacing whole values, so any thread may read it."""

    def __init__(self, connection: Connection, network: Network, limits: Limits) -> None:
        save_network(connection, network)
        self.network = network
        self.sites, self.site = np.unique(network.cells.site_id, return_inverse=True)
        self.slots = Slots.claim(connection, network)
        self.state = state = NetworkState(self.slots)
        self.workflow = Workflow(network, limits, state.load_workflow(connection))
        self.book = self.workflow.book
        self.findings = state.load_findings(connection)
        self.before = state.load_before(connection)
        self.reports = state.load_reports(connection, "reports")
        self.reports_before = state.load_reports(connection, "reports before")
        self.planner_state = state.documents(connection).get("planner")
        self.efficiency: SectorEfficiency | None = None
        self.sample: Sample | None = None
        verify = self.workflow.limits.verify
        for sample in History(connection, self.slots).recent(MEMORY_S if verify else 0.0):
            self.workflow.judge.observe(sample.time_s, sample.duration_s, sample.measurements())
            self.sample = sample
        self._unsaved = Unsaved()
        self._samples: deque[Sample] = deque(maxlen=MAX_UNSAVED_CELL_PERIODS // len(network.cells))
        self._documents: dict[str, Write] = {}  # only the last of each name need be written

    @property
    def off_baseline(self) -> Bools:
        now, policy = self.book.motion, self.book.scope.cells
        turned = differ(now.tilt_deg, policy.baseline_tilt_deg)
        return turned | differ(now.power_dbm, policy.baseline_power_dbm)

    def see(self, window: Window) -> None:
        # A scheduler changes the network without moving any cell, so there the start stands.
        untouched = not self.off_baseline.any() and not (window.mimo and self.before)
        if self.before:  # an outage is a loss, not a new baseline
            seen, was_on = window.measurements, self.before.sample.figure("on_air") == 1
            untouched = untouched and not (was_on[seen.cell] & ~seen.on_air).any()
        if window.duration_s:
            self.sample = sample = Sample.of(self.network, window)
            self._samples.append(sample)
            self.efficiency = window.mimo.efficiency if window.mimo else None
            if untouched and np.isfinite(sample.figure("users")).any():
                self._set_before(Before.of(sample, self.before))
        if window.reports:
            self.take_reports(window.reports, untouched)

    def take_reports(self, reports: Reports, at_baseline: bool) -> None:
        self.reports = reports
        self._save_reports("reports", reports)
        if at_baseline:
            self.reports_before = reports
            self._save_reports("reports before", reports)

    def restart_comparison(self) -> None:
        """The settings in force have become the baseline."""
        self._set_before(Before.of(self.sample, None) if self.sample else None)
        if self.reports:
            self.take_reports(self.reports, at_baseline=True)

    def take_journal(self, unsaved: Unsaved) -> None:
        self._unsaved.add(unsaved)
        if unsaved.findings is not None:
            self.findings = unsaved.findings

    def take_planner_state(self, data: bytes) -> None:
        self.planner_state = data
        self._documents["planner"] = lambda tx: self.state.documents(tx).put("planner", data)

    def drain(self, now_s: float, with_documents: bool) -> Write:
        """The write that stores all that has happened since the last. Large documents can wait."""
        unsaved, samples, time_s = self._unsaved, list(self._samples), self.book.time_s
        self._unsaved = Unsaved()
        self._samples.clear()
        documents = [self._documents.pop(name) for name in list(self._documents) if with_documents]

        def write(connection: Connection) -> None:
            self.state.save_workflow(connection, unsaved, now_s)
            self.state.documents(connection).put_json("time", float(time_s))
            History(connection, self.slots).add(samples)
            for save in documents:
                save(connection)

        return write

    def _set_before(self, before: Before | None) -> None:
        self.before = before
        self._documents["before"] = lambda tx: self.state.save_before(tx, before)

    def _save_reports(self, name: str, reports: Reports) -> None:
        self._documents[name] = lambda tx: self.state.save_reports(tx, name, reports)
