"""The network as it truly is, beside the same network with no controller connected.

Here a `cell` is a row of the scenario, which stays the same whatever is added, renamed or removed.
"""

from dataclasses import replace
from math import nan

import numpy as np
from numpy.typing import ArrayLike

from simulator.simulator import Simulator
from son_core.changes import Settings
from son_core.columns import Floats, Ints
from son_core.files.sheet import standard_csv


class World:
    def __init__(self, simulator: Simulator, start: Settings | None) -> None:
        """`start` has a row for every cell, and replaces the scenario's settings."""
        self.simulator = simulator
        self.cells = simulator.network.cells
        self.names: list[str] = self.cells.cell_id.tolist()
        self.installed = np.ones(len(self.cells), dtype=bool)
        self.sites, self.site = np.unique(self.cells.site_id, return_inverse=True)
        simulator.reference = start = start or simulator.read_back()
        simulator.tilt_deg, simulator.power_dbm = start.tilt_deg, start.power_dbm

    @property
    def settings(self) -> Settings:
        return self.simulator.read_back()

    @property
    def untouched(self) -> Settings:
        """The starting settings, with the engineers' edits."""
        return self.simulator.reference

    def cells_by_name(self) -> dict[str, int]:
        return {self.names[cell]: cell for cell in np.flatnonzero(self.installed).tolist()}

    def neighbourhood(self, cell: ArrayLike) -> Ints:
        """These cells and their neighbours."""
        around = self.simulator.network.neighbours[np.asarray(cell)]
        return np.union1d(cell, around[around >= 0])

    def set(self, cell: ArrayLike, tilt_deg: ArrayLike = nan, power_dbm: ArrayLike = nan) -> None:
        """What the controller has brought about. NaN keeps a setting."""
        simulator = self.simulator
        simulator.tilt_deg = _with(simulator.tilt_deg, cell, tilt_deg)
        simulator.power_dbm = _with(simulator.power_dbm, cell, power_dbm)

    def edit(self, cell: ArrayLike, tilt_deg: ArrayLike = nan, power_dbm: ArrayLike = nan) -> None:
        """What an engineer sets on the equipment, and would have without a controller too."""
        self.set(cell, tilt_deg, power_dbm)
        was = self.untouched
        self.simulator.reference = Settings(
            was.cell, _with(was.tilt_deg, cell, tilt_deg), _with(was.power_dbm, cell, power_dbm)
        )

    def install(self, cell: int, installed: bool) -> None:
        self.installed = self.installed.copy()
        self.installed[cell] = installed
        self.simulator.install(self.installed)

    def sheet_csv(self) -> str:
        """The cell sheet as of now: in metres, and with beamwidths in place of pattern files."""
        now = self.settings
        cells = replace(
            self.cells,
            cell_id=np.array(self.names),
            tilt_deg=now.tilt_deg,
            power_dbm=now.power_dbm,
            antenna=np.full(len(now), ""),
        )
        network = replace(self.simulator.network, cells=cells.take(self.installed), origin_lat=nan)
        return standard_csv(network)


def _with(values: Floats, cell: ArrayLike, new: ArrayLike) -> Floats:
    """A copy, since the simulator's windows share its arrays."""
    values, rows = values.copy(), np.asarray(cell)
    values[rows] = np.where(np.isnan(new), values[rows], new)
    return values
