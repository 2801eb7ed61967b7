"""Maps of SINR, signal and server."""

from dataclasses import dataclass, replace

import numpy as np

from simulator.simulator import Simulator
from simulator.users import Users
from son_core.columns import Floats, Ints
from son_core.errors import InputError


@dataclass(frozen=True, eq=False)
class CoverageMap:
    """Values are [y, x], at street level: NaN and -1 where gain maps have no pixel."""

    x_m: Floats
    y_m: Floats
    sinr_db: Floats
    rsrp_dbm: Floats
    server: Ints


def coverage_map(
    simulator: Simulator,
    tilt_deg: Floats | float,
    power_dbm: Floats | float,
    pixels: int = 160,
    carrier: int = 0,
) -> CoverageMap:
    """One carrier over the ground of this round's users, behind their median wall.

    `pixels` counts the longer side.
    """
    users, cells = simulator.users, simulator.network.cells
    if not 0 <= carrier <= simulator.ground.carrier.max():
        raise InputError(f"{simulator.scenario.source}: there is no carrier number {carrier}")
    x_m, y_m = np.append(users.x_m, cells.x_m), np.append(users.y_m, cells.y_m)
    step_m = max(np.ptp(x_m), np.ptp(y_m)) / (pixels - 1)
    x_m, y_m = (np.arange(axis.min(), axis.max() + step_m / 2, step_m) for axis in (x_m, y_m))
    grid_x_m, grid_y_m = np.meshgrid(x_m, y_m)
    probes = Users.outdoors(grid_x_m.ravel(), grid_y_m.ravel(), carrier)
    probes = replace(probes, wall_loss_db=probes.wall_loss_db + np.median(users.wall_loss_db))
    service = simulator.probe(probes, tilt_deg, power_dbm)
    known = service.server >= 0
    if maps := simulator.scenario.gain_maps:
        known &= maps.nearest_pixel(probes.x_m, probes.y_m)[0] <= maps.pixel_size_m / 2
    return CoverageMap(
        x_m,
        y_m,
        np.where(known, service.sinr_db, np.nan).reshape(grid_x_m.shape),
        np.where(known, service.rsrp_dbm, np.nan).reshape(grid_x_m.shape),
        np.where(known, service.server, -1).reshape(grid_x_m.shape),
    )
