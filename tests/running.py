"""The whole system as real processes, and short ways to ask it things."""

from contextlib import closing, contextmanager

import httpx

from simulator.scenario import load_scenario
from son_core.messages import Control
from son_lab.cluster import Cluster
from tests.waiting import until


class Running:
    def __init__(self, cluster, api, scenario, control, agents, settings):
        self.cluster, self.api, self.processes = cluster, api, cluster.processes.running
        self._scenario, self._control, self._agents = scenario, control, agents
        self._settings = settings

    def start_nms(self):
        self.cluster.start_nms(self._control, self._agents, **self._settings)

    def start_simulator(self):
        self.cluster.start_simulator(self._scenario, self._control, period_s=0.1, deadline_s=2.0)

    def call(self, method, path, json=None, **options):
        response = self.api.request(method, path, json=json, **options)
        assert response.is_success, f"{response.status_code}: {response.text}"
        return response.json()

    def get(self, path, **query):
        return self.call("GET", path, params=query)

    def items(self, path, **query):
        return self.get(path, **query)["items"]

    def round(self):
        """The last one, or -1 while the NMS does not answer."""
        try:
            return self.get("/summary")["round"]
        except httpx.TransportError:
            return -1

    def wait_rounds(self, count=3):
        until(lambda: self.round() >= 0)
        wanted = self.round() + count
        until(lambda: self.round() >= wanted)

    def settings(self):
        cells = self.items("/cells", limit=10_000)
        return {cell["cell_id"]: (cell["tilt_deg"], cell["power_dbm"]) for cell in cells}

    def state_of(self, change):
        return self.get(f"/changes/{change}")["state"]

    def token(self, name, role):
        secret = self.call("POST", "/tokens", {"name": name, "role": role})["token"]
        return {"Authorization": f"Bearer {secret}"}


@contextmanager
def running(folder, scenario="hotspots", controller="fixed", agents=2, **settings):
    scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
    with closing(Cluster(folder)) as cluster, cluster.api() as api:
        system = Running(cluster, api, scenario, Control(controller), agents, settings)
        system.start_simulator()
        system.start_nms()
        for index in range(agents):
            cluster.start_agent(index)
        system.wait_rounds()
        yield system
