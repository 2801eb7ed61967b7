"""What can be compared, and how the command line names it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from nms_central.planner.options import Options
from simulator.mimo.schedulers import SCHEDULERS
from simulator.scenario import Scenario
from son_core.controllers import FIXED, PLANNER, controller_names
from son_core.decco import DECCO
from son_core.errors import InputError
from son_core.files.source import read_bytes
from son_core.files.toml import validated
from son_core.learning import Model
from son_core.messages import Control
from son_core.model_files import read_model
from son_lab.compare.own import OwnController

BEST_UNIFORM, FULL_KNOWLEDGE = "best-uniform", "full-knowledge"
BASELINES = (FIXED, BEST_UNIFORM, "load-rule", FULL_KNOWLEDGE)
MIMO_BASELINES = ("pfo", "fo")
MAX_SOURCE_BYTES = 2**24


class Search(BaseModel):
    """The options of the two baselines that see the simulator's truth."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    max_power_w: float | None = Field(None, gt=0)
    effort: float = Field(1.0, gt=0, le=100)


@dataclass(frozen=True, eq=False)
class Method:
    label: str  # as the user wrote it
    controller: str
    scheduler: str = ""
    options: dict[str, dict[str, object]] = field(default_factory=dict)
    models: tuple[Model, ...] = ()
    own: OwnController | None = None
    search: Search | None = None
    files: tuple[Path, ...] = ()  # that it was read from

    def control(self, seed: int) -> Control:
        given = {name: options for name, options in self.options.items() if options}
        return Control(self.controller, self.scheduler, seed, json.dumps(given))

    def installed(self) -> AbstractContextManager[None]:
        return self.own.installed() if self.own else nullcontext()


def parse_methods(texts: Sequence[str], scenario: Scenario, baselines: bool = True) -> list[Method]:
    """Each text is NAME[:OPTION=VALUE]...; with massive MIMO, CONTROLLER+SCHEDULER names both."""
    labels = [text.strip() for text in texts if text.strip()]
    if not labels:
        raise InputError("--controllers: name at least one")
    if baselines:
        labels += MIMO_BASELINES if scenario.mimo else BASELINES
    return [_method(label, scenario) for label in dict.fromkeys(labels)]


def _method(label: str, scenario: Scenario) -> Method:
    method = Method(label, "", DECCO if scenario.mimo else "")
    for part in label.rsplit("+", 1) if scenario.mimo else [label]:
        name, *settings = part.split(":")
        options = dict(_options(label, settings))
        if "model" in options:
            path = Path(str(options.pop("model")))
            model = read_model(path)
            if model.name.partition("/")[0] != name:
                raise InputError(f"{path}: it is a model for {model.name}, not for {name}")
            method = replace(method, models=(*method.models, model), files=(*method.files, path))
        if options and name in {FIXED, *SCHEDULERS} - {DECCO}:
            raise InputError(f"{label}: {name} has no options")
        if name in SCHEDULERS and scenario.mimo:
            method = replace(method, scheduler=name)
        elif method.controller:
            raise InputError(f"{label}: join one controller and one scheduler, as in rlfnn+slnr")
        else:
            method = _with_controller(method, name, options, scenario)
        method.options[name] = options
    return replace(method, controller=method.controller or FIXED)


def _with_controller(
    method: Method, name: str, options: dict[str, object], scenario: Scenario
) -> Method:
    if name.endswith(".py"):
        own = OwnController(name, read_bytes(name, MAX_SOURCE_BYTES))
        return replace(method, controller=name, own=own, files=(*method.files, Path(name)))
    if name in (BEST_UNIFORM, FULL_KNOWLEDGE) and not scenario.mimo:
        return replace(method, controller=name, search=validated(Search, options, method.label))
    if name == PLANNER:
        validated(Options, options, method.label)
    if name in controller_names():
        return replace(method, controller=name)
    if name in SCHEDULERS:
        raise InputError(f"the scheduler {name!r} needs a massive-MIMO scenario, such as mimo")
    known = [*controller_names(), *(SCHEDULERS if scenario.mimo else BASELINES)]
    raise InputError(
        f"unknown controller {name!r}: choose {', '.join(dict.fromkeys(known))}, or a .py file"
    )


def _options(label: str, settings: list[str]) -> Iterator[tuple[str, object]]:
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"{label}: {setting!r} should have the form OPTION=VALUE")
        value: object = text
        with suppress(ValueError, RecursionError):
            value = json.loads(text, parse_constant=str)
        yield name, value
