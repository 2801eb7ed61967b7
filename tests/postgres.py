"""A real PostgreSQL server of a test's own, on loopback."""

import os
import pwd
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg

from son_lab.processes import free_address
from tests.waiting import until


class Postgres:
    def __init__(self, program, folder):
        self._bin = Path(
            program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))
        ).parent
        self._data, self._address, self._numbers = folder / "data", free_address(), count()
        self._as = {"cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            self._as["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(folder, self._as["user"], -1)
        initdb = [self._bin / "initdb", "-D", self._data, "-U", "son", "-E", "UTF8", "-N"]
        subprocess.run(initdb, check=True, capture_output=True, **self._as)
        self.start()

    def start(self):
        host, port = self._address.split(":")
        command = [self._bin / "postgres", "-D", self._data, "-h", host, "-p", port, "-k", ""]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        until(lambda: self._try("SELECT 1"))

    def new_database(self):
        name = f"son{next(self._numbers)}"
        assert self._try(f"CREATE DATABASE {name}")
        return f"postgresql://son@{self._address}/{name}"

    def signal(self, number):
        """To the server and all its workers."""
        server = psutil.Process(self._process.pid)
        server.suspend()  # so that it starts no more
        family = [*server.children(), server]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        if number == signal.SIGKILL:
            self._process.wait()
            psutil.wait_procs(family, 5)

    def stop(self):
        if self._process.poll() is None:
            self.signal(signal.SIGCONT)
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    def _try(self, statement):
        url = f"postgresql://son@{self._address}/postgres"
        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(url, autocommit=True) as connection,
        ):
            return connection.execute(statement)
        return None


@contextmanager
def running(program):
    # Not under pytest's folders, which another user may not enter.
    with tempfile.TemporaryDirectory(prefix="son-pg") as folder:
        server = Postgres(program, Path(folder))
        try:
            yield server
        finally:
            server.stop()
