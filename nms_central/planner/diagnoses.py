"""What is wrong with each cell, by the evidence that an engineer would ask for."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from nms_central.planner.beams import OFFSET, offsets_m
from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.plans import Findings
from son_core.antenna import OMNI_DEG
from son_core.changes import SAME_WITHIN
from son_core.columns import Bools, Floats, Ints
from son_core.geometry import bearing_deg, turn_deg
from son_core.limits import CellRules
from son_core.measurements import Measurements, Reports
from son_core.neighbours import site_spacing_m
from son_core.network import Network
from son_core.reception import RIVAL_DB, Reception

MIN_SERVED = 20  # reports, before a share of them means anything
WEAK_SHARE, OVERSHOOT_SHARE, POLLUTED_SHARE = 0.15, 0.1, 0.15
FIRST_RING = 1.0  # site spacings
RIVALS = 3
BUSY_LOAD, ROOMY_LOAD, SLOW_SHARE = 0.8, 0.6, 0.5
MISAIMED_DEG, AHEAD_DEG, CLEAR_OF_MAST_M = 60.0, 30.0, 60.0
ODD_TILT_DEG, ODD_TILT_ERRORS = 2.0, 4.0
NEEDS_VISIT = ("misaimed",)

Found = Iterator[tuple[int, str, str]]  # cell, kind, detail


class _Served:
    """Each cell's own reports."""

    def __init__(self, network: Network, reports: Reports, reception: Reception) -> None:
        self.network, self.reports, self.reception = network, reports, reception
        east_m, north_m = offsets_m(network, reception.server, reports.x_m, reports.y_m)
        self.range_m, self.bearing_deg = np.hypot(east_m, north_m), bearing_deg(east_m, north_m)

    def count(self, chosen: Bools) -> Ints:
        return np.bincount(self.reception.server[chosen], minlength=len(self.network.cells))

    def mean(self, values: Floats | Bools, among: Bools | None = None) -> Floats:
        """By cell, weighted by traffic; NaN with too few reports."""
        among = np.ones(len(values), dtype=bool) if among is None else among
        server, weight = self.reception.server[among], self.reports.weight[among]
        count = self.count(among)
        total = np.where(count >= MIN_SERVED, np.bincount(server, weight, len(count)), np.nan)
        return np.asarray(np.bincount(server, weight * values[among], len(count)) / total)


def diagnose(
    network: Network,
    counters: Measurements,
    reports: Reports,
    reception: Reception,
    memory: Memory,
    evidence: tuple[Ints, Ints],
    rules: CellRules,
    options: Options,
) -> Findings:
    """`evidence` counts the places that have named each cell, and those of them with a position."""
    served, off_air = _Served(network, reports, reception), memory.records.off_air
    found = [
        *_outages(off_air),
        *_misaimed(served),
        *_weak(served, counters, rules, options),
        *_overshooting(served, options),
        *_polluted(served, options),
        *_congested(network, counters),
        *_odd_tilts(memory),
        *_unheard(evidence, ~rules.locked & ~off_air, options.min_reports),
    ]
    found.sort(key=lambda finding: finding[0])
    cell = np.array([each[0] for each in found], np.int64)
    kind, detail = (np.array([each[column] for each in found], str) for column in (1, 2))
    return Findings(cell, kind, detail, np.isin(kind, NEEDS_VISIT))


def _cells(chosen: Bools) -> list[int]:
    return list(np.flatnonzero(chosen).tolist())


def _outages(off_air: Bools) -> Found:
    for cell in _cells(off_air):
        yield cell, "outage", "It has stopped serving. Its neighbours cover until it returns."


def _weak(served: _Served, counters: Measurements, rules: CellRules, options: Options) -> Found:
    share = served.mean(served.reception.rsrp_dbm < options.weak_rsrp_dbm)
    room = (counters.power_dbm < rules.power_max_dbm - SAME_WITHIN) | (
        counters.tilt_deg > rules.tilt_min_deg + SAME_WITHIN
    )
    for cell in _cells(share >= WEAK_SHARE):
        evidence = f"{share[cell]:.0%} of its reports are below {options.weak_rsrp_dbm:g} dBm."
        response = (
            "Less tilt or more power may reach them."
            if room[cell]
            else "Its tilt and power can do no more, so the area needs a site."
        )
        yield cell, "weak_coverage", f"{evidence} {response}"


