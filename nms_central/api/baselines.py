"""Baselines: settings to measure against, and to go back to."""

import time
from datetime import datetime
from itertools import chain, count

import numpy as np
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from nms_central.api.access import Act, Service, cells_named, live_of, reading
from nms_central.api.changes import Done, audited
from nms_central.api.clusters import Removed
from nms_central.api.shapes import MAX_LISTED, Body, Flag, Name, Page, Paging, dated, moment
from nms_central.live import Live
from nms_central.store.documents import pack, unpack
from nms_central.store.schema import baselines
from nms_central.workflow import actions
from nms_central.workflow.actions import ConflictError
from son_core.changes import Settings

router = APIRouter(tags=["baselines"])
CURRENT, FIRST = "current", "first"
MAX_BASELINES = 1000


class Baseline(BaseModel):
    name: str
    time: datetime
    actor: str
    cells: int


class NewBaseline(Body):
    name: Name = Field(examples=["before-the-festival"])
    adopt: Flag = Field(False, description="Also measure gains and drift from here on.")


class Restoration(Body):
    cell_ids: list[str] | None = Field(None, min_length=1, max_length=MAX_LISTED)


class Saved(Baseline):
    replaced: str | None = Field(None, description="The name that the old `current` now has.")


class Restored(Done):
    on_hold: int = Field(0, description="Cells that controllers leave alone until `/release`.")


@router.get("/baselines")
def list_baselines(nms: Service, paging: Paging) -> Page[Baseline]:
    """The named ones, the newest first."""
    columns = (baselines.c[name] for name in ("name", "time_s", "actor", "cells"))
    own = select(*columns).filter_by(network=nms.live.slots.id if nms.live else 0)
    with reading(nms) as connection:
        rows = connection.execute(own.order_by(baselines.c.time_s.desc())).all()
    return paging.cut([Baseline(**dated(row)) for row in rows])


@router.post("/baselines", status_code=201)
def save_baseline(act: Act, body: NewBaseline) -> Saved:
    """Save the settings in force under a name. A baseline that they replace gets a name too."""

    def work(used: set[str]) -> Saved:
        live, replaced = live_of(act.nms), None
        now, old, every = live.book.motion, live.book.scope.cells, np.arange(len(live.slots.slot))
        if body.adopt and live.book.off_baseline.any():
            replaced = _name_for_replaced(body.name, used)
            settings = Settings(every, old.baseline_tilt_deg, old.baseline_power_dbm)
            keep_baseline(act, replaced, settings, f"replaced by {body.name}")
            live.restart_comparison()
        settings = Settings(every, now.tilt_deg, now.power_dbm)
        saved = keep_baseline(act, body.name, settings, body.reason)
        if body.adopt:
            actions.adopt_baseline(live.book)
            act.audit("baseline.adopt", body.name, body.reason)
        return Saved(**saved.model_dump(), replaced=replaced)

    return act.run_with(Saved, lambda tx: check_unused(tx, live_of(act.nms), body.name), work)


@router.post("/baselines/{name}/restore", status_code=202)
def restore_baseline(act: Act, name: Name, body: Restoration | None = None) -> Restored:
    """Go back in one step, at any hour. `current` is the baseline that gains are measured from.

    What waits for these cells is cancelled, and they are on hold until `/release`.
    """
    reason = (body and body.reason) or f"restores the baseline {name}"

    def work(saved: Settings | None) -> Restored:
        live = live_of(act.nms)
        policy = live.book.scope.cells
        if saved is None:
            every = np.arange(len(policy))
            saved = Settings(every, policy.baseline_tilt_deg, policy.baseline_power_dbm)
        if body and body.cell_ids:
            saved = saved.take(np.isin(saved.cell, cells_named(live, body.cell_ids)))
        settings = saved.tilt_deg, saved.power_dbm
        rows, stuck = actions.restore(live.book, saved.cell, settings, act.actor, reason)
        done = audited(act, "baseline.restore", rows, reason)
        locked = live.network.cells.cell_id[stuck].tolist()
        act.audit("cell.hold", name, reason, after={"cells": len(saved)})
        return Restored(ids=done.ids, locked=locked, on_hold=len(saved))

    return act.run_with(
        Restored, lambda tx: None if name == CURRENT else _load(tx, live_of(act.nms), name), work
    )


@router.delete("/baselines/{name}")
def remove_baseline(act: Act, name: Name) -> Removed:
    def work(_: Settings) -> Removed:
        removal = baselines.delete().filter_by(network=live_of(act.nms).slots.id, name=name)
        act.store(lambda tx: tx.execute(removal))
        act.audit("baseline.remove", name, "")
        return Removed(name=name)

    return act.run_with(Removed, lambda tx: _load(tx, live_of(act.nms), name), work)


def check_unused(connection: Connection, live: Live, name: str) -> set[str]:
    """Gives the names that are in use, this one included."""
    names = connection.scalars(select(baselines.c.name).filter_by(network=live.slots.id)).all()
    if name in (CURRENT, *names):
        raise ConflictError(f"there is a baseline {name} already")
    if len(names) >= MAX_BASELINES:
        raise ConflictError(f"the limit is {MAX_BASELINES:,} baselines: remove some")
    return {name, *names}


def keep_baseline(act: Act, name: str, settings: Settings, reason: str) -> Baseline:
    slots, now_s = live_of(act.nms).slots, time.time()
    data = pack(vars(settings) | {"cell": slots.slot[settings.cell]})
    row = {"name": name, "time_s": now_s, "actor": act.actor, "cells": len(settings), "data": data}
    act.store(lambda tx: tx.execute(baselines.insert(), row | {"network": slots.id}))
    act.audit("baseline.save", name, reason, after={"cells": len(settings)})
    return Baseline(name=name, time=moment(now_s), actor=act.actor, cells=len(settings))


def _name_for_replaced(successor: str, used: set[str]) -> str:
    before = f"before-{successor}"[:58]
    names = chain([FIRST, before], (f"{before}-{number}" for number in count(2)))
    return next(name for name in names if name not in used)


def _load(connection: Connection, live: Live, name: str) -> Settings:
    data = connection.scalar(select(baselines.c.data).filter_by(network=live.slots.id, name=name))
    if data is None:
        raise HTTPException(404, f"there is no baseline {name}")
    stored = unpack(data)
    saved = Settings(live.slots.rows_at(stored["cell"]), stored["tilt_deg"], stored["power_dbm"])
    return saved.take(saved.cell >= 0)
