"""What both profiles must do with counters, good and bad."""

from dataclasses import replace

import numpy as np
import pytest

from son_core import fuzzy
from son_core.errors import InputError
from son_core.learning import FIXED_POINT
from tests.rlfnn.bench import ALL, Bench, applied, counters, edited, held, learners, network

NAN = np.nan
ROUNDS = 40  # a few turns for every cell
both_profiles = pytest.mark.parametrize("profile", ["rlfnn", "rlfnn-paper"])


def play(bench, spoil=lambda now: now, share=1.0, cell=ALL, heard=lambda _: ALL):
    """Every round's wishes, on a radio that applies this share of each."""
    now, wished = counters(0), []
    for round_ in range(ROUNDS):
        wished.append(bench.decide(spoil(now), cell, heard(round_)))
        now = applied(wished[-1], now, 0, share, cell)
    return wished


def movers(wished):
    return set(np.flatnonzero(~np.all([held(wishes) for wishes in wished], axis=0)).tolist())


def all_learners(wished):
    return {cell for wishes in wished for cell in learners(wishes)}


def update(wishes):
    (contribution,) = wishes.contributions
    return contribution.total / FIXED_POINT / len(contribution.cell)


@both_profiles
def test_every_sector_moves_and_learns_from_it(profile):
    wished = play(Bench(profile=profile))
    assert movers(wished) == all_learners(wished) == set(ALL)


@both_profiles
def test_nothing_is_learned_from_a_change_that_is_ignored_or_awaits_approval(profile):
    wished = play(Bench(profile=profile), share=0.0)
    assert movers(wished) == set(ALL) and not all_learners(wished)


def test_a_clamped_change_counts_only_as_far_as_it_was_read_back():
    def learned(share):
        bench, before = Bench(profile="rlfnn-paper"), counters(0)
        return np.abs(update(bench.decide(applied(bench.decide(before), before, 1, share)))).sum()

    assert 0.1 < learned(0.25) / learned(1) < 0.5


@both_profiles
def test_a_move_the_other_way_is_somebody_elses_and_teaches_nothing(profile):
    assert not all_learners(play(Bench(profile=profile), share=-0.3)[:12])


FAULTS = {
    "no period": {"users": NAN, "load": NAN, "traffic_kbps": NAN, "edge_kbps": NAN},
    "NIL load": {"load": NAN},
    "zero load under traffic": {"load": 0.0, "traffic_kbps": 11e3},
    "zero users under traffic": {"users": 0.0},
    "empty": {"users": 0.0, "load": 0.0, "traffic_kbps": 0.0, "edge_kbps": NAN, "edge_se": NAN},
    "off air": {"on_air": False},
    "tilt unknown": {"tilt_deg": NAN},
    "negative": {"users": -5.0},
    "infinite": {"median_kbps": np.inf},
}


@both_profiles
@pytest.mark.parametrize("fault", FAULTS)
def test_on_bad_data_a_sector_holds_and_does_not_learn(profile, fault):
    wished = play(Bench(profile=profile), lambda now: edited(now, 4, **FAULTS[fault]))
    assert movers(wished) == all_learners(wished) == set(ALL) - {4}


def test_a_neighbour_with_a_broken_load_counter_is_missing_and_not_idle():
    def tilts_deg(heard=ALL, **values):
        bench = Bench(profile="rlfnn-paper")
        return bench.decide(edited(counters(0), 1, **values), ALL[:1], heard).tilt_deg.tolist()

    broken, idle = tilts_deg(users=0.0, load=0.0), tilts_deg(users=0.0, load=0.0, traffic_kbps=0.0)
    assert broken == tilts_deg(np.delete(ALL, 1)) != idle


@both_profiles
def test_with_no_fresh_neighbour_a_sector_holds(profile):
    wished = play(Bench(profile=profile), cell=ALL[:1], heard=lambda _: ALL[:0])
    assert not movers(wished) and not all_learners(wished)


@both_profiles
def test_losing_a_neighbour_is_not_taken_for_a_reward(profile):
    def flickering(round_):
        return np.delete(ALL, 1) if round_ % 2 else ALL

    assert all_learners(play(Bench(profile=profile), cell=ALL[:1])) == {0}
    assert not all_learners(play(Bench(profile=profile), cell=ALL[:1], heard=flickering))


