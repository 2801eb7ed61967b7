"""Why each cell is to move, in an engineer's words."""

import numpy as np

from nms_central.planner.forecast import Forecast
from nms_central.planner.intake import OUTAGE_RINGS, around
from nms_central.plans import Findings
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Floats, Ints, Texts
from son_core.network import Network

NOTABLE_USERS_PCT, NOTABLE_DB = 5.0, 0.3


def explain(
    network: Network,
    cell: Ints,
    move: Floats,
    findings: Findings,
    forecast: Forecast,
    homeward: Bools,
) -> Texts:
    """A finding is given as the cause only where the move works against it."""
    count = len(move)
    evidence = {
        (row["cell"], row["kind"]): row["detail"].partition(". ")[0] for row in findings.rows()
    }

    def has(kind: str) -> Bools:
        return np.isin(np.arange(count), findings.cell[findings.kind == kind])

    turn_deg, rise_db = np.where(np.abs(move) > SAME_WITHIN, move, 0.0).T
    stronger, draws_in = forecast.rsrp_db > NOTABLE_DB, (turn_deg > 0) | (rise_db < 0)
    gains = (forecast.users_pct > NOTABLE_USERS_PCT) & (stronger | ~draws_in)
    sheds = (forecast.users_pct < -NOTABLE_USERS_PCT) & draws_in
    # The first that holds is given: (where, the purpose, the finding to quote).
    causes = [
        (homeward, "to return, now that the outage nearby is over", ""),
        (
            around(network, has("outage"), 1) & ~sheds,
            "to cover for a neighbour that is off air",
            "",
        ),
        (has("overshoot") & draws_in & ~gains, "to overshoot less", "overshoot"),
        (has("congestion") & sheds, "to offload", "congestion"),
        (has("weak_coverage") & stronger, "to mend weak coverage", "weak_coverage"),
        (has("pilot_pollution") & (forecast.sinr_db > 0), "to cut pollution", "pilot_pollution"),
        (around(network, has("congestion"), 1) & gains, "to relieve a congested neighbour", ""),
        (around(network, has("outage"), OUTAGE_RINGS), "to rebalance around an outage", ""),
        (stronger & (turn_deg != 0), "to aim the beam at its users", ""),
        (gains, "to take users whom it can serve better than its neighbours", ""),
        (sheds, "to hand some users to its neighbours", ""),
        ((rise_db < 0) & (turn_deg == 0), "to save power and interfere less", ""),
        (draws_in, "to interfere less with its neighbours", ""),
        (np.ones(count, dtype=bool), "to strengthen its edge users' signal", ""),
    ]
    first = np.argmax([where for where, _, _ in causes], axis=0)
    reasons = []
    for one in cell.tolist():
        _, purpose, kind = causes[first[one]]
        quoted = f" {evidence[one, kind]}." if kind else ""
        reasons.append(f"{_action(turn_deg[one], rise_db[one])} {purpose}.{quoted}")
    return np.array(reasons, dtype=str)


def _action(turn_deg: float, rise_db: float) -> str:
    parts = []
    if turn_deg:
        parts.append(f"tilt {'down' if turn_deg > 0 else 'up'} {round(abs(turn_deg), 2):g}°")
    if rise_db:
        parts.append(f"{'raise' if rise_db > 0 else 'cut'} power {round(abs(rise_db), 2):g} dB")
    text = " and ".join(parts)
    return text[0].upper() + text[1:]
