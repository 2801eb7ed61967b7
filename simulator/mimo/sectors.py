"""The radios of all sectors, slot by slot: schedule, precode, and see what users receive."""

import numpy as np

from simulator.mimo import precoding, schedulers
from simulator.mimo.coefficients import Phasors
from simulator.mimo.drop import Radiation
from simulator.mimo.played import Played, case_and_cese
from simulator.mimo.reception import receive
from simulator.mimo.schedulers import Scheduler
from simulator.mimo.selection import Complexes
from simulator.mimo.table import Mimo
from son_core.columns import Bools, Floats, Ints
from son_core.mimo import PROTECTED_PER_CELL, InterferenceTable, SectorEfficiency, users_to_protect
from son_core.policy import STATE_SLOTS

INTERFERENCE_STEP = 0.1
RATE_STEP = 0.01
LEAST_RATE = 1e-6  # keeps the weight of a user who gets nothing finite


class Sectors:
    """Arrays by user have one more row at the end, so that the index -1 can stand for nobody."""

    radiation: Radiation
    members: Ints  # [sector, place]: its users with data to send

    def __init__(self, table: Mimo, scheduler: Scheduler, radiation: Radiation) -> None:
        self.table, self.scheduler = table, scheduler.with_feedback_of(table)
        users, count = radiation.ranked.shape
        self.sinr_min_db = np.full(count, table.fo_sinr_min_db)
        self.gauss_ratio = np.full(count, table.fo_gauss_ratio)
        self.protect = np.full((count, PROTECTED_PER_CELL), -1)
        self.average_rate = np.ones(users + 1)
        self.interference = np.append(radiation.interference, 0.0)
        self.recent_se: Floats = np.empty((0, count))  # the last slots' `Played.sum_se`
        self._slots = 0
        self._sector = np.arange(count)[:, None]

    def begin_round(self, radiation: Radiation, outer: Phasors, active: Bools) -> None:
        self.radiation, self.outer = radiation, outer
        self._active = np.append(active, False)
        self._round: list[Played] = []
        served = (radiation.server == self._sector) & active
        self.members = _compacted(served, np.arange(len(active)), served.sum(axis=1).max())
        # Only a user's near links have a channel that it could report.
        known = (self.protect >= 0) & (self.protect < len(active))
        links = radiation.near[self.protect * known] == self._sector[..., None]
        known &= links[..., 1:].any(axis=-1) & (self.table.nulls != "off")
        most = known.sum(axis=1).max()
        self._protected = _compacted(known, self.protect, most)
        self._protected_link = _compacted(known, links.argmax(axis=-1), most)

    def end_round(self) -> Played:
        self._played = Played.pooled(self._round)
        self.recent_se = np.vstack([self.recent_se, self._played.sum_se])[-STATE_SLOTS:]
        return self._played

    def efficiency(self) -> SectorEfficiency:
        """What the radios report of the last round. All is NaN that a sector cannot know."""
        member = self.members >= 0
        users = member.sum(axis=1, dtype=float)
        alone = self._played.alone_sinr[self.members] / len(self._round)
        alone_db = 10 * np.log10(np.maximum(alone, LEAST_RATE))
        figures = (
            *case_and_cese(self.recent_se),
            alone_db.sum(axis=1, where=member) / np.maximum(users, 1),
            alone_db.min(axis=1, where=member, initial=np.inf),
        )
        case, cese, mean_db, worst_db = np.where(users > 0, figures, np.nan)
        has_pair = self.scheduler.picks == "thresholds"
        pair = np.where(has_pair, [self.sinr_min_db, self.gauss_ratio], np.nan)
        return SectorEfficiency(
            self._sector[:, 0], case, cese, pair[0], pair[1], users, mean_db, worst_db
        )

    def coordinate(self, neighbours: Ints, delta: float = 1.0) -> None:
        """Do for radios without agents what agents do over X2."""
        table = self.interference_table().among(neighbours)
        self.protect = users_to_protect(table, self._sector[:, 0], delta)

    def interference_table(self) -> InterferenceTable:
        """Who would report which interferer, at the settings of the last round."""
        threshold_db = self.sinr_min_db[self.radiation.server]
        if self.scheduler.picks != "thresholds":
            threshold_db[:] = np.inf if self.scheduler.leakage_aware else self.table.edge_sinr_db
        reporting = self._active[:-1] & (self.radiation.sinr < 10 ** (threshold_db / 10))
        return strong_interferers(self.radiation, self.scheduler, reporting)

    def noise(self, users: Ints) -> Floats:
        """What the radio expects these users to hear besides their own sector."""
        return np.asarray(1 + self.interference[users] * self.table.whiten)

    def whitened(self, estimated: Phasors, users: Ints, link: Ints | int = 0) -> Phasors:
        rows: Phasors = estimated[users, link]
        rows *= ((users >= 0) / np.sqrt(self.noise(users))).astype(np.float32)[..., None]
        return rows

    def gram(self, estimated: Phasors) -> Complexes:
        """[sector, place, place]: all that a scheduler knows of its `members`' channels."""
        return schedulers.gram_of(self.whitened(estimated, self.members), self.outer)

    def slot(self, true: Phasors, estimated: Phasors) -> None:
        """Play one slot on [user, near link, port] channels."""
        weight = self.average_rate**-self.scheduler.fairness
        gram = self.gram(estimated)
        chosen = self._choose(gram, weight[self.members])
        chosen = chosen[:, : max((chosen >= 0).sum(axis=1).max(), 1)]
        scheduled = np.where(chosen >= 0, self.members[self._sector, chosen], -1)
        on = np.zeros(len(weight), dtype=bool)
        on[scheduled], on[-1] = True, False

        beams = self._precode(estimated, scheduled, on, weight).astype(np.complex64)
        power = np.zeros((len(weight), 3))
        receive(scheduled, beams, self.radiation.near, true, self.radiation.far_lags, power)
        signal, own_sector, others = power.T
        sinr = signal / (1 + own_sector + others)
        rate = np.minimum(np.log2(1 + sinr), self.table.max_se or np.inf)

        self.interference += INTERFERENCE_STEP * on * (others - self.interference)
        averaged = running_average(self.average_rate, rate, self._slots)
        self.average_rate = np.where(self._active, averaged, self.average_rate)
        self._slots += 1

        alone, least = np.zeros((2, len(weight)))
        alone[self.members] = gram.diagonal(axis1=1, axis2=2).real
        if self.scheduler.picks == "thresholds":
            least[scheduled] = 10 ** (self.sinr_min_db[:, None] / 10)
        sum_se = np.where(self.members[:, 0] >= 0, rate[scheduled].sum(axis=1), np.nan)
        by_user = np.array([rate, self._active, on, sinr < least, sinr, alone])[:, :-1]
        self._round.append(Played(sum_se[None], *by_user))

    def _choose(self, gram: Complexes, weight: Floats) -> Ints:
        order, most = schedulers.ranked(gram, weight), self.table.max_streams
        match self.scheduler.picks:
            case "top":
                return order[:, : min(self.table.pfo_streams, most)]
            case "thresholds":
                pair = self.sinr_min_db, self.gauss_ratio
                return schedulers.by_thresholds(gram, order, *pair, most)[0]
            case "search":
                return schedulers.by_search(gram, order, weight, most)
            case "greedy":
                return schedulers.greedily(gram, order, weight, most)

    def _precode(self, estimated: Phasors, scheduled: Ints, on: Bools, weight: Floats) -> Complexes:
        wanted = on[self._protected] if self.table.nulls == "scheduled" else self._protected >= 0
        most = wanted.sum(axis=1).max()
        if not self.scheduler.leakage_aware:
            most = min(most, self.table.max_nulls)
        protected = _compacted(wanted, self._protected, most)
        own = self.whitened(estimated, scheduled)
        others = self.whitened(estimated, protected, _compacted(wanted, self._protected_link, most))
        if not self.scheduler.leakage_aware:
            return precoding.zero_forcing(own, others, self.outer)
        users = np.hstack([scheduled, protected])
        rows, weight = np.hstack([own, others]), weight[users] * (users >= 0)
        return precoding.leakage_aware(
            rows, weight, scheduled.shape[1], self.outer, self.scheduler.noise_share
        )


def running_average(average: Floats, rate: Floats, slots_before: int) -> Floats:
    """Each user's D, after one more slot."""
    step = max(1 / (slots_before + 2), RATE_STEP)
    return average + step * (np.maximum(rate, LEAST_RATE) - average)


def strong_interferers(
    radiation: Radiation, scheduler: Scheduler, reporting: Bools
) -> InterferenceTable:
    snr = radiation.ranked_snr[:, : radiation.near.shape[1]]
    strong = snr[:, 1 : 1 + scheduler.interferers] > snr[:, :1] * 10 ** (-scheduler.within_db / 10)
    user, place = np.nonzero(strong & reporting[:, None])
    table = InterferenceTable(
        radiation.server[user],
        user,
        radiation.near[user, place + 1],
        10 * np.log10(radiation.sinr[user]),
    )
    return table.take(np.lexsort((table.sinr_db, table.cell)))


def _compacted(keep: Bools, values: Ints, width: int) -> Ints:
    """Each row's first `width` kept values, padded with -1 to at least one column."""
    first = (~keep).argsort(axis=1, kind="stable")[:, : max(width, 1)]
    return np.where(keep, values, -1)[np.arange(len(keep))[:, None], first]
