import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from son_lab.cluster import Cluster
from tests.gateway.rig import SON
from tests.gateway.server import Server


@pytest.fixture
def serve(program):
    """Start NETCONF servers that all accept one client key."""
    servers = []
    # A socket's path must be short, and pytest's own folders are not.
    with tempfile.TemporaryDirectory(prefix="son") as root:

        def start(startup, target="candidate"):
            folder = Path(root, str(len(servers)))
            folder.mkdir()
            servers.append(Server(program, folder, Path(root, "client"), startup, target))
            return servers[-1]

        yield start
        for server in servers:
            server.stop()


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path / "cluster")
    yield cluster
    cluster.close()


@pytest.fixture
def start_gateway(cluster):
    """`son gateway` as users start it, in the place of the cluster's simulator."""
    started = []

    def start(config, python=sys.executable):
        places = {
            "SON_RADIO_LISTEN": cluster.radio_address,
            "SON_CERTS_DIR": str(cluster.certs_dir),
        }
        command = [python, *SON, "gateway", "--config", config]
        started.append(subprocess.Popen(command, env=os.environ | places))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
