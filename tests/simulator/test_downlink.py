import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.channel import Links
from simulator.downlink import Downlink, diversity_gain
from simulator.scenario import load_scenario
from son_core import kpi
from tests.simulator.worlds import (
    measured,
    reference_power_dbm,
    reference_service,
    set_all,
    sheet_of,
)


def serve(rsrp_dbm, last=None, load=None, **changes):
    """Serve users who hear these [cell, user] levels."""
    rsrp_dbm = np.array(rsrp_dbm, np.float32)
    cells, users = map(np.arange, rsrp_dbm.shape)
    scenario = sheet_of(len(cells)).changed(**changes)
    downlink = Downlink(scenario, scenario.sheet.cells)
    links = [Links(users, cells, lambda _: rsrp_dbm.copy())]
    last = np.full(len(users), -1) if last is None else np.array(last)
    return downlink.serve(links, 0.0 * cells, downlink.elements_db, last, 1.0, load)


def random_settings(simulator, seed):
    rng, count = np.random.default_rng(seed), len(simulator.network.cells)
    return rng.uniform(4, 22, count), rng.uniform(34, 46, count)


@settings(max_examples=15)
@given(st.sampled_from(["paper", "hotspots", "outage"]), st.integers(0, 999), st.booleans())
def test_a_round_matches_the_plain_formulas(name, seed, two_carriers):
    layout = {"frequencies_mhz": [800, 2600], "jitter_m": 40} if two_carriers else {}
    simulator = measured(name, seed, rounds=2, layout=layout)
    chosen = random_settings(simulator, seed)
    set_all(simulator, *chosen)
    simulator.measure()
    server, sinr_db, kbps = reference_service(reference_power_dbm(simulator, *chosen))
    # A user who has just walked over the wrap-around's seam keeps the image that it had.
    assert (simulator.service.server == server).mean() > 0.995
    assert np.quantile(abs(simulator.service.sinr_db - sinr_db), 0.99) < 0.001
    assert np.median(abs(simulator.service.kbps - kbps)) < 0.01


def test_a_large_network_loses_little_by_leaving_out_far_sites():
    simulator = measured("city", users={"per_cell": 3})
    received_dbm = reference_power_dbm(simulator, simulator.tilt_deg, simulator.power_dbm)
    server, sinr_db, kbps = reference_service(received_dbm)
    assert max(len(links.cell) for links in simulator.links) == 3 * 61
    assert (simulator.service.server == server).mean() > 0.999
    assert np.quantile(abs(simulator.service.sinr_db - sinr_db), 0.99) < 0.2
    assert simulator.service.kbps.mean() == pytest.approx(kbps.mean(), rel=0.005)


@pytest.mark.parametrize(("load", "sinr_db"), [(1, 6.0), (0.25, 12.0)])
def test_interference_follows_the_neighbours_load(load, sinr_db):
    quiet = {"noise_figure_db": 174 - 120 - 10 * np.log10(15e3)}
    service = serve([[-80], [-86]], load=np.array([1.0, load]), radio=quiet)
    assert service.sinr_db == pytest.approx(sinr_db, abs=0.02)
    assert service.rsrp_dbm == pytest.approx(-80, abs=1e-4)


@pytest.mark.parametrize("demand_kbps", [30, 200, 5000])
def test_load_settles_where_it_carries_the_demand(demand_kbps):
    simulator = measured(traffic={"demand_kbps": demand_kbps, "idle_load": 0.01})
    counters = simulator.measure().measurements
    received_dbm = reference_power_dbm(simulator, simulator.tilt_deg, simulator.power_dbm)
    server, _, kbps = reference_service(received_dbm, counters.load)
    server, kbps = server[kbps > 0], kbps[kbps > 0]
    users = np.bincount(server, minlength=21)
    needed = np.bincount(server, demand_kbps / kbps, 21) / users
    assert counters.load == pytest.approx(needed.clip(0.01, 1), abs=0.003)
    assert counters.traffic_kbps == pytest.approx(users * demand_kbps / needed.clip(1), rel=0.01)


def test_round_robin_shares_time_among_the_users_it_can_serve():
    service = serve([[-60, -60, -123.24, -134]])  # noise is -123.24 dBm
    assert service.kbps == pytest.approx([4.4 * 3000, 4.4 * 3000, 0.6 * 3000, 0], rel=1e-3)


