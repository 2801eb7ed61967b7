"""Takes a window into memory: who reported, which cells came or went, what the beams showed."""

import hashlib
from dataclasses import replace

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.calibration import calibrate
from nms_central.planner.memory import History, Memory, Windows
from nms_central.planner.pairs import Pairs
from nms_central.planner.survey import Survey
from nms_central.planner.tracking import nearest, recognise
from son_core.columns import Bools, Floats, Ints
from son_core.measurements import Reports
from son_core.network import Network

NEARBY_M = 100.0
PARTNERS = 6
MISSED_REPORTS = 12  # from where a cell used to serve, with none anywhere naming it: an outage
OUTAGE_RINGS = 3  # of neighbours, which may cover for a cell that is off air
MAX_PAIRED_REPORTS = 100_000


def tidy(reports: Reports) -> Reports:
    """Usable reports in an order of their own, with weights that average 1."""
    usable = (reports.cell[:, 0] >= 0) & np.isfinite(reports.weight) & (reports.weight > 0)
    rows = np.flatnonzero(usable & np.isfinite(reports.rsrp_dbm[:, 0]))
    key = np.nan_to_num(reports.rsrp_dbm[rows]) @ np.sqrt(np.arange(2, 2 + reports.cell.shape[1]))
    reports = reports.take(rows[np.lexsort((key, reports.x_m[rows]))])
    placed = np.isfinite(reports.x_m + reports.y_m)
    return Reports(
        np.where(placed, reports.x_m, np.nan),
        np.where(placed, reports.y_m, np.nan),
        reports.weight / (reports.weight.mean() if len(rows) else 1.0),
        np.where(np.isfinite(reports.rsrp_dbm), reports.cell, -1),
        reports.rsrp_dbm,
    )


def digest(reports: Reports) -> str:
    """Of tidy reports. It ignores the order of the sheet and where its origin lies."""
    levels = np.sort(np.nan_to_num(reports.rsrp_dbm).sum(axis=1))
    return hashlib.sha256(levels.tobytes()).hexdigest()[:16]


def take_in(
    memory: Memory, network: Network, reports: Reports, settings: Floats, off_air: Bools
) -> Memory:
    """Add tidy reports, taken under `settings`. `off_air` is what the counters say."""
    rng = np.random.default_rng(int(digest(reports), 16))
    beams = Beams.of(network, memory.fit.corrections)
    named = np.bincount(reports.cell[reports.cell >= 0], minlength=len(settings)) > 0
    memory = _welcome(memory, network, named & ~off_air)
    history = memory.history
    placed, placed_before = (np.flatnonzero(~np.isnan(r.x_m)) for r in (reports, history))
    place = history.place.max(initial=-1) + 1 + np.arange(len(reports))
    half = rng.permutation(len(reports)) % 2 == 0
    silent = np.zeros(len(settings), dtype=bool)

    if len(placed) and len(placed_before):
        new, before = reports.take(placed), history.take(placed_before)
        # Cells that are gone would only confuse the likeness of users.
        audible = np.where(named[:, None], settings, np.nan)
        recent = np.isin(before.place, before.place[before.age <= _lookback(before)])
        known, _, _ = Survey.of(before.take(recent), memory.windows, beams, audible)
        match = recognise(new, known)
        found = match >= 0
        place[placed[found]] = known.place[match[found]]
        latest, earlier = _visits(before, place[placed[found]], rng)
        half[placed[found]] = ~before.half[latest]

        near = nearest(new, before, PARTNERS)
        apart_m = np.hypot(new.x_m[:, None] - before.x_m[near], new.y_m[:, None] - before.y_m[near])
        servers = before.cell[near[apart_m[:, 0] < NEARBY_M, 0], 0]
        silent = np.bincount(servers, minlength=len(settings)) >= MISSED_REPORTS

        # Of the strangers nearby, those who saw the most different tilts teach the most.
        turns = np.nan_to_num(memory.windows.settings[:, :, 0] - audible[:, 0]) ** 2
        contrast = turns[before.age[near][:, :, None], new.cell[:, None, :3]].sum(axis=2)
        merit = (contrast + 1e-3) / (apart_m**2 + 30.0**2) * (apart_m < NEARBY_M)
        partner = near[np.arange(len(new)), merit.argmax(axis=1)]
        partner[found] = earlier
        rows = rng.permutation(np.flatnonzero(found | merit.any(axis=1)))[:MAX_PAIRED_REPORTS]
        partners = before.take(partner[rows])
        then = memory.windows.settings[partners.age[:, None], partners.cell]
        pairs = Pairs.of(beams, (partners, new.take(rows)), then, audible, found[rows], rng)
        if len(pairs):
            pairs = memory.pairs.joined(pairs, len(settings))
            fit = calibrate(beams, memory.fit, pairs)
            memory = replace(memory, pairs=pairs, fit=fit)

    # A cell that is off air stays so until it is heard again.
    off_air = off_air | (~named & (silent | memory.records.off_air))
    memory = _mourn(memory, network, off_air, settings)
    age = np.zeros(len(reports), dtype=np.int64)
    added = History(**vars(reports), age=age, place=place, half=half)
    window = Windows(np.array([digest(reports)]), settings[None])
    return replace(
        memory,
        history=History.concat([added, replace(history, age=history.age + 1)]),
        windows=Windows.concat([window, memory.windows]),
    )


def around(network: Network, cells: Bools, rings: int) -> Bools:
    """The cells, and their neighbours up to some rings away."""
    for _ in range(rings):
        cells = cells | np.append(cells, False)[network.neighbours].any(axis=1)
    return cells


def _welcome(memory: Memory, network: Network, heard: Bools) -> Memory:
    """Reports from before a cell came on air say nothing of it, so those around it go."""
    records, history = memory.records, memory.history
    unknown = np.isnan(records.first[:, 0])
    returned = around(network, heard & records.off_air, OUTAGE_RINGS)
    joined = around(network, heard & unknown, 1)
    still_out = around(network, records.off_air & ~heard, OUTAGE_RINGS)
    homeward = (returned & ~still_out & ~np.isnan(records.home[:, 0]))[:, None]
    records = replace(
        records,
        goal=np.where(homeward, records.home, np.where(returned[:, None], np.nan, records.goal)),
        calm=np.where(joined | (returned & ~homeward[:, 0]), 0, records.calm + 1),
        off_air=records.off_air & ~heard,
    )
    stale = (returned | joined)[history.cell[:, 0]]
    return replace(memory, records=records, history=history.take(~stale))


def _mourn(memory: Memory, network: Network, off_air: Bools, settings: Floats) -> Memory:
    """Around a cell that has just gone, note the settings to come back to, and plan anew."""
    records = memory.records
    upset = around(network, off_air & ~records.off_air, OUTAGE_RINGS)
    leaving = upset & np.isnan(records.home[:, 0])
    records = replace(
        records,
        first=np.where(np.isnan(records.first), settings, records.first),
        goal=np.where(upset[:, None], np.nan, records.goal),
        home=np.where(leaving[:, None], settings, records.home),
        off_air=off_air,
        calm=np.where(upset, 0, records.calm),
    )
    return replace(memory, records=records)


def _lookback(history: History) -> int:
    """Users known to recur may have missed a window or two."""
    return 0 if len(np.unique(history.place)) == len(history) else 2


def _visits(history: History, place: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The row of each place's latest report, and of any one of its reports."""
    order = np.lexsort((history.age, history.place))
    first, end = (history.place[order].searchsorted(place, side) for side in ("left", "right"))
    return order[first], order[rng.integers(first, end)]
