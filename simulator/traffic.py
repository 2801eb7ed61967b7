"""How busy the network is: by the hour, by the day of the week, and from site to site."""

from typing import NamedTuple

import numpy as np

from simulator.tables import Traffic
from son_core.columns import Floats
from son_core.times import DAY_S, HOUR_S

EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
# A surge, such as a match or a fair, multiplies a site's users for some hours.
SURGE_FACTOR = (1.5, 3.0)
SURGE_HOURS = (2.0, 6.0)


def network_activity(table: Traffic, time_s: float) -> float:
    """The daily and the weekly cycle together, in UTC."""
    activity = 1.0
    if table.hourly:
        hour = time_s / HOUR_S % 24.0
        activity = float(np.interp(hour, np.arange(24), table.hourly, period=24))
    if table.weekly:
        activity *= table.weekly[int(time_s // DAY_S + EPOCH_WEEKDAY) % 7]
    return activity


class _Surge(NamedTuple):
    site: int
    factor: float
    from_s: float
    until_s: float


class SiteTraffic:
    """Drawn a day at a time, so that it is the same whatever the length of a round."""

    def __init__(self, table: Traffic, sites: int, rng: np.random.Generator) -> None:
        self._table, self._rng = table, rng
        self._day: float | None = None
        self._today = np.ones(sites)
        self._surges: list[_Surge] = []

    def at(self, time_s: float) -> Floats:
        """Each site's activity against its usual. Time must not go back."""
        if (day := time_s // DAY_S) != self._day:
            self._day = day
            self._draw_day(day * DAY_S)
        activity = self._today.copy()
        for surge in self._surges:
            if surge.from_s <= time_s < surge.until_s:
                activity[surge.site] *= surge.factor
        return activity

    def _draw_day(self, midnight_s: float) -> None:
        rng, sites = self._rng, len(self._today)
        sigma = self._table.site_variation or 0.0
        self._today = rng.lognormal(-(sigma**2) / 2, sigma, sites)  # with a mean of 1
        self._surges = [surge for surge in self._surges if surge.until_s > midnight_s]
        for _ in range(rng.poisson((self._table.site_surges_per_week or 0.0) * sites / 7)):
            from_s = midnight_s + rng.uniform(0.0, DAY_S)
            until_s = from_s + rng.uniform(*SURGE_HOURS) * HOUR_S
            site, factor = int(rng.integers(sites)), rng.uniform(*SURGE_FACTOR)
            self._surges.append(_Surge(site, factor, from_s, until_s))