def test_proportional_fair_gains_what_the_best_of_faded_users_does():
    fading = np.random.default_rng(0).exponential(size=(8, 100_000))
    assert diversity_gain(8) == pytest.approx(fading.max(axis=0).mean(), rel=0.01)
    fair = {"sharing": "proportional_fair"}
    assert serve([[-120]], radio=fair).kbps == pytest.approx(serve([[-120]]).kbps)
    shared = serve([[-123.24, -123.24, -134]], radio=fair)
    assert shared.kbps == pytest.approx([4500 * 0.6 * np.log2(2.5)] * 2 + [0], rel=1e-3)


def test_hysteresis_holds_a_user_until_another_cell_is_clearly_better():
    levels = [[-80, -80, -80, -np.inf], [-77.1, -76.9, -79, -100]]
    service = serve(levels, last=[0, 0, -1, 0], radio={"hysteresis_db": 3})
    assert service.server.tolist() == [0, 1, 1, 1]
    assert service.sinr_db[0] == pytest.approx(-2.9, abs=0.01)


def test_hysteresis_saves_handovers_over_a_run():
    def handovers(hysteresis_db):
        simulator = measured(radio={"hysteresis_db": hysteresis_db}, users={"speed_kmh": 30})
        servers = [simulator.measure() and simulator.service.server for _ in range(40)]
        return np.count_nonzero(np.diff(servers, axis=0))

    assert 0 < handovers(3) < handovers(0) / 2


def test_every_user_is_counted_once_in_every_round():
    scenario = sheet_of(3, azimuth_deg=[0, 20, 40], power_dbm=5)
    simulator = measured(scenario, users={"redrawn": 100})
    for _ in range(10):
        counters = simulator.measure().measurements
        users = counters.histogram / simulator.population.weight
        assert (
            0 < users[:, 0].sum() == pytest.approx(100 * (1 - simulator.figures()["served_share"]))
        )
        assert users.sum() == pytest.approx(100)
        assert counters.users == pytest.approx(counters.histogram.sum(axis=1))


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1, 2, 30]))
def test_counters_and_figures_match_numpy(seed, per_cell):
    simulator = measured(seed=seed, users={"per_cell": per_cell})
    tilt_deg, power_dbm = random_settings(simulator, seed)
    set_all(simulator, tilt_deg, power_dbm - 10)
    counters, service = simulator.measure().measurements, simulator.service
    own_kbps = np.full(21, np.nan)
    for cell, row in enumerate(counters.rows()):
        kbps, se = service.kbps[service.server == cell], service.se[service.server == cell]
        wanted = [*np.percentile([kbps, se], [5, 50], axis=1).flat] if len(kbps) else [np.nan] * 4
        given_ = [row[name] for name in ("edge_kbps", "edge_se", "median_kbps", "median_se")]
        assert given_ == pytest.approx(wanted, nan_ok=True)
        assert row["histogram"] == np.histogram(kbps, kpi.BIN_EDGES_KBPS)[0].tolist()
        assert row["traffic_kbps"] == pytest.approx(kbps.sum())
        own_kbps[cell] = 0.7 * wanted[0] + 0.3 * wanted[2]
    figures = simulator.figures()
    assert figures["user_kpi_kbps"] == pytest.approx(
        np.percentile(service.kbps, [5, 50]) @ [0.7, 0.3]
    )
    assert figures["tx_power_w"] == pytest.approx(np.mean(10 ** ((power_dbm - 10) / 10)) / 1000)
    if not np.isnan(own_kbps).any():
        around_kbps = own_kbps[simulator.network.neighbours].mean(axis=1)
        assert figures["jkpi_kbps"] == pytest.approx(np.mean(own_kbps + around_kbps) / 2)


def test_a_network_that_is_all_off_air_serves_nobody():
    simulator = measured(load_scenario("field"))
    for site_id in set(simulator.network.cells.site_id):
        simulator.switch_site(site_id, False)
    window = simulator.measure(True)
    assert set(simulator.figures().values()) == {0}
    assert not len(window.reports) and np.isnan(window.measurements.edge_kbps).all()


def test_carriers_do_not_interfere():
    simulator = measured(layout={"frequencies_mhz": [800, 2000]})
    low = simulator.network.cells.frequency_mhz == 800
    quiet, on_high = (
        simulator.evaluate(8.0, np.where(low, 20.0, 40.0)),
        simulator.users.carrier == 1,
    )
    assert (quiet.kbps == simulator.service.kbps)[on_high].all()
    assert (quiet.sinr < simulator.service.sinr)[~on_high].all()
