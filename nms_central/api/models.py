"""What the agents have learned: model versions, and RL-FNN's rules in words."""

import time
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from nms_central.api.access import ADMIN, Act, Service, reading
from nms_central.api.shapes import Body, Page, Paging, Text, dated, matching
from nms_central.nms import Nms
from nms_central.store.models import find_model, save_models
from nms_central.store.schema import models
from son_core import fuzzy
from son_core.controllers import PAPER
from son_core.learning import Model
from son_core.model_files import in_place_of, model_from_dict, model_to_dict

router = APIRouter(tags=["models"])
Number = Annotated[int, Field(ge=0, lt=2**53)]
FUZZY = ("rlfnn", PAPER)


class Version(BaseModel):
    name: str = Field(examples=["rlfnn"])
    version: int


class Stored(Version):
    time: datetime
    origin: str = Field(description="`learned`, `imported`, `restored` or `replaced`.")
    current: bool


class ModelFile(BaseModel):
    """As `son train` writes it."""

    format: Literal["son-model"]
    format_version: int
    name: str = Field(examples=["rlfnn"])
    version: Number
    values: list[float]


class Restoration(Body):
    name: Text = Field(examples=["rlfnn"])
    version: Annotated[Number, Field(strict=True)]


class Installed(BaseModel):
    items: list[Version] = Field(description="The new versions, which agents get next round.")


class Rules(Version):
    rules: list[fuzzy.Rule]
    memberships: list[fuzzy.Curve]


@router.get("/models")
def list_models(nms: Service, paging: Paging, name: Text | None = None) -> Page[Stored]:
    """Stored versions, the newest first."""
    columns = (models.c[column] for column in ("name", "version", "time_s", "origin"))
    found = select(*columns).where(*matching(models, name=name))
    with reading(nms) as connection:
        rows = connection.execute(found.order_by(models.c.time_s.desc(), -models.c.version)).all()
    newest = {row.name: row.version for row in sorted(rows, key=lambda row: row.version)}
    items = [Stored(**dated(row), current=row.version == newest[row.name]) for row in rows]
    return paging.cut(items)


@router.get("/models/export")
def export_model(
    nms: Service, name: Text = "rlfnn", version: Annotated[Number | None, Query()] = None
) -> ModelFile:
    """By default, the version in use."""
    with reading(nms) as connection:
        return ModelFile(**model_to_dict(_find(connection, nms, name, version)))


@router.post("/models", status_code=201, dependencies=ADMIN)
def import_model(act: Act, file: ModelFile) -> Installed:
    """It becomes the newest version. A DECCO policy without a group goes to every group."""
    model = model_from_dict(file.model_dump())
    return act.run(Installed, lambda: _install(act, model, "imported", ""))


@router.post("/models/restore", status_code=201, dependencies=ADMIN)
def restore_model(act: Act, body: Restoration) -> Installed:
    """Make a copy of an earlier version the newest."""
    return act.run_with(
        Installed,
        lambda tx: _find(tx, act.nms, body.name, body.version),
        lambda model: _install(act, model, "restored", body.reason),
    )


@router.get("/rules")
def get_rules(nms: Service) -> Rules:
    """The 81 rules and the membership curves of the RL-FNN model in use, or last used."""
    known = nms.central.models
    names = sorted(FUZZY, key=lambda name: name != nms.central.running.controller)
    if not (model := next((known[name] for name in names if name in known), None)):
        raise HTTPException(404, "RL-FNN has not run on this network")
    rules, curves = fuzzy.rules(model.values), fuzzy.curves(model.values)
    return Rules(name=model.name, version=model.version, rules=rules, memberships=curves)


def _find(connection: Connection, nms: Nms, name: str, version: int | None) -> Model:
    model = nms.central.models.get(name)
    if version is not None and not (model and model.version == version):
        model = find_model(connection, name, version)
    if not model:
        raise HTTPException(404, f"there is no such version of a model {name}")
    return model


def _install(act: Act, model: Model, origin: str, reason: str) -> Installed:
    central, installed = act.nms.central, []
    for new in in_place_of([model], {*central.models, *FUZZY}):
        old = central.models.get(new.name)
        installed.append(replace(new, version=old.version + 1 if old else 0))
        after = {"version": installed[-1].version, "from_version": model.version}
        act.audit(f"model.{origin}", new.name, reason, old and {"version": old.version}, after)
    replaced = [central.models[new.name] for new in installed if new.name in central.models]
    central.models = central.models | {new.name: new for new in installed}
    # What is replaced must stay restorable, however long the new one learns.
    act.store(lambda tx: save_models(tx, replaced, time.time(), "replaced"))
    act.store(lambda tx: save_models(tx, installed, time.time(), origin))
    return Installed(items=[Version(name=new.name, version=new.version) for new in installed])
