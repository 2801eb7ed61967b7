"""Where counters cannot judge one move, `rlfnn` holds a sound network and climbs from a poor one.

No NMS takes part, so nothing here is owed to a rollback.
"""

from dataclasses import replace

import numpy as np
import pytest

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_agent.controllers import Controllers
from son_agent.rlfnn import expected_gain
from son_core.learning import View
from son_core.limits import PROFILES, CellRules
from son_core.messages import Control
from son_core.model_files import starting_models
from son_lab.runner import run
from son_lab.summary import change_pct
from tests.rlfnn.bench import ALL, Bench, counters, edited, held, network

NAN = np.nan
TOWN = load_scenario("field").changed(
    limits="live", layout={"wrap": False, "jitter_m": 60}, users={"redrawn": 2000}
)


def as_means(now):
    """As the gateway derives percentiles from a mean."""
    edge, median = np.exp(0.8 * np.array([-1.645, 0.0]) - 0.8**2 / 2)
    mean_se = now.traffic_kbps / (now.load * 1e4)
    mean_kbps = 1e4 * mean_se / np.maximum(now.users, 1)
    kbps = {"edge_kbps": edge * mean_kbps, "median_kbps": median * mean_kbps}
    se = {"edge_se": edge * mean_se, "median_se": median * mean_se}
    return replace(now, histogram=now.histogram * NAN, **kbps, **se)


def operate(scenario, spoil=lambda now: now, periods=10):
    """Apply every proposal. Gives the changes in % of user KPI and edge, and the proposals."""
    simulator = build_simulator(scenario, 100, periods, start_time_s=18 * 3600.0)
    net, start, made = simulator.network, simulator.read_back(), []
    controllers, rules = Controllers(net, Control()), CellRules.of(net)
    models = {model.name: model for model in starting_models(Control(), net)}
    for _ in range(periods):
        window = simulator.measure()
        window = replace(window, measurements=spoil(window.measurements), delay_s=86400.0)
        view = View(window, rules, None, None, models)
        if proposals := controllers.decide(view, PROFILES["live"]).proposals:
            simulator.apply(proposals)
            made.append(proposals)
    after, before = simulator.figures(), simulator.figures_at(start.tilt_deg, start.power_dbm)
    return [100 * (after[key] / before[key] - 1) for key in ("user_kpi_kbps", "edge_kbps")], made


@pytest.mark.parametrize("period_s", [900, 3600, 86400])
@pytest.mark.parametrize("spoil", [lambda now: now, as_means], ids=["histograms", "means"])
def test_it_holds_a_sound_network_and_climbs_from_a_poor_one(period_s, spoil):
    def from_start(tilt_deg, power_dbm):
        cells = {"tilt_deg": tilt_deg, "power_dbm": power_dbm}
        return operate(TOWN.changed(round_s=period_s, cells=cells), spoil)

    assert from_start(13, 46)[1] == []
    for tilt_deg, power_dbm in (4, 46), (21, 46), (14, 36):
        (kpi_pct, edge_pct), made = from_start(tilt_deg, power_dbm)
        assert kpi_pct > 8 and edge_pct > 0
        assert all((each.power_dbm >= each.old_power_dbm).all() for each in made)


def test_it_leaves_a_real_sheet_alone(shared_data):
    sheet = load_scenario(shared_data / "sites" / "bangalore_lte.csv")
    assert operate(sheet.changed(limits="live", users={"redrawn": 2000}))[1] == []


@pytest.mark.parametrize("limits", ["field", "simulation"])
def test_with_noisy_counters_it_climbs_and_never_cuts_power(limits):
    scenario = load_scenario("field").changed(limits=limits, reference={"tilt_deg": 8})
    done = run(scenario.changed(reference={"power_dbm": 40}), Control(seed=100), 16)
    assert change_pct(done)["user_kpi_kbps"] > 10 and done.power_dbm.min() == 40


def real_bench():
    return Bench(network("live", simulated=False))


def test_all_cells_wish_together_in_every_window_even_after_a_restart():
    bench = real_bench()
    for seed in range(3):
        for each in bench, real_bench():
            wishes = each.decide(counters(seed))
            assert (wishes.tilt_deg == 6).all() and np.isnan(wishes.power_dbm).all()
            assert all(reason.endswith("from more downtilt") for reason in wishes.reason)


def test_a_cell_wishes_the_same_whichever_agent_holds_it():
    now = counters(0, np.random.default_rng(0).uniform(9, 12, len(ALL)))
    together = real_bench().decide(now)
    assert 0 < held(together).sum() < len(ALL)
    bench = real_bench()
    for cell in ALL:
        alone = bench.decide(now, ALL[cell : cell + 1], bench.network.neighbours[cell])
        np.testing.assert_array_equal(alone.tilt_deg, together.tilt_deg[cell])


def test_a_blank_row_holds_only_its_own_cell():
    blank = edited(counters(0), 4, tilt_deg=NAN, users=NAN, median_kbps=NAN, median_se=NAN)
    assert np.flatnonzero(held(real_bench().decide(blank))).tolist() == [4]


def test_a_cell_does_not_go_on_alone():
    assert held(real_bench().decide(edited(counters(0), 4, tilt_deg=6)))[4]


@pytest.mark.parametrize(("median_se", "moves"), [(0.5, True), (3.0, False)])
def test_no_uptilt_where_the_counters_contradict_the_sheet(median_se, moves):
    now = edited(counters(0, tilt_deg=21), ALL, median_se=median_se)
    assert ((real_bench().decide(now).tilt_deg == 20) == moves).all()


def test_cells_beyond_a_windows_forecasts_follow_in_the_next(monkeypatch):
    monkeypatch.setattr(expected_gain, "MOST_FORECASTS_A_WINDOW", 15)
    bench = real_bench()
    assert [(~held(bench.decide(counters(0)))).sum() for _ in range(2)] == [15, 21]


@pytest.mark.parametrize("profile", ["rlfnn", "rlfnn-paper"])
def test_each_reason_names_its_move(profile):
    bench, checked = Bench(profile=profile), 0
    tilt_deg, power_dbm = np.random.default_rng(0).uniform([6, 36], [20, 46], (len(ALL), 2)).T
    for _ in range(20):
        wishes = bench.decide(counters(0, tilt_deg, power_dbm))
        for cell in np.flatnonzero(~held(wishes)):
            turn, rise = (wishes.tilt_deg - tilt_deg)[cell], (wishes.power_dbm - power_dbm)[cell]
            moves = {"more downtilt": turn > 0, "less downtilt": turn < 0}
            moves |= {"more power": rise > 0, "less power": rise < 0}
            assert {move: move in wishes.reason[cell] for move in moves} == moves
            checked += 1
    assert checked > 20
