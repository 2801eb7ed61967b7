"""Where files arrive, and how long to wait for them."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from son_gateway.feed.counter_map import CounterMap
from son_gateway.options import Options, Place

TableField = Literal["cell_id", "start_time", "end_time", "date", "suspect"]


class CounterOptions(Options):
    folder: Place
    period_s: float = Field(gt=0)
    wait_s: float = Field(300.0, ge=0)  # for the rest of a period, after its first file
    objects: tuple[str, ...] = tuple(
        f"ManagedElement={{element}},{kind}={{cell}}"
        for kind in ("NRCellDU", "NRCellCU", "EUtranCellFDD", "EUtranCellTDD")
    )
    # For tables: the headers of fields whose usual names they do not use.
    columns: dict[TableField, str] = Field(default_factory=dict)
    map: CounterMap = CounterMap()


class ReportOptions(Options):
    folder: Place
    span_s: float = Field(900.0, gt=0)  # reports with no time are this much older than their file
    columns: dict[str, str] = Field(default_factory=dict)


class FeedOptions(Options):
    counters: CounterOptions | None = None
    reports: ReportOptions | None = None
    timezone: ZoneInfo | None = None  # of times that state none
    quiet_s: float = Field(5.0, ge=0)  # a file is read once it has not changed for this long
    max_age_s: float = Field(35 * 86400.0, gt=0)  # older counters and reports are left out
