"""Planning from files alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.planner import Outcome, plan
from son_core.columns import Floats
from son_core.files.sheet import Sheet
from son_core.files.source import write_atomic
from son_core.files.writing import csv_text
from son_core.limits import CellRules, Limits
from son_core.measurements import Measurements, Reports
from son_core.network import Network

STATE_FILE = "planner.npz"
LOCK_FILE = "planner.lock"


@dataclass(frozen=True, eq=False)
class FilePlan:
    sheet: Sheet
    network: Network
    outcome: Outcome
    options: Options

    @property
    def settings(self) -> tuple[Floats, Floats]:
        """Every cell's tilt and power once the plan is applied."""
        cells, changes = self.sheet.cells, self.outcome.proposals
        tilt_deg, power_dbm = cells.tilt_deg.copy(), cells.power_dbm.copy()
        tilt_deg[changes.cell], power_dbm[changes.cell] = changes.tilt_deg, changes.power_dbm
        return tilt_deg, power_dbm

    def as_csv(self) -> str:
        changes, forecast = self.outcome.proposals, self.outcome.forecast
        columns = {
            "cell_id": self.sheet.cells.cell_id[changes.cell],
            "old_tilt_deg": changes.old_tilt_deg,
            "new_tilt_deg": changes.tilt_deg,
            "old_power_dbm": changes.old_power_dbm.round(6),
            "new_power_dbm": changes.power_dbm.round(6),
            "reason": changes.reason,
            "expected_gain_pct": changes.expected_gain_pct.round(1),
            "expected_traffic_pct": forecast.users_pct[changes.cell].round(1),
            "expected_sinr_db": forecast.sinr_db[changes.cell].round(2),
        }
        return csv_text(list(columns), zip(*(c.tolist() for c in columns.values()), strict=True))

    def save_state(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # It holds where phones were.
        write_atomic(folder / STATE_FILE, self.outcome.memory.to_bytes(), mode=0o600)


@contextmanager
def locked_state(folder: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Hold this from reading the state to saving it, or one run overwrites another's reports."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        held = lock.acquire()
    with held:
        yield


def plan_sheet(
    sheet: Sheet, reports: Reports, limits: Limits, options: Options, state: Path | None = None
) -> FilePlan:
    """The sheet holds the settings in force while the reports were taken. Nothing is written."""
    network, cells = sheet.network(), sheet.cells
    memory = Memory.blank(cells)
    if state and (path := state / STATE_FILE).exists():
        memory = Memory.from_bytes(path.read_bytes(), str(path)).aligned(cells)
    rules = CellRules.of(network)
    # A range that the sheet does not state stays where it was first seen. Otherwise every cut
    # in power would be for ever, and there would be no floor.
    shift_db = np.nan_to_num(memory.records.first[:, 1] - cells.power_dbm)
    for bound in "power_min_dbm", "power_max_dbm":
        shifted_dbm = getattr(rules, bound) + np.where(sheet.stated_bounds[bound], 0.0, shift_db)
        rules = replace(rules, **{bound: shifted_dbm})
    now = Measurements.missing(rules.cell)
    now = replace(now, tilt_deg=cells.tilt_deg, power_dbm=cells.power_dbm)
    outcome = plan(memory, network, now, reports, rules, limits, options)
    return FilePlan(sheet, network, outcome, options)
