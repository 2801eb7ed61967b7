"""One drop of users: their links to every sector, and those links' fading at given settings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.lapack import cpotrf

from simulator import propagation
from simulator.channel import MIN_DISTANCE_M
from simulator.mimo import covariance
from simulator.mimo.coefficients import Phasors, phasors
from simulator.mimo.covariance import COLUMNS, ELEMENT_ROWS, PORTS
from simulator.mimo.rays import RAY_OFFSETS, Rays, Singles, SiteLinks, draw_rays
from simulator.users import Users
from son_core.antenna import antenna_angles_deg
from son_core.columns import Floats, Ints
from son_core.geometry import nearest_image_m
from son_core.network import Cells, Network

FLOOR = 1e-3  # white power added to a covariance, over an element's gain, so that it factors
NOISE_POOL = 2**16


@dataclass(frozen=True, eq=False)
class Paths:
    """Every user's link to every site, user by user."""

    links: SiteLinks
    rays: Rays
    gain_db: Floats  # [link]: path, walls and shadowing, without antennas
    link: Ints  # [user, cell]: the row of each

    @classmethod
    def draw(cls, network: Network, users: Users, rng: np.random.Generator) -> Self:
        cells = network.cells
        masts, mast = np.unique([cells.x_m, cells.y_m, cells.height_m], axis=1, return_inverse=True)
        user, site = np.indices((len(users), masts.shape[1])).reshape(2, -1)
        users, (x_m, y_m, mast_m) = users.take(user), masts[:, site]
        east_m, north_m = nearest_image_m(users.x_m - x_m, users.y_m - y_m, network.wrap_m)
        ground_m = np.maximum(np.hypot(east_m, north_m), MIN_DISTANCE_M)
        chance = propagation.uma_los_probability(ground_m - users.depth_m, users.height_m)
        clear = rng.random(len(user)) < chance
        links = SiteLinks(site, east_m, north_m, mast_m, users.height_m, clear, users.indoor)
        frequency_mhz = float(cells.frequency_mhz[0])
        rays = draw_rays(links, frequency_mhz / 1000, rng)
        heights_m = mast_m, users.height_m, _environment_m(ground_m, users.height_m, mast_m, rng)
        losses_db = propagation.uma_loss_db(ground_m, frequency_mhz, *heights_m)
        entry_db = users.wall_loss_db + propagation.INDOOR_DB_PER_M * users.depth_m
        gain_db = rays.shadowing_db - np.where(clear, *losses_db) - entry_db
        return cls(links, rays, gain_db, np.arange(len(user)).reshape(-1, masts.shape[1])[:, mast])


class Drop:
    """What stays the same whatever the tilts and powers. Arrays are [sector, user, ...]."""

    def __init__(self, cells: Cells, paths: Paths, noise_dbm: float) -> None:
        links, rays, link = paths.links, paths.rays, paths.link.T
        self.noise_dbm = noise_dbm
        self.path_gain = 10.0 ** (paths.gain_db[link] / 10)
        self.direct_power = rays.direct_power[link]
        self.leakage = np.vecdot(rays.power, rays.leakage.mean(axis=-1))[link]
        self.leakage /= rays.power.sum(axis=-1)[link]
        self.turn_deg, self.zenith_deg = _as_seen(
            cells, links.azimuth_deg[link], links.zenith_deg[link]
        )
        self.lags = np.empty((*link.shape, 2 * ELEMENT_ROWS - 1, COLUMNS), np.complex64)
        for user, own in enumerate(paths.link):
            used = rays.power[own].any(axis=0)
            azimuth_deg, zenith_deg = (
                np.column_stack([scattered[own][:, used].reshape(len(own), -1), direct[:, user]])
                for scattered, direct in (
                    (rays.departure_azimuth_deg, links.azimuth_deg[link]),
                    (rays.departure_zenith_deg, links.zenith_deg[link]),
                )
            )
            power = rays.power[own][:, used].repeat(len(RAY_OFFSETS), axis=1) / len(RAY_OFFSETS)
            power = np.column_stack([power, self.direct_power[:, user]]).astype(np.float32)
            seen = _as_seen(cells, azimuth_deg, zenith_deg)
            self.lags[:, user] = covariance.element_lags(power, *seen)

    def gain(self, tilt_deg: Floats) -> Floats:
        """Mean power gain from one port to a user's vertical antenna."""
        lags = covariance.port_lags(self.lags[..., :1], tilt_deg)
        return self.path_gain * covariance.mean_gain(lags)

    def snr(self, tilt_deg: Floats, power_dbm: Floats) -> Floats:
        """The same, with the sector's power over the noise. Off air, power is -inf dBm."""
        return np.asarray(self.gain(tilt_deg) * 10 ** ((power_dbm[:, None] - self.noise_dbm) / 10))


