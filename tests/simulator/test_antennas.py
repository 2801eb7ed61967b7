import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator import arrays
from simulator.coverage import coverage_map
from simulator.scenario import load_scenario
from son_core.errors import InputError
from tests.simulator.worlds import along, antenna_gain_dbi, measured, sheet_of


def write_pattern(path, tilt_deg):
    """The sheet's default beam, as an MSI file."""
    angles = np.arange(360)
    horizontal = np.minimum(12 * (((angles + 180) % 360 - 180) / 65) ** 2, 25)
    vertical = np.minimum(12 * (((angles - tilt_deg + 180) % 360 - 180) / 7) ** 2, 20)
    lines = ["NAME test", "FREQUENCY 2000", "GAIN 17 dBi"]
    for name, cut in ("HORIZONTAL", horizontal), ("VERTICAL", vertical):
        lines += [f"{name} 360", *(f"{angle} {loss:.3f}" for angle, loss in enumerate(cut))]
    path.write_text("\n".join(lines))
    return str(path)


@pytest.fixture(params=["parametric", "column", "patterns"])
def antenna(request, tmp_path):
    if request.param == "patterns":
        return {"patterns": [write_pattern(tmp_path / f"{tilt}.msi", tilt) for tilt in (2, 8)]}
    return {"model": "column", "elements": 32} if request.param == "column" else {}


@pytest.mark.parametrize(("tilt_deg", "reach_m"), [(6.0, 271), (10.0, 162)])
def test_the_beam_lands_where_bearing_and_tilt_say(antenna, tilt_deg, reach_m):
    simulator = measured(sheet_of(azimuth_deg=210), antenna=antenna)
    around = antenna_gain_dbi(simulator, along(np.arange(360), reach_m), tilt_deg)
    ahead = antenna_gain_dbi(simulator, along(210, np.arange(50.0, 600)), tilt_deg)
    assert around.argmax() == 210
    assert 50 + ahead.argmax() == pytest.approx(reach_m, abs=1)


@pytest.mark.parametrize(("tilt_deg", "reach_m"), [(6.0, 271), (10.0, 162)])
def test_the_map_agrees(tilt_deg, reach_m):
    chart = coverage_map(measured(sheet_of(azimuth_deg=210)), tilt_deg, 46.0, pixels=400)
    x_m, y_m = np.meshgrid(chart.x_m, chart.y_m)
    peak = (chart.rsrp_dbm + 37.6 * np.log10(np.maximum(np.hypot(x_m, y_m), 10))).argmax()
    spot = along([210], reach_m)
    assert (x_m.flat[peak], y_m.flat[peak]) == pytest.approx((*spot.x_m, *spot.y_m), abs=4)


def test_a_map_of_a_missing_carrier_is_refused():
    with pytest.raises(InputError, match="no carrier number 1"):
        coverage_map(measured(), 8.0, 40.0, carrier=1)


@pytest.mark.parametrize(("bearing_deg", "down_deg"), [(0, 8), (90, 0), (270, 0), (180, -8)])
def test_mechanical_tilt_lowers_the_front_and_raises_the_back(bearing_deg, down_deg):
    simulator = measured(sheet_of(mech_tilt_deg=8, h_beamwidth_deg=360))
    angles_deg = np.arange(-15, 15.1, 0.5)
    users = along(bearing_deg, np.full(len(angles_deg), 100.0))
    users.height_m[:] = 30 - 100 * np.tan(np.radians(angles_deg))
    assert angles_deg[antenna_gain_dbi(simulator, users, 0.0).argmax()] == down_deg


def test_electrical_tilt_lowers_the_beam_all_round():
    simulator = measured(sheet_of(h_beamwidth_deg=360))
    users = along(np.arange(0, 360, 15), 28.5 / np.tan(np.radians(8)))
    assert antenna_gain_dbi(simulator, users, 8.0) == pytest.approx(17, abs=0.001)


def test_a_pattern_file_of_the_parametric_beam_gives_the_same_network(tmp_path):
    write_pattern(tmp_path / "beam.msi", 4)
    cells = "[cells]\nmech_tilt_deg = 3\n"
    (tmp_path / "plain.toml").write_text(cells)
    (tmp_path / "file.toml").write_text(f'{cells}[antenna]\npatterns = ["beam.msi"]')
    plain, filed = (measured(tmp_path / name) for name in ("plain.toml", "file.toml"))
    assert len(filed.network.patterns) == 1
    assert filed.service.rsrp_dbm == pytest.approx(plain.service.rsrp_dbm, abs=0.3)


def test_a_real_pattern_reaches_the_users_and_the_sheet(shared_data):
    files = [str(shared_data / f"antennas/B800A065-18-{tilt}E.pln") for tilt in (0, 4)]
    simulator = measured(sheet_of(), antenna={"patterns": files})
    on_beam = along([0], 28.5 / np.tan(np.radians(4)))
    # The file peaks at 13.6 dBd, and its horizontal cut is 0.2 dB down at 0°.
    assert antenna_gain_dbi(simulator, on_beam, 4.0) == pytest.approx(13.6 + 2.15 - 0.2, abs=0.01)
    assert simulator.describe().cells.v_beamwidth_deg == pytest.approx(11.5, abs=0.2)


@given(st.floats(-89, 89), st.floats(-10, 25), st.integers(1, 32), st.floats(0.3, 1))
def test_a_column_is_the_sum_of_its_elements(below_deg, tilt_deg, elements, spacing):
    step = spacing * (np.sin(np.radians(below_deg)) - np.sin(np.radians(tilt_deg)))
    power = abs(np.exp(2j * np.pi * step * np.arange(elements)).sum()) ** 2 / elements
    gain_db = arrays.column_gain_db(below_deg, tilt_deg, elements, spacing)
    assert 10 ** (gain_db / 10) == pytest.approx(power, rel=1e-5, abs=1e-5)


def test_tilt_errors_act_on_users_but_are_never_reported():
    scenario = load_scenario("paper")
    true, off = measured(scenario), measured(scenario, antenna={"tilt_error_deg": 1})
    assert 0.5 < off.tilt_error_deg.std() < 1.5
    assert (off.read_back().tilt_deg == 8).all() and (off.describe().cells.tilt_deg == 8).all()
    assert (off.service.kbps == true.evaluate(8 + off.tilt_error_deg, 40.0).kbps).all()
