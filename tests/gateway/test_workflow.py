"""Real adapters under the NMS and an agent: what an operator sees when things go wrong."""

import numpy as np
import pytest
from ncclient.operations import Commit

from nms_central.workflow import actions
from son_agent.agent import Agent
from son_core.errors import InputError
from son_core.messages import Control
from son_lab import agent_name
from son_lab.system import System
from tests.doubles import row_of_sites
from tests.gateway.rig import NOON_S, Rig, dn, meas_info, netconf, pm_file
from tests.gateway.server import nr_model, stored

FILES = {"name": "files", "sheets": "sheets", "changes": "changes"}
COUNTERS = {"folder": "counters", "period_s": 900, "wait_s": 0}


class Network(System):
    """The gateway's clock follows the system's, and what the NMS stores is kept."""

    def __init__(self, rig, controller="fixed"):
        self.rig, self.records, self.alarms = rig, {}, []
        super().__init__(rig.start(), Control(controller))
        self.steps(1)

    def tick(self):
        self.rig.now_s = NOON_S + 60 + self.now_s
        super().tick()

    def store(self, record):
        for rows in getattr(record, "records", ()):
            self.records |= {row["id"]: row for row in rows.rows()}
        self.alarms += [alarm for alarm in getattr(record, "alarms", ()) if alarm.detail]

    def steps(self, count):
        for _ in range(count):
            self.step()
        return [record["state"] for record in self.records.values()]

    def tilt(self, cells, tilt_deg):
        workflow, wanted = self.central.workflow, np.full((2, len(cells)), [[tilt_deg], [np.nan]])
        actions.change_by_hand(workflow.book, workflow.limits, np.array(cells), wanted, "ann", "")


def test_applied_but_not_acknowledged_ends_with_one_move_and_one_record(
    serve, tmp_path, monkeypatch
):
    network = row_of_sites(1, tilt_deg=4.0)
    server = serve(nr_model(network.cells))
    system = Network(Rig(tmp_path, network, netconf=netconf([server])))
    commit, confirmations = Commit.request, []

    def commit_and_drop(self, **options):
        commit(self, **options)
        if not options.get("confirmed"):
            confirmations.append(options)
            raise EOFError

    monkeypatch.setattr(Commit, "request", commit_and_drop)
    system.tilt([0], 5.0)
    assert system.steps(1) == ["sent"] and confirmations
    system.nodes[agent_name(0)] = Agent()
    assert system.steps(8) == ["applied"]
    with server.engineer() as session:
        assert stored(session)["C0"][0] == 50
    assert len(confirmations) == 1 == system.central.workflow.book.motion.moves[0]
    system.rig.close()


def test_acknowledged_but_not_applied_raises_an_alarm_and_takes_no_further_step(tmp_path):
    system = Network(Rig(tmp_path, row_of_sites(1, tilt_deg=4.0), settle_s=10, **FILES))
    system.tilt([0], 5.0)
    assert system.steps(2) == ["sent"]
    assert system.steps(10) == ["not_applied"]
    assert [(alarm.kind, alarm.cell) for alarm in system.alarms] == [("not_applied", 0)]
    assert len(list(tmp_path.glob("changes/changes-*.csv"))) == 1


def test_a_listed_change_counts_as_applied_when_the_next_sheet_shows_it(tmp_path):
    system = Network(rig := Rig(tmp_path, **FILES))
    system.tilt([0], 7.0)
    assert system.steps(10) == ["sent"]
    rig.drop("sheets/next.csv", (tmp_path / "cells.csv").read_text().replace(",6,", ",7,", 1))
    assert system.steps(3) == ["applied"]
    assert len(list(tmp_path.glob("changes/changes-*.csv"))) == 1


def test_a_three_cell_plan_that_meets_a_lock_is_reported_as_partial(serve, tmp_path):
    network = row_of_sites(3)
    sites = ["S0", "S1", "S2"]
    servers = [serve(nr_model(network.cells.take(network.cells.site_id == s))) for s in sites]
    system = Network(Rig(tmp_path, network, netconf=netconf(*zip(servers, sites, strict=True))))
    with servers[1].engineer() as session, session.locked("candidate"):
        system.tilt([0, 3, 6], 7.0)
        assert system.steps(2) == ["applied", "refused", "applied"]
    [alarm] = system.alarms
    assert "someone else has locked it" in alarm.detail and "went on without it" in alarm.detail
    for server in servers:
        with server.engineer() as session:
            assert session.lock("candidate").ok
    system.rig.close()


@pytest.mark.parametrize("load", [0, "NIL", None, 5])
def test_a_cell_whose_load_is_unknown_is_held(tmp_path, load):
    system = Network(rig := Rig(tmp_path, row_of_sites(1), counters=COUNTERS, **FILES), "load-rule")
    busy = {"DRB.MeanActiveUeDl": 90, "RRU.PrbTotDl": 100, "DRB.PdcpSduVolumeDL": 9900}
    quiet = busy | {"DRB.MeanActiveUeDl": 2, "RRU.PrbTotDl": load}
    rows = {dn(0): busy} | ({} if load is None else {dn(1): quiet, dn(2): quiet})
    rig.drop("counters/noon.xml", pm_file(meas_info(NOON_S, rows)))
    system.steps(4)
    assert system.central.window.measurements.traffic_kbps[0] == 11_000
    proposed = {record["cell"] for record in system.records.values()}
    assert proposed - {0} == ({1, 2} if load == 5 else set())


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        ("planner", "needs measurement reports"),
        ("rlfnn", "needs cell counters"),
        ("rlfnn-paper", "only in simulation"),
    ],
)
def test_a_controller_refuses_an_adapter_that_lacks_what_it_needs(tmp_path, controller, message):
    with pytest.raises(InputError, match=message):
        Network(Rig(tmp_path, **FILES), controller)
