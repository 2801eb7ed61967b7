"""Agents among the other nodes, with a controller that the test scripts."""

from importlib.metadata import EntryPoint

import numpy as np
import pytest

from son_agent.agent import Agent
from son_core.controllers import tuners
from son_core.errors import InputError
from son_core.learning import Wishes
from son_core.messages import Control, Status
from son_core.node import LEASE_S, NMS, RADIO
from son_lab.system import System
from son_wire.radio import Pace
from tests.doubles import ObedientRadio, row_of_sites


class Scripted:
    views: list
    wish = None

    def __init__(self, network, control):
        pass

    def decide(self, view):
        Scripted.views.append(view)
        tilt_deg = Scripted.wish(view.window.measurements.tilt_deg)
        return Wishes(tilt_deg, np.full(len(tilt_deg), np.nan), np.full(len(tilt_deg), "scripted"))


class Lossy(System):
    def lost(self, sender, to, message):
        return False

    def post(self, sender, to, message):
        if not self.lost(sender, to, message):
            super().post(sender, to, message)


@pytest.fixture
def system(monkeypatch):
    entry = EntryPoint("scripted", f"{__name__}:Scripted", "son.controllers")
    monkeypatch.setitem(tuners(), "scripted", entry)
    Scripted.views, Scripted.wish = [], lambda tilt_deg: tilt_deg + 0.1
    return Lossy(ObedientRadio(row_of_sites()), Control("scripted"), 2, pace=Pace(period_s=0.5))


def steps(system, count):
    for _ in range(count):
        system.step()
    return system.radio.adapter.tilt_deg


def test_wishes_reach_the_radio_in_one_commit_a_round(system):
    assert steps(system, 3) == pytest.approx([6.3] * 6)
    assert [len(commit) for commit in system.radio.adapter.commits] == [6, 6, 6]


def test_a_wild_wish_is_cut_to_the_step_and_the_range(system):
    Scripted.wish = lambda tilt_deg: tilt_deg + 1e9
    assert [steps(system, 1)[0] for _ in range(4)] == [8.0, 10.0, 12.0, 12.0]


@pytest.mark.parametrize("wish", [lambda t: t * np.nan, lambda t: t * np.inf, lambda t: 1 / 0])
def test_a_broken_policy_moves_nothing(system, wish):
    Scripted.wish = wish
    steps(system, 3)
    assert len(Scripted.views) == 6
    assert system.radio.adapter.commits == []


def test_neighbours_are_heard_over_x2_and_by_no_other_way(system):
    steps(system, 1)
    for view in Scripted.views:
        assert sorted([*view.rules.cell, *view.heard.cell]) == list(range(6))
    system.lost = lambda sender, to, message: isinstance(message, Status) and to == "agent-001"
    steps(system, 1)
    deaf = {view.rules.cell[0]: view.heard is None for view in Scripted.views[2:]}
    assert deaf == {0: True, 3: False}


def test_a_silent_agent_stalls_nobody_and_its_cells_move_on(system):
    steps(system, 1)
    system.lost = lambda sender, to, message: "agent-002" in (sender, to)
    tilt_deg = steps(system, 10)
    assert tilt_deg[:3] == pytest.approx([7.1] * 3)
    assert system.central.roster.holders.agents == ("agent-001",)
    assert (tilt_deg[3:] > 6.5).all()


def test_without_the_nms_agents_hold_and_stop_waiting_when_the_lease_ends(system):
    before = steps(system, 2).copy()
    system.lost = lambda sender, to, message: NMS in (sender, to)
    cut_s = system.now_s
    while system.now_s < cut_s + LEASE_S:
        system.step()
    decided = len(Scripted.views)
    assert (steps(system, 3) == before).all()
    assert len(Scripted.views) == decided


def test_a_pin_that_names_no_cell_is_an_error():
    with pytest.raises(InputError, match="has no cell C9"):
        Agent(("C1", "C9")).receive(RADIO, row_of_sites(), 0.0)
