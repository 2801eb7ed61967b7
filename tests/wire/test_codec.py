import contextlib
import os
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from son_core.measurements import Reports
from son_core.messages import Commands, ReadBack, Uplink
from son_core.network import Pattern
from son_wire import v1
from son_wire.codec import CLASSES, MalformedError, decode, encode
from son_wire.v1 import nms_pb2, radio_pb2, x2_pb2
from tests.doubles import changes_of, row_of_sites, window_of

ROOT = Path(__file__).parents[2]
NETWORK = row_of_sites(site_id=["é", "=1+1", "<b>", "站", "a", "b"])
WINDOW = window_of(NETWORK)


def test_the_generated_code_is_current(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([ROOT / "proto/generate.sh", tmp_path], check=True, env={"PATH": path})
    fresh, committed = (
        {file.name: file.read_text() for file in folder.glob("*.py*")}
        for folder in (tmp_path / "son_wire/v1", Path(v1.__file__).parent)
    )
    assert fresh == committed, "run `make proto`"


def test_each_schema_has_the_fields_of_its_dataclass():
    files = {module.DESCRIPTOR for module in (nms_pb2, radio_pb2, x2_pb2)}
    files |= {dependency for file in files for dependency in file.dependencies}
    schemas = {name: each for file in files for name, each in file.message_types_by_name.items()}
    shared = schemas.keys() & CLASSES.keys()
    assert len(shared) > 30
    for name in shared:
        assert set(schemas[name].fields_by_name) == {field.name for field in fields(CLASSES[name])}


def test_a_network_comes_through_whole():
    network = decode(encode(NETWORK, radio_pb2.ControlResponse), radio_pb2.ControlResponse)
    assert network.cells.rows() == NETWORK.cells.rows()
    assert network.digest == NETWORK.digest


def test_what_is_absent_stays_absent_and_nan_stays_nan():
    uplink = decode(
        encode(Uplink(3, WINDOW, ("m@1",)), nms_pb2.AttendRequest), nms_pb2.AttendRequest
    )
    assert (uplink.epoch, uplink.holds, uplink.proposals) == (3, ("m@1",), None)
    assert uplink.window.reports is None
    assert np.isnan(uplink.window.measurements.histogram).all()


def test_a_message_without_fields_keeps_its_kind():
    assert (
        decode(encode(ReadBack(), radio_pb2.ControlRequest), radio_pb2.ControlRequest) == ReadBack()
    )


def measured(**columns):
    return replace(WINDOW, measurements=replace(WINDOW.measurements, **columns))


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (measured(users=np.ones(5)), "users has 5 rows, not 6"),
        (measured(histogram=np.ones((6, 3))), "histogram is 3 wide"),
        (measured(cell=np.array([0, 1, 1, 2, 3, 4])), "must rise"),
        (measured(cell=np.arange(6) - 1), "must rise"),
        (replace(WINDOW, reports=Reports(*np.ones((3, 2)), *np.ones((2, 2, 4)))), "4 wide"),
    ],
)
def test_a_misshapen_table_is_refused_by_name(window, cause):
    with pytest.raises(MalformedError, match=cause):
        decode(encode(window, radio_pb2.ControlResponse), radio_pb2.ControlResponse)


@given(st.data())
def test_damaged_bytes_give_a_message_or_a_malformed_error(data):
    damaged = bytearray(encode(Commands(1, changes_of([0, 1], 7.0)), radio_pb2.ControlRequest))
    place = data.draw(st.integers(0, len(damaged) - 1))
    damaged[place : place + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=4))
    with contextlib.suppress(MalformedError):
        assert type(decode(bytes(damaged), radio_pb2.ControlRequest)) in CLASSES.values()


def test_the_digest_covers_patterns_limits_and_place_and_survives_the_wire():
    pattern = Pattern("panel", np.float64(17), 2, np.zeros(4), np.zeros(4))
    networks = [
        NETWORK,
        replace(NETWORK, limits_profile="live"),
        replace(NETWORK, origin_lat=1, origin_lon=2),
        replace(NETWORK, patterns=(pattern,)),
        replace(NETWORK, patterns=(replace(pattern, vertical_db=np.arange(4.0)),)),
    ]
    assert len({network.digest for network in networks}) == len(networks)
    for network in networks:
        sent = encode(network, radio_pb2.ControlResponse)
        assert decode(sent, radio_pb2.ControlResponse).digest == network.digest
