import csv
from dataclasses import replace

import numpy as np
import pytest

from son_core.files.sheet import standard_csv
from tests.doubles import changes_of, row_of_sites
from tests.gateway.rig import Rig

FOLDERS = {"name": "files", "sheets": "sheets", "changes": "changes"}


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, **FOLDERS)
    rig.start()
    return rig


def lists(rig, kind="changes"):
    paths = sorted((rig.folder / "changes").glob(f"{kind}-*.csv"))
    return [list(csv.reader(path.read_text().splitlines()))[1:] for path in paths]


def show(rig, name, *tilts_deg):
    tilt_deg = np.array([*tilts_deg, *[6.0] * (6 - len(tilts_deg))])
    cells = replace(rig.network.cells, tilt_deg=tilt_deg).take(np.arange(6)[::-1])
    path = rig.drop(f"sheets/{name}.csv", standard_csv(replace(rig.network, cells=cells)))
    rig.run()
    return path


def test_a_change_goes_out_once_with_its_undo_and_is_applied_when_a_sheet_shows_it(rig):
    change = changes_of([0, 4], [7.0, 6.0], [43.0, 42.0])
    for _ in range(2):
        assert rig.adapter.apply(change) is None
        rig.start()
    assert lists(rig) == [[["C0", "S0", "6", "7", "43", "43"], ["C4", "S1", "6", "6", "43", "42"]]]
    assert lists(rig, "undo") == [
        [["C0", "S0", "7", "6", "43", "43"], ["C4", "S1", "6", "6", "42", "43"]]
    ]
    assert rig.adapter.read_back().tilt_deg[0] == 6
    show(rig, "monday", 7).unlink()
    now = rig.start().read_back()
    assert (now.tilt_deg[0], now.power_dbm[4]) == (7, 43)
    assert rig.adapter.apply(change) is None
    assert len(lists(rig)) == 1


def test_an_engineers_other_value_refuses_the_change(rig):
    rig.adapter.apply(changes_of(0, 7.0))
    show(rig, "monday", 3)
    assert rig.adapter.apply(changes_of(0, 7.0)).reason.tolist() == ["its tilt is now 3°, not 6°"]


def test_an_older_or_broken_sheet_changes_nothing(rig):
    show(rig, "tuesday", 8)
    rig.now_s -= 86400
    path = rig.drop("sheets/monday.csv", (rig.folder / "cells.csv").read_text())
    rig.now_s += 86400
    rig.drop("sheets/notes.txt", "a,b\n1,2\n")
    rig.run()
    assert path.exists() and rig.adapter.read_back().tilt_deg[0] == 8


def test_a_change_that_is_called_off_gets_a_list_that_cancels_it(rig):
    rig.adapter.apply(changes_of(0, 7.0))
    rig.adapter.apply(replace(changes_of(0, 6.0), old_tilt_deg=np.array([7.0])))
    assert [rows[0][2:4] for rows in lists(rig)] == [["6", "7"], ["7", "6"]]


def test_a_crash_before_the_list_is_published_neither_loses_nor_repeats_it(rig):
    rig.adapter.apply(changes_of(0, 7.0))
    for path in list((rig.folder / "changes").iterdir()):
        path.rename(path.with_name(f".{path.name}"))
    rig.start().apply(changes_of(0, 7.0))
    assert len(lists(rig)) == len(lists(rig, "undo")) == 1


def test_a_name_is_no_formula_and_a_setting_can_be_ruled_out(tmp_path):
    rig = Rig(tmp_path, row_of_sites(1, site_id="=1+1"), sets_power=False, **FOLDERS)
    refused = rig.start().apply(changes_of([0, 1], 7.0, [43.0, 42.0]))
    assert refused.cell.tolist() == [1] and not rig.adapter.describe().capabilities.sets_power
    assert lists(rig) == [[["C0", "'=1+1", "6", "7", "43", "43"]]]


@pytest.mark.parametrize("name", ["C0", "renamed"])
def test_a_range_that_the_sheet_does_not_state_stays_where_it_was_first_seen(rig, name):
    def restart_with(cell_id, tilt_deg, power_dbm):
        header = (
            "cell_id,x_m,y_m,height_m,azimuth_deg,frequency_mhz,bandwidth_mhz,tilt_deg,power_dbm"
        )
        rows = [f"{cell_id},900,0,30,0,2000,10,{tilt_deg},{power_dbm}", "B,9,9,30,0,2000,10,4,40"]
        (rig.folder / "cells.csv").write_text("\n".join([header, *rows]) + "\n")
        cells = rig.start().describe().cells
        return cells.tilt_max_deg[0], cells.power_min_dbm[0], cells.power_max_dbm[0]

    assert restart_with("C0", 14, 46) == (14, 34, 46)
    assert restart_with(name, 13, 45) == (14, 34, 46)
    assert restart_with(name, 13, 47) == (14, 34, 47)


def test_a_blank_ceiling_stays_too_and_a_small_correction_of_the_place_keeps_it(rig):
    def ceilings_dbm(lat, power_dbm):
        header = "cell_id,lat,lon,height_m,azimuth_deg,frequency_mhz,bandwidth_mhz,tilt_deg"
        rows = [
            f"{header},power_dbm,power_max_dbm",
            f"A,{lat},174.76,30,0,2000,10,4,{power_dbm},",
            f"B,{lat},174.76,30,120,2000,10,4,{power_dbm},{power_dbm + 1}",
        ]
        (rig.folder / "cells.csv").write_text("\n".join(rows) + "\n")
        return rig.start().describe().cells.power_max_dbm.tolist()

    assert ceilings_dbm(-46.85, 46) == [46, 47]
    assert ceilings_dbm(-46.8506, 44) == [46, 45]


def test_sheets_are_read_again_after_the_clock_was_ahead(rig):
    rig.now_s += 30 * 86400
    show(rig, "monday", 7)
    rig.now_s -= 30 * 86400
    rig.run()
    show(rig, "tuesday", 8)
    assert rig.adapter.read_back().tilt_deg[0] == 8
