"""Path loss and building loss. Arrays broadcast, and keep their precision."""

import numpy as np

from simulator.tables import Propagation
from son_core.columns import Bools, Floats

LIGHT_M_PER_US = 299.792458
MAX_DEPTH_M = 25.0
INDOOR_DB_PER_M = 0.5
MACRO_SHADOWING_DB = 8.0
MACRO_SITE_CORRELATION = 0.5  # TR 36.814; in TR 38.901 sites are independent


def tr36814_loss_db(ground_m: Floats, frequency_mhz: float) -> Floats:
    """The macro-cell law of TR 36.814 case 1, moved from 2 GHz by 21 dB a decade."""
    at_one_metre_db = 128.1 - 3 * 37.6 + 21.0 * float(np.log10(frequency_mhz / 2000.0))
    return np.asarray(at_one_metre_db + 37.6 * np.log10(ground_m))


def hata_loss_db(
    ground_m: Floats, frequency_mhz: float, mast_m: Floats, user_m: Floats, metropolitan: bool
) -> Floats:
    """COST-231 Hata, which continues Okumura-Hata's urban law below 1,500 MHz.

    It was fitted beyond 1 km. Nearer in, it is extended but never falls below free space.
    """
    log_f, log_mast = float(np.log10(frequency_mhz)), np.log10(mast_m)
    log_km = np.log10(ground_m) - 3.0
    band_db = 46.3 + 33.9 * log_f + 3.0 * metropolitan
    if frequency_mhz < 1500.0:
        band_db = 69.55 + 26.16 * log_f
    user_db = (1.1 * log_f - 0.7) * user_m - (1.56 * log_f - 0.8)
    loss_db = band_db - 13.82 * log_mast - user_db + (44.9 - 6.55 * log_mast) * log_km
    return np.asarray(np.maximum(loss_db, 32.45 + 20.0 * log_f + 20.0 * log_km))


def uma_loss_db(
    ground_m: Floats,
    frequency_mhz: float,
    mast_m: Floats,
    user_m: Floats,
    environment_m: Floats | float = 1.0,
) -> tuple[Floats, Floats]:
    """TR 38.901 table 7.4.1-1, UMa: the loss with line of sight, and without.

    The environment height is 1 m for users below 13 m; the standard draws it for the rest.
    """
    rise_m2 = (mast_m - user_m) ** 2
    log_m = 0.5 * np.log10(ground_m**2 + rise_m2)
    carrier_db = 20.0 * float(np.log10(frequency_mhz / 1000.0))
    heights_m2 = (mast_m - environment_m) * (user_m - environment_m)
    breakpoint_m = 4.0 * frequency_mhz / LIGHT_M_PER_US * heights_m2
    beyond_db = 18.0 * log_m - 9.0 * np.log10(breakpoint_m**2 + rise_m2)
    clear_db = 28.0 + carrier_db + 22.0 * log_m + np.maximum(beyond_db, 0.0)
    blocked_db = 13.54 + carrier_db - 0.6 * (user_m - 1.5) + 39.08 * log_m
    return clear_db, np.maximum(clear_db, blocked_db)


def uma_los_probability(outdoor_m: Floats, user_m: Floats) -> Floats:
    """TR 38.901 table 7.4.2-1, UMa, from the outdoor part of the ground distance."""
    distance_m = np.maximum(outdoor_m, 18.0)
    near = 18.0 / distance_m
    probability = near + np.exp(np.maximum(distance_m / -63.0, -60.0)) * (1.0 - near)
    if np.max(user_m) > 13.0:
        high = (np.maximum(user_m - 13.0, 0.0) / 10.0) ** 1.5
        probability *= 1.0 + 1.25e-6 * high * distance_m**3 * np.exp(distance_m / -150.0)
    return np.asarray(np.minimum(probability, 1.0))


def uma_shadowing_db(line_of_sight: Bools, indoor: Bools) -> Floats:
    """The standard deviation of shadowing: TR 38.901 table 7.5-6."""
    return np.asarray(np.maximum(6 - 2 * line_of_sight.view(np.int8), 7 * indoor.view(np.int8)))


def wall_loss_db(table: Propagation, frequency_mhz: Floats, rng: np.random.Generator) -> Floats:
    """Draw each user's outer-wall loss: flat, or TR 38.901 table 7.4.3-2's two kinds in halves."""
    high, spread = rng.random(len(frequency_mhz)) < 0.5, rng.standard_normal(len(frequency_mhz))
    if table.walls == "flat":
        return np.full(len(frequency_mhz), table.wall_loss_db)
    ghz = frequency_mhz / 1000.0
    glass_db, concrete_db = np.where(high, 23.0 + 0.3 * ghz, 2.0 + 0.2 * ghz), 5.0 + 4.0 * ghz
    glass = np.where(high, 0.7, 0.3)
    through = glass * 10 ** (-glass_db / 10) + (1 - glass) * 10 ** (-concrete_db / 10)
    return np.asarray(5.0 - 10 * np.log10(through) + np.where(high, 6.5, 4.4) * spread)
