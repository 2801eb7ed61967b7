"""The tables that only grow: changes, alarms and the audit trail."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, func, select

from nms_central.store.database import plain, upsert
from nms_central.store.schema import alarms, audit, changes
from nms_central.store.slots import Slots
from nms_central.workflow.book import NETWORK
from nms_central.workflow.journal import Alarm, Deed
from nms_central.workflow.records import EXTERNAL, NO_RECORDS, OPEN_STATES, ROLLBACK, Records
from son_core.changes import SAME_WITHIN

# What a change can gain after it is first stored.
_CHANGING = (
    *("state", "actor", "outcome", "effect_pct", "applied_s", "updated_s"),
    *("old_tilt_deg", "old_power_dbm", "margin_pct", "sent_s", "steady_since_s"),
)
LONGEST_DETAIL = 10_000  # characters of an alarm that grows; the gateway's log has the rest
_IN_FORCE = ("applied", "kept")
_GONE = "its cell has left the network"


@dataclass(frozen=True)
class Changes:
    connection: Connection
    slots: Slots

    def save(self, tables: Sequence[Records]) -> None:
        """Store the last row of each id."""
        rows = Records.concat(tables[::-1])
        rows = rows.take(np.unique(rows.id, return_index=True)[1])
        columns = {name: plain(column) for name, column in vars(rows).items() if name != "cell"}
        columns["cell_id"] = self.slots.network.cells.cell_id[rows.cell].tolist()
        columns["network"] = [self.slots.id] * len(rows)
        upsert(self.connection, changes, columns, _CHANGING)

    def next_id(self) -> int:
        return (self.connection.scalar(select(func.max(changes.c.id))) or 0) + 1

    def open(self) -> Records:
        """Those still open. Any whose cell has left the network are closed instead."""
        rows = self._select(changes.c.state.in_(OPEN_STATES))
        if gone := [{"gone": row.id} for row in rows if row.cell_id not in self.slots.row_of]:
            close = changes.update().where(changes.c.id == bindparam("gone"))
            self.connection.execute(close.values(state="lapsed", outcome=_GONE), gone)
        return self._records(rows)

    def find(self, ids: Sequence[int], plan: int | None = None) -> Records:
        if plan:
            return self._records(self._select(changes.c.id >= plan, changes.c.plan == plan))
        return self._records(rows_with(self.connection, changes, self.slots, "id", ids))

    def to_undo(self, named: Records) -> Records:
        """Those in force, with all that turned the same motors or came after them."""
        named = named.take(np.isin(named.state, _IN_FORCE))
        network, never = self.slots.network, np.iinfo(np.int64).max
        first_id = np.full(len(network.cells), never)
        np.minimum.at(first_id, named.cell, named.id)
        turned = named.take(named.turns)
        on_motors = np.flatnonzero(np.isin(network.motor, network.motor[turned.cell]))
        cell_ids = network.cells.cell_id[np.union1d(named.cell, on_motors)].tolist()
        later = changes.c.id >= int(named.plan.min(initial=never)), changes.c.state.in_(_IN_FORCE)
        rows = self._records(
            rows_with(self.connection, changes, self.slots, "cell_id", cell_ids, *later)
        )
        first_plan = np.full_like(first_id, never)
        np.minimum.at(first_plan, network.motor[turned.cell], turned.plan)
        mates = rows.turns & (rows.id >= first_plan[network.motor[rows.cell]])
        np.minimum.at(first_id, rows.cell[mates], rows.id[mates])
        return rows.take(rows.id >= first_id[rows.cell])

    def mark_undone(self, rollbacks: Records, time_s: float) -> None:
        """A rollback to a baseline undoes changes that had long been kept."""
        cell_ids = self.slots.network.cells.cell_id[rollbacks.cell].tolist()
        kept = changes.c.state == "kept", changes.c.source != ROLLBACK
        rows = rows_with(self.connection, changes, self.slots, "cell_id", cell_ids, *kept)
        newest_first: dict[str, list[Row[Any]]] = {cell_id: [] for cell_id in cell_ids}
        for row in sorted(rows, key=lambda row: -row.id):
            newest_first[row.cell_id].append(row)
        undone = [
            {"undone": row.id}
            for cell_id, rollback in zip(cell_ids, rollbacks.rows(), strict=True)
            for row in _undone_by(rollback, newest_first[cell_id])
        ]
        if undone:
            own = changes.update().where(changes.c.id == bindparam("undone"))
            values = {"state": "rolled_back", "outcome": "undone by a later rollback"}
            self.connection.execute(own.values(**values, updated_s=time_s), undone)

    def _select(self, *conditions: ColumnElement[bool]) -> Sequence[Row[Any]]:
        found = select(changes).filter_by(network=self.slots.id).where(*conditions)
        return self.connection.execute(found).all()

    def _records(self, rows: Sequence[Row[Any]]) -> Records:
        row_of = self.slots.row_of
        rows = sorted((row for row in rows if row.cell_id in row_of), key=lambda row: row.id)
        columns = {"cell": np.array([row_of[row.cell_id] for row in rows], dtype=np.int64)}
        for name in (column.name for column in fields(Records)[1:]):
            kind = getattr(NO_RECORDS, name).dtype.type
            columns[name] = np.array([getattr(row, name) for row in rows], dtype=kind)
        return Records(**columns)  # type: ignore[arg-type]


def _undone_by(rollback: dict[str, Any], newest_first: list[Row[Any]]) -> list[Row[Any]]:
    """The changes since the cell last had the settings that the rollback has given it."""

    def is_target(tilt_deg: float, power_dbm: float) -> bool:
        apart = abs(tilt_deg - rollback["tilt_deg"]), abs(power_dbm - rollback["power_dbm"])
        return bool(max(apart) <= SAME_WITHIN)

    earlier = [row for row in newest_first if row.id < rollback["id"]]
    for count, row in enumerate(earlier, 1):
        if row.source == EXTERNAL or is_target(row.tilt_deg, row.power_dbm):
            break
        if is_target(row.old_tilt_deg, row.old_power_dbm):
            return earlier[:count]
    return []


def rows_with(
    connection: Connection,
    table: Table,
    slots: Slots,
    column: str,
    values: Sequence[object],
    *conditions: ColumnElement[bool],
) -> list[Row[Any]]:
    """The network's rows with any of these values, which may be more than one statement takes."""
    own, distinct = select(table).filter_by(network=slots.id).where(*conditions), list(set(values))
    parts = (distinct[first : first + 10_000] for first in range(0, len(distinct), 10_000))
    return [
        row for part in parts for row in connection.execute(own.where(table.c[column].in_(part)))
    ]


