"""Everything that the NMS knows about one network, saved and loaded."""

from dataclasses import dataclass, fields, replace

import numpy as np
from sqlalchemy import Connection

from nms_central.plans import Findings
from nms_central.samples import CELL_FIGURES, Before, Sample
from nms_central.store.documents import Arrays, Documents
from nms_central.store.logs import Changes, active_alarms, save_alarms, save_deeds
from nms_central.store.slots import Slots
from nms_central.workflow.journal import Motion, Saved, Unsaved
from nms_central.workflow.policy import Cluster, Policy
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
        )

    def save_workflow(self, connection: Connection, unsaved: Unsaved, now_s: float) -> None:
        documents, slots = self.documents(connection), self.slots
        if unsaved.records:
            Changes(connection, slots).save(unsaved.records)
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

    def save_before(self, connection: Connection, before: Before | None) -> None:
        documents = self.documents(connection)
        if before is None:
            documents.remove("before")
            return
        arrays = {name: np.asarray(value) for name, value in vars(before.sample).items()}
        documents.put_arrays(
            "before", arrays | {"by_hour": before.by_hour, "slot": self.slots.slot}
        )

    def load_before(self, connection: Connection) -> Before | None:
        if not (stored := self.documents(connection).get_arrays("before")):
            return None
        unknown = np.full((len(self.slots.slot), len(CELL_FIGURES)), np.nan)
        cells = self.slots.spread(stored["slot"], stored["cells"], unknown)
        sample = Sample(
            float(stored["time_s"]), float(stored["duration_s"]), cells, stored["network"]
        )
        return Before(sample, stored["by_hour"])

    @property
    def _origin(self) -> Arrays:
        network = self.slots.network
        return {"origin": np.array([network.origin_lat, network.origin_lon])}
