"""How much better users fare in some hours than in others, like for like, and how sure that is.

Each hour is set against the mean of the earlier hours at the same time of day, over the cells
that reported in both. With y and x the logarithms of the ratios of throughput and of traffic,

    y = effect × [the hour is a later one] + slope × x + the day's noise + the hour's noise.

Hours of one day share their weather, events and crowds, so the error counts days, not hours.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nms_central.evidence.hours import (
    LOAD,
    OFF_AIR_NEARBY,
    USERS,
    VOLUME,
    Calendar,
    Series,
    pooled_kbps,
)
from son_core.columns import Bools, Floats
from son_core.kpi import blend

USER_KPI, EDGE, MEDIAN = range(3)  # the measures

LEAST_COVER = 0.8  # the share of an area's cells that must have reported, for an hour to count
FILLING_LOAD, FULL_LOAD = 0.8, 0.95  # see `_demand`
BUSY_HOUR_FACTOR = 1.5  # its load over the day's mean
LIKE_TRAFFIC = 0.5  # an hour whose |x| is larger, as in a surge, does not count
# What is expected before any data, and how far off that may be. Users share a cell's airtime, and
# interfere more as they grow; in a cell with little load they hardly meet.
USUAL_SLOPE, SLOPE_DOUBT = -1.0, 0.5
USUAL_DAY_NOISE, USUAL_HOUR_NOISE = 0.03, 0.05  # standard deviations of y
USUAL_NOISE_WEIGHT = 3.0  # in days or hours of data
NOISINESS = np.array([1.0, 1.5, 1.0])[:, None]  # of each measure: a low percentile has few users
MARGIN_ERRORS = 2.0  # standard errors in a margin: about a 95% confidence interval


@dataclass(frozen=True, eq=False)
class Comparison:
    """Natural logarithms of later over earlier, as [measure, area]. NaN without like hours."""

    effect: Floats
    noise: Floats  # its standard error, from the counters' own scatter
    hours: Floats  # [area]: the later hours that counted
    doubt: Floats | float = 0.0  # and from others' edits, which more counters cannot lessen

    @property
    def error(self) -> Floats:
        return np.hypot(self.noise, self.doubt)

    @property
    def gain_pct(self) -> Floats:
        return 100 * np.expm1(self.effect)

    @property
    def margin_pct(self) -> Floats:
        """Half the width of the confidence interval around `gain_pct`."""
        return np.asarray(100 * np.exp(self.effect) * np.sinh(MARGIN_ERRORS * self.error))


@dataclass(frozen=True, eq=False)
class _Side:
    """The earlier or the later hours. `x` and `y` are deviations from their means, or zero."""

    counts: Bools  # [hour, area]
    x: Floats  # [hour, area]
    y: Floats  # [measure, hour, area]
    mean_x: Floats  # [area]
    mean_y: Floats  # [measure, area]
    in_day: Floats  # [day, hour]: 1 where the hour is of that day

    @property
    def hours(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0), dtype=float)

    def days(self, day_hours: int) -> Floats:
        """Part of a day has all of that day's noise."""
        return np.maximum(self.hours / day_hours, 1.0)


def compare(
    earlier: Series,
    later: Series,
    areas: sparse.csr_array,
    calendar: Calendar,
    steady: Series | None = None,
    usual_day_noise: float = USUAL_DAY_NOISE,
) -> Comparison:
    """`areas` is [area, cell], with 1 for the series' cells that are in each area.

    The slope and the noise are learned from the later hours and from `steady`: any long run of
    hours under the same settings, by default the earlier ones.
    """
    day_hours, day_noise = calendar.day_hours, usual_day_noise * NOISINESS
    times_of_day = day_hours if calendar.has_time_of_day else 1
    reporting = sum(np.isfinite(each.figures[USERS]).any(axis=0) for each in (earlier, later))
    members = areas @ (np.asarray(reporting) > 0).astype(float)

    def against(series: Series, usual: Floats) -> _Side:
        return _against(series, usual[:, series.number % times_of_day], areas, members, day_hours)

    with np.errstate(divide="ignore", invalid="ignore"):
        usual = _by_time_of_day(earlier, times_of_day)
        before, after = against(earlier, usual), against(later, usual)
        calm = against(steady, _by_time_of_day(steady, times_of_day)) if steady else before
        slope, slope_error = _traffic_slope(calm, after, day_noise, day_hours)
        day_variance, hour_variance = _noise_variances(calm, after, slope, day_noise, day_hours)
        more_traffic = after.mean_x - before.mean_x
        effect = after.mean_y - before.mean_y - slope * more_traffic
        variance = (slope_error * more_traffic) ** 2
        for side in before, after:
            variance += day_variance / side.days(day_hours) + hour_variance / side.hours
    return Comparison(effect, np.sqrt(variance), after.hours)


