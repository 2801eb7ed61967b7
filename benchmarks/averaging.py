"""Server CPU for one round of averaging, against Flower's FedAvg.

    python -m venv flower && flower/bin/pip install flwr
    python benchmarks/averaging.py --flower flower/bin/python

Each server has a process to itself, and 21 clients on loopback. Ours speaks mutual TLS and takes
whole uplinks, with each sector's counters in them; Flower's speaks plain gRPC.
"""

import argparse
import multiprocessing
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from math import inf
from pathlib import Path

import numpy as np

from nms_central.averaging import average
from son_core.learning import Contribution, Model, to_fixed_point
from son_core.measurements import Measurements, Window
from son_core.messages import Downlink, Uplink
from son_core.node import NMS, Envelope
from son_lab.processes import free_address
from son_wire.certificates import ensure_certificates
from son_wire.host import Host
from son_wire.process import connect
from son_wire.streams import NMS_SERVICE, Streams
from son_wire.tls import AGENT, Identity

CLIENTS, VALUES, ROUNDS, WARM_UP, REPEATS = 21, 800, 200, 20, 5


class Averager:
    """The NMS's averaging, without its leases, workflow and database."""

    wake_s = inf

    def __init__(self) -> None:
        self.model = Model("model", 0, np.zeros(VALUES))
        self.heard: dict[str, Contribution] = {}
        self.cpu_s: list[float] = []
        self.host = Host(self)

    def tick(self, now_s: float) -> list[Envelope]:
        return []

    def receive(self, sender: str, uplink: Uplink, now_s: float) -> list[Envelope]:
        self.heard[sender] = uplink.contributions[0]
        if len(self.heard) < CLIENTS:
            return []
        heard, self.heard = self.heard, {}
        (self.model,), refused = average({"model": self.model}, heard.items())
        assert not refused
        self.cpu_s.append(time.process_time())
        if len(self.cpu_s) > WARM_UP + ROUNDS:
            self.host.stop()
        return [Envelope(agent, Downlink(self.model.version, (self.model,))) for agent in heard]


def learn(certs: Path, address: str) -> None:
    sys.stdout = None  # their log of lost connections
    update = to_fixed_point(np.full(VALUES, 0.001))

    def attend(index: int) -> None:
        cell = np.array([index])
        window = Window(0.0, 1.0, Measurements.missing(cell))

        def answer(_: str, downlink: Downlink) -> None:
            learned = Contribution("model", downlink.round, cell, update)
            streams.send(NMS, Uplink(1, window, contributions=(learned,)))

        streams = Streams(f"agent-{index}", Identity.load(certs, AGENT), answer)
        streams.dial(NMS_SERVICE, {NMS: address})
        answer(NMS, Downlink(0))

    for index in range(CLIENTS):
        attend(index)
    multiprocessing.parent_process().join()


def ours_s(certs: Path) -> float:
    averager, address = Averager(), free_address()
    clients = multiprocessing.get_context("spawn").Process(target=learn, args=(certs, address))
    with closing(connect(averager.host, NMS, Identity.load(certs, NMS))) as streams:
        streams.listen(NMS_SERVICE, address)
        clients.start()
        averager.host.run()
        clients.kill()
    return (averager.cpu_s[-1] - averager.cpu_s[WARM_UP]) / ROUNDS


def flower_s(python: str) -> float:
    address = free_address()

    def start(role: str) -> subprocess.Popen:
        script = Path(__file__).with_name("flower_fedavg.py")
        arguments = map(str, (script, role, address, CLIENTS, VALUES, ROUNDS))
        return subprocess.Popen(
            [python, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    server = start("server")
    while server.poll() is None:
        with suppress(ConnectionError), socket.create_connection(address.split(":")):
            break
        time.sleep(0.1)
    clients = start("clients")
    try:
        return float(server.communicate(timeout=120)[0])
    finally:
        server.kill()
        clients.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flower", required=True, help="a Python that has flwr")
    python = parser.parse_args().flower
    with tempfile.TemporaryDirectory() as folder:
        ensure_certificates(Path(folder))
        pairs = [(ours_s(Path(folder)), flower_s(python)) for _ in range(REPEATS)]
    print(f"| Server | CPU a round, median of {REPEATS} | Range |\n|---|---|---|")
    for name, times_s in zip(("son-controller", "Flower"), zip(*pairs, strict=True), strict=True):
        low, middle, high = (1e3 * pick(times_s) for pick in (min, statistics.median, max))
        print(f"| {name} | {middle:.2f} ms | {low:.2f}–{high:.2f} ms |")
    print(f"\nFlower takes {statistics.median(b / a for a, b in pairs):.1f} times as much.")


if __name__ == "__main__":
    main()
