"""Gain maps from a ray tracer or planning tool: each sector's gain to each pixel, at each tilt."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from son_core.columns import Floats, Ints
from son_core.errors import InputError

MAX_BYTES = 4 * 2**30
AXES = {
    "tilt_deg": ("tilt",),
    "x_m": ("x",),
    "y_m": ("y",),
    "mask": ("y", "x"),
    "site_xyz_m": ("site", "xyz"),
    "sector_site": ("sector",),
    "sector_azimuth_deg": ("sector",),
    "gain_cdb": ("tilt", "sector", "pixel"),
}


@dataclass(frozen=True, eq=False)
class GainMaps:
    gain_cdb: NDArray[Any]  # [tilt, sector, pixel], in hundredths of a dB
    tilt_deg: Floats
    pixels_m: Floats  # [pixel, 2]
    pixel_size_m: float
    site_xyz_m: Floats
    sector_site: Ints
    sector_azimuth_deg: Floats

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.pixels_m)

    def nearest_pixel(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Ints]:
        """The distance to the nearest pixel, along the further axis, and that pixel."""
        distance_m, pixel = self._tree.query(np.column_stack([x_m, y_m]), p=np.inf)
        return np.asarray(distance_m), np.asarray(pixel, dtype=np.int64)

    def gain_db(self, tilt_deg: Floats, pixel: Ints) -> Floats:
        """[sector, place] at each sector's tilt, interpolated between the mapped ones."""
        level = np.interp(tilt_deg, self.tilt_deg, np.arange(len(self.tilt_deg)))[:, None]
        sector = np.arange(len(tilt_deg))[:, None]
        low = self.gain_cdb[np.floor(level).astype(int), sector, pixel]
        high = self.gain_cdb[np.ceil(level).astype(int), sector, pixel]
        return np.asarray((low * (1 - level % 1) + high * (level % 1)) / 100.0, dtype=np.float32)


def read_gain_maps(path: Path) -> GainMaps:
    arrays = _read_arrays(path)
    size = {"xyz": 3, "pixel": int(np.count_nonzero(arrays["mask"]))}
    for name, axes in AXES.items():
        array = arrays[name]
        if array.dtype.kind not in "biuf" or not array.size or not np.isfinite(array).all():
            raise InputError(f"{path}: {name} must hold finite numbers")
        wanted = tuple(map(size.setdefault, axes, array.shape))
        if array.ndim != len(axes) or array.shape != wanted:
            expected = ", ".join(f"{axis} {size.get(axis, '')}".strip() for axis in axes)
            raise InputError(f"{path}: {name} has shape {array.shape}, not ({expected})")
    if (np.diff(arrays["tilt_deg"].astype(float)) <= 0).any():
        raise InputError(f"{path}: tilt_deg must rise")
    if not np.isin(arrays["sector_site"], np.arange(size["site"])).all():
        raise InputError(f"{path}: sector_site must count the rows of site_xyz_m from 0")
    x_m, y_m = arrays["x_m"].astype(float), arrays["y_m"].astype(float)
    row, column = np.nonzero(arrays["mask"])
    return GainMaps(
        arrays["gain_cdb"],
        arrays["tilt_deg"].astype(float),
        np.column_stack([x_m[column], y_m[row]]),
        float(np.abs(np.concatenate([np.diff(x_m), np.diff(y_m)])).max(initial=0.0)),
        arrays["site_xyz_m"].astype(float),
        arrays["sector_site"].astype(np.int64),
        arrays["sector_azimuth_deg"].astype(float),
    )


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with ZipFile(path) as archive:
            members = {member.filename: member for member in archive.infolist()}
        missing = [name for name in AXES if f"{name}.npy" not in members]
        too_big = sum(member.file_size for member in members.values()) > MAX_BYTES
        if not missing and not too_big:
            with np.load(path) as file:
                return {name: file[name] for name in AXES}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (BadZipFile, ZlibError, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path}: not a readable .npz file of gain maps ({error})") from error
    if missing:
        raise InputError(f"{path}: the gain maps lack {', '.join(missing)}")
    raise InputError(f"{path}: the gain maps unpack to more than {MAX_BYTES >> 30} GB")
