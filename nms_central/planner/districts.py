"""Cuts a network into districts that are planned one after another, so that cost is linear."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nms_central.planner.beams import Beams
from nms_central.planner.memory import History, Windows
from nms_central.planner.options import Options
from nms_central.planner.quality import Radio, Sample
from nms_central.planner.score import PER_DB, score
from nms_central.planner.survey import Survey
from son_core.columns import Bools, Floats, Ints
from son_core.measurements import CELLS_PER_REPORT
from son_core.network import Network
from son_core.reception import THERMAL_NOISE_DBM

MAX_SITES = 40
MAX_PLACES = 80_000  # in one neighbourhood; more would add time and no accuracy
RIVAL_DB = 8.0  # a cell this close to the server affects a report
AFFECTED_SHARE = 0.03  # of its reports, for a cell to count as part of a district's ring
UNHEARD_PER_WEAKEST = 2.5  # interference from the cells that a full report had no room for
HORIZON_DEG = 10.0  # no goal lies further from the present tilt
LEAN_DEG = 5.0  # a link's own trend is followed about this far
FULL_LOAD = 0.98
LEAST_ACTIVITY = 0.1  # reference signals are sent even by an idle cell


def districts(network: Network) -> list[Ints]:
    """The cells of each district, from halving the map until few enough sites are left."""
    cells = network.cells
    _, first, site = np.unique(cells.site_id[network.motor], return_index=True, return_inverse=True)
    position_m = np.column_stack([cells.x_m[first], cells.y_m[first]])

    def split(sites: Ints) -> list[Ints]:
        if len(sites) <= MAX_SITES:
            return [np.flatnonzero(np.isin(site, sites))]
        along_m = position_m[sites, np.ptp(position_m[sites], axis=0).argmax()]
        low, high = np.array_split(sites[along_m.argsort(kind="stable")], 2)
        return split(low) + split(high)

    return split(np.arange(len(first)))


class Catalogue:
    """Finds the reports that matter to a district without going through them all."""

    def __init__(self, history: History, cell_count: int) -> None:
        # All of a user's reports are filed under the latest server, so that they stay together.
        _, latest, row = np.unique(history.place, return_index=True, return_inverse=True)
        server = history.cell[latest, 0][row]
        self._order = server.argsort(kind="stable")
        self._starts = server[self._order].searchsorted(np.arange(cell_count + 1))
        close = (history.rsrp_dbm >= history.rsrp_dbm[:, :1] - RIVAL_DB) & (history.cell >= 0)
        pair = server[close.nonzero()[0]] * cell_count + history.cell[close]
        pair, count = np.unique(pair, return_counts=True)
        self._server, self._rival = np.divmod(pair, cell_count)
        self._share = count / np.diff(self._starts)[self._server]
        self._history = history

    def neighbourhood(self, district: Ints) -> tuple[History, Ints]:
        """The reports served by a district and by the ring that it affects, and those cells."""
        inside = np.isin(self._rival, district)
        affected = np.bincount(self._server[inside], self._share[inside], len(self._starts) - 1)
        cells = np.union1d(district, np.flatnonzero(affected >= AFFECTED_SHARE))
        spans = zip(self._starts[cells], self._starts[cells + 1], strict=True)
        return self._history.take(np.concatenate([self._order[a:b] for a, b in spans])), cells


@dataclass(frozen=True, eq=False)
class Model:
    """A neighbourhood, ready to be scored. Its cells are numbered by their place in `cells`."""

    cells: Ints
    radio: Radio
    whole: Sample
    halves: tuple[Sample, Sample]
    recurring: float  # share of the weight from users who have reported more than once

    @classmethod
    def of(
        cls,
        survey_of: tuple[History, Windows],
        beams: Beams,
        served_by: Ints,
        settings: Floats,
        turn_range_deg: Floats,
        traffic: tuple[Floats, Floats],
        options: Options,
    ) -> Self:
        """`traffic` is every cell's remembered weight, and its load or NaN."""
        history, windows = survey_of
        if len(history) > MAX_PLACES:
            every = 1 + len(np.unique(history.place)) // MAX_PLACES
            history = history.take(history.place % every == 0)
        survey, links, lean_db = Survey.of(history, windows, beams, settings)
        heard = survey.cell >= 0
        cells = np.union1d(served_by, links.cell)
        local = np.full(len(settings) + 1, -1)
        local[cells] = np.arange(len(cells))

        present_knot = np.ceil(-turn_range_deg[:, 0])
        knots = int((present_knot + np.ceil(turn_range_deg[:, 1]))[cells].max()) + 2
        curves = beams.curves_db(links, (settings[:, 0] - present_knot)[links.cell], knots)
        curves -= curves[np.arange(len(links)), present_knot[links.cell].astype(int), None]
        if lean_db.any():
            turn_deg = np.arange(knots) - present_knot[:, None]
            curves -= lean_db[:, None] * (LEAN_DEG * np.tanh(turn_deg / LEAN_DEG))[links.cell]
        curves *= np.float32(-PER_DB)

        noise_dbm = THERMAL_NOISE_DBM + options.noise_figure_db
        signal = np.where(heard, (survey.rsrp_dbm - noise_dbm) * PER_DB, -np.inf)
        count = heard.sum(axis=1)
        whole = Sample(
            survey.weight / survey.weight.sum(),
            local[survey.cell],
            signal,
            _unheard(signal, count, len(cells)),
            count.cumsum() - count,
        )
        weight, load = traffic[0][cells], traffic[1][cells]
        inner = np.isin(cells, served_by)
        users = weight / max(weight[inner].sum(), 1e-9)
        # Zero is a broken counter. Overlap is defined at full load.
        load = np.where(load > 0, load, options.load).clip(max=1.0)
        load = np.maximum(load, options.objective == "coverage")
        sheet = beams.network.cells
        radio = Radio(
            curves,
            present_knot[cells],
            np.unique(sheet.frequency_mhz[cells], return_inverse=True)[1],
            sheet.bandwidth_mhz[cells] / sheet.bandwidth_mhz[cells].max(),
            np.where(inner, 0.0, users),
            load,
            load,
            np.zeros(len(cells)),
            options.objective == "coverage",
            float((options.weak_rsrp_dbm - noise_dbm) * PER_DB),
            options.overlap_db * PER_DB,
        )
        radio = _following_its_users(radio, whole, inner)
        first, second = (
            _half(whole, (survey.half_rsrp_dbm[:, half] - noise_dbm) * PER_DB) for half in (0, 1)
        )
        recurring = float(whole.weight[survey.visits > 1].sum())
        return cls(cells, radio, whole, (first, second), recurring)


