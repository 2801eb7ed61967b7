import json
from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.mimo_calibration import gaps_db
from nms_central.workflow import actions
from nms_central.workflow.policy import Cluster, Freeze
from simulator.build import build_simulator
from simulator.mimo.schedulers import SCHEDULERS
from simulator.scenario import load_scenario
from son_core.errors import InputError
from son_core.messages import Control
from son_lab.rivals import Rival, drop_of, play_rivals
from son_lab.runner import run
from son_lab.system import System

SMALL = load_scenario("mimo").changed(layout={"sites": 3, "wrap": False})


def played(rivals, scenario=SMALL):
    outcomes = play_rivals(drop_of(scenario, 0), list(rivals.values()), 6, 4)
    return {name: each.played.figures() for name, each in zip(rivals, outcomes, strict=True)}


def test_slnr_beats_the_baselines_and_its_presets_trade_capacity_for_coverage():
    got = played({name: Rival(SCHEDULERS[name]) for name in ("pfo", "slnr", "slnr-coverage")})
    assert got["slnr"]["case"] > got["slnr-coverage"]["case"] > 1.3 * got["pfo"]["case"]
    assert got["slnr-coverage"]["edge_se"] > got["slnr"]["edge_se"]


def test_nulls_help_edge_users_but_interference_never_vanishes():
    got = played({nulls: Rival(settings={"nulls": nulls}) for nulls in ("scheduled", "off")})
    assert got["scheduled"]["edge_se"] > got["off"]["edge_se"]
    assert got["scheduled"]["violation_share"] > 0.05


@pytest.mark.parametrize("flaw", [{"csi_error": 0.1}, {"csi_delay_ms": 20}, {"max_se": 2}])
def test_each_flaw_of_real_radios_costs_rate(flaw):
    ideal, flawed = (played({"fo": Rival()}, s)["fo"] for s in (SMALL, SMALL.changed(mimo=flaw)))
    assert flawed["case"] < 0.9 * ideal["case"]


def test_agents_over_x2_give_what_the_radios_would_work_out_themselves():
    over_x2 = run(SMALL, Control("fixed", "fo"), 8, agents=3).result
    [direct] = play_rivals(drop_of(SMALL, 0), [Rival()], 8, 2)
    assert over_x2["case"] == pytest.approx(direct.played.figures()["case"])


def test_delta_decides_how_many_users_are_protected():
    def protected(delta):
        control = Control("fixed", "fo", options=json.dumps({"decco": {"delta": delta}}))
        return (run(SMALL, control, 2).simulator.sectors.protect >= 0).sum()

    assert protected(1) > protected(0.3) > protected(0) == 0


def test_tilt_and_power_act_on_the_array():
    def case(**cells):
        return played({"fo": Rival()}, SMALL.changed(cells=cells))["fo"]["case"]

    assert case() != case(tilt_deg=0)
    assert case() > case(power_dbm=34)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_sectors_with_one_user_or_none_give_finite_results(scheduler):
    sparse = SMALL.changed(users={"per_cell": [0, 1]}, outages=[{"from_round": 1}])
    done = run(sparse, Control("rlfnn", scheduler), 4)
    assert np.isfinite([*done.result.values(), *done.reference.values()]).all()
    assert done.result["case"] > 0


def test_learning_groups_are_averaged_apart():
    control = Control("fixed", "decco", options='{"decco": {"group_sites": 2}}')
    models = run(SMALL, control, 21, agents=2).models
    assert {name: model.version for name, model in models.items()} == {"decco/1": 1, "decco/2": 1}
    assert (models["decco/1"].values != models["decco/2"].values).any()


def test_an_unknown_scheduler_is_refused_with_the_choices():
    with pytest.raises(InputError, match="choose pfo, fo, decco"):
        build_simulator(SMALL, 0, 1, "best")


@pytest.mark.parametrize("case", ["3GPP configuration 2", "Sionna 64 × 2, 80% indoors"])
def test_the_channel_agrees_with_the_references(shared_data, case):
    for metric, gap_db in gaps_db(shared_data, case, drops=3).items():
        assert abs(np.median(gap_db)) < (1.0 if metric.startswith("zf") else 1.5), metric


@pytest.mark.parametrize("bar", ["advise", "frozen", "stopped"])
def test_mode_freeze_and_stop_govern_decco_and_the_audit_says_so(bar):
    simulator, sent, deeds = build_simulator(SMALL, 0, 20, "decco"), [], []
    simulator.schedule = sent.append
    system = System(simulator, Control("fixed", "decco"))
    system.store = lambda record: deeds.extend(getattr(record, "deeds", ()))
    system.step()
    assert sent
    book = system.central.workflow.book
    always = Freeze(datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC))
    cluster = Cluster("advise" if bar == "advise" else "auto", (), (always,) * (bar == "frozen"))
    actions.set_cluster(book, "default", cluster)
    actions.set_stopped(book, bar == "stopped")
    sent.clear()
    for _ in range(3):
        system.step()
    assert not sent
    assert [deed.after for deed in deeds] == [{"cells": 9}, {"cells": 0}]
