"""What the counter map makes of PM files and tables."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from son_cli.main import app
from son_core.errors import InputError
from son_gateway.inspection import COUNTER_HEADER, counter_rows
from tests.doubles import row_of_sites
from tests.gateway.rig import NOON_S, Rig, dn, iso, meas_info, pm_file


@pytest.fixture
def measured(tmp_path):
    def measured(data, timezone=None, **options):
        """A dictionary for each cell and period."""
        if isinstance(data, dict):
            data = pm_file(meas_info(NOON_S, {dn(0): data}))
        counters = {"folder": "counters", "period_s": 900} | options
        rig = Rig(tmp_path, counters=counters, timezone=timezone)
        rows, _ = counter_rows(rig.config, [rig.drop("file", data)])
        return [
            {name: value for name, value in zip(COUNTER_HEADER, row, strict=True) if value == value}
            for row in rows
        ]

    return measured


def test_the_standard_counters_need_no_map(measured):
    [row] = measured(
        {
            "DRB.MeanActiveUeDl": "14.000000",
            "RRU.PrbUsedDl": 20,
            "RRU.PrbAvailDl": 50,
            "DRB.PdcpSduVolumeDL": 9000,  # Mbit
            "DRB.UEThpDl": 1000,
            "DRB.UEThpDl.01": 99999,
        }
    )
    assert (row["users"], row["load"], row["traffic_kbps"]) == (14, 0.4, 10_000)
    # Log-normal around the means: 1,000 kbit/s, and 10 Mbit/s in 40% of 10 MHz.
    assert row["median_kbps"] == pytest.approx(1000 * np.exp(-0.32), abs=0.01)
    assert row["edge_kbps"] == pytest.approx(1000 * np.exp(-0.32 - 1.645 * 0.8), abs=0.01)
    assert row["median_se"] == pytest.approx(2.5 * np.exp(-0.32), abs=0.01)


@pytest.mark.parametrize(
    ("counter", "values"),
    [("Thp", {"Thp": "10,0,90"}), ("Thp.{bin}", {"Thp.01": 10, "Thp.03": 90})],
)
def test_percentiles_come_from_a_histogram_before_a_mean(measured, counter, values):
    histogram = {"counter": counter, "edges_kbps": [0, 1000, 2000, 11000]}
    [row] = measured(values | {"DRB.UEThpDl": 1}, map={"histogram": histogram})
    assert (row["edge_kbps"], row["median_kbps"]) == pytest.approx((500, 6000))


def test_spectral_efficiency_is_the_cqis_times_the_rank(measured):
    [row] = measured({"CARR.WBCQIDist.Bin4.Bin1.Bin1": 20, "CARR.WBCQIDist.Bin15.Bin2.Bin2": 80})
    assert row["edge_se"] == pytest.approx(0.6016, abs=1e-3)
    assert row["median_se"] == pytest.approx(0.2 * 0.6016 + 0.8 * 2 * 7.4063, abs=1e-3)


@pytest.mark.parametrize("load", [0, "NIL", "NULL", " ", -1, 250, "INF"])
def test_a_load_that_cannot_be_true_under_traffic_is_unknown_not_idle(measured, load):
    [row] = measured({"RRU.PrbTotDl": load, "DRB.PdcpSduVolumeDL": 9900})
    assert row["traffic_kbps"] == 11_000 and "load" not in row


def test_an_idle_cell_has_no_throughput_rather_than_zero(measured):
    [row] = measured({"RRU.PrbTotDl": 0, "DRB.UEThpDl": 0})
    assert row["load"] == 0 and "median_kbps" not in row


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"RRU.PrbTotDl": "busy"}, "line 7: RRU.PrbTotDl: 'busy' is not a number"),
        ({"RRU.PrbTotDl": "1,2"}, "has 2 values, and the counter map expects 1"),
    ],
)
def test_a_mapped_counter_that_is_no_number_is_named(measured, values, message):
    with pytest.raises(InputError, match=message):
        measured(values)


def test_a_cell_falls_back_to_another_counter_only_when_the_first_has_long_gone(measured):
    both = {"DRB.MeanActiveUeDl": 3, "RRC.ConnMean": 50, "RRU.PrbTotDl": 10}
    second = {"RRC.ConnMean": 50, "RRU.PrbTotDl": 10}
    periods = ((0, both), (1, second), (9, second))
    rows = measured(pm_file(*(meas_info(NOON_S + 900 * n, {dn(0): row}) for n, row in periods)))
    assert [row.get("users") for row in rows] == [3, None, 50]


def public(tmp_path, path, site_id, **counters):
    network = row_of_sites(1, site_id=site_id)
    network = replace(network, cells=replace(network.cells, cell_id=np.array(["1", "2", "32"])))
    rig = Rig(tmp_path, network, counters={"folder": "counters"} | counters)
    result = CliRunner().invoke(app, ["adapter", "counters", str(path), "--config", rig.config])
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def test_keysights_file_of_means(shared_data, tmp_path):
    rows, _ = public(tmp_path, shared_data / "pm" / "keysight-28532.xml", "GNB-1", period_s=60)
    assert [(row["cell_id"], row["end_time"], row["load"], row["edge_kbps"]) for row in rows] == [
        ("1", "2024-12-11T09:34:23+00:00", "0", ""),
        ("1", "2024-12-11T09:35:23+00:00", "0", ""),
    ]


def test_ericssons_own_names_are_only_configuration(shared_data, tmp_path):
    path = shared_data / "pm" / "A20220418.1900-1915_seliitdus00487.xml"
    counters = {"downtime_s": {"counter": ["pmCellDowntimeAuto", "pmCellDowntimeMan"]}}
    rows, _ = public(tmp_path, path, "seliitdus00487", period_s=900, map=counters)
    assert ("1", "false") in [(row["cell_id"], row["on_air"]) for row in rows]
    rows, notes = public(tmp_path, path, "seliitdus00487", period_s=60, map=counters)
    assert not rows and "rows that last 900 s, not period_s" in notes


CLEAN = "cell_id,end_time,users,load\nC0,2026-03-02T12:00:00Z,1234.5,0.4\nC1,2026-03-02T12:00Z,2,\n"


@pytest.mark.parametrize(
    "text",
    [
        "Export\n\nCell;Start Time;Users;Load (%)\nc0;02.03.2026 12:45;1.234,5;40\n;;;\n"
        "c1;02.03.2026 12:45;2;N/A\n",
        "Date\tStart\tEnd\tCell name\tRRC.ConnMean\tRRU.PrbTotDl (%)\tOther\n"
        "2026-03-02\t12:45\t13:00\tC0\t1234.5\t40\tx\n2026-03-02\t12:45\t13:00\tC1\t2\t-\tx\n",
        f'object,end,users,load\n"{dn(0)}",1772452800,1234.5,40%\n"{dn(1)}",1772452800,2,\n',
        CLEAN + CLEAN.splitlines()[1] + "\nC99,never,1,1\n",
    ],
)
def test_a_table_as_people_save_it(measured, text):
    assert measured(text, "Europe/Berlin") == [
        {"cell_id": "C0", "end_time": iso(NOON_S), "on_air": True, "users": 1234.5, "load": 0.4},
        {"cell_id": "C1", "end_time": iso(NOON_S), "on_air": True, "users": 2},
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("end_time", "time", "set counters.columns.start_time or end_time"),
        ("cell_id", "who", "set counters.columns.cell_id"),
        ("00:00Z", "00:00", "line 2, column 'end_time'.*states no time zone"),
        ("2026-03-02T12:00Z", "03/02/2026 12:00", "day or the month first"),
        ("0.4", "40", "line 2, column 'load': '40' is no share"),
        ("C1", "C0", "lines 2 and 3: two rows of one cell that disagree"),
        ("C1,2026-03-02T12:00", "C0,2026-03-02T12:05", "300 s apart; check period_s"),
        ("users,load", "a,b", "the counter map has none of"),
        ("1234.5", "many", "line 2, column 'users'"),
    ],
)
def test_an_unclear_table_gets_a_message(measured, old, new, message):
    with pytest.raises(InputError, match=message):
        measured(CLEAN.replace(old, new))


def test_a_column_can_be_named(measured):
    rows = measured(CLEAN.replace("end_time", "Zeit"), columns={"start_time": "Zeit"})
    assert rows[0]["end_time"] == iso(NOON_S + 900)
