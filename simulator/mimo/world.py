"""What a seed holds in store for a massive-MIMO network, whichever scheduler runs in it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import j0

from simulator.downlink import THERMAL_DBM_PER_HZ
from simulator.mimo.coefficients import Phasors
from simulator.mimo.drop import Drop, Paths, Radiation
from simulator.mimo.precoding import outer_precoder
from simulator.mimo.schedulers import SCHEDULERS
from simulator.mimo.sectors import Sectors, strong_interferers
from simulator.mimo.table import SLOT_S, Mimo
from simulator.propagation import LIGHT_M_PER_US
from simulator.scenario import Scenario
from simulator.users import Users
from son_core.columns import Bools, Floats, Ints
from son_core.neighbours import neighbour_table
from son_core.network import Network

RAYS, LOAD, FADING = range(100, 103)  # streams of chance, after the base simulator's
SLOTS_AT_ONCE = 20


@dataclass(frozen=True, eq=False)
class Played:
    """What one or more rounds delivered."""

    sum_se: Floats  # [slot, sector], the paper's E(t); NaN for a sector with nobody to serve
    bits: Floats  # [user], per Hz and slot, summed over the slots
    active_slots: Floats  # [user]
    streams: Floats  # [user]: in how many slots it was scheduled
    violations: Floats  # [user]: in how many of those its SINR was under its sector's SINR_min
    sinr: Floats  # [user], summed over those
    alone_sinr_db: Floats  # [slot, sector]

    @classmethod
    def pooled(cls, parts: list[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.vstack(c) if c[0].ndim == 2 else np.sum(c, axis=0) for c in columns))

    @property
    def user_se(self) -> Floats:
        """The mean rates of the users who had data to send."""
        active = self.active_slots > 0
        return np.asarray(self.bits[active] / self.active_slots[active])

    def figures(self) -> dict[str, float]:
        slots = max(np.isfinite(self.sum_se).sum(), 1)
        return network_percentiles(self.sum_se) | {
            "sum_se": float(np.nansum(self.sum_se) / slots),
            "edge_se": float(np.percentile(self.user_se, 5)),
            "streams": float(self.streams.sum() / slots),
            "violation_share": float(self.violations.sum() / max(self.streams.sum(), 1)),
        }


def case_and_cese(sum_se: Floats) -> Floats:
    """[2, sector]: the median and 5th percentile over [slot, sector], skipping NaN."""
    ordered, last = np.sort(sum_se, axis=0), np.isfinite(sum_se).sum(axis=0) - 1
    place = np.outer([0.5, 0.05], np.maximum(last, 0))
    low, high = (np.take_along_axis(ordered, f(place).astype(int), 0) for f in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (place % 1))


def network_percentiles(sum_se: Floats) -> dict[str, float]:
    """CASE and CESE: their means over the sectors that served anyone."""
    both = case_and_cese(sum_se)
    case, cese = np.nansum(both, axis=1) / max(np.isfinite(both[0]).sum(), 1)
    return {"case": float(case), "cese": float(cese)}


class World:
    """Users stand still for the whole drop. Their fading and their traffic follow the round."""

    def __init__(self, scenario: Scenario, network: Network, users: Users, seed: int) -> None:
        self.table, self._seed = scenario.mimo or Mimo(), seed
        self.cells = cells = network.cells
        self.slots_per_round = round(scenario.round_s / SLOT_S)
        noise_dbm = THERMAL_DBM_PER_HZ + 10 * np.log10(cells.bandwidth_mhz[0] * 1e6)
        paths = Paths.draw(network, users, np.random.default_rng([seed, RAYS]))
        self.drop = Drop(cells, paths, noise_dbm + scenario.radio.noise_figure_db)
        self.start = Radiation(self.drop, cells.tilt_deg, cells.power_dbm, self.table.faded_links)
        self._radiation = self.start
        self._outer_for = lru_cache(maxsize=4)(self._outer_precoders)
        rng = np.random.default_rng([seed, LOAD])
        self._idle_below = rng.permutation(len(users)) / len(users)
        self._load_phase = rng.uniform(0, 2 * np.pi, len(cells))
        doppler_hz = scenario.users.speed_kmh / 3.6 * cells.frequency_mhz[0] / LIGHT_M_PER_US
        self._correlation = float(j0(2 * np.pi * doppler_hz * self.table.csi_delay_ms / 1000))

    def with_reported_neighbours(self, network: Network) -> Network:
        """Add a relation wherever a user hears a strong interferer, as real cells do by ANR."""
        everyone = np.ones(len(self.start.server), dtype=bool)
        heard = strong_interferers(self.start, SCHEDULERS["slnr"], everyone)
        cell, place = np.nonzero(network.neighbours >= 0)
        pairs = np.hstack([[cell, network.neighbours[cell, place]], [heard.cell, heard.interferer]])
        return replace(network, neighbours=neighbour_table(pairs.T, len(self.cells)))

    def radiation(self, tilt_deg: Floats, power_dbm: Floats) -> Radiation:
        """Off air, power is -inf dBm."""
        for known in self._radiation, self.start:
            if np.array_equal([known.tilt_deg, known.power_dbm], [tilt_deg, power_dbm]):
                return known
        self._radiation = Radiation(self.drop, tilt_deg, power_dbm, self.table.faded_links)
        return self._radiation

    def begin_round(self, sectors: Sectors, radiation: Radiation, round_: int) -> Bools:
        """Tell the radios this round's users, and return who has data to send."""
        angle = 2 * np.pi * round_ / self.table.load_period_rounds + self._load_phase
        share = 1 - self.table.load_swing * (1 + np.sin(angle)) / 2
        active = self._idle_below <= share[self.start.server]
        on_air = tuple(np.isfinite(radiation.power_dbm).tolist())
        sectors.begin_round(radiation, self._outer_for(on_air), active)
        return np.asarray(active)

    def channels(self, radiation: Radiation, round_: int) -> Iterator[tuple[Phasors, Phasors]]:
        """Each slot's true and estimated channels."""
        rng = np.random.default_rng([self._seed, FADING, round_])
        for first in range(0, self.slots_per_round, SLOTS_AT_ONCE):
            slots = min(SLOTS_AT_ONCE, self.slots_per_round - first)
            fading = radiation.fade(rng, slots, self._correlation, self.table.csi_error)
            yield from zip(fading.true, fading.estimated, strict=True)

    def play(self, rivals: list[Sectors], radiation: Radiation, round_: int) -> list[Played]:
        """One round of each set of radios, on the same channels."""
        active, *_ = [self.begin_round(sectors, radiation, round_) for sectors in rivals]
        by_slot = [
            [sectors.slot(*rows) for sectors in rivals] for rows in self.channels(radiation, round_)
        ]
        played = []
        for sectors, slots in zip(rivals, zip(*by_slot, strict=True), strict=True):
            rate, sinr = np.array([(slot.rate, slot.sinr) for slot in slots]).swapaxes(0, 1)
            promised = sectors.scheduler.picks == "thresholds"
            least = promised * 10 ** (sectors.sinr_min_db[radiation.server] / 10)
            played.append(
                Played(
                    _by_sector(rate, sectors.members),
                    rate.sum(axis=0),
                    active * float(len(slots)),
                    np.isfinite(sinr).sum(axis=0, dtype=float),
                    (sinr < least).sum(axis=0, dtype=float),
                    np.nansum(sinr, axis=0),
                    np.array([slot.alone_sinr_db for slot in slots]),
                )
            )
        return played

    def _outer_precoders(self, on_air: tuple[bool, ...]) -> Phasors:
        """[sector, port, beam]: fixed for the drop, unless an outage moves users wholesale."""
        cells = self.cells
        radiation = self.radiation(cells.tilt_deg, np.where(on_air, cells.power_dbm, -np.inf))
        sectors = range(len(cells))
        return np.array([outer_precoder(radiation.serving_covariances(s)) for s in sectors])


def _by_sector(rate: Floats, members: Ints) -> Floats:
    totals = (rate[:, members] * (members >= 0)).sum(axis=-1)
    return np.where(members[:, 0] >= 0, totals, np.nan)
