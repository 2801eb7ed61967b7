"""Against Debian's netconfd."""

import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from ncclient.operations import Commit
from structlog.testing import capture_logs

from son_core.errors import InputError
from son_gateway.contract import check_adapter
from tests.doubles import changes_of, row_of_sites
from tests.gateway.rig import Rig, netconf
from tests.gateway.server import BASE, carrier, entry, make_key, nr_model, stored
from tests.waiting import until

CELLS = row_of_sites().cells
START = (60, 19953)


@pytest.fixture
def gateway(tmp_path):
    rigs = []

    def start(*nodes, network=None, **settings):
        rigs.append(Rig(tmp_path, network, netconf=netconf(*nodes, **settings)))
        return rigs[-1].start()

    yield start
    for rig in rigs:
        rig.close()


def on_server(server):
    with server.engineer() as session:
        return stored(session)


def at_site(site, *children):
    return entry("ManagedElement", site, entry("GNBDUFunction", 7, *children))


def reasons(refusals):
    return dict(zip(refusals.cell.tolist(), refusals.reason.tolist(), strict=True))


@pytest.mark.parametrize("target", ["candidate", "running"])
def test_a_change_is_stored_in_the_models_units_and_leaves_no_lock(serve, gateway, target):
    server = serve(nr_model(CELLS), target)
    adapter = gateway([server])
    assert adapter.apply(changes_of([1, 4], [7.5, -1.0], [46.0, 43.0])) is None
    with server.engineer() as session, session.locked(target):
        assert stored(session) == dict.fromkeys(CELLS.cell_id, START) | {
            "C1": (75, 39811),
            "C4": (-10, 19953),
        }
    now = adapter.read_back()
    assert now.tilt_deg.tolist() == [6, 7.5, 6, 6, -1, 6]
    assert now.power_dbm.tolist() == [43, 46, 43, 43, 43, 43]


def test_it_keeps_the_contract(serve, tmp_path):
    server = serve(nr_model(CELLS))
    rig = Rig(tmp_path, netconf=netconf([server]))
    results = list(check_adapter(rig.start(), write_cell="C2", wait_s=0.1))
    rig.close()
    unproven = [result.detail for result in results if result.outcome != "passed"]
    assert unproven == ["it declares none"] * 2
    assert set(on_server(server).values()) == {START}


def test_an_engineers_edit_is_not_overwritten(serve, gateway):
    server = serve(nr_model(CELLS))
    adapter = gateway([server])
    server.edit(at_site("S0", carrier("C0", 3.0, 43.0)))
    assert reasons(adapter.apply(changes_of([0, 1], 7.0))) == {0: "its tilt is now 3°, not 6°"}
    assert adapter.read_back().tilt_deg[:2].tolist() == [3, 7]


def test_an_engineers_uncommitted_edit_is_neither_committed_nor_lost(serve, gateway):
    server = serve(nr_model(CELLS))
    adapter = gateway([server])
    with server.engineer() as session:
        edit = at_site("S1", carrier("C5", 2.0, 43.0))
        session.edit_config(f'<config xmlns="{BASE}">{edit}</config>', target="candidate")
        assert "uncommitted edits" in adapter.apply(changes_of(0, 7.0)).reason[0]
        assert set(stored(session).values()) == {START}
        session.commit()
    assert adapter.apply(changes_of(0, 7.0)) is None
    assert adapter.read_back().tilt_deg.tolist() == [7, 6, 6, 6, 6, 2]


@pytest.mark.parametrize("target", ["candidate", "running"])
def test_a_value_that_the_node_rejects_leaves_the_node_as_it_was(serve, gateway, target):
    server = serve(nr_model(CELLS), target)
    adapter = gateway([server])
    refused = reasons(adapter.apply(changes_of([0, 1], [7.0, 90.1])))
    assert list(refused) == [0, 1] and "invalid-value" in refused[1]
    assert set(on_server(server).values()) == {START}
    assert "exactly" in adapter.apply(changes_of(0, 6.25)).reason[0]
    assert adapter.apply(changes_of(0, 7.0)) is None


