"""Between WGS 84 degrees and a network's metres, by a transverse Mercator about its origin."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from son_core.columns import Floats


class HasOrigin(Protocol):
    @property
    def origin_lat(self) -> float: ...

    @property
    def origin_lon(self) -> float: ...


def to_metres(network: HasOrigin, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """(east, north); not finite where the degrees are not a place."""
    x_m, y_m = _projection(network)(lon, lat)
    return np.asarray(x_m), np.asarray(y_m)


def to_degrees(network: HasOrigin, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
    """(lat, lon)."""
    lon, lat = _projection(network)(x_m, y_m, inverse=True)
    return np.asarray(lat), np.asarray(lon)


def _projection(network: HasOrigin) -> Callable[..., tuple[Floats, Floats]]:
    from pyproj import Proj

    if np.isnan(network.origin_lat):
        raise ValueError("a network given in metres has no place on the globe")
    return Proj(proj="tmerc", lat_0=network.origin_lat, lon_0=network.origin_lon, ellps="WGS84")
