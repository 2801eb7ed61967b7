"""Units of time, and times as operators read them."""

from datetime import UTC, datetime

HOUR_S, DAY_S = 3600.0, 86400.0


def in_utc(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M} UTC"
