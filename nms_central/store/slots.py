"""A network's place in the database. Its rows may change with the sheet, but slots never do."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from nms_central.store import schema
from nms_central.store.database import plain, upsert
from nms_central.workflow.policy import CellPolicy
from son_core.columns import Ints
from son_core.network import Network


@dataclass(frozen=True, eq=False)
class Slots:
    network: Network
    id: int
    slot: Ints  # of each cell

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {cell_id: row for row, cell_id in enumerate(self.network.cells.cell_id.tolist())}

    def rows_at(self, slot: Ints) -> Ints:
        """The rows of the cells in these slots; -1 for one that has left the network."""
        row = np.full(max(slot.max(initial=0), self.slot.max()) + 1, -1)
        row[self.slot] = np.arange(len(self.slot))
        return row[slot]

    def spread(self, slot: Ints, values: NDArray[Any], default: NDArray[Any]) -> NDArray[Any]:
        """Values that were stored by slot, in the network's present rows."""
        row, result = self.rows_at(slot), default.copy()
        result[row[row >= 0]] = values[row >= 0]
        return result

    def save_policy(self, connection: Connection, policy: CellPolicy, cell: Ints) -> None:
        columns = vars(policy) | {"cell_id": self.network.cells.cell_id, "slot": self.slot}
        rows = {name: plain(column[cell]) for name, column in columns.items()}
        upsert(connection, schema.cells, {"network": [self.id] * len(cell), **rows})

    def load_policy(self, connection: Connection) -> CellPolicy:
        stored = select(schema.cells).filter_by(network=self.id).order_by(schema.cells.c.slot)
        rows = connection.execute(stored).all()
        kinds = {"cluster": str, "locked": bool, "needs_visit": bool, "on_hold": bool}
        columns: dict[str, Any] = {
            name: np.array([getattr(row, name) for row in rows], kinds.get(name, float))[self.slot]
            for name in (column.name for column in fields(CellPolicy))
        }
        columns["held_until_s"] = np.nan_to_num(columns["held_until_s"], nan=-inf)
        return CellPolicy(**columns)
