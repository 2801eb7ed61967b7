import gzip
from dataclasses import replace
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_core.errors import InputError
from son_core.files import grid, source, times
from son_core.files.reports import read_reports, reports_csv
from son_core.files.sheet import read_sheet
from son_core.files.source import Upload

SHEET = read_sheet(
    Upload(
        "cells.csv",
        b"cell_id,lat,lon,azimuth_deg,pci,frequency_mhz\n"
        b"A-1,48.0,11.0,0,5,1815\nA-2,48.0,11.0,120,6,1815\nA-3,48.0,11.0,120,6,806\n"
        b"007,48.1,11.0,0,6,1815\nB-2,48.1,11.0,120,7,1815\n"
        + b"".join(b"C%d,48.2,11.0,%d,%d,1815\n" % (n, n, 20 + n) for n in range(10)),
    ),
    assume={"height_m": "30", "tilt_deg": "4"},
    simulation=True,
)
LONG = """\
report_id,cell_id,rsrp_dbm,lat,lon
r1,A-1,-80.5,48.001,11.002
r1,A-2,-90,48.001,11.002
r1,A-3,-95,48.001,11.002
r2,B-2,-70,48.099,11
r2,007,-101,48.099,11
"""


def read(data, *options, network=SHEET):
    data = data.encode() if isinstance(data, str) else data
    return read_reports(Upload("reports.csv", data), network, *options)


def heard(file):
    return [
        [(SHEET.cells.cell_id[cell], level) for cell, level in zip(*row, strict=True) if cell >= 0]
        for row in zip(file.reports.cell, file.reports.rsrp_dbm, strict=True)
    ]


def test_the_long_form():
    file = read(LONG)
    assert heard(file) == [
        [("A-1", -80.5), ("A-2", -90), ("A-3", -95)],
        [("B-2", -70), ("007", -101)],
    ]
    assert file.reports.x_m[0] - SHEET.cells.x_m[0] == pytest.approx(149.2, abs=0.5)
    assert file.reports.y_m[0] - SHEET.cells.y_m[0] == pytest.approx(111.2, abs=0.5)
    assert file.reports.weight.tolist() == [1, 1]
    assert file.set_aside == {}
    assert reports_csv(SHEET, file.reports).split() == LONG.replace("\nr", "\n").split()


FORMS = {
    "gzip": gzip.compress(LONG.encode()),
    "decimal commas": LONG.replace(",", ";").replace(".", ","),
    "through a spreadsheet": LONG.replace("007", "7").replace("A-", "a-").replace("-90", "-90 dBm"),
    "wide": "Lat,Long,Serving Cell,Serving RSRP (dBm),Neighbor 1,Neighbor 1 RSRP,N2_cell,N2_rsrp\n"
    "48.001,11.002,A-1,-80.5,A-3,-95,A-2,-90\n48.099,11,B-2,-70,007,-101,,\n",
    "wide, numbered": "report_id,lat,lon,cell_0,rsrp_0,cell_1,rsrp_1,cell_2,rsrp_2\n"
    "1,48.001,11.002,A-1,-80.5,A-3,-95,A-2,-90\n2,48.099,11,B-2,-70,007,-101,N/A,N/A\n",
    "wide, by PCI": "lat,lon,PCI,EARFCN,RSRP,nbr1_pci,nbr1_rsrp,nbr2_pci,nbr2_earfcn,nbr2_rsrp\n"
    "48.001,11.002,5,1300,-80.5,6,-90,6,6300,-95\n48.099,11,7,1300,-70,6,-101,,,\n",
    "long, neighbours by PCI": "report_id,cell_id,pci,frequency_mhz,rsrp_dbm,lat,lon\n"
    "1,A-1,,,-80.5,48.001,11.002\n1,,6,,-90,,\n1,,6,800,-95,,\n"
    "2,,6,1815,-101,48.099,11\n2,B-2,7,1815,-70,48.099,11\n",
    "a neighbour on each row": "MR ID,Latitude,Longitude,Site,Cell,LteScRSRP,LteNcPci,LteNcEarfcn,"
    "LteNcRSRP\n1,48.001,11.002,A,1,-80.5,6,1300,-90\n1,48.001,11.002,A,1,-80.5,6,6300,-95\n"
    "2,48.099,11,B,2,-70,6,1300,-101\n",
}


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_reports(data):
    assert reports_csv(SHEET, read(data).reports) == reports_csv(SHEET, read(LONG).reports)


def test_a_file_in_many_blocks_gives_the_same_reports(monkeypatch):
    expected = reports_csv(SHEET, read(LONG).reports)
    for module in (source, grid):
        monkeypatch.setattr(module, "BLOCK_BYTES", 64)
    assert reports_csv(SHEET, read(LONG).reports) == expected


