import gzip
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_core.errors import InputError
from son_core.files.places import to_degrees
from son_core.files.sheet import read_sheet, standard_csv
from son_core.files.source import Upload
from son_core.files.values import clean, is_blank
from son_core.files.writing import csv_text

CLEAN = """\
cell_id,site_id,lat,lon,height_m,azimuth_deg,tilt_deg,power_dbm,frequency_mhz,bandwidth_mhz
A1,Mühle,48.137,11.576,30.5,0,4.5,46,1815.5,20
A2,Mühle,48.137,11.576,30.5,120,-2,43.2,1815.5,20
B1,Café,48.131,11.581,22,240,8,44.5,2680,10
"""
ONE = dict(zip(*(line.split(",") for line in CLEAN.splitlines()[:2]), strict=True))


def read(data, *options, **named):
    data = data.encode() if isinstance(data, str) else data
    return read_sheet(Upload("cells.csv", data), *options, **named)


def one_cell(without, columns, *options, **named):
    row = {key: text for key, text in ONE.items() if key not in without.split()} | columns
    return read(csv_text(list(row), [row.values()]).replace(",'-", ",-"), *options, **named)


def workbook(fill):
    book, file = openpyxl.Workbook(), io.BytesIO()
    fill(book)
    book.save(file)
    return file.getvalue()


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, _, BODY = CLEAN.partition("\n")
SAVED = {
    "semicolons and decimal commas": GERMAN.encode("cp1252"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "a mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "titles and empty rows": f'Site "list, March\n\n{HEADER}\n,,,\n\n{BODY}\n,,\nTotal,3\n',
    "capitals and padding": f"{HEADER.upper()}\n{BODY}".replace(",", " , "),
    "a row of units": f"{HEADER}\n,,deg,deg,m,°,°,dBm,MHz,MHz\n{BODY}",
    "a separator hint": "sep=;\n" + GERMAN,
    "a repeated header": CLEAN.replace("B1", f"{HEADER}\nB1"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_sheet_as_people_save_it_gives_the_clean_result(data):
    assert standard_csv(read(data)) == standard_csv(read(CLEAN))


def test_excel_with_a_cover_sheet_a_title_and_merged_cells():
    def fill(book):
        book.active.append(["Read me", "first"])
        page = book.create_sheet("LTE")
        page.append(["Sites in March"])
        page.append(HEADER.split(","))
        for line in BODY.splitlines():
            row = line.split(",")
            page.append(row[:2] + [float(text) for text in row[2:]])
        for column in "BCDE":
            page.merge_cells(f"{column}3:{column}4")

    assert standard_csv(read(workbook(fill))) == standard_csv(read(CLEAN))


def test_alike_worksheets_need_a_choice():
    def fill(book):
        for page in (book.active, book.create_sheet("New")):
            for line in CLEAN.splitlines()[: 2 + (page.title == "New")]:
                page.append(line.split(","))

    with pytest.raises(InputError, match="--worksheet"):
        read(workbook(fill))
    assert len(read(workbook(fill), worksheet="New").cells) == 2


@pytest.mark.parametrize("name", ["Raë Bävî-Reçgäbö", "Łódź", "Москва", "北京", "a \u2212 b"])
def test_utf8_is_never_taken_for_another_encoding(name):
    rows = [f"c{n},{name},{n},0,30,0,4,46,1815,20" for n in range(15)]
    text = "\n".join([HEADER.replace("lat,lon", "x_m,y_m"), *rows])
    assert read(text).cells.site_id[0] == name


@pytest.mark.parametrize(
    ("field", "columns", "value"),
    [
        ("height_m", {"Tower ht": "40", "Antenna ht": "22 M"}, 22),
        ("height_m", {"Height (ft)": "100"}, 30.48),
        ("height_m", {"Antennenhöhe [m]": "31,5"}, 31.5),
        ("height_m", {"挂高": "28"}, 28),
        ("azimuth_deg", {"Azimuth (°)": "360"}, 0),
        ("azimuth_deg", {"Азимут": "-30°"}, 330),
        ("tilt_deg", {"Electrical Downtilt": "-2"}, -2),
        ("tilt_deg", {"RET Tilt(0.1degree)": "45"}, 4.5),
        ("tilt_deg", {"Total tilt": "7", "M-TILT": "2"}, 5),
        ("tilt_deg", {"Total tilt": "9", "MECHTILT": "2", "ELECTTILT": "4"}, 4),
        ("tilt_deg", {"Tilt électrique": "3"}, 3),
        ("power_dbm", {"Power (W)": "40"}, 46.02),
        ("power_dbm", {"Power": "20 W"}, 43.01),
        ("power_dbm", {"Power": "80"}, 49.03),
        ("power_dbm", {"Max Power (dBm)": "40"}, 40),
        ("power_dbm", {"configuredMaxTxPower": "40000"}, 46.02),
        ("power_dbm", {"RS Power": "18.2", "bandwidth_mhz": "10"}, 45.98),
        ("power_dbm", {"ReferenceSignalPwr": "152"}, 45.99),
        ("frequency_mhz", {"earfcnDl": "1405", "earfcnUL": "19405", "Band": "3"}, 1825.5),
        ("frequency_mhz", {"arfcnDL": "636666"}, 3549.99),
        ("frequency_mhz", {"Frequency Band": "L1800"}, 1800),
        ("frequency_mhz", {"Frequency Band": "B20"}, 806),
        ("frequency_mhz", {"Frequency (GHz)": "2,6"}, 2600),
        ("bandwidth_mhz", {"dlChannelBandwidth": "15000"}, 15),
        ("bandwidth_mhz", {"DlBandWidth": "CELL_BW_N50"}, 10),
    ],
)
def test_spellings_and_units(field, columns, value):
    assert getattr(one_cell(field, columns).cells, field)[0] == pytest.approx(value, abs=0.01)


@pytest.mark.parametrize(
    "columns",
    [
        {"Long": "-45.5", "Lat": "-21.25"},
        {"LATITUDE": "21°15'00\"S", "LONGITUDE": "W 45 30 0"},
        {"latitude_dms": "21S150000", "longitude_dms": "45W300000"},
        {"Lat/Long": "-21.25, -45.5"},
        {"Long/Lat": "-45.5 -21.25"},
        {"Cell X": "-45.5", "Cell Y": "-21.25"},
    ],
)
def test_positions(columns):
    sheet = one_cell("lat lon", columns)
    place = to_degrees(sheet, sheet.cells.x_m, sheet.cells.y_m)
    assert np.ravel(place) == pytest.approx([-21.25, -45.5], abs=1e-7)


def test_degrees_become_true_metres_east_and_north():
    cells = read(CLEAN).cells
    assert cells.x_m[2] - cells.x_m[0] == pytest.approx(372.2, abs=0.5)
    assert cells.y_m[2] - cells.y_m[0] == pytest.approx(-667.2, abs=0.5)


@pytest.mark.parametrize(
    ("without", "columns", "message"),
    [
        ("power_dbm", {"Power": "40"}, "'Power'.*dBm or W.*--column \"power_w=Power\""),
        ("power_dbm", {"Power (%)": "100"}, "no column gives power_dbm"),
        ("power_dbm", {}, "--assume power_dbm=VALUE"),
        ("tilt_deg", {"E-Tilt": "20"}, '--column "tilt_tenths=E-Tilt"'),
        ("tilt_deg", {"E-Tilt": "60"}, "tilt_tenths"),
        ("tilt_deg", {"Tilt": "6", "M-Tilt": "2"}, "may be the total tilt or a part"),
        ("tilt_deg", {"E-Tilt": "4", "ELECTTILT": "5"}, "'E.*' .* or 'E.*--column tilt_deg"),
        ("tilt_deg", {"E-Tilt": "2-"}, "line 2, column 'E-Tilt': '2-' is not a number"),
        ("tilt_deg", {"Elevation": "6"}, "If 'Elevation' is a downtilt"),
        ("height_m", {"Height": "80'"}, "is not a number"),
        ("height_m", {"Height": "0"}, "height_m"),
        ("height_m", {"Tower ht": "30"}, "no column gives height_m"),
        ("frequency_mhz", {"Frequency": "1300"}, "MHz, channel numbers or bands"),
        ("frequency_mhz", {"EARFCN": "19405"}, "not a downlink"),
        ("lat lon", {}, "no positions"),
        ("lat lon", {"lat": "0", "lon": "0"}, "is not a position"),
        ("lat lon", {"lat": "139.7", "lon": "35.6"}, "swapped"),
        ("lat lon", {"x_m": "1,250", "y_m": "3,5"}, "decimal or a thousands comma"),
        ("", {"cell_id": "4.04862E+13"}, "lost digits"),
        ("", {"locked": "perhaps"}, "neither yes nor no"),
        ("", {"tilt_min_deg": "8", "tilt_max_deg": "2"}, "above tilt_max_deg"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(without, columns, message):
    with pytest.raises(InputError, match=f"cells.csv.*{message}"):
        one_cell(without, columns)


def test_options_settle_what_is_unclear():
    columns = {"power_w": "Power", "tilt_tenths": "E-Tilt"}
    given = {"Power": "40", "E-Tilt": "20"}
    cells = one_cell("power_dbm tilt_deg height_m", given, columns, {"height_ft": "100"}).cells
    found = cells.power_dbm[0], cells.tilt_deg[0], cells.height_m[0]
    assert found == pytest.approx((46.02, 2, 30.48), abs=0.01)


def test_a_typical_power_is_announced_and_never_written_as_the_networks_own(tmp_path):
    sheet = one_cell("power_dbm", {}, simulation=True)
    assert sheet.cells.power_dbm[0] == 46
    assert "typical 46" in sheet.warnings[0]
    with pytest.raises(InputError, match="power_dbm"):
        read(sheet.standard_csv(tmp_path))


def test_a_tilt_column_that_is_not_understood_is_pointed_out():
    assert "'Bracket tilt'" in one_cell("", {"Bracket tilt": "3"}).warnings[0]


def test_a_blank_azimuth_is_a_locked_omni():
    cells = read(CLEAN.replace(",240,", ",,")).cells
    assert cells.h_beamwidth_deg.tolist() == [65, 65, 360]
    assert cells.locked.tolist() == [False, False, True]


def test_motors_numbered_within_each_site_stay_apart():
    text = "\n".join(f"{line},1" for line in CLEAN.splitlines()).replace("_mhz,1", "_mhz,RET ID")
    assert read(text).network().motor.tolist() == [0, 0, 2]


def test_a_repeated_cell_is_refused():
    with pytest.raises(InputError, match=r"line 3.*names an earlier cell"):
        read(CLEAN.replace("A2", "A1"))


def test_the_updated_sheet_keeps_its_columns_units_and_marks():
    header = "Cell;X (m);Y (m);Height;Azimuth;E-Tilt (0.1deg);Total tilt;Power (W);EARFCN;BW;Note"
    rows = ["a;0;0;22 M;0;40;5,5;40;1300;20;=1+1", "b;0;0;22 M;120;60;6;20;1300;20;ok"]
    sheet = read("\n".join([header, *rows]))
    new_dbm = sheet.cells.power_dbm - [10 * np.log10(2), np.nan]
    text = sheet.updated_csv(np.array([5.0, np.nan]), new_dbm)
    assert text.splitlines() == [header, "a;0;0;22 M;0;50;6,5;20;1300;20;'=1+1", rows[1]]
    assert read(text).cells.tilt_deg.tolist() == [5, 6]


@pytest.mark.parametrize("cell_id", ["=1+1", "+A1", "-A1", "@SUM(A1)", "'=1+1"])
def test_a_formula_stays_text_and_reads_back(cell_id):
    text = standard_csv(read(CLEAN.replace("A1", f"'{cell_id}")))
    assert text.splitlines()[1].startswith(f"'{cell_id},")
    assert read(text).cells.cell_id[0] == cell_id


def hundredths(low, high):
    return st.integers(low * 100, high * 100).map(lambda count: count / 100)


NAMES = st.text("aZ09 ,;\t\"'=+-@|éЖ", max_size=8).map(lambda text: clean(f"{text}c"))
NUMBERS = {
    "x_m": hundredths(-9000, 9000),
    "y_m": hundredths(-9000, 9000),
    "height_m": hundredths(1, 200),
    "azimuth_deg": hundredths(0, 359),
    "tilt_deg": hundredths(-10, 20),
    "mech_tilt_deg": hundredths(-10, 20),
    "power_dbm": hundredths(0, 60),
    "frequency_mhz": hundredths(400, 4000),
    "bandwidth_mhz": hundredths(1, 100),
}
CELLS = st.dictionaries(NAMES, st.fixed_dictionaries(NUMBERS), min_size=1, max_size=5)


@given(
    CELLS,
    st.permutations(["cell_id", *NUMBERS]),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Export of March\n\n"]),
)
def test_any_sheet_reads_back_however_it_is_saved(cells, header, separator, mark, encoding, title):
    rows = [
        [name if key == "cell_id" else f"{cell[key]}".replace(".", mark) for key in header]
        for name, cell in cells.items()
    ]
    sheet = read((title + csv_text(header, rows, separator)).encode(encoding))
    assert sheet.cells.cell_id.tolist() == list(cells)
    for key in NUMBERS:
        assert getattr(sheet.cells, key) == pytest.approx([cell[key] for cell in cells.values()])
    assert standard_csv(read(standard_csv(sheet))) == standard_csv(sheet)


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=6))
def test_a_damaged_sheet_gives_sound_cells_or_a_message(start, length, noise):
    data = CLEAN.encode()
    try:
        cells = read(data[:start] + noise + data[start + length :]).cells
    except InputError as error:
        assert str(error).startswith("cells.csv")  # noqa: PT017
    else:
        assert np.isfinite([getattr(cells, key) for key in NUMBERS]).all()
        assert all(text.isalpha() or not is_blank(text) for text in cells.cell_id)
