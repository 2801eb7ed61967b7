"""Which tilt-and-power controllers exist, and what each needs from a network."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from son_core.errors import InputError
from son_core.limits import PROFILES, Limits
from son_core.network import Network

FIXED = "fixed"
PLANNER = "planner"
PAPER = "rlfnn-paper"


@cache
def tuners() -> dict[str, EntryPoint]:
    """The controllers that run in agents: ours, and those of any other installed package.

    Each entry point is called with `(network, control)` and gives a `son_core.learning.Tuner`.
    If it also has a static `check_options(control)`, that is called before any network is known.
    """
    return {entry.name: entry for entry in entry_points(group="son.controllers")}


def controller_names() -> list[str]:
    return sorted([FIXED, PLANNER, *tuners()])


def check_controller(name: str, network: Network | None = None) -> None:
    """Refuse an unknown controller, or one that cannot work on this network."""
    if name not in controller_names():
        raise InputError(f"unknown controller {name!r}: choose {', '.join(controller_names())}")
    if network is None:
        return
    can = network.capabilities
    if name == PAPER and not can.simulated:
        raise InputError(f"{name} explores at random and harms users: it runs only in simulation")
    if name == PLANNER and not can.has_reports:
        raise InputError(f"{name} needs measurement reports, and {network.name} gives none")
    if name in tuners() and not can.has_kpis:
        raise InputError(f"{name} needs cell counters, and {network.name} gives none")


def limits_for(controller: str, network: Network) -> Limits:
    """The network's own profile, except that the published method is bound by range alone."""
    as_published = controller == PAPER and network.capabilities.simulated
    return PROFILES["range" if as_published else network.limits_profile]
