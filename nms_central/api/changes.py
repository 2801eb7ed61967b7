"""Changes of tilt and power: list them, decide on them, make them by hand, undo them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import nan
from typing import Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import ColumnElement, Connection, Row, select

from nms_central.api.access import Act, Service, cells_named, live_of, reading
from nms_central.api.shapes import (
    MAX_LISTED,
    Body,
    Flag,
    Id,
    Ids,
    Number,
    Page,
    Paging,
    Period,
    Text,
    dated,
    matching,
)
from nms_central.live import Live
from nms_central.nms import Nms
from nms_central.store.logs import Changes
from nms_central.store.schema import changes
from nms_central.workflow import actions
from nms_central.workflow.actions import ConflictError
from nms_central.workflow.journal import Deed
from nms_central.workflow.records import Records, State, differ

router = APIRouter(tags=["changes"])


class Change(BaseModel):
    """Its times are the network's."""

    id: int
    plan: int = Field(description="Shared by the changes that were proposed together.")
    cell_id: str
    old_tilt_deg: float
    tilt_deg: float
    old_power_dbm: float
    power_dbm: float
    state: State
    source: str = Field(
        description="A controller, `manual`, `rollback`, `external` or `recovered`."
    )
    actor: str = Field(description="Who approved, rejected or asked for it.")
    reason: str
    expected_gain_pct: float | None
    outcome: str
    effect_pct: float | None = Field(description="Measured on the cell and its neighbours.")
    proposed_at: datetime
    applied_at: datetime | None
    updated_at: datetime
    margin_pct: float | None = Field(description="Of `effect_pct`: about a 95% interval.")

    @classmethod
    def of(cls, row: Row[Any]) -> Self:
        return cls(**dated(row))


