"""Antenna patterns in the MSI (Planet) format."""

import re
from dataclasses import dataclass
from math import nan

import numpy as np

from son_core.antenna import OMNI_DEG
from son_core.columns import Floats
from son_core.errors import InputError
from son_core.files.source import Source, decode, name_of, read_bytes
from son_core.files.values import clean, quantity
from son_core.network import Pattern

MAX_PATTERN_BYTES = 2**20
DIPOLE_GAIN_DBI = 2.15
HALF_POWER_DB = 3.0
CUTS = ("HORIZONTAL", "VERTICAL")


@dataclass(frozen=True, eq=False)
class PatternFile:
    pattern: Pattern
    frequency_mhz: float  # NaN if the file does not say
    h_beamwidth_deg: float  # from the samples, whatever the header says
    v_beamwidth_deg: float
    beam_middle_deg: float  # halfway between the vertical half-power points


def read_msi(source: Source) -> PatternFile:
    """The tilt is that of the pattern's peak. A gain without a unit is in dBd, as in Planet."""
    name = name_of(source)
    keys, samples = _sections(decode(read_bytes(source, MAX_PATTERN_BYTES), name), name)
    for key in ("GAIN", *CUTS):
        if key not in keys:
            raise InputError(f"{name}: there is no {key} line; is it an MSI antenna pattern?")
    try:
        gain, unit = quantity(keys["GAIN"], large=False)
    except ValueError:
        gain, unit = nan, ""
    if not -30 <= gain <= 60 or unit not in ("", "dbd", "dbi"):
        raise InputError(f"{name}: GAIN {keys['GAIN'][:40]!r} is not a gain in dBi or dBd")
    horizontal_db, vertical_db = (_cut(samples[cut], keys[cut], f"{name}: {cut}") for cut in CUTS)
    _, left_deg, right_deg = _lobe_deg(horizontal_db, 180.0)
    tilt_deg, top_deg, bottom_deg = _lobe_deg(vertical_db, 90.0)
    gain_dbi = gain if unit == "dbi" else gain + DIPOLE_GAIN_DBI
    return PatternFile(
        Pattern(keys.get("NAME", name), gain_dbi, tilt_deg, horizontal_db, vertical_db),
        _frequency_mhz(keys.get("FREQUENCY", "")),
        right_deg - left_deg,
        bottom_deg - top_deg,
        (top_deg + bottom_deg) / 2,
    )


def _sections(text: str, name: str) -> tuple[dict[str, str], dict[str, list[list[float]]]]:
    keys: dict[str, str] = {}
    samples: dict[str, list[list[float]]] = {}
    section = ""
    for number, line in enumerate(map(clean, text.splitlines()), 1):
        if keyed := re.match(r"([A-Za-z]\w*)[\s:=;,]*(.*)", line):
            section = keyed[1].upper()
            if section in samples:
                raise InputError(f"{name}, line {number}: there is a second {section} cut")
            keys.setdefault(section, keyed[2].strip(";, "))
            if section in CUTS:
                samples[section] = []
        elif section in CUTS and any(map(str.isdigit, line)) and line[0] not in "#!":
            parts = re.split(r",?\s+|;\s*", line)
            try:
                angle_deg, loss_db = (
                    float(part.replace(",", "."))
                    for part in (parts if len(parts) > 1 else line.split(","))
                    if part
                )
            except ValueError:
                angle_deg = loss_db = nan
            if not (abs(angle_deg) <= 360 and abs(loss_db) <= 1000):
                raise InputError(f"{name}, line {number}: {line[:40]!r} is not an angle and a loss")
            samples[section].append([angle_deg, loss_db])
    return keys, samples


def _cut(samples: list[list[float]], stated: str, place: str) -> Floats:
    """Losses at even steps from 0°, and at least one for each degree."""
    if len(samples) < (int(stated) if re.fullmatch("[0-9]{1,6}", stated) else 0):
        raise InputError(f"{place} has {len(samples)} of its {stated} points; is it cut short?")
    angle_deg, loss_db = np.array(samples).reshape(-1, 2).T
    angle_deg, first = np.unique(angle_deg % 360.0, return_index=True)
    if len(first) == 0 or np.diff(angle_deg, append=angle_deg[0] + 360.0).max() > 30.0:
        raise InputError(f"{place} does not go all the way round")
    if loss_db.max() <= 0:  # some tools write gains relative to the peak
        loss_db = np.abs(loss_db)
    if loss_db.min() < -0.5:
        raise InputError(f"{place} has values of both signs; they should be losses from the peak")
    even_deg = np.linspace(0.0, 360.0, max(len(first), 360), endpoint=False)
    return np.asarray(np.interp(even_deg, angle_deg, loss_db[first], period=360.0))


def _lobe_deg(cut_db: Floats, within_deg: float) -> tuple[float, float, float]:
    """The main lobe near boresight: the middle of its peak and its two half-power points."""
    count = len(cut_db)
    step_deg = 360.0 / count
    near = np.arange(-int(within_deg / step_deg), int(within_deg / step_deg) + 1)
    near = near[np.abs(near).argsort(kind="stable")]
    peak = int(near[cut_db[near % count].argmin()])
    flat, half = [], []
    for way in (-1, 1):
        fall_db = cut_db[(peak + way * np.arange(count)) % count] - cut_db[peak % count]
        flat.append(peak + way * max(int((fall_db != 0).argmax()) - 1, 0))
        if out := int((fall_db > HALF_POWER_DB).argmax()):
            steps = np.interp(HALF_POWER_DB, fall_db[out - 1 : out + 1], [out - 1, out])
            half.append(float(peak + way * steps) * step_deg)
    low_deg, high_deg = half or (-OMNI_DEG / 2, OMNI_DEG / 2)
    return sum(flat) / 2 * step_deg, low_deg, high_deg


def _frequency_mhz(text: str) -> float:
    """The middle of a range; small numbers are GHz."""
    numbers = [float(one.replace(",", ".")) for one in re.findall(r"\d+(?:[.,]\d+)?", text)[:2]]
    middle = sum(numbers) / len(numbers) if numbers else nan
    return middle * 1000 if middle < 100 else middle
