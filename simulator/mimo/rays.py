"""Clusters and rays of the 3D-UMa channel: 3GPP TR 38.901 v16.1, clause 7.5, steps 4 to 9.

A link joins a user and a site, whose sectors share it. Angles are in degrees: azimuths are
compass bearings, and zenith 90 is the horizon.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from son_core.columns import Bools, Columns, Floats, Ints

Singles = NDArray[np.float32]

LOS, NLOS, INDOOR = range(3)  # the order of every table below
CLUSTERS = np.array([12, 20, 12])
RAY_OFFSETS = np.outer(  # table 7.5-3
    [0.0447, 0.1413, 0.2492, 0.3715, 0.5129, 0.6797, 0.8844, 1.1481, 1.5195, 2.1551], [1, -1]
).ravel()

# Table 7.5-6. The large-scale parameters are shadowing, K-factor, and the spreads of delay,
# of departure and arrival azimuth, and of departure and arrival zenith.
SF, K, DS, ASD, ASA, ZSD, ZSA = range(7)
DEVIATION = np.array(
    [
        [4.0, 3.5, 0.66, 0.28, 0.20, 0.40, 0.16],
        [6.0, 0.0, 0.39, 0.28, 0.11, 0.49, 0.16],
        [7.0, 0.0, 0.32, 0.42, 0.16, np.nan, 0.43],  # ZSD follows the outdoor part of the link
    ]
)
CORRELATION_DISTANCE_M = np.array(
    [[37, 12, 30, 18, 15, 15, 15], [50, 50, 40, 50, 50, 50, 50], [7, 7, 10, 11, 17, 25, 25]]
)
CROSS_CORRELATION = {
    (SF, DS): (-0.4, -0.4, -0.5),
    (SF, ASD): (-0.5, -0.6, 0.2),
    (SF, ASA): (-0.5, 0.0, 0.0),
    (SF, ZSA): (-0.8, -0.4, 0.0),
    (K, DS): (-0.4, 0.0, 0.0),
    (K, ASA): (-0.2, 0.0, 0.0),
    (DS, ASD): (0.4, 0.4, 0.4),
    (DS, ASA): (0.8, 0.6, 0.4),
    (DS, ZSD): (-0.2, -0.5, -0.6),
    (DS, ZSA): (0.0, 0.0, -0.2),
    (ASD, ASA): (0.0, 0.4, 0.0),
    (ASD, ZSD): (0.5, 0.5, -0.2),
    (ASD, ZSA): (0.0, -0.1, 0.0),
    (ASA, ZSD): (-0.3, 0.0, 0.0),
    (ASA, ZSA): (0.4, 0.0, 0.5),
    (ZSD, ZSA): (0.0, 0.0, 0.5),
}
DELAY_SCALING = np.array([2.5, 2.3, 2.2])
CLUSTER_SHADOWING_DB = np.array([3.0, 3.0, 4.0])
CLUSTER_ASD_DEG = np.array([5.0, 2.0, 5.0])
CLUSTER_ASA_DEG = np.array([11.0, 15.0, 8.0])
CLUSTER_ZSA_DEG = np.array([7.0, 7.0, 3.0])
XPR_MEAN_DB = np.array([8.0, 7.0, 9.0])
XPR_DEVIATION_DB = np.array([4.0, 3.0, 5.0])
AZIMUTH_SCALING = np.array([1.146, 1.289, 1.146])  # table 7.5-2
ZENITH_SCALING = np.array([1.104, 1.178, 1.104])  # table 7.5-4
WEAKEST_CLUSTER = 10**-2.5
SINUSOIDS = 32


@dataclass(frozen=True, eq=False)
class SiteLinks(Columns):
    """The geometry and propagation state of links."""

    site: Ints
    east_m: Floats  # from the site's nearest copy to the user
    north_m: Floats
    site_height_m: Floats
    user_height_m: Floats
    line_of_sight: Bools  # of the outdoor part
    indoor: Bools

    @property
    def distance_m(self) -> Floats:
        return np.hypot(self.east_m, self.north_m)

    @property
    def azimuth_deg(self) -> Floats:
        return np.degrees(np.arctan2(self.east_m, self.north_m))

    @property
    def zenith_deg(self) -> Floats:
        return np.degrees(np.arctan2(self.distance_m, self.user_height_m - self.site_height_m))

    @property
    def state(self) -> Ints:
        return np.where(self.indoor, INDOOR, np.where(self.line_of_sight, LOS, NLOS))


@dataclass(frozen=True, eq=False)
class Rays(Columns):
    """Each link's paths. Their powers, with the direct one's, sum to about 1."""

    shadowing_db: Floats  # [link]: a gain
    direct_power: Floats  # [link]: 0 without line of sight
    power: Singles  # [link, cluster]: 0 for a cluster that the link lacks
    delay_s: Floats  # [link, cluster]
    departure_azimuth_deg: Singles  # [link, cluster, ray], like the rest
    departure_zenith_deg: Singles
    arrival_azimuth_deg: Singles
    arrival_zenith_deg: Singles
    leakage: Singles  # power in the crossed polarisation, as a share: 1/XPR


def draw_rays(links: SiteLinks, frequency_ghz: float, rng: np.random.Generator) -> Rays:
    log_ghz = np.log10(max(frequency_ghz, 6.0))  # the tables hold their 6 GHz values below that
    state = links.state
    mean, deviation = _statistics(links, log_ghz)
    drawn = mean + deviation * _correlated_normals(links, rng)
    spread = 10.0**drawn
    k_db = drawn[:, K]
    direct = np.where(state == LOS, 1 / (1 + 10.0 ** (-k_db / 10)), 0.0)
    delay_s, power = _clusters(state, spread[:, DS], rng)
    power *= 1 - direct[:, None]
    with_direct = power + np.outer(direct, np.arange(CLUSTERS.max()) == 0)
    below_peak = np.log(with_direct.max(axis=1, keepdims=True) / np.maximum(with_direct, 1e-30))

    def for_los(*coefficients: float) -> Floats:
        return np.where(state == LOS, np.polynomial.Polynomial(coefficients)(k_db), 1.0)

    def angles(reach: Floats, spread_deg: Floats, middle_deg: Floats, ray_deg: Floats) -> Singles:
        offset = rng.choice([-1, 1], power.shape) * reach + rng.normal(0, 1 / 7, power.shape)
        offset -= (state == LOS)[:, None] * offset[:, :1]
        cluster_deg = middle_deg[:, None] + spread_deg[:, None] * offset
        # Shuffling the offsets of each angle couples the rays at random (step 8).
        shuffled = rng.permuted(np.tile(RAY_OFFSETS, (*power.shape, 1)), axis=-1)
        return np.asarray(cluster_deg[..., None] + ray_deg[:, None, None] * shuffled, np.float32)

    azimuth_scale = AZIMUTH_SCALING[state] * for_los(1.1035, -0.028, -0.002, 0.0001)
    zenith_scale = ZENITH_SCALING[state] * for_los(1.3086, 0.0339, -0.0077, 0.0002)
    gaussian = 2 / 1.4 * np.sqrt(below_peak) / azimuth_scale[:, None]
    laplacian = below_peak / zenith_scale[:, None]
    asd, asa = np.minimum(spread[:, [ASD, ASA]], 104.0).T
    zsd, zsa = np.minimum(spread[:, [ZSD, ZSA]], 52.0).T
    departure_deg = links.zenith_deg + _zenith_offset_deg(links, log_ghz)
    arrival_deg = np.where(links.indoor, 90.0, 180.0 - links.zenith_deg)
    xpr_normal = rng.standard_normal((len(links), CLUSTERS.max(), len(RAY_OFFSETS)), np.float32)
    xpr_db = XPR_MEAN_DB[state, None, None] + XPR_DEVIATION_DB[state, None, None] * xpr_normal
    return Rays(
        drawn[:, SF],
        direct,
        power.astype(np.float32),
        delay_s / for_los(0.7705, -0.0433, 0.0002, 0.000017)[:, None],
        angles(gaussian, asd, links.azimuth_deg, CLUSTER_ASD_DEG[state]),
        _folded(angles(laplacian, zsd, departure_deg, 3 / 8 * 10.0 ** mean[:, ZSD])),
        angles(gaussian, asa, links.azimuth_deg + 180.0, CLUSTER_ASA_DEG[state]),
        _folded(angles(laplacian, zsa, arrival_deg, CLUSTER_ZSA_DEG[state])),
        np.exp(xpr_db * (-np.log(10) / 10), dtype=np.float32),
    )


def _statistics(links: SiteLinks, f: float) -> tuple[Floats, Floats]:
    """[link, parameter] means and deviations: in dB for SF and K, else of log10(s or degrees)."""
    mean = np.array(
        [
            [0.0, 9.0, -6.955 - 0.0963 * f, 1.06 + 0.1114 * f, 1.81, 0, 0.95],
            [0, 0, -6.28 - 0.204 * f, 1.5 - 0.1144 * f, 2.08 - 0.27 * f, 0, 1.512 - 0.3236 * f],
            [0.0, 0.0, -6.62, 1.25, 1.76, 0, 1.01],
        ]
    )[links.state]
    deviation = DEVIATION[links.state]
    at_mast = np.where(links.line_of_sight, 0.75, 0.9) - 0.01 * (links.user_height_m - 1.5)
    mean[:, ZSD] = np.maximum(-0.5, at_mast - 0.0021 * links.distance_m)  # table 7.5-7
    deviation[:, ZSD] = DEVIATION[np.where(links.line_of_sight, LOS, NLOS), ZSD]
    return mean, deviation


def _correlated_normals(links: SiteLinks, rng: np.random.Generator) -> Floats:
    """[link, parameter], correlated with each other and between nearby users on the same floor.

    Each field is a sum of plane waves, whose cost, unlike a Cholesky factor's, is linear in the
    users. Wave numbers drawn this way give it the correlation exp(-distance / range).
    """
    keys = np.column_stack([links.site, links.state, links.user_height_m])
    unique, field = np.unique(keys, axis=0, return_inverse=True)
    shape = (len(unique), DEVIATION.shape[1], SINUSOIDS)
    range_m = CORRELATION_DISTANCE_M[unique[:, 1].astype(int), :, None]
    per_m = np.sqrt(rng.uniform(1e-6, 1, shape) ** -2 - 1) / range_m
    heading, start = rng.uniform(0, 2 * np.pi, (2, *shape))
    phase = (per_m * np.sin(heading))[field] * links.east_m[:, None, None] + start[field]
    phase += (per_m * np.cos(heading))[field] * links.north_m[:, None, None]
    independent = np.cos(phase, dtype=np.float32).sum(axis=-1) * np.sqrt(2 / SINUSOIDS)
    correlation = np.tile(np.eye(shape[1]), (3, 1, 1))
    for (one, other), values in CROSS_CORRELATION.items():
        correlation[:, one, other] = correlation[:, other, one] = values
    return np.asarray(np.matvec(np.linalg.cholesky(correlation)[links.state], independent))


def _clusters(state: Ints, spread_s: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """[link, cluster] delays, rising from 0, and powers (steps 5 and 6)."""
    exists = np.arange(CLUSTERS.max()) < CLUSTERS[state, None]
    wait = np.sort(np.where(exists, rng.exponential(size=exists.shape), np.inf), axis=1)
    wait = np.where(exists, wait - wait[:, :1], 0.0)
    scaling = DELAY_SCALING[state, None]
    shadowing_db = CLUSTER_SHADOWING_DB[state, None] * rng.standard_normal(exists.shape)
    power = exists * np.exp(-wait * (scaling - 1)) * 10.0 ** (shadowing_db / 10)
    power /= power.sum(axis=1, keepdims=True)
    power[power < WEAKEST_CLUSTER * power.max(axis=1, keepdims=True)] = 0.0
    return wait * scaling * spread_s[:, None], power


def _zenith_offset_deg(links: SiteLinks, f: float) -> Floats:
    """How far from the direct line a blocked link's energy leaves (table 7.5-7)."""
    exponent = (0.208 * f - 0.782) * np.log10(np.maximum(25.0, links.distance_m)) + 2.03 - 0.13 * f
    offset_deg = 7.66 * f - 5.96 - 10.0 ** (exponent - 0.07 * (links.user_height_m - 1.5))
    return np.where(links.line_of_sight, 0.0, offset_deg)


def _folded(zenith_deg: Singles) -> Singles:
    """The same directions, from 0 to 180."""
    return np.asarray(np.abs(zenith_deg - 360 * np.rint(zenith_deg / 360)))
