"""`son run`."""

import json
from typing import Annotated

import typer

from son_cli.options import (
    AssumeOption,
    ColumnOption,
    ControllerOption,
    ScenarioArgument,
    SchedulerOption,
    SeedOption,
    SetOption,
    control_from,
    progress_bar,
    scenario_from,
)

app = typer.Typer()


@app.command()
def run(
    scenario: ScenarioArgument,
    controller: ControllerOption = None,
    scheduler: SchedulerOption = "",
    rounds: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="By default, the scenario's own number."),
    ] = None,
    seed: SeedOption = 0,
    model: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Start from this model file.")
    ] = None,
    set_: SetOption = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Run a controller on a scenario in this process, and compare it with the reference."""
    from pathlib import Path

    from rich.console import Console

    from son_core.model_files import read_model
    from son_lab import runner, summary

    world = scenario_from(scenario, column, assume)
    control = control_from(
        controller or ("fixed" if world.mimo else "rlfnn"), scheduler, seed, set_
    )
    models = [read_model(Path(path)) for path in model or ()]
    with progress_bar(control.controller, rounds or world.rounds) as advance:
        done = runner.run(world, control, rounds, models=models, on_round=advance)
    if as_json:
        print(json.dumps(summary.as_data(done, world.name, control), indent=2))
    else:
        Console().print(summary.as_table(done, world.name, control))
