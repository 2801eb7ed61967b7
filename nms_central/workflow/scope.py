"""Which cells may change, and when: the operators' policy, worked out for every cell."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nms_central.workflow.policy import CellPolicy, Policy
from son_core.columns import Bools, Floats, Ints
from son_core.limits import CellRules
from son_core.network import Network


class Scope:
    rules: CellRules
    auto: Bools
    off: Bools

    def __init__(self, network: Network, policy: Policy, cells: CellPolicy, time_s: float) -> None:
        self.policy, self.cells, self.time_s = policy, cells, time_s
        self.rules = self.sheet = CellRules.of(network)
        self._shares_motors = bool((network.motor != self.sheet.cell).any())
        self._work_out()

    def advance(self, time_s: float) -> None:
        was_s, self.time_s = self.time_s, time_s
        if not was_s <= time_s < self._holds_until_s or self._open != self._open_clusters():
            self._work_out()

    def set_policy(self, policy: Policy) -> None:
        self.policy = policy
        self._work_out()

    def set_cells(self, cell: Ints, **values: ArrayLike) -> None:
        """Change columns of `CellPolicy` for some cells."""
        columns: dict[str, Any] = {}
        for name, value in values.items():
            old = getattr(self.cells, name)
            # A longer text needs a wider array.
            columns[name] = old.astype(np.result_type(old, np.asarray(value)))
            columns[name][cell] = value
        self.cells = replace(self.cells, **columns)
        self._work_out()

    def is_open(self, cell: Ints) -> Bools:
        """Whether each cell is inside a change window, and not frozen or stopped."""
        return np.array(self._open)[self._cluster[cell]]

    def allow_restoring(self, cell: Ints, tilt_deg: Floats, power_dbm: Floats) -> None:
        """Tell the guards, through their leases, of earlier settings that rollbacks go to."""
        all_deg, all_dbm = self.sheet.restore_tilt_deg.copy(), self.sheet.restore_power_dbm.copy()
        all_deg[cell], all_dbm[cell] = tilt_deg, power_dbm
        self.sheet = replace(self.sheet, restore_tilt_deg=all_deg, restore_power_dbm=all_dbm)
        self._work_out()

    def with_mates(self, cell: Ints, turns: Bools, chosen: Bools) -> Bools:
        """Add to the chosen changes those that turn the same tilt motors."""
        if not self._shares_motors:
            return chosen
        motor = self.sheet.motor[cell]
        return chosen | (turns & np.isin(motor, motor[chosen & turns]))

    def _open_clusters(self) -> list[bool]:
        policy = self.policy
        return [
            not policy.stopped and cluster.is_open(self.time_s, policy.timezone)
            for cluster in self._clusters
        ]

    def _work_out(self) -> None:
        names, self._cluster = np.unique(self.cells.cluster, return_inverse=True)
        self._clusters = [self.policy.clusters[name] for name in names.tolist()]
        mode = np.array([cluster.mode for cluster in self._clusters])
        self.mode = mode[self._cluster]
        self.auto = (mode == "auto")[self._cluster]
        self.off = (mode == "off")[self._cluster] | self.policy.stopped
        held = self.cells.held_until_s > self.time_s
        self._open = self._open_clusters()
        automatic = self.auto & np.array(self._open)[self._cluster]
        rules = replace(self.cells.rules(self.sheet, self.off | held), automatic=automatic)
        # Every new object makes the NMS send out the leases again.
        if not all(map(np.array_equal, vars(rules).values(), vars(self.rules).values())):
            self.rules = rules
        self.midnight_s, next_midnight_s = self.policy.day_s(self.time_s)
        self._holds_until_s = min(self.cells.held_until_s[held].min(initial=inf), next_midnight_s)
