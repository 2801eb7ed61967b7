"""An adapter for a live network, made of equipment that holds settings and a feed of files."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import structlog
from pydantic import Field

from son_core.adapter import AdapterError
from son_core.changes import Changes, Refusals, Settings
from son_core.columns import Floats, Ints
from son_core.files.sheet import Sheet, read_sheet
from son_core.measurements import Measurements, Window
from son_core.network import Capabilities, Network
from son_gateway.equipment import Equipment, Reading, refusals
from son_gateway.feed.feed import Feed, Period
from son_gateway.feed.options import FeedOptions
from son_gateway.names import Names
from son_gateway.options import Place
from son_gateway.ranges import with_first_ranges
from son_gateway.state import State
from son_gateway.tenure import Held, Tenure

Clock = Callable[[], float]

TICK_S = 0.001  # no two windows have the same time
SET_BACK_S = 60.0  # a clock that falls further behind the last window has been corrected
MOST_WARNINGS = 5  # in a window; the log has them all


class LiveOptions(FeedOptions):
    sheet: Place
    columns: dict[str, str] = Field(default_factory=dict)  # as `son cells --column`
    assume: dict[str, str | int | float] = Field(default_factory=dict)  # as `--assume`
    names: Place | None = None
    read_back_s: float = Field(30.0, gt=0)

    def read_sheet(self, path: Path) -> Sheet:
        sheet = read_sheet(path, self.columns, {key: str(v) for key, v in self.assume.items()})
        for warning in sheet.warnings:
            structlog.get_logger().warning("cell sheet", file=str(path), detail=warning)
        return sheet

    def network(
        self, sets_tilt: bool, sets_power: bool, settle_s: float, state_dir: Path
    ) -> Network:
        has_kpis, has_reports = self.counters is not None, self.reports is not None
        can = Capabilities(sets_tilt, sets_power, has_kpis, has_reports, settle_s=settle_s)
        sheet = self.read_sheet(self.sheet)
        network = sheet.network(capabilities=can)
        return with_first_ranges(network, sheet.stated_bounds, state_dir / "ranges.json")


class LiveState(State):
    time_s: float = 0.0
    held: dict[str, Held] = Field(default_factory=dict)


@contextmanager
def _disk_may_fail() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AdapterError(str(error)) from None


class LiveAdapter:
    """Every window carries the settings in force now, and says which counters may predate them."""

    def __init__(
        self,
        network: Network,
        names: Names,
        equipment: Equipment,
        options: LiveOptions,
        state_dir: Path,
        clock: Clock = time.time,
        warnings: list[str] | None = None,
    ) -> None:
        """`warnings` is a list to which the equipment adds what operators should hear of."""
        self._warnings = [] if warnings is None else warnings
        self._network, self._equipment, self._clock = network, equipment, clock
        self._read_back_s, self._next_read_s = options.read_back_s, 0.0
        self._feed = Feed(options, network, names, state_dir / "feed.json", self._warnings)
        self._state_path = state_dir / "settings.json"
        saved = LiveState.load(self._state_path)
        self._time_s = saved.time_s
        self._tenure = Tenure(network.cells, network.capabilities.settle_s, saved.held)
        self._up = np.ones(len(network.cells), dtype=bool)  # by the last counters
        self._save()  # a folder that cannot be written should stop the start

    def describe(self) -> Network:
        return self._network

    @_disk_may_fail()
    def measure(self, with_reports: bool) -> Window | None:
        news = self._feed.poll(self._clock(), with_reports)
        if not news and 0 < self._next_read_s - self._clock() <= self._read_back_s:
            return None
        reading = self._read()
        now_s = self._clock()
        self._next_read_s = now_s + self._read_back_s
        set_back = now_s < self._time_s - SET_BACK_S
        self._time_s = now_s if set_back else max(now_s, self._time_s + TICK_S)
        from_s, to_s = self._tenure.span_s()
        period, reports = self._feed.take(now_s, from_s, to_s) if news else (None, None)
        counters = period.measurements if period else Measurements.missing(reading.cell)
        if period and not period.superseded:
            self._up = counters.on_air
        measurements = replace(
            counters,
            on_air=counters.on_air if period and period.superseded else reading.on_air & self._up,
            tilt_deg=reading.tilt_deg,
            power_dbm=reading.power_dbm,
        )
        warnings = tuple(self._warnings[:MOST_WARNINGS])
        self._warnings.clear()
        window = Window(self._time_s, 0.0, measurements, reports, warnings=warnings)
        if not period:
            return window
        if period.superseded:
            self._next_read_s = 0.0  # nothing is ordered in such a round, so another follows
        return replace(
            window,
            duration_s=period.duration_s,
            delay_s=max(self._time_s - period.end_s, 0.0),
            uncertain=self._uncertain(period, from_s, to_s),
            backfill=period.superseded,
        )

    @_disk_may_fail()
    def apply(self, changes: Changes) -> Refusals | None:
        new = self._tenure.expect(changes, self._not_before_counters_s())
        if new.any():
            self._save()
        refused = self._equipment.apply(changes)
        if refused:
            self._tenure.withdraw(changes.take(new & np.isin(changes.cell, list(refused))))
            self._save()
        if new.sum() > len(refused):
            self._next_read_s = 0.0
        return refusals(refused)

    def read_back(self) -> Settings:
        reading = self._read()
        return Settings(reading.cell, reading.tilt_deg, reading.power_dbm)

    def close(self) -> None:
        self._equipment.close()

    def _read(self) -> Reading:
        reading = self._equipment.read()
        if self._tenure.observe(reading, self._not_before_counters_s()):
            self._save()
        return reading

    def _uncertain(self, period: Period, from_s: Floats, to_s: Floats) -> Ints | None:
        """The cells that may have had other settings in the period, and their neighbours."""
        moved = (period.end_s - period.duration_s < from_s) | (period.end_s > to_s)
        return np.flatnonzero(self._network.around(moved)) if moved.any() else None

    def _not_before_counters_s(self) -> float:
        """The time, unless the counters prove that the clock is behind."""
        return max(self._clock(), self._feed.closed_s)

    def _save(self) -> None:
        LiveState(time_s=self._time_s, held=self._tenure.saved()).save(self._state_path)
