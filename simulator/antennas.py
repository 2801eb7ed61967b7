"""What the antennas of some cells do to the paths from their masts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numba.extending import register_jitable

from simulator.arrays import column_gain_db, element_gain_dbi
from simulator.tables import Antenna
from son_core import antenna
from son_core.columns import Floats, Ints
from son_core.compiled import compiled
from son_core.network import Cells, Pattern

# From cells' true electrical tilts to [cell, user] gains, antenna and path together.
Gains = Callable[[Floats], Floats]


class Antennas:
    def __init__(
        self, cells: Cells, mast: Ints, patterns: Sequence[Pattern], table: Antenna
    ) -> None:
        self._mast, self._table = mast, table
        self._azimuth_deg = single(cells.azimuth_deg[:, None])
        self._mech_tilt_deg = single(cells.mech_tilt_deg[:, None])
        beams = cells.antenna_gain_dbi, cells.h_beamwidth_deg, cells.v_beamwidth_deg
        self._beams = single(np.column_stack(beams))
        self._families = [
            (cells.antenna == name, family)
            for name in np.unique(cells.antenna)
            if (family := [pattern for pattern in patterns if pattern.name == name])
        ]
        self._upright = not cells.mech_tilt_deg.any()

    def toward(self, bearing_deg: Floats, down_deg: Floats, loss_db: Floats) -> Gains:
        """From [mast, user] paths. What does not depend on the electrical tilt is done once."""
        mast, azimuth_deg = self._mast, self._azimuth_deg
        parametric = self._table.model == "sheet"
        if parametric and self._upright and not self._families:
            return partial(self._beam_gain_db, bearing_deg, down_deg, mast, azimuth_deg, loss_db)
        angles_deg = antenna.antenna_angles_deg(
            azimuth_deg, self._mech_tilt_deg, bearing_deg[mast], down_deg[mast]
        )
        return partial(
            self._sheet_gain_db if parametric else self._column_gain_db, *angles_deg, loss_db
        )

    def _sheet_gain_db(
        self, across_deg: Floats, below_deg: Floats, loss_db: Floats, tilt_deg: Floats
    ) -> Floats:
        own, ahead_deg = np.arange(len(tilt_deg)), np.zeros_like(self._azimuth_deg)
        gain_db = self._beam_gain_db(across_deg, below_deg, own, ahead_deg, loss_db, tilt_deg)
        for rows, family in self._families:
            angles_deg = across_deg[rows], below_deg[rows], tilt_deg[rows, None]
            gain_db[rows] = (
                antenna.pattern_gain_dbi(family, *angles_deg) - loss_db[self._mast[rows]]
            )
        return gain_db

    def _column_gain_db(
        self, across_deg: Floats, below_deg: Floats, loss_db: Floats, tilt_deg: Floats
    ) -> Floats:
        column = single(tilt_deg[:, None]), self._table.elements, self._table.element_spacing
        gain_db = element_gain_dbi(across_deg, below_deg) + column_gain_db(below_deg, *column)
        return gain_db - loss_db[self._mast]

    def _beam_gain_db(
        self,
        bearing_deg: Floats,
        down_deg: Floats,
        row: Ints,
        azimuth_deg: Floats,
        loss_db: Floats,
        tilt_deg: Floats,
    ) -> Floats:
        """The parametric pattern; `row` is each cell's in the angles."""
        gain_db = np.empty((len(row), loss_db.shape[1]), loss_db.dtype)
        paths = bearing_deg, down_deg, row, loss_db, self._mast
        _fill_beams(*paths, azimuth_deg, tilt_deg, self._beams, gain_db)
        return gain_db


def single(values: Floats) -> Floats:
    """Single precision is good to 0.0001 dB, and twice as fast."""
    return values.astype(np.float32)


for _formula in antenna.horizontal_loss_db, antenna.parametric_loss_db:
    register_jitable(fastmath=True, error_model="numpy")(_formula)


@compiled(fastmath=True, error_model="numpy")
def _fill_beams(
    bearing_deg: Floats,
    down_deg: Floats,
    row: Ints,
    loss_db: Floats,
    mast: Ints,
    azimuth_deg: Floats,
    tilt_deg: Floats,
    beams: Floats,
    gain_db: Floats,
) -> None:
    circle, caps_db = np.float32(360.0), (antenna.FRONT_TO_BACK_DB, antenna.SIDE_LOBE_DB)
    for cell in range(len(mast)):
        angles, path = row[cell], mast[cell]
        azimuth, tilt = azimuth_deg[cell, 0], np.float32(tilt_deg[cell])
        peak, wide, tall = beams[cell, 0], beams[cell, 1], beams[cell, 2]
        for user in range(gain_db.shape[1]):
            across = bearing_deg[angles, user] - azimuth
            across -= circle * np.rint(across / circle)
            off_beam = down_deg[angles, user] - tilt
            pattern_db = antenna.parametric_loss_db(across, off_beam, wide, tall, *caps_db)
            gain_db[cell, user] = peak - loss_db[path, user] - pattern_db
