"""Where users may stand. Places are complex numbers: metres east + 1j × metres north."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from simulator.gain_maps import GainMaps
from son_core.columns import Bools, Floats, Ints
from son_core.errors import InputError
from son_core.neighbours import site_spacing_m
from son_core.network import Cells

Places = NDArray[np.complex128]

REACH_M = (100.0, 5000.0)  # room for users, and the furthest that UMa is valid
MAX_DRAWS = 2000
NEARBY_CELLS = 6


class Ground(ABC):
    def __init__(self, cells: Cells, wrap_m: Floats, min_distance_m: float) -> None:
        self.cells = cells
        self.min_distance_m = min_distance_m
        self.carrier = np.unique(cells.frequency_mhz, return_inverse=True)[1]
        sites = np.unique(cells.x_m + 1j * cells.y_m)
        self.site_count = len(sites)
        self._sites = KDTree((wrap_m[:, None] + _pairs(sites)).reshape(-1, 2))
        self._cells = KDTree(np.column_stack([cells.x_m, cells.y_m]))

    @abstractmethod
    def middles(self) -> Places:
        """The middle of each cell's sector."""

    @abstractmethod
    def scatter(self, cell: Ints, rng: np.random.Generator) -> Places:
        """A place for a user of each of these cells."""

    def room_m(self, places: Places) -> Floats:
        """How far one may walk from each place; negative where nobody may stand."""
        return np.asarray(self._sites.query(_pairs(places))[0] - self.min_distance_m)

    def nearest_site(self, places: Places) -> Ints:
        """Numbers below `site_count`."""
        return np.asarray(self._sites.query(_pairs(places))[1] % self.site_count)

    def carrier_near(self, places: Places, rng: np.random.Generator) -> Ints:
        """For each place, the carrier of one of the cells nearest to it."""
        nearby = min(NEARBY_CELLS, len(self.cells))
        _, cell = self._cells.query(_pairs(places), k=range(1, nearby + 1))
        chosen = np.asarray(cell)[np.arange(len(places)), rng.integers(nearby, size=len(places))]
        return np.asarray(self.carrier[chosen])

    def settle(
        self,
        draw: Callable[[Ints], Places],
        count: int,
        keep: Callable[[Ints, Places], Bools | bool] = lambda rows, places: True,
    ) -> Places:
        """Draw places for rows 0 to `count`, again and again until each is allowed and kept."""
        places = np.empty(count, dtype=complex)
        rows = np.arange(count)
        for _ in range(MAX_DRAWS):
            places[rows] = drawn = draw(rows)
            rows = rows[~((self.room_m(drawn) >= 0) & keep(rows, drawn))]
            if not len(rows):
                return places
        raise InputError(
            "users: no room for them; check min_distance_m, and that crowds lie on the ground"
        )


class Hexagons(Ground):
    """Each sector of a grid covers a hexagon with a corner at its site."""

    def __init__(
        self, cells: Cells, plan: Cells, wrap_m: Floats, spacing_m: float, min_distance_m: float
    ) -> None:
        super().__init__(cells, wrap_m, min_distance_m)
        self._spokes = spacing_m / 3 * _heading(plan.azimuth_deg)
        self._middles = plan.x_m + 1j * plan.y_m + self._spokes

    def middles(self) -> Places:
        return self._middles

    def scatter(self, cell: Ints, rng: np.random.Generator) -> Places:
        thirds = np.exp(2j * np.pi / 3 * np.arange(3))

        def draw(rows: Ints) -> Places:
            # A hexagon is three rhombi.
            along, across = rng.random((2, len(rows)))
            inside = (along + across * thirds[1]) * thirds[rng.integers(3, size=len(rows))]
            return np.asarray(self._middles[cell[rows]] + self._spokes[cell[rows]] * inside)

        return self.settle(draw, len(cell))


class Discs(Ground):
    """A carrier's users spread evenly over the ground within reach of a site that has it."""

    def __init__(self, cells: Cells, reach_m: float, min_distance_m: float) -> None:
        super().__init__(cells, np.zeros((1, 2)), min_distance_m)
        self.reach_m = reach_m

    def middles(self) -> Places:
        cells = self.cells
        ahead_m = np.minimum(site_spacing_m(cells, np.zeros((1, 2))), self.reach_m) / 3
        return np.asarray(cells.x_m + 1j * cells.y_m + ahead_m * _heading(cells.azimuth_deg))

    def scatter(self, cell: Ints, rng: np.random.Generator) -> Places:
        places = np.empty(len(cell), dtype=complex)
        sites = self.cells.x_m + 1j * self.cells.y_m
        for carrier in np.unique(self.carrier[cell]):
            own = self.carrier[cell] == carrier
            places[own] = self._spread(np.unique(sites[self.carrier == carrier]), own.sum(), rng)
        return places

    def _spread(self, sites: Places, count: int, rng: np.random.Generator) -> Places:
        # Draw from the squares that any disc touches, so that overlaps get no extra users.
        side_m = self.reach_m
        around = np.add.outer(np.arange(-1, 2), 1j * np.arange(-1, 2)).ravel()
        squares = np.unique(np.add.outer((sites / side_m).round(), around))
        tree = KDTree(_pairs(sites))

        def draw(rows: Ints) -> Places:
            east, north = rng.random((2, len(rows))) - 0.5
            return np.asarray((rng.choice(squares, len(rows)) + east + 1j * north) * side_m)

        return self.settle(
            draw, count, lambda _, places: np.asarray(tree.query(_pairs(places))[0] <= side_m)
        )


class Pixels(Ground):
    """Users spread evenly over the pixels of gain maps."""

    def __init__(self, cells: Cells, maps: GainMaps) -> None:
        super().__init__(cells, np.zeros((1, 2)), 0.0)
        self._maps = maps
        self._pixels = maps.pixels_m[:, 0] + 1j * maps.pixels_m[:, 1]

    def middles(self) -> Places:
        middles = Discs(self.cells, typical_reach_m(self.cells), 0.0).middles()
        return np.asarray(self._pixels[self._maps.nearest_pixel(middles.real, middles.imag)[1]])

    def scatter(self, cell: Ints, rng: np.random.Generator) -> Places:
        return np.asarray(rng.choice(self._pixels, len(cell)))

    def room_m(self, places: Places) -> Floats:
        # A walker who steps off the map takes the nearest pixel's gain.
        distance_m, _ = self._maps.nearest_pixel(places.real, places.imag)
        return np.where(distance_m <= self._maps.pixel_size_m / 2, np.inf, -1.0)


def typical_reach_m(cells: Cells) -> float:
    """The median site spacing, within `REACH_M`."""
    first = np.unique(cells.site_id, return_index=True)[1]
    return float(np.clip(np.median(site_spacing_m(cells, np.zeros((1, 2)))[first]), *REACH_M))


def _heading(bearing_deg: Floats) -> Places:
    return np.asarray(1j * np.exp(-1j * np.radians(bearing_deg)))


def _pairs(places: Places) -> Floats:
    return np.column_stack([places.real, places.imag])
