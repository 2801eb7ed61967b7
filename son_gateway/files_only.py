"""The files-only adapter: change lists go out, and the next cell sheet shows what was done."""

import time
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog
from pydantic import Field

from son_core.changes import Changes
from son_core.errors import InputError
from son_core.files.writing import write_csv
from son_core.network import Cells
from son_gateway.equipment import Reading, conflicts, same
from son_gateway.feed.inbox import Inbox, Signature
from son_gateway.live import Clock, LiveAdapter, LiveOptions
from son_gateway.names import read_names
from son_gateway.options import Place, Setup
from son_gateway.state import State

HEADER = ["cell_id", "site_id", "old_tilt_deg", "new_tilt_deg", "old_power_dbm", "new_power_dbm"]

Pair = tuple[float, float]  # tilt and power

log = structlog.get_logger()


class FilesOptions(LiveOptions):
    sheets: Place  # the folder in which newer sheets arrive
    changes: Place  # the folder that change lists go to
    sets_tilt: bool = True
    sets_power: bool = True
    settle_s: float = Field(7 * 86400.0, ge=0)


class Sent(NamedTuple):
    settings: Pair
    time_s: float


class ListsState(State):
    shown: dict[str, Pair] = Field(default_factory=dict)  # by the newest sheet that has the cell
    sheet_s: float = 0.0  # when that sheet was written
    sheet_files: dict[str, Signature] = Field(default_factory=dict)
    sent: dict[str, Sent] = Field(default_factory=dict)  # and not shown yet
    lists: int = 0
    drafts: list[str] = Field(default_factory=list)  # the last list's files


class ChangeLists:
    def __init__(self, options: FilesOptions, cells: Cells, state_path: Path, clock: Clock) -> None:
        if not options.changes.is_dir():
            raise InputError(f"{options.changes}: there is no such folder")
        self._options, self._cells, self._clock = options, cells, clock
        self._first = _pairs(cells)
        self._state_path = state_path
        self._state = ListsState.load(state_path)
        self.warnings: list[str] = []
        self._inbox = Inbox(options.sheets, options.quiet_s, self._state.sheet_files, self.warnings)
        self._publish()

    def read(self) -> Reading:
        # After a clock that was ahead, no later sheet would ever look newer.
        self._state.sheet_s = min(self._state.sheet_s, self._clock())
        self._inbox.collect(self._clock(), self._take_sheet)
        if (finished := self._inbox.finished(inf)) != self._state.sheet_files:
            self._state.sheet_files = finished
            self._state.save(self._state_path)
        tilt_deg, power_dbm = np.array([self._shown(cell_id) for cell_id in self._first]).T
        cell = np.arange(len(tilt_deg))
        return Reading(cell, tilt_deg, power_dbm, cell >= 0)

    def apply(self, changes: Changes) -> dict[int, str]:
        """Export what is neither in force nor on a list already."""
        now = self.read().take(changes.cell)
        refused = conflicts(changes, now)
        for name, allowed, moves in (
            ("tilt", self._options.sets_tilt, ~same(changes.tilt_deg, now.tilt_deg)),
            ("power", self._options.sets_power, ~same(changes.power_dbm, now.power_dbm)),
        ):
            if not allowed:
                reason = f"the gateway is not set up to change {name}"
                refused |= dict.fromkeys(changes.cell[moves].tolist(), reason)
        moves_by_cell = {}
        for change in changes.take(~np.isin(changes.cell, list(refused))).rows():
            cell_id = self._cells.cell_id[change["cell"]]
            shown, expected = self._shown(cell_id), self._expected(cell_id)
            new = (change["tilt_deg"], change["power_dbm"])
            if not same(expected, new).all():
                cancels = same(shown, new).all()
                moves_by_cell[change["cell"]] = (expected if cancels else shown, new)
        if moves_by_cell:
            self._export(moves_by_cell)
        else:
            self._publish()
        return refused

    def close(self) -> None:
        """There is nothing to let go of."""

    def _shown(self, cell_id: str) -> Pair:
        return self._state.shown.get(cell_id, self._first[cell_id])

    def _expected(self, cell_id: str) -> Pair:
        sent = self._state.sent.get(cell_id)
        live = sent and self._clock() <= sent.time_s + self._options.settle_s
        return sent.settings if sent and live else self._shown(cell_id)

    def _take_sheet(self, path: Path, written_s: float) -> float:
        state = self._state
        if written_s < state.sheet_s:
            log.warning("sheet left out", file=str(path), detail="a newer one has been read")
            return written_s
        pairs = _pairs(self._options.read_sheet(path).cells)
        known = pairs.keys() & self._first.keys()
        if not known:
            raise InputError(f"{path}: none of its cells is in {self._options.sheet}")
        for cell_id in known:
            if sent := state.sent.get(cell_id):
                done = same(pairs[cell_id], sent.settings)
                edited = ~done & ~same(pairs[cell_id], self._shown(cell_id))
                if done.all() or edited.any():
                    del state.sent[cell_id]
            state.shown[cell_id] = pairs[cell_id]
        state.sheet_s = min(written_s, self._clock())
        log.info("sheet read", file=str(path), cells=len(known), unknown=len(pairs) - len(known))
        return written_s

    def _export(self, moves: dict[int, tuple[Pair, Pair]]) -> None:
        """Hidden drafts, then the record, then the rename: a crash neither loses nor repeats."""
        self._publish()
        now_s, cells = self._clock(), self._cells
        state = self._state.model_copy(deep=True)
        state.lists += 1
        # A gateway that was killed before the record has left drafts with this same number.
        for kind in ("undo", "changes"):
            for draft in self._options.changes.glob(f".*{kind}-*Z-{state.lists}.csv*"):
                draft.unlink()
        stamp = f"{datetime.fromtimestamp(now_s, UTC):%Y%m%dT%H%M%SZ}-{state.lists}"
        state.drafts = [f"undo-{stamp}.csv", f"changes-{stamp}.csv"]
        for name, order in zip(state.drafts, (-1, 1), strict=True):
            rows = [
                [cells.cell_id[cell], cells.site_id[cell], *np.transpose(move[::order]).ravel()]
                for cell, move in moves.items()
            ]
            write_csv(self._options.changes / f".{name}", HEADER, rows)
        for cell, (_, new) in moves.items():
            state.sent[str(cells.cell_id[cell])] = Sent(new, now_s)
        state.save(self._state_path)
        self._state = state
        self._publish()

    def _publish(self) -> None:
        for name in self._state.drafts:
            if (draft := self._options.changes / f".{name}").exists():
                log.info("list written", file=str(draft.replace(draft.with_name(name))))


def create(setup: Setup, clock: Clock = time.time) -> LiveAdapter:
    options = setup.options(FilesOptions)
    can_set = options.sets_tilt, options.sets_power
    network = options.network(*can_set, options.settle_s, setup.state_dir)
    lists = ChangeLists(options, network.cells, setup.state_dir / "change-lists.json", clock)
    names = read_names(network.cells, options.names)
    return LiveAdapter(network, names, lists, options, setup.state_dir, clock, lists.warnings)


def _pairs(cells: Cells) -> dict[str, Pair]:
    settings = zip(cells.tilt_deg.tolist(), cells.power_dbm.tolist(), strict=True)
    return dict(zip(cells.cell_id.tolist(), settings, strict=True))
