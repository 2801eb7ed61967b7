"""Acts on the verdicts: a change is kept, rolled back, or raises an alarm for want of evidence."""

import numpy as np

from nms_central.workflow.book import Book
from nms_central.workflow.journal import Deed
from nms_central.workflow.records import ROLLBACK, SYSTEM, State
from nms_central.workflow.verdicts import Verdicts, judge_plan, judge_sum, patience_s, soonest_s
from son_core.columns import Bools, Floats, Ints, Texts
from son_core.limits import PROFILES, Reach

PLAN_HARM = "sustained harm to the cell and its neighbours"
SUM_HARM = "the changes since the baseline together harm the cell and its neighbours"
UNJUDGED = "cannot be judged: too few counters from like hours"


def judge(book: Book) -> None:
    """Call it when an hour of counters is complete."""
    plans = _judge_plans(book) if book.applied else None
    if plans and plans.harmful.any():
        plans = plans.take(~_undo_harmful(book, plans))
    sums = _judge_sums(book)
    if plans and book.applied:
        _keep_harmless(book, plans, sums)
    if sums.harmful.any():
        _go_back_to_the_baseline(book, sums)


def raise_unjudged(book: Book) -> None:
    """The change stays open: evidence may still come, or an operator accepts it."""
    rows = book.applied.rows
    overdue = book.time_s - rows.applied_s > patience_s(book.evidence.calendar)
    for row in book.move(
        book.applied.pop(overdue & (rows.outcome != UNJUDGED)), "applied", outcome=UNJUDGED
    ).rows():
        detail = f"Change {row['id']} {UNJUDGED}."
        if book.evidence.reference.since_s[row["cell"]] > row["sent_s"]:
            detail += " The network nearby has since been rebuilt or edited."
        detail += (
            " Nothing nearby changes automatically until it has a verdict, is rolled back, or is "
            "accepted by acknowledging this alarm."
        )
        book.alarm("unjudged", row["cell"], detail)


def _judge_plans(book: Book) -> Verdicts:
    """A row for each change that is being judged."""
    rows, evidence = book.applied.rows, book.evidence
    plans = [np.flatnonzero(rows.sent_s == sent_s) for sent_s in np.unique(rows.sent_s)]
    verdicts = Verdicts.concat([judge_plan(evidence, book.network, rows.take(p)) for p in plans])
    return verdicts.take(np.concatenate(plans).argsort())


def _judge_sums(book: Book) -> Verdicts:
    """A row for every cell. One is watched for some days after its last change."""
    network, evidence, count = book.network, book.evidence, len(book.motion)
    changed_s, being_judged = book.motion.changed_s, book.cells_in(book.applied)
    # A cell rests after a rollback that failed or that an operator turned down.
    rests = book.scope.cells.held_until_s > book.time_s
    watched = being_judged | (~rests & (book.time_s - changed_s < evidence.calendar.watch_s))
    going_back = np.zeros(count, dtype=bool)
    for rows in book.waiting.rows, book.sent.rows:
        going_back[rows.cell[rows.source == ROLLBACK]] = True
    cell = np.flatnonzero(watched & book.off_baseline & ~network.around(going_back))
    no, unknown = np.zeros(count, dtype=bool), np.full(count, np.nan)
    unasked = Verdicts(no, no, no, unknown, unknown)
    if not len(cell):
        return unasked
    asked = judge_sum(evidence, network, cell, changed_s, book.applied.rows)
    row = np.arange(count)
    row[cell] = count + np.arange(len(cell))  # the asked rows take their cells' places
    return Verdicts.concat([unasked, asked]).take(row)


def _keep_harmless(book: Book, plans: Verdicts, sums: Verdicts) -> None:
    rows, evidence, calendar = book.applied.rows, book.evidence, book.evidence.calendar
    sums = sums.take(rows.cell)
    # Among changes that came close together, the sum may be all that can be judged.
    in_sum = evidence.reference.since_s[rows.cell] < rows.sent_s
    safe = (plans.safe | (sums.safe & in_sum & ~plans.suspect)) & ~sums.harmful
    safe &= evidence.hours.newest_s - rows.applied_s >= soonest_s(calendar)
    last_look = book.time_s + calendar.hour_s - rows.applied_s > patience_s(calendar)
    safe &= last_look | ~(plans.suspect | sums.suspect)
    for applied_s in np.unique(rows.applied_s[safe]):
        own = safe & (rows.applied_s == applied_s)
        safe[own] = evidence.reported(rows.cell[own], applied_s)
    book.move(
        book.applied.pop(safe),
        "kept",
        effect_pct=np.where(plans.safe, plans.effect_pct, np.nan)[safe],
        margin_pct=np.where(plans.safe, plans.margin_pct, np.nan)[safe],
        outcome=np.where(plans.safe, "no harm found", "no harm found against the baseline")[safe],
    )


