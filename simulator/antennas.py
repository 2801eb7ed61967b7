"""What the antennas of some cells do to the paths from their masts."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numba.extending import register_jitable

from simulator.arrays import column_gain_db, element_gain_dbi
from simulator.tables import Antenna
from son_core import antenna
from son_core.columns import Floats, Ints
from son_core.network import Cells, Pattern


class Antennas:
    def __init__(
        self, cells: Cells, mast: Ints, patterns: Sequence[Pattern], table: Antenna
    ) -> None:
        self._mast, self._table = mast, table
        self._azimuth_deg = single(cells.azimuth_deg[:, None])
        self._mech_tilt_deg = single(cells.mech_tilt_deg[:, None])
        self._peak_dbi = single(cells.antenna_gain_dbi[:, None])
        self._h_beamwidth_deg = single(cells.h_beamwidth_deg[:, None])
        self._v_beamwidth_deg = single(cells.v_beamwidth_deg[:, None])
        self._families = [
            (cells.antenna == name, family)
            for name in np.unique(cells.antenna)
            if (family := [pattern for pattern in patterns if pattern.name == name])
        ]
        self._plain = table.model == "sheet" and not (self._families or cells.mech_tilt_deg.any())

    def gain_db(
        self, bearing_deg: Floats, down_deg: Floats, loss_db: Floats, tilt_deg: Floats
    ) -> Floats:
        """[cell, user] gain of antenna and path together, from [mast, user] paths."""
        tilt_deg, mast = single(tilt_deg[:, None]), self._mast
        widths_deg = self._h_beamwidth_deg, self._v_beamwidth_deg
        if self._plain:
            gain_db = np.empty((len(mast), loss_db.shape[1]), loss_db.dtype)
            beams = self._azimuth_deg, tilt_deg, self._peak_dbi, *widths_deg
            _plain_gain_db(bearing_deg, down_deg, loss_db, mast, *beams, gain_db)
            return gain_db
        across_deg, below_deg = antenna.antenna_angles_deg(
            self._azimuth_deg, self._mech_tilt_deg, bearing_deg[mast], down_deg[mast]
        )
        if self._table.model == "column":
            column = self._table.elements, self._table.element_spacing
            gain_db = element_gain_dbi(across_deg, below_deg)
            return gain_db + column_gain_db(below_deg, tilt_deg, *column) - loss_db[mast]
        off_beam_deg = below_deg - tilt_deg
        gain_db = self._peak_dbi - antenna.parametric_loss_db(across_deg, off_beam_deg, *widths_deg)
        for rows, family in self._families:
            gain_db[rows] = antenna.pattern_gain_dbi(
                family, across_deg[rows], below_deg[rows], tilt_deg[rows]
            )
        return gain_db - loss_db[mast]


def single(values: Floats) -> Floats:
    """Single precision is good to 0.0001 dB, and twice as fast."""
    return values.astype(np.float32)  # type: ignore[return-value]


for _formula in antenna.horizontal_loss_db, antenna.parametric_loss_db:
    register_jitable(fastmath=True, error_model="numpy")(_formula)


@njit(cache=True, fastmath=True, error_model="numpy")
def _plain_gain_db(
    bearing_deg: Floats,
    down_deg: Floats,
    loss_db: Floats,
    mast: Ints,
    azimuth_deg: Floats,
    tilt_deg: Floats,
    peak_dbi: Floats,
    h_beamwidth_deg: Floats,
    v_beamwidth_deg: Floats,
    gain_db: Floats,
) -> None:
    """The parametric pattern without mechanical tilt, in one pass."""
    circle, caps_db = np.float32(360.0), (antenna.FRONT_TO_BACK_DB, antenna.SIDE_LOBE_DB)
    for cell in range(len(mast)):
        own, azimuth, tilt, peak = (
            mast[cell],
            azimuth_deg[cell, 0],
            tilt_deg[cell, 0],
            peak_dbi[cell, 0],
        )
        wide, tall = h_beamwidth_deg[cell, 0], v_beamwidth_deg[cell, 0]
        for user in range(gain_db.shape[1]):
            across = bearing_deg[own, user] - azimuth
            across -= circle * np.rint(across / circle)
            off_beam = down_deg[own, user] - tilt
            pattern_db = antenna.parametric_loss_db(across, off_beam, wide, tall, *caps_db)
            gain_db[cell, user] = peak - loss_db[own, user] - pattern_db
