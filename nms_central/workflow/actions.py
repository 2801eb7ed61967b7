"""What operators do to the workflow. Each action either happens whole or raises first."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nms_central.workflow.book import Book
from nms_central.workflow.judge import UNJUDGED
from nms_central.workflow.policy import DEFAULT_CLUSTER, Cluster
from nms_central.workflow.records import EXTERNAL, MANUAL, ROLLBACK, SYSTEM, Ledger, Records, differ
from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.limits import Limits, Reach
from son_core.words import listed

# These tell of something past, so they end when somebody has seen them.
PASSING_ALARMS = ("harm", "refused", "not_applied", "unjudged", "left_out")


class ConflictError(Exception):
    """The request is sound, but the present state does not allow it."""


def approve(book: Book, ids: ArrayLike, actor: str) -> Records:
    """Approve those that are proposed, with the other changes that turn their motors."""
    chosen = _waiting(book, ids) & (book.waiting.rows.state == "proposed")
    return book.move(book.waiting.pop(chosen), "approved", actor=actor)


def reject(book: Book, ids: ArrayLike, actor: str, reason: str) -> Records:
    """Turn down those that have not been sent. Their cells get no new proposal for a while."""
    rows = book.move(book.waiting.pop(_waiting(book, ids)), "rejected", actor=actor, outcome=reason)
    if rows:
        book.hold(rows.cell)
        book.drop_failed_rollbacks()
    return rows


def change_by_hand(
    book: Book, limits: Limits, cell: Ints, wanted: tuple[Floats, Floats], actor: str, reason: str
) -> Records:
    """Queue settings within the same limits as a controller's. NaN keeps a setting."""
    if book.scope.policy.stopped:
        raise ConflictError("everything is stopped: resume first")
    _refuse(book, cell, np.bincount(cell)[cell] > 1, "is named twice", InputError)
    moving, (tilt_deg, power_dbm) = book.whole_motors(cell, *wanted)
    asked = np.isin(cell, moving)
    split = differ(wanted[0][asked], tilt_deg[moving.searchsorted(cell[asked])])
    _refuse(book, cell[asked], split, "shares its motor with a cell that is to turn otherwise")
    rules, now = book.scope.rules.take(moving), book.heading(moving)
    _refuse(book, moving, rules.locked, "is locked")
    reach = Reach.of(rules, limits, *now)
    for name, value, low, high in (
        ("tilt_deg", tilt_deg, reach.tilt_low_deg, reach.tilt_high_deg),
        ("power_dbm", power_dbm, reach.power_low_dbm, reach.power_high_dbm),
    ):
        if (beyond := differ(value, value.clip(low, high))).any():
            span = f"{low[beyond][0]:g} to {high[beyond][0]:g}"
            _refuse(book, moving, beyond, f"can take {name} {span} next (range, step and drift)")
    steps = np.rint((tilt_deg - now[0]) / rules.tilt_step_deg)
    if (between := differ(tilt_deg, now[0] + steps * rules.tilt_step_deg)).any():
        _refuse(book, moving, between, f"tilts in steps of {rules.tilt_step_deg[between][0]:g}°")
    return book.request(moving, (tilt_deg, power_dbm), reason, MANUAL, actor)


def roll_back(
    book: Book, undone: Records, actor: str, reason: str
) -> tuple[Records, Ints, Records]:
    """Put each cell back to where the first of its `undone` changes found it.

    Also gives the cells that a lock keeps from it, and the changes that an edit on the equipment
    has overtaken. The rest go back all the same.
    """
    if not undone:
        return undone, undone.cell, undone
    overtaken = np.isin(undone.cell, undone.cell[undone.source == EXTERNAL])
    if overtaken.all():
        _refuse(book, undone.cell, overtaken, "has been edited on the equipment: change it by hand")
    left, undone = undone.take(overtaken & (undone.source != EXTERNAL)), undone.take(~overtaken)
    undone = undone.take(np.lexsort((undone.id, undone.cell)))
    first = undone.take(np.unique(undone.cell, return_index=True)[1])
    allowed, locked = book.unlocked_part(first.cell, first.old_tilt_deg, first.old_power_dbm)
    cell, wanted = book.whole_motors(first.cell, *allowed)
    if not len(cell):
        _refuse(book, first.cell, locked, "is locked, or shares its motor with a cell that is")
    rows = book.request(cell, wanted, reason, ROLLBACK, actor)
    applied = book.applied.rows
    on_same_motors = np.isin(applied.cell, np.setdiff1d(cell, first.cell)) & applied.turns
    mates = applied.take(on_same_motors & (applied.plan >= first.plan.min()))
    undone = undone.take(np.isin(undone.cell, np.setdiff1d(cell, first.cell[locked])))
    book.undo(Ledger(Records.concat([undone, mates])).rows, actor)
    return rows, first.cell[locked], left


