"""Which agents are alive, and which cells each of them holds."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

import numpy as np

from son_core.columns import Ints
from son_core.messages import Heartbeat, Holders, Peer
from son_core.network import Network
from son_core.node import LEASE_S

SETTLE_S = 1.5  # agents start in bursts, so cells are shared out when the burst is over
EXPECTED_PATIENCE_S = 30.0


@dataclass
class Member:
    address: str
    pinned: tuple[str, ...]
    sent_s: float  # its last heartbeat, on its own clock
    seen_s: float  # and on ours


class Roster:
    def __init__(self, expected: int = 0) -> None:
        """With `expected`, the first leases wait for that many agents, and no longer."""
        self._expected = expected
        self.members: dict[str, Member] = {}
        self.holders = Holders.nobody(0)
        self.share_out_s = inf  # when the cells are next due to be shared out

    def hear(self, name: str, heartbeat: Heartbeat, now_s: float) -> None:
        known = self.members.get(name)
        self.members[name] = Member(heartbeat.address, heartbeat.pinned, heartbeat.sent_s, now_s)
        if known and (known.address, known.pinned) == (heartbeat.address, heartbeat.pinned):
            return
        if self.holders.agents:
            self.share_out_s = min(self.share_out_s, now_s + SETTLE_S)
        elif not self._expected:
            self.share_out_s = now_s + SETTLE_S
        else:
            all_here = len(self.members) >= self._expected
            self.share_out_s = now_s if all_here else now_s + EXPECTED_PATIENCE_S

    def expire(self, now_s: float) -> list[str]:
        """Drop the agents whose lease has run out, and name them."""
        lost = [name for name, member in self.members.items() if now_s > member.seen_s + LEASE_S]
        for name in lost:
            del self.members[name]
            self.share_out_s = now_s
        return lost

    def excuse(self, duration_s: float) -> None:
        """The NMS itself stood still for this long, which is not the agents' fault."""
        for member in self.members.values():
            member.seen_s += duration_s

    def start_over(self, cell_count: int) -> None:
        """A network with other cells: nobody holds any."""
        self.share_out_s = -inf if self.holders.agents else self.share_out_s
        self.holders = Holders.nobody(cell_count, self.holders.epoch)

    def share_out(self, network: Network, above_epoch: int) -> None:
        old = self.holders
        before = np.array([*old.agents, ""])[old.holder]
        after = np.array(assign(network, self.members, before.tolist()))
        epoch = max(old.epoch, above_epoch) + 1
        agents = tuple(sorted(set(after.tolist()) - {""}))
        holder = np.where(after == "", -1, np.searchsorted(agents, after))
        self.holders = Holders(
            epoch, agents, holder, np.where(after != before, epoch, old.cell_epoch)
        )
        self.share_out_s = inf

    def cells_of(self, name: str) -> Ints:
        cell = np.arange(len(self.holders.holder))
        return cell[self.holders.allow(name, self.holders.epoch, cell)]

    def peers_of(self, name: str, network: Network) -> tuple[Peer, ...]:
        own = self.cells_of(name)
        around = network.neighbours[own]
        holder = np.where(around >= 0, self.holders.holder[around], -1)
        peers = []
        for index in np.unique(holder[holder >= 0]):
            peer, theirs = self.holders.agents[index], holder == index
            if peer != name and (member := self.members.get(peer)):
                wants = own[theirs.any(axis=1)]
                peers.append(Peer(peer, member.address, np.unique(around[theirs]), wants))
        return tuple(peers)


def assign(network: Network, members: Mapping[str, Member], before: list[str]) -> list[str]:
    """A holder for each cell, or "". Shares are even and compact, and few cells change hands.

    Cells on one motor stay together. An agent that pins cells gets those and no others.
    """
    motors: dict[int, list[int]] = {}
    for cell in _along_the_ground(network).tolist():
        motors.setdefault(int(network.motor[cell]), []).append(cell)
    pins = {cell_id: name for name in sorted(members) for cell_id in members[name].pinned}
    holder = [""] * len(before)
    free = []
    for cells in motors.values():
        if pinned_by := [pins[id_] for id_ in network.cells.cell_id[cells] if id_ in pins]:
            for cell in cells:
                holder[cell] = pinned_by[0]
        else:
            free.append(cells)

    # The larger shares go to those who hold most already.
    held = Counter(before)
    names = sorted((n for n in members if not members[n].pinned), key=lambda n: (-held[n], n))
    if not names:
        return holder
    share, extra = divmod(len(free), len(names))
    room = {name: share + (index < extra) for index, name in enumerate(names)}
    homeless = []
    for cells in free:
        if room.get(name := before[cells[0]]):
            room[name] -= 1
            for cell in cells:
                holder[cell] = name
        else:
            homeless.append(cells)
    places = (name for name in names for _ in range(room[name]))
    for cells, name in zip(homeless, places, strict=True):
        for cell in cells:
            holder[cell] = name
    return holder


def _along_the_ground(network: Network) -> Ints:
    """Cells in Z-order, so that any run of them lies close together."""
    cells = network.cells
    code = np.zeros(len(cells), dtype=np.int64)
    for axis, position_m in enumerate((cells.x_m, cells.y_m)):
        grid = ((position_m - position_m.min()) / (np.ptp(position_m) + 1.0) * 2**16).astype(int)
        for bit in range(16):
            code |= ((grid >> bit) & 1) << (2 * bit + axis)
    return code.argsort(kind="stable")
