"""CSV that is safe to open in a spreadsheet, and GeoJSON. Filters are those of the lists."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from fastapi import APIRouter
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Row, Table, and_, select

from nms_central.api import cells, changes, figures
from nms_central.api.access import Service, live_of, reading
from nms_central.api.alarms import Alarm, AlarmFilter, AuditEntry, AuditFilter
from nms_central.api.shapes import Period
from nms_central.api.uploads import SheetOptions, rows_in
from nms_central.nms import Nms
from nms_central.store import schema
from nms_central.workflow.records import EXTERNAL, ROLLBACK, differ
from son_core.files.places import to_degrees
from son_core.files.sheet import standard_csv
from son_core.files.writing import csv_text

ROWS_AT_ONCE = 5000
MOVE = ("cell_id", "old_tilt_deg", "new_tilt_deg", "old_power_dbm", "new_power_dbm")
WAITING, IN_FORCE = ("proposed", "approved"), ("sent", "applied", "kept")


class Csv(StreamingResponse):
    media_type = "text/csv"


class GeoJson(JSONResponse):
    media_type = "application/geo+json"


router = APIRouter(prefix="/exports", tags=["exports"], default_response_class=Csv)


@router.get("/cells.csv")
def export_cells(nms: Service, wanted: cells.Filter) -> Csv:
    columns = cells.columns_of(nms, live_of(nms))
    rows = cells.rows_of(columns, wanted.choose(columns))
    first = sorted(columns, key=lambda name: name not in ("cell_id", "site_id"))
    return _file("cells", csv_text(first, ([row[name] for name in first] for row in rows)))


@router.get("/cells.geojson", response_class=GeoJson)
def export_geojson(nms: Service, wanted: cells.Filter) -> GeoJson:
    """A point for each cell. A layout given in metres is placed around 0° N, 0° E."""
    network = (live := live_of(nms)).network
    columns = cells.columns_of(nms, live)
    cell = wanted.choose(columns)
    if np.isnan(network.origin_lat):
        network = replace(network, origin_lat=0.0, origin_lon=0.0)
    lat, lon = to_degrees(network, network.cells.x_m[cell], network.cells.y_m[cell])
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": at}, "properties": row}
        for row, at in zip(
            cells.rows_of(columns, cell), np.column_stack([lon, lat]).round(7).tolist(), strict=True
        )
    ]
    collection = {"type": "FeatureCollection", "features": features}
    return GeoJson(collection, headers=_saved_as("cells.geojson"))


@router.get("/sheet.csv")
def export_sheet(nms: Service) -> Csv:
    """The settings in force: in the columns of the sheet last uploaded, or the standard form."""
    live = live_of(nms)
    now = live.book.motion
    with reading(nms) as connection:
        documents = live.state.documents(connection)
        data, options = documents.get("sheet"), documents.get_json("sheet options", SheetOptions)
    if not data or not options:
        updated = replace(live.network.cells, tilt_deg=now.tilt_deg, power_dbm=now.power_dbm)
        return _file("sheet", standard_csv(replace(live.network, cells=updated)))
    row = rows_in(live, sheet := options.read(data))
    tilt_deg, power_dbm = np.where(row >= 0, live.book.settings(row), np.nan)
    return _file("sheet", sheet.updated_csv(tilt_deg, power_dbm))


@router.get("/changes.csv")
def export_changes(nms: Service, wanted: changes.Filter) -> Csv:
    shape = changes.Change
    return _log(nms, schema.changes, wanted.conditions(nms), shape, shape.of)


@router.get("/undo.csv")
def export_undo(nms: Service, wanted: changes.Filter) -> Csv:
    """For each cell, from where it is back to where these changes found it.

    Changes that still wait count only if a `state` or a `plan` asks for them. Rollbacks, and
    whatever came before an edit on the equipment, are never undone.
    """
    live = live_of(nms)
    tilt_deg, power_dbm = live.book.heading(np.arange(len(live.network.cells)))
    now = np.column_stack([tilt_deg, power_dbm])
    earlier = now.copy()
    found = np.zeros(len(now), dtype=bool)
    states = IN_FORCE + WAITING * bool(wanted.state or wanted.plan)
    own = [*wanted.conditions(nms), schema.changes.c.state.in_(states)]
    edits = [schema.changes.c.network == live.slots.id, schema.changes.c.source == EXTERNAL]
    for rows in _batches(nms, schema.changes, [and_(*own) | and_(*edits)]):
        for row in rows:
            if row.source == ROLLBACK or (cell := live.slots.row_of.get(row.cell_id)) is None:
                continue
            if not found[cell]:
                earlier[cell] = row.old_tilt_deg, row.old_power_dbm
            found[cell] = row.source != EXTERNAL
            if row.state in WAITING:
                now[cell] = row.tilt_deg, row.power_dbm
    cell_id = live.network.cells.cell_id.tolist()
    moves = np.column_stack([now[:, 0], earlier[:, 0], now[:, 1], earlier[:, 1]]).round(6).tolist()
    undone = np.flatnonzero(found & differ(now, earlier).any(axis=1))
    return _file("undo", csv_text(MOVE, ([cell_id[cell], *moves[cell]] for cell in undone)))


@router.get("/audit.csv")
def export_audit(nms: Service, wanted: AuditFilter) -> Csv:
    return _log(nms, schema.audit, wanted.conditions(), AuditEntry, AuditEntry.of)


@router.get("/alarms.csv")
def export_alarms(nms: Service, wanted: AlarmFilter) -> Csv:
    return _log(nms, schema.alarms, wanted.conditions(nms), Alarm, Alarm.of)


@router.get("/kpis.csv")
def export_kpis(
    nms: Service, period: Period, cell_id: str | None = None, points: figures.Points = 5000
) -> Csv:
    """The network's history, or one cell's."""
    if cell_id is None:
        items: Sequence[BaseModel] = figures.network_history(nms, period, points).items
    else:
        items = figures.cell_history(nms, cell_id, period, points).items
    shape = figures.NetworkPoint if cell_id is None else figures.CellPoint
    header = sorted(shape.model_fields, key=lambda name: name != "time")
    return _file("kpis", csv_text(header, (_values(item, header) for item in items)))


def _log(
    nms: Nms,
    table: Table,
    conditions: Sequence[ColumnElement[bool]],
    shape: type[BaseModel],
    read: Callable[[Row[Any]], BaseModel],
) -> Csv:
    """Streamed, the oldest first."""
    header = list(shape.model_fields)
    reading(nms).close()  # a database that is away gets its error before the answer has begun

    def texts() -> Iterator[str]:
        yield (first_line := csv_text(header, []))
        for rows in _batches(nms, table, conditions):
            text = csv_text(header, (_values(read(row), header) for row in rows))
            yield text.removeprefix(first_line)

    return Csv(texts(), headers=_saved_as(f"{table.name}.csv"))


def _batches(
    nms: Nms, table: Table, conditions: Sequence[ColumnElement[bool]]
) -> Iterator[Sequence[Row[Any]]]:
    found, last = select(table).where(*conditions).order_by(table.c.id).limit(ROWS_AT_ONCE), 0
    while True:
        with reading(nms) as connection:
            rows = connection.execute(found.where(table.c.id > last)).all()
        if not rows:
            return
        yield rows
        last = rows[-1].id


def _values(item: BaseModel, header: Sequence[str]) -> list[object]:
    values = item.model_dump(mode="json")
    return [json.dumps(v) if isinstance(v := values[k], dict | list) else v for k in header]


def _file(name: str, text: str) -> Csv:
    return Csv([text], headers=_saved_as(f"{name}.csv"))


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
