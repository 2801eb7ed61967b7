"""The whole system as real processes over gRPC, at full speed. `soak` takes 20 minutes."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import common
import httpx
import psutil

from simulator.scenario import load_scenario
from son_core.messages import Control
from son_lab.cluster import Cluster
from son_lab.processes import free_address


def summary(api):
    with suppress(httpx.TransportError):
        return api.get("/summary").json()
    return {"round": -1}


def seconds_until(condition):
    began_s = time.perf_counter()
    while not condition():
        time.sleep(0.05)
    return time.perf_counter() - began_s


def rounds_per_s(api, duration_s=15):
    """Between the ends of two rounds."""

    def next_round():
        number = summary(api)["round"]
        seconds_until(lambda: summary(api)["round"] > number)
        return summary(api)["round"], time.perf_counter()

    first, began_s = next_round()
    time.sleep(duration_s)
    last, ended_s = next_round()
    return (last - first) / (ended_s - began_s)


@contextmanager
def cluster_of(scenario, agents, period_s=0.0, deadline_s=20.0, **settings):
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        world = load_scenario(scenario) if isinstance(scenario, str) else scenario
        cluster.start_simulator(world, Control(), period_s=period_s, deadline_s=deadline_s)
        cluster.start_nms(Control(), agents, **settings)
        for index in range(agents):
            cluster.start_agent(index)
        with cluster.api() as api:
            seconds_until(lambda: summary(api)["round"] >= 3)
            yield cluster, api


def megabytes(cluster):
    return {
        name: psutil.Process(process.pid).memory_info().rss / 2**20
        for name, process in cluster.processes.running.items()
    }


def demo():
    common.header("`son demo`", "Answers after", "First round after", "Rounds a second", "An agent")
    for agents in 21, 7:
        address = free_address()
        options = ["--agents", agents, "--port", address.split(":")[1], "--rate", 1000]
        command = [
            Path(sys.executable).with_name("son"),
            "demo",
            "--no-browser",
            *map(str, options),
        ]
        api = httpx.Client(
            base_url=f"http://{address}/api/v1", headers={"Authorization": "Bearer b"}
        )
        environment = os.environ | {"SON_ADMIN_TOKEN": "b"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            up_s = seconds_until(lambda api=api: "agents" in summary(api))
            first_s = up_s + seconds_until(lambda api=api: summary(api)["round"] >= 0)
            rate = rounds_per_s(api)
            sizes = sorted(p.memory_info().rss for p in psutil.Process(process.pid).children(True))
            process.terminate()
        largest_mb = sizes[-3] / 2**20  # after the NMS and the simulator
        figures = f"{up_s:.1f} s", f"{first_s:.1f} s", f"{rate:.0f}", f"{largest_mb:.0f} MB"
        common.row([f"{agents} agents", *figures])


def scale():
    common.header("Scenario, with 8 agents", "A round", "Per cell", "Memory in all")
    for name, cells in ("city", 1008), ("metro", 10_080):
        with cluster_of(name, 8) as (cluster, api):
            round_s = 1 / rounds_per_s(api, 20)
            total_gb = sum(megabytes(cluster).values()) / 1024
        figures = (
            f"{1e3 * round_s:,.0f} ms",
            f"{1e6 * round_s / cells:.0f} µs",
            f"{total_gb:.1f} GB",
        )
        common.row([f"`{name}`", *figures])


def failover():
    common.header("One of 21 agents gets", "Its cells report again after", "Rounds others missed")
    for number in signal.SIGKILL, signal.SIGSTOP:
        with cluster_of("hotspots", 21, period_s=0.1, deadline_s=2.0) as (cluster, api):
            victim = api.get("/cells").json()["items"][0]["agent"]
            os.kill(cluster.processes.running[victim].pid, number)

            def taken_over(api=api, victim=victim):
                cell = api.get("/cells").json()["items"][0]
                return cell["agent"] != victim and cell["users"] is not None

            seconds = seconds_until(taken_over)
            cluster.processes.running[victim].kill()
            time.sleep(1)  # for the history to be stored
            reporting = [point["cells_reporting"] for point in api.get("/kpis").json()["items"]]
        common.row([number.name, f"{seconds:.1f} s", sum(count < 20 for count in reporting)])


def soak():
    common.header("Minute", "Round", "NMS", "Simulator", "Largest agent", "Database")
    with cluster_of("hotspots", 3) as (cluster, api):
        for minute in range(2, 21, 2):
            time.sleep(120)
            sizes = megabytes(cluster)
            stored_mb = (
                sum(path.stat().st_size for path in cluster.data_dir.glob("son.db*")) / 2**20
            )
            sizes_mb = sizes.pop("nms"), sizes.pop("simulator"), max(sizes.values()), stored_mb
            common.row([minute, f"{summary(api)['round']:,}", *(f"{mb:.0f} MB" for mb in sizes_mb)])


PARTS = {"demo": demo, "scale": scale, "failover": failover, "soak": soak}

if __name__ == "__main__":
    for part in common.options(__doc__, PARTS).parts:
        PARTS[part]()
