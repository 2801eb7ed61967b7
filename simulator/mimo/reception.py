"""What each scheduled user receives from every beam in the network. Compiled."""

import numpy as np

from simulator.mimo.coefficients import Phasors
from simulator.mimo.covariance import COLUMNS, PORT_ROWS, PORTS
from simulator.mimo.rays import Singles
from son_core.columns import Floats, Ints
from son_core.compiled import compiled


@compiled(fastmath=True)
def receive(
    scheduled: Ints, beams: Phasors, near: Ints, rows: Phasors, far_lags: Singles, power: Floats
) -> None:
    """Add to [user, 3] `power`: its own stream, its sector's other streams, and other sectors'.

    `scheduled` is [sector, stream] users. A user's `near` sectors reach it through their faded
    `rows`. The others add the mean over fading of what their actual beams deliver: [sector, user]
    `far_lags`, as pairs of floats and zero for near links, times the beams' autocorrelation.
    """
    sectors, streams = scheduled.shape
    correlation = np.empty(far_lags.shape[2], np.float32)
    for sector in range(sectors):
        _autocorrelate(beams[sector], correlation)
        for user in scheduled.ravel():
            if user >= 0:
                total = np.float32(0)
                for lag in range(len(correlation)):
                    total += far_lags[sector, user, lag] * correlation[lag]
                power[user, 2] += total
    for server in range(sectors):
        for own in range(streams):
            user = scheduled[server, own]
            if user < 0:
                break
            for link in range(near.shape[1]):
                sector = near[user, link]
                for stream in range(streams):
                    if scheduled[sector, stream] < 0:
                        break
                    amplitude = np.complex64(0)
                    for port in range(PORTS):
                        amplitude += (
                            rows[user, link, port] * beams[sector, stream, port].conjugate()
                        )
                    kind = 2 if link else 0 if stream == own else 1
                    power[user, kind] += amplitude.real**2 + amplitude.imag**2


@compiled(fastmath=True)
def _autocorrelate(beams: Phasors, out: Singles) -> None:
    """Laid out like `port_lags`, with the mirrored column lags counted in."""
    products = beams.T @ beams.conj()
    for lag in range(len(out)):
        out[lag] = 0
    for i in range(PORTS):
        column = i % COLUMNS
        for row in range(PORT_ROWS):
            start = (i // COLUMNS - row + PORT_ROWS - 1) * COLUMNS
            for lag in range(column + 1):
                value = products[i, row * COLUMNS + column - lag]
                times = np.float32(2 if lag else 1)
                out[2 * (start + lag)] += times * value.real
                out[2 * (start + lag) + 1] += times * value.imag
