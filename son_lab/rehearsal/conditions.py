"""What a rehearsal plays: the operator's systems, and how often each of them goes wrong."""

from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from typing import Self

from son_core.errors import InputError
from son_core.times import DAY_S, HOUR_S

MINUTE_S = 60.0
WEEK_S = 7 * DAY_S
PERIODS_S = {"15m": 15 * MINUTE_S, "1h": HOUR_S, "1d": DAY_S}
ADAPTERS = ("files", "o1")
MAX_DAYS = 366


@dataclass(frozen=True)
class Faults:
    """Rates, by our own judgement. Zero switches one off."""

    # Shares of the counter periods.
    late_file_share: float = 0.03  # it comes after the next period's
    repeated_file_share: float = 0.02
    # Shares of each site's periods.
    late_site_share: float = 0.01  # its file comes after the gateway has stopped waiting
    lost_site_share: float = 0.005
    # Shares of the change lists.
    ignored_list_share: float = 0.05
    partial_list_share: float = 0.1
    # Shares of each motor's days, and of each node's hours.
    jammed_motor_share: float = 0.02
    locked_node_share: float = 0.02
    unreachable_node_share: float = 0.01
    # In the whole network.
    cells_added_per_week: float = 0.2
    cells_renamed_per_week: float = 0.2
    cells_removed_per_week: float = 0.2
    edits_per_week: float = 1.0
    clock_jumps_per_week: float = 0.3
    restarts_per_week: float = 1.0  # of each service

    def scaled(self, factor: float) -> Self:
        return type(self)(*(factor * getattr(self, each.name) for each in fields(self)))


NO_FAULTS = Faults().scaled(0.0)


@dataclass(frozen=True)
class Conditions:
    adapter: str = "files"
    period: str = "1h"  # of the counters: a key of `PERIODS_S`
    days: float = 14.0
    history_days: int = 7  # of counters and reports that are there at the start
    histogram: bool = False  # of throughput; otherwise the counters give only its mean
    auto: bool = True  # whether the operator sets `auto` at the start
    faults: Faults = field(default_factory=Faults)
    users_per_cell_hour: int = 200  # simulated: fewer make the counters noisier
    reports_per_cell_week: int = 500
    agents: int = 1

    def __post_init__(self) -> None:
        if self.adapter not in ADAPTERS:
            raise InputError(f"the adapter is {' or '.join(ADAPTERS)}, not {self.adapter!r}")
        if self.adapter == "o1" and not find_spec("lxml"):
            raise InputError("to read the PM files of o1, install son-controller[o1]")
        if self.period not in PERIODS_S:
            raise InputError(f"the period is one of {', '.join(PERIODS_S)}, not {self.period!r}")
        if not 1 / 24 <= self.days <= MAX_DAYS:
            raise InputError(
                f"a rehearsal lasts up to {MAX_DAYS} days, and cannot last {self.days:g}"
            )
        if not 0 <= self.history_days <= MAX_DAYS:
            raise InputError(f"a rehearsal's history is from 0 to {MAX_DAYS} days")

    @property
    def period_s(self) -> float:
        return PERIODS_S[self.period]

    @property
    def round_s(self) -> float:
        """The simulator's step. A day's counters are summed from hours."""
        return min(self.period_s, HOUR_S)
