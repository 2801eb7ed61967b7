"""The baseline that a learner has to beat: a cell busier than its neighbours shrinks."""

import json

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from son_agent.rlfnn.scales import tilt_scales_deg
from son_core.files.toml import validated
from son_core.kpi import neighbour_mean
from son_core.learning import View, Wishes
from son_core.messages import Control
from son_core.network import Network

MOST_DOUBLINGS = 2.0
DEAD_BAND = 0.5  # degrees or dB


class LoadRuleOptions(BaseModel):
    """`benchmarks/load_rule.py` finds the defaults. Gains are for each doubling of load."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    tilt_offset_beamwidths: float = 0.2  # below the medium tilt of the cell's geometry
    tilt_gain_beamwidths: float = 0.2
    power_backoff_db: float = 3.2  # below the cell's highest power
    power_gain_db: float = 1.0
    rate: float = Field(0.5, gt=0, le=1)  # the share of the way that a round covers


class LoadRule:
    """Tilt and power are linear in the logarithm of a cell's users over its neighbours' mean."""

    def __init__(self, network: Network, control: Control) -> None:
        given = json.loads(control.options).get(control.controller, {})
        self._options = validated(LoadRuleOptions, given, control.controller)
        self._network = network
        self._medium_deg = tilt_scales_deg(network)[:, 0]

    def decide(self, view: View) -> Wishes:
        own, rules, options = view.window.measurements, view.rules, self._options
        users = np.full(len(self._network.cells), np.nan)
        for cells in filter(None, (view.heard, own)):
            # No users under traffic is a broken counter, not an idle cell.
            sound = (cells.users > 0) | ((cells.users == 0) & (cells.traffic_kbps == 0))
            users[cells.cell] = np.where(cells.on_air & sound, cells.users, np.nan)
        around = neighbour_mean(users, self._network.neighbours[own.cell])
        doublings = np.log2((users[own.cell] + 1) / (around + 1))
        doublings = doublings.clip(-MOST_DOUBLINGS, MOST_DOUBLINGS)

        beamwidths = options.tilt_offset_beamwidths + options.tilt_gain_beamwidths * doublings
        beamwidth_deg = self._network.cells.v_beamwidth_deg[own.cell]
        tilt_deg = self._medium_deg[own.cell] + beamwidths * beamwidth_deg
        backoff_db = options.power_backoff_db + options.power_gain_db * doublings
        target = np.clip(
            [tilt_deg, rules.power_max_dbm - backoff_db],
            [rules.tilt_min_deg, rules.power_min_dbm],
            [rules.tilt_max_deg, rules.power_max_dbm],
        )
        now = np.array([own.tilt_deg, own.power_dbm])
        gap = target - now
        wished = np.where(np.abs(gap) > DEAD_BAND, now + options.rate * gap, np.nan)
        reason = np.where(
            doublings > 0, "Busier than its neighbours", "No busier than its neighbours"
        )
        return Wishes(wished[0], wished[1], reason)
