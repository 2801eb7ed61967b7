"""Worlds whose physics the planner does not know, and a loop that plans on them as `son plan` does.

In all of them each window brings 5,000 reports from new users, and no cell may exceed its
starting power.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.planner import Outcome, plan
from simulator.scenario import Scenario, load_scenario
from simulator.simulator import Simulator
from son_core.files.msi import read_msi
from son_core.files.sheet import read_sheet
from son_core.limits import PROFILES, CellRules
from son_core.measurements import Measurements

REPORTS = 5000
STRANGERS = {"redrawn": REPORTS}
MUNICH_ELEMENTS_DB = 10 * np.log10(600)  # its powers are the carrier's; RSRP is per element


def field() -> Scenario:
    return load_scenario("field").changed(cells={"power_max_dbm": 40})


def munich(data: Path, **changes: object) -> Scenario:
    """Ray-traced, so with multipath."""
    return (
        Scenario()
        .changed(
            layout={"gain_maps": str(data / "munich" / "munich15.npz"), "frequencies_mhz": [2100]},
            cells={"power_min_dbm": 30, "h_beamwidth_deg": 70, "v_beamwidth_deg": 10},
            users=STRANGERS | {"min_distance_m": 0},
        )
        .changed(**changes)
    )


def munich_crowds(data: Path) -> Scenario:
    return munich(data, crowds=[{"count": 4, "users": 110}], reports={"noise_db": 2})


def bangalore(data: Path, **changes: object) -> Scenario:
    world = load_scenario(data / "sites" / "bangalore_lte.csv")
    return world.changed(users=STRANGERS, crowds=[{"count": 3, "users": 75}]).changed(**changes)


def bangalore_nulls(data: Path) -> Scenario:
    """A dipole column with side lobes and nulls, tilts off the sheet's, and users on all floors."""
    antenna = {"model": "column", "tilt_error_deg": 1.5}
    return bangalore(data, antenna=antenna, reports={"noise_db": 2}, users={"upper_floors": True})


def bangalore_hata(data: Path) -> Scenario:
    """Hata's path loss, a measured antenna that the sheet does not name, and poor reports."""
    world = bangalore(
        data,
        propagation={"model": "hata", "wall_loss_db": 12},
        antenna={"tilt_error_deg": 1},
        reports={"noise_db": 3, "position_error_m": 40},
    )
    pattern = read_msi(data / "antennas" / "DB846F65ZAXY_00DT_0948.msi").pattern
    cells = replace(world.sheet.cells, antenna=np.full(world.cell_count, pattern.name))
    return world.on_network(replace(world.sheet, cells=cells, patterns=(pattern,)))


def lavras(data: Path) -> Scenario:
    """One operator's LTE cells in a Brazilian town, on two carriers, under UMa."""
    sheet = read_sheet(
        data / "sites" / "anatel_lavras.csv",
        {"frequency_mhz": "frequencia_inicial", "power_w": "potencia_transmissao"},
        {"tilt_deg": "4", "mech_tilt_deg": "0"},
        simulation=True,
        where={"entidade": "TELEFONICA BRASIL S.A.", "frequencia_inicial": "2670.0|783.0"},
        distinct=True,
    )
    world = Scenario().changed(
        users=STRANGERS | {"reach_m": 900},
        crowds=[{"count": 6, "users": 100, "sigma_m": 80}],
        antenna={"tilt_error_deg": 1},
        reports={"noise_db": 2},
    )
    return world.on_network(sheet.network())


def plans(simulator: Simulator, count: int, options: Options) -> Iterator[Outcome]:
    """Pause after each plan. The planner gets no pattern files, and of the counters only load."""
    cells = simulator.network.cells
    told = replace(simulator.network, patterns=())
    memory, every = Memory.blank(cells), np.arange(len(cells))
    rules, limits = CellRules.of(told), PROFILES["simulation"]
    for _ in range(count):
        window = simulator.measure(with_reports=True)
        given = {
            key: getattr(window.measurements, key) for key in ("tilt_deg", "power_dbm", "load")
        }
        counters = replace(Measurements.missing(every), **given)
        outcome = plan(memory, told, counters, window.reports, rules, limits, options)
        memory = outcome.memory
        simulator.apply(outcome.proposals)
        yield outcome
