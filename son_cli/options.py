"""Options that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from son_core.errors import InputError
from son_core.options import pairs

if TYPE_CHECKING:
    from simulator.scenario import Scenario
    from son_core.messages import Control

ScenarioArgument = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in name, a TOML file or a cell sheet.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=HEADER", help="Read a field from this column of the sheet."),
]
AssumeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=VALUE", help="Use this value where the sheet gives none."),
]
ControllerOption = Annotated[
    str | None,
    typer.Option(help="For tilt and power: rlfnn, planner, rlfnn-paper, load-rule or fixed."),
]
SchedulerOption = Annotated[
    str, typer.Option(help="For massive MIMO: decco, pfo, fo, search, slnr or slnr-coverage.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes everything random.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="CONTROLLER.NAME=VALUE", help="Change a controller's default."),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(envvar="SON_CONFIG", help="A TOML file of settings; SON_* variables override it."),
]


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[..., None]]:
    """On standard error, if that is a terminal. Call what it gives to advance it."""
    from rich.console import Console
    from rich.progress import Progress

    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task(label, total=total)
        yield lambda *_: progress.advance(task)


def spinner(text: str) -> AbstractContextManager[object]:
    from rich.console import Console

    errors = Console(stderr=True)
    return errors.status(text) if errors.is_terminal else nullcontext()


def scenario_from(name: str, column: list[str] | None, assume: list[str] | None) -> "Scenario":
    """Load a scenario, and say on standard error how it was understood."""
    from simulator.scenario import load_scenario

    scenario = load_scenario(name, pairs(column), pairs(assume))
    for note in scenario.notes:
        typer.echo(note, err=True)
    return scenario


def control_from(controller: str, scheduler: str, seed: int, set_: list[str] | None) -> "Control":
    from nms_central.options import check_control
    from son_core.controllers import controller_names
    from son_core.messages import Control

    options: dict[str, dict[str, object]] = {}
    for path, text in pairs(set_).items():
        owner, _, name = path.partition(".")
        if not name or owner not in (*controller_names(), "decco"):
            raise InputError(f"--set {path}: name a controller and its setting, as in decco.eta")
        value: object = text
        with suppress(ValueError):
            value = json.loads(text)
        options.setdefault(owner, {})[name] = value
    check_control(control := Control(controller, scheduler, seed, json.dumps(options)))
    return control
