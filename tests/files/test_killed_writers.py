"""A writer that is killed leaves nothing behind in a user's folder."""

import signal
import subprocess
import sys

import pytest

from son_core.files import source
from tests.doubles import changes_of
from tests.gateway.rig import Rig

KILLED_WRITER = """
import os, signal, sys
from son_core.files.source import write_atomic

os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
write_atomic(sys.argv[1], "new")
"""


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.parametrize("name", ["old.csv", "new.csv"])
def test_a_kill_in_mid_write_leaves_the_folder_as_it_was(tmp_path, name):
    (tmp_path / "old.csv").write_text("old")
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / name])
    assert killed.returncode == -signal.SIGKILL
    assert contents(tmp_path) == {"old.csv": "old"}


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_file_is_made_and_replaced_with_its_mode(tmp_path, monkeypatch, unnamed_files):
    if not unnamed_files:  # as on a network share
        monkeypatch.setattr(source, "_open_unnamed", lambda *_: None)
    path = tmp_path / ("é" * 125)
    source.write_atomic(path, "first", mode=0o600)
    source.write_atomic(path, "second")
    assert contents(tmp_path) == {path.name: "second"}
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_drafts_of_a_list_that_was_never_recorded_go_with_the_next_list(tmp_path):
    rig = Rig(tmp_path, name="files", sheets="sheets", changes="changes")
    rig.drop("changes/.undo-20260301T000000Z-1.csv", "whole")
    rig.drop("changes/..changes-20260301T000000Z-1.csv.0123456789abcdef.tmp", "ha")
    rig.drop("changes/.notes.tmp", "an engineer's own")
    rig.start().apply(changes_of(0, 7.0))
    assert sorted(contents(tmp_path / "changes")) == [
        ".notes.tmp",
        "changes-20260302T120100Z-1.csv",
        "undo-20260302T120100Z-1.csv",
    ]
