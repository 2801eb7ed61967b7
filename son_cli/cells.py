"""`son cells`: read a cell sheet and show how it was understood."""

from pathlib import Path
from typing import Annotated

import typer

from son_cli.options import AssumeOption, ColumnOption
from son_core.options import pairs

app = typer.Typer()


@app.command()
def cells(
    sheet: Annotated[Path, typer.Argument(help="CSV, tab-separated text or Excel.")],
    out: Annotated[Path | None, typer.Option(help="Write the standard form here.")] = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
    join: Annotated[
        list[Path] | None, typer.Option(help="Add this file's columns, matched by cell or site.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER=VALUE", help="Keep only these rows; A|B allows either."),
    ] = None,
    distinct: Annotated[
        bool, typer.Option("--distinct", help="Keep one row per position, azimuth and carrier.")
    ] = False,
    worksheet: Annotated[str | None, typer.Option(help="Read this part of a workbook.")] = None,
) -> None:
    """Read a cell sheet, show how it was understood, and write the standard form."""
    from son_core.files.sheet import read_sheet
    from son_core.files.source import check_output, write_atomic
    from son_core.files.summary import describe_sheet

    read = read_sheet(
        sheet,
        pairs(column),
        pairs(assume),
        simulation=True,
        join=join or (),
        where=pairs(where),
        distinct=distinct,
        worksheet=worksheet,
    )
    typer.echo(describe_sheet(read))
    if out:
        check_output(out, sheet, *(join or ()))
        write_atomic(out, read.standard_csv(out.parent))
        typer.echo(f"Wrote {out}", err=True)