def _by_time_of_day(series: Series, times_of_day: int) -> Floats:
    """[figure, time of day, cell]: mean figures."""
    at_time = (series.number % times_of_day == np.arange(times_of_day)[:, None]).astype(np.float32)
    figures = series.figures[:OFF_AIR_NEARBY]
    known = np.isfinite(figures[USERS])
    return np.asarray(at_time @ np.where(known, figures, 0) / (at_time @ known), dtype=float)


def _against(
    series: Series, usual: Floats, areas: sparse.csr_array, members: Floats, day_hours: int
) -> _Side:
    known = np.isfinite(series.figures[USERS] + usual[USERS])

    def logarithms(figures: Floats, demand: Floats) -> Floats:
        """[traffic then measures, hour, area]"""
        terms = *figures[:VOLUME], demand
        sums = np.array([(areas @ np.where(known, each, 0.0).T).T for each in terms])
        edge_kbps, median_kbps = pooled_kbps(sums)
        return np.log([sums[-1], blend(edge_kbps, median_kbps), edge_kbps, median_kbps])

    now = series.figures.astype(float)
    ratios = logarithms(now, _demand(now, usual, day_hours)) - logarithms(usual, usual[USERS])
    counts = LEAST_COVER * members <= (areas @ known.T.astype(float)).T
    counts &= (np.abs(ratios[0]) <= LIKE_TRAFFIC) & np.isfinite(ratios).all(axis=0)
    means = np.where(counts, ratios, 0.0).sum(axis=1) / counts.sum(axis=0)
    deviations = np.where(counts, ratios - means[:, None], 0.0)
    day = (series.number - series.number.min(initial=2**62)) // day_hours
    in_day = (day == np.unique(day)[:, None]).astype(float)
    return _Side(counts, deviations[0], deviations[1:], means[0], means[1:], in_day)


def _demand(now: Floats, usual: Floats, day_hours: int) -> Floats:
    """Each cell's traffic, in users. Slower users stay active longer, so their count hides harm.

    The volume carried is not moved by a change until a cell is full, and then it only tells the
    capacity. So it counts until then, and the users count after that.
    """
    by_volume = np.where(usual[VOLUME] > 0, usual[USERS] * now[VOLUME] / usual[VOLUME], now[USERS])
    load = np.maximum(now[LOAD], usual[LOAD]) * (BUSY_HOUR_FACTOR if day_hours == 1 else 1.0)
    full = np.interp(load, [FILLING_LOAD, FULL_LOAD], [0.0, 1.0])
    return np.asarray(full * now[USERS] + (1 - full) * by_volume)


def _traffic_slope(
    calm: _Side, after: _Side, day_noise: Floats, day_hours: int
) -> tuple[Floats, Floats]:
    """The slope and its standard error, from how y and x moved together on each side."""
    weight = 1 / (day_hours * day_noise**2)  # of an hour: a whole day is one sample
    xx = sum((side.x * side.x).sum(axis=0) for side in (calm, after))
    xy = sum((side.x * side.y).sum(axis=1) for side in (calm, after))
    precision = weight * xx + SLOPE_DOUBT**-2
    return (weight * xy + USUAL_SLOPE * SLOPE_DOUBT**-2) / precision, precision**-0.5


def _noise_variances(
    calm: _Side, after: _Side, slope: Floats, day_noise: Floats, day_hours: int
) -> tuple[Floats, Floats]:
    """From day to day, and from hour to hour within a day."""
    day_squares = USUAL_NOISE_WEIGHT * day_noise**2
    hour_squares = USUAL_NOISE_WEIGHT * (USUAL_HOUR_NOISE * NOISINESS) ** 2
    day_count = hour_count = np.full(len(after.hours), USUAL_NOISE_WEIGHT)
    for side in calm, after:
        misses = side.y - slope[:, None] * side.x
        hours_in_day = np.maximum(side.in_day @ side.counts, 1.0)
        between_days = ((side.in_day @ misses) ** 2 / hours_in_day).sum(axis=1)
        day_squares = day_squares + between_days / day_hours
        hour_squares = hour_squares + (misses**2).sum(axis=1) - between_days
        # Each mean that was taken out costs one sample: the side's, each day's, each time of day's.
        days = side.days(day_hours)
        day_count = day_count + days - 1
        hour_count = hour_count + np.maximum(side.hours - days - day_hours * (side is calm), 0.0)
    return day_squares / day_count, hour_squares / hour_count * (day_hours > 1)
