"""What users may tell the planner."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from son_core.reception import NOISE_FIGURE_DB


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    objective: Literal["throughput", "coverage"] = "throughput"
    weak_rsrp_dbm: float = Field(-110.0, ge=-156.0, le=-31.0)
    overlap_db: float = Field(6.0, ge=-20.0, le=40.0)
    noise_figure_db: float = Field(NOISE_FIGURE_DB, ge=0.0, le=30.0)  # of the phones
    # The share of the user KPI that doubling the starting power must earn.
    power_price: float = Field(0.015, ge=0.0, le=10.0)
    load: float = Field(1.0, gt=0.0, le=1.0)  # of cells whose counters do not give it
    min_reports: int = Field(40, ge=1)  # that must hear a cell before it may move
