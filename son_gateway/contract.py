"""What every adapter must do, as checks that its author can run."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from son_core.adapter import RadioAdapter
from son_core.changes import Changes, Settings
from son_core.columns import Bools
from son_core.errors import InputError
from son_core.kpi import BIN_COUNT
from son_core.limits import PROFILES, CellRules, fit
from son_core.measurements import CELLS_PER_REPORT, Reports, Window
from son_core.network import Network
from son_gateway.equipment import same

POLL_S = 0.05
KPIS = ("users", "load", "traffic_kbps", "edge_kbps", "median_kbps", "edge_se", "median_se")


class Result(NamedTuple):
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str


class Broken(Exception):
    """The adapter does not keep the contract."""


class Skipped(Exception):
    """There was no chance to find out."""


def check_adapter(
    adapter: RadioAdapter,
    *,
    measure: bool = True,
    write_cell: str | None = None,
    wait_s: float = 30.0,
) -> Iterator[Result]:
    """Run the checks. Nothing is written unless `write_cell` names a cell to move and move back.

    `wait_s` bounds each wait for a window, or for a change to show.
    """
    suite = _Suite(adapter, wait_s)
    yield (first := _run("describes a network", suite.describes))
    if first.outcome != "passed":
        return
    yield _run("reads every cell's settings back", suite.reads_back)
    for name, check in {
        "gives windows in order": suite.gives_windows,
        "gives counters in range, and no zero for missing": suite.gives_counters,
        "gives reports, strongest first": suite.gives_reports,
        "changes nothing by measuring": suite.measuring_changes_nothing,
    }.items():
        yield _run(name, check) if measure else Result(name, "skipped", "measuring is off")
    trial = None if write_cell is None else _Trial(suite, write_cell)
    for name, step in {
        "refuses a change whose old value has moved": _Trial.refuses_stale,
        "applies a change to that cell alone": _Trial.applies,
        "ignores a repeat": _Trial.repeats,
        "goes back": _Trial.goes_back,
    }.items():
        yield _run(name, partial(step, trial)) if trial else Result(name, "skipped", "read-only")


def _run(name: str, check: Callable[[], str | None]) -> Result:
    try:
        return Result(name, "passed", check() or "")
    except Skipped as reason:
        return Result(name, "skipped", str(reason))
    except Broken as fault:
        return Result(name, "failed", str(fault))
    except Exception as error:  # the adapter is anybody's code
        return Result(name, "failed", f"{type(error).__name__}: {error}")


def _require(holds: object, fault: str) -> None:
    if not np.all(np.asarray(holds)):
        raise Broken(fault)


class _Suite:
    network: Network

    def __init__(self, adapter: RadioAdapter, wait_s: float) -> None:
        self.adapter, self.wait_s = adapter, wait_s
        self._windows: list[Window] = []
        self._before: Settings | None = None

    def describes(self) -> str:
        self.network = network = self.adapter.describe()
        cells, can, count = network.cells, network.capabilities, len(network.cells)
        _require(count > 0, "it has no cells")
        for name, column in vars(cells).items():
            _require(column.shape == (count,), f"{name} does not have one value a cell")
            if column.dtype.kind == "f":
                self._each(np.isfinite(column), f"has no {name}")
        _require(len(set(cells.cell_id)) == count, "two cells have the same cell_id")
        self._each(cells.tilt_min_deg <= cells.tilt_max_deg, "has an empty tilt range")
        self._each(cells.power_min_dbm <= cells.power_max_dbm, "has an empty power range")
        self._each(cells.tilt_step_deg > 0, "has no tilt step")
        around = network.neighbours
        _require(around.ndim == 2 and len(around) == count, "neighbours needs a row for each cell")
        others = (around >= -1) & (around < count) & (around != np.arange(count)[:, None])
        self._each(others.all(axis=1), "has a neighbour that is not another cell")
        _require(network.limits_profile in PROFILES, "its limits_profile is unknown")
        _require(can.simulated or network.limits_profile == "live", "a real network must be `live`")
        _require(self.adapter.describe().digest == network.digest, "it changes between calls")
        able = [name for name, value in vars(can).items() if value is True]
        return f"{count} cells; {', '.join(able) or 'no capabilities'}"

    def reads_back(self) -> None:
        self._before = settings = self.adapter.read_back()
        self._every_cell(settings.cell)
        self._each(np.isfinite(settings.tilt_deg), "has no tilt")
        self._each(np.isfinite(settings.power_dbm), "has no power")
        self._each(np.abs(settings.tilt_deg) <= 90, "has a tilt that is not in degrees")
        self._each(settings.power_dbm <= 90, "has a power that is not in dBm")

    def gives_windows(self) -> str:
        can = self.network.capabilities
        counters, reports = not can.has_kpis, not can.has_reports
        for _ in _polls(self.wait_s):
            if window := self.adapter.measure(True):
                self._windows.append(window)
                counters |= window.duration_s > 0
                reports |= bool(window.reports)
            if counters and reports and len(self._windows) > 1:
                break
        _require(len(self._windows), f"none came in {self.wait_s:g} s")
        times_s = [window.time_s for window in self._windows]
        _require(np.isfinite(times_s).all() and times_s == sorted(times_s), "time_s goes back")
        for window in self._windows:
            _require(window.duration_s >= 0 <= window.delay_s, "a duration or delay is negative")
            self._every_cell(window.measurements.cell)
            shape = (len(self.network.cells), BIN_COUNT)
            _require(window.measurements.histogram.shape == shape, f"histogram is not {shape}")
        last, now = self._windows[-1].measurements, self.adapter.read_back()
        agree = same(last.tilt_deg, now.tilt_deg) & same(last.power_dbm, now.power_dbm)
        self._each(agree | np.isnan(now.tilt_deg + now.power_dbm), "has other settings in a window")
        return f"{len(self._windows)} seen"

    def gives_counters(self) -> str:
        seen = set()
        for window in self._windows:
            counters = window.measurements
            for name in KPIS:
                values = getattr(counters, name)
                self._each(~(values < 0) & ~np.isinf(values), f"has an impossible {name}")
                self._each(np.isnan(values) | (window.duration_s > 0), f"has {name} in no time")
                seen |= {name} if np.isfinite(values).any() else set()
            self._each(~(counters.load > 1), "has a load above 1")
            self._each(
                ~(counters.edge_kbps > counters.median_kbps), "has its edge above its median"
            )
            idle = (counters.load == 0) & (counters.traffic_kbps > 0)
            self._each(~idle, "carries traffic at zero load, where the load should be NaN")
        if not self.network.capabilities.has_kpis:
            raise Skipped("it declares none")
        if not seen:
            raise Skipped(f"none came in {self.wait_s:g} s")
        return ", ".join(name for name in KPIS if name in seen)

    def gives_reports(self) -> str:
        if not self.network.capabilities.has_reports:
            raise Skipped("it declares none")
        batches = [window.reports for window in self._windows if window.reports]
        if not batches:
            raise Skipped(f"none came in {self.wait_s:g} s")
        reports = Reports.concat(batches)
        cell, rsrp_dbm = reports.cell, reports.rsrp_dbm
        shape = (len(reports), CELLS_PER_REPORT)
        _require(cell.shape == rsrp_dbm.shape == shape, f"cell and rsrp_dbm are not {shape}")
        _require((cell >= -1) & (cell < len(self.network.cells)), "one names an unknown cell")
        _require(cell[:, 0] >= 0, "one has no serving cell")
        _require(np.isnan(rsrp_dbm) == (cell < 0), "padding must be -1 and NaN together")
        _require(~(np.diff(rsrp_dbm) > 0), "one does not have its strongest cell first")
        _require(~((rsrp_dbm < -156) | (rsrp_dbm > -31)), "an RSRP is outside -156 to -31 dBm")
        _require(reports.weight >= 0, "a weight is negative or NaN")
        return f"{len(reports)} seen"

    def measuring_changes_nothing(self) -> None:
        if not self._before:
            raise Skipped("there was no read-back to compare with")
        self._each(~_moved(self._before, self.adapter.read_back()), "has moved")

    def _every_cell(self, cell: object) -> None:
        count = len(self.network.cells)
        _require(np.array_equal(np.asarray(cell), np.arange(count)), "rows are not cells 0, 1, 2…")

    def _each(self, holds: Bools, fault: str) -> None:
        wrong = self.network.cells.cell_id[~holds]
        if len(wrong):
            more = f", like {len(wrong) - 1} more" if len(wrong) > 1 else ""
            raise Broken(f"cell {wrong[0]} {fault}{more}")


class _Trial:
    """Moves one cell, with the others on its motor, a small step within its range and back."""

    def __init__(self, suite: _Suite, cell_id: str) -> None:
        self._adapter, self._wait_s = suite.adapter, suite.wait_s
        self._network = network = suite.network
        if cell_id not in network.cells.cell_id:
            raise InputError(f"the network has no cell {cell_id}")
        self._before = before = self._adapter.read_back()
        chosen = network.motor == network.motor[network.cells.cell_id == cell_id]
        now = before.tilt_deg, before.power_dbm
        tilt_deg, power_dbm = now
        for step in (-1.0, 1.0):  # more tilt and less power if possible: they interfere less
            wanted = now[0] - step * chosen, now[1] + step * chosen
            tilt_deg, power_dbm = fit(CellRules.of(network), PROFILES["live"], now, wanted)
            if _moved(before, Settings(before.cell, tilt_deg, power_dbm)).any():
                break
        else:
            raise InputError(f"cell {cell_id} is locked, unreadable or has no room to move")
        self._after = Settings(before.cell, tilt_deg, power_dbm)
        self._change = Changes(before.cell, tilt_deg, power_dbm, *now).take(chosen)
        self._shown = False

    def refuses_stale(self) -> None:
        change = self._change
        refused = self._adapter.apply(
            replace(
                change, old_tilt_deg=change.old_tilt_deg + 3, old_power_dbm=change.old_power_dbm + 3
            )
        )
        _require(bool(refused), "it was not refused")
        _require(~_moved(self._before, self._adapter.read_back()), "it was applied")

    def applies(self) -> None:
        self._send(self._change, self._after)
        self._shown = True

    def repeats(self) -> None:
        if not self._shown:
            raise Skipped("the change has not shown")
        self._send(self._change, self._after)

    def goes_back(self) -> None:
        cell, new_deg, new_dbm, old_deg, old_dbm = vars(self._change).values()
        self._send(Changes(cell, old_deg, old_dbm, new_deg, new_dbm), self._before)

    def _send(self, changes: Changes, expected: Settings) -> None:
        if refused := self._adapter.apply(changes):
            raise Broken(f"refused: {refused.reason[0]}")
        settle_s = self._network.capabilities.settle_s
        for _ in _polls(min(settle_s, self._wait_s)):
            now = self._adapter.read_back()
            wrong = ~(
                same(now.tilt_deg, expected.tilt_deg) & same(now.power_dbm, expected.power_dbm)
            )
            wrong &= ~np.isnan(expected.tilt_deg + expected.power_dbm)
            if not wrong.any():
                return
        if settle_s > self._wait_s and np.isin(now.cell[wrong], changes.cell).all():
            raise Skipped(f"it did not show in {self._wait_s:g} s, and may take {settle_s:g} s")
        cell = wrong.argmax()
        raise Broken(
            f"cell {self._network.cells.cell_id[cell]} reads {now.tilt_deg[cell]:g}° and "
            f"{now.power_dbm[cell]:g} dBm, not {expected.tilt_deg[cell]:g}° and "
            f"{expected.power_dbm[cell]:g} dBm"
        )


def _moved(before: Settings, after: Settings) -> Bools:
    known = ~np.isnan(before.tilt_deg + before.power_dbm + after.tilt_deg + after.power_dbm)
    return known & ~(
        same(before.tilt_deg, after.tilt_deg) & same(before.power_dbm, after.power_dbm)
    )


def _polls(seconds: float) -> Iterator[None]:
    """Once at least, and then until the time is up."""
    until_s = time.monotonic() + seconds
    yield
    while time.monotonic() < until_s:
        time.sleep(POLL_S)
        yield
