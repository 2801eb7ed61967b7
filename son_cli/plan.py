"""`son plan`, and files to try it on."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from son_cli.options import AssumeOption, ColumnOption, spinner
from son_core.errors import InputError
from son_core.options import pairs

app = typer.Typer()
EXAMPLE = Path(__file__).with_name("example")


@app.command()
def plan(
    sheet: Annotated[Path, typer.Argument(help="The settings in force during the reports.")],
    reports: Annotated[Path, typer.Option(metavar="FILE", help="Phones' measurement reports.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The changes.")] = Path("plan.csv"),
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keeps what earlier calls learned.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An HTML page, with before and after maps.")
    ] = None,
    new_sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The sheet with the plan applied, as CSV.")
    ] = None,
    max_tilt_step_deg: Annotated[float, typer.Option(min=0, max=30)] = 1.0,
    max_power_step_db: Annotated[float, typer.Option(min=0, max=30)] = 1.0,
    objective: Annotated[Literal["throughput", "coverage"], typer.Option()] = "throughput",
    weak_rsrp_dbm: Annotated[float, typer.Option(help="Coverage is weak below this.")] = -110.0,
    overlap_db: Annotated[float, typer.Option(help="The lead that a server should have.")] = 6.0,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="power_price, min_reports and so on."),
    ] = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
    report_column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=HEADER", help="Read a field from this column of the reports."),
    ] = None,
) -> None:
    """Propose the next tilts and powers from a cell sheet and measurement reports."""
    from nms_central.planner import offline
    from nms_central.planner import report as words
    from nms_central.planner.options import Options
    from son_core.files.reports import read_reports
    from son_core.files.sheet import read_sheet
    from son_core.files.source import check_output, write_atomic
    from son_core.files.toml import validated
    from son_core.limits import Limits

    given: dict[str, object] = {"objective": objective}
    given |= {"weak_rsrp_dbm": weak_rsrp_dbm, "overlap_db": overlap_db}
    given |= {name.removeprefix("planner."): value for name, value in pairs(set_).items()}
    options = validated(Options, given, "son plan")
    if not max_tilt_step_deg + max_power_step_db >= 0:
        raise InputError("--max-tilt-step-deg and --max-power-step-db must be numbers")
    if state and state.exists() and not state.is_dir():
        raise InputError(f"{state}: --state should name a folder")
    outputs = [path for path in (out, report, new_sheet) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--out, --report and --new-sheet must name different files")
    for path in outputs:
        check_output(path, sheet, reports)

    cells = read_sheet(sheet, pairs(column), pairs(assume))
    heard = read_reports(reports, cells, pairs(report_column))
    for note in *(f"{sheet}: {warning}" for warning in cells.warnings), *heard.notes:
        typer.echo(note, err=True)
    limits = Limits(max_tilt_step_deg, max_power_step_db)
    waiting = partial(typer.echo, f"Waiting for another `son plan` that uses {state}", err=True)
    with offline.locked_state(state, waiting) if state else nullcontext():
        with spinner("Planning. The first run after an install also compiles, for about 10 s."):
            done = offline.plan_sheet(cells, heard.required(), limits, options, state)

        texts = {out: done.as_csv()}
        texts |= {report: words.page(done)} if report else {}
        texts |= {new_sheet: cells.updated_csv(*done.settings)} if new_sheet else {}
        if state:
            done.save_state(state)
        for path, text in texts.items():
            write_atomic(path, text)
    typer.echo("\n".join([*words.finding_lines(done), words.headline(done)]), err=True)
    typer.echo(f"Wrote {', '.join(map(str, texts))}", err=True)


@app.command()
def example(folder: Annotated[Path, typer.Argument()] = Path("example")) -> None:
    """Write an invented cell sheet and its reports, to try `son plan` on."""
    files = {folder / path.name: path.read_bytes() for path in sorted(EXAMPLE.glob("*.csv"))}
    for path, data in files.items():
        if path.exists() and path.read_bytes() != data:
            raise InputError(f"{path}: it exists already; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        path.write_bytes(data)
    sheet, reports = files
    typer.echo(f"Wrote {sheet} and {reports}. Next:\n")
    typer.echo(f"  son plan {sheet} --reports {reports} --out plan.csv --report plan.html")
