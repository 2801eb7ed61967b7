"""From any scenario to one at a real network's pace."""

from pathlib import Path
from typing import Any

from simulator.scenario import Scenario
from simulator.tables import Spell
from simulator.users import MAX_USERS
from son_core.errors import InputError
from son_core.times import DAY_S, HOUR_S
from son_lab.rehearsal.conditions import Conditions

# For the keys that a scenario does not give.
TRAFFIC = {
    "demand_kbps": 300.0,
    "hourly": (
        *(0.70, 0.55, 0.42, 0.34, 0.30, 0.30, 0.38, 0.52, 0.66, 0.76, 0.82, 0.85),
        *(0.88, 0.88, 0.86, 0.86, 0.88, 0.92, 0.95, 0.98, 1.00, 1.00, 0.95, 0.84),
    ),
    "weekly": (1.0, 1.0, 1.0, 1.0, 1.05, 0.9, 0.8),
    "site_variation": 0.23,  # the median site's traffic then moves 25% from one day to the next
    "site_surges_per_week": 0.5,
}
# A bare sheet says nothing of these.
SHEET_TILT_ERROR_DEG = 1.0
SHEET_REPORT_NOISE_DB = 2.0
POOL_HOURS = 20  # the users of so many hours make the pool of places that all are drawn from


def at_real_pace(scenario: Scenario, conditions: Conditions) -> Scenario:
    """As many users an hour are simulated whatever the period, and they are new every round."""
    if scenario.mimo:
        raise InputError(f"{scenario.source}: the gateway carries no massive-MIMO measurements")
    round_s = conditions.round_s
    users_per_hour = conditions.users_per_cell_hour * scenario.cell_count
    given = scenario.traffic.model_dump(exclude_none=True)
    changes: dict[str, Any] = {
        "round_s": round_s,
        "layout": {"wrap": False},  # no sheet can tell the gateway of it
        "traffic": TRAFFIC | given,
        "users": {
            "redrawn": min(max(round(users_per_hour * round_s / HOUR_S), 1), MAX_USERS),
            "pool": min(POOL_HOURS * users_per_hour, MAX_USERS),
        },
    }
    for name in ("crowds", "outages", "surges"):
        spells = getattr(scenario, name)
        changes[name] = [_stretched(spell, scenario.rounds, conditions) for spell in spells]
    if scenario.layout.sheet and Path(scenario.source) == Path(scenario.layout.sheet):
        changes["antenna"] = {"tilt_error_deg": SHEET_TILT_ERROR_DEG}
        changes["reports"] = {"noise_db": SHEET_REPORT_NOISE_DB}
    return scenario.changed(**changes)


def _stretched(spell: Spell, rounds: int, conditions: Conditions) -> dict[str, Any]:
    """The same share of the rehearsal as of the scenario's own run. The history is as its start."""

    def round_at(share: float | None, number: int | None) -> int:
        share = share or (number or 0) / rounds
        days = conditions.history_days + share * conditions.days if share else 0.0
        return round(days * DAY_S / conditions.round_s)

    first = round_at(spell.from_share, spell.from_round)
    end = round_at(spell.until_share, spell.until_round)
    keys = spell.model_dump(exclude={"from_share", "until_share"})
    return keys | {"from_round": first, "until_round": max(end, first + 1) if end else None}