def test_a_plan_that_meets_an_engineers_lock_is_reported_and_leaves_no_lock(serve, gateway):
    network = row_of_sites(3)
    sites = ["S0", "S1", "S2"]
    servers = [serve(nr_model(network.cells.take(network.cells.site_id == s))) for s in sites]
    adapter = gateway(*zip(servers, sites, strict=True), network=network)
    with servers[1].engineer() as session, session.locked("candidate"):
        refused = reasons(adapter.apply(changes_of([0, 3, 6], 7.0)))
    assert list(refused) == [3] and "someone else has locked it" in refused[3]
    assert adapter.read_back().tilt_deg[[0, 3, 6]].tolist() == [7, 6, 7]
    for server in servers:
        with server.engineer() as session:
            assert session.lock("candidate").ok


def test_a_commit_that_is_never_confirmed_is_undone(serve, gateway, monkeypatch):
    server = serve(nr_model(CELLS))
    adapter = gateway([server])
    commit, seen = Commit.request, []

    def commit_and_drop(self, **options):
        commit(self, **options)
        seen.append(on_server(server)["C0"])
        raise EOFError

    monkeypatch.setattr(Commit, "request", commit_and_drop)
    assert adapter.apply(changes_of(0, 7.0)) is None
    assert seen == [(70, 19953)]
    until(lambda: on_server(server)["C0"] == START)


def test_a_commit_that_is_acknowledged_but_dropped_is_refused(serve, gateway, monkeypatch):
    adapter = gateway([serve(nr_model(CELLS))])
    monkeypatch.setattr(Commit, "request", lambda *_, **__: None)
    assert "the read-back does not show it" in adapter.apply(changes_of(0, 7.0)).reason[0]
    monkeypatch.undo()
    assert adapter.apply(changes_of(1, 7.0)) is None
    assert adapter.read_back().tilt_deg[:2].tolist() == [6, 7]


def test_a_frozen_node_is_unknown_until_it_thaws_and_stops_no_other(serve, gateway):
    servers = [serve(nr_model(CELLS.take(CELLS.site_id == site))) for site in ("S0", "S1")]
    adapter = gateway([servers[0], "S0"], [servers[1]], timeout_s=2)
    servers[0].processes[0].send_signal(signal.SIGSTOP)
    adapter.apply(changes_of([0, 3], 7.0))
    began_s = time.monotonic()
    np.testing.assert_equal(adapter.read_back().tilt_deg, [np.nan] * 3 + [7, 6, 6])
    assert time.monotonic() - began_s < 30
    servers[0].processes[0].send_signal(signal.SIGCONT)
    until(lambda: adapter.read_back().tilt_deg[0] == 6)


def test_a_node_with_another_host_key_is_not_spoken_to(serve, gateway, tmp_path):
    server = serve(nr_model(CELLS))
    node = server.node() | {"host_key": make_key(tmp_path / "other")}
    with capture_logs() as logs:
        adapter = gateway([server], nodes=[node])
    assert "host key" in logs[-1]["detail"]
    adapter.apply(changes_of(0, 7.0))
    assert np.isnan(adapter.read_back().tilt_deg).all()
    assert set(on_server(server).values()) == {START}


def test_power_in_the_wrong_unit_is_unknown_and_never_written(serve, gateway):
    server = serve(nr_model(replace(CELLS, power_dbm=np.full(6, 16.335))))  # stored as 43
    adapter = gateway([server])
    with capture_logs() as logs:
        assert np.isnan(adapter.read_back().power_dbm).all()
    assert "the power of C0 reads 43; check its unit" in logs[0]["detail"]
    assert reasons(adapter.apply(changes_of(0, 6.0, 44.0))) == {0: "its power cannot be read"}
    assert gateway([server], power={"unit": "dBm"}).apply(changes_of(0, 6.0, 44.0)) is None
    assert on_server(server)["C0"] == (60, 44)


def test_a_cell_that_the_node_lacks_is_not_created_and_a_locked_one_is_off_air(serve, gateway):
    server = serve(nr_model(CELLS.take(np.arange(5))))
    server.edit(at_site("S0", entry("NRCellDU", "C1", administrativeState="LOCKED")))
    adapter = gateway([server])
    assert list(reasons(adapter.apply(changes_of(5, 7.0)))) == [5]
    assert len(on_server(server)) == 5
    assert adapter.measure(False).measurements.on_air.tolist() == [1, 0, 1, 1, 1, 1]


