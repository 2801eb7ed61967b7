"""Which stored network, and which of its cells, a radio's description stands for.

Modes, locks and changes belong to equipment, not to names. So another network never inherits
them, and a renamed cell keeps them.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select

from nms_central.store import schema
from nms_central.store.database import plain
from nms_central.store.slots import Slots
from nms_central.workflow.policy import CellPolicy
from son_core.columns import Ints
from son_core.identity import Mountings, earlier_rows
from son_core.network import Network

REAL = "real"
SAME_NETWORK_SHARE = 0.5  # of the smaller one's cells must be in both, at the same places
MOUNTING = [column.name for column in fields(Mountings)]


@dataclass(frozen=True, eq=False)
class Claim:
    slots: Slots
    doubts: dict[int, str]  # cells of a known real network that are not quite as they were
    altered: Ints  # those of them that are new to the air, or radiate otherwise


def claim(connection: Connection, network: Network) -> Claim:
    """Find the network, or add it, and give a slot to each cell that is new to it."""
    now = Mountings.of(network)
    id_ = _find(connection, network, now)
    old = _mountings(connection, id_)
    earlier = earlier_rows(old, now)
    added, known = np.flatnonzero(earlier < 0), np.flatnonzero(earlier >= 0)
    slot = earlier.copy()
    slot[added] = len(old) + np.arange(len(added))
    slots, was = Slots(network, id_, slot), old.take(earlier[known])

    renamed = was.cell_id != now.cell_id[known]
    for old_id, new_id in zip(was.cell_id[renamed], now.cell_id[known[renamed]], strict=True):
        for table in schema.cells, schema.changes, schema.alarms:
            own = table.update().filter_by(network=id_, cell_id=str(old_id))
            connection.execute(own.values(cell_id=str(new_id)))
    slots.save_policy(connection, CellPolicy.of(network), added)
    _save_mountings(connection, id_, now)

    if network.capabilities.simulated or not len(old):
        return Claim(slots, {}, added[:0])
    moved = known[~was.alike(now.take(known))]
    doubts = dict.fromkeys(added.tolist(), "It is new to the network.")
    doubts |= dict.fromkeys(moved.tolist(), "Its place, azimuth or carrier has changed.")
    for cell, old_id in zip(known[renamed].tolist(), was.cell_id[renamed].tolist(), strict=True):
        doubts[cell] = f"It is taken to be {old_id}, renamed, and keeps its rules and changes."
    return Claim(slots, doubts, np.union1d(added, moved))


def _find(connection: Connection, network: Network, now: Mountings) -> int:
    networks = schema.networks
    ids = {row.name: int(row.id) for row in connection.execute(select(networks))}
    if network.capabilities.simulated:
        name = f"simulated/{network.name}"
    else:
        shares = {
            name: _share_in_both(_mountings(connection, id_), now)
            for name, id_ in ids.items()
            if name.partition("/")[0] == REAL
        }
        name = max(shares, key=shares.__getitem__, default=REAL)
        if shares and shares[name] < SAME_NETWORK_SHARE:
            name = f"{REAL}/{len(shares) + 1}"
    if name in ids:
        return ids[name]
    added = networks.insert().values(name=name).returning(networks.c.id)
    return int(connection.execute(added).scalar_one())


def _share_in_both(old: Mountings, now: Mountings) -> float:
    earlier = earlier_rows(old, now)
    in_both = old.take(earlier[earlier >= 0]).near(now.take(earlier >= 0))
    return int(in_both.sum()) / max(min(len(old), len(now)), 1)


def _mountings(connection: Connection, network: int) -> Mountings:
    """A row for each slot."""
    own = select(*(schema.cells.c[name] for name in MOUNTING)).filter_by(network=network)
    rows = connection.execute(own.order_by(schema.cells.c.slot)).all()
    figures = np.array([row[1:] for row in rows], dtype=float).reshape(len(rows), len(MOUNTING) - 1)
    return Mountings(np.array([row.cell_id for row in rows], dtype=str), *figures.T)


def _save_mountings(connection: Connection, network: int, now: Mountings) -> None:
    names = ["named", *MOUNTING[1:]]
    values = zip(*(plain(column) for column in vars(now).values()), strict=True)
    rows: list[dict[str, Any]] = [dict(zip(names, row, strict=True)) for row in values]
    own = schema.cells.update().filter_by(network=network, cell_id=bindparam("named"))
    connection.execute(own, rows)
