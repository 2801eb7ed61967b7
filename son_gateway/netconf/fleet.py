"""All the nodes of a network, spoken to side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from son_core.adapter import AdapterError
from son_core.changes import Changes
from son_core.columns import Ints
from son_core.errors import InputError
from son_core.neighbours import neighbour_table
from son_core.network import Cells, Network
from son_gateway.complaints import Complaints
from son_gateway.equipment import Reading
from son_gateway.names import Names
from son_gateway.netconf import relations
from son_gateway.netconf.node import Model, NodeCells
from son_gateway.netconf.options import NetconfOptions, Node
from son_gateway.netconf.paths import subtree_filter
from son_gateway.netconf.session import Session

NODES_AT_ONCE = 64

ResultT = TypeVar("ResultT")


class Fleet:
    """A node that cannot be reached holds up no other. Its cells' settings are unknown."""

    def __init__(self, options: NetconfOptions, cells: Cells, names: Names) -> None:
        model = Model.of(options, names)
        self._names = names
        self._nodes = [
            NodeCells(Session(node, options), model, cell, cells, names)
            for node, cell in zip(options.nodes, _share_out(options.nodes, cells), strict=True)
        ]
        self._threads = ThreadPoolExecutor(NODES_AT_ONCE)
        self._complaints = Complaints()

    def read(self) -> Reading:
        count = len(self._names)
        tilt_deg, power_dbm = np.full((2, count), np.nan)
        on_air = np.ones(count, dtype=bool)
        for part in self._each(self._nodes, NodeCells.read):
            tilt_deg[part.cell], power_dbm[part.cell] = part.tilt_deg, part.power_dbm
            on_air[part.cell] = part.on_air
        return Reading(np.arange(count), tilt_deg, power_dbm, on_air)

    def apply(self, changes: Changes) -> dict[int, str]:
        """A node that drops out may have applied its changes, so they are not refused."""
        own = {node: changes.take(np.isin(changes.cell, node.cell)) for node in self._nodes}
        busy = [node for node in self._nodes if len(own[node])]
        answers = self._each(busy, lambda node: node.apply(own[node]))
        return {cell: reason for refused in answers for cell, reason in refused.items()}

    def neighbours(self, network: Network) -> Ints:
        """Relations within a carrier. A cell that has none keeps its neighbours by geometry."""
        replies = self._each(
            self._nodes, lambda node: node.session.read(subtree_filter(relations.PATHS))
        )
        stated = np.array(relations.related_cells(replies, self._names), np.int64).reshape(-1, 2)
        frequency_mhz = network.cells.frequency_mhz[stated]
        stated = stated[frequency_mhz[:, 0] == frequency_mhz[:, 1]]
        cell, place = np.nonzero(network.neighbours >= 0)
        nearby = np.column_stack([cell, network.neighbours[cell, place]])
        pairs = np.concatenate([stated, nearby[~np.isin(cell, stated[:, 0])]])
        return neighbour_table(pairs, len(self._names))

    def close(self) -> None:
        self._each(self._nodes, lambda node: node.session.close())
        self._threads.shutdown()

    def _each(self, nodes: list[NodeCells], act: Callable[[NodeCells], ResultT]) -> list[ResultT]:
        results = []
        for node, future in [(node, self._threads.submit(act, node)) for node in nodes]:
            fault = ""
            try:
                results.append(future.result())
            except AdapterError as error:
                fault = str(error)
            self._complaints.report(f"connection to {node.session.name}", fault)
        return results


def _share_out(nodes: tuple[Node, ...], cells: Cells) -> list[Ints]:
    """The cells of each node."""
    owner = np.full(len(cells), -1)
    for number, node in sorted(enumerate(nodes), key=lambda pair: not pair[1].sites):
        place = f"netconf.nodes[{number + 1}].sites"
        if unknown := set(node.sites).difference(cells.site_id.tolist()):
            raise InputError(f"{place}: the sheet has no site {min(unknown)}")
        own = np.isin(cells.site_id, node.sites) if node.sites else owner < 0
        if not own.any() or (owner[own] >= 0).any():
            raise InputError(f"{place}: each node needs sites that no other node has")
        owner[own] = number
    if (owner < 0).any():
        raise InputError(f"netconf.nodes: no node has site {cells.site_id[owner.argmin()]}")
    return [np.flatnonzero(owner == number) for number in range(len(nodes))]
