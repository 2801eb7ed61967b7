"""Which cell of a new sheet is which cell of an older one, whatever they are called."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Bools, Columns, Floats, Ints, Texts
from son_core.files.places import to_degrees
from son_core.geometry import turn_deg
from son_core.network import Network

EARTH_RADIUS_M = 6_371_000.0
# A survey may correct a sheet by this much, and it is still the same antenna.
SAME_PLACE_M = 100.0
SAME_AZIMUTH_DEG = 20.0
SAME_CARRIER_MHZ = 1.0


@dataclass(frozen=True, eq=False)
class Mountings(Columns):
    """Where each cell hangs, from the Earth's centre, so that its sheet's origin does not count."""

    cell_id: Texts
    x_m: Floats
    y_m: Floats
    z_m: Floats
    azimuth_deg: Floats
    frequency_mhz: Floats

    @classmethod
    def of(cls, network: Network) -> Self:
        cells = network.cells
        x_m, y_m, z_m = cells.x_m, cells.y_m, np.zeros(len(cells))
        if np.isfinite(network.origin_lat):
            lat, lon = np.radians(to_degrees(network, x_m, y_m))
            from_axis_m, z_m = EARTH_RADIUS_M * np.cos(lat), EARTH_RADIUS_M * np.sin(lat)
            x_m, y_m = from_axis_m * np.cos(lon), from_axis_m * np.sin(lon)
        return cls(cells.cell_id, x_m, y_m, z_m, cells.azimuth_deg, cells.frequency_mhz)

    @property
    def place_m(self) -> Floats:
        return np.column_stack([self.x_m, self.y_m, self.z_m])

    def near(self, other: Self) -> Bools:
        """Row for row. An unknown place contradicts nothing, here and in `alike`."""
        return np.asarray(~(np.linalg.norm(self.place_m - other.place_m, axis=1) > SAME_PLACE_M))

    def alike(self, other: Self) -> Bools:
        turned = np.abs(turn_deg(self.azimuth_deg, other.azimuth_deg)) > SAME_AZIMUTH_DEG
        retuned = np.abs(self.frequency_mhz - other.frequency_mhz) > SAME_CARRIER_MHZ
        return self.near(other) & ~turned & ~retuned


def earlier_rows(old: Mountings, new: Mountings) -> Ints:
    """For each new cell, its row in `old`, or -1.

    A name decides. A new name stands for one that has gone, if the two are the only such cells
    with that place, azimuth and carrier.
    """
    earlier = np.full(len(new), -1)
    _, old_row, new_row = np.intersect1d(old.cell_id, new.cell_id, return_indices=True)
    earlier[new_row] = old_row
    gone = np.setdiff1d(np.flatnonzero(np.isfinite(old.x_m)), old_row)
    added = np.flatnonzero(earlier < 0)
    if len(gone) and len(added):
        was, now = _alike_pairs(old.take(gone), new.take(added))
        unique = (np.bincount(was)[was] == 1) & (np.bincount(now)[now] == 1)
        earlier[added[now[unique]]] = gone[was[unique]]
    return earlier


def _alike_pairs(old: Mountings, new: Mountings) -> tuple[Ints, Ints]:
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    old_tree, new_tree = KDTree(old.place_m), KDTree(new.place_m)
    pairs = old_tree.sparse_distance_matrix(new_tree, SAME_PLACE_M, output_type="ndarray")
    was, now = pairs["i"], pairs["j"]
    alike = old.take(was).alike(new.take(now))
    return was[alike], now[alike]
