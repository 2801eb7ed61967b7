"""A controller of your own. Try `son compare hotspots --controllers examples/edge_tilt.py`.

A cell whose edge users fare worse than its neighbours' tilts down, to hand some of them over.
It shows the interface; it does not beat the baselines.
"""

import json

import numpy as np

from son_core.kpi import neighbour_mean
from son_core.learning import Wishes


class Controller:
    def __init__(self, network, control):
        self.neighbours = network.neighbours
        # Set from the command line, as in edge_tilt.py:gain_deg=2.
        self.gain_deg = json.loads(control.options).get(control.controller, {}).get("gain_deg", 1)

    def decide(self, view):
        now = view.window.measurements
        edge_kbps = np.full(len(self.neighbours), np.nan)  # NaN: not reported
        for cells in filter(None, (view.heard, now)):
            edge_kbps[cells.cell] = cells.edge_kbps
        around_kbps = neighbour_mean(edge_kbps, self.neighbours[now.cell])
        shortfall = np.log((around_kbps + 1) / (now.edge_kbps + 1)).clip(-1, 1)
        target_deg = 15 + self.gain_deg * shortfall
        return Wishes(
            tilt_deg=now.tilt_deg + 0.3 * (target_deg - now.tilt_deg),
            power_dbm=view.rules.power_max_dbm - 3,
            reason=np.where(shortfall > 0, "Its edge lags the neighbours'", "Its edge leads"),
        )
