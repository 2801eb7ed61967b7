"""The [mimo] table of a scenario file. Its presence makes the network a massive-MIMO one."""

from typing import Literal

from pydantic import Field

from simulator.tables import Share, Table

SLOT_S = 0.001
MAX_SLOTS_PER_ROUND = 1000


class Mimo(Table):
    max_streams: int = Field(12, ge=1, le=32)  # the paper's K*
    pfo_streams: int = Field(11, ge=1, le=32)
    fo_sinr_min_db: float = Field(8.0, ge=-10, le=30)  # also DECCO's pair until an agent speaks
    fo_gauss_ratio: float = Field(500.0, ge=1, le=10_000)
    edge_sinr_db: float = Field(8.0, ge=-10, le=30)  # for schedulers without a fixed SINR_min
    nulls: Literal["scheduled", "all", "off"] = "scheduled"  # which reporters get a null
    max_nulls: int = Field(4, ge=1, le=32)
    interferers: int | None = Field(None, ge=1, le=8)  # that a user reports; else by scheduler
    interferers_within_db: float | None = Field(None, gt=0, le=30)  # of its server; likewise
    whiten: bool = True  # predict with each user's mean interference, not with noise alone
    csi_error: Share = 0.0  # variance of the estimate's error, over the link's mean gain
    csi_delay_ms: float = Field(0.0, ge=0, le=1000)
    max_se: float | None = Field(None, gt=0)  # cap on a stream's rate, in bit/s/Hz
    load_swing: Share = 0.0  # share of a sector's users that fall idle in its quietest round
    load_period_rounds: int = Field(30, ge=2)
    faded_links: int = Field(4, ge=1, le=57)  # each user's strongest; the rest add their mean
