"""Invariants 2 and 3 at the Radio server."""

import numpy as np
import pytest

from son_core.adapter import AdapterError
from son_core.changes import Refusals
from son_core.messages import Commands, Handover, Hello, Holders, ReadBack
from son_core.node import LOG, NMS
from son_wire.radio import Pace, Radio
from tests.doubles import ObedientRadio, changes_of, row_of_sites

NETWORK = row_of_sites()


def hand_over(radio, epoch, holder, cell_epoch, sender=NMS, last_round=-1, last_time_s=0.0):
    holders = Holders(epoch, ("a", "b"), np.array(holder), np.array(cell_epoch))
    radio.receive(sender, Handover(NETWORK.digest, holders, last_round, False, last_time_s), 0.0)


def started(pace=None, **handover):
    radio = Radio(ObedientRadio(NETWORK), pace or Pace())
    hand_over(radio, 1, [0, 0, 0, 1, 1, 1], [1] * 6, **handover)
    for name in "ab":
        radio.receive(name, Hello(NETWORK.digest, 1), 0.0)
    return radio


@pytest.fixture
def radio():
    """In round 0, which b has answered."""
    radio = started()
    radio.tick(0.0)
    radio.receive("b", Commands(0), 0.0)
    return radio


def test_each_agent_sees_only_its_own_cells():
    windows = dict(started().tick(0.0))
    assert windows["a"].measurements.cell.tolist() == [0, 1, 2]
    assert windows["b"].measurements.cell.tolist() == [3, 4, 5]


def test_lockstep_waits_for_the_agents_and_the_clock_does_not():
    assert Radio(ObedientRadio(NETWORK), Pace()).wake_s == np.inf
    alone = Radio(ObedientRadio(NETWORK), Pace(period_s=1.0, lockstep=False))
    now_s = 0.0
    while alone.rounds_done < 4:
        now_s = max(now_s, alone.wake_s)
        alone.tick(now_s)
    assert now_s == 3.0


@pytest.mark.parametrize("cell", [3, -1, 6])
def test_a_write_to_a_cell_not_held_is_refused(radio, cell):
    answers = dict(radio.receive("a", Commands(0, changes_of([0, cell], 7.0), epoch=1), 0.0))
    assert answers["a"].cell.tolist() == [cell]
    assert radio.adapter.tilt_deg.tolist() == [7, 6, 6, 6, 6, 6]


def test_an_older_epoch_is_refused_even_for_a_cell_that_came_back(radio):
    hand_over(radio, 3, [0, 0, 0, 1, 1, 1], [3, 1, 1, 1, 1, 1])
    radio.receive("a", Commands(0, changes_of([0, 1], 7.0), epoch=1), 0.0)
    assert radio.adapter.tilt_deg[:2].tolist() == [6, 7]


@pytest.mark.parametrize(("epoch", "sender"), [(0, NMS), (9, "a")])
def test_only_a_newer_word_from_the_nms_moves_cells(radio, epoch, sender):
    hand_over(radio, epoch, [0] * 6, [0] * 6, sender)
    radio.receive("a", Commands(0, changes_of(5, 7.0), epoch=9), 0.0)
    assert radio.adapter.commits == []


def test_a_repeated_or_late_command_does_nothing(radio):
    command = Commands(0, changes_of(0, 7.0), epoch=1)
    for _ in range(2):
        radio.receive("a", command, 0.0)
    radio.tick(0.0)
    radio.receive("a", command, 0.0)
    radio.receive("b", Commands(1), 0.0)
    radio.receive("a", Commands(1), 0.0)
    assert (radio.rounds_done, len(radio.adapter.commits)) == (2, 1)


def test_the_deadline_closes_a_round_and_names_the_silent(radio):
    radio.tick(0.0)
    assert radio.tick(1.9) == []
    assert dict(radio.tick(2.0))[LOG].detail == "a"
    assert radio.rounds_done == 1


def test_the_equipments_refusal_reaches_the_holder(radio):
    radio.adapter.apply = lambda changes: Refusals(changes.cell, np.array(["jammed"]))
    answers = dict(radio.receive("a", Commands(0, changes_of(0, 7.0), epoch=1), 0.0))
    assert answers["a"].rows() == [{"cell": 0, "reason": "jammed"}]


def test_unreachable_equipment_is_logged_and_the_rounds_go_on(radio):
    def fail(changes):
        raise AdapterError("no route")

    radio.adapter.apply = fail
    answers = dict(radio.receive("a", Commands(0, changes_of(0, 7.0), epoch=1), 0.0))
    assert answers[LOG].detail == "no route"
    assert dict(radio.tick(0.0))["a"].round == 1


def test_a_restarted_simulator_carries_on_from_the_nms_round_and_time():
    window = dict(started(last_round=41, last_time_s=1e9 + 50).tick(0.0))["a"]
    assert (window.round, window.time_s) == (42, 1e9 + 1 + 86_400)


def test_settings_can_be_read_back(radio):
    assert dict(radio.receive("a", ReadBack(), 0.0))["a"].tilt_deg.tolist() == [6.0] * 6
