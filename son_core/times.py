"""Times as operators read them."""

from datetime import UTC, datetime


def in_utc(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M} UTC"
