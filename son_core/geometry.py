"""Bearings and distances on flat ground, with or without wrap-around."""

import numpy as np

from son_core.columns import Floats

USER_HEIGHT_M = 1.5


def nearest_image_m(east_m: Floats, north_m: Floats, wrap_m: Floats) -> tuple[Floats, Floats]:
    """Shorten offsets from a site, of any shape, to those from its nearest wrapped copy."""
    if len(wrap_m) == 1:
        return east_m, north_m
    squared = (east_m[..., None] - wrap_m[:, 0]) ** 2 + (north_m[..., None] - wrap_m[:, 1]) ** 2
    image = squared.argmin(axis=-1)
    return east_m - wrap_m[image, 0], north_m - wrap_m[image, 1]


def bearing_deg(east_m: Floats, north_m: Floats) -> Floats:
    """Compass bearing of an offset, from 0 up to 360."""
    return np.asarray(np.degrees(np.arctan2(east_m, north_m)) % 360.0)


def turn_deg(from_deg: Floats, to_deg: Floats) -> Floats:
    """The shorter turn between bearings: clockwise is positive."""
    return (to_deg - from_deg + 180.0) % 360.0 - 180.0
