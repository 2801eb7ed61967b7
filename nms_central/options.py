"""A choice of controllers is checked before any agent gets it."""

import json

from nms_central.planner.options import Options
from son_core.controllers import PLANNER, check_controller
from son_core.decco import decco_options
from son_core.files.toml import validated
from son_core.messages import Control


def check_control(control: Control) -> None:
    check_controller(control.controller)
    decco_options(control)
    validated(Options, json.loads(control.options).get(PLANNER, {}), f"options: {PLANNER}")
