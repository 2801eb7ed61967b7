"""The boundary between the controller and a network, simulated or real."""

from typing import Protocol, runtime_checkable

from son_core.changes import Changes, Refusals, Settings
from son_core.measurements import Window
from son_core.mimo import Scheduling
from son_core.network import Network


class AdapterError(Exception):
    """The equipment could not be reached. The Radio server logs it and tries again later."""


class RadioAdapter(Protocol):
    """The Radio server calls these from one thread, so they may block for a bounded time."""

    def describe(self) -> Network:
        """The network. It stays the same for the life of the adapter."""

    def measure(self, with_reports: bool) -> Window | None:
        """The next window, with a row for every cell, or None if it is not there yet.

        On a real network it is called again only once the NMS has stored the last window.
        """

    def apply(self, changes: Changes) -> Refusals | None:
        """Request absolute settings, in one commit per node.

        Repeating a change does nothing. A cell at neither its old nor its new settings is
        refused. No refusal does not mean applied: only reading back shows that.
        """

    def read_back(self) -> Settings:
        """The settings in force now, for every cell; NaN where they are unknown."""


@runtime_checkable
class MimoAdapter(Protocol):
    """An adapter whose capabilities say `has_mimo`."""

    def schedule(self, scheduling: Scheduling) -> None: ...


@runtime_checkable
class SwitchableAdapter(Protocol):
    """An adapter whose capabilities say `simulated`."""

    def switch_site(self, site_id: str, on_air: bool) -> None: ...
