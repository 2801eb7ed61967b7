"""What is dropped, so that the database stays bounded. Open changes and active alarms stay."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, func, select

from nms_central.store.history import History
from nms_central.store.models import prune_models
from nms_central.store.schema import alarms, audit, changes, receipts
from nms_central.store.slots import Slots
from nms_central.workflow.records import OPEN_STATES, SYSTEM
from son_core.times import DAY_S

PERIODS = 400  # of each span of the KPI history
SIMULATED_ROWS = 50_000
AUDIT_ROWS = 1_000_000
RECEIPT_LIFE_S = DAY_S

_CLOSED = changes.c.state.not_in(OPEN_STATES)


@dataclass(frozen=True)
class Retention:
    days: float
    periods: int = PERIODS
    simulated_rows: int = SIMULATED_ROWS

    def trim(self, connection: Connection, slots: Slots) -> None:
        """Drop what piles up round by round. It is cheap enough to do every few seconds."""
        History(connection, slots).thin_out(self.periods)
        prune_models(connection)
        # A simulator's clock runs at any speed, so its rows are counted instead of dated.
        if slots.network.capabilities.simulated:
            routine = (_CLOSED, changes.c.actor.in_([SYSTEM, ""]))
            for table, done in ((changes, routine), (alarms, (alarms.c.cleared_s.is_not(None),))):
                # "+ 0" makes the database go by the key, and not through the network's every row.
                own = table.c.network + 0 == slots.id
                _keep_last(connection, table, self.simulated_rows, own, *done)

    def expire(self, connection: Connection, now_s: float) -> None:
        """Drop what is past its age."""
        oldest_s = now_s - self.days * DAY_S
        for table, *old in (
            (changes, changes.c.updated_s < oldest_s, _CLOSED),
            (alarms, alarms.c.cleared_s < oldest_s),
            (audit, audit.c.time_s < oldest_s),
        ):
            _keep_last(connection, table, 1, *old)  # the last row, so that no id is used twice
        _keep_last(connection, audit, AUDIT_ROWS)
        connection.execute(receipts.delete().where(receipts.c.time_s < now_s - RECEIPT_LIFE_S))


def _keep_last(connection: Connection, table: Table, count: int, *old: ColumnElement[bool]) -> None:
    last_id = (connection.scalar(select(func.max(table.c.id))) or 0) - count
    connection.execute(table.delete().where(table.c.id <= last_id, *old))
