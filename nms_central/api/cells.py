"""Cells: their settings, their latest figures, and what operators allow each."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from math import nan
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Response
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from nms_central.api.access import (
    Act,
    IfMatch,
    Service,
    cells_named,
    check_tag,
    live_of,
    tag_of,
)
from nms_central.api.shapes import MAX_LISTED, Body, Flag, Name, Number, Page, Paging, moment
from nms_central.evidence.comparison import USER_KPI
from nms_central.live import Live
from nms_central.nms import Nms
from nms_central.samples import CELL_FIGURES
from nms_central.store.database import plain
from nms_central.workflow import actions
from nms_central.workflow.policy import Mode
from son_core.columns import Floats, Ints
from son_core.files.places import to_degrees
from son_core.network import Network

router = APIRouter(tags=["cells"])
Columns = dict[str, NDArray[Any]]


class Allowed(BaseModel):
    """The range is the narrower of the sheet's and the operators'."""

    cluster: str
    locked: bool
    tilt_min_deg: float
    tilt_max_deg: float
    power_min_dbm: float
    power_max_dbm: float


class Cell(Allowed):
    """Figures are those of the latest period, and null where the cell reported none."""

    cell_id: str = Field(examples=["S1-A"])
    site_id: str = Field(examples=["S1"])
    tilt_deg: float = Field(description="Electrical, as last read back.", examples=[6.0])
    power_dbm: float = Field(examples=[43.0])
    baseline_tilt_deg: float
    baseline_power_dbm: float
    on_air: bool
    mode: Mode
    case: float | None = Field(description="Massive MIMO only: see `/decco`.")
    cese: float | None
    held: bool = Field(description="Controllers leave it alone, after a rollback or a rejection.")
    needs_visit: bool
    agent: str | None
    lat: float | None
    lon: float | None
    x_m: float
    y_m: float
    height_m: float
    azimuth_deg: float
    mech_tilt_deg: float
    tilt_step_deg: float
    frequency_mhz: float
    bandwidth_mhz: float
    h_beamwidth_deg: float
    v_beamwidth_deg: float
    motor_id: str
    users: float | None
    load: float | None
    traffic_kbps: float | None
    user_kpi_kbps: float | None
    edge_kbps: float | None
    median_kbps: float | None
    edge_se: float | None
    median_se: float | None
    baseline_user_kpi_kbps: float | None = Field(description="`user_kpi_kbps` less `change_pct`.")
    change_pct: float | None = Field(
        description="Of its user KPI from the baseline, by the comparison that `/summary` makes."
    )
    margin_pct: float | None = Field(description="Of `change_pct`: about a 95% interval.")
    uncertain: bool = Field(description="Its figures may have been taken under other settings.")
    on_hold: bool = Field(description="Controllers leave it alone until `/release`.")


class CellDetail(Cell):
    neighbours: list[str]
    findings: list[str]
    held_until: datetime | None


class CellEdit(Body):
    """What is left out stays. A null bound goes back to the sheet's, which none can widen."""

    cluster: Name | None = None
    locked: Flag | None = Field(None, examples=[True])
    tilt_min_deg: Number | None = None
    tilt_max_deg: Number | None = None
    power_min_dbm: Number | None = None
    power_max_dbm: Number | None = None


class CellsEdit(CellEdit):
    cell_ids: list[str] = Field(min_length=1, max_length=MAX_LISTED, examples=[["S1-A"]])


class Release(Body):
    cell_ids: list[str] | None = Field(
        None, min_length=1, max_length=MAX_LISTED, description="By default, all that are on hold."
    )


class Edited(BaseModel):
    cells: int


_SORTED_BY = (
    *("cell_id", "site_id", "tilt_deg", "power_dbm", "users", "load", "traffic_kbps"),
    *("user_kpi_kbps", "edge_kbps", "median_kbps", "edge_se", "median_se", "change_pct"),
)
Sort = StrEnum("Sort", {key: key for name in _SORTED_BY for key in (name, f"-{name}")})  # type: ignore[misc]


@lru_cache(maxsize=1)
def _degrees(network: Network) -> tuple[Floats, Floats]:
    cells = network.cells
    if np.isnan(network.origin_lat):
        return np.full(len(cells), nan), np.full(len(cells), nan)
    return to_degrees(network, cells.x_m, cells.y_m)


def columns_of(nms: Nms, live: Live) -> Columns:
    """The fields of `Cell`, for every cell."""
    book, count, sample, gain = live.book, len(live.network.cells), live.sample, live.gain
    scope, motion, holders = book.scope, book.motion, nms.central.roster.holders
    figures = sample.cells if sample else np.full((count, len(CELL_FIGURES)), nan)
    columns = dict(zip(CELL_FIGURES, figures.T, strict=True))
    change_pct = gain.gain_pct[USER_KPI, :-1]
    holder = holders.holder if len(holders.holder) == count else np.full(count, -1)
    lat, lon = _degrees(live.network)
    columns |= vars(live.network.cells) | vars(scope.cells) | vars(scope.rules) | vars(motion)
    columns |= {
        "lat": lat,
        "lon": lon,
        "on_air": live.workflow.arrivals.on_air,
        "mode": scope.mode,
        "held": scope.cells.held_until_s > book.time_s,
        "agent": np.array([*holders.agents, None], dtype=object)[holder],
        "baseline_user_kpi_kbps": columns["user_kpi_kbps"] / (1 + change_pct / 100),
        "change_pct": change_pct,
        "margin_pct": gain.margin_pct[USER_KPI, :-1],
        "uncertain": columns["uncertain"] > 0,
    }
    return {name: columns[name] for name in Cell.model_fields}


