"""Gathers the commands. Each imports what it needs when it runs, so that `son` starts quickly."""

import os
import sys

import typer

from son_cli import cells, compare, gateway, operate, plan, rehearse, run, services, train
from son_core.errors import InputError

app = typer.Typer(
    help="A self-organising-network controller for LTE and 5G. Try `son demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (services, run, rehearse, compare, train, cells, plan, gateway, operate):
    app.add_typer(commands.app)


def main() -> None:
    # Our matrices are small, and services come many to a machine: BLAS threads only cost.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its faults reach our own log
    try:
        app()
    except InputError as error:
        sys.exit(f"son: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"son: {place}{error.strerror or error}")
