"""The gain over the baseline that every screen shows, or why there is none to show."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nms_central.evidence.comparison import USER_KPI
from nms_central.evidence.evidence import Evidence
from son_core.columns import Bools, Floats
from son_core.network import Network
from son_core.words import counted


@dataclass(frozen=True, eq=False)
class Gain:
    """As [measure, area]: an area for each cell, and last the whole network. NaN is no claim."""

    gain_pct: Floats
    margin_pct: Floats
    basis: str  # what was compared, or why nothing was


def gain_over_baseline(
    network: Network, evidence: Evidence, off_baseline: Bools, since_s: Floats, on_air: Bools
) -> Gain:
    """Each cell's hours since its `since_s` show what the present settings give."""
    count, calendar = len(network.cells), evidence.calendar
    unknown = np.full((3, count + 1), np.nan)
    if network.capabilities.has_mimo:
        return Gain(unknown, unknown, "A massive-MIMO scheduler has no baseline to compare with.")
    if not off_baseline.any():
        return Gain(unknown, unknown, "No cell differs from the baseline.")

    changed, measured = network.around(off_baseline), evidence.reference.at_baseline
    every = np.arange(count)
    area, cell = np.append(every, np.full(count, count)), np.tile(every, 2)
    areas = sparse.csr_array((np.ones(2 * count), (area, cell)))
    found = evidence.against_reference(areas, np.where(measured, since_s, np.inf), changed)
    # A cell that no change is near is its own reference, so it would always show zero.
    claimed = np.append(changed, np.isfinite(found.effect[USER_KPI, :-1][changed]).any())
    gain_pct, margin_pct = np.where(claimed, [found.gain_pct, found.margin_pct], np.nan)

    if np.isfinite(gain_pct[USER_KPI, -1]):
        hours = int(found.hours[-1])
        unit = {1: "day", 24: "hour"}.get(calendar.day_hours, "period")
        like = "time of day and traffic" if calendar.has_time_of_day else "traffic"
        basis = f"{counted(hours, f'recent {unit}')} against the baseline at the same {like}."
    elif not on_air.all():
        basis = "Cells are off air, so the baseline is no fair comparison."
    elif not measured.all():
        basis = "The network itself has changed since the baseline was measured."
    elif not evidence.hours.between(since_s[changed].max(), np.inf):
        basis = "No counters have come since the last change."
    else:
        basis = "There are no counters from the baseline at this time of day and traffic."
    return Gain(gain_pct, margin_pct, basis)
