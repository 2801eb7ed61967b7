"""Finds the pattern files that a sheet's `antenna` column names."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from son_core.columns import Floats
from son_core.files.mapping import Mapper
from son_core.files.msi import PatternFile, read_msi
from son_core.network import Pattern

SUFFIXES = (".msi", ".pln", ".txt", ".ant", ".prn")
SHAPE_FIELDS = ("antenna_gain_dbi", "h_beamwidth_deg", "v_beamwidth_deg")


class Antennas(NamedTuple):
    names: list[str]  # each cell's family; "" for the parametric pattern
    paths: list[Path | None]  # where that came from
    patterns: tuple[Pattern, ...]
    shapes: dict[str, Floats]  # each of `SHAPE_FIELDS`; NaN without a pattern


def read_antennas(mapper: Mapper, folder: Path | None, frequency_mhz: Floats) -> Antennas:
    """Each cell gets the files of its family that lie nearest to its frequency."""
    texts = mapper.texts("antenna")
    files = {text: _files(folder, text) for text in dict.fromkeys(texts) if text}
    for text in (text for text, found in files.items() if not found):
        if folder and (text.lower().endswith(SUFFIXES) or "*" in text):
            raise mapper.fault(
                "antenna",
                np.array([text == other for other in texts]),
                f"is not in {folder}; to use the parametric pattern, pass --column antenna=",
            )
    if (unknown := np.array([bool(text) and not files[text] for text in texts])).any():
        mapper.warnings.append(
            f"{mapper.where(unknown)}: there is no pattern file for the antenna "
            f"{texts[unknown.argmax()][:60]!r}, so the parametric pattern is used"
        )
    families: dict[str, list[PatternFile]] = {}
    name_of = {}
    for text, mhz in dict.fromkeys(zip(texts, frequency_mhz.tolist(), strict=True)):
        if found := files.get(text):
            measured = sorted({np.nan_to_num(file.frequency_mhz) for file in found})
            nearest = min(measured, key=lambda other: abs(other - mhz))
            name = name_of[text, mhz] = text if len(measured) == 1 else f"{text}@{nearest:g}"
            families[name] = [f for f in found if np.nan_to_num(f.frequency_mhz) == nearest]
    shape_of = {
        name: np.median(
            [(f.pattern.gain_dbi, f.h_beamwidth_deg, f.v_beamwidth_deg) for f in family], axis=0
        ).round(2)
        for name, family in families.items()
    }
    names = [name_of.get(key, "") for key in zip(texts, frequency_mhz.tolist(), strict=True)]
    shapes = np.array([shape_of.get(name, (np.nan,) * 3) for name in names])
    return Antennas(
        names,
        [folder / text if folder and files.get(text) else None for text in texts],
        tuple(replace(f.pattern, name=name) for name, family in families.items() for f in family),
        dict(zip(SHAPE_FIELDS, shapes.T, strict=True)),
    )


def _files(folder: Path | None, text: str) -> list[PatternFile]:
    """A file, with or without its suffix; or a family, as a folder or a name with `*`."""
    if folder is None or not any(map(str.isalnum, text)) or len(text.encode()) > 240:
        return []
    path = folder / text.replace("\\", "/")
    if path.is_file():
        return [read_msi(path)]
    if path.is_dir():
        found = list(path.iterdir())
    elif "*" in path.name and "**" not in path.name:
        found = list(path.parent.glob(path.name))
    else:
        found = [Path(f"{path}{end}") for suffix in SUFFIXES for end in (suffix, suffix.upper())]
    found = sorted(file for file in found if file.suffix.lower() in SUFFIXES and file.is_file())
    return [read_msi(file) for file in found]
