"""Everything that the NMS knows about one network, saved and loaded."""

from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from nms_central.evidence.edits import Edits
from nms_central.evidence.hours import FIGURE_COUNT, Calendar
from nms_central.evidence.reference import Reference
from nms_central.plans import Findings
from nms_central.samples import Before
from nms_central.store.documents import Arrays, Documents
from nms_central.store.logs import Changes, active_alarms, save_alarms, save_deeds
from nms_central.store.slots import Slots
from nms_central.workflow.journal import Motion, Saved, Unsaved
from nms_central.workflow.policy import Cluster, Policy
from nms_central.workflow.reports import WaitingReports
from son_core.columns import Bools
from son_core.measurements import Reports
from son_core.network import Network
from son_wire.codec import decode, encode
from son_wire.v1.radio_pb2 import ControlResponse


def save_network(connection: Connection, network: Network) -> None:
    Documents(connection).put("network", encode(network, ControlResponse))


def load_network(connection: Connection) -> Network | None:
    """The one last seen, so that operators can work before the radio is up."""
    data = Documents(connection).get("network")
    network = decode(data, ControlResponse) if data else None
    return network if isinstance(network, Network) else None


@dataclass(frozen=True, eq=False)
class NetworkState:
    slots: Slots

    def documents(self, connection: Connection) -> Documents:
        return Documents(connection, self.slots.id)

    def load_workflow(self, connection: Connection) -> Saved:
        documents, slots = self.documents(connection), self.slots
        time_s = documents.get_json("time", float) or 0.0
        motion = vars(Motion.of(slots.network))
        if stored := documents.get_arrays("motion"):
            motion = {
                name: slots.spread(stored["slot"], stored[name], default)
                for name, default in motion.items()
            }
        changes = Changes(connection, slots)
        policy = documents.get_json("policy", Policy) or Policy.of(slots.network)
        cell_policy = slots.load_policy(connection)
        # A cell that returns to the network may name a cluster that has since been removed.
        clusters = dict.fromkeys(set(cell_policy.cluster.tolist()), Cluster("off"))
        return Saved(
            time_s,
            changes.next_id(),
            changes.open(),
            active_alarms(connection, slots, time_s),
            Motion(**motion),
            replace(policy, clusters=clusters | policy.clusters),
            cell_policy,
            self._load_reference(connection),
            WaitingReports(
                self.load_reports(connection, "waiting reports"),
                documents.get_json("waiting reports' time", float) or 0.0,
            ),
        )

    def save_workflow(self, connection: Connection, unsaved: Unsaved, now_s: float) -> None:
        documents, slots = self.documents(connection), self.slots
        if unsaved.records:
            Changes(connection, slots).save(unsaved.records)
        for rollbacks in unsaved.rollbacks:
            Changes(connection, slots).mark_undone(rollbacks, float(rollbacks.updated_s.max()))
        if waiting := unsaved.reports:
            documents.put_json("waiting reports' time", float(waiting.time_s))
            documents.remove("waiting reports")
            if waiting.reports:
                self.save_reports(connection, "waiting reports", waiting.reports)
        save_alarms(connection, slots, unsaved.alarms)
        save_deeds(connection, unsaved.deeds, now_s)
        if unsaved.motion:
            documents.put_arrays("motion", {"slot": slots.slot, **vars(unsaved.motion)})
        if unsaved.policy:
            documents.put_json("policy", unsaved.policy)
        if unsaved.cell_policy:
            cell = np.unique(np.concatenate(unsaved.policy_cells))
            slots.save_policy(connection, unsaved.cell_policy, cell)
        if (findings := unsaved.findings) is not None:
            documents.put_arrays("findings", vars(findings) | {"cell": slots.slot[findings.cell]})

    def load_findings(self, connection: Connection) -> Findings | None:
        if not (stored := self.documents(connection).get_arrays("findings")):
            return None
        findings = replace(Findings(**stored), cell=self.slots.rows_at(stored["cell"]))
        return findings.take(findings.cell >= 0)

    def save_reports(self, connection: Connection, name: str, reports: Reports) -> None:
        slot = np.where(reports.cell >= 0, self.slots.slot[reports.cell], -1)
        self.documents(connection).put_arrays(name, vars(reports) | {"cell": slot} | self._origin)

    def load_reports(self, connection: Connection, name: str) -> Reports | None:
        """None also if positions are now counted from another origin."""
        stored = self.documents(connection).get_arrays(name)
        if not stored or not np.array_equal(stored["origin"], self._origin["origin"], True):
            return None
        cell = np.where(stored["cell"] >= 0, self.slots.rows_at(stored["cell"]), -1)
        stored |= {"cell": cell, "rsrp_dbm": np.where(cell >= 0, stored["rsrp_dbm"], np.nan)}
        return Reports(*(stored[column.name] for column in fields(Reports))).take(cell[:, 0] >= 0)

    def save_before(self, connection: Connection, before: Before) -> None:
        self.documents(connection).put_arrays("before", vars(before))

    def load_before(self, connection: Connection) -> Before:
        stored = self.documents(connection).get_arrays("before")
        return Before(stored["by_hour"]) if stored else Before.blank()

    def save_reference(self, connection: Connection, reference: Reference) -> None:
        slot, hours = self.slots.slot, reference.by_hour_of_week
        figures = np.array(list(hours.values()), np.float32).reshape(
            len(hours), FIGURE_COUNT, len(slot)
        )
        arrays = {
            "slot": slot,
            "neighbourhood": slot[self.slots.network.neighbourhood],
            "calendar": np.array(astuple(reference.calendar)),
            "hour_of_week": np.array(list(hours), dtype=np.int64),
            "figures": figures.T,
            "since_s": reference.since_s,
            "until_s": reference.until_s,
            "at_baseline": reference.at_baseline,
            **vars(reference.edits),
        }
        self.documents(connection).put_arrays("reference", arrays)

    def lost_a_neighbour(self, connection: Connection) -> Bools:
        """The cells beside one that has left the network since the reference was stored."""
        none = np.zeros(len(self.slots.slot), dtype=bool)
        if not (stored := self.documents(connection).get_arrays("reference")):
            return none
        lost = self.slots.rows_at(stored["neighbourhood"]).min(axis=1) < 0
        return self.slots.spread(stored["slot"], lost, none)

    def _load_reference(self, connection: Connection) -> Reference | None:
        if not (stored := self.documents(connection).get_arrays("reference")):
            return None
        slots, slot, (hour_s, day_hours, by_time) = self.slots, stored["slot"], stored["calendar"]
        blank = Reference.blank(len(slots.slot), Calendar(hour_s, int(day_hours), bool(by_time)))
        unknown = np.full((len(slots.slot), *stored["figures"].shape[1:]), np.nan, np.float32)
        figures = slots.spread(slot, stored["figures"], unknown).T

        def column(name: str, owner: object) -> NDArray[Any]:
            return slots.spread(slot, stored[name], getattr(owner, name))

        return Reference(
            blank.calendar,
            dict(zip(stored["hour_of_week"].tolist(), figures, strict=True)),
            column("since_s", blank),
            column("until_s", blank),
            column("at_baseline", blank),
            Edits(column("noticed_s", blank.edits), column("doubt", blank.edits)),
        )

    @property
    def _origin(self) -> Arrays:
        network = self.slots.network
        return {"origin": np.array([network.origin_lat, network.origin_lon])}
