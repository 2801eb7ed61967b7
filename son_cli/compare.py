"""`son compare`."""

from pathlib import Path
from typing import Annotated

import typer

from son_cli.options import AssumeOption, ColumnOption, ScenarioArgument, scenario_from

app = typer.Typer()


@app.command()
def compare(
    scenario: ScenarioArgument,
    controllers: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Controllers, schedulers or your own .py files, each with any :OPTION=VALUE. "
            "By default rlfnn,planner; with massive MIMO, decco,search,slnr.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="How many to run.")] = 10,
    first_seed: Annotated[
        int, typer.Option(min=0, max=2**30, help="Tune from 100, and report from 0.")
    ] = 0,
    rounds: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="By default, the scenario's own number."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The report. Raw results go beside it.")
    ] = Path("report.html"),
    baselines: Annotated[bool, typer.Option(help="Run the baselines too.")] = True,
    paper_figures: Annotated[
        bool, typer.Option(help="With massive MIMO, also train and draw the DECCO paper's figures.")
    ] = True,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Local processes; by default one a core.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead.")
    ] = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
) -> None:
    """Compare controllers and baselines on the same users, and write a report."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from son_lab.compare import comparison, methods, output, tables, workers

    world = scenario_from(scenario, column, assume)
    if controllers is None:
        controllers = "decco,search,slnr" if world.mimo else "rlfnn,planner"
    chosen = methods.parse_methods(controllers.split(","), world, baselines)
    files = output.Output(out)
    inputs = [Path(scenario), Path(world.layout.sheet or "")]
    files.check(inputs + [path for method in chosen for path in method.files])

    errors = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    progress = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    task = progress.add_task("Runs", total=None)

    def show(done: int, total: int) -> None:
        progress.update(task, completed=done, total=total)
        if not errors.is_terminal and done and 10 * done % total < 10:
            typer.echo(f"{done} of {total} runs done", err=True)

    with workers.workers(jobs, cluster, show) as each:
        with progress:
            chosen_seeds = range(first_seed, first_seed + seeds)
            done = comparison.compare(world, chosen, chosen_seeds, rounds, each)
        Console().print(tables.for_terminal(done))
        files.write(done)
        if world.mimo and paper_figures:
            from son_lab.decco_figures import paper_sections

            typer.echo("Training policies for the paper's figures", err=True)
            with progress:
                files.write(done, paper_sections(world, done.seeds, done.rounds, each))
    typer.echo(f"Wrote {', '.join(map(str, files.paths))}", err=True)
