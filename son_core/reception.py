"""What measurement reports say of each phone's reception, and the same as maps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from son_core.columns import Columns, Floats, Ints
from son_core.measurements import Reports
from son_core.network import Cells

THERMAL_NOISE_DBM = -174.0 + 10 * np.log10(15e3)  # in one resource element
NOISE_FIGURE_DB = 9.0
RIVAL_DB = 6.0
REPORTS_PER_SQUARE = 1.0
MOST_SQUARES = 160  # along a map's longer side


@dataclass(frozen=True, eq=False)
class Reception(Columns):
    """A row per report. Interference is that of the cells which it names, fully loaded."""

    server: Ints
    rsrp_dbm: Floats
    sinr_db: Floats
    lead_db: Floats  # of the server over the summed rest of its carrier
    rivals: Ints  # on its carrier and within `RIVAL_DB`
    runner_up_dbm: Floats  # on any carrier; -inf if there is none

    @classmethod
    def of(cls, reports: Reports, cells: Cells, noise_figure_db: float = NOISE_FIGURE_DB) -> Self:
        level_dbm = np.nan_to_num(reports.rsrp_dbm, nan=-np.inf)
        best = np.arange(len(reports)), level_dbm.argmax(axis=1)
        server, rsrp_dbm = reports.cell[best], level_dbm[best]
        level_dbm[best] = -np.inf
        runner_up_dbm = level_dbm.max(axis=1, initial=-np.inf)
        level_dbm[cells.frequency_mhz[reports.cell] != cells.frequency_mhz[server, None]] = -np.inf
        rest_mw = np.exp(level_dbm * (np.log(10) / 10)).sum(axis=1)
        noise_mw = 10 ** ((THERMAL_NOISE_DBM + noise_figure_db) / 10)
        return cls(
            server,
            rsrp_dbm,
            rsrp_dbm - 10 * np.log10(rest_mw + noise_mw),
            rsrp_dbm - 10 * np.log10(rest_mw + 1e-30),
            (level_dbm >= rsrp_dbm[:, None] - RIVAL_DB).sum(axis=1),
            runner_up_dbm,
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """Squares over the ground where there are reports. Layers are [y, x], and NaN where empty."""

    x_m: Floats  # of the centres
    y_m: Floats

    @classmethod
    def over(cls, reports: Reports, cells: Cells) -> Self:
        """A few stray positions do not stretch the map."""
        places_m = np.column_stack([reports.x_m, reports.y_m])
        places_m = places_m[np.isfinite(places_m).all(axis=1)]
        bounds_m = np.column_stack([cells.x_m, cells.y_m])
        if len(places_m):
            bounds_m = np.vstack([bounds_m, np.quantile(places_m, [0.001, 0.999], axis=0)])
        low_m, size_m = bounds_m.min(axis=0), np.ptp(bounds_m, axis=0) + 1.0
        step_m = np.sqrt(size_m.prod() * REPORTS_PER_SQUARE / max(len(places_m), 1))
        step_m = max(step_m, size_m.max() / MOST_SQUARES)
        x_m, y_m = (low_m[i] + step_m * np.arange(-1, size_m[i] // step_m + 3) for i in (0, 1))
        return cls(x_m, y_m)

    def total(self, reports: Reports, values: Floats) -> Floats:
        square, inside = self._squares(reports)
        sums = np.bincount(square[inside], values[inside], len(self.x_m) * len(self.y_m))
        return np.where(sums == 0, np.nan, sums).reshape(len(self.y_m), -1)

    def mean(self, reports: Reports, values: Floats) -> Floats:
        """Each square borrows a little from the eight around it, which closes small gaps."""
        total, weight = (
            _blurred(self.total(reports, each))
            for each in (values * reports.weight, reports.weight)
        )
        return np.asarray(total / np.where(weight > 0.12, weight, np.nan))

    def commonest(self, reports: Reports, labels: Ints) -> Floats:
        square, inside = self._squares(reports)
        width = labels.max(initial=0) + 1
        pairs, counts = np.unique((square * width + labels)[inside], return_counts=True)
        square, label = np.divmod(pairs[counts.argsort(kind="stable")], width)
        layer = np.full(len(self.x_m) * len(self.y_m), np.nan)
        layer[square] = label  # the last, which is the commonest, stays
        return layer.reshape(len(self.y_m), -1)

    def _squares(self, reports: Reports) -> tuple[Ints, Ints]:
        """Each report's square, and the reports that have one."""
        step_m = self.x_m[1] - self.x_m[0]
        column = np.rint((reports.x_m - self.x_m[0]) / step_m)
        row = np.rint((reports.y_m - self.y_m[0]) / step_m)
        inside = (column >= 0) & (column < len(self.x_m)) & (row >= 0) & (row < len(self.y_m))
        square = np.where(inside, row * len(self.x_m) + column, 0).astype(np.int64)
        return square, np.flatnonzero(inside)


def _blurred(layer: Floats) -> Floats:
    padded = np.pad(np.nan_to_num(layer), 1)
    rows = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
    return np.asarray((rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 4)
