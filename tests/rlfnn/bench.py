"""A small network whose counters a test writes itself."""

import json
from dataclasses import replace

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.controllers import tuners
from son_core.kpi import BIN_COUNT
from son_core.learning import View
from son_core.limits import CellRules
from son_core.measurements import Measurements, Window
from son_core.messages import Control
from son_core.model_files import starting_models
from son_core.network import Capabilities

COUNT = 21
ALL = np.arange(COUNT)


def network(profile="simulation", simulated=True, **can):
    """It wraps around, so that no cell is at a rim."""
    grid = build_simulator(load_scenario("paper").changed(cells={"tilt_deg": 5}), 0, 1).network
    cells = replace(grid.cells, power_dbm=grid.cells.power_max_dbm)
    can = Capabilities(simulated=simulated, **can)
    return replace(grid, cells=cells, capabilities=can, limits_profile=profile)


def counters(seed, tilt_deg=5.0, power_dbm=46.0):
    rng = np.random.default_rng(seed)
    users, edge_se, median_se = rng.uniform([20, 0.3, 1], [60, 0.6, 2], (COUNT, 3)).T
    histogram = np.zeros((COUNT, BIN_COUNT))
    histogram[:, 12:24] = rng.integers(1, 6, (COUNT, 12))
    return Measurements(
        ALL,
        np.ones(COUNT, dtype=bool),
        np.zeros(COUNT) + tilt_deg,
        np.zeros(COUNT) + power_dbm,
        users,
        np.ones(COUNT),
        1e4 * median_se,
        1e4 * edge_se / users,
        1e4 * median_se / users,
        edge_se,
        median_se,
        histogram,
    )


def edited(measurements, cell, **values):
    columns = {name: getattr(measurements, name).copy() for name in values}
    for name, value in values.items():
        columns[name][cell] = value
    return replace(measurements, **columns)


class Bench:
    """One tuner, which holds `cell` and hears the rest."""

    def __init__(self, net=None, profile="rlfnn", version=0, seed=0, **options):
        self.network = net or network()
        control = Control(profile, seed=seed, options=json.dumps({profile: options}))
        self.tuner = tuners()[profile].load()(self.network, control)
        self.model = replace(starting_models(control, self.network)[0], version=version)
        self.rules = CellRules.of(self.network)
        self.round = 0

    def decide(self, measurements, cell=ALL, heard=ALL):
        self.round += 1
        window = Window(900.0 * self.round, 900.0, measurements.take(cell), round=self.round)
        others = measurements.take(np.setdiff1d(heard, cell)) or None
        models = {self.model.name: self.model}
        return self.tuner.decide(View(window, self.rules.take(cell), others, None, models))


def applied(wishes, before, seed, share=1.0, cell=ALL):
    """New counters, with this share of each wished move in force."""
    tilt_deg, power_dbm = before.tilt_deg.copy(), before.power_dbm.copy()
    tilt_deg[cell] += share * np.nan_to_num(wishes.tilt_deg - tilt_deg[cell])
    power_dbm[cell] += share * np.nan_to_num(wishes.power_dbm - power_dbm[cell])
    return counters(seed, tilt_deg, power_dbm)


def held(wishes):
    return np.isnan(wishes.tilt_deg) & np.isnan(wishes.power_dbm)


def learners(wishes):
    return [cell for contribution in wishes.contributions for cell in contribution.cell.tolist()]
