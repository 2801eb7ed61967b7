"""A massive-MIMO network behind the same adapter as any other simulated one."""

from dataclasses import replace
from typing import Any

import numpy as np

from simulator import counters
from simulator.channel import Links
from simulator.downlink import Service
from simulator.mimo.drop import Radiation
from simulator.mimo.played import Played, network_percentiles
from simulator.mimo.schedulers import SCHEDULERS, scheduler_named
from simulator.mimo.sectors import Sectors
from simulator.mimo.table import MAX_SLOTS_PER_ROUND, SLOT_S
from simulator.mimo.world import World
from simulator.scenario import Scenario
from simulator.simulator import MIDNIGHT_S, Simulator
from son_core.columns import Bools, Floats
from son_core.decco import DECCO
from son_core.errors import InputError
from son_core.measurements import Measurements, Window
from son_core.mimo import MimoWindow, Scheduling
from son_core.network import Cells

MAX_LINKS = 500_000  # 4 kB each
MAX_FADED_LINKS = 40_000  # 33 kB each


class MimoSimulator(Simulator):
    """`evaluate`, `probe` and coverage maps show one port's coverage, without beamforming."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        rounds: int,
        scheduler: str = "",
        start_time_s: float = MIDNIGHT_S,
    ) -> None:
        chosen, self._obeys_pairs = scheduler_named(scheduler), scheduler in ("", DECCO)
        super().__init__(scenario, seed, rounds, start_time_s)
        self.population.advance(0, start_time_s)
        _check(scenario, self.network.cells, len(self.users))
        self.world = world = World(scenario, self.network, self.users, seed)
        capabilities = replace(self.network.capabilities, has_mimo=True)
        self.network = replace(
            world.with_reported_neighbours(self.network), capabilities=capabilities
        )
        self.sectors = Sectors(world.table, chosen, world.start)
        self.links = [Links(np.arange(len(self.users)), self._cell, self._gain_db)]
        self._last_server = world.start.server
        self._outages: dict[int, Bools] = {}  # who is on air, from each round at which it changed
        self._scoring: list[tuple[Played, dict[str, float]]] | None = None

    def advance(self) -> None:
        self.round += 1
        self._switch_sites()
        if not np.array_equal(self.on_air, next(reversed(self._outages.values()), ())):
            self._outages[self.round] = self.on_air

    def measure(self, with_reports: bool = False) -> Window:
        self.advance()
        radiation = self.world.radiation(*self._radiated(self.tilt_deg, self.power_dbm))
        [played] = self.world.play([self.sectors], radiation, self.round)
        self._last_server = radiation.server
        self.service, counted, self._figures = self._summary(played, radiation)
        self._figures |= network_percentiles(self.sectors.recent_se)
        if self._scoring is not None:
            self._scoring.append((played, self._figures))
        measurements = Measurements(
            self._cell,
            self.on_air,
            self.tilt_deg,
            self.power_dbm,
            counted.users,
            self.service.load,
            np.nan_to_num(played.sum_se.mean(axis=0)) * self.downlink.used_khz,
            **counted.percentiles,
            histogram=counted.histogram,
        )
        round_s = self.scenario.round_s
        return Window(
            self.start_time_s + (self.round + 1) * round_s,
            round_s,
            measurements,
            self.reports() if with_reports else None,
            MimoWindow(self.sectors.efficiency(), self.sectors.interference_table()),
        )

    def schedule(self, scheduling: Scheduling) -> None:
        sectors = self.sectors
        sectors.protect[scheduling.cell] = scheduling.protect
        given = np.isfinite(scheduling.sinr_min_db + scheduling.gauss_ratio) & self._obeys_pairs
        sectors.sinr_min_db[scheduling.cell[given]] = scheduling.sinr_min_db[given]
        sectors.gauss_ratio[scheduling.cell[given]] = scheduling.gauss_ratio[given]

    def start_scoring(self) -> None:
        self._scoring = []

    def scored(self) -> Played:
        """The slots since `start_scoring`."""
        if not self._scoring:
            raise RuntimeError("no round has been measured since start_scoring()")
        return Played.pooled([played for played, _ in self._scoring])

    def scores(self) -> tuple[dict[str, float], dict[str, float]]:
        """Figures of the pooled slots: as run, and for PFO at the reference settings.

        The reference is played now, from the first round, on the same fading and outages.
        """
        result = self._pooled(self.scored(), self.sectors.radiation, self._scoring or [])
        reference = Sectors(self.world.table, SCHEDULERS["pfo"], self.world.start)
        rounds, on_air = [], self.on_air
        for round_ in range(self.round + 1):
            on_air = self._outages.get(round_, on_air)
            power_dbm = np.where(on_air, self.reference.power_dbm, -np.inf)
            radiation = self.world.radiation(
                self.reference.tilt_deg + self.tilt_error_deg, power_dbm
            )
            [played] = self.world.play([reference], radiation, round_)
            reference.coordinate(self.network.neighbours)
            if round_ > self.round - len(self._scoring or []):
                rounds.append((played, self._summary(played, radiation)[2]))
        pooled = Played.pooled([played for played, _ in rounds])
        return result, self._pooled(pooled, reference.radiation, rounds)

    def _pooled(
        self, played: Played, last: Radiation, rounds: list[tuple[Played, dict[str, float]]]
    ) -> dict[str, float]:
        powers = "tx_power_w", "mains_power_w"
        means = {name: float(np.mean([each[name] for _, each in rounds])) for name in powers}
        return self._summary(played, last)[2] | means

    def _summary(
        self, played: Played, radiation: Radiation
    ) -> tuple[Service, counters.Tally, dict[str, float]]:
        """Everyone's service, and the counters and figures of those who had data to send."""
        streams = np.maximum(played.streams, 1)
        columns = (
            radiation.server,
            radiation.ranked_snr[:, 0] * self.downlink.noise_mw,
            played.sinr / streams,
            played.bits / streams,
            played.bits / np.maximum(played.active_slots, 1) * self.downlink.used_khz[0],
        )
        load = np.isfinite(played.sum_se).mean(axis=0)
        own: list[Any] = [column[played.active_slots > 0] for column in columns]
        active = Service(*[*own, load])
        counted, power_dbm = counters.tally(active), radiation.power_dbm
        figures = counters.figures(
            active, counted, self.network.neighbours, power_dbm, np.isfinite(power_dbm)
        )
        return Service(*columns, load), counted, figures | played.figures()

    def _gain_db(self, tilt_deg: Floats) -> Floats:
        return 10 * np.log10(np.maximum(self.world.drop.gain(tilt_deg), 1e-30), dtype=np.float32)


