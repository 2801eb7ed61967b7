"""What operators allow: modes, change windows, freezes, locks, ranges and the baseline."""

from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from math import inf
from typing import Literal, Self
from zoneinfo import ZoneInfo

import numpy as np

from son_core.columns import Bools, Columns, Floats, Texts
from son_core.limits import PROFILES, CellRules, Limits
from son_core.network import Network
from son_core.times import DAY_S

Mode = Literal["off", "advise", "auto"]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DEFAULT_CLUSTER = "default"


@dataclass(frozen=True)
class ChangeWindow:
    """Local hours. One that passes midnight belongs to the day on which it starts."""

    start: time
    end: time
    days: tuple[Day, ...] = DAYS

    def holds(self, local: datetime) -> bool:
        clock, today = local.time(), DAYS[local.weekday()] in self.days
        if self.start < self.end:
            return today and self.start <= clock < self.end
        return (
            today
            if clock >= self.start
            else (clock < self.end and DAYS[local.weekday() - 1] in self.days)
        )


@dataclass(frozen=True)
class Freeze:
    start: datetime
    end: datetime
    reason: str = ""


@dataclass(frozen=True)
class Cluster:
    mode: Mode
    windows: tuple[ChangeWindow, ...] = ()  # with none, any hour will do
    freezes: tuple[Freeze, ...] = ()

    def is_open(self, time_s: float, timezone: str) -> bool:
        """Whether changes may go out now."""
        if any(each.start.timestamp() <= time_s < each.end.timestamp() for each in self.freezes):
            return False
        return not self.windows or any(
            window.holds(datetime.fromtimestamp(time_s, ZoneInfo(timezone)))
            for window in self.windows
        )


@dataclass(frozen=True)
class Policy:
    clusters: dict[str, Cluster] = field(default_factory=dict)
    stopped: bool = False
    timezone: str = "UTC"
    limits: Limits | None = None  # instead of the network's profile
    cooldown_s: float = DAY_S  # controllers leave a cell alone after a rollback or a rejection
    proposal_life_s: float = DAY_S

    @classmethod
    def of(cls, network: Network) -> Self:
        """Where a network starts. A simulator's clock runs at any speed, so its proposals keep."""
        if not network.capabilities.simulated:
            return cls({DEFAULT_CLUSTER: Cluster("advise")})
        cooldown_s = DAY_S / 4 if PROFILES[network.limits_profile].verify else 30.0
        return cls({DEFAULT_CLUSTER: Cluster("auto")}, cooldown_s=cooldown_s, proposal_life_s=inf)

    def day_s(self, time_s: float) -> tuple[float, float]:
        """The local midnights before and after a time."""
        local = datetime.fromtimestamp(time_s, ZoneInfo(self.timezone))
        midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()


@dataclass(frozen=True, eq=False)
class CellPolicy(Columns):
    """A row for every cell. It can narrow what the sheet allows, and never widen it."""

    cluster: Texts
    locked: Bools
    tilt_min_deg: Floats  # NaN leaves the sheet's bound
    tilt_max_deg: Floats
    power_min_dbm: Floats
    power_max_dbm: Floats
    baseline_tilt_deg: Floats
    baseline_power_dbm: Floats
    held_until_s: Floats  # controllers leave it alone until then
    needs_visit: Bools
    on_hold: Bools  # controllers leave it alone until an operator releases it

    @classmethod
    def of(cls, network: Network) -> Self:
        cells = network.cells
        no, unset = np.zeros(len(cells), dtype=bool), np.full(len(cells), np.nan)
        cluster, never = np.full(len(cells), DEFAULT_CLUSTER), np.full(len(cells), -inf)
        return cls(
            cluster, no, unset, unset, unset, unset, cells.tilt_deg, cells.power_dbm, never, no, no
        )

    def rules(self, sheet: CellRules, left_alone: Bools) -> CellRules:
        locked = sheet.locked | self.locked
        return replace(
            sheet,
            locked=locked,
            tuned=~(locked | left_alone | self.needs_visit | self.on_hold),
            tilt_min_deg=np.fmax(sheet.tilt_min_deg, self.tilt_min_deg),
            tilt_max_deg=np.fmin(sheet.tilt_max_deg, self.tilt_max_deg),
            power_min_dbm=np.fmax(sheet.power_min_dbm, self.power_min_dbm),
            power_max_dbm=np.fmin(sheet.power_max_dbm, self.power_max_dbm),
            baseline_tilt_deg=self.baseline_tilt_deg,
            baseline_power_dbm=self.baseline_power_dbm,
        )
