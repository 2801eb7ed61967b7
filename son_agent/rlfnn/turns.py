"""Neighbours take turns, so that each can tell what its own change did."""

from itertools import count

import numpy as np

from son_core.columns import Ints
from son_core.measurements import Window
from son_core.network import Network

# A cycle starts with a round in which nobody moves. Then each team has a round to make its
# changes and one to undo the harmful ones.
QUIET, FIRST_TURN = 0, 1


class Turns:
    """Every agent works out the same turns from the network alone."""

    def __init__(self, network: Network) -> None:
        self.phase_of_cell = FIRST_TURN + 2 * _teams(network)
        self._cycle = int(self.phase_of_cell.max()) + 2

    def phase(self, window: Window) -> int:
        return window.round % self._cycle


def _teams(network: Network) -> Ints:
    """Colour the tilt motors so that no two neighbours match."""
    motor = np.append(network.motor, -1)
    around: dict[int, set[int]] = {own: set() for own in network.motor.tolist()}
    for own, others in zip(network.motor.tolist(), motor[network.neighbours].tolist(), strict=True):
        around[own].update(others)
    team: dict[int, int] = {}
    for own, others in around.items():
        taken = {team.get(other) for other in others}
        team[own] = next(free for free in count() if free not in taken)
    return np.array([team[own] for own in network.motor.tolist()])
