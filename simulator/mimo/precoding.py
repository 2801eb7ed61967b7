"""Two-stage precoding (JSDM), for all sectors at once.

Channels are rows over the ports. `beams` are [sector, stream, port], conjugated, so that a user
with row h receives a stream with the amplitude h·conj(beam). Rows of zeros pad any list.
"""

from typing import TypeVar

import numpy as np
from scipy.linalg import eigh

from simulator.mimo.coefficients import Phasors
from simulator.mimo.covariance import PORTS
from simulator.mimo.selection import Complexes
from son_core.columns import Floats

Matrices = TypeVar("Matrices", Phasors, Complexes)

GROUPS = 4
BEAMS_PER_GROUP = 8
K_MEANS_STEPS = 6
LOADING = 1e-10  # keeps the inverse of dependent unit rows finite


def outer_precoder(covariances: Phasors) -> Phasors:
    """[port, 32], orthonormal: the leading eigenvectors of four groups of a sector's users.

    Groups come from k-means, where a user joins the group whose eigenvectors capture most of its
    energy. They start as equal slices by the users' mean phase step across the columns.
    """
    trace = np.trace(covariances, axis1=1, axis2=2).real
    shapes = (covariances.conj() / np.maximum(trace, 1e-30)[:, None, None]).reshape(-1, PORTS**2)
    heading = np.angle(shapes[:, 1])
    group = heading.argsort().argsort() * GROUPS // max(len(shapes), 1)
    leading = (PORTS - BEAMS_PER_GROUP, PORTS - 1)
    for _ in range(K_MEANS_STEPS):
        sums = (np.arange(GROUPS)[:, None] == group).astype(np.float32) @ shapes
        bases = np.array([eigh(m.reshape(PORTS, PORTS), subset_by_index=leading)[1] for m in sums])
        captured = shapes @ (bases @ _adjoint(bases)).reshape(GROUPS, -1).conj().T
        before, group = group, captured.real.argmax(axis=1)
        if np.array_equal(before, group):
            break
    return np.linalg.qr(np.hstack(list(bases))).Q.astype(np.complex64)


def zero_forcing(own: Phasors, protected: Phasors, outer: Phasors) -> Complexes:
    """Beams of unit total power that invert the `own` channels and miss the `protected` users.

    The paper replaces B by a basis of B with the protected rows V projected out. That span is
    span(B, V) less span(V), so its projector is a sum of three that are cheap to apply.
    """
    rows, norms = _unit(own.astype(np.complex128))
    nulls, _ = _unit(protected.astype(np.complex128))
    both = np.concatenate([rows, nulls], axis=1).astype(np.complex64)
    within = (both @ outer) @ _adjoint(outer)
    usable = within[:, : rows.shape[1]].astype(np.complex128)
    if nulls.any():
        usable += _projected(rows, nulls - within[:, rows.shape[1] :]) - _projected(rows, nulls)
    beams = _inverse_gram(usable) @ usable / norms
    power = np.square(beams.view(float)).sum(axis=(1, 2), keepdims=True)
    return np.asarray(beams / np.sqrt(np.where(power > 0, power, 1.0)))


def leakage_aware(
    rows: Phasors, weight: Floats, streams: int, outer: Phasors, noise_share: float
) -> Complexes:
    """Beams of unit total power that maximise each stream's signal to weighted leakage and noise.

    `rows` are whitened: the sector's own `streams`, then other sectors' users that it disturbs.
    Powers are in proportion to the own users' `weight`.
    """
    scaled = (rows @ outer) * np.sqrt(weight)[..., None]
    own_weight = weight[:, :streams, None]
    total = np.maximum(own_weight.sum(axis=1, keepdims=True), 1e-30)
    leakage = _adjoint(scaled) @ scaled + noise_share * total * np.eye(outer.shape[2])
    solved: Complexes = np.asarray(np.linalg.solve(leakage, _adjoint(scaled[:, :streams])))
    inner, _ = _unit(_adjoint(solved))
    return np.asarray((inner * np.sqrt(own_weight / total)).astype(np.complex64) @ _adjoint(outer))


def _projected(rows: Complexes, onto: Complexes) -> Complexes:
    return rows @ _adjoint(onto) @ _inverse_gram(onto) @ onto


def _inverse_gram(rows: Complexes) -> Complexes:
    return np.asarray(np.linalg.inv(rows @ _adjoint(rows) + LOADING * np.eye(rows.shape[1])))


def _unit(rows: Complexes) -> tuple[Complexes, Floats]:
    """Rows of length 1 or 0, and what each was divided by."""
    norms = np.sqrt(np.vecdot(rows, rows).real)[..., None]
    norms[norms == 0] = 1.0
    return rows * (1 / norms), norms


def _adjoint(matrices: Matrices) -> Matrices:
    return matrices.conj().mT
