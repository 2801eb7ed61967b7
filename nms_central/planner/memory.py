"""All that the planner carries from one window to the next, and its stored form."""

import io
import zipfile
from dataclasses import dataclass, fields, replace
from typing import Any, Self, get_type_hints

import numpy as np

from nms_central.planner.calibration import Fit
from nms_central.planner.pairs import Pairs
from son_core.columns import Bools, Columns, Floats, Ints, Texts
from son_core.errors import InputError
from son_core.geometry import turn_deg
from son_core.measurements import CELLS_PER_REPORT, Reports
from son_core.network import Cells

FORMAT_VERSION = 1
MAX_WINDOWS = 24
REPORTS_PER_CELL, MAX_REPORTS = 2000, 1_000_000
# A cell whose x, y, height, azimuth, mechanical tilt or frequency moves further is a new cell.
SAME_MOUNTING = np.array([15.0, 15.0, 1.0, 2.0, 0.2, 1.0])


@dataclass(frozen=True, eq=False)
class History(Reports):
    """Remembered reports."""

    age: Ints  # a row of `Windows`
    place: Ints  # the same for reports that came from one user, window after window
    half: Bools  # plans fitted to one half are judged on the other


@dataclass(frozen=True, eq=False)
class Windows(Columns):
    """The remembered windows, newest first."""

    digest: Texts  # of the reports, so that none is counted twice
    settings: Floats  # [window, cell, (tilt, power)]; NaN for a cell that was not known


@dataclass(frozen=True, eq=False)
class Records(Columns):
    """A row per cell. Settings are [cell, (tilt, power)], and NaN where there are none."""

    cell_id: Texts
    mounting: Floats  # in the order of `SAME_MOUNTING`
    first: Floats  # the settings first seen, which no plan may fall behind
    goal: Floats  # where an accepted plan is taking the cell, step by step
    home: Floats  # its settings before it began to cover for an outage
    off_air: Bools
    calm: Ints  # windows since a cell nearby came or went


@dataclass(frozen=True, eq=False)
class Memory:
    records: Records
    fit: Fit
    windows: Windows
    history: History
    pairs: Pairs

    @classmethod
    def blank(cls, cells: Cells) -> Self:
        count = len(cells)
        unset = np.full((count, 2), np.nan)
        zeros = np.zeros(count, dtype=np.int64)
        one, wide = np.empty(0), np.empty((0, CELLS_PER_REPORT))
        whole = one.astype(np.int64)
        return cls(
            Records(cells.cell_id, _mounting(cells), unset, unset, unset, zeros > 0, zeros),
            Fit.prior(count),
            Windows(one.astype(str), np.empty((0, count, 2))),
            History(one, one, one, wide.astype(np.int64), wide, whole, whole, whole > 0),
            Pairs.none(),
        )

    def aligned(self, cells: Cells) -> Self:
        """The same knowledge for a sheet that may have gained, lost, moved or reordered cells."""
        mounting, known = _mounting(cells), self.records
        if np.array_equal(known.cell_id, cells.cell_id) and (known.mounting == mounting).all():
            return self
        blank = self.blank(cells)
        _, old, new = np.intersect1d(known.cell_id, cells.cell_id, return_indices=True)
        if not len(old):
            return blank
        moved = mounting[new] - known.mounting[old]
        # A sheet in degrees gets its origin from its cells, so the origin moves with them.
        shift_m = np.median(moved[:, :2], axis=0)
        moved[:, :2] -= shift_m
        moved[:, 3] = turn_deg(known.mounting[old, 3], mounting[new, 3])
        same = (np.abs(moved) <= SAME_MOUNTING).all(axis=1)
        old, new = old[same], new[same]
        source = len(known) + np.arange(len(cells))  # rows of the known, then of the blank
        source[new] = old
        target = np.full(len(known) + 1, -1)  # the extra entry keeps padding as it is
        target[old] = new

        records = Records.concat([known, blank.records]).take(source)
        unknown = np.full((len(self.windows), len(cells), 2), np.nan)
        settings = np.concatenate([self.windows.settings, unknown], axis=1)[:, source]
        history = replace(
            self.history,
            x_m=self.history.x_m + shift_m[0],
            y_m=self.history.y_m + shift_m[1],
            cell=target[self.history.cell],
        )
        pairs = replace(self.pairs, cell=target[self.pairs.cell])
        return type(self)(
            replace(records, mounting=mounting),
            Fit.concat([self.fit, blank.fit]).take(source),
            replace(self.windows, settings=settings),
            history.take(history.cell[:, 0] >= 0),
            pairs.take(pairs.cell >= 0),
        )

    def trimmed(self) -> Self:
        """Forget the oldest reports beyond the limits. A window that does not fit is thinned."""
        age = self.history.age
        room = min(REPORTS_PER_CELL * len(self.records), MAX_REPORTS)
        size = np.bincount(age, minlength=1)
        share = ((room - size.cumsum() + size) / np.maximum(size, 1)).clip(0.0, 1.0)
        share[MAX_WINDOWS:] = 0.0
        history = self.history.take(np.random.default_rng(0).random(len(age)) < share[age])
        windows = self.windows.take(np.arange(min(len(self.windows), MAX_WINDOWS)))
        return replace(self, history=history, windows=windows)

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays, named `table.column`."""
        arrays: dict[str, Any] = {
            f"{name}.{column}": values
            for name, table in vars(self).items()
            for column, values in vars(table).items()
        }
        for name, dtype in (("history.cell", np.int32), ("history.rsrp_dbm", np.float32)):
            arrays[name] = arrays[name].astype(dtype)
        buffer = io.BytesIO()
        np.savez(buffer, version=FORMAT_VERSION, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> Self:
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as archive:
                version = int(archive["version"])
                if version == FORMAT_VERSION:
                    tables = get_type_hints(cls).items()
                    return cls(*(_table(archive, name, table) for name, table in tables))._checked()
        except (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{source}: the planner's state is damaged ({error}). "
                "Restore it, or remove it to start afresh."
            ) from error
        raise InputError(
            f"{source}: the planner's state has format {version}, and this release reads "
            f"format {FORMAT_VERSION}. Upgrade son-controller."
        )

    def _checked(self) -> Self:
        """Compiled loops trust their indices, so a stored one must be in range."""
        count, history = len(self.records), self.history
        for index, low, high in (
            (history.cell, -1, count),
            (history.age, 0, len(self.windows)),
            (self.pairs.cell, 0, count),
        ):
            if ((index < low) | (index >= high)).any():
                raise ValueError("an index is out of range")
        if self.fit.corrections.shape != Fit.prior(count).corrections.shape:
            raise ValueError("the beams do not match the cells")
        return self


def _table(archive: Any, name: str, table: Any) -> Any:
    columns = [archive[f"{name}.{column.name}"] for column in fields(table)]
    if len({len(column) for column in columns}) != 1:
        raise ValueError(f"the columns of {name} differ in length")
    widest = {"i": np.int64, "f": np.float64}
    return table(*(c.astype(widest.get(c.dtype.kind, c.dtype), copy=False) for c in columns))


def _mounting(cells: Cells) -> Floats:
    place = (cells.x_m, cells.y_m, cells.height_m)
    return np.column_stack([*place, cells.azimuth_deg, cells.mech_tilt_deg, cells.frequency_mhz])
