"""The report, and the raw results beside it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from math import isfinite
from pathlib import Path

import numpy as np

from son_core.files.source import check_output, write_atomic
from son_core.files.writing import csv_text
from son_core.page import Section
from son_lab.compare.comparison import Comparison, Entry
from son_lab.compare.report import report
from son_lab.compare.trial import SHARES
from son_lab.compare.workers import release

FORMAT = "son-comparison"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Output:
    page: Path

    @property
    def paths(self) -> tuple[Path, Path, Path]:
        """Not plain .csv and .json: network.html would take the place of network.csv."""
        beside = self.page.parent / f"{self.page.stem}.results"
        return self.page, Path(f"{beside}.csv"), Path(f"{beside}.json")

    def check(self, inputs: Sequence[Path]) -> None:
        """Fail now if writing would fail later. It changes nothing."""
        for path in self.paths:
            check_output(path, *inputs)

    def write(self, comparison: Comparison, more: Sequence[Section] = ()) -> None:
        page, table, data = self.paths
        write_atomic(table, _as_csv(comparison))
        write_atomic(data, json.dumps(_plain(_as_data(comparison, more))) + "\n")
        write_atomic(page, report(comparison, more))


def _as_csv(comparison: Comparison) -> str:
    rows = [
        {"scenario": comparison.scenario.name, "method": entry.label, "seed": seed}
        | trial.result
        | {f"reference_{name}": value for name, value in trial.reference.items()}
        | trial.cost
        for entry in comparison.entries
        for seed, trial in zip(comparison.seeds, entry.trials, strict=True)
    ]
    header = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text(header, ([row.get(name) for name in header] for row in rows))


def _as_data(comparison: Comparison, more: Sequence[Section]) -> dict[str, object]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "release": release(),
        "scenario": comparison.scenario.model_dump(mode="json"),
        "seeds": comparison.seeds,
        "rounds": comparison.rounds,
        "cell_id": comparison.network.cells.cell_id,
        "quantile_shares": SHARES,
        "methods": [_method_data(entry, comparison.seeds) for entry in comparison.entries],
        "paper_figures": [asdict(section) for section in more],
    }


def _method_data(entry: Entry, seeds: Sequence[int]) -> dict[str, object]:
    method = entry.method
    changes = {measure: entry.change_pct(measure) for measure in entry.trials[0].result}
    return {
        "method": method.label,
        "controller": method.controller,
        "scheduler": method.scheduler or None,
        "options": method.options,
        "source_sha256": sha256(method.own.source).hexdigest() if method.own else None,
        "change_pct": {name: {"mean": c.mean, "ci95": c.half} for name, c in changes.items()},
        "runs": [
            {"seed": seed, "result": trial.result, "reference": trial.reference}
            | {"cost": trial.cost, "trace": trial.trace, "quantiles": trial.quantiles}
            | {"tilt_deg": trial.settings.tilt_deg, "power_dbm": trial.settings.power_dbm}
            for seed, trial in zip(seeds, entry.trials, strict=True)
        ],
    }


def _plain(value: object) -> object:
    """JSON has no NaN, so an unknown figure is null."""
    match value:
        case float():
            return value if isfinite(value) else None
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case Mapping():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple() | range():
            return [_plain(each) for each in value]
    return value
