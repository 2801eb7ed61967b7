"""`son train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from son_cli.options import AssumeOption, ColumnOption, progress_bar, scenario_from
from son_core.errors import InputError

app = typer.Typer()


@app.command()
def train(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SCENARIO]...",
            help="Massive-MIMO ones train DECCO, and others RL-FNN. By default, random layouts.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("model.json"),
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**30, help="By default, that of the shipped model.")
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="RL-FNN's episodes, or DECCO's iterations."),
    ] = None,
    method: Annotated[
        Literal["rich", "paper"] | None,
        typer.Option(help="DECCO: ours, with a richer state, or as published."),
    ] = None,
    eta: Annotated[float | None, typer.Option(help="DECCO as published: CASE's weight.")] = None,
    drops: Annotated[int | None, typer.Option(help="DECCO: how many networks to draw.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="DECCO.")] = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
) -> None:
    """Train an RL-FNN or DECCO model, for `son run --model` or import into the NMS."""
    from son_core.files.source import check_output
    from son_core.files.toml import validated
    from son_core.model_files import write_model
    from son_lab import train_decco, train_rlfnn

    worlds = [scenario_from(name, column, assume) for name in scenarios or ()]
    check_output(out, *map(Path, scenarios or ()))
    options = {"method": method, "eta": eta, "drops": drops, "learning_rate": learning_rate}
    if worlds and worlds[0].mimo:
        options |= {"seed": seed, "iterations": episodes}
        given = {name: value for name, value in options.items() if value is not None}
        recipe = validated(train_decco.Recipe, given, "son train")
        with progress_bar("DECCO", recipe.work) as advance:
            trained = train_decco.train_decco(worlds, recipe, advance)
        model, about = trained.model, trained.about
    elif unused := [name for name, value in options.items() if value is not None]:
        raise InputError(f"--{unused[0].replace('_', '-')} needs a massive-MIMO scenario")
    else:
        episodes = episodes or train_rlfnn.EPISODES
        with progress_bar("RL-FNN", episodes) as advance:
            model, about = train_rlfnn.train_rlfnn(worlds, seed or 0, episodes, advance)
    write_model(out, model, about)
    typer.echo(f"Wrote {out}", err=True)
