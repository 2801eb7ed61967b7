"""A watched folder. It is only ever read, so other programs may share it."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from math import inf
from pathlib import Path

from son_core.errors import InputError
from son_gateway.complaints import Complaints

Signature = tuple[int, int]  # size, and the time of the last write in nanoseconds

UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "~")
TEXT = (".csv", ".tsv", ".txt")
MID_LINE_RESTS = 12
BUDGET_S = 2.0  # of reading in one go, so that a backlog does not hold up changes
RETRY_S = 600.0  # for a file that was refused, in case only its permissions were wrong


class Inbox:
    def __init__(
        self, folder: Path, quiet_s: float, finished: Mapping[str, Signature], warnings: list[str]
    ) -> None:
        """Why a file was not read is added to `warnings`."""
        if not folder.is_dir():
            raise InputError(f"{folder}: there is no such folder")
        self._folder, self._quiet_s = folder, quiet_s
        self._read = {name: (signature, -inf) for name, signature in finished.items()}
        self._waiting: dict[str, tuple[Signature, float]] = {}  # and when each may be read
        self._scan_s = self._collected_s = -inf
        self._complaints = Complaints(warnings)

    def collect(self, now_s: float, read: Callable[[Path, float], float]) -> bool:
        """Read the files that are new and at rest, oldest first. Returns whether all were read.

        `read` takes a file and when it was written, and returns the time of its newest data.
        """
        if now_s < self._collected_s:  # the clock was set back, so every wait starts again
            self._scan_s, self._waiting = -inf, {}
        self._collected_s = now_s
        if now_s >= self._scan_s:
            self._scan(now_s)
        ready = [name for name, (_, ready_s) in self._waiting.items() if ready_s <= now_s]
        stop_s = time.monotonic() + BUDGET_S
        for name in sorted(ready, key=lambda name: (self._waiting[name][0][1], name)):
            if time.monotonic() > stop_s:
                return False
            signature, _ = self._waiting.pop(name)
            path = self._folder / name
            if _signature(path) != signature:
                continue  # its writer is at work again
            try:
                self._refuse_if_cut_short(path)
                self._read[name] = (signature, read(path, signature[1] / 1e9))
            except InputError as error:
                self._waiting[name] = (signature, now_s + RETRY_S)
                self._complaints.report(f"file {name} not read", str(error))
        return True

    def finished(self, until_s: float) -> dict[str, Signature]:
        """The files that a restart need not read again, if data up to this time has been used."""
        return {name: mark for name, (mark, newest_s) in self._read.items() if newest_s <= until_s}

    def _scan(self, now_s: float) -> None:
        found = {
            os.path.relpath(path, self._folder): signature
            for path in _files(self._folder)
            if (signature := _signature(path))
        }
        self._complaints.report(f"folder {self._folder}", "" if self._folder.is_dir() else "gone")
        self._scan_s = now_s + self._quiet_s / 2 + len(found) / 1000
        self._read = {name: was for name, was in self._read.items() if found.get(name) == was[0]}
        before, self._waiting = self._waiting, {}
        for name in found.keys() - self._read.keys():
            unchanged = name in before and before[name][0] == found[name]
            self._waiting[name] = (
                before[name] if unchanged else (found[name], now_s + self._rest_s(name))
            )

    def _rest_s(self, name: str) -> float:
        """Nothing shows that a text table is whole, so one that stops mid-line must rest longer."""
        return self._quiet_s * (MID_LINE_RESTS if _stops_mid_line(self._folder / name) else 1)

    def _refuse_if_cut_short(self, path: Path) -> None:
        """Some programs never end the last line, so the folder's last table shows what is usual."""
        if _stops_mid_line(path):
            tables = [name for name in self._read if name.lower().endswith(TEXT)]
            last = max(tables, key=lambda name: self._read[name][0][1], default=None)
            if last and not _stops_mid_line(self._folder / last):
                raise InputError(
                    f"{path}: it stops in the middle of a line, unlike {last}, so it may be cut "
                    "short. If it is whole, end its last line"
                )


def _stops_mid_line(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-2, os.SEEK_END)
        return path.name.lower().endswith(TEXT) and not {*file.read(2)} & {*b"\r\n"}
    return False


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not name.startswith((".", "~$")) and not name.lower().endswith(UNFINISHED):
                yield Path(parent, name)


def _signature(path: Path) -> Signature | None:
    """None for what has gone, is still empty, or is no file at all, such as a pipe."""
    with suppress(OSError):
        if (status := path.stat()).st_size:
            return status.st_size, status.st_mtime_ns
    return None
