"""Which users a sector serves in a slot. Compiled; `tests/mimo/literal.py` is the plain version.

Every function works on the Gram matrix of a sector's whitened channels, and grows the inverse
of the chosen users' block by one row and column at a time. Results are [sector, place] indices
into the Gram matrix, padded with -1.
"""

import numpy as np
from numpy.typing import NDArray

from son_core.columns import Floats, Ints
from son_core.compiled import compiled

Complexes = NDArray[np.complex128]

DEPENDENT = 1e-12  # a user with no more than this share of its channel outside the set's span


@compiled()
def select_by_thresholds(
    gram: Complexes, order: Ints, sinr_min: Floats, gauss_ratio: Floats, chosen: Ints, sinr: Floats
) -> None:
    """The paper's scheduler (algorithm 2, phase 1): fill `chosen`, and each set's predicted `sinr`.

    Candidates come in `order`, which -1 ends. Adding a user never improves the SINR or the
    condition number, so a rejection is final and one pass is enough.
    """
    limit = chosen.shape[1]
    work = np.empty((5, limit, limit), np.complex128)
    for sector in range(len(gram)):
        sinr[sector] = _admit(
            gram[sector], order[sector], sinr_min[sector], gauss_ratio[sector], chosen[sector], work
        )


@compiled()
def select_by_search(
    gram: Complexes, order: Ints, weight: Floats, sinr_levels: Floats, ratios: Floats, chosen: Ints
) -> None:
    """Fill `chosen` with the best weighted sum rate that any pair of thresholds gives.

    `ratios` falls. One that the last set already meets would give that set again, and is skipped.
    """
    limit = chosen.shape[1]
    work = np.empty((5, limit, limit), np.complex128)
    trial = np.empty(limit, np.int64)
    for sector in range(len(gram)):
        best = -1.0
        for sinr_min in sinr_levels:
            condition = np.inf
            for ratio in ratios:
                if condition <= ratio**2:
                    continue
                sinr = _admit(gram[sector], order[sector], sinr_min, ratio, trial, work)
                size, total = 0, 0.0
                while size < limit and trial[size] >= 0:
                    total += weight[sector, trial[size]]
                    size += 1
                if total * np.log2(1 + sinr) > best:
                    best = total * np.log2(1 + sinr)
                    for place in range(limit):
                        chosen[sector, place] = trial[place]
                condition = _condition(work[0], work[1], size, ratios[-1] ** 2, 0.0, work)


@compiled()
def select_greedily(gram: Complexes, order: Ints, weight: Floats, chosen: Ints) -> None:
    """Fill `chosen`, each time with the user who most raises the weighted sum rate.

    Rates are predicted for zero-forcing with equal power per stream.
    """
    limit = chosen.shape[1]
    inverse = np.empty((limit, limit), np.complex128)
    lean = np.empty(limit, np.complex128)
    for sector in range(len(gram)):
        members, best = chosen[sector], 0.0
        for place in range(limit):
            members[place] = -1
        for size in range(limit):
            for user in order[sector]:
                if user < 0:
                    break
                rest = _outside(gram[sector], members, size, user, inverse, lean)
                if rest == 0:
                    continue
                total = weight[sector, user] * np.log2(1 + rest / (size + 1))
                for i in range(size):
                    cost = inverse[i, i].real + _power(lean[i]) / rest
                    total += weight[sector, members[i]] * np.log2(1 + 1 / ((size + 1) * cost))
                if total > best:
                    best, members[size] = total, user
            if members[size] < 0:
                break
            rest = _outside(gram[sector], members, size, members[size], inverse, lean)
            _extend(inverse, size, lean, rest, inverse)


