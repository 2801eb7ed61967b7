"""Acknowledged is not applied: only the settings read back settle a change."""

import numpy as np

from nms_central.evidence.edits import DOUBT_PER_DB, DOUBT_PER_DEG, REBUILT_DOUBT
from nms_central.workflow.book import Book
from nms_central.workflow.journal import Deed, Motion
from nms_central.workflow.records import (
    EXTERNAL,
    RECOVERED,
    ROLLBACK,
    SYSTEM,
    Records,
    State,
    differ,
    proposals_of,
)
from son_core.changes import UNKNOWN_SETTING, Refusals
from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Measurements

# An order may be lost on its way, so it is repeated this often before the radio is blamed.
TRIES = 4
# After an outage an order may only just have arrived, so it gets up to this long again.
SECOND_SETTLING_S = 900.0
# Users suffer until an automatic rollback goes through, so one that fails is ordered again.
RETRIES, RETRY_WAIT_S = 3, 3600.0
RETRY = "another try, as the last rollback did not go through"


class ReadBack:
    def __init__(self, book: Book, lossy: bool) -> None:
        """With `lossy`, a cell's first reading may show a change of ours that was never stored."""
        self._book = book
        self._unread = np.full(len(book.motion), lossy)
        self._misses = np.zeros(len(book.motion), dtype=np.int64)
        self._missed_since_s = np.zeros(len(book.motion))
        self._retries = np.zeros(len(book.motion), dtype=np.int64)
        self.steady = np.zeros(len(book.motion), dtype=bool)  # just read, and not part-way

    def observe(
        self, seen: Measurements, refusals: Refusals | None, verify: bool, paused: bool
    ) -> None:
        book = self._book
        tilt_deg, power_dbm = seen.tilt_deg, seen.power_dbm
        if len(seen.cell) < len(self.steady):
            tilt_deg, power_dbm = np.full((2, len(self.steady)), np.nan)
            tilt_deg[seen.cell], power_dbm[seen.cell] = seen.tilt_deg, seen.power_dbm
        # Equipment that cannot set one of the two need not report it.
        can = book.network.capabilities
        if not can.sets_tilt:
            tilt_deg = book.motion.tilt_deg
        if not can.sets_power:
            power_dbm = book.motion.power_dbm
        known = np.isfinite(tilt_deg + power_dbm)
        if paused:
            self._misses[:] = 0
        if book.sent:
            self._settle(tilt_deg, power_dbm, known, refusals, verify)
        moved = differ(tilt_deg, book.motion.tilt_deg) | differ(power_dbm, book.motion.power_dbm)
        self.steady = known & ~moved
        if moved.any():
            edited = moved & known
            edited[book.sent.rows.cell] = False
            if (cell := np.flatnonzero(edited & self._unread)).size:
                self._find(
                    cell, tilt_deg[cell], power_dbm[cell], "found after a restart", RECOVERED
                )
            if (cell := np.flatnonzero(edited & ~self._unread)).size:
                self._adopt(cell, tilt_deg[cell], power_dbm[cell])
            self.steady |= edited
        self._unread &= ~known
        book.drop_failed_rollbacks()

    def _settle(
        self,
        tilt_deg: Floats,
        power_dbm: Floats,
        known: Bools,
        refusals: Refusals | None,
        verify: bool,
    ) -> None:
        book = self._book
        sent = book.sent.rows
        cell = sent.cell
        away = differ(tilt_deg[cell], sent.tilt_deg) | differ(power_dbm[cell], sent.power_dbm)
        if len(done := book.sent.pop(known[cell] & ~away)):
            self._arrive(done, tilt_deg[done.cell], power_dbm[done.cell])
            self._confirm(done, verify)
        if not book.sent:
            return
        sent = book.sent.rows
        cell = sent.cell
        self._missed_since_s[cell[(self._misses[cell] == 0) | ~known[cell]]] = book.time_s
        self._misses[cell] += known[cell]
        settle_s = book.network.capabilities.settle_s
        settled = book.time_s - sent.updated_s >= settle_s
        settled &= book.time_s - self._missed_since_s[cell] >= min(settle_s, SECOND_SETTLING_S)
        overdue = cell[known[cell] & settled & (self._misses[cell] >= TRIES)]
        if refusals:
            # The first order may be on its way though its repeat is refused: a moving motor is at
            # neither setting, and a cell may be unreadable for a while.
            on_its_way = differ(tilt_deg[cell], sent.old_tilt_deg)
            on_its_way |= np.isin(cell, refusals.cell[refusals.reason == UNKNOWN_SETTING])
            rows = book.sent.pop(np.isin(cell, refusals.cell) & (settled | ~on_its_way))
            why = dict(zip(refusals.cell.tolist(), refusals.reason.tolist(), strict=True))
            self._fail(rows, "refused", [why[each] for each in rows.cell.tolist()], verify)
        if len(rows := book.sent.pop(np.isin(book.sent.rows.cell, overdue))):
            found = tilt_deg[rows.cell], power_dbm[rows.cell]
            reads = [
                f"the radio reads {_words(*settings)}" for settings in zip(*found, strict=True)
            ]
            self._fail(rows, "not_applied", reads, verify)
            # A jammed or clamped motor is our doing, so where it stopped is no new baseline.
            ours = _between(found[0], rows.old_tilt_deg, rows.tilt_deg)
            ours &= _between(found[1], rows.old_power_dbm, rows.power_dbm)
            ours &= differ(found[0], rows.old_tilt_deg) | differ(found[1], rows.old_power_dbm)
            self._arrive(rows.take(ours), found[0][ours], found[1][ours])

    def _arrive(self, rows: Records, tilt_deg: Floats, power_dbm: Floats) -> None:
        book, cell = self._book, rows.cell
        motion = Motion(*(column.copy() for column in vars(book.motion).values()))
        today = motion.last_move_s[cell] >= book.scope.midnight_s
        motion.moves[cell] = motion.moves[cell] * today + rows.turns
        motion.last_move_s[cell] = motion.changed_s[cell] = book.time_s
        motion.tilt_deg[cell], motion.power_dbm[cell] = tilt_deg, power_dbm
        book.set_motion(motion)
        self._misses[cell] = 0
        if book.waiting:
            # What an operator queued behind our own move starts from where that ended.
            behind = book.waiting.pop(np.isin(book.waiting.rows.cell, cell))
            for state in ("proposed", "approved"):
                if len(queued := behind.take(behind.state == state)):
                    old_tilt_deg, old_power_dbm = book.settings(queued.cell)
                    book.move(queued, state, old_tilt_deg=old_tilt_deg, old_power_dbm=old_power_dbm)

    def _confirm(self, rows: Records, verify: bool) -> None:
        book = self._book
        if book.alarms:
            book.clear(("refused", "not_applied"), rows.cell)
        self._retries[rows.cell] = 0
        applied_s = np.full(len(rows.cell), book.time_s)
        restores = rows.source == ROLLBACK
        if restores.any():
            undone = book.undoing.pop(np.isin(book.undoing.rows.cell, rows.cell[restores]))
            book.move(undone, "rolled_back")
            book.unsaved.rollbacks.append(rows.take(restores))
        if not verify:
            book.move(rows, "kept", applied_s=applied_s)
            return
        judged = ~restores
        sent_s = rows.updated_s[judged]  # nothing else happens to a change while it is `sent`
        book.move(rows.take(judged), "applied", sent_s=sent_s, applied_s=applied_s[judged])
        book.move(rows.take(~judged), "kept", applied_s=applied_s[~judged])

    def _fail(self, rows: Records, state: State, outcomes: list[str], hold: bool) -> None:
        if not outcomes:
            return
        book = self._book
        book.move(rows, state, outcome=np.array(outcomes))
        self._misses[rows.cell] = 0
        for row, outcome in zip(rows.rows(), outcomes, strict=True):
            wanted = _words(row["tilt_deg"], row["power_dbm"])
            detail = (
                f"Change {row['id']} to {wanted} was {state.replace('_', ' ')}: {outcome}. "
                f"Any other changes of plan {row['plan']} went on without it."
            )
            book.alarm(state, row["cell"], detail)
        if hold:
            book.hold(rows.cell)
        self._retry(rows.take((rows.source == ROLLBACK) & (rows.actor == SYSTEM)))

    def _retry(self, rows: Records) -> None:
        book, cell = self._book, rows.cell
        given_up = (self._retries[cell] >= RETRIES) | (
            book.scope.off | book.cells_in(book.waiting)
        )[cell]
        if rows := rows.take(~book.scope.with_mates(cell, rows.turns, given_up)):
            self._retries[rows.cell] += 1
            book.request(rows.cell, (rows.tilt_deg, rows.power_dbm), RETRY, ROLLBACK, SYSTEM)

    def _find(
        self, cell: Ints, tilt_deg: Floats, power_dbm: Floats, reason: str, source: str
    ) -> Records:
        """Record settings that no open change accounts for. They overtake the cells' changes."""
        book = self._book
        found = proposals_of(cell, (tilt_deg, power_dbm), book.settings(cell), reason)
        rows = book.open(found, source, SYSTEM, "kept")
        motion = Motion(*(column.copy() for column in vars(book.motion).values()))
        motion.tilt_deg[cell], motion.power_dbm[cell] = tilt_deg, power_dbm
        motion.changed_s[cell] = book.time_s
        book.set_motion(motion)
        waiting, outcome = book.waiting.rows, f"other settings were {reason}"
        stale = book.scope.with_mates(waiting.cell, waiting.turns, np.isin(waiting.cell, cell))
        book.move(book.waiting.pop(stale), "lapsed", outcome=outcome)
        # One that set only the other parameter is still in force, so it still needs its verdict.
        applied = book.applied.rows
        overtaken = applied.turns & np.isin(applied.cell, cell[rows.turns])
        overtaken |= applied.sets_power & np.isin(applied.cell, cell[rows.sets_power])
        outcome = f"no longer in force: {outcome}"
        book.move(book.applied.pop(overtaken), "kept", outcome=outcome)
        return book.move(rows, "kept", applied_s=rows.updated_s)

    def _adopt(self, cell: Ints, tilt_deg: Floats, power_dbm: Floats) -> None:
        """An engineer's own edit is never overwritten: it becomes the baseline."""
        book = self._book
        old_tilt_deg, old_power_dbm = book.settings(cell)
        rows = self._find(cell, tilt_deg, power_dbm, "set on the equipment", EXTERNAL)
        book.move(rows, "kept", outcome="now the baseline")
        book.unsaved.deeds += [
            Deed(
                EXTERNAL,
                "cell.edit",
                str(book.network.cells.cell_id[row["cell"]]),
                row["reason"],
                {"tilt_deg": row["old_tilt_deg"], "power_dbm": row["old_power_dbm"]},
                {"tilt_deg": row["tilt_deg"], "power_dbm": row["power_dbm"]},
            )
            for row in rows.rows()
        ]
        baseline = book.scope.cells.take(cell)
        book.set_cells(
            cell,
            baseline_tilt_deg=np.where(
                differ(tilt_deg, old_tilt_deg), tilt_deg, baseline.baseline_tilt_deg
            ),
            baseline_power_dbm=np.where(
                differ(power_dbm, old_power_dbm), power_dbm, baseline.baseline_power_dbm
            ),
        )
        book.hold(cell)
        now, doubt = book.scope.cells.take(cell), np.zeros(len(book.motion))
        doubt[cell] = np.hypot(
            DOUBT_PER_DEG * (now.baseline_tilt_deg - baseline.baseline_tilt_deg),
            DOUBT_PER_DB * (now.baseline_power_dbm - baseline.baseline_power_dbm),
        )
        rebuilt = book.network.around(doubt >= REBUILT_DOUBT)
        book.note_edits(np.where(rebuilt, REBUILT_DOUBT, doubt))


def _between(value: Floats, one: Floats, other: Floats) -> Bools:
    return ~differ(value, np.clip(value, np.minimum(one, other), np.maximum(one, other)))


def _words(tilt_deg: float, power_dbm: float) -> str:
    return f"{tilt_deg:g}° and {power_dbm:.1f} dBm"
