"""The gateway: one adapter, found by name, behind the Radio service."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import Field

from son_core.adapter import AdapterError, RadioAdapter
from son_core.errors import InputError
from son_gateway.options import Setup
from son_wire.process import serve_radio, start_observing
from son_wire.radio import Pace
from son_wire.settings import RadioSettings

GROUP = "son.adapters"

Factory = Callable[[Setup], RadioAdapter]


class GatewaySettings(RadioSettings):
    deadline_s: float = Field(default=20.0, gt=0, allow_inf_nan=False)
    period_s: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # least time between rounds
    state_dir: Path = Path("gateway-state")  # from the settings file's folder
    adapter: dict[str, Any]  # `name`, and whatever that adapter takes

    def setup(self, source: Path) -> Setup:
        table = {key: value for key, value in self.adapter.items() if key != "name"}
        return Setup(source, table, source.parent / self.state_dir.expanduser())


def installed() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


@contextmanager
def open_adapter(settings: GatewaySettings, setup: Setup) -> Iterator[RadioAdapter]:
    """The adapter that the settings name. If it has a `close`, that is called afterwards."""
    name = settings.adapter.get("name")
    if name not in installed():
        raise InputError(f"{setup.source}: adapter.name: should be one of {', '.join(installed())}")
    try:
        factory: Factory = entry_points(group=GROUP)[name].load()
        adapter = factory(setup)
    except ModuleNotFoundError as error:
        extra = "; install son-controller[o1]" if error.name in ("lxml", "ncclient") else ""
        raise InputError(f"adapter {name} needs the package {error.name}{extra}") from None
    except AdapterError as error:
        raise InputError(f"adapter {name} could not start: {error}") from None
    try:
        yield adapter
    finally:
        if close := getattr(adapter, "close", None):
            close()


def serve(source: Path) -> None:
    """Until SIGINT or SIGTERM."""
    settings = GatewaySettings.load(source)
    start_observing("gateway", settings)
    with open_adapter(settings, settings.setup(source)) as adapter:
        serve_radio(adapter, settings, Pace(settings.period_s, settings.deadline_s))
