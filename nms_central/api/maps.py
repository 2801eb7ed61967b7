"""What the map draws, in a compact form. Positions are metres east and north."""

from functools import lru_cache
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nms_central.api.access import Service, live_of
from nms_central.api.cells import columns_of
from nms_central.store.database import plain
from nms_central.workflow.actions import ConflictError
from son_core.columns import Floats
from son_core.measurements import Reports
from son_core.network import Network
from son_core.reception import Grid, Reception

router = APIRouter(tags=["map"])
Kind = Literal["rsrp", "sinr", "server", "traffic"]


class MapCells(BaseModel):
    """Columns, with a value for every cell."""

    cell_id: list[str]
    site_id: list[str]
    x_m: list[float]
    y_m: list[float]
    azimuth_deg: list[float]
    h_beamwidth_deg: list[float]
    frequency_mhz: list[float]
    on_air: list[bool]
    locked: list[bool]
    tilt_deg: list[float]
    power_dbm: list[float]
    users: list[float | None]
    user_kpi_kbps: list[float | None]
    change_pct: list[float | None]
    margin_pct: list[float | None]


class Layer(BaseModel):
    x_m: list[float]
    y_m: list[float]
    values: list[list[float | None]] = Field(
        description="[y][x]: dBm, dB, an index into the map's cells, or reports; null if empty."
    )
    reports: int


@router.get("/map/cells")
def map_cells(nms: Service) -> MapCells:
    columns = columns_of(nms, live_of(nms))
    own = {name: columns[name] for name in MapCells.model_fields}
    values: dict[str, Any] = {
        name: plain(column.round(1) if column.dtype.kind == "f" else column)
        for name, column in own.items()
    }
    return MapCells.model_construct(**values)


@router.get("/map/layers/{kind}")
def map_layer(
    nms: Service, kind: Kind, when: Literal["now", "baseline", "change"] = "now"
) -> Layer:
    """From the latest measurement reports, those taken at the baseline, or the difference."""
    live = live_of(nms)
    nms.look_at_reports()
    now, before = live.reports, live.reports_before
    if not now or (when != "now" and not before):
        return Layer(x_m=[], y_m=[], values=[], reports=0)
    if when == "change" and kind == "server":
        raise ConflictError("servers have no difference: look at each in turn")
    grid = Grid.over(before or now, live.network.cells)
    shown = before if before and when == "baseline" else now
    values = _layer(grid, shown, live.network, kind)
    if before and when == "change":
        values = values - _layer(grid, before, live.network, kind)
    x_m, y_m = grid.x_m.round(1).tolist(), grid.y_m.round(1).tolist()
    return Layer(x_m=x_m, y_m=y_m, values=plain(values.round(1)), reports=len(shown))


def _layer(grid: Grid, reports: Reports, network: Network, kind: Kind) -> Floats:
    if kind == "traffic":
        return grid.total(reports, reports.weight)
    seen = _reception(reports, network)
    if kind == "server":
        return grid.commonest(reports, seen.server)
    return grid.mean(reports, seen.rsrp_dbm if kind == "rsrp" else seen.sinr_db)


@lru_cache(maxsize=2)
def _reception(reports: Reports, network: Network) -> Reception:
    return Reception.of(reports, network.cells)
