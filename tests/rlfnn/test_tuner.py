from dataclasses import replace

import numpy as np
import pytest

from son_agent.rlfnn.hyperparameters import hyperparameters
from son_core import fuzzy
from son_core.errors import InputError
from son_core.learning import FIXED_POINT
from tests.rlfnn.bench import ALL, Bench, applied, counters, edited, held, learners, network

NAN = np.nan
both_profiles = pytest.mark.parametrize("profile", ["rlfnn", "rlfnn-paper"])


def one_step(bench, spoil=lambda measurements: measurements, share=1.0):
    before = counters(0)
    return bench.decide(spoil(applied(bench.decide(before), before, 1, share)))


def update(wishes):
    (contribution,) = wishes.contributions
    return contribution.total / FIXED_POINT / len(contribution.cell)


@both_profiles
def test_every_sector_learns_from_an_applied_change(profile):
    wishes = one_step(Bench(profile=profile))
    assert learners(wishes) == ALL.tolist()
    assert update(wishes).any()


@both_profiles
def test_nothing_is_learned_from_a_change_that_is_ignored_or_awaits_approval(profile):
    bench = Bench(profile=profile)
    for seed in range(5):
        wishes = bench.decide(counters(seed))
        assert not held(wishes).any()
        assert not wishes.contributions


@both_profiles
def test_a_clamped_change_counts_only_as_far_as_it_was_read_back(profile):
    whole, quarter = (update(one_step(Bench(profile=profile), share=s)) for s in (1, 0.25))
    assert 0.1 < np.abs(quarter).sum() / np.abs(whole).sum() < 0.5


@pytest.mark.parametrize("tilt_deg", [1.0, 16.0])
def test_an_engineers_own_edit_teaches_nothing(tilt_deg):
    wishes = one_step(Bench(), lambda after: edited(after, 4, tilt_deg=tilt_deg))
    assert learners(wishes) == [cell for cell in ALL if cell != 4]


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
    bench = Bench(profile=profile)
    wishes = one_step(bench, lambda after: edited(after, 4, **FAULTS[fault]))
    assert held(wishes)[4]
    assert not held(wishes).all()
    assert 4 not in learners(wishes)
    assert 4 not in learners(bench.decide(counters(2, tilt_deg=6.0)))


def test_a_neighbour_with_a_broken_load_counter_is_missing_and_not_idle():
    broken = edited(counters(0), 1, users=0.0, load=0.0)
    idle = edited(broken, 1, traffic_kbps=0.0)
    with_broken, with_idle = (Bench().decide(given, ALL[:1]) for given in (broken, idle))
    without = Bench().decide(counters(0), ALL[:1], np.delete(ALL, 1))
    assert with_broken.tilt_deg == without.tilt_deg != with_idle.tilt_deg


@both_profiles
def test_with_no_fresh_neighbour_a_sector_holds(profile):
    bench = Bench(profile=profile)
    assert not held(bench.decide(counters(0), ALL[:1])).any()
    wishes = bench.decide(counters(1, tilt_deg=5.0), ALL[:1], heard=ALL[:0])
    assert held(wishes).all()
    assert not wishes.contributions


@pytest.mark.parametrize(("lost", "learned"), [([], [0]), ([1], [])])
def test_losing_a_neighbour_is_not_taken_for_a_reward(lost, learned):
    bench = Bench()
    bench.decide(counters(0), ALL[:1])
    assert learners(bench.decide(counters(1, 5.0), ALL[:1], np.delete(ALL, lost))) == learned


def test_nothing_is_learned_across_a_missing_period():
    bench, before = Bench(), counters(0)
    after = applied(bench.decide(before), before, 1)
    bench.round += 1
    assert not bench.decide(after).contributions


def test_cells_that_may_not_be_tuned_hold():
    bench = Bench()
    bench.rules = replace(bench.rules, tuned=ALL != 4)
    assert np.flatnonzero(held(bench.decide(counters(0)))).tolist() == [4]


@pytest.mark.parametrize("histograms", [True, False])
def test_faster_users_raise_the_value_of_what_was_done_and_slower_ones_lower_it(histograms):
    def total(shift):
        bench, before = Bench(), counters(0)
        if not histograms:
            before = edited(before, ALL, histogram=NAN, edge_se=NAN, median_se=NAN)
        moved = applied(bench.decide(before), before, 0)
        after = replace(
            before,
            tilt_deg=moved.tilt_deg,
            power_dbm=moved.power_dbm,
            histogram=np.roll(before.histogram, shift, axis=1),
            edge_kbps=before.edge_kbps * 1.2**shift,
            median_kbps=before.median_kbps * 1.2**shift,
        )
        return update(bench.decide(after))[: fuzzy.Q_SIZE].sum()

    assert total(1) > 0 > total(-1)


