"""The peer for `averaging.py`. It runs in Flower's own environment, whose protobuf is older.

flower_fedavg.py server|clients ADDRESS CLIENTS VALUES ROUNDS
"""

import logging
import os
import sys
import threading
import time

os.environ |= {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1"}

import flwr
import numpy as np

WARM_UP = 20


class Timed(flwr.server.strategy.FedAvg):
    def __init__(self, clients: int, values: int) -> None:
        super().__init__(
            fraction_evaluate=0.0,
            min_fit_clients=clients,
            min_available_clients=clients,
            initial_parameters=flwr.common.ndarrays_to_parameters([np.zeros(values)]),
        )
        self.cpu_s: list[float] = []

    def aggregate_fit(self, *arguments):
        self.cpu_s.append(time.process_time())
        return super().aggregate_fit(*arguments)


class Learner(flwr.client.NumPyClient):
    def fit(self, parameters, config):
        return [parameters[0] + 0.001], 1, {}


def main(role: str, address: str, clients: int, values: int, rounds: int) -> None:
    logging.getLogger("flwr").setLevel(logging.CRITICAL)
    if role == "server":
        strategy = Timed(clients, values)
        config = flwr.server.ServerConfig(num_rounds=WARM_UP + rounds + 1)
        flwr.server.start_server(server_address=address, config=config, strategy=strategy)
        print((strategy.cpu_s[-1] - strategy.cpu_s[WARM_UP]) / rounds)
        return

    def attend() -> None:
        flwr.client.start_client(server_address=address, client=Learner().to_client())

    for _ in range(clients):
        threading.Thread(target=attend).start()


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
