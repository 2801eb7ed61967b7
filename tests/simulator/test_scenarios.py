"""The built-in scenarios are fixed, so that results can be compared."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from simulator.scenario import built_in_names, load_scenario
from tests.simulator.worlds import measured, sheet_of


def test_the_built_in_names():
    assert built_in_names() == ["city", "field", "hotspots", "metro", "mimo", "outage", "paper"]


@pytest.mark.parametrize("name", ["paper", "hotspots", "outage", "field"])
def test_the_papers_network(name):
    simulator = measured(name)
    network, cells = simulator.describe(), simulator.describe().cells
    stated = {
        "height_m": 32,
        "tilt_deg": 8,
        "power_dbm": 40,
        "tilt_min_deg": 4,
        "tilt_max_deg": 22,
        "power_min_dbm": 34,
        "power_max_dbm": 46,
        "frequency_mhz": 2000,
        "bandwidth_mhz": 10,
    }
    assert all((getattr(cells, column) == value).all() for column, value in stated.items())
    assert (simulator.reference.tilt_deg == 15).all() and (
        simulator.reference.power_dbm == 46
    ).all()
    assert network.neighbours.shape == (21, 6) and (network.neighbours >= 0).all()
    sites = cells.x_m + 1j * cells.y_m
    ahead = sites + 500j * np.exp(-1j * np.radians(cells.azimuth_deg))
    images = np.add.outer(sites, network.wrap_m @ [1, 1j]).ravel()
    assert abs(np.subtract.outer(ahead, images)).min(axis=1).max() < 1e-6


def test_paper_gives_the_published_kind_of_result():
    simulators = [measured(seed=seed) for seed in range(10)]
    by_tilt = {
        tilt_deg: np.mean([each.figures_at(tilt_deg, 46.0)["jkpi_kbps"] for each in simulators])
        for tilt_deg in range(4, 23)
    }
    assert max(by_tilt, key=by_tilt.get) in (14, 15)
    assert by_tilt[15] == pytest.approx(195, rel=0.1)
    assert np.mean([len(each.users) for each in simulators]) == pytest.approx(840, rel=0.05)


def test_hotspots_halves_the_users_and_adds_four_crowds():
    users, usual = measured("hotspots").users, len(measured("paper").users)
    assert len(users) - 4 * 105 == pytest.approx(usual / 2, abs=6)
    crowds_m = np.array([users.x_m[-420:], users.y_m[-420:]]).reshape(2, 4, 105)
    assert crowds_m.std(axis=2).mean() == pytest.approx(45, abs=5)


def test_outage_loses_the_centre_site_at_the_midpoint():
    simulator = measured("outage", rounds=6)
    lost = [(~simulator.measure().measurements.on_air).sum() for _ in range(5)]
    assert lost == [0, 0, 3, 3, 3]
    cells = simulator.network.cells.take(~simulator.on_air)
    assert not cells.x_m.any() and not cells.y_m.any()


def test_a_day_in_the_field():
    simulator, hours = measured("field"), {}
    for number in range(1, 96):
        window = simulator.measure(number == 95)
        hours[window.time_s % 86_400 / 3600] = window.measurements
    assert window.duration_s == 900 and 4900 < len(window.reports) <= 5000
    assert hours[4].users.sum() < 0.4 * hours[21].users.sum()
    assert hours[4].load.mean() < 0.5 * hours[21].load.mean()
    likeness = np.corrcoef([hours[hour].users for hour in (10, 14, 21)])[0]
    assert likeness[1] > 0.98 > 0.9 > likeness[2]


def test_city_and_metro():
    simulator = measured("city")
    cells = simulator.network.cells
    assert (len(cells), len(set(cells.site_id)), len(simulator.users)) == (1008, 168, 20_160)
    assert 20 <= cells.height_m.min() < 21 and 39 < cells.height_m.max() <= 40
    planned = measured("city", layout={"jitter_m": 0}, users={"per_cell": 1}).network.cells
    assert np.std([cells.x_m - planned.x_m, cells.y_m - planned.y_m]) == pytest.approx(80, abs=8)
    assert (simulator.reference.tilt_deg == cells.tilt_deg).all()
    assert load_scenario("metro").cell_count == 10_080


@pytest.mark.parametrize("spacing_m", [400, 2500])
def test_a_sheets_users_spread_evenly_within_one_site_spacing(spacing_m):
    corners = spacing_m / np.sqrt(3) * np.exp(2j * np.pi / 3 * np.arange(3))
    users = measured(
        sheet_of(3, x_m=corners.real, y_m=corners.imag), users={"per_cell": 5000}
    ).users
    places = users.x_m + 1j * users.y_m
    away_m, _ = KDTree(np.c_[corners.real, corners.imag]).query(np.c_[users.x_m, users.y_m])
    assert away_m.min() >= 35 and away_m.max() == pytest.approx(spacing_m, rel=0.01)
    shared, alone = (np.sum(abs(places - spot) < 0.3 * spacing_m) for spot in (0, 2 * corners[0]))
    assert shared / alone == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bangalore_lte.csv", {}),
        ("anatel_lavras.csv", {"where": {"entidade": "TIM S/A"}, "assume": {"tilt_deg": "4"}}),
        ("maveric_topology.csv", {"assume": {"tilt_deg": "6", "height_m": "25"}}),
        ("nsg_germany.csv", {"assume": {"tilt_deg": "4", "height_m": "30"}}),
    ],
)
def test_public_sheets_are_simulated_at_their_own_settings(shared_data, name, options):
    scenario = load_scenario(shared_data / "sites" / name, **options)
    simulator, cells = measured(scenario), scenario.sheet.cells
    assert len(simulator.users) == 30 * len(cells)
    assert (simulator.reference.tilt_deg == cells.tilt_deg).all()
    assert simulator.figures()["served_share"] > 0.1  # some of these sites are 9 km apart
    assert len(set(scenario.notes)) == len(scenario.notes)
