"""The record of a change on trial, and of moves that are not worth trying again yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot

from son_core.changes import SAME_WITHIN
from son_core.columns import Floats, Ints
from son_core.measurements import Window

Knob = tuple[int, int]  # a cell, and POWER or TILT

RETRY_GAP = 0.08  # doubles with each failure
WIDEST_RETRY_GAP = 0.64


@dataclass(slots=True)
class Trial:
    """A change of one setting, from the wish until it has been kept or undone."""

    before: float
    move: float
    slack: float  # how far the equipment may round
    inputs: Floats
    consequent: Ints
    wished_s: float
    # From the last window that still showed `before`:
    time_s: float = 0.0
    scores: Sequence[float] = ()
    heard: bytes = b""
    waiting: bool = True  # for the change to show
    harmful: bool = False

    def share_applied(self, setting: float) -> float | None:
        """How much of the move was read back; None if something else moved the setting."""
        moved = setting - self.before
        if abs(moved) <= SAME_WITHIN:
            return 0.0
        if moved * self.move < 0 or abs(moved) > abs(self.move) + self.slack:
            return None
        return min(moved / self.move, 1.0)

    def periods_until(self, window: Window) -> float:
        """From the change to the start of these counters: below 0 if they partly predate it."""
        return (window.time_s - window.delay_s - self.time_s) / window.duration_s - 1


class Bars:
    """A move stays barred until the cell's gaps, or its neighbours, are no longer the same."""

    def __init__(self) -> None:
        self._bars: dict[tuple[Knob, bool], tuple[float, float, bytes, float]] = {}

    def set(self, knob: Knob, move: float, inputs: Floats, heard: bytes) -> None:
        gap = RETRY_GAP
        if (old := self._bars.get((knob, move > 0))) and old[2] == heard:
            gap = min(2 * old[3], WIDEST_RETRY_GAP)
        self._bars[knob, move > 0] = inputs.item(2), inputs.item(3), heard, gap

    def hold(self, knob: Knob, move: float, inputs: Floats, heard: bytes) -> bool:
        if not (bar := self._bars.get((knob, move > 0))):
            return False
        load_gap, efficiency_gap, heard_then, gap = bar
        change = hypot(inputs.item(2) - load_gap, inputs.item(3) - efficiency_gap)
        return heard == heard_then and change < gap
