"""Model versions. Every one is stored; in time only the checkpoints stay."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, func, select, tuple_

from nms_central.store.database import put
from nms_central.store.schema import models
from son_core.learning import Model

LEARNED = "learned"
RECENT = 20
CHECKPOINT_EVERY = 100
CHECKPOINTS = 100


def save_models(
    connection: Connection, saved: Iterable[Model], time_s: float, origin: str = LEARNED
) -> None:
    for model in saved:
        row = {"name": model.name, "version": int(model.version), "origin": origin}
        put(connection, models, **row, time_s=time_s, data=model.values.astype("<f8").tobytes())


def prune_models(connection: Connection) -> None:
    for name, newest in connection.execute(_newest()).all():
        version = models.c.version
        passing = (version % CHECKPOINT_EVERY != 0) & (version <= newest - RECENT)
        ancient = version <= newest - CHECKPOINT_EVERY * CHECKPOINTS
        learned = models.delete().filter_by(name=name, origin=LEARNED)
        connection.execute(learned.where(passing | ancient))


def latest_models(connection: Connection) -> list[Model]:
    newest = select(models).where(tuple_(models.c.name, models.c.version).in_(_newest()))
    return [_model(row) for row in connection.execute(newest)]


def find_model(connection: Connection, name: str, version: int) -> Model | None:
    row = connection.execute(select(models).filter_by(name=name, version=version)).first()
    return _model(row) if row else None


def _newest() -> Any:
    return select(models.c.name, func.max(models.c.version)).group_by(models.c.name)


def _model(row: Row[Any]) -> Model:
    return Model(row.name, row.version, np.frombuffer(row.data, "<f8"))
