"""What a massive-MIMO radio and its agent tell each other. Channel vectors stay in the radio."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats, Ints


@dataclass(frozen=True, eq=False)
class SectorEfficiency(Columns):
    """A sector's summed spectral efficiency over recent slots, and the pair in force."""

    cell: Ints
    case: Floats  # its median, in bit/s/Hz
    cese: Floats  # its 5th percentile
    sinr_min_db: Floats
    gauss_ratio: Floats


@dataclass(frozen=True, eq=False)
class InterferenceTable(Columns):
    """Edge users with a strong interferer; each cell's worst come first."""

    cell: Ints  # the server
    user: Ints
    interferer: Ints


@dataclass(frozen=True, eq=False)
class MimoWindow:
    efficiency: SectorEfficiency
    interference: InterferenceTable

    def only(self, cell: Ints) -> Self:
        """The rows of these cells."""
        return type(self)(
            self.efficiency.take(np.isin(self.efficiency.cell, cell)),
            self.interference.take(np.isin(self.interference.cell, cell)),
        )

    @classmethod
    def merge(cls, parts: list[Self]) -> Self:
        efficiency = SectorEfficiency.concat([part.efficiency for part in parts])
        interference = InterferenceTable.concat([part.interference for part in parts])
        return cls(
            efficiency.take(efficiency.cell.argsort()),
            interference.take(interference.cell.argsort(kind="stable")),
        )


@dataclass(frozen=True, eq=False)
class Scheduling(Columns):
    """What each cell's scheduler is to use from now on."""

    cell: Ints
    sinr_min_db: Floats
    gauss_ratio: Floats
    protect: Ints  # [cell, place]: neighbours' users to steer nulls at, worst first; -1 pads
