"""What a network reports. NaN means "not reported", and is never taken for zero."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from son_core.columns import Bools, Columns, Floats, Ints
from son_core.kpi import BIN_COUNT
from son_core.mimo import MimoWindow

CELLS_PER_REPORT = 8


@dataclass(frozen=True, eq=False)
class Measurements(Columns):
    """One window's counters, a row per cell, in rising order of `cell`."""

    cell: Ints
    on_air: Bools
    tilt_deg: Floats  # read back: what was in force, whatever was asked for
    power_dbm: Floats
    users: Floats  # mean number of active users
    load: Floats  # share of resource blocks in use
    traffic_kbps: Floats  # carried by the whole cell
    edge_kbps: Floats  # 5th percentile of its users' throughput
    median_kbps: Floats
    edge_se: Floats  # the same percentiles of spectral efficiency, in bit/s/Hz
    median_se: Floats
    histogram: Floats  # [cell, bin]: users by throughput, in `son_core.kpi.BIN_EDGES_KBPS`

    @classmethod
    def missing(cls, cell: Ints) -> Self:
        """Rows for cells that are taken to be on air but have reported nothing."""
        unknown = {column.name: np.full(len(cell), np.nan) for column in fields(cls)[2:-1]}
        histogram = np.full((len(cell), BIN_COUNT), np.nan)
        return cls(cell, np.ones(len(cell), dtype=bool), **unknown, histogram=histogram)


@dataclass(frozen=True, eq=False)
class Reports(Columns):
    """Phones' measurement reports, a row each, with the strongest cell first."""

    x_m: Floats  # NaN without a position
    y_m: Floats
    weight: Floats  # the traffic that a report stands for, relative to the others
    cell: Ints  # [report, CELLS_PER_REPORT], padded with -1
    rsrp_dbm: Floats  # per resource element; the same shape, padded with NaN


@dataclass(frozen=True, eq=False)
class Window:
    """One round's news from the network."""

    time_s: float  # when it was taken, in the network's Unix time
    duration_s: float  # 0 if it only reads the settings back, between counter periods
    measurements: Measurements
    reports: Reports | None = None
    mimo: MimoWindow | None = None
    delay_s: float = 0.0  # its counters' period ended this long before `time_s`
    round: int = 0  # set by the Radio server; it only ever rises
    deadline_s: float = 0.0  # set by the Radio server: how long it waits for commands
    # Cells whose settings, or a neighbour's, may have been others in the counters' period.
    uncertain: Ints | None = None
    backfill: bool = False  # history or a repeat: it is stored, and nothing is decided on it
    warnings: tuple[str, ...] = ()  # for operators: what the adapter had to leave out
    wants_receipt: bool = False  # set by the Radio server: it is repeated until `Stored` comes

    @property
    def end_s(self) -> float:
        """Of its counters' period."""
        return round(self.time_s - self.delay_s, 3)

    def certain(self) -> Self:
        """Without the counters that may have been taken under other settings than they show."""
        if self.uncertain is None:
            return self
        seen = self.measurements
        blank = replace(
            Measurements.missing(seen.cell),
            on_air=seen.on_air,
            tilt_deg=seen.tilt_deg,
            power_dbm=seen.power_dbm,
        )
        rows = np.arange(len(seen)) + len(seen) * np.isin(seen.cell, self.uncertain)
        return replace(self, measurements=Measurements.concat([seen, blank]).take(rows))

    def split(self, owner: Ints, count: int) -> list[Self]:
        """A window for each of `count` owners; `owner` gives every cell's, or -1."""
        if count == 1 and not owner.any():
            return [self]
        cells = _rows_by_owner(owner[self.measurements.cell], count)
        served = self.reports.cell[:, 0] if self.reports else np.empty(0, dtype=np.int64)
        return list(map(self._part, cells, _rows_by_owner(owner[served], count)))

    def only(self, cell: Ints, cell_count: int) -> Self:
        """The part for these cells, out of the network's `cell_count`."""
        owner = np.full(cell_count, -1)
        owner[cell] = 0
        return self.split(owner, 1)[0]

    def _part(self, cell_rows: Ints, report_rows: Ints) -> Self:
        measurements = self.measurements.take(cell_rows)
        return replace(
            self,
            measurements=measurements,
            reports=self.reports.take(report_rows) if self.reports else None,
            mimo=self.mimo.only(measurements.cell) if self.mimo else None,
        )

    @classmethod
    def merge(cls, parts: list[Self]) -> Self:
        """Undo `split`. Rows get one order, however the cells were shared out."""
        measurements = Measurements.concat([part.measurements for part in parts])
        if len(parts) > 1:
            measurements = measurements.take(measurements.cell.argsort())
        reports = None
        if with_reports := [part.reports for part in parts if part.reports]:
            reports = Reports.concat(with_reports)
            reports = reports.take(reports.cell[:, 0].argsort(kind="stable"))
        with_mimo = [part.mimo for part in parts if part.mimo]
        mimo = MimoWindow.merge(with_mimo) if with_mimo else None
        return replace(parts[0], measurements=measurements, reports=reports, mimo=mimo)


def _rows_by_owner(owner: Ints, count: int) -> list[Ints]:
    order = owner.argsort(kind="stable")
    starts = owner[order].searchsorted(np.arange(count + 1)).tolist()
    return [order[starts[index] : starts[index + 1]] for index in range(count)]
