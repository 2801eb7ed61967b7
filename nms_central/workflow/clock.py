"""The network's time is the radio's, for as long as that can be believed.

Change windows, freezes and waits all count on it, so a clock that leaps must not be followed.
"""

from dataclasses import replace
from math import inf

from son_core.measurements import Window

TOLERANCE_S = 300.0
# A recording that is replayed leaps again and again, by some hours or a day. A fault leaps once.
REPLAY_LEAPS, LONGEST_REPLAY_LEAP_S = 3, 2 * 86400.0


class NetworkClock:
    def __init__(self, stored_s: float, knows_date: bool) -> None:
        """`stored_s` is the time last believed. With `knows_date`, our own clock is Unix time."""
        self._time_s, self._knows_date = stored_s, knows_date
        self._last: tuple[float, float] | None = None  # the radio's time and ours, a window ago
        self._leaps = 0
        self.ahead_s = 0.0  # of the radio's clock, while it is not believed

    def checked(self, window: Window, own_s: float) -> Window:
        """The window at a time that can be believed. Its counters' period stays where it was."""
        agrees = self._knows_date and abs(window.time_s - own_s) <= TOLERANCE_S
        if window.duration_s and window.time_s < self._time_s - TOLERANCE_S and not agrees:
            window = replace(window, backfill=True)  # late counters, dated by their period
        if not window.backfill:
            self._follow(window, own_s, agrees)
        if window.time_s == self._time_s or not self.ahead_s:
            return window
        return replace(window, time_s=self._time_s, delay_s=self._time_s - window.end_s)

    def _follow(self, window: Window, own_s: float, agrees: bool) -> None:
        radio_s, last, self._last = window.time_s, self._last, (window.time_s, own_s)
        if last is None:
            # A clock that is days behind ours, and has got further than it was, plays a recording.
            latest_s = own_s - LONGEST_REPLAY_LEAP_S if self._knows_date else inf
            believed = agrees or self._time_s - TOLERANCE_S <= radio_s <= latest_s
        else:
            radio_step_s, own_step_s = radio_s - last[0], own_s - last[1]
            leap_s = radio_step_s - own_step_s
            # If either clock has leapt, the other one says how much time has passed.
            steps_s = [step_s for step_s in (radio_step_s, own_step_s) if step_s >= 0]
            self._time_s += min(steps_s, default=0.0)
            self._leaps += TOLERANCE_S < leap_s <= LONGEST_REPLAY_LEAP_S
            replayed = self._leaps >= REPLAY_LEAPS and 0 <= radio_step_s <= LONGEST_REPLAY_LEAP_S
            if self._knows_date:
                # Counters that are handed over as their period ends show that it has passed.
                passed_s = window.duration_s if window.delay_s <= TOLERANCE_S else 0.0
                in_step = not self.ahead_s and -TOLERANCE_S <= leap_s <= TOLERANCE_S + passed_s
            else:  # in one process, where time may pass at any pace
                in_step = -TOLERANCE_S <= radio_s - self._time_s <= LONGEST_REPLAY_LEAP_S
            believed = agrees or in_step or replayed
        if agrees:
            self._leaps = 0
        if believed:
            self._time_s, self.ahead_s = radio_s, 0.0
        else:
            self.ahead_s = radio_s - (own_s if self._knows_date else self._time_s)
