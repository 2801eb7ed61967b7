"""Who is in the network each round, and where. Nothing here depends on the cells' settings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simulator.ground import Ground, Places
from simulator.propagation import MAX_DEPTH_M, wall_loss_db
from simulator.scenario import Scenario
from simulator.tables import Crowds
from simulator.traffic import SiteTraffic, network_activity
from son_core.columns import Bools, Columns, Floats, Ints
from son_core.errors import InputError
from son_core.geometry import USER_HEIGHT_M

MAX_USERS = 2_000_000
FLOOR_M = 3.0
# The share of commuters at their evening place, by hour of the day.
COMMUTE_HOURS, COMMUTE_SHARES = (5.0, 8.0, 16.0, 19.0), (1.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Users(Columns):
    x_m: Floats
    y_m: Floats
    height_m: Floats
    carrier: Ints  # counts the network's frequencies, from the lowest
    indoor: Bools
    depth_m: Floats  # behind the outer wall; 0 outdoors
    wall_loss_db: Floats

    @classmethod
    def outdoors(cls, x_m: Floats, y_m: Floats, carrier: int = 0) -> Self:
        nothing = np.zeros(len(x_m))
        height_m, carriers = nothing + USER_HEIGHT_M, np.full(len(x_m), carrier)
        return cls(x_m, y_m, height_m, carriers, nothing > 0, nothing, nothing)


@dataclass(frozen=True)
class _Crowd:
    table: Crowds
    centre: complex
    evening: bool  # the evening place of a crowd that commutes

    def share(self, round_: int, rounds: int, hour: float) -> float:
        if not self.table.holds(round_, rounds):
            return 0.0
        if not self.table.commute:
            return 1.0
        away = float(np.interp(hour, COMMUTE_HOURS, COMMUTE_SHARES))
        return away if self.evening else 1.0 - away


class _Pool:
    """Fixed users to draw from, in groups that share a crowd (0 for none) and a nearest site."""

    def __init__(self, users: Users, crowd: Ints, site: Ints, weight: float) -> None:
        order = np.lexsort([site, crowd])
        self._users, self._weight = users.take(order), weight
        group = (crowd * (site.max() + 1) + site)[order]
        _, self._first, self._size = np.unique(group, return_index=True, return_counts=True)
        self.crowd, self.site = crowd[order][self._first], site[order][self._first]

    def draw(self, count: int, activity: Floats, rng: np.random.Generator) -> tuple[Users, float]:
        """Users by each group's activity, and how many active ones they stand for together."""
        active = self._size * activity * self._weight
        drawn = rng.multinomial(count, active / active.sum())
        place = (rng.random(count) * self._size.repeat(drawn)).astype(np.int64)
        return self._users.take(self._first.repeat(drawn) + place), float(active.sum())