def _check(scenario: Scenario, cells: Cells, users: int) -> None:
    slots = scenario.round_s / SLOT_S
    faded = users * min(scenario.mimo.faded_links if scenario.mimo else 0, len(cells))
    crowds = [(c.from_round, c.until_round, c.from_share, c.until_share) for c in scenario.crowds]
    faults = {
        f"round_s must be a whole number of milliseconds, up to {MAX_SLOTS_PER_ROUND}": (
            slots > MAX_SLOTS_PER_ROUND or abs(slots - round(slots)) > 1e-6
        ),
        "all cells must share one carrier": np.ptp(
            [cells.frequency_mhz, cells.bandwidth_mhz], 1
        ).any(),
        'propagation must be "uma", without gain maps, antenna patterns or shadowing_db': (
            scenario.propagation.model != "uma"
            or scenario.propagation.shadowing_db is not None
            or scenario.gain_maps
            or scenario.patterns
        ),
        "users stay for the whole run: no redrawn users, and no crowds that come and go": (
            scenario.users.redrawn
            or any(crowd.commute for crowd in scenario.crowds)
            or any(spell != (None,) * 4 for spell in crowds)
        ),
        "buffers are full, so use load_swing instead of traffic and surges": (
            scenario.traffic.demand_kbps or scenario.traffic.hourly or scenario.surges
        ),
        "users always take the strongest cell: no hysteresis_db": scenario.radio.hysteresis_db,
        f"{users:,} users × {len(cells):,} cells; the limit is {MAX_LINKS:,}": (
            users * len(cells) > MAX_LINKS
        ),
        f"users × faded_links is {faded:,}; the limit is {MAX_FADED_LINKS:,}": (
            faded > MAX_FADED_LINKS
        ),
    }
    for fault, found in faults.items():
        if found:
            raise InputError(f"{scenario.source}: mimo: {fault}")
