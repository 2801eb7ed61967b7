"""Checks the invariants on everything that happens, with books of its own."""

import hashlib
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from nms_central.central import RoundRecord
from nms_central.workflow import Unsaved
from son_core.learning import FIXED_POINT
from son_core.measurements import Window
from son_core.messages import Commands, Handover, Lease, Uplink
from son_core.node import LEASE_S, NMS, RADIO

SLACK = 0.03
SKEW = 1.12  # the most that two clocks' speeds differ


def settings_of(table):
    """{(cell, tilt, power)}"""
    columns = (table.cell, table.tilt_deg.round(2), table.power_dbm.round(2)) if table else ()
    return set(zip(*(column.tolist() for column in columns), strict=True))


class Watch:
    def __init__(self, network):
        self.cells = network.cells
        self.steps = 2.0, 3.0  # of tilt and power
        self.seen = Counter()  # shows that the checks had something to check
        self.trace = hashlib.sha256()
        self.jammed = None  # a cell that has ignored every command
        self.locked = set()  # cells whose lock was acknowledged before the present round
        self.holder, self._epoch = np.full(len(self.cells), "", dtype=object), 0
        self._window, self._round, self._commits = None, None, 0
        self._ever_read = set()
        self._stored, self._restores = set(), set()
        self._commands = []  # (agent, message), sent in the present round
        self._updates = defaultdict(dict)  # by round and agent
        self._models = {}
        self._owed = {}  # by node: when its answer is due
        self._newest = {}  # by agent: the round of its newest window
        self._nms_heard_s = {}
        self._locks_to_come = set()

    def acknowledged_lock(self, cell):
        self._locks_to_come.add(cell)

    def measured(self, window):
        self.locked |= self._locks_to_come
        self._window, self._commits, self._commands = window, 0, []
        self._ever_read |= settings_of(window.measurements)

    def struck(self, name):
        self._owed.pop(name, None)

    def restarted(self, name):
        if name == RADIO:
            self._epoch = 0

    def received(self, sender, to, message, now_s):
        if sender == NMS:
            self._nms_heard_s[to] = now_s
        if isinstance(message, Handover) and message.holders.epoch >= self._epoch:
            holders, self._epoch = message.holders, message.holders.epoch
            self.holder = np.array([*holders.agents, ""], dtype=object)[holders.holder]
        elif isinstance(message, Window):
            if message.round > self._newest.get(to, -1):
                self._newest[to] = message.round
                self._owed[to] = now_s + message.deadline_s * SKEW
        elif isinstance(message, Commands) and message.round == self._round:
            self.seen["trespasses"] += bool(message.changes) and any(
                self.holder[message.changes.cell] != sender
            )

    def sent(self, sender, to, message, now_s):
        self.trace.update(repr((sender, to, type(message).__name__, now_s)).encode())
        late = [name for name, due_s in self._owed.items() if now_s > due_s]
        assert not late, f"6: {late} stalled"
        if isinstance(message, Window):
            self._round = message.round
            self._owed[RADIO] = now_s + 2 * message.deadline_s * SKEW
        elif isinstance(message, Handover) and not message.holders.agents:
            self._owed.pop(RADIO, None)  # with no agent, no window is sent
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

    def committed(self, changes, before):
        self.trace.update(changes.tilt_deg.tobytes() + changes.power_dbm.tobytes())
        self.seen["writes"] += len(changes)
        self._commits += 1
        cell, cells, wanted = changes.cell, self.cells, settings_of(changes)
        assert np.isfinite(changes.tilt_deg + changes.power_dbm).all(), "1: not a number"
        assert len(set(cell.tolist())) == len(cell), "2: a cell was written twice"
        by_holders = {
            change
            for agent, commands in self._commands
            for change in settings_of(commands.changes)
            if self.holder[change[0]] == agent and commands.round == self._round
        }
        assert wanted <= by_holders, "2, 3: not this round's command from the cell's holder"
        assert self._commits == 1, "3: two commits in a round"
        for name, unit, step in zip(("tilt", "power"), ("deg", "dbm"), self.steps, strict=True):
            new, old = getattr(changes, f"{name}_{unit}"), getattr(before, f"{name}_{unit}")[cell]
            low, high = (getattr(cells, f"{name}_{end}_{unit}")[cell] for end in ("min", "max"))
            assert ((low - SLACK <= new) & (new <= high + SLACK)).all(), "1: out of range"
            leaps = settings_of(changes.take(np.abs(new - old) > step + SLACK))
            assert leaps <= self._restores, "1: too large a step"
        assert self.locked.isdisjoint(cell.tolist()), "1, 8: a locked cell moved"
        assert wanted <= self._stored, "8: written before it was stored"

    def stored(self, record):
        if isinstance(record, Unsaved):
            for rows in record.records:
                sent = rows.take(rows.state == "sent")
                self._stored |= settings_of(sent)
                self._restores |= settings_of(sent.take(sent.source == "rollback"))
                done = rows.take(np.isin(rows.state, ["applied", "kept"]))
                assert settings_of(done) <= self._ever_read, "4: kept, but never read back"
                self.seen.update(rows.state.tolist())
        elif isinstance(record, RoundRecord):
            for model in record.models:
                self._check_average(model, self._updates[record.window.round])

    def _check_learning(self, agent, uplink):
        now = uplink.window.measurements
        blank = set(now.cell[np.isnan(now.users)].tolist())
        self.seen["blank cells"] += len(blank)
        proposed = {cell for cell, *_ in settings_of(uplink.proposals)}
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
