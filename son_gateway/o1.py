"""The O1 adapter: settings over NETCONF, counters and reports from folders. Either may be off."""

import time
from dataclasses import replace

import numpy as np

from son_core.changes import Changes
from son_core.network import Cells
from son_gateway.equipment import Equipment, Reading
from son_gateway.live import Clock, LiveAdapter, LiveOptions
from son_gateway.names import read_names
from son_gateway.netconf.fleet import Fleet
from son_gateway.netconf.options import NetconfOptions
from son_gateway.options import Setup


class O1Options(LiveOptions):
    netconf: NetconfOptions | None = None


class SheetOnly:
    """Without NETCONF the network is only watched, and its settings are the sheet's."""

    def __init__(self, cells: Cells) -> None:
        cell = np.arange(len(cells))
        self._reading = Reading(cell, cells.tilt_deg, cells.power_dbm, cell >= 0)

    def read(self) -> Reading:
        return self._reading

    def apply(self, changes: Changes) -> dict[int, str]:
        return dict.fromkeys(changes.cell.tolist(), "the gateway has no NETCONF settings")

    def close(self) -> None:
        """There is nothing to let go of."""


def create(setup: Setup, clock: Clock = time.time) -> LiveAdapter:
    options = setup.options(O1Options)
    netconf = options.netconf
    if netconf:
        can_set = bool(netconf.tilt), bool(netconf.power)
        network = options.network(*can_set, netconf.settle_s, setup.state_dir)
    else:
        network = options.network(False, False, 0.0, setup.state_dir)
    names = read_names(network.cells, options.names)
    equipment: Equipment = SheetOnly(network.cells)
    if netconf:
        equipment = fleet = Fleet(netconf, network.cells, names)
        if netconf.relations:
            network = replace(network, neighbours=fleet.neighbours(network))
    return LiveAdapter(network, names, equipment, options, setup.state_dir, clock)


def over(equipment: Equipment, setup: Setup, clock: Clock, settle_s: float) -> LiveAdapter:
    """The same adapter on other equipment than NETCONF nodes, such as a rehearsal's."""
    options = setup.options(LiveOptions)
    network = options.network(True, True, settle_s, setup.state_dir)
    names = read_names(network.cells, options.names)
    return LiveAdapter(network, names, equipment, options, setup.state_dir, clock)