def restore(
    book: Book, cell: Ints, settings: tuple[Floats, Floats], actor: str, reason: str
) -> tuple[Records, Ints]:
    """Go back to a baseline, and stay there until released. Whatever waits is cancelled.

    Also gives the cells that a lock keeps from it.
    """
    waiting = book.waiting.rows
    cancelled = book.scope.with_mates(waiting.cell, waiting.turns, np.isin(waiting.cell, cell))
    book.move(book.waiting.pop(cancelled), "cancelled", outcome="a baseline was restored")
    allowed, locked = book.unlocked_part(cell, *settings)
    moving, wanted = book.whole_motors(cell, *allowed)
    rows = book.request(moving, wanted, reason, ROLLBACK, actor)
    applied = book.applied.rows
    book.undo(applied.take(np.isin(applied.cell, np.setdiff1d(moving, cell[locked]))), actor)
    book.drop_failed_rollbacks()
    book.set_cells(np.union1d(cell, moving), on_hold=True)
    return rows, cell[locked]


def release(book: Book, cell: Ints) -> Ints:
    """Give cells that are on hold back to the controllers. Gives those that were."""
    cell = cell[book.scope.cells.on_hold[cell]]
    book.set_cells(cell, on_hold=False, held_until_s=-np.inf)
    book.clear(("identity",), cell)
    return cell


def acknowledge(book: Book, kind: str, cell: Ints, actor: str) -> None:
    """An alarm about something past clears. One about a change without a verdict accepts it."""
    if kind == "unjudged":
        rows = book.applied.rows
        accepted = book.applied.pop(np.isin(rows.cell, cell) & (rows.outcome == UNJUDGED))
        book.move(accepted, "kept", outcome=f"not judged: accepted by {actor}")
    if kind in PASSING_ALARMS:
        book.clear((kind,), cell)


def adopt_baseline(book: Book) -> None:
    """Measure drift and gains from the settings in force."""
    now, moved = book.motion, book.network.around(book.off_baseline)
    book.set_cells(
        np.arange(len(now)), baseline_tilt_deg=now.tilt_deg, baseline_power_dbm=now.power_dbm
    )
    book.evidence.restart_reference(moved, book.time_s, book.off_baseline)


def set_stopped(book: Book, stopped: bool) -> None:
    """Stopping also empties the queue, so that nothing springs back on resuming."""
    was_stopped = book.scope.policy.stopped
    book.set_policy(replace(book.scope.policy, stopped=stopped))
    if stopped and not was_stopped:
        everything = np.ones(len(book.waiting.rows), dtype=bool)
        book.move(book.waiting.pop(everything), "cancelled", outcome="everything was stopped")
        book.drop_failed_rollbacks()


def set_cluster(book: Book, name: str, cluster: Cluster) -> None:
    policy = book.scope.policy
    book.set_policy(replace(policy, clusters=policy.clusters | {name: cluster}))
    _withdraw(book)


def remove_cluster(book: Book, name: str) -> None:
    policy = book.scope.policy
    if name == DEFAULT_CLUSTER or (book.scope.cells.cluster == name).any():
        raise ConflictError("only an empty cluster can be removed, and never the default one")
    others = {other: cluster for other, cluster in policy.clusters.items() if other != name}
    book.set_policy(replace(policy, clusters=others))


def set_cells(book: Book, cell: Ints, values: dict[str, float | bool | str]) -> None:
    """Change columns of `CellPolicy`."""
    if values.get("cluster", DEFAULT_CLUSTER) not in book.scope.policy.clusters:
        raise ConflictError(f"there is no cluster {values['cluster']}: create it first")
    sheet = book.scope.sheet.take(cell)
    if values.get("locked") is False:
        _refuse(book, cell, sheet.locked, "is locked by the cell sheet")
    columns = {name: np.full(len(cell), value) for name, value in values.items()}
    rules = replace(book.scope.cells.take(cell), **columns).rules(sheet, sheet.locked)
    empty = (rules.tilt_min_deg > rules.tilt_max_deg) | (rules.power_min_dbm > rules.power_max_dbm)
    _refuse(book, cell, empty, "would have no setting left within the sheet's range")
    book.set_cells(cell, **values)
    _withdraw(book)


def _withdraw(book: Book) -> None:
    """Cancel what waits for cells on which it is no longer allowed."""
    rows, scope = book.waiting.rows, book.scope
    unwanted = scope.off[rows.cell] | ((rows.actor == SYSTEM) & ~scope.auto[rows.cell])
    barred = scope.rules.locked[rows.cell] | (unwanted & ~np.isin(rows.source, [MANUAL, ROLLBACK]))
    barred = scope.with_mates(rows.cell, rows.turns, barred)
    book.move(book.waiting.pop(barred), "cancelled", outcome="its cell's lock or mode changed")
    book.drop_failed_rollbacks()


def _waiting(book: Book, ids: ArrayLike) -> Bools:
    rows = book.waiting.rows
    return book.scope.with_mates(rows.cell, rows.turns, np.isin(rows.id, ids))


def _refuse(
    book: Book, cell: Ints, faulty: Bools, fault: str, error: type[Exception] = ConflictError
) -> None:
    if faulty.any():
        first, *others = book.network.cells.cell_id[np.unique(cell[faulty])].tolist()
        likewise = f" (likewise {listed(others)})" if others else ""
        raise error(f"{first} {fault}{likewise}")
