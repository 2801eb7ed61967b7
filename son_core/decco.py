"""DECCO's options and learning groups, on which the agents and the NMS must agree."""

import json

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from son_core.columns import Floats, Ints
from son_core.errors import InputError
from son_core.files.toml import validated
from son_core.messages import Control
from son_core.network import Network

DECCO = "decco"


class DeccoOptions(BaseModel):
    """What `Control.options` may hold under "decco"."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    eta: float = Field(default=0.5, ge=0, le=1)  # weight of CASE in the reward; CESE has the rest
    delta: float = Field(default=1.0, ge=0, le=1)  # share of each neighbour's edge users to protect
    learn: bool = True  # learning samples its actions, so it happens only in simulation
    learning_rate: float = Field(default=0.01, gt=0, le=1)
    group_sites: int = Field(default=4, ge=1)  # the most sites that share a policy


def decco_options(control: Control) -> DeccoOptions:
    try:
        given = dict(json.loads(control.options).get(DECCO, {}))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError('options: expected JSON like {"decco": {"eta": 0.8}}') from None
    return validated(DeccoOptions, given, f"options: {DECCO}")


def runs_decco(control: Control, network: Network) -> bool:
    return network.capabilities.has_mimo and control.scheduler in ("", DECCO)


def model_names(control: Control, network: Network) -> list[str]:
    """For each cell, the model of its learning group: a compact set of whole sites."""
    cells = network.cells
    _, first, site = np.unique(cells.site_id, return_index=True, return_inverse=True)
    position_m = np.column_stack([cells.x_m, cells.y_m])[first]
    group = np.empty(len(first), dtype=np.int64)
    most = decco_options(control).group_sites
    for number, sites in enumerate(_halved(np.arange(len(first)), position_m, most), start=1):
        group[sites] = number
    return [f"{DECCO}/{number}" for number in group[site]]


def _halved(sites: Ints, position_m: Floats, most: int) -> list[Ints]:
    """Cut across the longer side until every part is small enough."""
    if len(sites) <= most:
        return [sites]
    along_m = position_m[sites, np.ptp(position_m[sites], axis=0).argmax()]
    ordered = sites[along_m.argsort(kind="stable")]
    cut = most * -(-len(sites) // (2 * most))
    return _halved(ordered[:cut], position_m, most) + _halved(ordered[cut:], position_m, most)
