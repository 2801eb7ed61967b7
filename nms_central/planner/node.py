"""The planner as a node of the NMS."""

import json
from math import inf

import numpy as np

from nms_central.planner.memory import Memory
from nms_central.planner.options import Options
from nms_central.planner.planner import plan
from nms_central.plans import Plan, PlannerState, PlanRequest
from son_core.controllers import PLANNER as CONTROLLER
from son_core.files.toml import validated
from son_core.measurements import Measurements
from son_core.node import NMS, STORE, Envelope


class PlannerNode:
    wake_s = inf

    def __init__(self, state: bytes | None = None) -> None:
        self.memory = Memory.from_bytes(state, "the database") if state else None

    def tick(self, now_s: float) -> list[Envelope]:
        return []

    def receive(self, sender: str, message: object, now_s: float) -> list[Envelope]:
        if not isinstance(message, PlanRequest):
            return []
        network, window = message.network, message.window
        if not window.reports:
            return [Envelope(NMS, Plan(window.round, None, None))]
        given = json.loads(message.control.options).get(CONTROLLER, {})
        options = validated(Options, given, "the planner's options")
        cells = network.cells
        memory = self.memory.aligned(cells) if self.memory else Memory.blank(cells)
        rows = np.arange(len(cells))
        rows[window.measurements.cell] = len(cells) + np.arange(len(window.measurements))
        counters = Measurements.concat(
            [Measurements.missing(np.arange(len(cells))), window.measurements]
        ).take(rows)
        outcome = plan(
            memory, network, counters, window.reports, message.rules, message.limits, options
        )
        self.memory = outcome.memory
        return [
            Envelope(STORE, PlannerState(self.memory.to_bytes())),
            Envelope(NMS, Plan(window.round, outcome.proposals or None, outcome.findings)),
        ]
