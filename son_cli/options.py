"""Options that several commands share."""

from typing import Annotated

import typer

from son_core.errors import InputError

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


def pairs(options: list[str] | None) -> dict[str, str]:
    """Repeated NAME=VALUE options as a dictionary."""
    for option in options or ():
        if "=" not in option:
            raise InputError(f"{option!r} should have the form NAME=VALUE")
    return dict(option.split("=", 1) for option in options or ())
