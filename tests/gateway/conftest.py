import tempfile
from pathlib import Path

import pytest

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
