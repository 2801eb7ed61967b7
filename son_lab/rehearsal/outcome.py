"""How a rehearsal went: the truth for users, and the NMS's own records."""

from collections import Counter
from dataclasses import dataclass
from math import ceil, isnan
from typing import Any, NamedTuple

from sqlalchemy import Table, select

from nms_central.store import schema
from nms_central.store.database import Database
from nms_central.workflow.records import EXTERNAL, ROLLBACK
from son_core.times import DAY_S
from son_lab.rehearsal.incidents import Incident
from son_lab.rehearsal.timeline import START_S
from son_lab.rehearsal.truth import Comparison, Figures

Row = dict[str, Any]


class Score(NamedTuple):
    """Means over some rounds, by the keys of `son run --json`."""

    result: Figures
    untouched: Figures
    change_pct: Figures

    @classmethod
    def of(cls, comparison: Comparison, from_s: float) -> "Score":
        return cls(*comparison.means(from_s), comparison.change_pct(from_s))


@dataclass(frozen=True)
class Outcome:
    days: float
    whole: Score
    last_quarter: Score
    daily_change_pct: list[float]  # of the user KPI
    changes: list[Row]  # the database's rows, oldest first
    alarms: list[Row]
    incidents: list[Incident]
    periods_delivered: int  # each cell's count by themselves
    periods_missing: list[tuple[str, float]]  # delivered and not stored: the cell, and their end

    @property
    def periods_stored(self) -> int:
        return self.periods_delivered - len(self.periods_missing)

    @property
    def worst_day_pct(self) -> float:
        return min((pct for pct in self.daily_change_pct if not isnan(pct)), default=float("nan"))

    @property
    def own_changes(self) -> list[Row]:
        """Those of the controller and the operator: neither rollbacks nor engineers' edits."""
        return [row for row in self.changes if row["source"] not in (ROLLBACK, EXTERNAL)]

    @property
    def states(self) -> Counter[str]:
        return Counter(row["state"] for row in self.own_changes)

    @property
    def rollbacks(self) -> int:
        return sum(row["source"] == ROLLBACK for row in self.changes)

    @property
    def alarm_kinds(self) -> Counter[str]:
        return Counter(row["kind"] for row in self.alarms)


def daily_change_pct(comparison: Comparison, days: float) -> list[float]:
    midnights_s = (START_S + day * DAY_S for day in range(ceil(days)))
    changes = (comparison.change_pct(from_s, from_s + DAY_S) for from_s in midnights_s)
    return [change["user_kpi_kbps"] for change in changes if change]


def changes_and_alarms(database: Database) -> tuple[list[Row], list[Row]]:
    def rows_of(table: Table) -> list[Row]:
        with database.read() as connection:
            return [row._asdict() for row in connection.execute(select(table).order_by("id"))]

    return rows_of(schema.changes), rows_of(schema.alarms)
