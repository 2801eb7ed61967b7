"""Small worlds with users where a test wants them, and a slow reference for any world."""

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import Scenario, load_scenario
from simulator.users import Users
from son_core.changes import Changes
from son_core.network import Cells, Network


def measured(scenario="paper", seed=0, rounds=10, **changes):
    """A simulator after its first round."""
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    simulator = build_simulator(scenario.changed(**changes), seed, rounds)
    simulator.measure()
    return simulator


def sheet_of(count=1, **columns):
    """A scenario of these cells, in the open and without shadowing."""
    usual = {
        "x_m": 0,
        "y_m": 0,
        "height_m": 30,
        "azimuth_deg": 0,
        "tilt_deg": 6,
        "power_dbm": 46,
        "frequency_mhz": 2000,
        "bandwidth_mhz": 10,
    }
    cells = Cells.of([f"C{row}" for row in range(count)], **usual | columns)
    scenario = Scenario().on_network(Network("cells", cells, np.full((count, 1), -1)))
    return scenario.changed(
        propagation={"model": "tr36814", "shadowing_db": 0}, users={"indoor_share": 0}
    )


def along(bearing_deg, distance_m):
    bearing, distance_m = np.broadcast_arrays(np.radians(bearing_deg), distance_m)
    return Users.outdoors(distance_m * np.sin(bearing), distance_m * np.cos(bearing))


def antenna_gain_dbi(simulator, users, tilt_deg):
    """Of a lone 46 dBm, 10 MHz cell at the origin, with the path loss taken out."""
    loss_db = 128.1 + 37.6 * np.log10(np.hypot(users.x_m, users.y_m) / 1000)
    return simulator.probe(users, tilt_deg, 46.0).rsrp_dbm - 46 + 10 * np.log10(600) + loss_db


def set_all(simulator, tilt_deg, power_dbm):
    old = simulator.read_back()
    new = (np.broadcast_to(value, len(old)).astype(float) for value in (tilt_deg, power_dbm))
    return simulator.apply(Changes(old.cell, *new, old.tilt_deg, old.power_dbm))


def reference_power_dbm(simulator, tilt_deg, power_dbm):
    """[cell, user] of the whole carrier, by TR 36.814, with every link and in double precision."""
    cells, users = simulator.network.cells, simulator.users
    site = np.unique(cells.site_id, return_inverse=True)[1]
    images = simulator.network.wrap_m @ [1, 1j]
    offsets = (users.x_m + 1j * users.y_m) - (cells.x_m + 1j * cells.y_m)[:, None]
    offsets = offsets - images[:, None, None]
    offset = np.take_along_axis(offsets, abs(offsets).argmin(axis=0)[None], axis=0)[0]
    across_deg = (90 - np.angle(offset, deg=True) - cells.azimuth_deg[:, None] + 180) % 360 - 180
    down_deg = np.degrees(np.arctan((cells.height_m[:, None] - 1.5) / abs(offset)))
    vertical_db = np.minimum(12 * ((down_deg - tilt_deg[:, None]) / 10) ** 2, 20)
    gain_dbi = 14 - np.minimum(np.minimum(12 * (across_deg / 70) ** 2, 25) + vertical_db, 25)
    loss_db = 128.1 + 37.6 * np.log10(abs(offset) / 1000) + 20
    loss_db += 21 * np.log10(cells.frequency_mhz[:, None] / 2000)
    loss_db += 8 * simulator.channel.shadowing.normal(site, users.x_m, users.y_m)
    own = cells.frequency_mhz[:, None] == np.unique(cells.frequency_mhz)[users.carrier]
    return np.where(own & simulator.on_air[:, None], power_dbm[:, None] + gain_dbi - loss_db, -400)


def reference_service(received_dbm, load=1.0):
    """Servers, SINR in dB and round-robin kbit/s."""
    received_mw, server = 10 ** (received_dbm / 10), received_dbm.argmax(axis=0)
    serving = np.arange(len(received_mw))[:, None] == server
    others_mw = (received_mw * np.reshape(load, (-1, 1)) * ~serving).sum(axis=0)
    sinr = received_mw.max(axis=0) / (others_mw + 10 ** ((-174 + 9) / 10) * 9e6)
    se = np.where(sinr < 0.1, 0, np.minimum(0.6 * np.log2(1 + sinr), 4.4))
    sharers = np.maximum((serving & (se > 0)).sum(axis=1), 1)
    return server, 10 * np.log10(sinr), 9000 * se / sharers[server]
