"""The half of an adapter that listens: watched folders in, periods and reports out."""

from datetime import UTC, datetime
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Literal, NamedTuple

import structlog
from pydantic import Field

from son_core.columns import Floats
from son_core.errors import InputError
from son_core.files.reports import read_reports
from son_core.measurements import Measurements, Reports
from son_core.network import Network
from son_gateway.feed.counter_files import CounterReader
from son_gateway.feed.inbox import Inbox, Signature
from son_gateway.feed.options import CounterOptions, FeedOptions, ReportOptions
from son_gateway.feed.periods import Periods, Span
from son_gateway.feed.report_pool import ReportPool
from son_gateway.names import Names
from son_gateway.state import State

CLOCK_SKEW_S = 120.0
READ_AGAIN_S = 2 * 86400.0  # a cell may be on air for this long before it is on the sheet
WAITS_FOR_REPORTS = 2  # periods in a row; after that they are taken to come at a pace of their own

log = structlog.get_logger()


class FeedState(State):
    version: Literal[1, 2] = 2  # type: ignore[assignment]
    closed_s: float = 0.0
    whole_s: list[Span] = Field(default_factory=list)  # since version 2, like the next
    cells_digest: str = ""  # of the cells that the sheet had
    counter_files: dict[str, Signature] = Field(default_factory=dict)
    report_files: dict[str, Signature] = Field(default_factory=dict)
    reports_sent: bytes = b""


class Period(NamedTuple):
    end_s: float
    duration_s: float
    measurements: Measurements
    superseded: bool  # a newer period has gone out, or is about to


class CounterFeed:
    def __init__(
        self,
        own: CounterOptions,
        options: FeedOptions,
        network: Network,
        names: Names,
        saved: FeedState,
        warnings: list[str],
    ) -> None:
        self.options, self._max_age_s, self._warnings = own, options.max_age_s, warnings
        self._reader = CounterReader(own, options.timezone, network.cells, names)
        self.inbox = Inbox(own.folder, options.quiet_s, saved.counter_files, warnings)
        self.periods = Periods(
            self._reader.layout,
            network.cells.bandwidth_mhz,
            own.period_s,
            own.wait_s,
            saved.closed_s,
            saved.whole_s,
        )

    def due(self, now_s: float, ready: bool) -> bool:
        """Read what has arrived, and say whether a period can go out."""
        # While there is a backlog, any unread file may hold an older period.
        all_read = self.inbox.collect(now_s, lambda path, _: self._read(path, now_s))
        over = self.periods.next_end_s <= now_s
        return all_read and over and self.periods.due(now_s, ready)

    def take(self, now_s: float) -> Period:
        end_s = self.periods.next_end_s
        late = self.periods.is_late(end_s)
        measurements = self.periods.close()
        return Period(end_s, self.options.period_s, measurements, late or self.periods.due(now_s))

    def _read(self, path: Path, now_s: float) -> float:
        found, periods = self._reader.read(path), self.periods
        newest_s = max((batch.end_s for batch in found.batches), default=0.0)
        # A period from the future would make every true one look late.
        if newest_s > now_s + CLOCK_SKEW_S:
            when = datetime.fromtimestamp(newest_s, UTC).isoformat()
            raise InputError(f"{path}: a period ends in the future, at {when}; check the time zone")
        # One did go out, while every clock was ahead: this file and our clock now agree on that.
        if periods.closed_s > now_s + CLOCK_SKEW_S and newest_s > now_s - 2 * self.options.period_s:
            periods.closed_s, periods.whole_s = 0.0, []
        oldest_s = _age_counts_from_s(now_s, periods.closed_s) - self._max_age_s
        recent = [batch for batch in found.batches if batch.end_s >= oldest_s]
        ends_s = {periods.add(each, now_s) for each in recent if not periods.is_repeat(each.end_s)}
        if too_old := sum(len(batch.cell) for batch in found.batches if batch.end_s < oldest_s):
            found.left_out["rows older than max_age_s"] = too_old
        if too_old or (found.left_out and not recent):
            causes = ", ".join(f"{count:,} {cause}" for cause, count in found.left_out.items())
            self._warnings.append(f"{path.name}: left out {causes}")
        tell = log.info if recent else log.warning
        tell("counters read", file=str(path), periods=len(ends_s), left_out=dict(found.left_out))
        return max(ends_s, default=-inf)


