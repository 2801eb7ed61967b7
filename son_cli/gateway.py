"""`son gateway`, and the commands that try an adapter out."""

from pathlib import Path
from typing import Annotated

import typer

from son_core.errors import InputError

app = typer.Typer()
adapter = typer.Typer(help="Try out an adapter for a real network.", no_args_is_help=True)
app.add_typer(adapter, name="adapter")

CONFIG = typer.Option(envvar="SON_CONFIG", help="The gateway's TOML file of settings.")


@app.command(rich_help_panel="Services")
def gateway(config: Annotated[Path, CONFIG]) -> None:
    """Serve a real network to the agents, in the simulator's place."""
    from son_gateway.service import serve

    serve(config)


@adapter.command("list")
def list_() -> None:
    """Name the adapters that are installed."""
    from son_gateway.service import installed

    typer.echo("\n".join(installed()))


@adapter.command()
def check(
    config: Annotated[Path | None, CONFIG] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Check a Radio service instead.")
    ] = None,
    certs_dir: Annotated[Path, typer.Option(envvar="SON_CERTS_DIR", help="For --address.")] = Path(
        "son-data/certs"
    ),
    take_over: Annotated[
        bool,
        typer.Option("--take-over", help="Take that service's cells, to see its windows too."),
    ] = False,
    write: Annotated[
        str | None, typer.Option(metavar="CELL", help="Also move this cell a step, and back.")
    ] = None,
    wait_s: Annotated[float, typer.Option(min=0.1, help="For each window or change.")] = 40.0,
) -> None:
    """Run the contract suite. It changes nothing without --write."""
    from son_gateway.inspection import check_local, check_remote

    if address:
        results = check_remote(address, certs_dir, take_over, write, wait_s)
    elif config:
        results = check_local(config, write, wait_s)
    else:
        raise InputError("give the gateway's settings with --config, or a service's --address")
    failed = False
    for name, outcome, detail in results:
        typer.echo(f"{outcome:8}{name}" + (f": {detail}" if detail else ""))
        failed |= outcome == "failed"
    raise typer.Exit(failed)


@adapter.command()
def counters(
    files: Annotated[list[Path], typer.Argument(help="PM files or tables of counters.")],
    config: Annotated[Path, CONFIG],
) -> None:
    """Print, as CSV, the measurements that the counter map makes of some files."""
    from son_core.files.writing import csv_text
    from son_gateway.inspection import COUNTER_HEADER, counter_rows

    rows, left_out = counter_rows(config, files)
    for cause, count in left_out.items():
        typer.echo(f"Left out {count} {cause}.", err=True)
    if not rows:
        raise InputError("the files give no measurement of any cell in the sheet")
    typer.echo(csv_text(COUNTER_HEADER, rows), nl=False)
