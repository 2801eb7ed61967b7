"""Which cells' counters are coming in. A cell without them holds."""

from math import inf

import numpy as np

from nms_central.workflow.book import NETWORK, Book
from son_core.columns import Bools
from son_core.measurements import Window
from son_core.times import DAY_S, in_utc

LATE_PERIODS = 3  # with no new period for this long, the counters have stopped
OLDEST_S = 2 * DAY_S  # counters that are later than this are history, and no cell moves on them


class Arrivals:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._loaded_until_s = np.full(len(book.motion), -inf)  # each cell's newest known load
        self._heard_until_s = np.full(len(book.motion), -inf)  # and its newest of any counter
        self._newest_s = self._arrived_s = -inf
        self._period_s = 0.0
        self.on_air = np.ones(len(book.motion), dtype=bool)
        self.on_air[[cell for kind, cell in book.alarms if kind == "off_air"]] = False

    @property
    def stopped(self) -> bool:
        patience_s, now_s = LATE_PERIODS * self._period_s, self._book.time_s
        return bool(self._period_s) and now_s > self._arrived_s + patience_s

    @property
    def counted(self) -> Bools:
        """The cells whose load came in the newest period. Some networks never report any."""
        loaded_until_s = self._loaded_until_s
        current = loaded_until_s >= self._newest_s - self._period_s / 2
        too_old = self._book.time_s - self._newest_s > OLDEST_S + self._period_s
        if self.stopped or (self._period_s and too_old):
            return np.zeros_like(current)
        return np.asarray(current | (loaded_until_s.max() == -inf))

    def observe(self, window: Window) -> None:
        """Take a window that has counters."""
        seen, end_s = window.measurements, window.end_s
        loaded = np.isfinite(seen.load)
        heard = loaded | np.isfinite(seen.users) | ~seen.on_air
        for until_s, rows in (self._loaded_until_s, loaded), (self._heard_until_s, heard):
            until_s[seen.cell[rows]] = np.maximum(until_s[seen.cell[rows]], end_s)
        if end_s > self._newest_s + window.duration_s / 2:
            self._newest_s, self._period_s = end_s, window.duration_s
            self._arrived_s = max(self._book.time_s, window.time_s)
        if not window.backfill and (changed := seen.on_air != self.on_air[seen.cell]).any():
            self.on_air[seen.cell] = seen.on_air
            self._book.clear(("off_air",), seen.cell[changed & seen.on_air])
            for cell in seen.cell[changed & ~seen.on_air].tolist():
                self._book.alarm("off_air", cell, "The cell has stopped serving.")

    def raise_or_clear_alarms(self) -> None:
        """One for the network if all counters have stopped, or one for each cell whose have."""
        book, heard_until_s = self._book, self._heard_until_s
        fell_behind = heard_until_s < self._newest_s - (LATE_PERIODS - 0.5) * self._period_s
        cell = np.flatnonzero(fell_behind & (heard_until_s > -inf))
        silent = dict(zip(cell.tolist(), heard_until_s[cell].tolist(), strict=True))
        if self.stopped:
            silent[NETWORK] = self._newest_s
        if back := [each for kind, each in book.alarms if kind == "no_counters"]:
            book.clear(("no_counters",), np.setdiff1d(back, list(silent)))
        for each, since_s in silent.items():
            holds = "Every cell holds" if each == NETWORK else "The cell holds"
            book.alarm(
                "no_counters", each, f"No counters have come since {in_utc(since_s)}. {holds}."
            )
