"""The network of a scenario, and the ground that its users stand on."""

from dataclasses import replace
from typing import Any

import numpy as np

from simulator.gain_maps import GainMaps
from simulator.ground import Discs, Ground, Hexagons, Pixels, typical_reach_m
from simulator.scenario import Scenario
from simulator.tables import Layout
from son_core.columns import Floats
from son_core.errors import InputError
from son_core.neighbours import find_neighbours
from son_core.network import Capabilities, Cells, Network

AZIMUTHS_DEG = np.array([0.0, 120.0, 240.0])
# Steps to the neighbouring sites on bearings 0° and 60°, so every boresight points at a site.
LATTICE = np.array([[0.0, 1.0], [np.sqrt(3) / 2, 0.5]])
START = {"tilt_deg": 8.0, "power_dbm": 46.0, "bandwidth_mhz": 10.0}
FAMILY = "patterns"
SHAPE_FIELDS = "antenna_gain_dbi", "h_beamwidth_deg", "v_beamwidth_deg"
NO_WRAP_M = np.zeros((1, 2))


def lay_out(scenario: Scenario, rng: np.random.Generator) -> tuple[Network, Ground]:
    values = scenario.cells.model_dump(exclude_none=True)
    layout, users = scenario.layout, scenario.users
    family = tuple(replace(file.pattern, name=FAMILY) for file in scenario.patterns)
    if family:
        # Controllers that know nothing of patterns go by these columns.
        shapes = [
            (f.pattern.gain_dbi, f.h_beamwidth_deg, f.v_beamwidth_deg) for f in scenario.patterns
        ]
        values |= dict(zip(SHAPE_FIELDS, np.median(shapes, axis=0), strict=True), antenna=FAMILY)
    ground: Ground
    if scenario.sheet:
        network = _with_values(scenario.sheet, values)
        cells = network.cells
        ground = Discs(cells, users.reach_m or typical_reach_m(cells), users.min_distance_m)
    elif scenario.gain_maps:
        cells = _mapped_cells(scenario.gain_maps, layout, values)
        low_deg, high_deg = scenario.gain_maps.tilt_deg[[0, -1]]
        if cells.tilt_min_deg[0] < low_deg or cells.tilt_max_deg[0] > high_deg:
            raise InputError(
                f"{scenario.source}: cells: the gain maps hold only tilts "
                f"from {low_deg:g} to {high_deg:g}"
            )
        network = Network(scenario.name, cells, find_neighbours(cells, NO_WRAP_M))
        ground = Pixels(cells, scenario.gain_maps)
    else:
        wrap_m = _wrap_m(layout)
        plan, cells = _grid_cells(layout, values, rng)
        network = Network(scenario.name, cells, find_neighbours(cells, wrap_m), wrap_m=wrap_m)
        ground = Hexagons(cells, plan, wrap_m, layout.spacing_m, users.min_distance_m)
    _check_ranges(cells, scenario.source)
    network = replace(
        network,
        name=scenario.name,
        capabilities=Capabilities(simulated=True),
        limits_profile=scenario.limits,
        patterns=family or network.patterns,
    )
    return network, ground


