import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def son_command():
    return [sys.executable, "-c", "from son_cli.main import main; main()"]


@pytest.fixture(scope="session")
def son(son_command):
    def call(folder, *arguments):
        command = [*son_command, *map(str, arguments)]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    return call