def _overshooting(served: _Served, options: Options) -> Found:
    network, reports, cells = served.network, served.reports, served.network.cells
    ring_m = FIRST_RING * site_spacing_m(cells, network.wrap_m)
    beyond = served.range_m > ring_m[served.reception.server]
    # Open country has no ring to pass: another site must stand much nearer.
    sites_m = network.wrap_m[:, None] + np.unique(np.column_stack([cells.x_m, cells.y_m]), axis=0)
    places_m = np.column_stack([reports.x_m[beyond], reports.y_m[beyond]])
    beyond[beyond] = KDTree(sites_m.reshape(-1, 2)).query(places_m)[0] < served.range_m[beyond] / 2
    placed = ~np.isnan(served.range_m)
    share = served.mean(beyond, placed)
    alone = served.mean(beyond & (served.reception.runner_up_dbm < options.weak_rsrp_dbm), placed)
    for cell in _cells(share >= OVERSHOOT_SHARE):
        evidence = f"{share[cell]:.0%} of its users are beyond the first ring of sites."
        response = (
            "It is the only good cover of most, so more tilt risks losing them."
            if alone[cell] > share[cell] / 2
            else "More tilt would hand them to nearer cells."
        )
        yield cell, "overshoot", f"{evidence} {response}"


def _polluted(served: _Served, options: Options) -> Found:
    reception = served.reception
    share = served.mean(
        (reception.rivals >= RIVALS) & (reception.rsrp_dbm >= options.weak_rsrp_dbm)
    )
    for cell in _cells(share >= POLLUTED_SHARE):
        evidence = f"{share[cell]:.0%} of its reports hear {RIVALS} or more other cells"
        yield cell, "pilot_pollution", f"{evidence} within {RIVAL_DB:g} dB. One should dominate."


def _congested(network: Network, counters: Measurements) -> Found:
    load, kbps = counters.load, counters.median_kbps
    if np.isnan(kbps).all():
        return
    for cell in _cells((load >= BUSY_LOAD) & (kbps < SLOW_SHARE * np.nanmedian(kbps))):
        around = network.neighbours[cell][network.neighbours[cell] >= 0]
        # A load of zero is a broken counter. Full buffers fill every cell, however few its users.
        spare = (load[around] > 0) & ((load[around] < ROOMY_LOAD) | (kbps[around] > 2 * kbps[cell]))
        evidence = (
            f"It is {load[cell]:.0%} loaded, and its median user gets {kbps[cell]:.0f} kbit/s."
        )
        names = ", ".join(network.cells.cell_id[around[spare][:3]])
        response = f"There is room on {names}." if names else "No neighbour has room to offload to."
        yield cell, "congestion", f"{evidence} {response}"


def _misaimed(served: _Served) -> Found:
    """Its users lie in another direction, and a sister cell serves those ahead of it.

    The first alone is no evidence: a crowd or a street canyon can stand to one side.
    """
    cells, server = served.network.cells, served.reception.server
    clear, bearing = served.range_m > CLEAR_OF_MAST_M, np.radians(served.bearing_deg)
    east, north = (served.mean(part(bearing), clear) for part in (np.sin, np.cos))
    facing_deg = bearing_deg(east, north)
    astray = np.abs(turn_deg(cells.azimuth_deg, facing_deg)) > MISAIMED_DEG
    suspects = _cells(astray & (np.hypot(east, north) > 0.5) & (cells.h_beamwidth_deg < OMNI_DEG))
    order = np.flatnonzero(clear)[server[clear].argsort()] if suspects else server[:0]
    starts = server[order].searchsorted(np.arange(len(cells) + 1))
    for cell in suspects:
        sisters = (cells.site_id == cells.site_id[cell]) & (
            cells.frequency_mhz == cells.frequency_mhz[cell]
        )
        rows = np.concatenate([order[starts[one] : starts[one + 1]] for one in _cells(sisters)])
        ahead = rows[
            np.abs(turn_deg(cells.azimuth_deg[cell], served.bearing_deg[rows])) < AHEAD_DEG
        ]
        if len(ahead) >= MIN_SERVED / 2 and (server[ahead] == cell).mean() < 1 / 3:
            evidence = f"Its users lie towards {facing_deg[cell]:.0f}°"
            sheet = f"but the sheet says {cells.azimuth_deg[cell]:.0f}°"
            response = "Feeders may be swapped. It is left alone, and needs a site visit."
            yield cell, "misaimed", f"{evidence}, {sheet}. {response}"


def _odd_tilts(memory: Memory) -> Found:
    offset_deg, error_deg = memory.fit.own[:, OFFSET], memory.fit.offset_error_deg
    for cell in _cells(np.abs(offset_deg) > np.maximum(ODD_TILT_DEG, ODD_TILT_ERRORS * error_deg)):
        way = f"{abs(offset_deg[cell]):.1f}° {'lower' if offset_deg[cell] > 0 else 'higher'}"
        response = "Plans allow for that; check its bracket and its motor."
        yield cell, "tilt_offset", f"Its beam lies about {way} than the sheet says. {response}"


def _unheard(evidence: tuple[Ints, Ints], wanted: Bools, least: int) -> Found:
    heard, placed = evidence
    for cell in _cells(wanted & (placed < least)):
        detail = f"Too few reports name it ({heard[cell]} of {least}), so it is left alone."
        if heard[cell] >= least:
            count = f"{placed[cell]} of {least}"
            detail = f"Too few of its reports have a position ({count}), so its tilt is left alone."
        yield cell, "too_few_reports", detail
