"""What a network consists of.

Everywhere else, a `cell` array holds row numbers of `Network.cells`. Only files, the database
and the REST API use the text identifiers.
"""

import hashlib
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from son_core.columns import Bools, Columns, Floats, Ints, Texts


@dataclass(frozen=True, eq=False)
class Cells(Columns):
    """The cell sheet: one row is one carrier on one antenna."""

    cell_id: Texts
    site_id: Texts
    x_m: Floats  # east
    y_m: Floats  # north
    height_m: Floats
    azimuth_deg: Floats  # compass bearing, clockwise from north
    tilt_deg: Floats  # electrical, positive down
    mech_tilt_deg: Floats
    power_dbm: Floats  # the whole carrier
    frequency_mhz: Floats
    bandwidth_mhz: Floats
    tilt_min_deg: Floats
    tilt_max_deg: Floats
    tilt_step_deg: Floats
    power_min_dbm: Floats
    power_max_dbm: Floats
    locked: Bools
    motor_id: Texts  # cells with the same one tilt together; "" for a motor of its own
    pci: Ints  # -1 if unknown
    antenna: Texts  # a name in `Network.patterns`; "" for the parametric pattern
    antenna_gain_dbi: Floats
    h_beamwidth_deg: Floats  # 360 for an omnidirectional antenna
    v_beamwidth_deg: Floats

    @classmethod
    def of(cls, cell_id: ArrayLike, **given: ArrayLike) -> Self:
        """Cells from arrays or single values, with defaults for the optional columns."""
        tilt_deg, power_dbm = np.asarray(given["tilt_deg"]), np.asarray(given["power_dbm"])
        values: dict[str, Any] = {
            "cell_id": cell_id,
            "site_id": cell_id,
            "mech_tilt_deg": 0.0,
            "tilt_min_deg": np.minimum(tilt_deg, 0.0),
            "tilt_max_deg": np.maximum(tilt_deg, 12.0),
            "tilt_step_deg": 0.1,
            "power_min_dbm": power_dbm - 12.0,
            "power_max_dbm": power_dbm,
            "locked": False,
            "motor_id": "",
            "pci": -1,
            "antenna": "",
            "antenna_gain_dbi": 17.0,
            "h_beamwidth_deg": 65.0,
            "v_beamwidth_deg": 7.0,
        } | given
        dtypes: dict[object, type] = {Texts: str, Floats: float, Ints: np.int64, Bools: bool}
        dtype = {column.name: dtypes[column.type] for column in fields(cls)}
        shape = np.shape(cell_id)
        return cls(
            **{
                name: np.broadcast_to(np.asarray(value, dtype[name]), shape).copy()
                for name, value in values.items()
            }
        )


@dataclass(frozen=True, eq=False)
class Pattern:
    """A measured antenna at one electrical tilt. Patterns of the same name are one family.

    The cuts are losses from the peak, evenly spaced over 360° from boresight: the horizontal
    one clockwise, the vertical one downward.
    """

    name: str
    gain_dbi: float
    tilt_deg: float
    horizontal_db: Floats
    vertical_db: Floats


@dataclass(frozen=True)
class Capabilities:
    """What an adapter can do. Controllers adapt to it, or refuse to start."""

    sets_tilt: bool = True
    sets_power: bool = True
    has_kpis: bool = True
    has_reports: bool = True
    has_mimo: bool = False
    simulated: bool = False  # only a simulated network may be explored or start in `auto`
    settle_s: float = 0.0  # how long a change may take to show in the read-back


@dataclass(frozen=True, eq=False)
class Network:
    """Everything that a controller may know before the first measurement."""

    name: str
    cells: Cells  # with the settings first seen
    neighbours: Ints  # [cell, neighbour], padded with -1
    capabilities: Capabilities = field(default_factory=Capabilities)
    limits_profile: str = "live"  # a key of `son_core.limits.PROFILES`
    patterns: tuple[Pattern, ...] = ()
    # [image, 2]: where copies of a wrapped layout lie, starting with (0, 0).
    wrap_m: Floats = field(default_factory=lambda: np.zeros((1, 2)))
    # Where x = y = 0 lies on the globe; NaN for a layout given in metres.
    origin_lat: float = np.nan
    origin_lon: float = np.nan

    @cached_property
    def digest(self) -> str:
        """Differs between networks that differ in anything."""
        return hashlib.sha256(repr(_plain(self)).encode()).hexdigest()[:16]

    @cached_property
    def motor(self) -> Ints:
        """For each cell, the first cell on its tilt motor."""
        motor_id = self.cells.motor_id
        _, first, group = np.unique(motor_id, return_index=True, return_inverse=True)
        return np.where(motor_id == "", np.arange(len(motor_id)), first[group])

    @cached_property
    def neighbourhood(self) -> Ints:
        """[cell, member]: each cell and its neighbours, padded with the cell itself."""
        own = np.arange(len(self.cells))[:, None]
        return np.hstack([own, np.where(self.neighbours < 0, own, self.neighbours)])

    def around(self, chosen: Bools) -> Bools:
        """The chosen cells and their neighbours."""
        return np.asarray(chosen[self.neighbourhood].any(axis=1))


def _plain(value: Any) -> object:
    """Nested lists that read the same before and after the wire, where 1 becomes 1.0."""
    if is_dataclass(value):
        return [_plain(getattr(value, each.name)) for each in fields(value)]
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    array = np.asarray(value)
    return (array if array.dtype.kind == "U" else array.astype(float)).tolist()
