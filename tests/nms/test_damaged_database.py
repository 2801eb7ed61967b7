"""A damaged SQLite file gives one message, whenever the damage is met."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from queue import SimpleQueue

import pytest
from sqlalchemy import text

from nms_central.store.database import Database
from nms_central.store.writer import Writer
from son_core.errors import InputError
from son_lab.processes import free_address
from son_wire.certificates import ensure_certificates
from tests.gateway.rig import SON

PAGE_BYTES = 4096
MESSAGE = "the database is damaged"


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path / 'son.db'}")) as database:
        database.open()
        database.close()  # which moves all pages into the file, and forgets them
        yield database


def overwrite(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * PAGE_BYTES)


def spoil_table(path, table):
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        [page] = connection.execute(query, [table]).fetchone()
    overwrite(path, (page - 1) * PAGE_BYTES)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda path: overwrite(path, 0), id="header"),
        pytest.param(lambda path: os.truncate(path, 5 * PAGE_BYTES), id="cut short"),
        pytest.param(lambda path: spoil_table(path, "documents"), id="read at the start"),
        pytest.param(lambda path: spoil_table(path, "baselines"), id="seldom read"),
    ],
)
def test_the_nms_does_not_start_and_leaves_the_file_alone(database, tmp_path, spoil):
    spoil(path := tmp_path / "son.db")
    before = path.read_bytes()
    ensure_certificates(tmp_path / "certs")
    settings = {"SON_DATABASE_URL": database.where, "SON_CERTS_DIR": str(tmp_path / "certs")}
    settings |= {f"SON_{name}": free_address() for name in ("NMS_LISTEN", "HTTP_LISTEN")}
    settings |= {"SON_RADIO_ADDRESS": free_address()}
    command = [sys.executable, *SON, "nms"]
    done = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith(f"son: {database.where}: {MESSAGE}")
    assert path.read_bytes() == before


def test_damage_that_is_met_later_is_named_and_stops_the_writer(database, tmp_path):
    def count(connection):
        return connection.scalar(text("SELECT count(*) FROM audit"))

    spoil_table(tmp_path / "son.db", "audit")
    with pytest.raises(InputError, match=MESSAGE), database.read() as connection:
        count(connection)

    fatal = SimpleQueue()
    Writer(database, fatal.put).submit(count)
    error = fatal.get(timeout=60)
    assert isinstance(error, InputError) and MESSAGE in str(error)