def test_without_a_position_a_pci_is_the_one_nearest_to_the_server():
    file = read("serving_cell,rsrp,n1_pci,n1_rsrp\nA-1,-80,6,-90\nB-2,-80,6,-90\n")
    assert [report[1][0] for report in heard(file)] == ["A-2", "007"]
    assert np.isnan(file.reports.x_m).all()


def test_a_channel_number_finds_a_carrier_that_the_sheet_gives_as_a_band():
    labels = np.where(SHEET.cells.frequency_mhz > 1000, 1800.0, 800.0)
    sheet = replace(SHEET, cells=replace(SHEET.cells, frequency_mhz=labels))
    assert heard(read(FORMS["wide, by PCI"], network=sheet)) == heard(read(LONG))


def test_bad_readings_and_positions_are_set_aside_and_counted():
    bad = ["A-1,-157", "A-1,-30", "A-1,32767", "A-1,weak", "A-1,N/A", "Z,-80", "B-2,-75"]
    rows = [f"r2,{reading},48.099,11" for reading in bad] + ["r3,A-1,-156,0,0", "r4,A-1,-31,9,9"]
    file = read(LONG + "\n".join(rows))
    assert heard(file) == [*heard(read(LONG)), [("A-1", -156)], [("A-1", -31)]]
    assert np.isnan(file.reports.x_m).tolist() == [False, False, True, True]
    counts = {"impossible": 4, "placeholder": 1, "unknown_cell": 1, "repeated": 1, "position": 1}
    assert file.set_aside == counts
    assert "such as 'Z'" in file.notes[2]


def test_weights_and_times_belong_to_the_report():
    rows = "1,A-1,-80,,\n1,A-2,-85,4,2026-03-14T10:00:00Z\n2,A-1,-80,2,\n3,A-1,-80,,\n"
    file = read("report_id,cell_id,rsrp_dbm,weight,time\n" + rows)
    assert file.reports.weight.tolist() == [4, 2, 3]
    np.testing.assert_array_equal(file.time_s, [1773482400, np.nan, np.nan])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LONG.replace("lat,lon", "lon,lat"), "swapped"),
        (LONG.replace("lat,lon", "x_m,y_m"), "x and y and the cell sheet's in degrees"),
        (LONG.replace("r2", "r1"), "'r1' has two positions"),
        (LONG.replace("r2", ""), "line 5 and 1 more, column 'report_id'.*blank"),
        (LONG.replace("report_id", "call"), "--report-column report_id=HEADER"),
        (LONG.replace("rsrp_dbm", "level"), "--report-column rsrp_dbm=HEADER"),
        (LONG.replace(",-", ","), "no reading is usable: 5 with an RSRP that is not from -156"),
        ("report_id,pci,rsrp\n1,5,-80\n", "several carriers"),
        ("report_id,cell_id,rsrp,weight\n1,A-1,-80,-1\n", "is not a weight"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(data, message):
    with pytest.raises(InputError, match=f"reports.csv.*{message}"):
        read(data)


def test_columns_can_be_named():
    text = LONG.replace("report_id", "call").replace("rsrp_dbm", "level")
    assert heard(read(text, {"report_id": "call", "rsrp_dbm": "level"})) == heard(read(LONG))


READINGS = st.dictionaries(st.integers(0, 14), st.integers(-1560, -310), min_size=1)


@given(st.lists(READINGS, max_size=6), st.randoms())
def test_in_any_order_each_report_keeps_its_eight_strongest_cells(reports, random):
    ids = SHEET.cells.cell_id
    rows = [f"{n},{ids[c]},{v / 10}" for n, report in enumerate(reports) for c, v in report.items()]
    random.shuffle(rows)
    expected = [
        [(ids[c], v / 10) for c, v in sorted(report.items(), key=lambda r: (-r[1], r[0]))[:8]]
        for report in reports
    ]
    assert sorted(heard(read("\n".join(["report_id,cell_id,rsrp_dbm", *rows])))) == sorted(expected)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T14:30:00Z",
        "2026-03-14 15:30",
        "2026/3/14 14:30:00 UTC",
        "14.03.2026 15:30:00",
        "14/03/2026 16:30 +02:00",
        "3/14/2026 3:30 PM",
        "14-Mar-26 15:30",
        "20260314153000",
        "1773498600",
        "1773498600000",
    ],
)
def test_spellings_of_a_time(text):
    zone = ZoneInfo("Europe/Berlin")
    assert times.seconds(text, zone, times.day_comes_first([text])) == 1773498600


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [("01/02/2026 10:00", UTC, "day or the month first"), ("2026-02-01 10:00", None, "time zone")],
)
def test_an_unclear_time_stops_only_who_needs_it(text, zone, message):
    file = read(f"report_id,cell_id,rsrp_dbm,time\n1,A-1,-80,{text}\n", {}, zone)
    assert len(file.reports) == 1
    with pytest.raises(InputError, match=message):
        _ = file.time_s
