"""The half of an adapter that listens: watched folders in, periods and reports out."""

from datetime import UTC, datetime
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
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
from son_gateway.feed.periods import Periods
from son_gateway.feed.report_pool import ReportPool
from son_gateway.names import Names
from son_gateway.state import State

CLOCK_SKEW_S = 120.0

log = structlog.get_logger()


class FeedState(State):
    closed_s: float = 0.0
    counter_files: dict[str, Signature] = Field(default_factory=dict)
    report_files: dict[str, Signature] = Field(default_factory=dict)
    reports_sent: bytes = b""


class Period(NamedTuple):
    end_s: float
    duration_s: float
    measurements: Measurements


class CounterFeed:
    def __init__(
        self,
        own: CounterOptions,
        options: FeedOptions,
        network: Network,
        names: Names,
        saved: FeedState,
    ) -> None:
        self.options, self._max_age_s = own, options.max_age_s
        self._reader = CounterReader(own, options.timezone, network.cells, names)
        self.inbox = Inbox(own.folder, options.quiet_s, saved.counter_files)
        self.periods = Periods(
            self._reader.layout,
            network.cells.bandwidth_mhz,
            own.period_s,
            own.wait_s,
            saved.closed_s,
        )

    def collect(self, now_s: float) -> bool:
        return self.inbox.collect(now_s, lambda path, _: self._read(path, now_s))

    def _read(self, path: Path, now_s: float) -> float:
        found = self._reader.read(path)
        # A period from the future would make every true one look late.
        if (
            newest_s := max((batch.end_s for batch in found.batches), default=0.0)
        ) > now_s + CLOCK_SKEW_S:
            when = datetime.fromtimestamp(newest_s, UTC).isoformat()
            raise InputError(f"{path}: a period ends in the future, at {when}; check the time zone")
        ends_s = set()
        for batch in found.batches:
            if batch.end_s < now_s - self._max_age_s:
                found.left_out["rows older than max_age_s"] += len(batch.cell)
            elif (end_s := self.periods.add(batch, now_s)) is None:
                found.left_out["rows of a period that has gone out"] += len(batch.cell)
            else:
                ends_s.add(end_s)
        tell = log.info if ends_s else log.warning
        tell("counters read", file=str(path), periods=len(ends_s), left_out=dict(found.left_out))
        return max(ends_s, default=-inf)


class ReportFeed:
    def __init__(
        self, own: ReportOptions, options: FeedOptions, network: Network, saved: FeedState
    ) -> None:
        self._own, self._options, self._network = own, options, network
        self.inbox = Inbox(own.folder, options.quiet_s, saved.report_files)
        self.pool = ReportPool(saved.reports_sent)

    def collect(self, now_s: float) -> None:
        self.inbox.collect(now_s, lambda path, written_s: self._read(path, written_s, now_s))

    def _read(self, path: Path, written_s: float, now_s: float) -> float:
        found = read_reports(path, self._network, self._own.columns, zone=self._options.timezone)
        if (found.time_s > now_s + CLOCK_SKEW_S).any():
            raise InputError(f"{path}: it has reports from the future; check the time zone")
        span_s = (written_s - self._own.span_s, written_s)
        self.pool.add(found.reports, found.time_s, span_s, now_s)
        log.info("reports read", file=str(path), reports=len(found.reports), **found.set_aside)
        return now_s


class Feed:
    def __init__(self, options: FeedOptions, network: Network, names: Names, state: Path) -> None:
        self._max_age_s, self._state_path = options.max_age_s, state
        self._saved = saved = FeedState.load(state)
        self._counters = options.counters and CounterFeed(
            options.counters, options, network, names, saved
        )
        self._reports = options.reports and ReportFeed(options.reports, options, network, saved)
        self._period_due = self._with_reports = False

    def poll(self, now_s: float, with_reports: bool) -> bool:
        """Read what has arrived. Returns whether there is anything to `take`."""
        reports_since_s = inf
        self._with_reports = with_reports and self._reports is not None
        if self._reports and with_reports:
            self._reports.collect(now_s)
            reports_since_s = self._reports.pool.since_s
        if not self._counters:
            return reports_since_s <= now_s
        ready = not self._with_reports or reports_since_s <= now_s
        # While there is a backlog, any unread file may hold an older period.
        self._period_due = self._counters.collect(now_s) and self._counters.periods.due(
            now_s, ready
        )
        patience_s = self._counters.options.period_s + self._counters.options.wait_s
        return self._period_due or reports_since_s + patience_s <= now_s

    def take(
        self, now_s: float, from_s: Floats, to_s: Floats
    ) -> tuple[Period | None, Reports | None]:
        """What `poll` found. It is recorded as used first, so a crash can never repeat it.

        Reports that hear a cell outside its span, `from_s` to `to_s`, are left out.
        """
        period, reports, backlog = None, None, False
        news: dict[str, object] = {}
        if self._counters and self._period_due:
            periods = self._counters.periods
            measurements = periods.close()
            period = Period(periods.closed_s, self._counters.options.period_s, measurements)
            backlog = periods.due(now_s)
            finished = self._counters.inbox.finished(periods.closed_s)
            news |= {"closed_s": periods.closed_s, "counter_files": finished}
        if self._reports and self._with_reports and not backlog:
            from_s = np.maximum(from_s, now_s - self._max_age_s)
            reports, left_out = self._reports.pool.drain(from_s, to_s)
            if any(left_out.values()):
                log.info("reports left out", **left_out)
            sent = self._reports.pool.remembered()
            news |= {"reports_sent": sent, "report_files": self._reports.inbox.finished(inf)}
        self._saved = self._saved.model_copy(update=news)
        self._saved.save(self._state_path)
        return period, reports