def test_efficiency_is_worked_out_from_throughput_where_it_is_not_reported():
    full = counters(0)
    bare = edited(full, ALL, histogram=NAN, edge_se=NAN, median_se=NAN)
    np.testing.assert_allclose(Bench().decide(bare).tilt_deg, Bench().decide(full).tilt_deg)


def test_where_only_power_can_be_set_it_tunes_power_and_learns():
    bench = Bench(network(sets_tilt=False))
    assert np.isnan(Bench(bench.network).decide(counters(0)).tilt_deg).all()
    assert update(one_step(bench)).any()


@both_profiles
@pytest.mark.parametrize("version", [0, 1000])
@pytest.mark.parametrize("groups", [2, 12])
def test_grouping_changes_no_bit(profile, version, groups):
    whole = Bench(profile=profile, version=version)
    parts = {Bench(profile=profile, version=version): ALL[first::groups] for first in range(groups)}
    now = counters(0)
    for seed in range(1, 6):
        wishes, total = whole.decide(now), 0
        for bench, cell in parts.items():
            part = bench.decide(now, cell)
            np.testing.assert_array_equal(part.tilt_deg, wishes.tilt_deg[cell])
            np.testing.assert_array_equal(part.power_dbm, wishes.power_dbm[cell])
            total += sum(contribution.total for contribution in part.contributions)
        np.testing.assert_array_equal(total, sum(one.total for one in wishes.contributions))
        now = applied(wishes, now, seed)
    assert total.any()


def test_a_sector_keeps_its_memory_when_others_join_and_leave():
    bench = Bench()
    bench.decide(counters(0), ALL[2:6])
    assert learners(bench.decide(counters(1, tilt_deg=5.0), ALL[4:9])) == [4, 5]


@pytest.mark.parametrize(("simulated", "explores"), [(True, True), (False, False)])
def test_only_a_simulated_network_is_explored(simulated, explores):
    net = network(simulated=simulated)
    one, other = (Bench(net, seed=seed, exploration=1).decide(counters(0)) for seed in (0, 1))
    assert (one.tilt_deg != other.tilt_deg).any() == explores


def test_the_published_profile_refuses_a_real_network():
    with pytest.raises(InputError, match="only in simulation"):
        Bench(network(simulated=False), "rlfnn-paper")


@both_profiles
@pytest.mark.parametrize(
    ("version", "enabled", "learns"), [(0, True, False), (700, True, True), (700, False, False)]
)
def test_membership_learning_follows_exploration(profile, version, enabled, learns):
    bench, now = Bench(profile=profile, version=version, membership_learning=enabled), counters(0)
    moved = False
    for seed in range(1, 5):
        wishes = bench.decide(now)
        moved |= any(one.total[fuzzy.Q_SIZE :].any() for one in wishes.contributions)
        now = applied(wishes, now, seed, share=0.5)
    assert moved == learns


@both_profiles
def test_the_model_stays_valid_however_hard_it_learns(profile):
    bench, now = Bench(profile=profile, version=1000, q_rate=1, membership_rate=1), counters(0)
    for seed in range(1, 200):
        wishes = bench.decide(now)
        if wishes.contributions:
            bench.model = replace(bench.model, values=bench.model.values + update(wishes))
        assert fuzzy.fault(bench.model.values) is None
        now = applied(wishes, now, seed)


def test_with_averaging_off_sectors_learn_alone():
    alone, frozen = (Bench(None, "rlfnn-paper", 400, averaging=False, q_rate=r) for r in (0.5, 0))
    learned, unlearned = one_step(alone), one_step(frozen)
    assert learners(learned) == ALL.tolist()
    assert not update(learned).any()
    now = applied(unlearned, counters(0), 2)
    assert (alone.decide(now).tilt_deg != frozen.decide(now).tilt_deg).any()


def test_the_reason_is_the_strongest_rule():
    crowded = edited(counters(0), 0, users=200.0, edge_se=0.1, median_se=0.3)
    reason = Bench().decide(crowded).reason[0]
    assert "tilt is shallow, load is above the neighbours' and signal quality is worse" in reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('{"rlfnn": {"qrate": 0.1}}', "rlfnn.qrate is unknown; choose from discount"),
        ('{"rlfnn": {"q_rate": NaN}}', "q_rate must be a number from 0 to 1"),
        ('{"rlfnn": {"q_rate": "0.1"}}', "q_rate must be a number"),
        ('{"rlfnn": {"exploration_rounds": 1.5}}', "must be a whole number"),
        ('{"rlfnn": {"averaging": "no"}}', "must be true or false"),
        ('{"rlfnn": 3}', "expected JSON"),
        ("{", "expected JSON"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        hyperparameters("rlfnn", options)
