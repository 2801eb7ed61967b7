"""A choice of controllers is checked before any agent gets it."""

import json
from dataclasses import replace

from nms_central.planner.options import Options
from son_core.controllers import FIXED, PLANNER, check_controller, controller_names, tuners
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
    if options.get(FIXED):
        raise InputError(f"options: {FIXED} has none")
    for name in sorted(options.keys() & tuners().keys()):
        # Another package's tuner may have no such check. Then only building it tells.
        if check_options := getattr(tuners()[name].load(), "check_options", None):
            check_options(replace(control, controller=name))
    if network and (tuner := tuners().get(control.controller)):
        tuner.load()(network, control)
