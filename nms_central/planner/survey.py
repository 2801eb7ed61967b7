"""Turns remembered reports into what each place would hear under given settings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nms_central.planner.beams import Beams, Links
from nms_central.planner.compiled import compiled
from nms_central.planner.memory import History, Windows
from son_core.columns import Columns, Floats, Ints

MAX_LINKS = 12  # a user who reports many times names more cells than one report holds
FADING = 0.9  # of a report's weight, with each newer window
TRUSTED_TURN_DEG = 4.0  # a measurement made this far from the tilt in question counts half


@dataclass(frozen=True, eq=False)
class Survey(Columns):
    """A row per place: one report, or all those of one user."""

    place: Ints
    x_m: Floats
    y_m: Floats
    weight: Floats
    visits: Ints
    cell: Ints  # [place, link], padded with -1 at the end
    rsrp_dbm: Floats  # the same shape, padded with NaN
    half_rsrp_dbm: Floats  # [place, half, link]: from that half's reports alone, or NaN

    @classmethod
    def of(
        cls, history: History, windows: Windows, beams: Beams, settings: Floats
    ) -> tuple[Self, Links, Floats]:
        """Predict by difference. Cells whose `settings` are NaN are off air.

        The links are those of `cell >= 0`, in row order. With them comes each one's lean: the
        dB a degree by which its own reports depart from the beam.
        """
        place, row = np.unique(history.place, return_inverse=True)
        fading = FADING**history.age
        total = np.bincount(row, fading)
        x_m, y_m = (np.bincount(row, fading * m) / total for m in (history.x_m, history.y_m))
        visits = np.bincount(row)

        usable = (history.cell >= 0) & ~np.isnan(settings[:, 0])[history.cell]
        width = MAX_LINKS if len(place) < len(row) else history.cell.shape[1]
        newest_first = history.age.argsort(kind="stable")
        cell, slot = _gather(newest_first, row, np.where(usable, history.cell, -1), width)
        heard = cell >= 0
        at = heard.nonzero()[0]
        links = beams.links(cell[heard], x_m[at], y_m[at])

        report = (slot >= 0).nonzero()[0]
        link = (heard.cumsum() - 1)[row[report] * width + slot[slot >= 0]]
        seen = links.take(link)
        then_deg, then_dbm = windows.settings[history.age[report], seen.cell].T.copy()
        path_db = history.rsrp_dbm[slot >= 0] - then_dbm + beams.loss_db(seen, then_deg)
        turn = then_deg - settings[seen.cell, 0]
        trust = fading[report] / (1 + (turn / TRUSTED_TURN_DEG) ** 2)
        lean_db = _leans_db(link, turn, path_db, len(links))
        path_db -= lean_db[link] * turn
        key, size = 2 * link + history.half[report], 2 * len(links)
        sums, trusts = (np.bincount(key, v, size).reshape(-1, 2) for v in (trust * path_db, trust))

        sent_dbm = settings[links.cell, 1] - beams.loss_db(links, settings[links.cell, 0])
        rsrp_dbm, halves_dbm = np.full(cell.shape, np.nan), np.full((*cell.shape, 2), np.nan)
        rsrp_dbm[heard] = sent_dbm + (sums[:, 0] + sums[:, 1]) / (trusts[:, 0] + trusts[:, 1])
        halves_dbm[heard] = sent_dbm[:, None] + sums / np.where(trusts > 0, trusts, np.nan)
        weight = np.bincount(row, fading * history.weight).astype(float)
        survey = cls(place, x_m, y_m, weight, visits, cell, rsrp_dbm, halves_dbm.swapaxes(1, 2))
        return survey.take(heard[:, 0]), links, lean_db


def _leans_db(link: Ints, turn_deg: Floats, path_db: Floats, count: int) -> Floats:
    """Each link's own trend with tilt, shrunk by how much of all the trends is noise."""
    if len(link) == count:
        return np.zeros(count)
    visits = np.bincount(link, minlength=count)
    turn_deg, path_db = (v - (np.bincount(link, v) / visits)[link] for v in (turn_deg, path_db))
    spread, trend = np.bincount(link, turn_deg**2), np.bincount(link, turn_deg * path_db)
    turned = spread > 0.1
    if not turned.any():
        return np.zeros(count)
    explained = (trend[turned] ** 2 / spread[turned]).sum()
    # Until links have been seen three times, the noise is a guess.
    free = len(link) - count - turned.sum()
    noise = (path_db @ path_db - explained + 20 * 1.5**2) / (free + 20)
    signal = max(explained - noise * turned.sum(), 0.0) / spread.sum()
    return np.asarray(trend * signal / (spread * signal + noise))


@compiled
def _gather(order: Ints, row: Ints, heard: Ints, width: int) -> tuple[Ints, Ints]:
    """The cells that each place has heard, and where among them each report's cells went."""
    cell = np.full((row.max() + 1 if len(row) else 0, width), -1)
    slot = np.full(heard.shape, -1)
    for report in order:
        for link in range(heard.shape[1]):
            if heard[report, link] < 0:
                continue
            for free in range(width):
                if cell[row[report], free] < 0 or cell[row[report], free] == heard[report, link]:
                    cell[row[report], free] = heard[report, link]
                    slot[report, link] = free
                    break
    return cell, slot
