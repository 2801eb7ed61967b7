"""Alarms, and the audit trail."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field, JsonValue
from sqlalchemy import ColumnElement, Connection, Row, bindparam

from nms_central.api.access import Act, Service, live_of, reading
from nms_central.api.shapes import Body, Ids, Page, Paging, Period, Text, dated, matching
from nms_central.nms import Nms
from nms_central.store.logs import rows_with
from nms_central.store.schema import alarms, audit
from nms_central.workflow import actions
from nms_central.workflow.book import NETWORK

router = APIRouter(tags=["alarms and audit"])


class Alarm(BaseModel):
    id: int
    kind: str = Field(
        description="`off_air`, `needs_visit`, `no_counters`, `clock`, `identity`, `harm`, "
        "`unjudged`, `refused`, `not_applied` or `left_out`."
    )
    cell_id: str = Field(description="Empty if it is about the whole network.")
    detail: str
    raised_at: datetime
    cleared_at: datetime | None
    acknowledged_by: str | None

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(**dated(row))


class Acknowledgement(Body):
    ids: Ids = Field(examples=[[1]])


class Acknowledged(BaseModel):
    ids: list[int] = Field(description="Those that nobody had acknowledged before.")


class AuditEntry(BaseModel):
    id: int
    time: datetime
    actor: str = Field(description="A token's name, `system` or `external`.")
    action: str = Field(examples=["change.approve"])
    target: str
    reason: str
    before: JsonValue
    after: JsonValue
    outcome: str

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(
            **dated(row) | {"before": json.loads(row.before), "after": json.loads(row.after)}
        )


@dataclass
class _AlarmFilter:
    period: Period
    active: bool | None = None
    acknowledged: bool | None = None
    kind: Text | None = None
    cell_id: Text | None = None

    def conditions(self, nms: Nms) -> list[ColumnElement[bool]]:
        network = nms.live.slots.id if nms.live else 0
        found = matching(alarms, network=network, kind=self.kind, cell_id=self.cell_id)
        for wanted, holds in (
            (self.active, alarms.c.cleared_s.is_(None)),
            (self.acknowledged, alarms.c.acknowledged_by.is_not(None)),
        ):
            if wanted is not None:
                found.append(holds if wanted else ~holds)
        return found + self.period.holds(alarms.c.raised_s)


@dataclass
class _AuditFilter:
    period: Period
    actor: Text | None = None
    action: Text | None = None
    target: Text | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = matching(audit, actor=self.actor, action=self.action, target=self.target)
        return found + self.period.holds(audit.c.time_s)


AlarmFilter = Annotated[_AlarmFilter, Depends()]
AuditFilter = Annotated[_AuditFilter, Depends()]


@router.get("/alarms")
def list_alarms(nms: Service, wanted: AlarmFilter, paging: Paging) -> Page[Alarm]:
    with reading(nms) as connection:
        rows, total = paging.rows(connection, alarms, wanted.conditions(nms))
    return paging.page([Alarm.of(row) for row in rows], total)


@router.post("/alarms/acknowledge")
def acknowledge(act: Act, body: Acknowledgement) -> Acknowledged:
    """An alarm about something past also clears. The others clear when their cause ends.

    Acknowledging `unjudged` keeps that cell's change without a verdict.
    """

    def look_up(connection: Connection) -> list[Row[Any]]:
        rows = rows_with(connection, alarms, live_of(act.nms).slots, "id", body.ids)
        if unknown := set(body.ids) - {row.id for row in rows}:
            raise HTTPException(404, f"there is no alarm {min(unknown)}")
        return [row for row in rows if row.acknowledged_by is None]

    def work(rows: list[Row[Any]]) -> Acknowledged:
        live = live_of(act.nms)
        for kind in sorted({row.kind for row in rows}):
            active = (row.cell_id for row in rows if row.kind == kind and row.cleared_s is None)
            cell = np.array([live.slots.row_of.get(cell_id, NETWORK) for cell_id in active])
            actions.acknowledge(live.book, kind, cell, act.actor)
        for row in rows:
            act.audit(
                "alarm.acknowledge", row.cell_id or "network", body.reason, after={"alarm": row.id}
            )
        if seen := [{"seen": row.id} for row in rows]:
            sign = alarms.update().filter_by(id=bindparam("seen")).values(acknowledged_by=act.actor)
            act.store(lambda tx: tx.execute(sign, seen))
        return Acknowledged(ids=[row.id for row in rows])

    return act.run_with(Acknowledged, look_up, work)


@router.get("/audit")
def list_audit(nms: Service, wanted: AuditFilter, paging: Paging) -> Page[AuditEntry]:
    """Who did what, the newest first. Controllers' own changes are under `/changes`."""
    with reading(nms) as connection:
        rows, total = paging.rows(connection, audit, wanted.conditions())
    return paging.page([AuditEntry.of(row) for row in rows], total)