@compiled()
def _admit(
    gram: Complexes, order: Ints, sinr_min: float, ratio: float, members: Ints, work: Complexes
) -> float:
    """One sector's pass. It leaves the set's Gram matrix and its inverse in work[0] and work[1]."""
    block, inverse, larger, lean = work[0], work[1], work[2], work[3, 0]
    size, trace = 0, 0.0
    for place in range(len(members)):
        members[place] = -1
    for user in order:
        if user < 0 or size == len(members):
            break
        rest = _outside(gram, members, size, user, inverse, lean)
        if rest == 0:
            continue
        added = 1 / rest
        for i in range(size):
            added += _power(lean[i]) / rest
        if size > 0 and (trace + added) * sinr_min > 1:
            continue
        for i in range(size):
            block[i, size], block[size, i] = gram[members[i], user], gram[user, members[i]]
        block[size, size] = gram[user, user]
        _extend(inverse, size, lean, rest, larger)
        if size > 0 and _condition(block, larger, size + 1, ratio**2, ratio**2, work) > ratio**2:
            continue
        members[size] = user
        size, trace = size + 1, trace + added
        for i in range(size):
            for j in range(size):
                inverse[i, j] = larger[i, j]
    return 1 / trace if size else 0.0


@compiled()
def _outside(
    gram: Complexes, members: Ints, size: int, user: int, inverse: Complexes, lean: Complexes
) -> float:
    """The user's gain outside the members' span, or 0; `lean` gets its coordinates inside."""
    own = gram[user, user].real
    rest: float = own
    for i in range(size):
        if members[i] == user:
            return 0.0
        total = 0j
        for j in range(size):
            total += inverse[i, j] * gram[members[j], user]
        lean[i] = total
        rest -= (gram[user, members[i]] * total).real
    return rest if rest > DEPENDENT * own else 0.0


@compiled()
def _extend(inverse: Complexes, size: int, lean: Complexes, rest: float, out: Complexes) -> None:
    """The inverse with one more user, by blocks."""
    for i in range(size):
        scaled = lean[i] * (1 / rest)
        for j in range(size):
            out[i, j] = inverse[i, j] + scaled * lean[j].conjugate()
        out[i, size], out[size, i] = -scaled, -scaled.conjugate()
    out[size, size] = 1 / rest


@compiled()
def _condition(
    block: Complexes, inverse: Complexes, size: int, low: float, high: float, work: Complexes
) -> float:
    """The condition number of `block`, or a bound that shows it to be up to `low` or over `high`.

    A `high` of 0 asks for no such upper test.
    """
    upper, lower = 1.0, 1.0
    for matrix in (block, inverse):
        trace, squares = _trace_and_squares(matrix, size)
        upper *= np.sqrt(squares)
        lower *= squares / trace if size else 0.0
    if upper <= low:
        return upper
    if lower > high > 0:
        return lower
    return _largest_eigenvalue(block, size, work) * _largest_eigenvalue(inverse, size, work)


@compiled(fastmath=True)
def _largest_eigenvalue(matrix: Complexes, size: int, work: Complexes) -> float:
    """Square a positive definite matrix until it has rank one. LAPACK is slower at this size."""
    value, squares = _trace_and_squares(matrix, size)
    scale, root = 1 / value, 1.0
    for step in range(50):
        purity = squares * scale**2
        root /= 2
        value *= purity**root
        if (1 - purity) * root < 1e-13:
            break
        squared = work[3 + step % 2]
        for i in range(size):
            for j in range(i + 1):
                total = 0j
                for k in range(size):
                    total += matrix[i, k] * matrix[j, k].conjugate()
                total *= scale**2
                squared[i, j], squared[j, i] = total, total.conjugate()
        matrix = squared
        trace, squares = _trace_and_squares(matrix, size)
        scale = 1 / trace
    return value


@compiled(fastmath=True)
def _trace_and_squares(matrix: Complexes, size: int) -> tuple[float, float]:
    trace, squares = 0.0, 0.0
    for i in range(size):
        trace += matrix[i, i].real
        for j in range(size):
            squares += _power(matrix[i, j])
    return trace, squares


@compiled()
def _power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
