"""Today's `files` adapter on the released feed.json, settings.json and change-lists.json."""

from dataclasses import replace

import numpy as np
import pytest

from son_gateway.service import GatewaySettings, open_adapter
from tests.doubles import changes_of
from tests.released.stored import (
    arrive,
    change_lists,
    sheet_with_the_list_applied,
    unpack_gateway,
)
from tests.waiting import until


@pytest.fixture
def gateway(tmp_path):
    return unpack_gateway(tmp_path).parent


@pytest.fixture
def adapter(gateway):
    settings = GatewaySettings.load(config := gateway / "gateway.toml")
    with open_adapter(settings, settings.setup(config)) as adapter:
        yield adapter


def row_of(adapter, cell_id):
    return adapter.describe().cells.cell_id.tolist().index(cell_id)


def in_force(adapter, cell_id):
    now, row = adapter.read_back(), row_of(adapter, cell_id)
    return now.tilt_deg[row], now.power_dbm[row]


def next_window(adapter, wanted):
    return until(lambda: (window := adapter.measure(True)) and wanted(window) and window)


def test_settings_are_remembered_without_the_sheets_that_showed_them(gateway, adapter):
    for path in (gateway / "sheets").iterdir():
        path.unlink()
    assert in_force(adapter, "Market-1") == (8, 46)
    assert in_force(adapter, "Orchard-1") == (9.5, 46)
    assert in_force(adapter, "Station-1") == (5, 45.5)
    assert in_force(adapter, "Station-2") == (7, 46)


def test_the_list_that_is_out_is_not_written_again_and_a_sheet_settles_it(gateway, adapter):
    before = change_lists(gateway)
    change = changes_of(row_of(adapter, "Station-2"), 7.0, 45.0)
    change = replace(change, old_tilt_deg=np.array([7.0]), old_power_dbm=np.array([46.0]))
    assert adapter.apply(change) is None
    assert change_lists(gateway) == before

    arrive(gateway / "sheets" / "new.csv", sheet_with_the_list_applied(gateway))
    until(lambda: in_force(adapter, "Station-2") == (7, 45))
    adapter.apply(replace(change, old_power_dbm=change.power_dbm, power_dbm=np.array([44.0])))
    [name] = change_lists(gateway).keys() - before.keys()
    assert name.endswith("-7.csv")


def test_counter_files_that_were_used_do_not_come_again(gateway, adapter):
    last = (gateway / "counters" / "04-00.csv").read_text()
    arrive(
        gateway / "counters" / "next.csv", last.replace("T00:", "T01:").replace(",0.5,", ",0.75,")
    )
    window = next_window(adapter, lambda window: window.duration_s)
    assert window.measurements.load[row_of(adapter, "Market-1")] == 0.75


def test_reports_that_were_used_do_not_come_again(gateway, adapter):
    header, *used = (gateway / "reports" / "monday.csv").read_text().splitlines()
    # One that hears only a cell that has never moved.
    new = "47.001,-30.001,Market-3,-91.5" + ",," * 5
    arrive(gateway / "reports" / "mixed.csv", "\n".join([header, *used, new]) + "\n")
    last = (gateway / "counters" / "04-00.csv").read_text()
    arrive(gateway / "counters" / "next.csv", last.replace("T00:", "T01:"))
    window = next_window(adapter, lambda window: window.reports)
    assert window.reports.rsrp_dbm[:, 0].tolist() == [-91.5]
