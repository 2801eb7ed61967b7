"""KPI history, distributions, diagnoses and DECCO's figures."""

from datetime import datetime
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nms_central.api.access import Service, cells_named, live_of, reading
from nms_central.api.cells import rows_of
from nms_central.api.shapes import Page, Paging, Period, moment
from nms_central.api.status import Kpis
from nms_central.samples import CELL_FIGURES, network_figures
from nms_central.store.database import plain
from nms_central.store.history import History, Series
from son_core import kpi
from son_core.columns import Floats
from son_core.measurements import Reports
from son_core.network import Cells
from son_core.reception import Reception

router = APIRouter(tags=["figures"])
Points = Annotated[int, Query(ge=1, le=5000, description="Periods are averaged down to this.")]
SHARES = np.arange(1, 100) / 100
MOST_REPORTS = 100_000


class NetworkPoint(Kpis):
    time: datetime = Field(description="When the period ended.")
    duration_s: float


class CellPoint(BaseModel):
    time: datetime
    duration_s: float
    on_air: float | None = Field(description="The share of the period.")
    tilt_deg: float | None
    power_dbm: float | None
    users: float | None
    load: float | None
    traffic_kbps: float | None
    user_kpi_kbps: float | None
    edge_kbps: float | None
    median_kbps: float | None
    edge_se: float | None
    median_se: float | None
    case: float | None
    cese: float | None
    uncertain: float | None = Field(
        description="The share taken under settings that may be others."
    )


class NetworkHistory(BaseModel):
    items: list[NetworkPoint]


class CellHistory(BaseModel):
    items: list[CellPoint]


class Quantiles(BaseModel):
    """A value for each share. Null where nothing has been reported."""

    now: list[float | None] | None
    baseline: list[float | None] | None


class Distributions(BaseModel):
    shares: list[float]
    throughput_kbps: Quantiles
    sinr_db: Quantiles = Field(description="From measurement reports, at full load.")
    power_dbm: Quantiles


class Finding(BaseModel):
    cell_id: str
    kind: str = Field(examples=["overshoot"])
    detail: str
    needs_visit: bool


class Sector(BaseModel):
    cell_id: str
    case: float | None = Field(description="The median of its summed bit/s/Hz over recent slots.")
    cese: float | None = Field(description="Their 5th percentile.")
    sinr_min_db: float | None = Field(description="With `gauss_ratio`, the pair in force.")
    gauss_ratio: float | None
    users: float | None


@router.get("/kpis")
def network_history(nms: Service, period: Period, points: Points = 500) -> NetworkHistory:
    if not (live := nms.live):
        return NetworkHistory(items=[])
    with reading(nms) as connection:
        series = History(connection, live.slots).of_network(*period.span_s).thinned(points)
    rows = _points(series, network_figures(series.values))
    return NetworkHistory(items=[NetworkPoint(**row) for row in rows])


@router.get("/cells/{cell_id:path}/history")
def cell_history(nms: Service, cell_id: str, period: Period, points: Points = 500) -> CellHistory:
    live = live_of(nms)
    cell = int(cells_named(live, [cell_id])[0])
    with reading(nms) as connection:
        series = History(connection, live.slots).of_cell(cell, *period.span_s).thinned(points)
    rows = _points(series, dict(zip(CELL_FIGURES, series.values.T, strict=True)))
    return CellHistory(items=[CellPoint(**row) for row in rows])


@router.get("/distributions")
def get_distributions(nms: Service) -> Distributions:
    live = live_of(nms)
    nms.look_at_reports()
    sample, cells, policy = live.sample, live.network.cells, live.book.scope.cells
    before = live.before.like(sample) if sample else None
    return Distributions(
        shares=SHARES.tolist(),
        throughput_kbps=Quantiles(
            now=_throughput(sample.network if sample else None), baseline=_throughput(before)
        ),
        sinr_db=Quantiles(
            now=_sinr(live.reports, cells), baseline=_sinr(live.reports_before, cells)
        ),
        power_dbm=Quantiles(
            now=plain(np.quantile(live.book.motion.power_dbm, SHARES)),
            baseline=plain(np.quantile(policy.baseline_power_dbm, SHARES)),
        ),
    )


@router.get("/findings")
def list_findings(
    nms: Service, paging: Paging, kind: str | None = None, cell_id: str | None = None
) -> Page[Finding]:
    """The planner's latest diagnoses."""
    if not (live := nms.live) or not (findings := live.findings):
        return paging.page([], 0)
    columns = vars(findings) | {"cell_id": live.network.cells.cell_id[findings.cell]}
    chosen = np.ones(len(findings), dtype=bool)
    for name, wanted in ("kind", kind), ("cell_id", cell_id):
        chosen &= wanted is None or columns[name] == wanted
    rows = np.flatnonzero(chosen)
    return paging.page([Finding(**row) for row in rows_of(columns, rows[paging.part])], len(rows))


@router.get("/decco")
def list_sectors(nms: Service, paging: Paging) -> Page[Sector]:
    """Each massive-MIMO sector's CASE and CESE, and the pair that its scheduler uses."""
    if not (live := nms.live) or not (seen := live.efficiency):
        return paging.page([], 0)
    columns = vars(seen) | {"cell_id": live.network.cells.cell_id[seen.cell]}
    rows = rows_of(columns, np.arange(len(seen))[paging.part])
    return paging.page([Sector(**row) for row in rows], len(seen))


def _points(series: Series, figures: dict[str, Floats]) -> list[dict[str, Any]]:
    columns = {name: values.round(4) for name, values in figures.items()}
    rows = rows_of(columns | {"duration_s": series.duration_s}, np.arange(len(series.time_s)))
    return [row | {"time": moment(at_s)} for row, at_s in zip(rows, series.time_s, strict=True)]


def _throughput(figures: Floats | None) -> list[float | None] | None:
    if figures is None:
        return None
    return plain(kpi.histogram_percentiles_kbps(figures[: kpi.BIN_COUNT], SHARES).round(1))


def _sinr(reports: Reports | None, cells: Cells) -> list[float | None] | None:
    if not reports:
        return None
    reports = reports.take(np.arange(0, len(reports), 1 + len(reports) // MOST_REPORTS))
    return plain(np.quantile(Reception.of(reports, cells).sinr_db, SHARES).round(2))
