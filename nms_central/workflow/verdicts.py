"""Did a change do harm to the users of its cell and of that cell's neighbours?

There are two questions, each asked whenever an hour of counters is complete:

- Are users worse off than just before the plan that the change was part of?
- Are they worse off than at the baseline, after all the changes together? Steps too small to be
  seen one by one show here.
"""

from dataclasses import dataclass, replace

import numpy as np

from nms_central.evidence.comparison import EDGE, MARGIN_ERRORS, USER_KPI, Comparison
from nms_central.evidence.evidence import Evidence
from nms_central.evidence.hours import WEEK_DAYS, Calendar
from nms_central.workflow.records import Records
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.network import Network

# Harm is a loss of at least this much, to the user KPI or to the edge by itself ...
HARM = {USER_KPI: np.log(0.96), EDGE: np.log(0.92)}
# ... or in a neighbourhood whose plan clearly gains as a whole, since offloading has its price ...
HARM_WITHIN_A_GAIN = {USER_KPI: np.log(0.9), EDGE: np.log(0.85)}
# ... which lies enough standard errors below zero: see `errors_needed`.
DOUBTS_NEEDED = 1.5  # likewise for others' edits, which are the same at every look
FEWEST_ERRORS, FIRST_DAY_ERRORS, MOST_ERRORS = 2.2, 2.0, 5.0
FEWEST_HOURS = 2  # one bad period is not sustained harm
# The sum looks for slow harm, in many places at once, so it waits until a surge would be over.
SUM_FEWEST_DAYS = 0.75
# No change is kept until the margins rule these out.
SERIOUS_LOSS = {USER_KPI: np.log(0.85), EDGE: np.log(0.75)}
PATIENCE_DAYS, PATIENCE_PERIODS = 2, 5  # added up, since counters come some periods late


def errors_needed(days: Floats) -> Floats:
    """Five standard errors in the first hours, 4.2 after a day, and three after a week.

    Every look is another chance of a false positive, and a few hours may all lie in one surge.
    """
    return np.minimum(
        FEWEST_ERRORS + FIRST_DAY_ERRORS / np.sqrt(np.maximum(days, 0.01)), MOST_ERRORS
    )


def soonest_s(calendar: Calendar) -> float:
    """A change is kept no sooner than this after it is read back."""
    return max(calendar.day_s, (FEWEST_HOURS + 1) * calendar.hour_s)


def patience_s(calendar: Calendar) -> float:
    """A change that has no verdict by then raises an alarm."""
    return PATIENCE_DAYS * calendar.day_s + PATIENCE_PERIODS * calendar.hour_s


@dataclass(frozen=True, eq=False)
class Verdicts(Columns):
    """A row for each change or cell. It is neither harmful nor safe while evidence is missing."""

    harmful: Bools
    safe: Bools  # a serious loss is ruled out
    suspect: Bools  # it looks like harm, but that is not sure yet
    effect_pct: Floats  # on the user KPI of the neighbourhood
    margin_pct: Floats


def judge_plan(evidence: Evidence, network: Network, rows: Records) -> Verdicts:
    """For changes that were sent together."""
    sent_s, applied_s, day_s = rows.sent_s[0], rows.applied_s.max(), evidence.calendar.day_s
    # Back to the last change nearby, but for a day at least and a week at most.
    from_s = np.fmax(np.fmax.reduce(rows.steady_since_s), sent_s - WEEK_DAYS * day_s)
    from_s = min(from_s, sent_s - day_s - evidence.calendar.hour_s)
    # Nor back past the day on which the network was rebuilt nearby, if it was before the plan.
    rebuilt_s = evidence.reference.since_s[rows.cell].max()
    if rebuilt_s < sent_s - day_s:
        from_s = max(from_s, rebuilt_s)
    comparison = evidence.across(evidence.neighbourhoods(rows.cell), (from_s, sent_s), applied_s)
    verdicts = _verdicts(comparison, evidence.calendar.day_hours, fewest_days=0.0)
    # Any of the plan's changes in a neighbourhood may be the one that harms it.
    harmed = np.zeros(len(network.cells), dtype=bool)
    harmed[rows.cell[verdicts.harmful]] = True
    return replace(verdicts, harmful=network.around(harmed)[rows.cell])


def judge_sum(
    evidence: Evidence, network: Network, cell: Ints, changed_s: Floats, being_judged: Records
) -> Verdicts:
    """For cells that are off their baseline. `changed_s` has a row for every cell."""
    since_s = evidence.nearby_s(changed_s)
    # Where one change follows another, there may never be an hour since the last. So the latest
    # hours count, as far back as the first of them that has no verdict.
    first_s = np.full(len(since_s), np.inf)
    np.minimum.at(first_s, being_judged.cell, being_judged.applied_s)
    lately_s = evidence.hours.newest_s - soonest_s(evidence.calendar)
    since_s = np.minimum(since_s, np.maximum(first_s[network.neighbourhood].min(axis=1), lately_s))
    every = np.ones(len(since_s), dtype=bool)
    comparison = evidence.against_reference(evidence.neighbourhoods(cell), since_s, every)
    return _verdicts(comparison, evidence.calendar.day_hours, SUM_FEWEST_DAYS)


def _verdicts(comparison: Comparison, day_hours: int, fewest_days: float) -> Verdicts:
    """The comparison has an area for each cell's neighbourhood, and last one for them all."""
    effect, error, area_count = comparison.effect, comparison.error, len(comparison.hours)
    lowest = effect - MARGIN_ERRORS * error
    could_be_chance = np.hypot(
        errors_needed(comparison.hours / day_hours) * comparison.noise,
        DOUBTS_NEEDED * comparison.doubt,
    )
    suspect, harmed = np.zeros((2, area_count), dtype=bool)
    for measure, harm in HARM.items():
        least = np.full(area_count, harm)
        if lowest[USER_KPI, -1] > 0:
            least[:-1] = HARM_WITHIN_A_GAIN[measure]
        lost = effect[measure] < least
        suspect |= lost
        harmed |= lost & (effect[measure] + could_be_chance[measure] < 0)
    harmed &= comparison.hours >= max(FEWEST_HOURS, fewest_days * day_hours)
    return Verdicts(
        harmed[:-1] | harmed[-1],
        np.all([lowest[measure, :-1] > loss for measure, loss in SERIOUS_LOSS.items()], axis=0),
        suspect[:-1],
        comparison.gain_pct[USER_KPI, :-1],
        comparison.margin_pct[USER_KPI, :-1],
    )
