"""The gain from cells to users, in single precision and in blocks that fit the CPU's cache."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from simulator import propagation
from simulator.antennas import Antennas, Gains, single
from simulator.scenario import Scenario
from simulator.shadowing import Shadowing
from simulator.users import Users
from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.geometry import nearest_image_m
from son_core.network import Network

NEAREST_SITES = 19  # every user hears at least these
BLOCK_SITES = 61  # and shares its block with users who hear the same ones
BLOCK_LINKS = 100_000
MAX_LINKS = 400_000_000
MIN_DISTANCE_M = 10.0  # where the path-loss laws begin
DEGREES = 180.0 / np.pi


@dataclass(frozen=True, eq=False)
class Links:
    """Some users of one carrier, and the cells that they hear, at one moment."""

    user: Ints
    cell: Ints
    gain_db: Gains


Tracker = Callable[[Users], Links]


class Channel:
    """Propagation by a scenario's formulas, or by its gain maps."""

    def __init__(self, scenario: Scenario, network: Network, rng: np.random.Generator) -> None:
        self.scenario, self.network = scenario, network
        cells, table = network.cells, scenario.propagation
        _, first, self.site = np.unique(cells.site_id, return_index=True, return_inverse=True)
        self._sites_m = np.column_stack([cells.x_m, cells.y_m])[first]
        correlation = table.site_correlation
        if correlation is None:
            correlation = 0.0 if table.model == "uma" else propagation.MACRO_SITE_CORRELATION
        self.shadowing = Shadowing(len(first), table.decorrelation_m, correlation, rng)

    def track(self, users: Users) -> list[Tracker]:
        """Functions that give these users' links, wherever they have walked to since."""
        frequency_mhz = self.network.cells.frequency_mhz
        if self.scenario.gain_maps:
            self._check_size(len(users) * len(frequency_mhz))
            return [self._mapped]
        blocks = [
            block
            for carrier, own_mhz in enumerate(np.unique(frequency_mhz))
            for block in self._blocks(
                users, np.flatnonzero(users.carrier == carrier), frequency_mhz == own_mhz
            )
        ]
        self._check_size(sum(len(user) * len(cell) for user, cell in blocks))
        return [_Block(self, users, user, cell).links for user, cell in blocks]

    def _check_size(self, links: int) -> None:
        if links > MAX_LINKS:
            raise InputError(
                f"{self.scenario.source}: its users hear cells over {links:,} links; "
                f"the limit is {MAX_LINKS:,}. Lower users.per_cell"
            )

    def _mapped(self, users: Users) -> Links:
        maps = self.scenario.gain_maps
        assert maps
        _, pixel = maps.nearest_pixel(users.x_m, users.y_m)
        cell = np.arange(len(self.network.cells))
        return Links(np.arange(len(users)), cell, partial(maps.gain_db, pixel=pixel))

    def _blocks(self, users: Users, user: Ints, on_carrier: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Halve a carrier's users by position until each part hears few enough sites."""
        cell = np.flatnonzero(on_carrier)
        sites, site = np.unique(self.site[cell], return_inverse=True)
        places_m = np.column_stack([users.x_m[user], users.y_m[user]])
        if len(sites) <= BLOCK_SITES or len(self.network.wrap_m) > 1:
            parts = np.array_split(user, len(user) * len(cell) // BLOCK_LINKS + 1)
            yield from ((part, cell) for part in parts if len(part))
            return
        tree = KDTree(self._sites_m[sites])
        nearest = np.asarray(tree.query(places_m, k=NEAREST_SITES)[1], dtype=np.int32)
        pending = [np.arange(len(user))] if len(user) else []
        while pending:
            rows = pending.pop()
            heard = np.bincount(nearest[rows].ravel(), minlength=len(sites)) > 0
            if heard.sum() > BLOCK_SITES or len(rows) * 3 * BLOCK_SITES > 2 * BLOCK_LINKS:
                along_m = places_m[rows, np.ptp(places_m[rows], axis=0).argmax()]
                pending += np.array_split(rows[along_m.argsort(kind="stable")], 2)
                continue
            around = np.asarray(tree.query(places_m[rows].mean(axis=0), k=BLOCK_SITES)[1])
            heard[around[~heard[around]][: BLOCK_SITES - heard.sum()]] = True
            yield user[rows], cell[heard[site]]


class _Block:
    """What stays the same while a block's users walk. A mast is a site's antennas at one point."""

    def __init__(self, channel: Channel, users: Users, user: Ints, cell: Ints) -> None:
        self._channel, self._user, self._cell = channel, user, cell
        network, own = channel.network, users.take(user)
        cells = network.cells.take(cell)
        masts = np.column_stack([channel.site[cell], cells.x_m, cells.y_m, cells.height_m])
        masts, mast = np.unique(masts, axis=0, return_inverse=True)
        self._site = masts[:, 0].astype(np.int64)
        self._start_m = own.x_m, own.y_m
        east_m, north_m = own.x_m - masts[:, 1:2], own.y_m - masts[:, 2:3]
        self._offset_m = nearest_image_m(single(east_m), single(north_m), single(network.wrap_m))
        self._mast_m = single(masts[:, 3:])
        level = (own.height_m == own.height_m[0]).all()
        self._user_m = single(own.height_m[:1] if level else own.height_m)
        self._indoor, self._depth_m = own.indoor, single(own.depth_m)
        self._building_db = single(own.wall_loss_db)
        if channel.scenario.propagation.model == "uma":
            self._building_db += propagation.INDOOR_DB_PER_M * self._depth_m
        self._frequency_mhz = float(cells.frequency_mhz[0])
        self._antennas = Antennas(cells, mast, network.patterns, channel.scenario.antenna)

    def links(self, users: Users) -> Links:
        x_m, y_m = users.x_m[self._user], users.y_m[self._user]
        east_m = self._offset_m[0] + single(x_m - self._start_m[0])  # [mast, user]
        north_m = self._offset_m[1] + single(y_m - self._start_m[1])
        ground_m = np.sqrt(east_m * east_m + north_m * north_m)
        bearing_deg = np.arctan2(east_m, north_m) * DEGREES
        down_deg = np.arctan2(self._mast_m - self._user_m, ground_m) * DEGREES
        loss_db = self._loss_db(np.maximum(ground_m, MIN_DISTANCE_M), x_m, y_m)
        return Links(self._user, self._cell, self._antennas.toward(bearing_deg, down_deg, loss_db))

    def _loss_db(self, ground_m: Floats, x_m: Floats, y_m: Floats) -> Floats:
        table, shadowing = self._channel.scenario.propagation, self._channel.shadowing
        link = ground_m, self._frequency_mhz, self._mast_m, self._user_m
        spread_db: Floats | float = propagation.MACRO_SHADOWING_DB
        if table.model == "tr36814":
            loss_db = propagation.tr36814_loss_db(ground_m, self._frequency_mhz)
        elif table.model == "hata":
            loss_db = propagation.hata_loss_db(*link, table.metropolitan)
        else:
            chance = propagation.uma_los_probability(ground_m - self._depth_m, self._user_m)
            clear = shadowing.uniform(self._site, x_m, y_m) < chance
            loss_db = np.where(clear, *propagation.uma_loss_db(*link))
            spread_db = propagation.uma_shadowing_db(clear, self._indoor)
        if table.shadowing_db is not None:
            spread_db = table.shadowing_db
        loss_db += spread_db * shadowing.normal(self._site, x_m, y_m)
        loss_db += self._building_db
        return loss_db