def save_alarms(connection: Connection, slots: Slots, events: Iterable[Alarm]) -> None:
    for kind, cell, detail, time_s, adds in events:
        cell_id = "" if cell == NETWORK else str(slots.network.cells.cell_id[cell])
        own = {"network": slots.id, "kind": kind, "cell_id": cell_id}
        active = alarms.update().filter_by(**own, cleared_s=None)
        if detail is None:
            connection.execute(active.values(cleared_s=time_s, notified=False))
        elif adds:
            longer = func.substr(alarms.c.detail + f"; {detail}", 1, LONGEST_DETAIL)
            connection.execute(active.values(detail=longer, notified=False))
        else:
            raised = {"detail": detail, "raised_s": time_s, "notified": False}
            connection.execute(alarms.insert(), own | raised)


def active_alarms(
    connection: Connection, slots: Slots, time_s: float
) -> frozenset[tuple[str, int]]:
    """The kind and cell of each. Those of cells that have left the network are cleared."""
    rows = connection.execute(select(alarms).filter_by(network=slots.id, cleared_s=None)).all()
    row_of = slots.row_of | {"": NETWORK}
    for row in rows:
        if row.cell_id not in row_of:
            connection.execute(alarms.update().filter_by(id=row.id).values(cleared_s=time_s))
    return frozenset((row.kind, row_of[row.cell_id]) for row in rows if row.cell_id in row_of)


def save_deeds(connection: Connection, deeds: Sequence[Deed], time_s: float) -> None:
    rows = [
        deed._asdict()
        | {"time_s": time_s, "before": json.dumps(deed.before), "after": json.dumps(deed.after)}
        for deed in deeds
    ]
    if rows:
        connection.execute(audit.insert(), rows)


def page(
    connection: Connection,
    table: Table,
    conditions: Sequence[ColumnElement[bool]],
    limit: int,
    offset: int,
) -> tuple[Sequence[Row[Any]], int]:
    """Matching rows, the newest first, and how many match."""
    total = connection.scalar(select(func.count()).select_from(table).where(*conditions))
    ids = select(table.c.id).where(*conditions).order_by(table.c.id.desc())
    found = select(table).where(table.c.id.in_(ids.limit(limit).offset(offset)))
    return connection.execute(found.order_by(table.c.id.desc())).all(), total or 0