def _grid_sites_m(layout: Layout) -> Floats:
    """[site, 2]: rings from the centre outward, or else the squarest block of columns."""
    if (rings := layout.rings) is not None:
        first, second = np.mgrid[-rings : rings + 1, -rings : rings + 1].reshape(2, -1)
        ring = np.abs([first, second, first + second]).max(axis=0)
        sites = np.column_stack([first, second]) @ LATTICE
        order = np.lexsort([np.arctan2(*sites.T) % (2 * np.pi), ring])[: layout.sites]
        return np.asarray(sites[order] * layout.spacing_m)
    column, row = np.divmod(np.arange(layout.sites), int(np.sqrt(layout.sites)))
    sites = np.column_stack([row - column // 2, column]) @ LATTICE
    return np.asarray((sites - sites.mean(axis=0)) * layout.spacing_m)


def _wrap_m(layout: Layout) -> Floats:
    if not (layout.wrap and layout.rings):
        return NO_WRAP_M
    east, north = np.array([layout.rings + 1, layout.rings]) @ LATTICE * layout.spacing_m
    images = (east + 1j * north) * np.exp(1j * np.pi / 3 * np.arange(6))
    return np.vstack([NO_WRAP_M, np.column_stack([images.real, images.imag])])


def _grid_cells(
    layout: Layout, values: dict[str, Any], rng: np.random.Generator
) -> tuple[Cells, Cells]:
    """The cells as planned on the grid, and as built."""
    sites_m = _grid_sites_m(layout)
    shape = (layout.sites, len(layout.frequencies_mhz), len(AZIMUTHS_DEG))
    site, carrier, sector = np.indices(shape).reshape(3, -1)
    site_id = np.array([f"S{number + 1}" for number in site])
    plan = Cells.of(
        [
            f"{name}-{number}"
            for name, number in zip(site_id, 3 * carrier + sector + 1, strict=True)
        ],
        site_id=site_id,
        x_m=sites_m[site, 0],
        y_m=sites_m[site, 1],
        height_m=rng.uniform(*layout.height_m, layout.sites)[site],
        azimuth_deg=AZIMUTHS_DEG[sector],
        frequency_mhz=np.array(layout.frequencies_mhz)[carrier],
        pci=(3 * site + sector) % 504,
        **START | values,
    )
    east_m, north_m = rng.normal(0.0, layout.jitter_m, (2, layout.sites))[:, site]
    turn_deg = rng.normal(0.0, layout.azimuth_jitter_deg, (layout.sites, 3))[site, sector]
    return plan, replace(
        plan,
        x_m=plan.x_m + east_m,
        y_m=plan.y_m + north_m,
        azimuth_deg=(plan.azimuth_deg + turn_deg) % 360.0,
    )


def _mapped_cells(maps: GainMaps, layout: Layout, values: dict[str, Any]) -> Cells:
    site = maps.sector_site
    low_deg, high_deg = maps.tilt_deg[[0, -1]]
    mapped = {
        "tilt_deg": maps.tilt_deg[len(maps.tilt_deg) // 2],
        "tilt_min_deg": low_deg,
        "tilt_max_deg": high_deg,
        "tilt_step_deg": np.diff(maps.tilt_deg).min() if low_deg < high_deg else 1.0,
    }
    return Cells.of(
        [f"S{own + 1}-{(site[: row + 1] == own).sum()}" for row, own in enumerate(site)],
        site_id=[f"S{own + 1}" for own in site],
        x_m=maps.site_xyz_m[site, 0],
        y_m=maps.site_xyz_m[site, 1],
        height_m=maps.site_xyz_m[site, 2],
        azimuth_deg=maps.sector_azimuth_deg,
        frequency_mhz=layout.frequencies_mhz[0],
        **START | mapped | values,
    )


def _with_values(network: Network, values: dict[str, Any]) -> Network:
    """Overwrite a sheet's columns. A range that is not given widens to hold a new start."""
    columns = vars(network.cells) | values
    for setting in "tilt_{}deg", "power_{}dbm":
        start = columns[setting.format("")]
        for end, widen in (
            (setting.format("min_"), np.minimum),
            (setting.format("max_"), np.maximum),
        ):
            if end not in values:
                columns[end] = widen(columns[end], start)
    return replace(network, cells=Cells.of(**columns))


def _check_ranges(cells: Cells, source: str) -> None:
    for setting in "tilt_{}deg", "power_{}dbm":
        low, start, high = (setting.format(end) for end in ("min_", "", "max_"))
        columns = vars(cells)
        outside = (columns[start] < columns[low]) | (columns[start] > columns[high])
        if outside.any():
            row = cells.take(outside).rows()[0]
            raise InputError(
                f"{source}: cells: {start} of {row['cell_id']} is {row[start]:g}, "
                f"outside {low} {row[low]:g} to {high} {row[high]:g}"
            )
