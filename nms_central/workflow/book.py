"""The workflow's state, and the few steps by which it changes. Each step is journalled."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nms_central.evidence.evidence import Evidence
from nms_central.workflow.journal import Alarm, Motion, Saved, Unsaved
from nms_central.workflow.policy import CellPolicy, Policy
from nms_central.workflow.records import (
    NO_RECORDS,
    ROLLBACK,
    Ledger,
    Records,
    State,
    differ,
    proposals_of,
)
from nms_central.workflow.reports import WaitingReports
from nms_central.workflow.scope import Scope
from son_core.changes import Proposals
from son_core.columns import Bools, Floats, Ints
from son_core.network import Network

NETWORK = -1  # in place of a cell, for an alarm that is about them all
_BEFORE_VERDICT = " before its verdict"
_UNTOUCHED = Unsaved()


def first_start(network: Network) -> Saved:
    return Saved(
        0.0,
        1,
        NO_RECORDS,
        frozenset(),
        Motion.of(network),
        Policy.of(network),
        CellPolicy.of(network),
    )


class Book:
    def __init__(self, network: Network, saved: Saved) -> None:
        self.network = network
        self.scope = Scope(network, saved.policy, saved.cell_policy, saved.time_s)
        self.motion = saved.motion
        self.evidence = Evidence(network, saved.reference)
        self.reports = saved.reports
        self.alarms = set(saved.alarms)
        self.unsaved = Unsaved()
        self._next_id = saved.next_id
        rows = saved.open_records
        # A cell has at most one change waiting and one sent, but any number being judged.
        self.waiting = Ledger(rows.take(np.isin(rows.state, ["proposed", "approved"])))
        self.sent = Ledger(rows.take(rows.state == "sent"))
        self.applied = Ledger(rows.take(rows.state == "applied"))
        self.undoing = Ledger(rows.take(rows.state == "undoing"))
        self._ledgers = {
            "proposed": self.waiting,
            "approved": self.waiting,
            "sent": self.sent,
            "applied": self.applied,
            "undoing": self.undoing,
        }

    @property
    def time_s(self) -> float:
        return self.scope.time_s

    @property
    def off_baseline(self) -> Bools:
        return self.differ_from_baseline(self.motion.tilt_deg, self.motion.power_dbm)

    def differ_from_baseline(self, tilt_deg: Floats, power_dbm: Floats) -> Bools:
        policy = self.scope.cells
        turned = differ(tilt_deg, policy.baseline_tilt_deg)
        return turned | differ(power_dbm, policy.baseline_power_dbm)

    def cells_in(self, *ledgers: Ledger) -> Bools:
        found = np.zeros(len(self.motion), dtype=bool)
        for ledger in ledgers:
            found[ledger.rows.cell] = True
        return found

    def cells_alarmed(self, kind: str) -> Bools:
        found = np.zeros(len(self.motion), dtype=bool)
        found[[cell for each, cell in self.alarms if each == kind]] = True
        return found

    def take_unsaved(self) -> Unsaved | None:
        if self.unsaved == _UNTOUCHED:
            return None
        unsaved, self.unsaved = self.unsaved, Unsaved()
        return unsaved

    def settings(self, cell: Ints) -> tuple[Floats, Floats]:
        return self.motion.tilt_deg[cell], self.motion.power_dbm[cell]

    def heading(self, cell: Ints) -> tuple[Floats, Floats]:
        """The settings that will be in force when what has been sent is applied."""
        tilt_deg, power_dbm = self.motion.tilt_deg.copy(), self.motion.power_dbm.copy()
        sent = self.sent.rows
        tilt_deg[sent.cell], power_dbm[sent.cell] = sent.tilt_deg, sent.power_dbm
        return tilt_deg[cell], power_dbm[cell]

    def open(self, changes: Proposals, source: str, actor: str, state: State) -> Records:
        """Record new changes, which are in rising order of cell."""
        rows = Records.of(changes, self._next_id, source, actor, state, self.time_s)
        self._next_id += len(rows.cell)
        return self._file(rows, state)

    def move(self, rows: Records, state: State, **columns: NDArray[Any] | str) -> Records:
        """Give a new state to records that are in no ledger."""
        if not len(rows.cell):
            return rows
        return self._file(rows.updated(self.time_s, state=state, **columns), state)

    def request(
        self,
        cell: Ints,
        wanted: tuple[Floats, Floats],
        reason: str,
        source: str,
        actor: str,
        state: State = "approved",
    ) -> Records:
        """Queue changes that `whole_motors` gave, in place of any that wait for those cells."""
        waiting = self.waiting.rows
        replaced = self.scope.with_mates(waiting.cell, waiting.turns, np.isin(waiting.cell, cell))
        self.move(self.waiting.pop(replaced), "cancelled", outcome=f"replaced by a {source} change")
        changes = proposals_of(cell, wanted, self.settings(cell), reason)
        rows = self.open(changes, source, actor, state)
        self.hold(cell)
        return rows

    def whole_motors(
        self, cell: Ints, tilt_deg: Floats, power_dbm: Floats
    ) -> tuple[Ints, tuple[Floats, Floats]]:
        """The cells that must change for these settings, and theirs. NaN keeps a setting."""
        motor = self.network.motor
        old_tilt_deg, old_power_dbm = self.heading(np.arange(len(motor)))
        turn_deg = np.zeros(len(motor))
        turns = differ(tilt_deg, old_tilt_deg[cell])
        turn_deg[motor[cell[turns]]] = (tilt_deg - old_tilt_deg[cell])[turns]
        new_tilt_deg, new_power_dbm = (
            (old_tilt_deg + turn_deg[motor]).round(6),
            old_power_dbm.copy(),
        )
        new_power_dbm[cell] = np.where(np.isnan(power_dbm), old_power_dbm[cell], power_dbm)
        moving = differ(new_tilt_deg, old_tilt_deg) | differ(new_power_dbm, old_power_dbm)
        return np.flatnonzero(moving), (new_tilt_deg[moving], new_power_dbm[moving])

    def unlocked_part(
        self, cell: Ints, tilt_deg: Floats, power_dbm: Floats
    ) -> tuple[tuple[Floats, Floats], Bools]:
        """These settings with NaN for those that a lock forbids, and the rows that have any."""
        locked, motor = self.scope.rules.locked, self.network.motor
        now_deg, now_dbm = self.heading(cell)
        no_turn = np.isin(motor[cell], motor[locked]) & differ(tilt_deg, now_deg)
        no_power = locked[cell] & differ(power_dbm, now_dbm)
        allowed = np.where(no_turn, np.nan, tilt_deg), np.where(no_power, np.nan, power_dbm)
        return allowed, no_turn | no_power

    def undo(self, rows: Records, actor: str) -> None:
        """Mark changes whose rollback an operator has queued."""
        being_judged = np.isin(rows.id, self.applied.pop(np.isin(self.applied.rows.id, rows.id)).id)
        outcome = f"undone by {actor}"
        self.move(
            rows, "undoing", outcome=np.where(being_judged, outcome + _BEFORE_VERDICT, outcome)
        )

    def drop_failed_rollbacks(self) -> None:
        """A change stays in force if its rollback was refused, cancelled or never applied."""
        if self.undoing:
            under_way = [
                rows.cell[rows.source == ROLLBACK] for rows in (self.waiting.rows, self.sent.rows)
            ]
            failed = self.undoing.pop(~np.isin(self.undoing.rows.cell, np.concatenate(under_way)))
            outcome = "its rollback did not go through"
            # One that was being judged has had no verdict, so it waits for one again.
            unjudged = np.char.endswith(failed.outcome.astype(str), _BEFORE_VERDICT)
            self.move(failed.take(unjudged), "applied", outcome=outcome)
            self.move(failed.take(~unjudged), "kept", outcome=outcome)

    def note_edits(self, doubt: Floats) -> None:
        self.evidence.note_edits(doubt, self.time_s, self.off_baseline)

    def set_back(self) -> None:
        """The clock has been corrected backwards. Nothing that has happened lies ahead of it."""
        now_s, motion = self.time_s, self.motion
        times = {
            name: np.minimum(getattr(motion, name), now_s) for name in ("last_move_s", "changed_s")
        }
        self.set_motion(replace(motion, **times))
        latest_s = now_s + self.scope.policy.cooldown_s
        self.set_cells(
            np.flatnonzero(self.scope.cells.held_until_s > latest_s), held_until_s=latest_s
        )
        self.move(self.sent.pop(self.sent.rows.updated_s > now_s), "sent")
        rows = self.applied.pop(self.applied.rows.applied_s > now_s)
        sent_s, applied_s = np.minimum([rows.sent_s, rows.applied_s], now_s)
        self.move(rows, "applied", sent_s=sent_s, applied_s=applied_s)

    def hold(self, cell: Ints) -> None:
        """Keep the controllers off these cells for a while."""
        self.set_cells(cell, held_until_s=self.time_s + self.scope.policy.cooldown_s)

    def set_cells(self, cell: Ints, **values: ArrayLike) -> None:
        self.scope.set_cells(cell, **values)
        self.unsaved.cell_policy = self.scope.cells
        self.unsaved.policy_cells.append(cell)

    def set_policy(self, policy: Policy) -> None:
        self.scope.set_policy(policy)
        self.unsaved.policy = policy

    def set_motion(self, motion: Motion) -> None:
        self.motion = self.unsaved.motion = motion

    def set_reports(self, reports: WaitingReports) -> None:
        self.reports = reports
        if not self.network.capabilities.simulated:  # a simulator makes new ones every round
            self.unsaved.reports = reports

    def alarm(self, kind: str, cell: int, detail: str) -> None:
        if (kind, cell) not in self.alarms:
            self.alarms.add((kind, cell))
            self.unsaved.alarms.append(Alarm(kind, cell, detail, self.time_s))

    def add_to_alarm(self, kind: str, cell: int, detail: str) -> None:
        """Raise it, or tell more while nobody has seen it."""
        self.unsaved.alarms.append(
            Alarm(kind, cell, detail, self.time_s, (kind, cell) in self.alarms)
        )
        self.alarms.add((kind, cell))

    def clear(self, kinds: tuple[str, ...], cell: Ints) -> None:
        active = sorted(alarm for alarm in self.alarms if alarm[0] in kinds)
        cleared = set(cell.tolist()) if active else set()
        for kind, alarmed in active:
            if alarmed in cleared:
                self.alarms.remove((kind, alarmed))
                self.unsaved.alarms.append(Alarm(kind, alarmed, None, self.time_s))

    def _file(self, rows: Records, state: State) -> Records:
        self.unsaved.records.append(rows)
        if state in self._ledgers:
            self._ledgers[state].add(rows)
        return rows
