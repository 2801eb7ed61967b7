"""One round of the workflow: observe, take proposals, release orders."""

import numpy as np

from nms_central.evidence.evidence import FEWEST_REFERENCE_HOURS
from nms_central.evidence.gain import Gain, gain_over_baseline
from nms_central.plans import Findings
from nms_central.workflow.arrivals import Arrivals
from nms_central.workflow.book import NETWORK, Book, first_start
from nms_central.workflow.clock import TOLERANCE_S
from nms_central.workflow.journal import Saved, Unsaved
from nms_central.workflow.judge import UNJUDGED, judge, raise_unjudged
from nms_central.workflow.readback import RETRY, RETRY_WAIT_S, ReadBack
from nms_central.workflow.records import MANUAL, ROLLBACK, SYSTEM, Records, differ
from son_core.changes import Orders, Proposals, Refusals
from son_core.columns import Bools, Ints
from son_core.limits import CellRules, Limits
from son_core.measurements import Window
from son_core.network import Network
from son_core.times import DAY_S, HOUR_S

# Before a live cell's first automatic change, it must have reported for this share of a day.
# Otherwise the change could not be judged.
REFERENCE_DAY_SHARE = 0.8


class Workflow:
    """Every change of every controller passes through here. Operators act on `book`."""

    def __init__(self, network: Network, limits: Limits, saved: Saved | None = None) -> None:
        self.book = Book(network, saved or first_start(network))
        self.arrivals = Arrivals(self.book)
        self.profile = limits
        self.paused = False  # while nothing can be stored, nothing is ordered
        # A simulation's routine changes are stored after the write, so a crash loses the last.
        lossy = self.book.time_s > 0 and network.capabilities.simulated and not self.limits.verify
        self._read_back = ReadBack(self.book, lossy)
        self._judged_hour = -1
        self._warned: tuple[str, ...] = ()

    @property
    def rules(self) -> CellRules:
        """For all cells; a new object only when something in it has changed."""
        return self.book.scope.rules

    @property
    def limits(self) -> Limits:
        return self.book.scope.policy.limits or self.profile

    @property
    def step_by_step(self) -> bool:
        """On a live network, a change must have its verdict before another is made nearby."""
        return self.limits.verify and self.book.network.limits_profile == "live"

    def observe(self, window: Window, refusals: Refusals | None = None) -> None:
        book = self.book
        if not window.backfill:
            set_back = window.time_s < book.time_s - TOLERANCE_S
            book.scope.advance(window.time_s)
            if set_back:
                book.set_back()
            self._read_back.observe(window.measurements, refusals, self.limits.verify, self.paused)
        if book.waiting:
            self._expire()
        if window.warnings and window.warnings != self._warned:
            self._warned = window.warnings
            book.add_to_alarm("left_out", NETWORK, "; ".join(window.warnings))
        if window.duration_s > 0:
            self.count(window)
        if not window.backfill:
            self.arrivals.raise_or_clear_alarms()
        self._judge()

    def count(self, window: Window) -> None:
        """Take in a window's counters: as they come, or after a restart from the history."""
        book, seen = self.book, window.measurements
        if window.end_s > max(book.time_s, window.time_s) + DAY_S:
            return  # dated by a clock that was ahead, so every true period would look old
        self.arrivals.observe(window)
        tilt_deg, power_dbm = book.motion.tilt_deg.copy(), book.motion.power_dbm.copy()
        for every, read in (tilt_deg, seen.tilt_deg), (power_dbm, seen.power_dbm):
            every[seen.cell] = np.where(np.isnan(read), every[seen.cell], read)
        off_baseline = book.differ_from_baseline(tilt_deg, power_dbm)
        book.evidence.observe(window, off_baseline, book.motion.changed_s)

    def doubt_clock(self, ahead_s: float) -> None:
        """While the radio's clock is off by anything but zero, only rollbacks go out."""
        if ahead_s:
            off = f"{abs(ahead_s) / HOUR_S:,.1f} h {'ahead of' if ahead_s > 0 else 'behind'}"
            detail = (
                f"The radio's clock is {off} the NMS's. Only rollbacks go out until they agree. "
                "If it is the NMS's that was wrong, restart the NMS once it is set."
            )
            self.book.alarm("clock", NETWORK, detail)
        elif self._clock_in_doubt:
            self.book.clear(("clock",), np.array([NETWORK]))

    def lacks_reference(self) -> Bools:
        """The cells that wait for counters to judge a change against."""
        book, day_hours = self.book, self.book.evidence.calendar.day_hours
        if not (self.step_by_step and book.network.capabilities.has_kpis):
            return np.zeros(len(book.motion), dtype=bool)
        needed = max(REFERENCE_DAY_SHARE * day_hours, FEWEST_REFERENCE_HOURS)
        return np.asarray(book.evidence.recent_hours() < needed)

    def gain(self) -> Gain:
        book, evidence = self.book, self.book.evidence
        since_s = evidence.nearby_s(book.motion.changed_s)
        if not self.step_by_step and evidence.hours.by_number:
            # In a laboratory, settings change in every period. So the last "day" counts as now.
            since_s = np.minimum(since_s, evidence.hours.newest_s - evidence.calendar.day_s)
        on_air = self.arrivals.on_air
        return gain_over_baseline(book.network, evidence, book.off_baseline, since_s, on_air)

    def free(self) -> Bools:
        """The cells for which a controller's proposal would be taken now."""
        book, every = self.book, np.arange(len(self.book.motion))
        free = self.rules.tuned & self.arrivals.counted & ~book.cells_in(book.waiting, book.sent)
        if self.paused or not free.any():
            return np.zeros_like(free)
        may_go = self._due(every, ~free) & ~self._awaits_evidence()
        return np.asarray(free & (may_go | ~book.scope.auto))

    def propose(self, proposals: Proposals, controller: str, ask: bool = False) -> None:
        """Take what may be changed now. The controllers propose the rest again in time.

        With `ask`, even a cluster in `auto` waits for an operator.
        """
        if self.paused:
            return
        book, scope = self.book, self.book.scope
        if (proposals.cell[1:] <= proposals.cell[:-1]).any():
            proposals = proposals.take(np.unique(proposals.cell, return_index=True)[1])
        cell = proposals.cell
        tilt_deg, power_dbm = book.settings(cell)
        turns = differ(proposals.tilt_deg, tilt_deg)
        barred = differ(proposals.old_tilt_deg, tilt_deg) | differ(
            proposals.old_power_dbm, power_dbm
        )
        barred |= ~(
            (scope.rules.tuned & (self.arrivals.counted | ask))[cell]
            & (turns | differ(proposals.power_dbm, power_dbm))
            & np.isfinite(proposals.tilt_deg + proposals.power_dbm)
            & np.isfinite(proposals.old_tilt_deg + proposals.old_power_dbm)
        )
        for ledger in (book.waiting, book.sent):
            if ledger:
                barred |= ledger.holds(cell)
        asks = scope.with_mates(cell, turns, ~scope.auto[cell] | ask)
        may_go = self._due(cell, turns) & ~self._awaits_evidence()[cell]
        barred = scope.with_mates(cell, turns, barred | ~(asks | may_go))
        if not (barred | asks).any():
            book.open(proposals, controller, SYSTEM, "approved")
            return
        if (chosen := ~barred & ~asks).any():
            book.open(proposals.take(chosen), controller, SYSTEM, "approved")
        if (chosen := ~barred & asks).any():
            book.open(proposals.take(chosen), controller, "", "proposed")

    def propose_plan(self, proposals: Proposals, controller: str, ask: bool) -> None:
        """A plan's moves count on each other, so none is added beside a plan that waits."""
        rows, neighbours = self.book.waiting.rows, self.book.network.neighbours
        beside = np.isin(neighbours[proposals.cell], rows.cell[rows.source == controller])
        if proposals := proposals.take(np.flatnonzero(~beside.any(axis=1))):
            self.propose(proposals, controller, ask)

    def diagnose(self, findings: Findings) -> None:
        """Take the diagnoses that hold now. A cell that needs a visit is left alone."""
        book = self.book
        book.unsaved.findings = findings
        visits = findings.take(findings.needs_visit)
        needs_visit = np.zeros(len(book.motion), dtype=bool)
        needs_visit[visits.cell] = True
        if (changed := np.flatnonzero(needs_visit != book.scope.cells.needs_visit)).size:
            book.set_cells(changed, needs_visit=needs_visit[changed])
            book.clear(("needs_visit",), np.flatnonzero(~needs_visit))
            for row in visits.rows():
                book.alarm("needs_visit", row["cell"], row["detail"])

    def release(self) -> Orders | None:
        """The orders to send: new ones, and those not yet read back."""
        if self.paused:
            return None
        book = self.book
        repeats = bool(book.sent)
        if book.waiting:
            rows = book.waiting.rows
            held = (rows.state != "approved") | ~self._may_go(rows)
            if repeats:
                held |= book.sent.holds(rows.cell)
            held = book.scope.with_mates(rows.cell, rows.turns, held)
            self._send(book.waiting.pop(~held))
        rows = book.sent.rows
        if (restores := rows.source == ROLLBACK).any():
            back = rows.take(restores)
            book.scope.allow_restoring(back.cell, back.tilt_deg, back.power_dbm)
        if repeats:
            rows = rows.take(~book.scope.with_mates(rows.cell, rows.turns, ~self._may_go(rows)))
        if not len(cell := rows.cell):
            return None
        return Orders(
            cell,
            rows.tilt_deg,
            rows.power_dbm,
            rows.old_tilt_deg,
            rows.old_power_dbm,
            book.motion.last_move_s[cell],
            self._moves_today(cell),
            rows.source == ROLLBACK,
        )

    def unsaved(self) -> Unsaved | None:
        """What must be stored before any order goes out."""
        return self.book.take_unsaved()

    @property
    def _clock_in_doubt(self) -> bool:
        return ("clock", NETWORK) in self.book.alarms

    def _send(self, rows: Records) -> None:
        book = self.book
        if not (rows and self.limits.verify):
            book.move(rows, "sent")
            return
        steady_since_s = book.evidence.nearby_s(book.motion.changed_s)[rows.cell]
        book.move(rows, "sent", steady_since_s=steady_since_s)

    def _awaits_evidence(self) -> Bools:
        """The cells that may not be changed automatically, since no verdict could follow."""
        book = self.book
        if not self.limits.verify:
            return np.zeros(len(book.motion), dtype=bool)
        if not self.step_by_step:
            return book.network.around(book.cells_alarmed("unjudged"))
        # A harmful change would be made again, so somebody must have seen its alarm first.
        unsettled = book.network.around(book.cells_in(book.sent, book.applied))
        return unsettled | book.cells_alarmed("harm") | self.lacks_reference()

    def _moves_today(self, cell: Ints) -> Ints:
        motion = self.book.motion
        return motion.moves[cell] * (motion.last_move_s[cell] >= self.book.scope.midnight_s)

    def _due(self, cell: Ints, turns: Bools) -> Bools:
        """Whether the hour, the wait and the day's budget allow these changes."""
        book, limits = self.book, self.limits
        due = book.scope.is_open(cell) & (not self._clock_in_doubt)
        if limits.wait_s:
            due &= book.time_s - book.motion.last_move_s[cell] >= limits.wait_s
        if limits.daily_moves < np.inf:
            due &= ~turns | (self._moves_today(cell) < limits.daily_moves)
        return due

    def _may_go(self, rows: Records) -> Bools:
        scope, cell = self.book.scope, rows.cell
        allowed = self._due(cell, rows.turns) & (scope.rules.tuned & self.arrivals.counted)[cell]
        if not allowed.all():
            allowed |= self._due(cell, rows.turns) & (rows.source == MANUAL)
            # A rollback waits for no window. While all is stopped, it takes an operator's word.
            allowed |= (rows.source == ROLLBACK) & ((rows.actor != SYSTEM) | ~scope.off[cell])
            allowed &= (rows.reason != RETRY) | (self.book.time_s - rows.proposed_s >= RETRY_WAIT_S)
            allowed &= ~scope.rules.locked[cell]
        return allowed & self._read_back.steady[cell]

    def _expire(self) -> None:
        book = self.book
        rows = book.waiting.rows
        old = book.time_s - rows.proposed_s > book.scope.policy.proposal_life_s
        undecided = old & (rows.state == "proposed") & (rows.source != ROLLBACK)
        book.move(book.waiting.pop(undecided), "lapsed", outcome="nobody decided in time")

    def _judge(self) -> None:
        book, hours = self.book, self.book.evidence.hours
        if not self.limits.verify:
            if book.applied:
                everything = np.ones(len(book.applied.rows), dtype=bool)
                book.move(book.applied.pop(everything), "kept", outcome="not judged")
        elif hours.by_number and hours.complete != self._judged_hour:
            self._judged_hour = hours.complete
            judge(book)
        if book.applied:
            raise_unjudged(book)
        if book.alarms and (alarmed := book.cells_alarmed("unjudged")).any():
            rows = book.applied.rows
            alarmed[rows.cell[rows.outcome == UNJUDGED]] = False
            book.clear(("unjudged",), np.flatnonzero(alarmed))
