"""The 64-port array, and each link's spatial covariance on it.

Summing 400 rays on 8,820 links in every slot is out of reach. But rays with random gains make
the channel Gaussian, and on a uniform panel its covariance depends only on the lag between two
elements. So the rays are summed once, into a table of lags; a tilt is a small linear map on that
table, and a slot's channel is white noise times the covariance's Cholesky factor.
"""

import numpy as np

from simulator.mimo.coefficients import Phasors, element_gain, phase_steps, steering
from simulator.mimo.rays import Singles
from son_core.columns import Floats

COLUMNS = 16
PORT_ROWS = 4
PORTS = PORT_ROWS * COLUMNS
SUBARRAY = 4  # elements above each other that one port drives
ELEMENT_ROWS = PORT_ROWS * SUBARRAY

_ELEMENT_LAGS = np.arange(1 - ELEMENT_ROWS, ELEMENT_ROWS, dtype=np.float32)
_ROW_LAG, _COLUMN_LAG = (np.subtract.outer(at, at) for at in np.divmod(np.arange(PORTS), COLUMNS))
# Where each covariance entry is in [port lags, their conjugates]; tables omit negative columns.
_ENTRY = np.ravel_multi_index(
    (
        _COLUMN_LAG < 0,
        np.where(_COLUMN_LAG < 0, -_ROW_LAG, _ROW_LAG) + PORT_ROWS - 1,
        np.abs(_COLUMN_LAG),
    ),
    (2, 2 * PORT_ROWS - 1, COLUMNS),
)


def element_lags(power: Singles, turn_deg: Singles, zenith_deg: Singles) -> Phasors:
    """[..., row lag from -15 to 15, column lag from 0 to 15], from [..., ray] arrays.

    `turn_deg` is each ray's azimuth from boresight. The arguments broadcast.
    """
    up, across = phase_steps(turn_deg, zenith_deg)
    by_column = steering(across, COLUMNS)
    by_column *= (power * element_gain(turn_deg, zenith_deg))[..., None]
    # Cosines and sines apart, one real product gives the lags both up and down.
    parts = steering(up, ELEMENT_ROWS).view(np.float32).mT @ by_column.view(np.float32)
    cos, sin = parts.view(np.complex64)[..., ::2, :], parts.view(np.complex64)[..., 1::2, :]
    return np.concatenate([(cos - 1j * sin)[..., :0:-1, :], cos + 1j * sin], axis=-2)


def subarray_weights(tilt_deg: Floats) -> Phasors:
    """[..., element]: the unit-power feed that points a sub-array down (equation 7.3-1)."""
    step = np.pi * np.sin(np.radians(tilt_deg))
    return steering(step.astype(np.float32), SUBARRAY) / np.float32(np.sqrt(SUBARRAY))


def port_lags(lags: Phasors, tilt_deg: Floats) -> Phasors:
    """[sector, user, row lag from -3 to 3, column lag], from `element_lags` and sectors' tilts."""
    within = _ELEMENT_LAGS - SUBARRAY * np.arange(1 - PORT_ROWS, PORT_ROWS)[:, None]
    step = np.pi * np.sin(np.radians(tilt_deg))[:, None, None, None]
    mixing = np.maximum(0, 1 - np.abs(within) / SUBARRAY) * np.exp(1j * step * within)
    return np.asarray(mixing.astype(np.complex64) @ lags)


def mean_gain(lags: Phasors) -> Floats:
    """The power at lag zero, of either kind of table."""
    return np.maximum(lags[..., lags.shape[-2] // 2, 0].real, 0.0, dtype=float)


def covariance(lags: Phasors) -> Phasors:
    """[link, port, port]: the mean of h[i]·conj(h[j]), from [link] `port_lags`."""
    both = np.stack([lags, lags.conj()], axis=1)
    return both.reshape(len(lags), np.prod(both.shape[1:])).take(_ENTRY, axis=1)


def port_row(turn_deg: Singles, zenith_deg: Singles, tilt_deg: Floats) -> Phasors:
    """[..., port]: the channel of a single ray of unit power."""
    up, across = phase_steps(turn_deg, zenith_deg)
    gain = (steering(up, SUBARRAY) * subarray_weights(tilt_deg)).sum(axis=-1)
    gain *= np.sqrt(element_gain(turn_deg, zenith_deg))
    by_row = gain[..., None] * steering(SUBARRAY * up, PORT_ROWS)
    row = by_row[..., None] * steering(across, COLUMNS)[..., None, :]
    return np.asarray(row.reshape(*up.shape, PORTS))