def _undo_harmful(book: Book, plans: Verdicts) -> Bools:
    """Undoing a change undoes its cell's later ones too. Gives the rows that left the ledger."""
    rows = book.applied.rows
    harmful = book.scope.with_mates(rows.cell, rows.turns, plans.harmful)
    first_id = np.full(len(book.motion), np.iinfo(np.int64).max)
    np.minimum.at(first_id, rows.cell[harmful], rows.id[harmful])
    undone = rows.id >= first_id[rows.cell]
    outcome = np.where(harmful, "sustained harm", "built on a harmful change")
    _mark_undoing(book, undone, plans, outcome)
    first = rows.take(rows.id == first_id[rows.cell])
    causes = [f"Change {id_} did {PLAN_HARM}" for id_ in first.id.tolist()]
    found = plans.take(rows.id == first_id[rows.cell])
    _roll_back(book, *rows.take(undone).settings_before(), PLAN_HARM, book.scope.off)
    _raise_harm(book, first.cell, causes, found)
    return np.asarray(undone)


def _go_back_to_the_baseline(book: Book, sums: Verdicts) -> None:
    rows, policy, cell = book.applied.rows, book.scope.cells, np.flatnonzero(sums.harmful)
    outcome = np.full(len(rows), "harm since the baseline")
    _mark_undoing(book, sums.harmful[rows.cell], sums.take(rows.cell), outcome)
    baseline = policy.baseline_tilt_deg[cell], policy.baseline_power_dbm[cell]
    # An operator has put a cell on hold where it is, perhaps by restoring an older baseline.
    _roll_back(book, cell, baseline, SUM_HARM, book.scope.off | policy.on_hold)
    _raise_harm(book, cell, [SUM_HARM.capitalize()] * len(cell), sums.take(cell))


def _mark_undoing(book: Book, chosen: Bools, verdicts: Verdicts, outcome: Texts) -> None:
    measured = {
        "effect_pct": verdicts.effect_pct[chosen],
        "margin_pct": verdicts.margin_pct[chosen],
    }
    book.move(book.applied.pop(chosen), "undoing", outcome=outcome[chosen], **measured)


def _roll_back(
    book: Book, cell: Ints, settings: tuple[Floats, Floats], reason: str, asks: Bools
) -> None:
    """As far as locks and ranges allow. Where `asks`, of every cell, it waits for an operator."""
    tilt_deg, power_dbm = book.unlocked_part(cell, *settings)[0]
    reach = Reach.of(book.scope.rules.take(cell), PROFILES["range"], *book.heading(cell))
    cell, wanted = book.whole_motors(
        cell,
        tilt_deg.clip(reach.tilt_low_deg, reach.tilt_high_deg),
        power_dbm.clip(reach.power_low_dbm, reach.power_high_dbm),
    )
    asks = book.scope.with_mates(cell, np.ones(len(cell), dtype=bool), asks[cell])
    ways: list[tuple[Bools, str, State]] = [(~asks, SYSTEM, "approved"), (asks, "", "proposed")]
    for chosen, actor, state in ways:
        if chosen.any():
            part = wanted[0][chosen], wanted[1][chosen]
            for row in book.request(cell[chosen], part, reason, ROLLBACK, actor, state).rows():
                cell_id = str(book.network.cells.cell_id[row["cell"]])
                book.unsaved.deeds.append(Deed.of_change(SYSTEM, "change.rollback", cell_id, row))


def _raise_harm(book: Book, cell: Ints, causes: list[str], verdicts: Verdicts) -> None:
    going_back = book.cells_in(book.waiting)
    for each, cause, row in zip(cell.tolist(), causes, verdicts.rows(), strict=True):
        detail = f"{cause}."
        if np.isfinite(row["effect_pct"]):
            detail += f" Their user KPI moved {row['effect_pct']:+.0f} ± {row['margin_pct']:.0f}%."
        if not going_back[each]:
            detail += " A lock or the cell's range keeps it from being rolled back."
        book.alarm("harm", each, detail)