@dataclass(frozen=True, eq=False)
class Fading:
    """[slot, user, near link, port] rows, after each user has combined its two antennas."""

    true: Phasors
    estimated: Phasors


class Radiation:
    """A drop at some tilts and powers. Channels are scaled so that power and noise are 1."""

    def __init__(self, drop: Drop, tilt_deg: Floats, power_dbm: Floats, faded_links: int) -> None:
        self.tilt_deg, self.power_dbm, self.on_air = tilt_deg, power_dbm, np.isfinite(power_dbm)
        snr = drop.snr(tilt_deg, power_dbm).T  # [user, sector]
        self.ranked = (-snr).argsort(axis=1, kind="stable")  # each user's sectors, strongest first
        self.ranked_snr = np.take_along_axis(snr, self.ranked, axis=1)
        self.near = np.ascontiguousarray(self.ranked[:, :faded_links])
        self.server = np.where(self.ranked_snr[:, 0] > 0, self.ranked[:, 0], -1)
        self.interference = self.ranked_snr[:, 1:].sum(axis=1)
        self.sinr = self.ranked_snr[:, 0] / (1 + self.interference)

        scale = drop.path_gain * 10 ** ((power_dbm[:, None] - drop.noise_dbm) / 10)
        lags = covariance.port_lags(drop.lags, tilt_deg)
        near = self.near, np.arange(len(snr))[:, None]
        self._near_lags = lags[near]
        lags *= scale.astype(np.float32)[..., None, None]
        lags[near] = 0
        self.far_lags: Singles = lags.reshape(*scale.shape, -1).view(np.float32)

        direct = covariance.port_row(
            drop.turn_deg[near], drop.zenith_deg[near], tilt_deg[self.near]
        )
        direct *= np.sqrt(drop.direct_power[near])[..., None]
        floor = FLOOR * covariance.mean_gain(drop.lags[..., :1][near])
        self._factor = _factors(self._near_lags, direct, floor)
        self._amplitude = np.sqrt(scale[near]).astype(np.float32)[..., None, None]
        self._leakage = drop.leakage[near]

    def serving_covariances(self, sector: int) -> Phasors:
        return covariance.covariance(self._near_lags[self.server == sector, 0])

    def fade(
        self, rng: np.random.Generator, slots: int, correlation: float = 1.0, error: float = 0.0
    ) -> Fading:
        """Independent slots. An estimate has this `correlation` with the truth, plus `error`.

        Users combine along their serving channel's dominant left singular vector. Their second
        antenna is crossed, so it hears the same rays with independent phases, less the XPR.
        """
        pool = rng.standard_normal(2 * NOISE_POOL, np.float32).view(np.complex64) * 0.5**0.5
        users, links = self.near.shape

        def white(*shape: int) -> Phasors:
            # Windows at random places in one pool cost a twentieth of drawing every number.
            return sliding_window_view(pool, PORTS + 1)[
                rng.integers(NOISE_POOL - PORTS, size=shape)
            ]

        def rows(link: slice, scattered: Singles, direct: Singles) -> Phasors:
            """[user, link, slot, port], with these amplitudes on the two kinds of path."""
            gains = white(*scattered.shape)
            gains *= scattered[..., None]
            gains[..., -1] = direct * phasors(2 * np.pi * rng.random(scattered.shape, np.float32))
            gains *= self._amplitude[:, link]
            return gains @ self._factor[:, link]

        ones = np.ones((users, 1, slots), np.float32)
        crossed = np.sqrt(self._leakage[:, :1, None]) * ones
        both = rows(slice(1), np.dstack([ones, crossed]), np.dstack([ones, 0 * ones]))
        vertical, horizontal = both[:, :, :slots], both[:, :, slots:]
        first, second = _dominant(vertical, horizontal)
        served = first[..., None] * vertical + second[..., None] * horizontal
        # The combiner is independent of every other channel, so only its two powers matter.
        scattered = np.sqrt(first**2 + np.abs(second) ** 2 * self._leakage[..., None])
        true = np.concatenate([served, rows(slice(1, None), scattered[:, 1:], first)], axis=1)
        estimated = true
        if correlation < 1:
            fresh = rows(slice(None), scattered, first)
            estimated = correlation * true + (1 - correlation**2) ** 0.5 * fresh
        if error:
            deviation = np.sqrt(error * self.ranked_snr[:, :links, None, None], dtype=np.float32)
            estimated = estimated + deviation * white(users, links, slots)[..., :PORTS]
        by_slot = np.ascontiguousarray(np.moveaxis(true, 2, 0))
        return Fading(by_slot, by_slot if estimated is true else np.moveaxis(estimated, 2, 0))


