"""A run's outcome, for a person and for a script."""

from math import isfinite

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from son_core.messages import Control
from son_lab.runner import Run

LABELS = {
    "user_kpi_kbps": "User KPI (kbit/s)",
    "edge_kbps": "Edge, 5th percentile (kbit/s)",
    "median_kbps": "Median (kbit/s)",
    "jkpi_kbps": "JKPI (kbit/s)",
    "served_share": "Share of users served",
    "tx_power_w": "Transmit power a sector (W)",
    "mains_power_w": "Mains power a sector (W)",
    "case": "CASE (bit/s/Hz)",
    "cese": "CESE (bit/s/Hz)",
    "sum_se": "Sum rate (bit/s/Hz)",
    "edge_se": "Edge users (bit/s/Hz)",
}


def change_pct(run: Run) -> dict[str, float]:
    """The result against the reference, wherever the reference is above zero."""
    return {
        name: 100 * (value / run.reference[name] - 1)
        for name, value in run.result.items()
        if run.reference.get(name, 0.0) > 0
    }


def as_data(run: Run, scenario: str, control: Control) -> dict[str, object]:
    """What `son run --json` prints. JSON has no NaN, so an unknown figure is null."""
    groups = {
        "result": run.result,
        "reference": run.reference,
        "change_pct": change_pct(run),
        "start": run.start,
        "cost": run.cost,
    }
    return {
        "scenario": scenario,
        "controller": control.controller,
        "scheduler": control.scheduler or None,
        "seed": control.seed,
        **{
            group: {name: value if isfinite(value) else None for name, value in figures.items()}
            for group, figures in groups.items()
        },
    }


def as_table(run: Run, scenario: str, control: Control) -> Group:
    table = Table("", box=box.SIMPLE_HEAD)
    for heading in ("Start", "Result", "Reference", "Change"):
        table.add_column(heading, justify="right")
    changes, cost = change_pct(run), run.cost
    for name, label in LABELS.items():
        if name in run.result:
            figures = (group.get(name) for group in (run.start, run.result, run.reference))
            change = f"{changes[name]:+.1f}%" if name in changes else ""
            table.add_row(label, *map(_figure, figures), change)
    method = " + ".join(filter(None, [control.controller, control.scheduler]))
    return Group(
        Text(f"{method} on {scenario}: {cost['rounds']} rounds, seed {control.seed}", "bold"),
        table,
        Text(
            "Result and reference are means over the last quarter of the rounds, on the same users."
            f"\nGetting there took {cost['tilt_moves']:,} tilt moves and {cost['power_moves']:,} "
            "power changes."
            f"\nIn the worst round, the user KPI was {cost['worst_dip_pct']:.1f}% below what the "
            "starting settings gave the same users."
        ),
    )


def _figure(value: float | None) -> str:
    if value is None or not isfinite(value):
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
