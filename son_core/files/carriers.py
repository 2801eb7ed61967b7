"""Channel numbers, band numbers and labels, as downlink frequencies."""

import re
from math import isnan, nan

from son_core.files.values import MAX_NUMBER_CHARS, is_blank

# Band: (lowest downlink MHz, first EARFCN, last EARFCN), after TS 36.101 table 5.7.3-1.
LTE_BANDS = {
    1: (2110, 0, 599), 2: (1930, 600, 1199), 3: (1805, 1200, 1949), 4: (2110, 1950, 2399),
    5: (869, 2400, 2649), 6: (875, 2650, 2749), 7: (2620, 2750, 3449), 8: (925, 3450, 3799),
    9: (1844.9, 3800, 4149), 10: (2110, 4150, 4749), 11: (1475.9, 4750, 4949),
    12: (729, 5010, 5179), 13: (746, 5180, 5279), 14: (758, 5280, 5379), 17: (734, 5730, 5849),
    18: (860, 5850, 5999), 19: (875, 6000, 6149), 20: (791, 6150, 6449), 21: (1495.9, 6450, 6599),
    22: (3510, 6600, 7399), 23: (2180, 7500, 7699), 24: (1525, 7700, 8039), 25: (1930, 8040, 8689),
    26: (859, 8690, 9039), 27: (852, 9040, 9209), 28: (758, 9210, 9659), 29: (717, 9660, 9769),
    30: (2350, 9770, 9869), 31: (462.5, 9870, 9919), 32: (1452, 9920, 10359),
    33: (1900, 36000, 36199), 34: (2010, 36200, 36349), 35: (1850, 36350, 36949),
    36: (1930, 36950, 37549), 37: (1910, 37550, 37749), 38: (2570, 37750, 38249),
    39: (1880, 38250, 38649), 40: (2300, 38650, 39649), 41: (2496, 39650, 41589),
    42: (3400, 41590, 43589), 43: (3600, 43590, 45589), 44: (703, 45590, 46589),
    45: (1447, 46590, 46789), 46: (5150, 46790, 54539), 48: (3550, 55240, 56739),
    65: (2110, 65536, 66435), 66: (2110, 66436, 67335), 67: (738, 67336, 67535),
    68: (753, 67536, 67835), 69: (2570, 67836, 68335), 70: (1995, 68336, 68585),
    71: (617, 68586, 68935), 72: (461, 68936, 68985),
}  # fmt: skip
BAND_EDGES_MHZ = {
    band: (low, low + (last + 1 - first) / 10) for band, (low, first, last) in LTE_BANDS.items()
} | {
    75: (1432, 1517), 77: (3300, 4200), 78: (3300, 3800), 79: (4400, 5000),
    257: (26500, 29500), 258: (24250, 27500), 260: (37000, 40000), 261: (27500, 28350),
}  # fmt: skip
# What engineers call the bands, as in "L1800", and the downlinks that each name may mean.
NOMINAL_MHZ: dict[float, tuple[float, float]] = {
    450: (460, 468), 600: (617, 652), 700: (717, 803), 750: (746, 768), 800: (791, 894),
    850: (859, 894), 900: (925, 960), 1400: (1427, 1518), 1500: (1427, 1518), 1700: (2110, 2200),
    1800: (1805, 1880), 1900: (1880, 1995), 2000: (1995, 2200), 2100: (2110, 2200),
    2300: (2300, 2400), 2500: (2496, 2690), 2600: (2496, 2690), 4900: (4400, 5000),
    26000: (24250, 27500), 28000: (26500, 29500),
} | dict.fromkeys((3400, 3500, 3600, 3700, 3800), (3300, 4200))  # fmt: skip
FIRST_NR_ARFCN = 90_000  # above every downlink EARFCN, and below every NR band


def channel_mhz(channel: float) -> float:
    """A downlink EARFCN, or an NR-ARFCN (TS 38.104 clause 5.4.2.1)."""
    if isnan(channel):
        return nan
    if channel.is_integer():
        for low_mhz, first, last in LTE_BANDS.values():
            if first <= channel <= last:
                return round(low_mhz + (channel - first) / 10, 1)
        if FIRST_NR_ARFCN <= channel < 600_000:
            return round(channel * 0.005, 3)
        if 600_000 <= channel < 2_016_667:
            return round(3000 + (channel - 600_000) * 0.015, 3)
        if 2_016_667 <= channel <= 3_279_165:
            return round(24250.08 + (channel - 2_016_667) * 0.06, 3)
    raise ValueError("is not a downlink EARFCN or NR-ARFCN")


def label_mhz(text: str) -> float:
    """`3`, `B3` or `n78` give the band's middle; `L1800` or `2.1 GHz` give that frequency."""
    if is_blank(text):
        return nan
    text = re.sub(r"\b[45]g\b|[.,]0$", "", text[:MAX_NUMBER_CHARS].casefold())
    if ghz := re.search(r"(\d+(?:[.,]\d+)?) ?g", text):
        return round(float(ghz[1].replace(",", ".")) * 1000, 3)
    if first := re.search(r"(?<![\d.,])(?<!f)\d+(?:\.\d+)?", text):
        number = float(first[0])
        is_band = re.fullmatch(r"(.*(band|\bb|\bn)\D?)?", text[: first.start()])
        if is_band and number in BAND_EDGES_MHZ:
            return sum(BAND_EDGES_MHZ[int(number)]) / 2
        if is_downlink(number):
            return number
    raise ValueError("is not a band or a frequency")


def is_downlink(mhz: float) -> bool:
    return mhz in NOMINAL_MHZ or any(low <= mhz <= high for low, high in BAND_EDGES_MHZ.values())


def labels(label_mhz: float, mhz: float) -> bool:
    """Whether the first frequency stands for a whole band, in which the second lies."""
    bands = [edges for edges in BAND_EDGES_MHZ.values() if label_mhz == sum(edges) / 2]
    return any(low <= mhz <= high for low, high in [*bands, NOMINAL_MHZ.get(label_mhz, (0, 0))])