class Named(Body):
    """Give `ids` or `plan`."""

    ids: Ids | None = Field(None, examples=[[17, 18]])
    plan: Annotated[Id, Field(strict=True)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [name for name in type(self).model_fields if name != "reason"]
        if sum(bool(getattr(self, name)) for name in ways) != 1:
            raise ValueError(f"give exactly one of {', '.join(ways)}")
        return self


class Decision(Named):
    """Give `ids`, `plan` or `all`. Changes that turn the same tilt motor go together."""

    all: Flag = False


class Wish(BaseModel):
    """A setting that is left out stays. With an old value, the cell must still be at it."""

    model_config = ConfigDict(extra="forbid")

    cell_id: str = Field(examples=["S1-A"])
    tilt_deg: Number | None = Field(None, examples=[7.0])
    power_dbm: Number | None = None
    old_tilt_deg: Number | None = None
    old_power_dbm: Number | None = None


class ByHand(Body):
    changes: list[Wish] = Field(min_length=1, max_length=MAX_LISTED)


class Done(BaseModel):
    ids: list[int] = Field(description="The changes that this request decided or created.")
    skipped: list[int] = Field([], description="Named, but no longer in a state that allows it.")
    locked: list[str] = Field([], description="Cells that a lock keeps from going back.")


@dataclass
class _Filter:
    period: Period
    state: Annotated[list[State] | None, Query()] = None
    cell_id: Text | None = None
    source: Text | None = None
    actor: Text | None = None
    plan: Id | None = None

    def conditions(self, nms: Nms) -> list[ColumnElement[bool]]:
        given = {name: value for name, value in vars(self).items() if name != "period"}
        network = nms.live.slots.id if nms.live else 0
        return matching(changes, network=network, **given) + self.period.holds(changes.c.proposed_s)


Filter = Annotated[_Filter, Depends()]


@router.get("/changes")
def list_changes(nms: Service, wanted: Filter, paging: Paging) -> Page[Change]:
    """The newest first. `state=proposed` gives those that wait for a decision."""
    with reading(nms) as connection:
        rows, total = paging.rows(connection, changes, wanted.conditions(nms))
    return paging.page([Change.of(row) for row in rows], total)


@router.post("/changes", status_code=202)
def change_by_hand(act: Act, body: ByHand) -> Done:
    """Queue settings. They obey the same limits and change windows as a controller's."""

    def column(name: str) -> Any:
        given = (getattr(wish, name) for wish in body.changes)
        return np.array([nan if value is None else value for value in given])

    def work() -> Done:
        live = live_of(act.nms)
        cell = cells_named(live, [wish.cell_id for wish in body.changes])
        tilt_deg, power_dbm = live.book.heading(cell)
        moved = differ(tilt_deg, column("old_tilt_deg")) | differ(
            power_dbm, column("old_power_dbm")
        )
        if moved.any():
            raise ConflictError(f"{body.changes[moved.argmax()].cell_id} has moved since")
        wanted, limits = (column("tilt_deg"), column("power_dbm")), live.workflow.limits
        rows = actions.change_by_hand(live.book, limits, cell, wanted, act.actor, body.reason)
        return audited(act, "change.request", rows, body.reason)

    return act.run(Done, work)


@router.post("/changes/approve")
def approve(act: Act, body: Decision) -> Done:
    """They go out in their cluster's next change window. Approving twice does nothing."""

    def work(named: Records) -> Done:
        live = live_of(act.nms)
        rows = actions.approve(live.book, _waiting(live, body), act.actor)
        again = np.isin(named.state, ["approved", "sent", "applied", "kept"])
        return _decided(act, "change.approve", rows, named.take(~again), len(named), body.reason)

    return act.run_with(Done, lambda tx: _named(tx, act.nms, body), work)


@router.post("/changes/reject")
def reject(act: Act, body: Decision) -> Done:
    """Turn down changes that have not been sent. Their cells get no proposal for a while."""

    def work(named: Records) -> Done:
        live = live_of(act.nms)
        rows = actions.reject(live.book, _waiting(live, body), act.actor, body.reason)
        fresh = named.take(named.state != "rejected")
        return _decided(act, "change.reject", rows, fresh, len(named), body.reason)

    return act.run_with(Done, lambda tx: _named(tx, act.nms, body), work)


@router.post("/changes/rollback", status_code=202)
def roll_back(act: Act, body: Named) -> Done:
    """Put cells back to where these changes found them, which undoes their later changes too.

    A cell that is locked, or has been edited on the equipment since, is left and named.
    """

    def look_up(connection: Connection) -> tuple[Records, Records]:
        named = _named(connection, act.nms, body)
        return named, Changes(connection, live_of(act.nms).slots).to_undo(named)

    def work(found: tuple[Records, Records]) -> Done:
        named, undone = found
        left = named.take(~np.isin(named.state, ["applied", "kept", "undoing", "rolled_back"]))
        if len(left) == len(named):
            raise ConflictError(f"change {left.id[0]} is {left.state[0]}, so it is not in force")
        reason = body.reason or f"undoes change {named.id[0]}"
        live = live_of(act.nms)
        rows, locked, overtaken = actions.roll_back(live.book, undone, act.actor, reason)
        skipped = np.union1d(left.id, np.intersect1d(named.id, overtaken.id)).tolist()
        done = audited(act, "change.rollback", rows, reason, skipped)
        done.locked = live.network.cells.cell_id[locked].tolist()
        return done

    return act.run_with(Done, look_up, work)


@router.get("/changes/{change_id:int}")
def get_change(nms: Service, change_id: Id) -> Change:
    with reading(nms) as connection:
        row = connection.execute(select(changes).filter_by(id=change_id)).first()
    if not row:
        raise HTTPException(404, f"there is no change {change_id}")
    return Change.of(row)


def audited(act: Act, action: str, rows: Records, reason: str, skipped: Sequence[int] = ()) -> Done:
    cell_ids = live_of(act.nms).network.cells.cell_id[rows.cell].tolist()
    for row, cell_id in zip(rows.rows(), cell_ids, strict=True):
        deed = Deed.of_change(act.actor, action, cell_id, row)
        act.audit(action, cell_id, reason, deed.before, deed.after)
    return Done(ids=rows.id.tolist(), skipped=list(skipped))


def _named(connection: Connection, nms: Nms, body: Named) -> Records:
    found = Changes(connection, live_of(nms).slots).find(body.ids or [], body.plan)
    if unknown := set(body.ids or []) - set(found.id.tolist()):
        raise HTTPException(404, f"there is no change {min(unknown)}")
    if body.plan and not found:
        raise HTTPException(404, f"there is no plan {body.plan}")
    return found


def _waiting(live: Live, body: Decision) -> Any:
    rows = live.book.waiting.rows
    return body.ids or rows.id[rows.state == "proposed" if body.all else rows.plan == body.plan]


def _decided(act: Act, action: str, rows: Records, due: Records, named: int, reason: str) -> Done:
    """`due` are those of the `named` changes that had not been decided this way before."""
    left = due.take(~np.isin(due.id, rows.id))
    if not rows and 0 < len(left) == named:
        outcome = f": {left.outcome[0]}" if left.outcome[0] else ""
        raise ConflictError(f"change {left.id[0]} is {left.state[0]}{outcome}")
    return audited(act, action, rows, reason, left.id.tolist())