def test_identifiers_stay_text(serve, gateway):
    network = row_of_sites(1)
    cells = replace(network.cells, cell_id=np.array(["a<b", "c&d", "{cell}]/*"]))
    server = serve(nr_model(cells))
    adapter = gateway([server], network=replace(network, cells=cells))
    assert adapter.apply(changes_of([0, 1, 2], [1.0, 2.0, 3.0])) is None
    assert [on_server(server)[name][0] for name in cells.cell_id] == [10, 20, 30]


def test_neighbours_come_from_the_relations_that_allow_handover(serve, gateway):
    relations = [(0, 4, True), (0, 1, False), *((c, (c + 1) % 6, True) for c in range(1, 5))]
    server = serve(nr_model(CELLS, [*relations, (5, 4, True)]))
    neighbours = gateway([server]).describe().neighbours
    assert [sorted(row[row >= 0]) for row in neighbours[:2]] == [[4], [2]]


VENDOR = {
    "namespaces": {"antennas": "urn:example:antennas"},
    "tilt": {
        "path": "antennas/unit[name={site_id}]/elevation",
        "actual": "antennas/unit[name={site_id}]/position",
        "scale": -1,
        "decimals": 1,
    },
    "power": {"path": "antennas/unit[name={cell_id}]/gain", "unit": "dBm", "offset": 46},
    "state": "",
    "relations": False,
}


def antennas(**units):
    entries = "".join(f"<unit><name>{name}</name>{xml}</unit>" for name, xml in units.items())
    return f'<antennas xmlns="urn:example:antennas">{entries}</antennas>'


def test_a_vendors_model_with_a_shared_motor_that_takes_its_time(serve, gateway):
    gains = dict.fromkeys(["C0", "C1", "C2"], "<gain>-3</gain>")
    server = serve(antennas(S0="<elevation>-6</elevation><position>-6</position>", **gains))
    adapter = gateway([server], network=row_of_sites(1), **VENDOR)
    assert reasons(adapter.apply(changes_of(0, 7.5))) == {0: "its tilt is also that of C1"}
    assert adapter.apply(changes_of([0, 1, 2], 7.5, [43.0, 41.0, 43.0])) is None
    with server.engineer() as session:
        data = session.get_config("running").data_ele
    assert data.findtext(".//{*}elevation") == "-7.5"
    assert [gain.text for gain in data.iter("{*}gain")] == ["-3", "-5", "-3"]
    assert adapter.read_back().tilt_deg.tolist() == [6] * 3
    server.edit(antennas(S0="<position>-7.5</position>"))
    assert adapter.read_back().tilt_deg.tolist() == [7.5] * 3


def test_a_setting_without_a_table_is_declared_and_refused(serve, tmp_path):
    settings = netconf([serve(nr_model(CELLS))])
    del settings["tilt"]
    rig = Rig(tmp_path, netconf=settings)
    can = rig.start().describe().capabilities
    assert (can.sets_tilt, can.sets_power, can.has_kpis, can.simulated) == (0, 1, 0, 0)
    assert "not set up to change tilt" in rig.adapter.apply(changes_of(0, 7.0)).reason[0]
    rig.close()


NODE = {"host": "127.0.0.1", "host_key": "ssh-ed25519 AAAA"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power": {}}, "netconf.power.unit: is required"),
        ({"tilt": {"scael": 1}}, "did you mean scale"),
        ({"tilt": {"path": "Ret/angle"}}, "no entry for Ret"),
        ({"tilt": {"path": "ManagedElement[id={ret}]/a"}}, "{ret} is not one of"),
        ({"nodes": [{"host": "127.0.0.1"}]}, "host_key: is required"),
        ({"nodes": [NODE | {"sites": ["S0"]}]}, "no node has site S1"),
        ({"nodes": [NODE | {"sites": ["S9"]}]}, "the sheet has no site S9"),
        ({"key_file": "lost"}, "key_file: there is no such file"),
    ],
)
def test_a_mistake_in_the_settings_is_named_before_any_connection(tmp_path, settings, message):
    base = {"username": "u", "key_file": "cells.csv", "nodes": [NODE], "tilt": {}}
    with pytest.raises(InputError, match=message):
        Rig(tmp_path, netconf=base | {"relations": False} | settings).start()
