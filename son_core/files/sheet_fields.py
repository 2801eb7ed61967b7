"""The fields that a sheet may give in several ways: position, tilt, carrier and power."""

import re
from functools import partial
from math import nan
from statistics import median_low
from typing import NamedTuple

import numpy as np

from son_core.columns import Floats
from son_core.files import carriers, values
from son_core.files.mapping import STEEP_TILT_DEG, Mapper
from son_core.files.places import to_metres
from son_core.files.spellings import FIELDS, meanings

MAX_RADIUS_M = 1_500_000.0
WIDE_RADIUS_M = 200_000.0  # beyond it, grid north and true north may be over 2° apart
YES = "1 true yes y x locked ja wahr oui vrai si sim verdadero да 是"
NO = "0 false no n unlocked nein falsch non faux nao falso нет 否"


class Origin(NamedTuple):
    origin_lat: float = nan
    origin_lon: float = nan


def positions_m(mapper: Mapper) -> tuple[Floats, Floats, Origin]:
    names = ("lat", "lon")
    in_metres = {"x_m", "y_m"} & set(mapper.named) or None in map(mapper.column, names)
    if in_metres and None not in map(mapper.column, ("x_m", "y_m")):
        names = ("y_m", "x_m")
        north, east = (mapper.numbers(name) for name in names)
        if not _holds_degrees(mapper, north, east):
            _check_present(mapper, names, north, east)
            return east, north, Origin()
        for name, axis in zip(names, ("latitude", "longitude"), strict=True):
            mapper.choices[name] = mapper.choices[name]._replace(unit=f"degrees of {axis}")
    elif not in_metres:
        north, east = (mapper.read(n, partial(values.degrees, axis=n), "degrees") for n in names)
    elif mapper.column("lat_lon") is not None:
        order = (
            names
            if values.squeeze(mapper.header("lat_lon"))[:3] not in ("lon", "lng")
            else names[::-1]
        )
        north, east = (
            mapper.read("lat_lon", partial(_half, name, order.index(name)), ", ".join(order))
            for name in names
        )
        names = ("lat_lon", "lat_lon")
    else:
        raise mapper.error(
            "it has no positions: it needs lat and lon, or x_m and y_m. Name the columns with "
            f"--column lat=HEADER --column lon=HEADER. It has {mapper.table.listing}"
        )
    _check_present(mapper, names, np.where((north == 0) & (east == 0), nan, north), east)
    for name, angle, most in zip(names, (north, east), (90, 180), strict=True):
        if (outside := np.abs(angle) > most).any():
            raise mapper.fault(
                name,
                outside,
                f"is beyond ±{most}°; if the columns are swapped or in metres, name them with "
                "--column lat=HEADER and lon=HEADER, or x_m and y_m",
            )
    origin = Origin(*(round(median_low(angle.tolist()), 2) for angle in (north, east)))
    x_m, y_m = to_metres(origin, north, east)
    radius_m = np.hypot(x_m, y_m)
    if (far := ~(radius_m <= MAX_RADIUS_M)).any():
        cause = f"is in a position over {MAX_RADIUS_M / 1000:,.0f} km from the other cells"
        raise mapper.fault(names[0], far, cause)
    if (far := radius_m > WIDE_RADIUS_M).any():
        mapper.warnings.append(
            f"{mapper.where(far)}: over {WIDE_RADIUS_M / 1000:.0f} km from the middle, where "
            "bearings are less exact; check the position, or split the sheet by region"
        )
    return x_m, y_m, origin


