"""`son rehearse`."""

import json
from typing import Annotated

import typer

from son_cli.options import (
    AssumeOption,
    ColumnOption,
    ControllerOption,
    ScenarioArgument,
    SeedOption,
    SetOption,
    control_from,
    progress_bar,
    scenario_from,
)

app = typer.Typer()


@app.command()
def rehearse(
    scenario: ScenarioArgument,
    controller: ControllerOption = None,
    adapter: Annotated[str, typer.Option(help="files or o1.")] = "files",
    period: Annotated[str, typer.Option(help="Of the counters: 15m, 1h or 1d.")] = "1h",
    days: Annotated[int, typer.Option(min=1, help="How long the controller runs.")] = 14,
    history_days: Annotated[
        int, typer.Option(min=0, help="Of counters and reports that are there at the start.")
    ] = 7,
    histogram: Annotated[
        bool, typer.Option("--histogram", help="Counters give throughput in bins, not only means.")
    ] = False,
    faults: Annotated[
        bool, typer.Option(help="Late files, failed changes, edits, new cells and restarts.")
    ] = True,
    seed: SeedOption = 0,
    set_: SetOption = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Simulate weeks of real operation behind the gateway, to see what a controller would do."""
    from rich.console import Console

    from son_lab.rehearsal import NO_FAULTS, Conditions, Faults, Rehearsal, summary

    conditions = Conditions(
        adapter, period, days, history_days, histogram, faults=Faults() if faults else NO_FAULTS
    )
    control = control_from(controller or "rlfnn", "", seed, set_)
    world = scenario_from(scenario, column, assume)
    with (
        progress_bar(control.controller, days * 24) as advance,
        Rehearsal(world, control, conditions) as rehearsal,
    ):
        rehearsal.run(until=advance)
        outcome = rehearsal.outcome()
    if as_json:
        print(json.dumps(summary.as_data(rehearsal, outcome), indent=2))
    else:
        Console().print(summary.as_text(rehearsal, outcome))
