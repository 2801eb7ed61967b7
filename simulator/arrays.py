"""The antenna element of TR 38.901 and vertical columns of it. Angles are in its own frame."""

from typing import Any

import numpy as np

from son_core.antenna import parametric_loss_db
from son_core.columns import Floats

ELEMENT_GAIN_DBI = 8.0
ELEMENT_BEAMWIDTH_DEG = np.array(65.0, dtype=np.float32)
ELEMENT_FLOOR_DB = 30.0


def element_gain_dbi(across_deg: Floats, below_deg: Floats) -> Floats:
    """TR 38.901 table 7.3-1."""
    width_deg: Any = ELEMENT_BEAMWIDTH_DEG  # single, so that it keeps single angles so
    floor_db = ELEMENT_FLOOR_DB
    return ELEMENT_GAIN_DBI - parametric_loss_db(
        across_deg, below_deg, width_deg, width_deg, floor_db, floor_db
    )


def column_gain_db(below_deg: Floats, tilt_deg: Floats, elements: int, spacing: float) -> Floats:
    """What a column steered to `tilt_deg` adds to one element; `spacing` is in wavelengths."""
    cycles = spacing * (np.sin(np.radians(below_deg)) - np.sin(np.radians(tilt_deg)))
    phase = np.pi * np.maximum(np.abs(cycles - np.rint(cycles)), 1e-6)
    power = (np.sin(elements * phase) / np.sin(phase)) ** 2 / elements
    return np.asarray(10.0 * np.log10(np.maximum(power, 1e-6)))
