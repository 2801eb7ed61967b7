"""How the signal at a place changes with a cell's tilt.

Only differences of this loss are ever used, so path loss, shadowing and the horizontal pattern
cancel. Each cell has a row of corrections, learned in `calibration`; zeros describe the sheet.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nms_central.planner.compiled import compiled
from son_core import antenna
from son_core.columns import Columns, Floats, Ints
from son_core.geometry import USER_HEIGHT_M, bearing_deg, nearest_image_m
from son_core.network import Network

OFFSET = 0  # degrees by which the beam lies lower than the sheet says
SHARPNESS = 1  # log of the sheet's beamwidth over the real one
SHRINK = 2  # rays that bend over roofs leave the antenna flatter than the straight line
FLOOR = 3  # dB added to the depth at which side lobes and scatter take over
BACK = 4  # dB added to the front-to-back ratio, beyond which tilt changes nothing
LEAN, LEAN_KNOTS = 5, 5  # dB a degree of tilt, at 0°, 3°, 9°, 21° and 45° below the antenna
RIPPLE, RIPPLE_KNOTS = 10, 13  # nulls and lobes: dB at every half beamwidth from the peak
CORRECTIONS = RIPPLE + RIPPLE_KNOTS

POSITION_ERROR_M = 20.0
MEASURED_FLOOR_DB = 24.0  # scatter fills a measured pattern's deeper nulls
CUT_SPAN, CUT_STEPS = 8, 16  # beamwidths either side of the peak, and samples in each


@dataclass(frozen=True, eq=False)
class Links(Columns):
    """Directions from cells to places."""

    cell: Ints
    below_deg: Floats  # in the antenna's own frame
    side_db: Floats  # horizontal loss
    blur_deg: Floats  # how far a position error moves `below_deg`


@dataclass(frozen=True, eq=False)
class Beams:
    network: Network
    cuts_db: Floats  # [cut, angle]: vertical cuts around their peaks; the first is the parabola
    cut: Ints  # each cell's
    corrections: Floats  # [cell, CORRECTIONS]

    @classmethod
    def of(cls, network: Network, corrections: Floats) -> Self:
        cells = network.cells
        off_beam = np.linspace(-CUT_SPAN, CUT_SPAN, 2 * CUT_SPAN * CUT_STEPS + 1)
        cuts_db = [12.0 * off_beam**2]
        cut, miss_deg = np.zeros(len(cells), dtype=np.int64), np.full(len(cells), np.inf)
        for pattern in network.patterns:
            gap_deg = np.abs(cells.tilt_deg - pattern.tilt_deg)
            nearer = (cells.antenna == pattern.name) & (gap_deg < miss_deg)
            if nearer.any():
                cut[nearer], miss_deg[nearer] = len(cuts_db), gap_deg[nearer]
                angle_deg = pattern.tilt_deg + off_beam * cells.v_beamwidth_deg[nearer][0]
                loss_db = antenna.cut_loss_db(pattern.vertical_db, angle_deg.clip(-90.0, 90.0))
                cuts_db.append(loss_db - loss_db.min())
        return cls(network, np.array(cuts_db), cut, corrections)

    def links(self, cell: Ints, x_m: Floats, y_m: Floats) -> Links:
        """A place without a position gets NaN, and its signal is taken not to follow the tilt."""
        cells = self.network.cells
        east_m, north_m = offsets_m(self.network, cell, x_m, y_m)
        # A reported position is never exact, so nobody is taken to stand right under the mast.
        range_m = np.sqrt(east_m**2 + north_m**2 + POSITION_ERROR_M**2 / 4)
        drop_m = cells.height_m[cell] - USER_HEIGHT_M
        across_deg, below_deg = antenna.antenna_angles_deg(
            cells.azimuth_deg[cell],
            cells.mech_tilt_deg[cell],
            bearing_deg(east_m, north_m),
            np.degrees(np.arctan2(drop_m, range_m)),
        )
        side_db = antenna.horizontal_loss_db(across_deg, cells.h_beamwidth_deg[cell])
        blur_deg = np.degrees(POSITION_ERROR_M * np.abs(drop_m) / (range_m**2 + drop_m**2))
        return Links(cell, below_deg, np.minimum(side_db, antenna.FRONT_TO_BACK_DB), blur_deg)

    def loss_db(self, links: Links, tilt_deg: Floats) -> Floats:
        """Each link's loss at its own tilt, up to a constant for the link."""
        return self.curves_db(links, tilt_deg, 1)[:, 0].astype(np.float64)

    def curves_db(self, links: Links, first_deg: Floats, count: int) -> NDArray[np.float32]:
        """[link, count]: the loss at tilts 1° apart, from each link's first."""
        width_deg = self.network.cells.v_beamwidth_deg
        geometry = (links.cell, links.below_deg, links.side_db, links.blur_deg)
        return _curves_db(
            *geometry, first_deg, count, self.cuts_db, self.cut, width_deg, self.corrections
        )


