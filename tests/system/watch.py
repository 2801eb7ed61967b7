"""Checks the invariants on everything that happens, with books of its own.

It knows cells by their first name, because their rows change with the gateway's sheet.
"""

import hashlib
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from itertools import combinations

import numpy as np

from nms_central.central import RoundRecord
from nms_central.workflow import Unsaved
from son_core.learning import FIXED_POINT
from son_core.limits import PROFILES
from son_core.measurements import Window
from son_core.messages import Commands, Handover, Lease, Uplink
from son_core.network import Network
from son_core.node import LEASE_S, NMS, RADIO

SLACK = 0.03
SKEW = 1.12  # the most that two clocks' speeds differ
CLOCK_SLACK_S = 600.0  # the NMS believes a gateway's clock that is a few minutes off


def first_name(name):
    """The rehearsal renames a cell by adding an R."""
    return name.rstrip("R")


def setting(name, tilt_deg, power_dbm):
    return first_name(name), round(tilt_deg, 2), round(power_dbm, 2)


def settings_of(table, network):
    """{(cell's name, tilt, power)}"""
    if not table:
        return set()
    names = network.cells.cell_id[table.cell].tolist()
    return set(map(setting, names, table.tilt_deg.tolist(), table.power_dbm.tolist()))


class Watch:
    def __init__(self, database, true_time_s):
        self._database, self._true_time_s = database, true_time_s
        self.seen = Counter()  # shows that the checks had something to check
        self.trace = hashlib.sha256()
        self.jammed = None  # a cell that has ignored every command
        self.locked = set()  # cells whose lock was acknowledged before the present round
        self.holder = np.empty(0, dtype=object)
        self._network = self._nms_network = None
        self._window, self._round, self._commits, self._epoch = None, None, 0, 0
        self._ever_read = set()
        self._stored, self._restores = set(), set()
        self._last_write = {}  # by cell: its new settings, and when they were first written
        self._commands = []  # (agent, message), sent in the present round
        self._updates = defaultdict(dict)  # by round and agent
        self._models = {}
        self._owed = {}  # by node: when its answer is due
        self._newest = {}  # by agent: the round of its newest window
        self._nms_heard_s = {}
        self._locks_to_come = set()

    def acknowledged_lock(self, name):
        self._locks_to_come.add(first_name(name))

    def radio_started(self, network):
        self._network, self._epoch = network, 0
        self.holder = np.full(len(network.cells), "", dtype=object)

    def struck(self, name):
        self._owed.pop(name, None)

    def measured(self, window):
        """The radio has asked for the next window, and may have got none."""
        self._owed.pop(RADIO, None)
        if window:
            self.locked |= self._locks_to_come
            self._window = window
            self._ever_read |= settings_of(window.measurements, self._network)

    def received(self, sender, to, message, now_s):
        if sender == NMS:
            self._nms_heard_s[to] = now_s
        if isinstance(message, Handover):
            holders = message.holders
            if holders.epoch >= self._epoch and message.digest == self._network.digest:
                self._epoch = holders.epoch
                self.holder = np.array([*holders.agents, ""], dtype=object)[holders.holder]
                if not holders.agents:
                    self._owed.pop(RADIO, None)  # with no agent, no window is sent
        elif isinstance(message, Window):
            if message.round > self._newest.get(to, -1):
                self._newest[to] = message.round
                self._owed[to] = now_s + message.deadline_s * SKEW
        elif isinstance(message, Commands) and message.round == self._round and message.changes:
            holder = self.holder.take(message.changes.cell, mode="clip")
            self.seen["trespasses"] += any(holder != sender)

    def sent(self, sender, to, message, now_s):
        self.trace.update(repr((sender, to, type(message).__name__, now_s)).encode())
        late = [name for name, due_s in self._owed.items() if now_s > due_s]
        assert not late, f"6: {late} stalled"
        if isinstance(message, Window):
            self._round, self._commits, self._commands = message.round, 0, []
            self._owed[RADIO] = now_s + 2 * message.deadline_s * SKEW
        elif isinstance(message, Lease):
            self._models |= {(model.name, model.version): model.values for model in message.models}
        elif isinstance(message, Uplink):
            self._check_learning(sender, message)
        elif isinstance(message, Commands):
            self._owed.pop(sender, None)
            if message.changes:
                silent_s = now_s - self._nms_heard_s[sender]
                assert silent_s <= LEASE_S * SKEW, "8: an agent acted without the NMS"
                self._commands.append((sender, message))

    def committed(self, changes):
        self.trace.update(changes.tilt_deg.tobytes() + changes.power_dbm.tobytes())
        self.seen["writes"] += len(changes)
        self._commits += 1
        network = self._network
        wanted = settings_of(changes, network)
        assert np.isfinite(changes.tilt_deg + changes.power_dbm).all(), "1: not a number"
        assert len(set(changes.cell.tolist())) == len(changes), "2: a cell was written twice"
        by_holders = set()
        for agent, commands in self._commands:
            if commands.round == self._round:
                own = commands.changes.take(self.holder[commands.changes.cell] == agent)
                by_holders |= settings_of(own, network)
        assert wanted <= by_holders, "2, 3: not this round's command from the cell's holder"
        assert self._commits == 1, "3: two commits in a round"
        # Only a simulation's routine changes may reach the radio before the disk.
        if not network.capabilities.simulated and not wanted <= self._stored:
            self._read_database()
        self._check_limits(changes, PROFILES[network.limits_profile])
        assert self.locked.isdisjoint(name for name, *_ in wanted), "1, 8: a locked cell moved"
        assert wanted <= self._stored, "8: written before it was stored"

    def journalled(self, record):
        """What the NMS hands to its store."""
        if isinstance(record, Network):
            self._nms_network = record
        elif isinstance(record, Unsaved):
            network = self._nms_network
            for rows in record.records:
                sent = rows.take(rows.state == "sent")
                if network.capabilities.simulated:
                    self._stored |= settings_of(sent, network)
                self._restores |= settings_of(sent.take(sent.source == "rollback"), network)
                done = rows.take(np.isin(rows.state, ["applied", "kept"]))
                assert settings_of(done, network) <= self._ever_read, "4: kept, but never read back"
                self.seen.update(rows.state.tolist())
        elif isinstance(record, RoundRecord):
            for model in record.models:
                self._check_average(model, self._updates[record.window.round])

    def _read_database(self):
        with closing(sqlite3.connect(self._database)) as connection:
            query = "SELECT cell_id, tilt_deg, power_dbm FROM changes WHERE state != 'proposed'"
            self._stored |= {setting(*row) for row in connection.execute(query)}

    def _check_limits(self, changes, limits):
        cells, read = self._network.cells.take(changes.cell), self._window.measurements
        for change, cell, before in zip(
            changes.rows(), cells.rows(), read.take(changes.cell).rows(), strict=True
        ):
            name = first_name(cell["cell_id"])
            new = setting(name, change["tilt_deg"], change["power_dbm"])
            old = setting(name, before["tilt_deg"], before["power_dbm"])
            restores = new in self._restores
            for kind, unit, step in (
                ("tilt", "deg", limits.max_tilt_step_deg),
                ("power", "dbm", limits.max_power_step_db),
            ):
                value = change[f"{kind}_{unit}"]
                low, high = cell[f"{kind}_min_{unit}"], cell[f"{kind}_max_{unit}"]
                assert low - SLACK <= value <= high + SLACK, "1: out of range"
                move = abs(value - before[f"{kind}_{unit}"])
                assert restores or move <= step + SLACK, "1: too large a step"
            last, written_s = self._last_write.get(name, (None, None))
            if limits.wait_s and new != last:
                if old == last and not restores:
                    self.seen["second moves"] += 1
                    waited_s = self._true_time_s() - written_s
                    assert waited_s >= limits.wait_s - CLOCK_SLACK_S, "1: too soon after the last"
                self._last_write[name] = new, self._true_time_s()

    def _check_learning(self, agent, uplink):
        now = uplink.window.measurements
        blank = set(now.cell[np.isnan(now.users)].tolist())
        self.seen["blank cells"] += len(blank)
        proposed = set(uplink.proposals.cell.tolist()) if uplink.proposals else set()
        self.seen["jammed moves"] += self.jammed in proposed
        assert blank.isdisjoint(proposed), "5: a cell without counters would move"
        for update in uplink.contributions:
            learners = set(update.cell.tolist())
            assert blank.isdisjoint(learners), "5: a cell without counters learned"
            assert (update.model, update.version) in self._models, "7: not the shared model"
            assert self.jammed not in learners, "4: learned from moves that did not happen"
            self._updates[uplink.window.round][agent] = update

    def _check_average(self, model, updates):
        """It must be the mean over the sectors of some of the agents, each counted once."""
        self.seen["averages"] += 1
        step = model.values - self._models[model.name, model.version - 1]
        self._models[model.name, model.version] = model.values
        for size in range(len(updates), 0, -1):
            for some in combinations(updates.values(), size):
                cells = np.concatenate([update.cell for update in some])
                mean = sum(update.total for update in some) / FIXED_POINT / len(set(cells))
                if len(set(cells)) == len(cells) and np.allclose(step, mean, rtol=0, atol=1e-12):
                    return
        raise AssertionError("7: not an average of honest updates")
