"""A choice of controllers is checked before any agent gets it."""

import json

from nms_central.planner.options import Options
from son_core.controllers import PLANNER, check_controller, controller_names, tuners
from son_core.decco import DECCO, decco_options
from son_core.errors import InputError
from son_core.files.toml import validated
from son_core.messages import Control
from son_core.network import Network


def check_control(control: Control, network: Network | None = None) -> None:
    check_controller(control.controller, network)
    options = json.loads(control.options)
    if unknown := set(options) - {*controller_names(), DECCO}:
        raise InputError(f"options: there is no controller {min(unknown)}")
    decco_options(control)
    validated(Options, options.get(PLANNER, {}), f"options: {PLANNER}")
    if network and (tuner := tuners().get(control.controller)):
        tuner.load()(network, control)  # only a controller itself knows its options
