"""Tables held as one array per column, so that code works on many cells at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Texts = NDArray[np.str_]


def among(values: Ints, rising: Ints) -> Bools:
    """`np.isin` for a sorted list that is not empty, at a tenth of its cost on small arrays."""
    return np.asarray(rising.take(rising.searchsorted(values), mode="clip") == values)


@dataclass(frozen=True, eq=False)
class Columns:
    """Base of a dataclass whose fields are arrays of the same length.

    Tables are shared between services in one process, so never write into their arrays.
    """

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def take(self, rows: Ints | Bools) -> Self:
        """The chosen rows."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    @classmethod
    def concat(cls, tables: Sequence[Self]) -> Self:
        """The rows of one or more tables, one table after another."""
        if len(tables) == 1:
            return tables[0]
        columns = zip(*(vars(table).values() for table in tables), strict=True)
        return cls(*(np.concatenate(parts) for parts in columns))

    def rows(self) -> list[dict[str, Any]]:
        """One dictionary of plain Python values per row."""
        columns = vars(self)
        values = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in values]
