"""Single values as people type them. A reader raises ValueError with the cause."""

import re
import unicodedata
from collections.abc import Iterable
from math import nan

MAX_NUMBER_CHARS = 100

_UNIT = r"((?:[^\W\d]|[ °.()\[\]])*)"  # no other sign: 2- and 80' are not 2 and 80
_BLANK = re.compile(r"|-+|—|\?|n/?a|n\.a\.|nan|nil|null|none|unknown|tbd|\\n|#.*[!?]|#n/[av]", re.I)
_QUANTITY = re.compile(r"([-+]?[.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*(?:e[-+]?\d+)?)" + _UNIT, re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal mark, or thousands
_FRACTION = re.compile(r"[-+]?(?:\d+|\d{1,3}(?:[., ]\d{3})+)([.,])\d+")
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff]")
_LOOK_ALIKES = str.maketrans("º˚ｰ−–", "°°°--")
_SIDES = {"lat": {"N": 1, "S": -1}, "lon": {"E": 1, "W": -1}}
_SEXAGESIMAL = re.compile(r"(\d{1,3})[^\d.]+(?:(\d\d?)[^\d.]+)?(\d\d?(?:\.\d+)?)[^\d.]*")

FORMULA = re.compile(r"'*\s*[-=+@]")  # what a spreadsheet would run, were it not for a quote


def clean(text: str) -> str:
    """A cell's text, without padding or the quote that keeps it from being a formula."""
    text = unicodedata.normalize("NFC", _UNSEEN.sub("", text).replace("\xa0", " ")).strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def squeeze(text: str) -> str:
    """Only the letters and digits, in lower case and without accents, for comparing names."""
    text = re.sub(r"[(\[][^\x00-\x7f][)\]]", "", text)  # "(°)", in whatever encoding
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", letters)


def is_blank(text: str) -> bool:
    """Whether it is empty or a placeholder."""
    return _BLANK.fullmatch(text) is not None


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark that a table's clear cases agree on, or ""."""
    clear = (_FRACTION.fullmatch(text) for text in texts if not _EITHER.fullmatch(text))
    marks = {match[1] for match in clear if match and match[0].count(match[1]) == 1}
    return marks.pop() if len(marks) == 1 else ""


def quantity(text: str, mark: str = "", large: bool = True) -> tuple[float, str]:
    """A number, NaN if blank, and the squeezed unit after it.

    `1,234` is 1.234 unless the value may be `large`; then the table's decimal `mark` decides.
    """
    if is_blank(text):
        return nan, ""
    match = _QUANTITY.fullmatch(_plain(text))
    if not match:
        raise ValueError("is not a number")
    digits, unit = match.groups()
    grouped = _GROUPED.fullmatch(digits)
    if grouped and _EITHER.fullmatch(digits):
        if large and not mark and grouped[1] == ",":
            raise ValueError("may have a decimal or a thousands comma; write it with neither")
        if not large or grouped[1] == (mark or "."):
            grouped = None
    try:
        number = float((digits.replace(grouped[1], "") if grouped else digits).replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
    return number, squeeze(unit)


def number(text: str, mark: str = "", large: bool = True, unit: str = "") -> float:
    value, written = quantity(text, mark, large)
    if written not in ("", unit):
        raise ValueError("is not a number")
    return value


def degrees(text: str, axis: str) -> float:
    """A `lat` or `lon`: decimal, or degrees, minutes and seconds, with a sign or a letter."""
    if is_blank(text):
        return nan
    text = _plain(text).upper().replace(",", ".")
    if packed := re.fullmatch(r"(\d+)([NSEW])(\d\d)(\d\d)(\d*)", text):  # 21S151580
        text = "{1}{0} {2} {3}.{4}0".format(*packed.groups())
    text = re.sub(r"(\d)D\s*(\d+)M\s*([\d.]+)S", r"\1 \2 \3 ", text)
    match = re.fullmatch(r"([-+NSEW]?)\s*(\d.*?)\s*([NSEW]?)", text)
    if match and not (match[1] and match[3]):
        sign = {"": 1, "+": 1, "-": -1, **_SIDES[axis]}.get(match[1] or match[3])
        if sign is None:
            raise ValueError(f"is not a {axis}; are lat and lon swapped?")
        if decimal := re.fullmatch(r"(\d+\.?\d*(?:E[-+]\d+)?)\s*°?", match[2]):
            return sign * float(decimal[1])
        if not re.search("[A-Z]", match[2]) and (parts := _SEXAGESIMAL.fullmatch(match[2])):
            whole, *rest = (float(part) for part in parts.groups() if part)
            if max(rest) <= 60:
                return sign * (whole + sum(v / 60 ** (n + 1) for n, v in enumerate(rest)))
    raise ValueError("is not an angle in degrees")


def _plain(text: str) -> str:
    if len(text) > MAX_NUMBER_CHARS:
        raise ValueError("is too long for a number")
    return unicodedata.normalize("NFKC", text.translate(_LOOK_ALIKES))
