"""The network being controlled: what is known of it now, and what of that is not yet stored."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from operator import is_not

import numpy as np
from sqlalchemy import Connection

from nms_central.evidence.edits import REBUILT_DOUBT
from nms_central.evidence.gain import Gain
from nms_central.evidence.reference import Reference
from nms_central.samples import Before, Sample
from nms_central.store.history import History
from nms_central.store.networks import Claim, claim
from nms_central.store.state import NetworkState, save_network
from nms_central.workflow import Unsaved, Workflow
from nms_central.workflow.journal import Deed
from nms_central.workflow.records import SYSTEM
from son_core.limits import Limits
from son_core.measurements import Reports, Window
from son_core.mimo import SectorEfficiency
from son_core.network import Network
from son_core.times import DAY_S

Write = Callable[[Connection], object]

MAX_UNSAVED_CELL_PERIODS = 2_000_000  # about 200 MB; past it, a simulation loses its oldest KPIs


class Live:
    """Only the NMS's thread changes it, by replacing whole values, so any thread may read it."""

    def __init__(self, connection: Connection, network: Network, limits: Limits) -> None:
        save_network(connection, network)
        self.network = network
        self.sites, self.site = np.unique(network.cells.site_id, return_inverse=True)
        claimed = claim(connection, network)
        self.slots = claimed.slots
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
        self._unsaved = Unsaved()
        self._samples: deque[Sample] = deque(maxlen=MAX_UNSAVED_CELL_PERIODS // len(network.cells))
        self._windows: list[Window] = []  # a real network's, whose periods may come in parts
        self._documents: dict[str, Write] = {}  # only the last of each name need be written
        self._saved_reference: Reference | None = None
        self._gain: tuple[tuple[object, ...], Gain] | None = None
        self._gain_lock = threading.Lock()  # so that many readers work it out only once
        self._allow_for_new_sheet(connection, claimed)
        for sample in History(connection, self.slots).recent(self.book.time_s + DAY_S):
            self.workflow.count(sample.window())
            self.sample = sample

    @property
    def gain(self) -> Gain:
        with self._gain_lock:
            book, evidence, cached = self.book, self.book.evidence, self._gain
            inputs = evidence.hours.by_number, evidence.reference, book.motion, book.scope.cells
            if not cached or any(map(is_not, inputs, cached[0])):
                self._gain = cached = inputs, self.workflow.gain()
            return cached[1]

    def see(self, window: Window) -> None:
        untouched = not (self.book.off_baseline.any() or self.book.sent)
        untouched &= bool(self.workflow.arrivals.on_air.all())  # an outage is no new baseline
        if window.duration_s:
            self._see_counters(window, untouched and window.uncertain is None and not window.mimo)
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
        self._set_before(Before.blank())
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
        windows, self._windows = self._windows, []
        if (reference := self.book.evidence.reference) is not self._saved_reference:
            self._saved_reference = reference
            self._documents["reference"] = lambda tx: self.state.save_reference(tx, reference)
        documents = [self._documents.pop(name) for name in list(self._documents) if with_documents]

        def write(connection: Connection) -> None:
            self.state.save_workflow(connection, unsaved, now_s)
            self.state.documents(connection).put_json("time", float(time_s))
            history = History(connection, self.slots)
            history.add(samples)
            for window in windows:
                history.merge(window)
            for save in documents:
                save(connection)

        return write

    def _allow_for_new_sheet(self, connection: Connection, claimed: Claim) -> None:
        """Hold doubtful cells, and forget counters of a network that has since been rebuilt.

        It is stored with the claim, since the next start would not find the same doubts.
        """
        book, network = self.book, self.network
        altered = network.around(np.isin(np.arange(len(network.cells)), claimed.altered))
        if (altered := altered | self.state.lost_a_neighbour(connection)).any():
            book.note_edits(np.where(altered, REBUILT_DOUBT, 0.0))
            self.state.save_reference(connection, book.evidence.reference)
        if claimed.doubts:
            book.set_cells(np.array(list(claimed.doubts)), on_hold=True)
        for cell, doubt in claimed.doubts.items():
            book.clear(("identity",), np.array([cell]))
            book.alarm("identity", cell, f"{doubt} It is on hold until you release it.")
            book.unsaved.deeds.append(Deed(SYSTEM, "cell.hold", network.cells.cell_id[cell], doubt))
        if unsaved := book.take_unsaved():
            self.state.save_workflow(connection, unsaved, time.time())

    def _see_counters(self, window: Window, at_baseline: bool) -> None:
        network, last, slack_s = self.network, self.sample, window.duration_s / 2
        if network.capabilities.simulated:
            self.sample = Sample.of(network, window)
            self._samples.append(self.sample)
        else:
            self._windows.append(replace(window, reports=None))
            if last and abs(window.end_s - last.time_s) < slack_s:
                self.sample = last.completed(network, window)
            elif (last.time_s if last else 0.0) < window.end_s <= window.time_s + DAY_S:
                self.sample = Sample.of(network, window)
        if self.sample and self.sample is not last:
            self.efficiency = window.mimo.efficiency if window.mimo else None
            if at_baseline and np.isfinite(self.sample.figure("users")).any():
                self._set_before(self.before.with_sample(self.sample))

    def _set_before(self, before: Before) -> None:
        self.before = before
        self._documents["before"] = lambda tx: self.state.save_before(tx, before)

    def _save_reports(self, name: str, reports: Reports) -> None:
        self._documents[name] = lambda tx: self.state.save_reports(tx, name, reports)
