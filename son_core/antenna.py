"""Antenna gain towards a place. All arrays broadcast against each other."""

from collections.abc import Sequence

import numpy as np

from son_core.columns import Floats, Ints
from son_core.network import Cells, Pattern

FRONT_TO_BACK_DB = 25.0  # the RL-FNN paper's A_m
SIDE_LOBE_DB = 20.0  # its SLA_v
OMNI_DEG = 360.0  # the horizontal beamwidth of an omnidirectional antenna


def antenna_angles_deg(
    azimuth_deg: Floats, mech_tilt_deg: Floats, bearing_deg: Floats, down_deg: Floats
) -> tuple[Floats, Floats]:
    """Turn a compass bearing and an angle below the horizon into the antenna's own frame.

    Returns (across, below): clockwise from boresight within ±180°, and below the antenna's own
    horizon within ±90°. Neither depends on the electrical tilt. Mechanical tilt is a rotation,
    so it lowers the beam ahead, leaves it level at the sides and raises it behind.
    """
    turn, down = np.radians(bearing_deg - azimuth_deg), np.radians(down_deg)
    cos_tilt, sin_tilt = np.cos(np.radians(mech_tilt_deg)), np.sin(np.radians(mech_tilt_deg))
    level, drop = np.cos(down), np.sin(down)
    ahead, right = level * np.cos(turn), level * np.sin(turn)
    across = np.arctan2(right, ahead * cos_tilt + drop * sin_tilt)
    below = np.arcsin(np.clip(drop * cos_tilt - ahead * sin_tilt, -1.0, 1.0))
    return np.degrees(across), np.degrees(below)


def horizontal_loss_db(across_deg: Floats, h_beamwidth_deg: Floats | float) -> Floats:
    """The parametric pattern's horizontal parabola, before any cap; 0 for an omni."""
    # Plain arithmetic, here and below, because the simulator compiles it for single numbers.
    return 12.0 * (across_deg / h_beamwidth_deg) ** 2 * (h_beamwidth_deg < OMNI_DEG)


def parametric_loss_db(
    across_deg: Floats,
    off_beam_deg: Floats,
    h_beamwidth_deg: Floats | float,
    v_beamwidth_deg: Floats | float,
    front_to_back_db: float = FRONT_TO_BACK_DB,
    side_lobe_db: float = SIDE_LOBE_DB,
) -> Floats:
    """Loss from the peak (RL-FNN paper, eq. 2–4). `off_beam_deg` is `below` less the tilt."""
    vertical_db = np.minimum(12.0 * (off_beam_deg / v_beamwidth_deg) ** 2, side_lobe_db)
    return np.minimum(
        horizontal_loss_db(across_deg, h_beamwidth_deg) + vertical_db, front_to_back_db
    )


def cut_loss_db(cut_db: Floats, angle_deg: Floats) -> Floats:
    """Interpolate one of a `Pattern`'s cuts."""
    samples_deg = np.linspace(0.0, 360.0, len(cut_db) + 1)
    return np.asarray(np.interp(angle_deg % 360.0, samples_deg, np.append(cut_db, cut_db[0])))


def pattern_gain_dbi(
    family: Sequence[Pattern], across_deg: Floats, below_deg: Floats, tilt_deg: Floats
) -> Floats:
    """Gain of the family's member nearest in tilt, shifted by the tilt that remains.

    Electrical tilt lowers the beam all round, so the front half of the vertical cut serves every
    bearing. The two cuts are summed, down to the deepest loss that either of them shows.
    """
    across_deg, below_deg, tilt_deg = np.broadcast_arrays(across_deg, below_deg, tilt_deg)
    tilts_deg = np.array([pattern.tilt_deg for pattern in family])
    order = tilts_deg.argsort()
    halfway_deg = (tilts_deg[order][1:] + tilts_deg[order][:-1]) / 2
    member = order[halfway_deg.searchsorted(tilt_deg)]
    gain = np.empty(member.shape)
    for index in np.unique(member):
        pattern, link = family[index], member == index
        horizontal_db, vertical_db = pattern.horizontal_db, pattern.vertical_db
        # Cuts that miss the peak both hold the loss where they cross: count it once.
        shared_db = min(horizontal_db[0], horizontal_db.min() + vertical_db.min())
        loss_db = cut_loss_db(horizontal_db, across_deg[link]) - shared_db
        loss_db += cut_loss_db(vertical_db, below_deg[link] - tilt_deg[link] + pattern.tilt_deg)
        deepest_db = max(horizontal_db.max(), vertical_db.max())
        gain[link] = pattern.gain_dbi - np.minimum(loss_db, deepest_db)
    return gain


def gain_dbi(
    cells: Cells,
    patterns: Sequence[Pattern],
    cell: Ints,
    bearing_deg: Floats,
    down_deg: Floats,
    tilt_deg: Floats,
    front_to_back_db: float = FRONT_TO_BACK_DB,
    side_lobe_db: float = SIDE_LOBE_DB,
) -> Floats:
    """Gain of each link's `cell` at an electrical tilt, towards a bearing and a downward angle."""
    across_deg, below_deg = antenna_angles_deg(
        cells.azimuth_deg[cell], cells.mech_tilt_deg[cell], bearing_deg, down_deg
    )
    gain = np.asarray(
        cells.antenna_gain_dbi[cell]
        - parametric_loss_db(
            across_deg,
            below_deg - tilt_deg,
            cells.h_beamwidth_deg[cell],
            cells.v_beamwidth_deg[cell],
            front_to_back_db,
            side_lobe_db,
        )
    )
    for name in {pattern.name for pattern in patterns}:
        family = [pattern for pattern in patterns if pattern.name == name]
        link, *angles = np.broadcast_arrays(
            (cells.antenna == name)[cell], across_deg, below_deg, tilt_deg
        )
        gain[link] = pattern_gain_dbi(family, *(angle[link] for angle in angles))
    return gain
