import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_core.antenna import gain_dbi
from son_core.errors import InputError
from son_core.files.msi import read_msi
from son_core.files.sheet import read_sheet
from son_core.files.source import Upload


def msi(tilt_deg=0, h_deg=65, v_deg=7, gain="15 dBd", points=360, frequency=1800, gap=" "):
    angles = np.arange(points) * 360 / points
    lines = ["NAME test", f"FREQUENCY {frequency}", f"GAIN {gain}", "TILT ELECTRICAL"]
    for cut, peak, width in (("HORIZONTAL", 0, h_deg), ("VERTICAL", tilt_deg, v_deg)):
        losses = np.minimum(12 * (((angles - peak + 180) % 360 - 180) / width) ** 2, 30)
        lines.append(f"{cut} {points}")
        lines += [f"{angle}{gap}{loss:.4f}" for angle, loss in zip(angles, losses, strict=True)]
    return "\n".join(lines)


def sheet_with(folder, antenna, tilt_deg=6, mech_tilt_deg=0):
    path = folder / "cells.csv"
    path.write_text(
        "cell_id,x_m,y_m,height_m,azimuth_deg,tilt_deg,mech_tilt_deg,power_dbm,frequency_mhz,"
        f"bandwidth_mhz,antenna\na,0,0,30,210,{tilt_deg},{mech_tilt_deg},46,1815,10,{antenna}\n"
    )
    return read_sheet(path)


def gains(sheet, bearing_deg, down_deg):
    cell = np.zeros(np.broadcast(bearing_deg, down_deg).shape, dtype=int)
    tilt_deg = sheet.cells.tilt_deg[cell]
    return gain_dbi(sheet.cells, sheet.patterns, cell, bearing_deg, down_deg, tilt_deg)


@pytest.fixture(params=["", "flat.msi", "tilted.msi"])
def antenna(request, tmp_path):
    (tmp_path / "flat.msi").write_text(msi())
    (tmp_path / "tilted.msi").write_text(msi(4))
    return request.param


@pytest.mark.parametrize(("tilt_deg", "distance_m"), [(6, 271), (10, 162)])
def test_gain_peaks_on_the_compass_bearing_where_the_beam_lands(
    tmp_path, antenna, tilt_deg, distance_m
):
    bearing_deg, out_m = np.meshgrid(np.arange(0.0, 360, 2), np.arange(20.0, 600))
    found = gains(
        sheet_with(tmp_path, antenna, tilt_deg), bearing_deg, np.degrees(np.arctan2(28.5, out_m))
    )
    assert (bearing_deg.flat[found.argmax()], out_m.flat[found.argmax()]) == (210, distance_m)


@pytest.mark.parametrize(
    ("tilt_deg", "mech_tilt_deg", "beams_deg"), [(0, 8, [8, 0, -8, 0]), (8, 0, [8, 8, 8, 8])]
)
def test_mechanical_tilt_rotates_and_electrical_tilt_lowers_all_round(
    tmp_path, tilt_deg, mech_tilt_deg, beams_deg
):
    (tmp_path / "wide.msi").write_text(msi(h_deg=3000))
    sheet, down_deg = sheet_with(tmp_path, "wide", tilt_deg, mech_tilt_deg), np.arange(-20.0, 20)
    found = [down_deg[gains(sheet, 210.0 + turn, down_deg).argmax()] for turn in (0, 90, 180, 270)]
    assert found == beams_deg


def test_a_family_gives_the_file_nearest_in_frequency_and_tilt(tmp_path):
    for frequency, tilt_deg, gain in ((1800, 0, 17), (1800, 8, 16), (800, 8, 12)):
        text = msi(tilt_deg, gain=f"{gain} dBi", frequency=frequency)
        (tmp_path / f"panel_{frequency}_{tilt_deg}.msi").write_text(text)
    peaks = [gains(sheet_with(tmp_path, "panel_*", t), 210.0, np.array([t]))[0] for t in (1.0, 7.0)]
    assert peaks == pytest.approx([17, 16])


def test_a_missing_pattern_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2, column 'antenna': 'lost\.msi' is not in"):
        sheet_with(tmp_path, "lost.msi")


def test_an_uploaded_sheet_opens_no_file_that_it_names(tmp_path):
    (tmp_path / "own.msi").write_text(msi())
    assert sheet_with(tmp_path, tmp_path / "own.msi").patterns
    assert not read_sheet(Upload("cells.csv", (tmp_path / "cells.csv").read_bytes())).patterns


def test_public_patterns_give_their_expected_values(shared_data):
    folder = shared_data / "antennas"
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) == len(list(folder.iterdir())) - 1
    for row in rows:
        file = read_msi(folder / row["file"])
        pattern = file.pattern
        exact = {
            "frequency_mhz": file.frequency_mhz,
            "gain_dbi": pattern.gain_dbi,
            "v_loss_at_horizon_db": pattern.vertical_db[0],
            "h_min_loss_db": pattern.horizontal_db.min(),
            "v_min_loss_front_db": pattern.vertical_db[np.arange(-90, 91)].min(),
            "h_points": len(pattern.horizontal_db),
            "v_points": len(pattern.vertical_db),
        }
        angles = {
            "h_hpbw_deg": file.h_beamwidth_deg,
            "v_hpbw_deg": file.v_beamwidth_deg,
            "tilt_peak_deg": pattern.tilt_deg,
            "tilt_mid_3db_deg": file.beam_middle_deg,
        }
        for found, within in ((exact, 0.01), (angles, 0.5)):
            expected = {key: float(row[key]) for key in found}
            assert found == pytest.approx(expected, abs=within), row["file"]


@given(
    st.integers(-10, 15),
    st.integers(20, 120),
    st.integers(4, 30),
    st.sampled_from([("15 dBd", 17.15), ("15", 17.15), ("15,5dBi", 15.5)]),
    st.sampled_from([360, 720]),
    st.sampled_from([" ", "\t", "  ", ";", ","]),
    st.sampled_from([str, str.lower, lambda text: text.replace("\n", "\r\n\r\n")]),
)
def test_any_pattern_reads_back(tilt_deg, h_deg, v_deg, gain, points, gap, saved):
    text = saved(msi(tilt_deg, h_deg, v_deg, gain[0], points, gap=gap))
    file = read_msi(Upload("a.msi", text.encode()))
    assert (file.pattern.tilt_deg, file.pattern.gain_dbi) == pytest.approx((tilt_deg, gain[1]))
    assert (file.h_beamwidth_deg, file.v_beamwidth_deg) == pytest.approx((h_deg, v_deg), abs=0.2)


@given(st.integers(0, 723))
def test_a_pattern_that_is_cut_short_is_refused(kept):
    with pytest.raises(InputError, match=r"a\.msi"):
        read_msi(Upload("a.msi", "\n".join(msi().splitlines()[:kept]).encode()))


@given(st.integers(0, 9000), st.integers(0, 50), st.binary(max_size=8))
def test_a_damaged_pattern_gives_finite_values_or_a_message(start, length, noise):
    data = msi().encode()
    try:
        pattern = read_msi(Upload("a.msi", data[:start] + noise + data[start + length :])).pattern
    except InputError as error:
        assert str(error).startswith("a.msi")  # noqa: PT017
    else:
        assert np.isfinite([pattern.gain_dbi, *pattern.horizontal_db, *pattern.vertical_db]).all()
