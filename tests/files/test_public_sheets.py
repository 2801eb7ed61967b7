import pytest
from typer.testing import CliRunner

from son_cli.cells import app
from son_core.errors import InputError
from son_core.files.sheet import read_sheet


@pytest.fixture
def sites(shared_data):
    return shared_data / "sites"


def test_son_cells_shows_the_mapping_and_writes_the_standard_form(sites, tmp_path):
    out = tmp_path / "cells.csv"
    result = CliRunner().invoke(app, [str(sites / "bangalore_lte.csv"), "--out", str(out)])
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "height_m Antenna ht m" in lines
    assert any("typical 46" in line for line in lines)
    cells = read_sheet(out, assume={"power_w": "20"}).cells
    assert (len(set(cells.cell_id)), len(set(cells.site_id))) == (15, 5)
    expected = {"cell_id": "BAN2147-21", "height_m": 25, "azimuth_deg": 320, "tilt_deg": 4}
    expected |= {"mech_tilt_deg": 1, "frequency_mhz": 1825.5, "bandwidth_mhz": 10, "pci": 239}
    assert expected.items() <= cells.rows()[0].items()


def test_son_cells_never_overwrites_its_input(sites, tmp_path):
    sheet, data = tmp_path / "own.csv", (sites / "bangalore_lte.csv").read_bytes()
    sheet.write_bytes(data)
    result = CliRunner().invoke(app, [str(sheet), "--out", str(sheet)])
    assert isinstance(result.exception, InputError)
    assert sheet.read_bytes() == data


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("anatel_lavras", "4 operators"),
        ("maveric_config", "no positions"),
        ("maveric_topology", "no tilts"),
        ("nsg_germany", "no tilts"),
        ("opencellid_san_francisco", "no azimuths or tilts, so it cannot be tuned"),
    ],
)
def test_incomplete_sheets_are_refused_with_the_cause(sites, name, cause):
    with pytest.raises(InputError, match=cause):
        read_sheet(sites / f"{name}.csv", simulation=True)


def test_a_topology_joined_to_its_tilts(sites):
    join = [sites / "maveric_config.csv"]
    cells = read_sheet(
        sites / "maveric_topology.csv", {}, {"height_m": "30"}, True, join=join
    ).cells
    assert cells.cell_id[1] == "cell_1_120"
    assert cells.tilt_deg.tolist() == [12] * 6


def test_a_crowd_sourced_list_with_assumptions(sites):
    assume = {"height_m": "30", "tilt_deg": "4"}
    cells = read_sheet(sites / "nsg_germany.csv", {}, assume, simulation=True).cells
    assert len(cells) == 37
    assert (cells.cell_id[0], cells.frequency_mhz[0], cells.pci[0]) == ("10335745", 806, 131)


def test_one_operator_of_a_licence_register(sites):
    sheet = read_sheet(
        sites / "anatel_lavras.csv",
        {"power_w": "potencia_transmissao", "tilt_deg": "elevacao"},
        where={"entidade": "Telefonica Brasil S.A."},
        distinct=True,
    )
    first = sheet.cells.rows()[0]
    assert (first["frequency_mhz"], first["bandwidth_mhz"]) == (2680, 20)
    assert first["power_dbm"] == pytest.approx(47.78, abs=0.01)
    assert any("unusual" in warning for warning in sheet.warnings)
