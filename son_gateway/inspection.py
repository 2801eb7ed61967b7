"""Trying a gateway's settings out, without touching the state of a gateway that is running."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from son_core.errors import InputError
from son_gateway.contract import KPIS, Result, check_adapter
from son_gateway.feed.counter_files import CounterReader
from son_gateway.feed.periods import Periods
from son_gateway.live import LiveOptions
from son_gateway.names import read_names
from son_gateway.remote import RemoteRadio
from son_gateway.service import GatewaySettings, open_adapter
from son_wire.process import start_observing
from son_wire.settings import ServiceSettings

COUNTER_HEADER = ["cell_id", "end_time", "on_air", *KPIS]


def check_local(source: Path, write_cell: str | None, wait_s: float) -> Iterator[Result]:
    settings = GatewaySettings.load(source)
    _log_warnings()
    with TemporaryDirectory() as scratch:
        setup = replace(settings.setup(source), state_dir=Path(scratch))
        with open_adapter(settings, setup) as adapter:
            yield from check_adapter(adapter, write_cell=write_cell, wait_s=wait_s)


def check_remote(
    address: str, certs_dir: Path, take_over: bool, write_cell: str | None, wait_s: float
) -> Iterator[Result]:
    if write_cell is not None and not take_over:
        raise InputError("writing to a Radio service needs --take-over, with its NMS stopped")
    _log_warnings()
    with closing(RemoteRadio(address, certs_dir, wait_s)) as radio:
        yield from check_adapter(radio, measure=take_over, write_cell=write_cell, wait_s=wait_s)


def counter_rows(source: Path, files: list[Path]) -> tuple[list[list[Any]], dict[str, int]]:
    """What the gateway would make of these files, and what it would leave out, by cause."""
    setup = GatewaySettings.load(source).setup(source)
    shared = {key: value for key, value in setup.table.items() if key in LiveOptions.model_fields}
    options = replace(setup, table=shared).options(LiveOptions)
    if not options.counters:
        raise InputError(f"{source}: it has no [adapter.counters] table")
    _log_warnings()
    cells = options.read_sheet(options.sheet).cells
    names = read_names(cells, options.names)
    reader = CounterReader(options.counters, options.timezone, cells, names)
    periods = Periods(reader.layout, cells.bandwidth_mhz, options.counters.period_s, 0.0)
    left_out: Counter[str] = Counter()
    for path in files:
        found = reader.read(path)
        left_out += found.left_out
        for batch in found.batches:
            periods.add(batch, 0.0)
    table = []
    while periods:
        end = datetime.fromtimestamp(periods.next_end_s, UTC).isoformat()
        counters = periods.close()
        kpis = np.column_stack([getattr(counters, name) for name in KPIS]).round(3)
        for cell in np.flatnonzero(np.isfinite(kpis).any(axis=1) | ~counters.on_air):
            table.append([cells.cell_id[cell], end, bool(counters.on_air[cell]), *kpis[cell]])
    return table, left_out


def _log_warnings() -> None:
    start_observing("check", ServiceSettings(log_level="warning", metrics_listen=None))