def tilts_deg(mapper: Mapper) -> tuple[Floats, Floats]:
    """(electrical, mechanical), from whichever parts and total the sheet has."""
    electrical, mechanical = mapper.numbers("tilt_deg"), mapper.filled("mech_tilt_deg")
    total = mapper.numbers("total_tilt_deg")
    has_electrical, has_mechanical = (not np.isnan(tilt).all() for tilt in (electrical, mechanical))
    header = mapper.header("some_tilt_deg")
    if header and not (has_electrical and has_mechanical):
        some = mapper.numbers("some_tilt_deg")
        if has_electrical:
            other, is_clear = "mech_tilt_deg", np.array_equal(some, electrical, equal_nan=True)
        else:
            other, is_clear = "tilt_deg", not np.nan_to_num(mechanical).any()
        if not is_clear and other not in mapper.named:
            raise mapper.error(
                f"column {header!r} may be the total tilt or a part of it; say which with "
                f'--column "total_tilt_deg={header}" or --column "{other}={header}"'
            )
        electrical = electrical if has_electrical else some
    elif not has_electrical and (header := mapper.header("added_tilt_deg")):
        if mapper.candidates("antenna"):
            raise mapper.error(
                f"column {header!r} adds to a tilt that the antenna's pattern may have; if it is "
                f'the whole electrical tilt, pass --column "tilt_deg={header}"'
            )
        electrical = mapper.numbers("added_tilt_deg")
    if (differs := np.abs(total - electrical - mechanical) > 0.05).any():
        mapper.warnings.append(
            f"{mapper.where(differs)}: {mapper.header('total_tilt_deg')!r} is not the sum of the "
            "electrical and mechanical tilts, which are used"
        )
    mechanical = np.nan_to_num(np.where(np.isnan(mechanical), total - electrical, mechanical))
    electrical = np.where(np.isnan(electrical), total - mechanical, electrical).round(6)
    if (beyond := np.abs(electrical) > FIELDS["tilt_deg"].high).any():
        raise mapper.fault("total_tilt_deg", beyond, "leaves an impossible electrical tilt")
    if (steep := electrical > STEEP_TILT_DEG).any():
        mapper.warnings.append(
            f"{mapper.where(steep)}: an electrical tilt over {STEEP_TILT_DEG:g}° is unusual"
        )
    if (electrical < 0).sum() * 2 > len(electrical):
        mapper.warnings.append("most electrical tilts are negative, which is read as upward")
    if "mech_tilt_deg" not in {*mapper.choices, *mapper.named, *mapper.assumed}:
        for header in mapper.table.header:
            if not meanings(header) and re.search("tilt|inclin|neig|mec", values.squeeze(header)):
                mapper.warnings.append(
                    f"column {header!r} is not understood; if it is the mechanical tilt, "
                    f'pass --column "mech_tilt_deg={header}"'
                )
    return mapper.filled("tilt_deg", electrical), mechanical.round(6)


def carriers_mhz(mapper: Mapper) -> tuple[Floats, Floats]:
    """(frequency, bandwidth). A channel number is more exact than a band, so it comes first."""
    mark, bandwidth = mapper.table.mark, mapper.numbers("bandwidth_mhz")
    frequency = np.full(len(mapper.table), nan)
    ways = ["earfcn", "nr_arfcn", "frequency_mhz", "low_edge_mhz", "band", "carrier"]
    ways.sort(key=lambda way: way not in mapper.named and mapper.header(way) != "frequency_mhz")
    for way in ways:
        column, missing = mapper.column(way), np.isnan(frequency)
        if column is None or not missing.any():
            continue
        if way in ("earfcn", "nr_arfcn"):
            found = mapper.read(
                way, lambda text: carriers.channel_mhz(values.number(text, mark)), "channel number"
            )
            if way == "earfcn" and (wide := (bandwidth > 20) & (found < 3000)).any():
                cause = (
                    "is too wide for LTE; for resource blocks, pass --column bandwidth_rb=HEADER"
                )
                raise mapper.fault("bandwidth_mhz", wide, cause)
        elif way == "low_edge_mhz":
            low, high = mapper.numbers(way), mapper.numbers("high_edge_mhz")
            found = (low + high) / 2
            bandwidth = np.where(np.isnan(bandwidth) & (high > low), high - low, bandwidth)
        elif not missing.all():
            continue  # a label would part a cell from the others on its channel
        else:
            found = _labelled_mhz(mapper, way, column)
        frequency = np.where(missing, found, frequency)
    return mapper.filled("frequency_mhz", frequency), mapper.filled("bandwidth_mhz", bandwidth)


