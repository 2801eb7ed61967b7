import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as `son` does
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(reason):
    """A test that lacks what it needs skips, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_data():
    """Public reference files, which are not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing("the public reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def program():
    """Find a real program."""

    def find(name, *folders):
        path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
        return shutil.which(name, path=path) or missing(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def postgres(program):
    from tests.postgres import running

    with running(program) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/son.db"
    return request.getfixturevalue("postgres").new_database()
