"""`son demo`, and the services one at a time."""

from pathlib import Path
from typing import Annotated

import typer

from son_cli.options import (
    AssumeOption,
    ColumnOption,
    ConfigOption,
    ControllerOption,
    ScenarioArgument,
    SchedulerOption,
    SeedOption,
    SetOption,
    control_from,
    scenario_from,
)

app = typer.Typer()
PANEL = "Services"


@app.command()
def demo(
    scenario: ScenarioArgument = "hotspots",
    controller: ControllerOption = None,
    scheduler: SchedulerOption = "",
    agents: Annotated[
        int | None,
        typer.Option(
            min=1, max=200, help="Processes. By default one a sector, or 8 past 30 cells."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For the dashboard and API.")] = 8000,
    browser: Annotated[bool, typer.Option(help="Open the dashboard.")] = True,
    seed: SeedOption = 0,
    rate: Annotated[float, typer.Option(min=0.01, help="At most this many rounds a second.")] = 12,
    data_dir: Annotated[
        Path | None, typer.Option(help="Keep the database and logs here after it stops.")
    ] = None,
    set_: SetOption = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
) -> None:
    """Start the simulator, the NMS and the agents as separate processes. Ctrl-C stops them."""
    from son_lab.demo import run_demo

    world = scenario_from(scenario, column, assume)
    scheduler = scheduler or ("decco" if world.mimo else "")
    control = control_from(controller or "rlfnn", scheduler, seed, set_)
    run_demo(world, control, agents, port, 1 / rate, data_dir, browser, typer.echo)


@app.command(rich_help_panel=PANEL)
def nms(config: ConfigOption = None) -> None:
    """Run the central NMS, with the dashboard and the REST API."""
    from nms_central.service import NmsSettings, serve

    serve(NmsSettings.load(config))


@app.command(rich_help_panel=PANEL)
def agent(
    config: ConfigOption = None,
    cells: Annotated[
        str | None, typer.Option(metavar="ID,ID", help="Take these cells and no others.")
    ] = None,
) -> None:
    """Run an agent. The NMS gives it its cells."""
    from son_agent.service import AgentSettings, serve

    serve(AgentSettings.load(config, cells=cells))


@app.command(rich_help_panel=PANEL)
def simulator(
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]")] = None,
    config: ConfigOption = None,
    column: ColumnOption = None,
    assume: AssumeOption = None,
) -> None:
    """Serve a simulated network to the agents."""
    from simulator.service import SimulatorSettings, serve

    settings = SimulatorSettings.load(config, scenario=scenario)
    serve(settings, scenario_from(settings.scenario, column, assume))


@app.command(rich_help_panel=PANEL)
def certs(
    folder: Annotated[Path, typer.Argument()] = Path("son-data/certs"),
    renew: Annotated[bool, typer.Option("--renew", help="Replace those that are there.")] = False,
) -> None:
    """Make the certificates by which the services know each other."""
    from son_wire.certificates import ensure_certificates

    made = ensure_certificates(folder, renew)
    typer.echo(
        f"Wrote certificates to {folder}." if made else f"{folder} has certificates already."
    )
