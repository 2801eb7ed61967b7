"""Dates and times as people write them, in Unix seconds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, tzinfo
from math import nan

from son_core.files.values import is_blank

_UNIX = re.compile(r"(\d{10})[.,]?(\d*)")  # seconds; milli-, micro- or nanoseconds too
_COMPACT = re.compile(r"(20\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?")
_WRITTEN = re.compile(
    r"(\d{1,4})([-/. ])(\d\d?|[a-z]{3,9})\2(\d{1,4})"
    r"(?:,?[ t]+(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?))?"
    r" ?([ap]m)? ?(?:utc|gmt)?(z|[-+][\d:]+|(?<=utc)|(?<=gmt))?"
)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What the dates with a day over 12 show, if there are any and they agree."""
    starts = (re.match(r"(\d\d?)[-/](\d\d?)[-/]", text) for text in texts)
    orders = {int(m[1]) > 12 for m in starts if m and max(int(m[1]), int(m[2])) > 12}
    return orders.pop() if len(orders) == 1 else None


def seconds(text: str, zone: tzinfo | None, day_first: bool | None = None) -> float:
    """NaN for a blank. `zone` is that of a time that states none."""
    if is_blank(text):
        return nan
    text = " ".join(text.split())
    if compact := _COMPACT.fullmatch(text):
        text = "{}-{}-{}T{}:{}:{}".format(*compact.groups("00"))
    elif unix := _UNIX.fullmatch(text):
        return float(f"{unix[1]}.{unix[2]}0")
    time = None
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
    if time is None and (written := _WRITTEN.fullmatch(text.lower())):
        standard = _standard(written, day_first)
        with suppress(ValueError):
            time = datetime.fromisoformat(standard)
    if time is None:
        raise ValueError("is not a date and time; write it as 2026-01-31T14:00:00Z")
    if time.tzinfo is None and zone is None:
        raise ValueError("states no time zone; add one, or set `timezone`")
    return time.replace(tzinfo=time.tzinfo or zone).timestamp()


def _standard(written: re.Match[str], day_first: bool | None) -> str:
    day, mark, month, year, hour, rest, half, offset = written.groups()
    hour = hour or "0"
    if len(day) == 4:
        day, year = year, day
    elif month.isdigit() and mark != "." and int(day) != int(month):
        if day_first is None:
            raise ValueError("may have the day or the month first; write it as 2026-01-31")
        day, month = (day, month) if day_first else (month, day)
    if month[:3] in _MONTHS:
        month = str(_MONTHS.index(month[:3]) + 1)
    if half:
        hour = str(int(hour) % 12 + 12 * (half == "pm"))
    offset = "" if offset is None else offset.upper() or "Z"
    return (
        f"{'20' * (len(year) == 2)}{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest or ':00'}{offset}"
    )
