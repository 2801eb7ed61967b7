"""A rehearsal of real operation: the simulator plays an operator's systems behind the gateway."""

from son_core.times import DAY_S, HOUR_S
from son_lab.rehearsal.conditions import NO_FAULTS, PERIODS_S, Conditions, Faults
from son_lab.rehearsal.outcome import Outcome
from son_lab.rehearsal.rehearsal import Rehearsal
from son_lab.rehearsal.tuning import well_tuned

__all__ = [
    "DAY_S",
    "HOUR_S",
    "NO_FAULTS",
    "PERIODS_S",
    "Conditions",
    "Faults",
    "Outcome",
    "Rehearsal",
    "well_tuned",
]
