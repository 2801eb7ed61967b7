from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nms_central.roster import Member, Roster, assign
from son_core.messages import Heartbeat
from son_core.node import LEASE_S
from tests.doubles import row_of_sites

NETWORK = row_of_sites(7)
NOBODY = [""] * 21


def members(count, **pinned):
    named = {f"a{index}": () for index in range(count)} | pinned
    return {name: Member("", pins, 0.0, 0.0) for name, pins in named.items()}


def test_seven_agents_get_a_site_each():
    assert (
        len(set(zip(assign(NETWORK, members(7), NOBODY), NETWORK.cells.site_id, strict=True))) == 7
    )


@given(st.integers(1, 25), st.integers(1, 25))
def test_scaling_keeps_shares_even_and_moves_no_more_cells_than_it_must(first, then):
    before = assign(NETWORK, members(first), NOBODY)
    after = assign(NETWORK, members(then), before)
    had, has = Counter(before), Counter(after)
    assert "" not in has
    assert max(has.values()) - min(has[name] for name in members(then)) <= 1
    assert sum(np.array(before) != after) == sum((has - had).values())


def test_a_motor_is_never_split_and_a_pin_takes_it_whole():
    network = row_of_sites(2, motor_id=["m", "", "", "", "", "m"])
    assert len(set(np.array(assign(network, members(6), [""] * 6))[[0, 5]])) == 1
    holder = assign(network, members(1, p=("C5",)), [""] * 6)
    assert holder == ["p", "a0", "a0", "a0", "a0", "p"]


def test_only_the_cells_of_a_lost_agent_get_a_new_epoch():
    roster = Roster(expected=3)
    roster.start_over(21)
    for name in "abc":
        roster.hear(name, Heartbeat("", (), "", 0.0), 0.0)
    roster.share_out(NETWORK, above_epoch=10)
    orphans = roster.cells_of("c")
    for name in "ab":
        roster.hear(name, Heartbeat("", (), "", 0.0), LEASE_S)
    assert roster.expire(LEASE_S + 0.1) == ["c"]
    roster.share_out(NETWORK, above_epoch=0)
    assert np.flatnonzero(roster.holders.cell_epoch == 12).tolist() == orphans.tolist()
    assert set(roster.holders.cell_epoch) == {11, 12}
