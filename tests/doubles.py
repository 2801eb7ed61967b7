"""A tiny network and a radio that only remembers its settings."""

from dataclasses import replace

import numpy as np

from son_core.changes import Changes, Settings
from son_core.measurements import Measurements, Window
from son_core.neighbours import find_neighbours
from son_core.network import Capabilities, Cells, Network


def row_of_sites(sites=2, profile="simulation", **columns):
    """Three-sector sites 500 m apart, at 6° and 43 dBm."""
    index = np.arange(3 * sites)
    values = {
        "site_id": [f"S{i // 3}" for i in index],
        "x_m": 500.0 * (index // 3),
        "y_m": 0.0,
        "height_m": 30.0,
        "azimuth_deg": 120.0 * (index % 3),
        "tilt_deg": 6.0,
        "power_dbm": 43.0,
        "power_max_dbm": 46.0,
        "frequency_mhz": 2000.0,
        "bandwidth_mhz": 10.0,
    }
    cells = Cells.of([f"C{i}" for i in index], **values | columns)
    neighbours = find_neighbours(cells, np.zeros((1, 2)))
    return Network("row", cells, neighbours, Capabilities(simulated=True), profile)


def window_of(network, time_s=1e9, **columns):
    cells = network.cells
    values = {"tilt_deg": cells.tilt_deg, "power_dbm": cells.power_dbm} | columns
    return Window(time_s, 1.0, replace(Measurements.missing(np.arange(len(cells))), **values))


def changes_of(cell, tilt_deg, power_dbm=43.0):
    """From `row_of_sites`'s starting settings."""
    columns = np.broadcast_arrays(np.atleast_1d(cell), tilt_deg, power_dbm, 6.0, 43.0)
    return Changes(columns[0], *(column.astype(float) for column in columns[1:]))


class ObedientRadio:
    def __init__(self, network):
        self.network = network
        self.tilt_deg = network.cells.tilt_deg.copy()
        self.power_dbm = network.cells.power_dbm.copy()
        self.commits = []
        self.time_s = 1e9

    def describe(self):
        return self.network

    def measure(self, with_reports):
        self.time_s += 1
        now = self.read_back()
        return window_of(self.network, self.time_s, tilt_deg=now.tilt_deg, power_dbm=now.power_dbm)

    def apply(self, changes):
        self.commits.append(changes)
        self.tilt_deg[changes.cell] = changes.tilt_deg
        self.power_dbm[changes.cell] = changes.power_dbm

    def read_back(self):
        return Settings(np.arange(len(self.tilt_deg)), self.tilt_deg.copy(), self.power_dbm.copy())
