"""Channel coefficients as a sum over rays: TR 38.901 clause 7.5, steps 10 and 11.

This is the model as the standard writes it, for any panel. Calibration runs on it, and
`covariance` is tested against it. Users stand still, and the two strongest clusters are not
split in delay: neither matters at one instant on one frequency.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from simulator.arrays import element_gain_dbi
from simulator.mimo.rays import RAY_OFFSETS, Rays, Singles, SiteLinks
from son_core.columns import Floats

Phasors = NDArray[np.complex64]

LINKS_AT_ONCE = 16  # keeps the work in the processor's cache


@dataclass(frozen=True)
class Panel:
    """Elements half a wavelength apart, numbered by slant, then row, then column."""

    rows: int
    columns: int
    slants_deg: tuple[float, ...] = (0.0,)  # from the vertical

    @property
    def size(self) -> int:
        return len(self.slants_deg) * self.rows * self.columns


def element_gain(azimuth_deg: Singles, zenith_deg: Singles) -> Singles:
    """Linear power gain of one element, with azimuth from its boresight (table 7.3-1)."""
    across_deg = azimuth_deg - 360 * np.rint(azimuth_deg / 360)
    gain_db = element_gain_dbi(cast(Floats, across_deg), cast(Floats, zenith_deg - 90))
    return np.exp(gain_db * np.float32(np.log(10) / 10), dtype=np.float32)


def phase_steps(azimuth_deg: Singles, zenith_deg: Singles) -> tuple[Singles, Singles]:
    """A ray's phase from one row to the next, and from one column to the next, in radians."""
    azimuth, zenith = azimuth_deg * (np.pi / 180), zenith_deg * (np.pi / 180)
    return np.pi * np.cos(zenith), np.pi * np.sin(zenith) * np.sin(azimuth)


def phasors(phase: Singles) -> Phasors:
    """exp(j·phase), several times faster than NumPy's complex exponential."""
    result = np.empty(phase.shape, np.complex64)
    result.real, result.imag = np.cos(phase), np.sin(phase)
    return result


def steering(step: Singles, count: int) -> Phasors:
    """[..., element] phasors of a line of elements."""
    return phasors(np.asarray(step[..., None] * np.arange(count, dtype=np.float32)))


def cluster_coefficients(
    links: SiteLinks,
    rays: Rays,
    panel: Panel,
    boresight_deg: Floats,
    rng: np.random.Generator,
    user_bearing_deg: Floats | None = None,
) -> Phasors:
    """[link, sector, cluster, user's antenna, element], without path loss and shadowing.

    `boresight_deg` is [link, sector]. Each user has two isotropic antennas in one place,
    polarised at right angles. They stand upright, or lie flat if a bearing is given.
    """
    result = np.empty((*boresight_deg.shape, rays.power.shape[1], 2, panel.size), np.complex64)
    for start in range(0, len(links), LINKS_AT_ONCE):
        rows = np.arange(start, min(start + LINKS_AT_ONCE, len(links)))
        some, their = links.take(rows), rays.take(rows)
        boresight = boresight_deg[rows, :, None, None]
        bearing = None if user_bearing_deg is None else user_bearing_deg[rows, None, None]

        # Each path's 2 × 2 matrix: from vertical and horizontal at the mast to the same.
        coupling = phasors(2 * np.pi * rng.random((2, 2, *their.leakage.shape), np.float32))
        coupling[[0, 1], [1, 0]] *= np.sqrt(their.leakage)
        coupling *= np.sqrt(their.power / len(RAY_OFFSETS))[..., None]
        received = _turned(coupling, their.arrival_azimuth_deg, their.arrival_zenith_deg, bearing)
        result[rows] = _summed(
            received, their.departure_azimuth_deg, their.departure_zenith_deg, panel, boresight
        )

        azimuth, zenith = np.array([some.azimuth_deg, some.zenith_deg], np.float32)[..., None, None]
        direct = np.sqrt(their.direct_power) * np.exp(2j * np.pi * rng.random(len(rows)))
        coupling = np.multiply.outer([[1, 0], [0, -1]], direct[:, None, None]).astype(np.complex64)
        received = _turned(coupling, azimuth + 180, 180 - zenith, bearing)
        result[rows, :, :1] += _summed(received, azimuth, zenith, panel, boresight)
    return result


def _turned(
    field: Phasors, azimuth_deg: Singles, zenith_deg: Singles, bearing_deg: Floats | None
) -> Phasors:
    """What the antennas of a user lying flat pick up (equation 7.1-15, with β = 90°)."""
    if bearing_deg is None:
        return field
    turn = np.radians(azimuth_deg - bearing_deg)
    angle = np.arctan2(np.sin(turn), -np.cos(np.radians(zenith_deg)) * np.cos(turn))
    cos, sin = np.cos(angle), np.sin(angle)
    turned = [cos * field[0] + sin * field[1], cos * field[1] - sin * field[0]]
    return np.array(turned, np.complex64)


def _summed(
    received: Phasors,
    azimuth_deg: Singles,
    zenith_deg: Singles,
    panel: Panel,
    boresight_deg: Floats,
) -> Phasors:
    """Sum [user's antenna, polarisation, link, cluster, ray] over rays, at every element."""
    slant = np.radians(panel.slants_deg, dtype=np.float32)
    fed = np.tensordot(received, np.array([np.cos(slant), np.sin(slant)]), axes=(1, 0))
    turn_deg = azimuth_deg[:, None] - boresight_deg.astype(np.float32)
    up, across = phase_steps(turn_deg, zenith_deg[:, None])
    # A site's sectors share all but the last factor.
    by_row = np.moveaxis(fed, 0, -2)[..., None] * steering(up[:, 0], panel.rows)[..., None, None, :]
    by_column = steering(across, panel.columns)
    by_column *= np.sqrt(element_gain(turn_deg, zenith_deg[:, None]))[..., None]
    summed = by_row.reshape(*by_row.shape[:3], -1).mT[:, None] @ by_column
    return summed.reshape(*summed.shape[:3], 2, panel.size)