@both_profiles
def test_cells_that_may_not_be_tuned_hold(profile):
    bench = Bench(profile=profile)
    bench.rules = replace(bench.rules, tuned=ALL != 4)
    assert movers(play(bench)) == set(ALL) - {4}


def test_neighbours_never_try_changes_in_the_same_round():
    bench = Bench()
    for wishes in play(bench):
        trying = np.flatnonzero(~held(wishes) & (np.char.find(wishes.reason, "undo") < 0))
        assert not np.isin(bench.network.neighbours[trying], trying).any()


@pytest.mark.parametrize("histograms", [True, False])
@pytest.mark.parametrize(("shift", "undone"), [(1, False), (-2, True)])
def test_a_change_that_slows_users_is_undone(histograms, shift, undone):
    start = counters(0)

    def respond(now):
        """Users notice any change of cell 0."""
        if (now.tilt_deg[0], now.power_dbm[0]) != (5, 46):
            kbps = {name: getattr(now, name) * 1.2**shift for name in ("edge_kbps", "median_kbps")}
            now = replace(now, histogram=np.roll(start.histogram, shift, axis=1), **kbps)
        return now if histograms else edited(now, ALL, histogram=NAN, edge_se=NAN, median_se=NAN)

    reasons = [wishes.reason[0] for wishes in play(Bench(), respond, cell=ALL[:1])]
    first, second, *_ = [reason for reason in reasons if reason] + [""]
    assert "aim for" in first and ("undo it" in second) == undone


def test_where_only_power_can_be_set_it_tunes_power_and_learns():
    wished = play(Bench(network(sets_tilt=False)))
    assert np.isnan([wishes.tilt_deg for wishes in wished]).all() and all_learners(wished)


@pytest.mark.parametrize(("simulated", "explores"), [(True, True), (False, False)])
def test_only_a_simulated_network_is_explored(simulated, explores):
    one, other = (
        [w.tilt_deg for w in play(Bench(network(simulated=simulated), seed=seed, exploration=1))]
        for seed in (0, 1)
    )
    assert np.array_equal(one, other, equal_nan=True) != explores


def test_the_published_profile_refuses_a_real_network():
    with pytest.raises(InputError, match="only in simulation"):
        Bench(network(simulated=False), "rlfnn-paper")


@pytest.mark.parametrize(
    ("version", "enabled", "learns"), [(0, True, False), (700, True, True), (700, False, False)]
)
def test_membership_learning_follows_exploration(version, enabled, learns):
    bench = Bench(profile="rlfnn-paper", version=version, membership_learning=enabled)
    now, moved = counters(0), False
    for seed in range(1, 5):
        wishes = bench.decide(now)
        moved |= any(one.total[fuzzy.Q_SIZE :].any() for one in wishes.contributions)
        now = applied(wishes, now, seed, share=0.5)
    assert moved == learns


@both_profiles
def test_the_model_stays_valid_however_hard_it_learns(profile):
    bench, now = Bench(profile=profile, version=1000, q_rate=1, membership_rate=1), counters(0)
    first = bench.model.values
    for round_ in range(1, 200):
        wishes = bench.decide(now)
        if wishes.contributions:
            bench.model = replace(bench.model, values=bench.model.values + update(wishes))
        assert fuzzy.fault(bench.model.values) is None
        now = applied(wishes, now, round_ // 2)  # steady from each quiet round to the next
    assert (bench.model.values != first).any()


def test_with_averaging_off_sectors_learn_alone():
    def noisy():
        seeds = iter(range(ROUNDS))
        return lambda now: counters(next(seeds), now.tilt_deg, now.power_dbm)

    alone, frozen = (
        play(Bench(None, "rlfnn-paper", 400, averaging=False, q_rate=rate), noisy())
        for rate in (0.5, 0)
    )
    assert not any(update(wishes).any() for wishes in alone[1:])
    assert (alone[-1].tilt_deg != frozen[-1].tilt_deg).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"qrate": 0.1}, "rlfnn.qrate is unknown; choose from discount"),
        ({"q_rate": NAN}, "q_rate must be a number from 0 to 1"),
        ({"q_rate": "0.1"}, "q_rate must be a number"),
        ({"exploration_steps": 1.5}, "must be a whole number"),
        ({"averaging": "no"}, "must be true or false"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Bench(**options)
