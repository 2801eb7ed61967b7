"""One round of the workflow: observe, take proposals, release orders."""

import numpy as np

from nms_central.plans import Findings
from nms_central.workflow.book import Book, first_start
from nms_central.workflow.journal import Deed, Saved, Unsaved
from nms_central.workflow.readback import ReadBack
from nms_central.workflow.records import MANUAL, ROLLBACK, SYSTEM, Records, State, differ
from nms_central.workflow.verdicts import Judge
from son_core.changes import Orders, Proposals, Refusals
from son_core.columns import Bools, Ints
from son_core.limits import CellRules, Limits
from son_core.measurements import Measurements, Window
from son_core.network import Network


class Workflow:
    """Every change of every controller passes through here. Operators act on `book`."""

    def __init__(self, network: Network, limits: Limits, saved: Saved | None = None) -> None:
        self.book = Book(network, saved or first_start(network))
        self.judge = Judge(network)
        self.profile = limits
        self.paused = False  # while nothing can be stored, nothing is ordered
        # A simulation's routine changes are stored after the write, so a crash loses the last.
        lossy = self.book.time_s > 0 and network.capabilities.simulated and not self.limits.verify
        self._read_back = ReadBack(self.book, lossy)
        self._counted = np.ones(len(network.cells), dtype=bool)
        self._has_load = False
        self.on_air = np.ones(len(network.cells), dtype=bool)
        self.on_air[[cell for kind, cell in self.book.alarms if kind == "off_air"]] = False

    @property
    def rules(self) -> CellRules:
        """For all cells; a new object only when something in it has changed."""
        return self.book.scope.rules

    @property
    def limits(self) -> Limits:
        return self.book.scope.policy.limits or self.profile

    def observe(self, window: Window, refusals: Refusals | None = None) -> None:
        book, seen = self.book, window.measurements
        # Late counters hold old settings. Only a simulator, restarted, goes back in time.
        if window.time_s >= book.time_s or book.network.capabilities.simulated:
            book.scope.advance(window.time_s)
            self._read_back.observe(seen, refusals, self.limits.verify, self.paused)
        if book.waiting:
            self._expire()
        if window.duration_s > 0:
            self._watch(seen)
            if self.limits.verify:
                self.judge.observe(window.time_s - window.delay_s, window.duration_s, seen)
            if book.applied:
                self._judge()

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
            (scope.rules.tuned & self._counted)[cell]
            & (turns | differ(proposals.power_dbm, power_dbm))
            & np.isfinite(proposals.tilt_deg + proposals.power_dbm)
            & np.isfinite(proposals.old_tilt_deg + proposals.old_power_dbm)
        )
        for ledger in (book.waiting, book.sent):
            if ledger:
                barred |= ledger.holds(cell)
        asks = scope.with_mates(cell, turns, ~scope.auto[cell] | ask)
        barred = scope.with_mates(cell, turns, barred | ~(asks | self._due(cell, turns)))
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
            book.move(book.waiting.pop(~held), "sent")
        rows = book.sent.rows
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

    def _moves_today(self, cell: Ints) -> Ints:
        motion = self.book.motion
        return motion.moves[cell] * (motion.last_move_s[cell] >= self.book.scope.midnight_s)

    def _due(self, cell: Ints, turns: Bools) -> Bools:
        """Whether the hour, the wait and the day's budget allow these changes."""
        book, limits = self.book, self.limits
        due = book.scope.is_open(cell)
        if limits.wait_s:
            due &= book.time_s - book.motion.last_move_s[cell] >= limits.wait_s
        if limits.daily_moves < np.inf:
            due &= ~turns | (self._moves_today(cell) < limits.daily_moves)
        return due

    def _may_go(self, rows: Records) -> Bools:
        scope, cell = self.book.scope, rows.cell
        allowed = self._due(cell, rows.turns) & (scope.rules.tuned & self._counted)[cell]
        if not allowed.all():
            allowed |= self._due(cell, rows.turns) & (rows.source == MANUAL)
            # A rollback waits for no window. While all is stopped, it takes an operator's word.
            allowed |= (rows.source == ROLLBACK) & ((rows.actor != SYSTEM) | ~scope.off[cell])
            allowed &= ~scope.rules.locked[cell]
        return allowed & self._read_back.steady[cell]

    def _expire(self) -> None:
        book = self.book
        rows = book.waiting.rows
        old = book.time_s - rows.proposed_s > book.scope.policy.proposal_life_s
        undecided = old & (rows.state == "proposed") & (rows.source != ROLLBACK)
        book.move(book.waiting.pop(undecided), "lapsed", outcome="nobody decided in time")

    def _watch(self, seen: Measurements) -> None:
        """Hold cells whose counters are missing, and raise an alarm for those off the air."""
        known = np.isfinite(seen.load)
        self._has_load = self._has_load or bool(known.any())
        if self._has_load:
            self._counted[:] = False
            self._counted[seen.cell] = known
        if (changed := seen.on_air != self.on_air[seen.cell]).any():
            self.on_air[seen.cell] = seen.on_air
            self.book.clear(("off_air",), seen.cell[changed & seen.on_air])
            for cell in seen.cell[changed & ~seen.on_air].tolist():
                self.book.alarm("off_air", cell, "The cell has stopped serving.")

    def _judge(self) -> None:
        book = self.book
        rows = book.applied.rows
        if not self.limits.verify:
            everything = np.ones(len(rows), dtype=bool)
            book.move(book.applied.pop(everything), "kept", outcome="not judged")
            return
        verdicts = self.judge.verdicts(rows.cell, rows.applied_s)
        harmful = book.scope.with_mates(rows.cell, rows.turns, verdicts.harmful)
        # Undoing a change undoes the later ones of its cell too.
        first_id = np.full(len(book.motion), np.iinfo(np.int64).max)
        np.minimum.at(first_id, rows.cell[harmful], rows.id[harmful])
        undone = rows.id >= first_id[rows.cell]
        kept = verdicts.decided & ~undone
        book.applied.pop(undone | kept)
        if kept.any():
            effect_pct = verdicts.effect_pct[kept]
            outcome = np.where(np.isnan(effect_pct), "not enough evidence", "no harm found")
            book.move(rows.take(kept), "kept", effect_pct=effect_pct, outcome=outcome)
        if undone.any():
            outcome = np.where(harmful, "sustained harm", "built on a harmful change")[undone]
            effect_pct = verdicts.effect_pct[undone]
            rows = book.move(rows.take(undone), "undoing", effect_pct=effect_pct, outcome=outcome)
            self._roll_back(rows.take(rows.id == first_id[rows.cell]))

    def _roll_back(self, rows: Records) -> None:
        book, reason = self.book, "sustained harm to the cell and its neighbours"
        cell, wanted = book.whole_motors(rows.cell, rows.old_tilt_deg, rows.old_power_dbm)
        everywhere = np.ones(len(cell), dtype=bool)
        asks = book.scope.with_mates(cell, everywhere, book.scope.off[cell])
        ways: list[tuple[Bools, str, State]] = [(~asks, SYSTEM, "approved"), (asks, "", "proposed")]
        for chosen, actor, state in ways:
            if chosen.any():
                settings = wanted[0][chosen], wanted[1][chosen]
                book.request(cell[chosen], settings, reason, ROLLBACK, actor, state)
        for row in rows.rows():
            book.alarm("harm", row["cell"], f"Change {row['id']} did {reason}.")
            before = {"tilt_deg": row["tilt_deg"], "power_dbm": row["power_dbm"]}
            after = {"tilt_deg": row["old_tilt_deg"], "power_dbm": row["old_power_dbm"]}
            book.unsaved.deeds.append(
                Deed(SYSTEM, "change.rollback", str(row["id"]), reason, before, after)
            )
