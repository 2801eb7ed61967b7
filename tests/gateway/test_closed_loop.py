"""The whole loop through real protocols alone: NETCONF one way, and files the other."""

import time

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_core.changes import Changes
from son_core.files.reports import reports_csv
from son_core.files.source import write_atomic
from son_core.kpi import BIN_EDGES_KBPS
from son_core.messages import Control
from tests.gateway.rig import Rig, items, meas_info, netconf, pm_file, summary
from tests.gateway.server import nr_model, stored

PERIOD_S = 2
# A sheet cannot say that its layout wraps around.
SCENARIO = 'base = "hotspots"\n[layout]\nwrap = false\n'
COUNTERS = {
    "folder": "counters",
    "period_s": PERIOD_S,
    "wait_s": 5,
    "map": {"histogram": {"counter": "DRB.UEThpDlDist", "edges_kbps": BIN_EDGES_KBPS.tolist()}},
}


class BaseStations:
    """A simulator that shares nothing with the controller but a NETCONF server and two folders."""

    def __init__(self, simulator, session, folder):
        self.simulator, self._session, self._folder = simulator, session, folder
        self._cells, self._end_s = simulator.network.cells, time.time()

    def run_until(self, condition, periods=100):
        for _ in range(periods):
            self._play_period()
            if result := condition():
                return result
        raise AssertionError(f"still false after {periods} periods")

    def _play_period(self):
        simulator, cells, settings = self.simulator, self._cells, stored(self._session)
        tenths, milliwatts = np.array([settings[cell_id] for cell_id in cells.cell_id]).T
        now = simulator.read_back()
        wanted = tenths / 10, 10 * np.log10(milliwatts)
        simulator.apply(Changes(now.cell, *wanted, now.tilt_deg, now.power_dbm))
        self._end_s = end_s = max(self._end_s, time.time() - 0.1) + PERIOD_S
        window = simulator.measure(with_reports=True)
        time.sleep(max(end_s - time.time(), 0))  # the network runs on the wall clock

        times_s = np.full(len(window.reports), round(end_s - PERIOD_S, 3))
        reports = reports_csv(simulator.network, window.reports, times_s)
        write_atomic(self._folder / "reports" / f"{end_s}.csv", reports)
        for site in set(cells.site_id):
            rows = {
                f"GNBDUFunction=7,NRCellDU={cells.cell_id[row['cell']]}": {
                    "DRB.MeanActiveUeDl": row["users"],
                    "RRU.PrbTotDl": round(100 * row["load"]),
                    "DRB.PdcpSduVolumeDL": row["traffic_kbps"] * PERIOD_S / 1000,
                    "DRB.UEThpDlDist": ",".join(f"{count:g}" for count in row["histogram"]),
                }
                for row in window.measurements.take(cells.site_id == site).rows()
            }
            xml = pm_file(meas_info(end_s, rows, PERIOD_S), node=f"ManagedElement={site}", nr=True)
            write_atomic(self._folder / "counters" / f"A{end_s}_{site}.xml", xml)


def test_nothing_moves_until_a_plan_is_approved_and_then_users_gain(
    serve, cluster, start_gateway, tmp_path
):
    (tmp_path / "town.toml").write_text(SCENARIO)
    simulator = build_simulator(load_scenario(str(tmp_path / "town.toml")), seed=0, rounds=100)
    cells = simulator.network.cells
    server = serve(nr_model(cells))
    folders = {"counters": COUNTERS, "reports": {"folder": "reports"}, "quiet_s": 0.2}
    rig = Rig(tmp_path, simulator.network, netconf=netconf([server]), **folders)
    gateway = start_gateway(rig.config)
    cluster.start_nms(Control("planner"), expected_agents=2)
    for agent in range(2):
        cluster.start_agent(agent)

    with cluster.api() as api, server.engineer() as session:
        start, network = stored(session), BaseStations(simulator, session, tmp_path)
        network.run_until(lambda: summary(api).get("needs_me", {}).get("proposals"))
        assert [cluster["mode"] for cluster in items(api, "/clusters")] == ["advise"]
        proposed_in = summary(api)["round"]
        network.run_until(lambda: summary(api)["round"] >= proposed_in + 3)
        assert stored(session) == start
        before_kbps = summary(api)["now"]["user_kpi_kbps"]
        assert abs(before_kbps / simulator.figures()["user_kpi_kbps"] - 1) < 0.1

        approved = api.post("/changes/approve", json={"all": True}).raise_for_status().json()["ids"]
        network.run_until(lambda: len(items(api, "/changes", state="applied")) == len(approved))
        assert stored(session) == start | {
            change["cell_id"]: (
                round(10 * change["tilt_deg"]),
                round(10 ** (change["power_dbm"] / 10)),
            )
            for change in items(api, "/changes", state="applied")
        }

        # By the counters, and by the simulator's truth for the same users.
        def seen_to_gain():
            now = summary(api)["now"]
            return (
                now["cells_reporting"] == len(cells) and now["user_kpi_kbps"] > 1.05 * before_kbps
            )

        network.run_until(seen_to_gain, periods=20)
        untouched_kbps = simulator.figures_at(cells.tilt_deg, cells.power_dbm)["user_kpi_kbps"]
        print(f"{untouched_kbps:.0f} to {simulator.figures()['user_kpi_kbps']:.0f} kbit/s")
        assert simulator.figures()["user_kpi_kbps"] > 1.05 * untouched_kbps
    gateway.terminate()
    assert gateway.wait(60) == 0
