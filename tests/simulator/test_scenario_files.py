import re

import numpy as np
import pytest

from simulator import channel, gain_maps
from simulator.scenario import load_scenario
from son_core.errors import InputError
from tests.simulator.worlds import along, measured

SHEET = """cell_id,site_id,x_m,y_m,height_m,azimuth_deg,power_dbm,frequency_mhz,owner
a,1,0,0,30,90,43,1800,us
b,2,600,0,30,270,43,1800,us
c,3,300,500,30,180,43,1800,them
"""


def write_maps(path, **changes):
    """Two sectors, three pixels in a row, and tilts 2 and 6."""
    arrays = {
        "tilt_deg": [2, 6],
        "x_m": [0, 10, 20, 30],
        "y_m": [0],
        "mask": [[True, True, False, True]],
        "site_xyz_m": [[-50, 0, 30], [80, 0, 30]],
        "sector_site": [0, 1],
        "sector_azimuth_deg": [90, 270],
        "gain_cdb": np.int16([[[-90, -95, -120], [-200] * 3], [[-98, -95, -99], [-200] * 3]]) * 100,
    } | changes
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})
    return path


def test_a_file_builds_on_others_and_finds_paths_beside_each(tmp_path):
    (tmp_path / "town").mkdir()
    (tmp_path / "town/cells.csv").write_text(SHEET)
    (tmp_path / "town/tilts.csv").write_text("cell_id,tilt_deg\na,3\nb,14\nc,5\n")
    (tmp_path / "town/base.toml").write_text(
        '[layout]\nsheet = "cells.csv"\njoin = ["tilts.csv"]\nwhere = {owner = "us"}\n'
        "assume = {bandwidth_mhz = 20}\n[users]\nper_cell = 5\nspeed_kmh = 30"
    )
    (tmp_path / "mine.toml").write_text(
        'base = "town/base.toml"\n[users]\nper_cell = 7\n[[outages]]\nsite = 2', "utf-8-sig"
    )
    simulator = measured(tmp_path / "mine.toml")
    cells = simulator.network.cells
    assert (simulator.network.name, simulator.scenario.users.speed_kmh) == ("mine", 30)
    assert (cells.tilt_deg.tolist(), cells.tilt_max_deg.tolist()) == ([3, 14], [12, 14])
    assert (cells.power_min_dbm == 31).all() and (cells.bandwidth_mhz == 20).all()
    assert len(simulator.users) == 14 and simulator.on_air.tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[layout]\nspaceing_m = 3", "layout.spaceing_m: unknown key; did you mean spacing_m?"),
        ("[user]", "user: unknown key; did you mean users?"),
        ("rounds = ", "not valid TOML"),
        ("rounds = 0", "rounds: should be greater than or equal to 1"),
        ("round_s = nan", "round_s: should be a finite number"),
        ("layout = 3", "layout: should be a valid dictionary"),
        ('base = "papr"', "did you mean paper?"),
        ('base = "bad.toml"', "leads back to this file"),
        (f'base = "{"x" * 5000}"', "no such scenario or file"),
        ('[propagation]\nmodel = "umi"', "propagation.model: should be 'uma', 'tr36814' or 'hata'"),
        ("[layout]\nsites = 8\nwrap = true", "wrap needs whole rings"),
        ("[layout]\nfrequencies_mhz = [800, 800]", "names a carrier twice"),
        ("[layout]\nsites = 20001", "layout.sites: should be less than or equal to 20000"),
        ("[layout]\nsites = 4921\nwrap = true", "links; the limit is 400,000,000"),
        ("[cells]\ntilt_deg = 9\ntilt_max_deg = 8", "tilt_deg of S1-1 is 9, outside"),
        ("[users]\nper_cell = [60, 20]", "lower count first"),
        ("[users]\nper_cell = 0", "leaves no users"),
        ("[users]\nper_cell = 100000", "2,100,000 users; the limit is 2,000,000"),
        ("[users]\nper_cell = 1\nmin_distance_m = 900", "no room for them"),
        ("[traffic]\nhourly = [1, 2]", "traffic.hourly: Tuple should have at least 24 items"),
        ('[[outages]]\nsite = "X"', "no site 'X'; sites have names like 'S1'"),
        ("[[outages]]\n[[outages]]\nfrom_round = 5\nuntil_round = 5", "outages[2]: it must end"),
        ("[[crowds]]\ncount = 2", "crowds[1].users: is required"),
        ("[[crowds]]\nusers = 0\ncount = 15000\n" * 2, "more than 20,000"),
        ('[antenna]\nmodel = "column"\npatterns = ["a.msi"]', "not both"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        measured(tmp_path / "bad.toml")
    assert "bad.toml" in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ['layout.sheet = "lost"', 'layout.gain_maps = "lost"', 'antenna.patterns = ["lost"]']
)
def test_a_missing_file_is_named(tmp_path, text):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "lost"))):
        load_scenario(tmp_path / "bad.toml")


def test_sheet_options_need_a_sheet():
    with pytest.raises(InputError, match=r"paper: .* need a cell sheet"):
        load_scenario("paper", assume={"tilt_deg": "3"})


def test_bases_nest_only_so_deep(tmp_path):
    for number in range(60):
        (tmp_path / f"{number}.toml").write_text(f'base = "{number + 1}.toml"')
    with pytest.raises(InputError, match="more than 50 files"):
        load_scenario(tmp_path / "0.toml")


def test_gain_maps_are_read_between_their_tilts(tmp_path):
    simulator = measured(write_maps(tmp_path / "maps.npz"))
    rsrp_dbm = simulator.probe(along(90, [1.0, 12.0, 29.0]), 3.0, 46.0).rsrp_dbm
    assert rsrp_dbm - 46 + 10 * np.log10(600) == pytest.approx([-92, -95, -114.75], abs=1e-3)
    assert set(simulator.users.x_m) == {0, 10, 30}
    cells = simulator.network.cells
    assert (cells.tilt_min_deg[0], cells.tilt_max_deg[0], cells.tilt_step_deg[0]) == (2, 6, 4)
    with pytest.raises(InputError, match="only tilts from 2 to 6"):
        measured(simulator.scenario, cells={"tilt_max_deg": 8})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": None}, "lack mask"),
        ({"tilt_deg": [6, 2]}, "tilt_deg must rise"),
        ({"tilt_deg": [2, np.nan]}, "tilt_deg must hold finite numbers"),
        ({"x_m": ["a", "b", "c", "d"]}, "x_m must hold finite numbers"),
        ({"mask": [["a"] * 4]}, "mask must hold finite numbers"),
        ({"sector_site": [1, 2]}, "from 0"),
        ({"gain_cdb": np.zeros((2, 2, 4))}, "shape (2, 2, 4), not (tilt 2, sector 2, pixel 3)"),
        ({"y_m": np.array([{}])}, "not a readable .npz"),
    ],
)
def test_bad_gain_maps_are_explained(tmp_path, changes, message):
    with pytest.raises(InputError, match=rf"maps\.npz: .*{re.escape(message)}"):
        load_scenario(write_maps(tmp_path / "maps.npz", **changes))


def test_cut_short_and_oversized_gain_maps_are_refused(tmp_path, monkeypatch):
    path = write_maps(tmp_path / "maps.npz")
    monkeypatch.setattr(channel, "MAX_LINKS", 100)
    with pytest.raises(InputError, match="120 links"):
        measured(path)
    monkeypatch.setattr(gain_maps, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="unpack to more than"):
        load_scenario(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable"):
        load_scenario(path)