def powers_dbm(mapper: Mapper, bandwidth_mhz: Floats) -> Floats:
    """The whole carrier's power, or else the reference signal's over all its subcarriers."""
    power = np.full(len(mapper.table), nan)
    if "rs_power_dbm" not in mapper.named or "power_dbm" in mapper.named:
        power = mapper.numbers("power_dbm")
    if np.isnan(power).any():
        # 15 kHz apart in LTE; a carrier too wide for LTE is taken as NR at 30 kHz.
        blocks = np.where(bandwidth_mhz > 20, 2.73 * bandwidth_mhz, 5 * bandwidth_mhz)
        spread_db = 10 * np.log10(12 * np.where(bandwidth_mhz == 1.4, 6, blocks))
        power = np.where(np.isnan(power), mapper.filled("rs_power_dbm") + spread_db, power)
    return mapper.filled("power_dbm", power.round(4))


def locks(mapper: Mapper) -> Floats:
    """1 for locked, 0 for free and NaN where the sheet does not say."""
    meaning = {"": nan} | dict.fromkeys(YES.split(), 1.0) | dict.fromkeys(NO.split(), 0.0)
    keys = [values.squeeze(text.removesuffix(".0")) or text for text in mapper.texts("locked")]
    if (unknown := np.array([key not in meaning for key in keys])).any():
        raise mapper.fault("locked", unknown, "is neither yes nor no")
    return np.array([meaning[key] for key in keys])


def _labelled_mhz(mapper: Mapper, way: str, column: int) -> Floats:
    texts = [text for text in mapper.table.distinct(column)[0] if not values.is_blank(text)]
    is_numeric = all(re.fullmatch(r"[\d.,\s]+(e\+?\d+)?([kmg]?hz)?", t, re.I) for t in texts)
    if way == "band" or not is_numeric:
        return mapper.read(way, carriers.label_mhz, "band or label")
    is_stated = bool(mapper.written_unit(way, column)) or all(t[-1] in "zZ" for t in texts)
    if way == "carrier":
        is_clear = is_stated or all(t.isdecimal() and int(t) in carriers.NOMINAL_MHZ for t in texts)
        found = mapper.read(way, carriers.label_mhz, "band or label") if is_clear else None
    else:
        is_band = not is_stated and all(re.fullmatch(r"\d\d?", text) for text in texts)
        found = None if is_band else mapper.numbers(way)
        if found is not None and not is_stated:
            is_clear = all(map(carriers.is_downlink, np.unique(found[~np.isnan(found)])))
            found = found if is_clear else None
    if found is None:
        header = mapper.table.header[column]
        options = (f'--column "{name}={header}"' for name in ("frequency_mhz", "earfcn", "band"))
        raise mapper.error(
            f"column {header!r} may hold MHz, channel numbers or bands; say which with "
            + " or ".join(options)
        )
    return found


def _holds_degrees(mapper: Mapper, north: Floats, east: Floats) -> bool:
    """Whether columns called X and Y, with no unit, are longitude and latitude."""
    column = mapper.column("x_m")
    if column is None or mapper.written_unit("x_m", column):
        return False
    both = np.array([north, east])
    both = both[:, ~np.isnan(both).any(axis=0)]
    if np.abs(both).max(initial=0) > 180 or (both == both.round()).all():
        return False
    if np.ptp(both, axis=1).max() > 10:
        x, y = mapper.header("x_m"), mapper.header("y_m")
        raise mapper.error(
            f"columns {x!r} and {y!r} may be metres or degrees; say which with "
            f'--column "x_m={x}" --column "y_m={y}", or with lon and lat'
        )
    return True


def _check_present(mapper: Mapper, names: tuple[str, str], north: Floats, east: Floats) -> None:
    for name, numbers in zip(names, (north, east), strict=True):
        if np.isnan(numbers).any():
            raise mapper.fault(name, np.isnan(numbers), "is not a position; every cell needs one")


def _half(axis: str, place: int, text: str) -> float:
    halves = re.split(r" ?[;/] ?|, ", text.strip("()"))
    halves = halves if len(halves) == 2 else re.split(r"[,\s]+", text.strip("()"))
    if len(halves) != 2:
        raise ValueError("is not a latitude and a longitude")
    return values.degrees(halves[place], axis)
