"""The simulated network: a radio adapter to controllers, and an open book to the lab."""

from collections import Counter
from enum import IntEnum

import numpy as np

from simulator import counters
from simulator.channel import Channel, Links, Tracker
from simulator.downlink import Downlink, Service
from simulator.layout import lay_out
from simulator.reports import make_reports
from simulator.scenario import Scenario
from simulator.users import Population, Users
from son_core.changes import SAME_WITHIN, Changes, Refusals, Settings
from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.measurements import Measurements, Reports, Window
from son_core.network import Network

MIDNIGHT_S = 1_767_571_200.0  # Monday 5 January 2026, UTC


class Stream(IntEnum):
    """Each kind of chance has its own generator, so that none disturbs another."""

    LAYOUT = 0
    USERS = 1
    SHADOWING = 2
    TILT_ERRORS = 3
    REPORTS = 4
    TRAFFIC = 5


class Simulator:
    """Users, shadowing and events follow from the seed alone, so runs of one seed are paired."""

    # The round just measured:
    links: list[Links]
    service: Service
    reference_service: Service  # these two only since `start_scoring`
    reference_figures: dict[str, float]

    def __init__(
        self, scenario: Scenario, seed: int, rounds: int, start_time_s: float = MIDNIGHT_S
    ) -> None:
        self.scenario, self.seed, self.rounds = scenario, seed, rounds
        self.start_time_s = start_time_s
        self.network, self.ground = lay_out(scenario, self.rng(Stream.LAYOUT))
        cells, reference = self.network.cells, scenario.reference
        self.population = Population(
            scenario, self.ground, rounds, self.rng(Stream.USERS), self.rng(Stream.TRAFFIC)
        )
        self.channel = Channel(scenario, self.network, self.rng(Stream.SHADOWING))
        self.downlink = Downlink(scenario, cells)
        errors = self.rng(Stream.TILT_ERRORS).standard_normal(len(cells))
        self.tilt_error_deg = scenario.antenna.tilt_error_deg * errors[self.network.motor]
        # These three are replaced on a change, never written into: windows share them.
        self.tilt_deg, self.power_dbm = cells.tilt_deg, cells.power_dbm
        self.on_air: Bools = np.ones(len(cells), dtype=bool)
        self._installed = self._site_is_on = self.on_air
        self._cell = np.arange(len(cells))
        self.reference = Settings(
            self._cell,
            _uniform_or(reference.tilt_deg, cells.tilt_deg),
            _uniform_or(reference.power_dbm, cells.power_dbm),
        )
        self.round = -1
        self._outage_sites = [self._site_id(outage.site) for outage in scenario.outages]
        self._sites_out: set[str] = set()
        self._trackers: list[Tracker] = []
        self._identity: Ints = np.empty(0, dtype=np.int64)
        self._last_server = self._server = self._reference_server = self._identity
        self._figures: dict[str, float] = {}
        self._totals: tuple[Counter[str], Counter[str]] | None = None
        self._scored = 0

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @property
    def users(self) -> Users:
        """This round's users, in the order of every `Service`."""
        return self.population.users

    # What controllers see.

    def describe(self) -> Network:
        return self.network

    def measure(self, with_reports: bool = False) -> Window:
        self.advance()
        self.service = service = self.evaluate(self.tilt_deg, self.power_dbm)
        self._server = service.server
        counted = counters.tally(service)
        self._figures = self._figures_of(service, counted, self.power_dbm)
        self._follow_reference()
        weight, round_s = self.population.weight, self.scenario.round_s
        measurements = Measurements(
            self._cell,
            self.on_air,
            self.tilt_deg,
            self.power_dbm,
            counted.users * weight,
            service.load,
            self.downlink.carried_kbps(service, weight),
            **counted.percentiles,
            histogram=counted.histogram * weight,
        )
        reports = self.reports() if with_reports else None
        return Window(
            self.start_time_s + (self.round + 1) * round_s, round_s, measurements, reports
        )

    def apply(self, changes: Changes) -> Refusals | None:
        cell, cells = changes.cell, self.network.cells
        tilt_deg, power_dbm = self.tilt_deg[cell], self.power_dbm[cell]
        done = _same(tilt_deg, changes.tilt_deg) & _same(power_dbm, changes.power_dbm)
        current = _same(tilt_deg, changes.old_tilt_deg) & _same(power_dbm, changes.old_power_dbm)
        possible = np.isfinite(changes.tilt_deg + changes.power_dbm) & ~cells.locked[cell]
        taken = current & possible
        self.tilt_deg, self.power_dbm = self.tilt_deg.copy(), self.power_dbm.copy()
        self.tilt_deg[cell[taken]] = changes.tilt_deg[taken]
        self.power_dbm[cell[taken]] = changes.power_dbm[taken]
        if not (refused := ~(taken | done)).any():
            return None
        reason = np.where(
            current, "it is locked, or a setting is not a number", "its settings have changed"
        )
        return Refusals(cell[refused], reason[refused])

    def read_back(self) -> Settings:
        return Settings(self._cell, self.tilt_deg, self.power_dbm)

    def switch_site(self, site_id: str, on_air: bool) -> None:
        own = self.network.cells.site_id == site_id
        if not own.any():
            raise InputError(f"{self.scenario.source}: there is no site {site_id!r}")
        self._site_is_on = np.where(own, on_air, self._site_is_on)
        self.on_air = self._site_is_on & self._installed

    # The truth, for the lab alone.

    def install(self, installed: Bools) -> None:
        """Only these cells exist from now on. The others are off air, whatever their site does."""
        self._installed = installed
        self.on_air = self._site_is_on & installed

    def figures(self) -> dict[str, float]:
        """The network's figures in the round just measured."""
        return self._figures

    def start_scoring(self) -> None:
        self._totals, self._scored = (Counter(), Counter()), 0

    def scores(self) -> tuple[dict[str, float], dict[str, float]]:
        """Mean figures since `start_scoring`: as run, and at the reference settings."""
        if not (self._totals and self._scored):
            raise RuntimeError("no round has been measured since start_scoring()")
        result, reference = (
            {name: total / self._scored for name, total in totals.items()}
            for totals in self._totals
        )
        return result, reference

    def evaluate(self, tilt_deg: Floats | float, power_dbm: Floats | float) -> Service:
        """What these settings would have given this round's users. It changes nothing."""
        return self._serve(tilt_deg, power_dbm, self._last_server)

    def figures_at(self, tilt_deg: Floats | float, power_dbm: Floats | float) -> dict[str, float]:
        service = self.evaluate(tilt_deg, power_dbm)
        return self._figures_of(service, counters.tally(service), power_dbm)

    def reports(self) -> Reports:
        """This round's reports, at the settings in force."""
        settings = self._radiated(self.tilt_deg, self.power_dbm)
        heard = ((links, self.downlink.rsrp_dbm(links, *settings)) for links in self.links)
        rng = self.rng(Stream.REPORTS, self.round)
        return make_reports(heard, self.users, self.scenario.reports, rng)

    def probe(self, users: Users, tilt_deg: Floats | float, power_dbm: Floats | float) -> Service:
        """What extra users would receive, under the load that this round's users cause."""
        links = [track(users) for track in self.channel.track(users)]
        load = self.evaluate(tilt_deg, power_dbm).load
        nobody = np.full(len(users), -1)
        return self.downlink.serve(links, *self._radiated(tilt_deg, power_dbm), nobody, 1.0, load)

    def advance(self) -> None:
        """Go to the next round: events happen and users move, but nobody is served yet."""
        self.round += 1
        self._switch_sites()
        middle_s = self.start_time_s + (self.round + 0.5) * self.scenario.round_s
        self.links = []  # frees the memory first
        if self.population.advance(self.round, middle_s):
            self._trackers = self.channel.track(self.users)
            identity = self.population.identity
            _, old, new = np.intersect1d(self._identity, identity, True, return_indices=True)
            servers = np.full((2, len(identity)), -1)
            servers[:, new] = self._server[old], self._reference_server[old]
            self._identity, (self._server, self._reference_server) = identity, servers
        self._last_server = self._server
        self.links = [track(self.users) for track in self._trackers]

    def _switch_sites(self) -> None:
        """Act only when an outage starts or ends, so that `switch_site` can overrule it."""
        outages = zip(self.scenario.outages, self._outage_sites, strict=True)
        out = {site for outage, site in outages if outage.holds(self.round, self.rounds)}
        for site_id in out ^ self._sites_out:
            self.switch_site(site_id, site_id not in out)
        self._sites_out = out

    def _follow_reference(self) -> None:
        # With hysteresis, the reference needs its own history of handovers.
        if not (self._totals or self.scenario.radio.hysteresis_db):
            return
        reference = self.reference
        service, figures = self.service, self._figures
        if self.scenario.radio.hysteresis_db or not (
            np.array_equal(reference.tilt_deg, self.tilt_deg)
            and np.array_equal(reference.power_dbm, self.power_dbm)
        ):
            service = self._serve(reference.tilt_deg, reference.power_dbm, self._reference_server)
            figures = self._figures_of(service, counters.tally(service), reference.power_dbm)
        self._reference_server = service.server
        self.reference_service, self.reference_figures = service, figures
        if self._totals:
            self._totals[0].update(self._figures)
            self._totals[1].update(figures)
            self._scored += 1

    def _serve(self, tilt_deg: Floats | float, power_dbm: Floats | float, last: Ints) -> Service:
        radiated = self._radiated(tilt_deg, power_dbm)
        return self.downlink.serve(self.links, *radiated, last, self.population.weight)

    def _radiated(
        self, tilt_deg: Floats | float, power_dbm: Floats | float
    ) -> tuple[Floats, Floats]:
        return tilt_deg + self.tilt_error_deg, np.where(self.on_air, power_dbm, -np.inf)

    def _figures_of(
        self, service: Service, counted: counters.Tally, power_dbm: Floats | float
    ) -> dict[str, float]:
        power_dbm = np.where(self.on_air, power_dbm, -np.inf)
        return counters.figures(service, counted, self.network.neighbours, power_dbm, self.on_air)

    def _site_id(self, named: str) -> str:
        cells = self.network.cells
        if not named:
            centre_m = np.hypot(cells.x_m - cells.x_m.mean(), cells.y_m - cells.y_m.mean())
            return str(cells.site_id[centre_m.argmin()])
        if named not in cells.site_id:
            raise InputError(
                f"{self.scenario.source}: outages: there is no site {named!r}; "
                f"sites have names like {str(cells.site_id[0])!r}"
            )
        return named


def _same(first: Floats, second: Floats) -> Bools:
    return np.abs(first - second) <= SAME_WITHIN


def _uniform_or(value: float | None, default: Floats) -> Floats:
    return default if value is None else np.full(len(default), value)
