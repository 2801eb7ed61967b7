"""The folders that the operator's systems share with the gateway."""

import os
from pathlib import Path


class Folders:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.sheet = root / "cells.csv"  # the gateway's own
        self.counters, self.reports = root / "counters", root / "reports"
        self.sheets, self.changes = root / "sheets", root / "changes"
        self.state = root / "gateway-state"
        for folder in (self.counters, self.reports, self.sheets, self.changes):
            folder.mkdir()


def deliver(path: Path, data: bytes, time_s: float) -> None:
    """Write a file as if at that time."""
    path.write_bytes(data)
    os.utime(path, (time_s, time_s))
