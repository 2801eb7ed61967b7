"""What a massive-MIMO radio and its agent tell each other. Channel vectors stay in the radio."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats, Ints

PROTECTED_PER_CELL = 64


@dataclass(frozen=True, eq=False)
class SectorEfficiency(Columns):
    """A sector's summed spectral efficiency over recent slots, and the pair in force."""

    cell: Ints
    case: Floats  # its median, in bit/s/Hz
    cese: Floats  # its 5th percentile
    sinr_min_db: Floats  # NaN under a scheduler that has no such pair
    gauss_ratio: Floats
    users: Floats  # with data to send
    user_sinr_db: Floats  # their mean SINR if each were served alone
    worst_sinr_db: Floats  # the lowest of those


@dataclass(frozen=True, eq=False)
class InterferenceTable(Columns):
    """Edge users with a strong interferer; each cell's worst come first."""

    cell: Ints  # the server
    user: Ints
    interferer: Ints
    sinr_db: Floats  # the user's long-run SINR before beamforming

    def among(self, neighbours: Ints) -> Self:
        """The rows whose server and interferer are neighbours: X2 carries no others."""
        return self.take((neighbours[self.interferer] == self.cell[:, None]).any(axis=1))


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
    sinr_min_db: Floats  # NaN leaves the pair as it is
    gauss_ratio: Floats
    protect: Ints  # [cell, PROTECTED_PER_CELL]: users to steer nulls at, worst first; -1 pads


def users_to_protect(table: InterferenceTable, cell: Ints, delta: float) -> Ints:
    """`Scheduling.protect` for `cell`, in rising order: the worst share δ of each neighbour's list.

    The order of the table's rows does not matter.
    """
    table = table.take(np.isin(table.interferer, cell))
    table = table.take(np.lexsort((table.user, table.sinr_db, table.cell, table.interferer)))
    pair = table.interferer * (table.cell.max(initial=0) + 1) + table.cell
    first, last = pair.searchsorted(pair), pair.searchsorted(pair, side="right")
    table = table.take(np.arange(len(table)) - first < delta * (last - first))
    table = table.take(np.lexsort((table.user, table.sinr_db, table.interferer)))
    place = np.arange(len(table)) - table.interferer.searchsorted(table.interferer)
    protect = np.full((len(cell), PROTECTED_PER_CELL), -1, dtype=np.int64)
    fits = place < PROTECTED_PER_CELL
    protect[cell.searchsorted(table.interferer[fits]), place[fits]] = table.user[fits]
    return protect