def rows_of(columns: Columns, cell: Ints) -> list[dict[str, Any]]:
    values = (plain(column[cell]) for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


@dataclass
class _Filter:
    q: Annotated[str, Query(max_length=200, description="Part of a cell's or site's id.")] = ""
    site_id: str | None = None
    cluster: str | None = None
    locked: bool | None = None
    on_air: bool | None = None
    on_hold: bool | None = None
    frequency_mhz: float | None = None
    sort: Annotated[
        Sort | None, Query(description="`user_kpi_kbps` puts the worst first; `-` reverses.")
    ] = None

    def choose(self, columns: Columns) -> Ints:
        chosen = np.ones(len(columns["cell_id"]), dtype=bool)
        for name, wanted in vars(self).items():
            if name in columns and wanted is not None:
                chosen &= columns[name] == wanted
        if part := self.q.casefold():
            ids = zip(columns["cell_id"].tolist(), columns["site_id"].tolist(), strict=True)
            chosen &= [part in cell.casefold() or part in site.casefold() for cell, site in ids]
        cell = np.flatnonzero(chosen)
        if not (sort := str(self.sort or "")):
            return cell
        key = columns[sort.lstrip("-")][cell]
        key = np.unique(key, return_inverse=True)[1] if key.dtype.kind == "U" else key
        # Either way, cells that reported nothing come last.
        return cell[(-key if sort.startswith("-") else key).argsort(kind="stable")]


Filter = Annotated[_Filter, Depends()]


@router.get("/cells")
def list_cells(nms: Service, wanted: Filter, paging: Paging) -> Page[Cell]:
    if not (live := nms.live):
        return paging.page([], 0)
    columns = columns_of(nms, live)
    cell = wanted.choose(columns)
    return paging.page([Cell(**row) for row in rows_of(columns, cell[paging.part])], len(cell))


@router.patch("/cells")
def edit_cells(act: Act, edit: CellsEdit) -> Edited:
    """Lock cells, move them to a cluster or narrow their range."""

    def work() -> Edited:
        cell = np.unique(cells_named(live_of(act.nms), edit.cell_ids))
        _edit(act, cell, edit)
        return Edited(cells=len(cell))

    return act.run(Edited, work)


@router.post("/release")
def release(act: Act, body: Release | None = None) -> Edited:
    """Give cells back to the controllers, after a restored baseline or an `identity` alarm."""

    def work() -> Edited:
        live = live_of(act.nms)
        cell = np.arange(len(live.network.cells))
        if body and body.cell_ids:
            cell = np.unique(cells_named(live, body.cell_ids))
        released = actions.release(live.book, cell)
        for cell_id in live.network.cells.cell_id[released].tolist():
            act.audit("cell.release", cell_id, body.reason if body else "")
        return Edited(cells=len(released))

    return act.run(Edited, work)


@router.get("/cells/{cell_id:path}")
def get_cell(nms: Service, cell_id: str, response: Response) -> CellDetail:
    detail = _detail(nms, cell_id)
    response.headers["ETag"] = _tag(detail)
    return detail


@router.patch("/cells/{cell_id:path}")
def edit_cell(act: Act, cell_id: str, edit: CellEdit, if_match: IfMatch = None) -> CellDetail:
    def work() -> CellDetail:
        check_tag(if_match, _tag(_detail(act.nms, cell_id)))
        _edit(act, cells_named(live_of(act.nms), [cell_id]), edit)
        return _detail(act.nms, cell_id)

    return act.run(CellDetail, work)


def _detail(nms: Nms, cell_id: str) -> CellDetail:
    live = live_of(nms)
    cell = cells_named(live, [cell_id])
    around, findings = live.network.neighbours[cell[0]], live.findings
    row = rows_of(columns_of(nms, live), cell)[0]
    return CellDetail(
        **row,
        neighbours=live.network.cells.cell_id[around[around >= 0]].tolist(),
        findings=findings.detail[findings.cell == cell[0]].tolist() if findings else [],
        held_until=moment(live.book.scope.cells.held_until_s[cell[0]]) if row["held"] else None,
    )


def _tag(cell: Cell) -> str:
    return tag_of(Allowed(**cell.model_dump()))


def _edit(act: Act, cell: Ints, edit: CellEdit) -> None:
    live = live_of(act.nms)
    given = edit.model_dump(include=set(Allowed.model_fields), exclude_unset=True)
    given = {k: v for k, v in given.items() if v is not None or k not in ("cluster", "locked")}
    if not given:
        return
    before = rows_of({name: getattr(live.book.scope.cells, name) for name in given}, cell)
    actions.set_cells(live.book, cell, {k: nan if v is None else v for k, v in given.items()})
    for cell_id, was in zip(live.network.cells.cell_id[cell].tolist(), before, strict=True):
        act.audit("cell.allow", cell_id, edit.reason, was, given)
