"""The baseline to beat: a cell busier than its neighbours tilts down and raises its power."""

import json

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from son_agent.rlfnn.scales import POWER, TILT, Geometry
from son_core.files.toml import validated
from son_core.kpi import neighbour_mean
from son_core.learning import View, Wishes
from son_core.messages import Control
from son_core.network import Network

MOST_DOUBLINGS = 2.0
DEAD_BAND = 0.5  # degrees or dB


class LoadRuleOptions(BaseModel):
    """In RL-FNN's scaled settings, so both know the same of a cell's geometry.

    A gain is for each doubling of load. `benchmarks/load_rule.py` finds the defaults.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    power_offset: float = -0.04
    power_gain: float = 1.17
    tilt_offset: float = 0.3
    tilt_gain: float = 0.24
    rate: float = Field(0.38, gt=0, le=1)  # the share of the way that a round covers


def _options(control: Control) -> LoadRuleOptions:
    given = json.loads(control.options).get(control.controller, {})
    return validated(LoadRuleOptions, given, control.controller)


class LoadRule:
    """Tilt and power are linear in the logarithm of a cell's users over its neighbours' mean."""

    def __init__(self, network: Network, control: Control) -> None:
        self._options = _options(control)
        self._network = network
        self._geometry = Geometry.of(network)

    @staticmethod
    def check_options(control: Control) -> None:
        _options(control)

    def decide(self, view: View) -> Wishes:
        own, options = view.window.measurements, self._options
        users = np.full(len(self._network.cells), np.nan)
        for cells in filter(None, (view.heard, own)):
            # No users under traffic is a broken counter, not an idle cell.
            sound = (cells.users > 0) | ((cells.users == 0) & (cells.traffic_kbps == 0))
            users[cells.cell] = np.where(cells.on_air & sound, cells.users, np.nan)
        around = neighbour_mean(users, self._network.neighbours[own.cell])
        doublings = np.log2((users[own.cell] + 1) / (around + 1))
        doublings = doublings.clip(-MOST_DOUBLINGS, MOST_DOUBLINGS)

        scaled, now = np.empty((2, len(own), 2))
        scaled[:, POWER] = options.power_offset + options.power_gain * doublings
        scaled[:, TILT] = options.tilt_offset + options.tilt_gain * doublings
        now[:, POWER], now[:, TILT] = own.power_dbm, own.tilt_deg
        gap = self._geometry.scales(view.rules).settings(scaled) - now
        wished = np.where(np.abs(gap) > DEAD_BAND, now + options.rate * gap, np.nan)
        reason = np.where(
            doublings > 0, "Busier than its neighbours", "No busier than its neighbours"
        )
        return Wishes(wished[:, TILT], wished[:, POWER], reason)
