"""A rehearsal's outcome, for a radio engineer and for a script."""

from collections import Counter
from dataclasses import asdict
from math import isfinite
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from nms_central.workflow.records import EXTERNAL, ROLLBACK
from son_core.kpi import EDGE_AND_MEDIAN
from son_core.times import DAY_S, HOUR_S
from son_core.words import counted
from son_lab.rehearsal.conditions import NO_FAULTS
from son_lab.rehearsal.outcome import Outcome, Row
from son_lab.rehearsal.rehearsal import Rehearsal
from son_lab.rehearsal.timeline import START_S
from son_lab.summary import LABELS

SHOWN = ("user_kpi_kbps", "edge_kbps", "median_kbps", "tx_power_w", "mains_power_w")
MOST_CHANGES_SHOWN = 40
PERIOD_WORDS = {"15m": "every 15 minutes", "1h": "every hour", "1d": "once a day"}
ADAPTER_WORDS = {
    "files": "Change lists are applied hours later, and show in the nightly sheet.",
    "o1": "Changes go to the nodes at once, and a motor takes a minute or two.",
}


def as_data(rehearsal: Rehearsal, outcome: Outcome) -> Any:
    """What `son rehearse --json` prints."""
    data = {
        "scenario": rehearsal.scenario.name,
        "controller": rehearsal.control.controller,
        "seed": rehearsal.control.seed,
        "conditions": asdict(rehearsal.conditions),
        "start_s": START_S,
        "whole": outcome.whole._asdict(),
        "last_quarter": outcome.last_quarter._asdict(),
        "daily_change_pct": outcome.daily_change_pct,
        "worst_day_pct": outcome.worst_day_pct,
        "states": dict(outcome.states),
        "rollbacks": outcome.rollbacks,
        "periods": {"delivered": outcome.periods_delivered, "stored": outcome.periods_stored},
        "changes": outcome.changes,
        "alarms": outcome.alarms,
        "incidents": [incident._asdict() for incident in outcome.incidents],
    }
    return _without_nan(data)


def as_text(rehearsal: Rehearsal, outcome: Outcome) -> Group:
    control = rehearsal.control
    title = (
        f"A rehearsal of {control.controller} on {rehearsal.scenario.name}: "
        f"{len(rehearsal.world.cells):,} cells, {counted(outcome.days, 'day')}, seed {control.seed}"
    )
    return Group(
        Text(title, "bold"),
        Text("This is a simulation of one seed, not a forecast. Try other seeds too."),
        _scores(outcome),
        Text("\n".join(_what_happened(outcome))),
        _changes(outcome),
        Text("What was assumed", "bold"),
        Text("\n".join(_assumptions(rehearsal))),
    )


def _scores(outcome: Outcome) -> Table:
    table = Table("", box=box.SIMPLE_HEAD)
    for heading in ("Untouched", "Controlled", "Change", "Last quarter"):
        table.add_column(heading, justify="right")
    whole = outcome.whole
    for name in SHOWN:
        table.add_row(
            LABELS[name],
            f"{whole.untouched[name]:,.1f}",
            f"{whole.result[name]:,.1f}",
            _percent(whole.change_pct.get(name)),
            _percent(outcome.last_quarter.change_pct.get(name)),
        )
    return table


def _what_happened(outcome: Outcome) -> list[str]:
    whole = outcome.whole
    incidents = Counter(incident.kind for incident in outcome.incidents)
    served, controlled = (figures["served_share"] for figures in (whole.untouched, whole.result))
    service = f"{served:.1%} of users have service untouched, and {controlled:.1%} controlled."
    if served < 1 - EDGE_AND_MEDIAN[0]:
        service += (
            " With so many gaps the edge is at or near zero, and the user KPI says little. "
            "To keep users nearer to the sites, rehearse a scenario file that names your sheet "
            "and sets users.reach_m."
        )
    return [
        "Both columns are the same users, and have the same engineers' edits.",
        service,
        f"On the worst day, the user KPI was {_percent(outcome.worst_day_pct)} against untouched.",
        f"Changes: {_counted(outcome.states)}. Rollbacks ordered: {outcome.rollbacks}.",
        f"Alarms: {_counted(outcome.alarm_kinds)}.",
        f"Of {outcome.periods_delivered:,} counter periods delivered, counting each cell's, "
        f"{outcome.periods_stored:,} were stored.",
        f"Meanwhile: {_counted(incidents)}.",
    ]


def _changes(outcome: Outcome) -> Table | Text:
    rows = [row for row in outcome.changes if row["source"] != EXTERNAL]
    if not rows:
        return Text(
            "\nThe controller changed nothing. It moves a cell only with a day of counters to "
            "judge that by, and where its reports promise a gain.\n"
        )
    table = Table("Day", "Cell", "Change", "Ended", box=box.SIMPLE_HEAD)
    for row in rows[:MOST_CHANGES_SHOWN]:
        day, rest_s = divmod(row["proposed_s"] - START_S, DAY_S)
        when = f"{day + 1:.0f}, {rest_s // HOUR_S:02.0f}:{rest_s % HOUR_S // 60:02.0f}"
        ended = ": ".join(filter(None, [row["state"].replace("_", " "), row["outcome"]]))
        ended += " (a rollback)" if row["source"] == ROLLBACK else ""
        table.add_row(*map(Text, (when, row["cell_id"], _move(row), ended)))
    shown = min(len(rows), MOST_CHANGES_SHOWN)
    table.caption = f"{shown} of {len(rows):,}. --json lists all, with reasons."
    return table


def _move(row: Row) -> str:
    moves = (
        f"{row[f'old_{name}']:g} to {row[name]:g}{unit}"
        for name, unit in (("tilt_deg", "°"), ("power_dbm", " dBm"))
        if row[name] != row[f"old_{name}"]
    )
    return ", ".join(moves)


def _assumptions(rehearsal: Rehearsal) -> list[str]:
    scenario, conditions = rehearsal.scenario, rehearsal.conditions
    ground = "the gain maps" if scenario.gain_maps else f"the {scenario.propagation.model} model"
    users = sum(scenario.users.per_cell) / 2 * scenario.users.scale
    throughput = "a histogram of throughput" if conditions.histogram else "mean throughput only"
    lines = [
        f"Radio: {ground}. True tilts are off the sheet's by "
        f"σ {scenario.antenna.tilt_error_deg:g}°.",
        f"Traffic is not your own: about {users:g} active users a cell in the busy hour, at "
        f"{scenario.traffic.demand_kbps:g} kbit/s each, varying by hour, day and site.",
        f"Counters come {PERIOD_WORDS[conditions.period]}, with {throughput}. Reports come weekly. "
        f"It starts with {counted(conditions.history_days, 'day')} of both.",
        ADAPTER_WORDS[conditions.adapter],
        "The controller runs in auto under the live limits, and nobody answers its alarms.",
    ]
    if conditions.faults != NO_FAULTS:
        lines.append("Files are sometimes late or lost, and changes fail. --no-faults stops that.")
    if rehearsal.world.simulator.network.patterns:
        lines.append("The controller knows the antennas' gains and beamwidths, not their patterns.")
    return lines


def _counted(counts: Counter[str]) -> str:
    parts = (f"{name.replace('_', ' ')} {count:,}" for name, count in counts.most_common())
    return ", ".join(parts) or "none"


def _percent(value: float | None) -> str:
    return f"{value:+.1f}%" if value is not None and isfinite(value) else "unknown"


def _without_nan(value: Any) -> Any:
    """JSON has no NaN, so an unknown figure is null."""
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not isfinite(value) else value
