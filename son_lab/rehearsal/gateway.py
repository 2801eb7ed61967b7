"""The real gateway, set up as an operator would, on the rehearsal's folders and clock."""

from typing import Any

from son_core.changes import Changes, Refusals, Settings
from son_core.measurements import Window
from son_core.network import Network
from son_gateway import files_only, o1
from son_gateway.live import LiveAdapter
from son_gateway.options import Setup
from son_lab.rehearsal.change_lists import FieldTeam
from son_lab.rehearsal.conditions import Conditions
from son_lab.rehearsal.counter_export import WAIT_S
from son_lab.rehearsal.counters import EDGES_KBPS, HISTOGRAM
from son_lab.rehearsal.folders import Folders
from son_lab.rehearsal.nodes import SETTLE_S, Nodes
from son_lab.rehearsal.timeline import Timeline
from son_lab.rehearsal.world import World


class Gateway:
    """Passes the Radio server's calls on to the adapter, and notes when that has nothing more."""

    adapter: LiveAdapter

    def __init__(
        self, world: World, timeline: Timeline, folders: Folders, conditions: Conditions
    ) -> None:
        self._timeline, self._folders, self._conditions = timeline, folders, conditions
        self.equipment: Nodes | FieldTeam = (
            Nodes(world, timeline, conditions.faults)
            if conditions.adapter == "o1"
            else FieldTeam(world, timeline, folders, conditions.faults)
        )
        self.clock_error_s = 0.0
        self.idle = False

    def start(self) -> None:
        """Read the sheet and the saved state, as a new process would."""
        if isinstance(self.equipment, Nodes):
            self.adapter = o1.over(self.equipment, self._setup(), self._clock, SETTLE_S)
            self.equipment.connect(self.describe().cells.cell_id.tolist())
        else:
            folders = {"sheets": self._folders.sheets, "changes": self._folders.changes}
            self.adapter = files_only.create(self._setup(**folders), self._clock)

    def describe(self) -> Network:
        return self.adapter.describe()

    def measure(self, with_reports: bool) -> Window | None:
        window = self.adapter.measure(with_reports)
        self.idle = window is None
        return window

    def apply(self, changes: Changes) -> Refusals | None:
        refusals = self.adapter.apply(changes)
        if isinstance(self.equipment, FieldTeam):
            self.equipment.collect()
        return refusals

    def read_back(self) -> Settings:
        return self.adapter.read_back()

    def true_time_s(self) -> float:
        return self._timeline.now_s

    def _clock(self) -> float:
        return self.true_time_s() + self.clock_error_s

    def _setup(self, **more: Any) -> Setup:
        folders, conditions = self._folders, self._conditions
        counters = {"folder": folders.counters, "period_s": conditions.period_s, "wait_s": WAIT_S}
        if conditions.histogram:
            counters["map"] = {"histogram": {"counter": HISTOGRAM, "edges_kbps": EDGES_KBPS}}
        table = {
            "sheet": folders.sheet,
            "counters": counters,
            "reports": {"folder": folders.reports},
            "quiet_s": 0.0,  # files arrive whole
        }
        return Setup(folders.root / "gateway.toml", table | more, folders.state)
