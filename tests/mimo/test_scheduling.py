import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.mimo import precoding, schedulers
from son_core.mimo import InterferenceTable, users_to_protect
from son_core.policy import GAUSS_RATIOS, SINR_LEVELS_DB
from tests.mimo import literal

seeds = st.integers(0, 2**32)


def channels(seed, users=20, ports=32):
    """Users whose gains span 30 dB, and who share a strong direction."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(users + 1, ports, 2)).view(complex)[..., 0]
    rows = (rows[1:] + rng.uniform(0, 2) * rows[0]) * 10 ** rng.uniform(-0.5, 1, (users, 1))
    return rows, rng.uniform(0.3, 3, users)


def fast(pick, rows, weight, *pair):
    gram = (rows @ rows.conj().T)[None]
    order = schedulers.ranked(gram, weight[None])
    if pair:
        chosen, sinr = pick(gram, order, *np.array(pair, float)[:, None], 12)
        assert np.isfinite(sinr).all()
    else:
        chosen = pick(gram, order, weight[None], 12)
    return [user for user in chosen[0].tolist() if user >= 0]


@given(seeds, st.integers(1, 15), st.sampled_from([2, 5, 10, 25, 100, 500]))
def test_the_fast_scheduler_decides_as_the_literal_one(seed, sinr_min_db, ratio):
    given = *channels(seed), sinr_min_db, ratio
    assert fast(schedulers.by_thresholds, *given) == literal.by_thresholds(*given)


@given(seeds)
def test_greedy_selection_decides_as_the_literal_one(seed):
    given = channels(seed, users=10)
    assert fast(schedulers.greedily, *given) == literal.greedily(*given)


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_the_best_of_all_pairs(seed):
    rows, weight = channels(seed)

    def worth(users):
        return weight[users].sum() * np.log2(1 + literal.predicted(rows[users])[0])

    pairs = [(level, ratio) for level in SINR_LEVELS_DB for ratio in GAUSS_RATIOS]
    best = max(worth(fast(schedulers.by_thresholds, rows, weight, *pair)) for pair in pairs)
    assert worth(fast(schedulers.by_search, rows, weight)) == pytest.approx(best)


ROWS, WEIGHT = channels(0, users=6)
AWKWARD = {
    "identical users": (ROWS[[0] * 6], 1),
    "rank two": (np.random.default_rng(0).normal(size=(6, 2)) @ ROWS[:2] * 100, 2),
    "one user": (ROWS * (np.arange(6) == 3)[:, None], 1),
    "no users": (ROWS * 0, 0),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_channels_give_finite_results(case):
    rows, rank = AWKWARD[case]
    assert len(fast(schedulers.by_thresholds, rows, WEIGHT, 1, 500)) == rank
    for pick in schedulers.by_search, schedulers.greedily:
        assert min(rank, 1) <= len(fast(pick, rows, WEIGHT)) <= rank
    own, outer = rows[None].astype(np.complex64), np.eye(32, dtype=np.complex64)[None]
    for beams in (
        precoding.zero_forcing(own, own[:, :1], outer),
        precoding.leakage_aware(own, WEIGHT[None], 4, outer, 0.5),
    ):
        assert np.isfinite(beams).all() and np.linalg.norm(beams) < 1.001


@given(seeds)
def test_zero_forcing_equalises_its_users_and_misses_those_it_protects(seed):
    rows = channels(seed, users=9, ports=64)[0].astype(np.complex64)
    outer = np.linalg.qr(channels(seed + 1, 32, 64)[0].T).Q.astype(np.complex64)
    beams = precoding.zero_forcing(rows[None, :6], rows[None, 6:], outer[None])[0]
    received = np.abs(rows @ beams.conj().T)
    assert np.linalg.norm(beams) == pytest.approx(1)
    assert received / received[0, 0] == pytest.approx(np.eye(9, 6), abs=2e-3)
    alone = precoding.zero_forcing(rows[None, :6], 0 * rows[None, 6:], outer[None])[0]
    sinr, _ = literal.predicted(rows[:6] @ outer)
    assert abs(rows[0] @ alone[0].conj()) ** 2 == pytest.approx(sinr, rel=1e-3)


@pytest.mark.parametrize(("delta", "protected"), [(1, [7, 4, 9, 5]), (0.5, [7, 4, 9]), (0, [])])
def test_each_neighbours_worst_users_are_protected_first(delta, protected):
    columns = [1, 1, 1, 2], [5, 7, 9, 4], [0, 0, 0, 0], [3.0, -2.0, 1.0, 0.0]
    protect = users_to_protect(InterferenceTable(*map(np.array, columns)), np.arange(2), delta)
    assert protect[0][protect[0] >= 0].tolist() == protected
    assert (protect[1] == -1).all()