class ReportFeed:
    def __init__(
        self,
        own: ReportOptions,
        options: FeedOptions,
        network: Network,
        saved: FeedState,
        warnings: list[str],
    ) -> None:
        self._own, self._options, self._network, self._warnings = own, options, network, warnings
        self.inbox = Inbox(own.folder, options.quiet_s, saved.report_files, warnings)
        self.pool = ReportPool(saved.reports_sent)

    def collect(self, now_s: float) -> None:
        self.inbox.collect(now_s, lambda path, written_s: self._read(path, written_s, now_s))
        if self.pool.since_s < inf:
            self.pool.since_s = min(self.pool.since_s, now_s)  # the clock may have been set back

    def take(self, today_s: float, from_s: Floats, to_s: Floats) -> Reports | None:
        reports, left_out = self.pool.drain(today_s - self._options.max_age_s, from_s, to_s)
        if any(left_out.values()):
            log.info("reports left out", **left_out)
        if count := left_out.get("too_old"):
            self._warnings.append(f"left out {count:,} reports older than max_age_s")
        if (count := left_out.get("stale")) and not reports:
            self._warnings.append(f"left out {count:,} reports, all taken under other settings")
        return reports

    def _read(self, path: Path, written_s: float, now_s: float) -> float:
        found = read_reports(path, self._network, self._own.columns, zone=self._options.timezone)
        if (found.time_s > now_s + CLOCK_SKEW_S).any():
            raise InputError(f"{path}: it has reports from the future; check the time zone")
        span_s = (written_s - self._own.span_s, written_s)
        self.pool.add(found.reports, found.time_s, span_s, now_s)
        log.info("reports read", file=str(path), reports=len(found.reports), **found.set_aside)
        return now_s


class Feed:
    def __init__(
        self,
        options: FeedOptions,
        network: Network,
        names: Names,
        state: Path,
        warnings: list[str],
    ) -> None:
        """What has to be left out is added to `warnings`."""
        self._state_path = state
        self._saved = saved = _for_cells(FeedState.load(state), network)
        self._taken: dict[str, object] = {}  # how `_saved` changes once the last window is stored
        self._counters = options.counters and CounterFeed(
            options.counters, options, network, names, saved, warnings
        )
        self._reports = options.reports and ReportFeed(
            options.reports, options, network, saved, warnings
        )
        self._period_due = self._with_reports = False
        self._periods_without_reports = 0

    @property
    def closed_s(self) -> float:
        """The end of the newest period that went out; 0 if none has."""
        return self._counters.periods.closed_s if self._counters else 0.0

    def poll(self, now_s: float, with_reports: bool) -> bool:
        """Read what has arrived. Returns whether there is anything to `take`.

        Only now is the last `take` recorded as used: a crash may repeat it, but cannot lose it.
        """
        if self._taken:
            self._saved = self._saved.model_copy(update=self._taken | {"version": 2})
            self._saved.save(self._state_path)
            self._taken = {}
        reports_since_s = inf
        self._with_reports = with_reports and self._reports is not None
        if self._reports and with_reports:
            self._reports.collect(now_s)
            reports_since_s = self._reports.pool.since_s
        if not self._counters:
            return reports_since_s <= now_s
        expected = self._with_reports and self._periods_without_reports < WAITS_FOR_REPORTS
        ready = not expected or reports_since_s <= now_s
        self._period_due = self._counters.due(now_s, ready)
        patience_s = self._counters.options.period_s + self._counters.options.wait_s
        return self._period_due or reports_since_s + patience_s <= now_s

    def take(
        self, now_s: float, from_s: Floats, to_s: Floats
    ) -> tuple[Period | None, Reports | None]:
        """What `poll` found. Reports that hear a cell outside `from_s` to `to_s` are left out."""
        period, reports = None, None
        if self._counters and self._period_due:
            period, periods = self._counters.take(now_s), self._counters.periods
            used_until_s = min(periods.closed_s, periods.next_end_s - period.duration_s / 2)
            finished = self._counters.inbox.finished(used_until_s)
            self._taken |= {"closed_s": periods.closed_s, "counter_files": finished}
            self._taken["whole_s"] = periods.whole_s
        if self._reports and self._with_reports and not (period and period.superseded):
            reports = self._reports.take(_age_counts_from_s(now_s, self.closed_s), from_s, to_s)
            sent, finished = self._reports.pool.remembered(), self._reports.inbox.finished(inf)
            self._taken |= {"reports_sent": sent, "report_files": finished}
        self._periods_without_reports = 0 if reports else self._periods_without_reports + 1
        return period, reports


def _for_cells(saved: FeedState, network: Network) -> FeedState:
    """If the sheet has other cells now, recent files are read again for their rows."""
    digest = sha256("\n".join(sorted(network.cells.cell_id.tolist())).encode()).hexdigest()
    if saved.cells_digest in ("", digest):
        return saved.model_copy(update={"cells_digest": digest})
    since_ns = (saved.closed_s - READ_AGAIN_S) * 1e9
    older = {name: mark for name, mark in saved.counter_files.items() if mark[1] < since_ns}
    return saved.model_copy(update={"cells_digest": digest, "whole_s": [], "counter_files": older})


def _age_counts_from_s(now_s: float, closed_s: float) -> float:
    """From the newest counters, so that a clock that has jumped ahead makes nothing look old."""
    return min(now_s, closed_s or inf)