class Population:
    """Users spread over the cells, plus crowds. They walk, or are drawn anew each round."""

    users: Users
    identity: Ints  # rises; the same number is the same person in every round
    weight = 1.0  # how many active users each one stands for

    def __init__(
        self,
        scenario: Scenario,
        ground: Ground,
        rounds: int,
        rng: np.random.Generator,
        traffic_rng: np.random.Generator,
    ) -> None:
        self._scenario, self._ground, self._rounds, self._rng = scenario, ground, rounds, rng
        table = scenario.users
        self._frequencies_mhz = np.unique(ground.cells.frequency_mhz)
        per_cell = rng.integers(*table.per_cell, len(ground.cells), endpoint=True)
        self._per_cell = np.rint(per_cell * table.scale).astype(np.int64)
        self._crowds = self._place_crowds()
        self._sizes = np.array([crowd.table.users for crowd in self._crowds], dtype=np.int64)
        if not self._per_cell.any():
            raise InputError(f"{scenario.source}: users: per_cell × scale leaves no users")
        if (total := self._per_cell.sum() + self._sizes.sum()) > MAX_USERS:
            raise InputError(f"{scenario.source}: {total:,} users; the limit is {MAX_USERS:,}")
        self._present = np.full(1, -1)
        self._everyone = self._draw(np.arange(len(per_cell)).repeat(self._per_cell), self._sizes)
        self._home = self._everyone.x_m + 1j * self._everyone.y_m
        self._leash_m2 = np.minimum(ground.room_m(self._home), table.roam_m) ** 2
        self._drift = self._step = np.zeros_like(self._home)
        self._drawn = 0
        self._site_traffic = SiteTraffic(scenario.traffic, ground.site_count, traffic_rng)
        self._pool = self._fill_pool() if table.pool else None

    def advance(self, round_: int, time_s: float) -> bool:
        """Go to the next round. True if its users are not those of the last one."""
        scenario, hour = self._scenario, time_s / 3600.0 % 24.0
        self.weight = self._activity(round_, time_s)
        present = self._sizes
        if self._crowds:
            shares = [crowd.share(round_, self._rounds, hour) for crowd in self._crowds]
            present = np.rint(self._sizes * shares).astype(np.int64)
        if scenario.users.redrawn:
            self._redraw(present, time_s)
            return True
        changed = round_ == 0 or present.tobytes() != self._present.tobytes()
        if changed:
            self._present = present
            starts = self._per_cell.sum() + self._sizes.cumsum() - self._sizes
            crowds = map(np.arange, starts, starts + present)
            self.identity = np.concatenate([np.arange(self._per_cell.sum()), *crowds])
            self.users = self._everyone.take(self.identity)
        if round_:
            self._walk(round_ - 1)
        places = (self._home + self._drift)[self.identity]
        self.users = replace(self.users, x_m=places.real.copy(), y_m=places.imag.copy())
        return changed

    def _activity(self, round_: int, time_s: float) -> float:
        activity = network_activity(self._scenario.traffic, time_s)
        for surge in self._scenario.surges:
            activity *= surge.factor if surge.holds(round_, self._rounds) else 1.0
        return activity

    def _walk(self, step: int) -> None:
        """A random walk that turns back at the end of each user's leash."""
        table, round_s = self._scenario.users, self._scenario.round_s
        if step % max(round(table.turn_s / round_s), 1) == 0:
            heading = self._rng.uniform(0.0, 2 * np.pi, len(self._home))
            self._step = table.speed_kmh / 3.6 * round_s * np.exp(1j * heading)
        ahead = self._drift + self._step
        stopped = np.flatnonzero(ahead.real**2 + ahead.imag**2 > self._leash_m2)
        ahead[stopped] = self._drift[stopped]
        self._step[stopped] *= -1
        self._drift = ahead

    def _redraw(self, present: Ints, time_s: float) -> None:
        count = self._scenario.users.redrawn
        if self._pool:
            # Users spread over the cells are always there. Crowds come and go.
            there = np.append(1.0, present / np.maximum(self._sizes, 1))
            activity = there[self._pool.crowd] * self._site_traffic.at(time_s)[self._pool.site]
            self.users, active = self._pool.draw(count, activity, self._rng)
        else:
            self.users, _ = self._draw_anew(count, present)
            active = self._per_cell.sum() + present.sum()
        self.identity = self._drawn + np.arange(count)
        self._drawn += count
        self.weight *= float(active / count)

    def _draw_anew(self, count: int, crowd_sizes: Ints) -> tuple[Users, Ints]:
        """So many users, and how many of them, at the end of the table, are in each crowd."""
        sizes, cells = np.concatenate([self._per_cell, crowd_sizes]), len(self._per_cell)
        drawn = self._rng.multinomial(count, sizes / sizes.sum())
        return self._draw(np.arange(cells).repeat(drawn[:cells]), drawn[cells:]), drawn[cells:]

    def _fill_pool(self) -> _Pool:
        count = self._scenario.users.pool
        users, in_crowds = self._draw_anew(count, self._sizes)
        crowd = np.arange(len(in_crowds) + 1).repeat([count - in_crowds.sum(), *in_crowds])
        site = self._ground.nearest_site(users.x_m + 1j * users.y_m)
        return _Pool(users, crowd, site, (self._per_cell.sum() + self._sizes.sum()) / count)

    def _place_crowds(self) -> list[_Crowd]:
        tables = [table for table in self._scenario.crowds for _ in range(table.count)]
        middles, rng = np.unique(self._ground.middles().round(6)), self._rng
        crowds = []
        for evening in False, True:
            # Different sectors, for as long as there are enough.
            chosen = np.resize(rng.permutation(middles), len(tables))
            offsets = _gaussian(len(tables), rng)
            for table, middle, offset in zip(tables, chosen, offsets, strict=True):
                centre = middle + table.offset_m * offset
                if table.at_m and not evening:
                    centre = complex(*table.at_m)
                if table.commute or not evening:
                    crowds.append(_Crowd(table, centre, evening))
        return crowds

    def _draw(self, cell: Ints, crowd_sizes: Ints) -> Users:
        ground, rng = self._ground, self._rng
        centres = np.array([crowd.centre for crowd in self._crowds]).repeat(crowd_sizes)
        sigma_m = np.array([crowd.table.sigma_m for crowd in self._crowds]).repeat(crowd_sizes)
        try:
            spread = ground.scatter(cell, rng)
            gathered = ground.settle(
                lambda rows: centres[rows] + sigma_m[rows] * _gaussian(len(rows), rng), len(centres)
            )
        except InputError as error:
            raise InputError(f"{self._scenario.source}: {error}") from None
        carrier = np.concatenate([ground.carrier[cell], ground.carrier_near(gathered, rng)])
        return self._house(np.concatenate([spread, gathered]), carrier)

    def _house(self, places: Places, carrier: Ints) -> Users:
        """Put some users indoors, on floors as in TR 36.873 table 6-1."""
        table, propagation = self._scenario.users, self._scenario.propagation
        rng, count = self._rng, len(places)
        indoor = rng.random(count) < table.indoor_share
        floor = rng.integers(rng.integers(4, 9, count)) * (indoor & table.upper_floors)
        depths_m = rng.uniform(0.0, MAX_DEPTH_M, (2, count))
        depth_m = depths_m[0] if propagation.walls == "flat" else depths_m.min(axis=0)
        return Users(
            places.real.copy(),
            places.imag.copy(),
            USER_HEIGHT_M + FLOOR_M * floor,
            carrier,
            indoor,
            depth_m * indoor,
            wall_loss_db(propagation, self._frequencies_mhz[carrier], rng) * indoor,
        )


def _gaussian(count: int, rng: np.random.Generator) -> Places:
    east, north = rng.standard_normal((2, count))
    return np.asarray(east + 1j * north)
