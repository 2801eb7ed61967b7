"""Measurement reports that wait for a window. Each goes out once, whatever files repeat it."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from son_core.columns import Columns, Floats
from son_core.measurements import Reports

Prints = NDArray[np.uint64]

MAX_WAITING = 1_000_000  # the newest are kept
MAX_REMEMBERED = 2_000_000


@dataclass(frozen=True, eq=False)
class _Marks(Columns):
    fingerprint: Prints
    earliest_s: Floats
    latest_s: Floats


class ReportPool:
    def __init__(self, remembered: bytes) -> None:
        self.since_s = inf  # when the first of those waiting came
        self._sent = np.frombuffer(remembered, "<u8")
        self._waiting: list[tuple[Reports, _Marks]] = []

    def remembered(self) -> bytes:
        return self._sent.astype("<u8").tobytes()

    def add(
        self, reports: Reports, time_s: Floats, span_s: tuple[float, float], now_s: float
    ) -> None:
        """`span_s` is when a report without a time may have been taken."""
        earliest_s, latest_s = (np.nan_to_num(time_s, nan=limit_s) for limit_s in span_s)
        self._waiting.append(
            (reports, _Marks(_fingerprints(reports, time_s), earliest_s, latest_s))
        )
        self.since_s = min(self.since_s, now_s)
        count = sum(len(each) for each, _ in self._waiting)
        while count - len(self._waiting[0][0]) >= MAX_WAITING:
            count -= len(self._waiting.pop(0)[0])

    def drain(
        self, oldest_s: float, from_s: Floats, to_s: Floats
    ) -> tuple[Reports | None, dict[str, int]]:
        """The new reports taken within each heard cell's span, and how many were not, by cause."""
        if not self._waiting:
            return None, {}
        reports = Reports.concat([each for each, _ in self._waiting])
        marks = _Marks.concat([each for _, each in self._waiting])
        self._waiting, self.since_s = [], inf
        new = np.zeros(len(marks), dtype=bool)
        new[np.unique(marks.fingerprint, return_index=True)[1]] = True
        new &= ~np.isin(marks.fingerprint, self._sent)
        self._sent = np.concatenate([self._sent, marks.fingerprint[new]])[-MAX_REMEMBERED:]

        within = from_s[reports.cell] <= marks.earliest_s[:, None]
        within &= marks.latest_s[:, None] <= to_s[reports.cell]
        recent = new & (marks.earliest_s >= oldest_s)
        usable = recent & (within | (reports.cell < 0)).all(axis=1)
        causes = {"repeated": ~new, "too_old": new & ~recent, "stale": recent & ~usable}
        left_out = {cause: int(rows.sum()) for cause, rows in causes.items()}
        return (reports.take(usable) if usable.any() else None), left_out


def _fingerprints(reports: Reports, time_s: Floats) -> Prints:
    """The same for a report in any file, in any order. They are stored: never change them."""
    prints = _mixed(_mixed(_bits(reports.rsrp_dbm)) + _bits(reports.cell.astype(float))).sum(axis=1)
    for column in (reports.x_m, reports.y_m, time_s):
        prints = _mixed(prints + _bits(column))
    # With neither place nor time, different reports often look alike: only whole files compare.
    prints[np.isnan(reports.x_m) & np.isnan(time_s)] += prints.sum(keepdims=True)
    # Twins within one file are two reports.
    order = prints.argsort()
    twin = np.arange(len(prints)) - prints[order].searchsorted(prints[order])
    prints[order] += twin.astype(np.uint64)
    return _mixed(prints)


def _bits(values: Floats) -> Prints:
    return np.rint(np.nan_to_num(values, nan=-1e12) * 1000).astype(np.int64).view(np.uint64)


def _mixed(bits: Prints) -> Prints:
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> np.uint64(29))
