"""What a seed holds in store for a massive-MIMO network, whichever scheduler runs in it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import j0

from simulator.downlink import THERMAL_DBM_PER_HZ
from simulator.mimo.coefficients import Phasors
from simulator.mimo.drop import Drop, Paths, Radiation
from simulator.mimo.played import Played
from simulator.mimo.precoding import outer_precoder
from simulator.mimo.schedulers import SCHEDULERS
from simulator.mimo.sectors import Sectors, strong_interferers
from simulator.mimo.table import SLOT_S, Mimo
from simulator.propagation import LIGHT_M_PER_US
from simulator.scenario import Scenario
from simulator.users import Users
from son_core.columns import Bools, Floats
from son_core.neighbours import neighbour_table
from son_core.network import Network

RAYS, LOAD, FADING = range(100, 103)  # streams of chance, after the base simulator's
SLOTS_AT_ONCE = 20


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
        heard = strong_interferers(
            self.start, SCHEDULERS["slnr"].with_feedback_of(self.table), everyone
        )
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

    def channels(self, radiation: Radiation, round_: int) -> Iterator[tuple[Phasors, Phasors]]:
        """Each slot's true and estimated channels."""
        rng = np.random.default_rng([self._seed, FADING, round_])
        for first in range(0, self.slots_per_round, SLOTS_AT_ONCE):
            slots = min(SLOTS_AT_ONCE, self.slots_per_round - first)
            fading = radiation.fade(rng, slots, self._correlation, self.table.csi_error)
            yield from zip(fading.true, fading.estimated, strict=True)

    def play(self, rivals: list[Sectors], radiation: Radiation, round_: int) -> list[Played]:
        """One round of each set of radios, on the same channels."""
        active, outer = self._active(round_), self._outer_for(tuple(radiation.on_air.tolist()))
        for sectors in rivals:
            sectors.begin_round(radiation, outer, active)
        for true, estimated in self.channels(radiation, round_):
            for sectors in rivals:
                sectors.slot(true, estimated)
        return [sectors.end_round() for sectors in rivals]

    def _active(self, round_: int) -> Bools:
        """Who has data to send."""
        angle = 2 * np.pi * round_ / self.table.load_period_rounds + self._load_phase
        share = 1 - self.table.load_swing * (1 + np.sin(angle)) / 2
        return np.asarray(self._idle_below <= share[self.start.server])

    def _outer_precoders(self, on_air: tuple[bool, ...]) -> Phasors:
        """[sector, port, beam]: fixed for the drop, unless an outage moves users wholesale."""
        cells = self.cells
        radiation = self.radiation(cells.tilt_deg, np.where(on_air, cells.power_dbm, -np.inf))
        sectors = range(len(cells))
        return np.array([outer_precoder(radiation.serving_covariances(s)) for s in sectors])
