"""A comparison's tables, for the page and the terminal alike."""

from collections.abc import Sequence

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table as TerminalTable
from rich.text import Text

from son_core import fuzzy
from son_core.learning import Model
from son_core.page import Table
from son_lab.compare.comparison import Comparison, Entry
from son_lab.compare.statistics import Interval, change_pct, interval

UNKNOWN = "–"
REFERENCE = "reference"
MEASURES = {
    "user_kpi_kbps": ("User KPI", "kbit/s"),
    "edge_kbps": ("Edge", "kbit/s"),
    "median_kbps": ("Median", "kbit/s"),
    "jkpi_kbps": ("JKPI", "kbit/s"),
    "tx_power_w": ("Transmit power", "W a sector"),
    "mains_power_w": ("Mains power", "W a sector"),
    "tx_kbps_per_w": ("Efficiency, transmit", "kbit/s per W"),
    "mains_kbps_per_w": ("Efficiency, mains", "kbit/s per W"),
    "case": ("CASE", "bit/s/Hz"),
    "cese": ("CESE", "bit/s/Hz"),
    "sum_se": ("Sum rate", "bit/s/Hz"),
    "edge_se": ("Edge users", "bit/s/Hz"),
}
ENERGY = ("tx_power_w", "mains_power_w", "tx_kbps_per_w", "mains_kbps_per_w")
COSTS = {
    "rounds_to_result": "Rounds",
    "tilt_moves": "Tilt moves",
    "power_moves": "Power changes",
    "worst_dip_pct": "Worst dip (%)",
}


def headline(comparison: Comparison) -> tuple[str, ...]:
    """The measures that matter most, the foremost first."""
    if comparison.scenario.mimo:
        return "case", "cese", "sum_se", "edge_se"
    return "user_kpi_kbps", "edge_kbps", "median_kbps", "jkpi_kbps", "tx_power_w"


def scope(comparison: Comparison) -> str:
    seeds, cells = comparison.seeds, len(comparison.network.cells)
    named = f"seeds {seeds[0]}–{seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    return f"{cells:,} cells, {comparison.rounds:,} rounds, {named}"


def results(comparison: Comparison, measures: Sequence[str]) -> Table:
    rows = [
        [entry.label]
        + [f"{figure(entry.result(m).mean())}\n{percent(entry.change_pct(m))}" for m in measures]
        for entry in comparison.entries
    ]
    rows.append([REFERENCE, *(figure(comparison.reference(m).mean()) for m in measures)])
    spread = ", with its 95% confidence interval" if len(comparison.seeds) > 1 else ""
    return Table(
        "Means over the last quarter of the rounds. Beneath each is the change against the "
        f"reference on the same users{spread}.",
        ["Method", *("\n".join(MEASURES[measure]) for measure in measures)],
        rows,
    )


def head_to_head(comparison: Comparison) -> Table:
    measure, entries = headline(comparison)[0], comparison.entries

    def cell(one: Entry, other: Entry) -> str:
        change = change_pct(one.result(measure), other.result(measure))
        return "" if one is other else percent(change) + " *" * change.excludes_zero

    return Table(
        f"{MEASURES[measure][0]} of each row against each column, seed by seed. A star marks an "
        "interval that excludes zero; it makes no allowance for the number of pairs.",
        ["Method", *(entry.label for entry in entries)],
        [[one.label, *(cell(one, other) for other in entries)] for one in entries],
    )


def costs(comparison: Comparison) -> Table:
    rows = [
        [entry.label]
        + [_count(interval([trial.cost[name] for trial in entry.trials])) for name in COSTS]
        for entry in comparison.entries
        if not entry.method.search
    ]
    return Table(
        "Rounds, from the start or the last outage, until the user KPI reaches 98% of its result "
        "and averages that for a tenth of the run; moves of all cells over the whole run; and the "
        "user KPI's lowest point below what the starting settings gave the same round's users.",
        ["Method", *COSTS.values()],
        rows,
    )


def rule_table(label: str, model: Model) -> Table:
    def short(*levels: str) -> list[str]:
        return [level[0].upper() for level in levels]

    rows = [
        [
            str(rule.number),
            *short(rule.power, rule.tilt, rule.load_gap, rule.efficiency_gap),
            "→",
            *(short(rule.new_power, rule.new_tilt) if rule.margin else [UNKNOWN] * 2),
            f"{rule.margin:.4f}",
        ]
        for rule in fuzzy.rules(model.values)
    ]
    return Table(
        f"The rules of {label}. If power (P), tilt (T), load gap (ΔL) and efficiency gap (ΔS) are "
        "low, medium or high, aim for this power and tilt. The margin is the Q-value's lead over "
        "the next best choice; dashes mark a rule with no preference.",
        ["Rule", "P", "T", "ΔL", "ΔS", "", "P", "T", "Margin"],
        rows,
        text_columns=8,
        parts=3,
    )


def for_terminal(comparison: Comparison) -> Group:
    """Changes alone, so that it fits 80 columns."""
    measures = headline(comparison)
    table = TerminalTable(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    table.add_column("Method", overflow="fold")
    for measure in measures:
        name, unit = MEASURES[measure]
        heading = f"{'Power' if measure in ENERGY else name}\n{unit}"
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_row(REFERENCE, *(figure(comparison.reference(m).mean()) for m in measures))
    for entry in comparison.entries:
        table.add_row(Text(entry.label), *(percent(entry.change_pct(m)) for m in measures))
    spread = "± is the 95% interval" if len(comparison.seeds) > 1 else "one seed gives no interval"
    return Group(
        Text(f"{comparison.scenario.name}: {scope(comparison)}", "bold"),
        table,
        Text(f"Changes against the reference, on the same users; {spread}."),
    )


def figure(value: float) -> str:
    if not np.isfinite(value):
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def percent(change: Interval) -> str:
    if not np.isfinite(change.mean):
        return UNKNOWN
    half = f" ±{change.half:.{int(change.half < 9.95)}f}" if np.isfinite(change.half) else ""
    return f"{change.mean:+z.{int(abs(change.mean) < 99.95)}f}%{half}"


def _count(count: Interval) -> str:
    if not np.isfinite(count.mean):
        return UNKNOWN
    digits = int(count.mean < 99.95)
    half = f" ±{count.half:,.{digits}f}" if count.half > 0 else ""
    return (
        f"{count.mean:,.{digits}f}{half}"
        if half
        else f"{count.mean:,.{digits}f}".removesuffix(".0")
    )