def _environment_m(
    ground_m: Floats, user_m: Floats, mast_m: Floats, rng: np.random.Generator
) -> Floats:
    """The height that a link reflects at: a roof, for some high users (table 7.4.1-1, note 1)."""
    by_distance = 1.25e-6 * ground_m**3 * np.exp(-ground_m / 150) * (ground_m > 18)
    odds = (np.maximum(user_m - 13, 0) / 10) ** 1.5 * by_distance
    roofs = (np.minimum(user_m, mast_m) - 1.5 - 12) // 3 + 1
    kind, roof = rng.random((2, len(ground_m)))
    return np.where((kind < odds / (1 + odds)) & (roofs > 0), 12 + 3 * (roof * roofs // 1), 1.0)


def _as_seen(cells: Cells, azimuth_deg: Floats, zenith_deg: Floats) -> tuple[Singles, Singles]:
    """[sector, ...] directions in each antenna's own frame."""
    turn_deg, below_deg = azimuth_deg - cells.azimuth_deg[:, None], zenith_deg - 90
    if cells.mech_tilt_deg.any():
        turn_deg, below_deg = antenna_angles_deg(
            np.zeros(1), cells.mech_tilt_deg[:, None], turn_deg, below_deg
        )
    return turn_deg.astype(np.float32), (below_deg + 90).astype(np.float32)


def _factors(lags: Phasors, direct: Phasors, floor: Floats) -> Phasors:
    """[user, link, 65, port]: rows that turn white noise into scattering, then the direct ray."""
    factor = np.empty((*floor.shape, PORTS + 1, PORTS), np.complex64)
    factor[..., -1, :] = direct
    for user, own in enumerate(lags):
        scattered = covariance.covariance(own)
        if direct[user].any():
            scattered -= direct[user, :, :, None] * direct[user, :, None].conj()
        scattered.reshape(len(own), -1)[:, :: PORTS + 1] += floor[user, :, None]
        for link, matrix in enumerate(scattered):
            factor[user, link, :-1], failed = cpotrf(matrix.T, overwrite_a=True)
            if failed:
                raise ArithmeticError("a link's covariance is not positive definite")
    return factor


def _dominant(one: Phasors, other: Phasors) -> tuple[Singles, Phasors]:
    """The unit weights that give two rows' strongest combination; the first is real."""
    cross = np.vecdot(other, one)
    difference = np.vecdot(one, one).real - np.vecdot(other, other).real
    angle = np.arctan2(2 * np.abs(cross), difference) / 2
    return np.cos(angle), np.sin(angle) * phasors(np.angle(cross))