def _following_its_users(radio: Radio, sample: Sample, inner: Bools) -> Radio:
    """Let load follow cost, where the sample holds all of a cell's users.

    A full cell stays full, since there is no telling how far over it is. An idle one's load says
    only that its users need less.
    """
    follows = inner & (radio.load < FULL_LOAD)
    if not (telling := follows & (radio.load > 1.2 * LEAST_ACTIVITY)).any():
        return radio
    cost = score(sample, radio, np.zeros((len(inner), 2)), 0.15, 1.0).cost / radio.bandwidth
    per_cost = radio.load[telling].sum() / max(cost[telling].sum(), 1e-9)
    return radio._replace(
        least_load=np.where(follows, np.minimum(radio.load, LEAST_ACTIVITY), radio.load),
        load_per_cost=follows * per_cost / radio.bandwidth,
    )


def subsample(sample: Sample, rows: Ints) -> Sample:
    taken = Sample(*(column[rows] for column in sample))  # type: ignore[arg-type]
    return taken._replace(weight=taken.weight / taken.weight.sum())


def _half(whole: Sample, signal: Floats) -> Sample:
    measured = ~np.isnan(signal)
    half = whole._replace(signal=np.where(measured, signal, whole.signal))
    return subsample(half, np.flatnonzero(measured.any(axis=1)))


def _unheard(signal: Floats, count: Ints, cell_count: int) -> Floats:
    power = np.exp(signal)
    weakest = np.where(power > 0, power, np.inf).min(axis=1)
    others = power.sum(axis=1) - power.max(axis=1)
    hidden = np.minimum((cell_count - count) / 4, UNHEARD_PER_WEAKEST)
    return np.where(count >= CELLS_PER_REPORT, hidden * weakest / (others + 1e-9), 0.0)