def offsets_m(network: Network, cell: Ints, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
    """(east, north) from cells to places."""
    cells = network.cells
    return nearest_image_m(x_m - cells.x_m[cell], y_m - cells.y_m[cell], network.wrap_m)


@compiled
def _curves_db(
    cell: Ints,
    below_deg: Floats,
    side_db: Floats,
    blur_deg: Floats,
    first_deg: Floats,
    count: int,
    cuts_db: Floats,
    cut: Ints,
    width_deg: Floats,
    corrections: Floats,
) -> NDArray[np.float32]:
    curves_db = np.zeros((len(cell), count), dtype=np.float32)
    per_deg = np.exp(corrections[:, SHARPNESS]) / width_deg
    for link in range(len(cell)):
        if np.isnan(below_deg[link]):
            continue
        own = cell[link]
        floor_db = MEASURED_FLOOR_DB if cut[own] else antenna.SIDE_LOBE_DB
        floor_db += corrections[own, FLOOR]
        back_db = antenna.FRONT_TO_BACK_DB + corrections[own, BACK] - side_db[link]
        floor_db = _soft_min(floor_db, back_db, 2.0)
        # Where a position error matters, the corner between beam and floor is seen rounded.
        rounding_db = 2.0 + 15.0 * blur_deg[link] * per_deg[own]
        band = np.log2(1.0 + max(below_deg[link], 0.0) / 3.0)
        lean_db = _between(corrections, own, LEAN + min(band, LEAN_KNOTS - 1.001))
        aim_deg = below_deg[link] * (1.0 - corrections[own, SHRINK]) - corrections[own, OFFSET]
        exposed = min(max(floor_db / 10.0, 0.0), 1.0)  # behind the antenna, less of it shows
        for step in range(count):
            tilt_deg = first_deg[link] + step
            off_beam = (aim_deg - tilt_deg) * per_deg[own]
            at = (min(max(off_beam, -CUT_SPAN), CUT_SPAN - 0.001) + CUT_SPAN) * CUT_STEPS
            loss_db = _soft_min(_between(cuts_db, cut[own], at), floor_db, rounding_db)
            at = min(max(2.0 * off_beam + RIPPLE_KNOTS // 2, 0.0), RIPPLE_KNOTS - 1.001)
            detail_db = _between(corrections, own, RIPPLE + at) + lean_db * tilt_deg
            curves_db[link, step] = loss_db + exposed * detail_db
    return curves_db


@compiled
def _soft_min(first: float, second: float, rounding: float) -> float:
    overlap = max(2.0 * rounding - abs(first - second), 0.0)
    return min(first, second) - overlap * overlap / (8.0 * rounding)


@compiled
def _between(table: Floats, row: int, at: float) -> float:
    left = int(at)
    value: float = table[row, left] + (at - left) * (table[row, left + 1] - table[row, left])
    return value
