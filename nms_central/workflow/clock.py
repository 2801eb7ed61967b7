"""The network's time is the radio's, for as long as that can be believed.

Change windows, freezes and waits all count on it, so a clock that leaps must not be followed.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from son_core.measurements import Window
from son_core.times import DAY_S

TOLERANCE_S = 300.0
# A recording that is replayed outruns our clock again and again. A faulty clock leaps once.
FAST_STEP_S, FAST_STEPS = 60.0, 3
LONGEST_STEP_S = 2 * DAY_S


def steady_clock() -> Callable[[], float]:
    """Unix time as of now, counted on by a clock that cannot be set.

    So a leap shows even where the gateway shares our machine.
    """
    offset_s = time.time() - time.monotonic()
    return lambda: offset_s + time.monotonic()


class NetworkClock:
    def __init__(self, stored_s: float, knows_date: bool) -> None:
        """`stored_s` is the time last believed. With `knows_date`, our own clock is Unix time.

        Without it, as in one process, any network is a recording.
        """
        self._time_s, self._knows_date = stored_s, knows_date
        self._last: tuple[float, float] | None = None  # the radio's time and ours, a window ago
        self._fast_steps = 0
        self._is_recording = not knows_date
        self.ahead_s = 0.0  # of the radio's clock, while it is not believed

    def checked(self, window: Window, own_s: float) -> Window:
        """The window at a time that can be believed. Its counters' period stays where it was."""
        agrees = self._knows_date and abs(window.time_s - own_s) <= TOLERANCE_S
        is_earlier = window.time_s < self._time_s - TOLERANCE_S
        if window.duration_s and is_earlier and not agrees and not self.ahead_s:
            window = replace(window, backfill=True)  # late counters, dated by their period
        if not window.backfill:
            self._follow(window.time_s, own_s, agrees)
        if not self.ahead_s:
            return window
        return replace(window, time_s=self._time_s, delay_s=self._time_s - window.end_s)

    def _follow(self, radio_s: float, own_s: float, agrees: bool) -> None:
        if agrees and not self._is_recording:
            self._fast_steps = 0
        if agrees or self._recording_goes_on(radio_s, own_s):
            self._time_s = radio_s
        elif self._knows_date:
            self._time_s = own_s
        self.ahead_s, self._last = radio_s - self._time_s, (radio_s, own_s)

    def _recording_goes_on(self, radio_s: float, own_s: float) -> bool:
        if self._last is None:
            days_behind = radio_s < own_s - LONGEST_STEP_S
            goes_on = radio_s >= self._time_s - TOLERANCE_S
            self._is_recording |= days_behind and goes_on
            return self._is_recording and goes_on
        radio_step_s, own_step_s = radio_s - self._last[0], own_s - self._last[1]
        if own_step_s + FAST_STEP_S < radio_step_s <= LONGEST_STEP_S:
            self._fast_steps += 1
        if self._fast_steps >= FAST_STEPS and not self._is_recording:
            self._is_recording, self._time_s = True, radio_s
        return self._is_recording and -TOLERANCE_S <= radio_s - self._time_s <= LONGEST_STEP_S
