"""The cluster channel against 3GPP's configuration 2 and Sionna's 64 × 2 array.

python benchmarks/mimo_calibration.py --data DIR   (DIR holds calibration/*.csv)
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from simulator.mimo import covariance
from simulator.mimo.coefficients import Panel, cluster_coefficients, element_gain
from simulator.mimo.drop import Drop, Paths
from simulator.scenario import load_scenario
from simulator.simulator import Simulator

PERCENTILES = np.arange(5, 100, 5)
CROSS_POLAR = Panel(8, 4, (45.0, -45.0))
GROUPS = 10  # random sets of users, for each sector and size
BLOCKS_HZ = np.linspace(-9e6, 9e6, 10)  # a tenth of the resource blocks in 20 MHz


def dropped(seed, **changes):
    """The cells, every user's paths to them, and a generator."""
    simulator = Simulator(load_scenario("mimo").changed(**changes), seed, rounds=1)
    simulator.population.advance(0, 0.0)
    rng = np.random.default_rng(seed)
    return simulator.network.cells, Paths.draw(simulator.network, simulator.users, rng), rng


def configuration_2(seed):
    """TR 38.901 clause 7.8.2: a 2 × 2 panel at 6 GHz, and users who lie flat."""
    cells, paths, rng = dropped(
        seed,
        layout={"sites": 19, "frequencies_mhz": [6000]},
        users={"per_cell": 6},
        propagation={"walls": "low_and_high"},
    )
    drop = Drop(cells, paths, noise_dbm=0.0)
    # Port 0's RSRP is a mean over the user's two antennas, which share both polarisations.
    both = 1 + drop.leakage * (1 - drop.direct_power)
    coupling = drop.path_gain * covariance.mean_gain(drop.lags) * both / 2
    server = coupling.argmax(axis=0)
    bearing_deg = rng.uniform(0, 360, len(server))
    clusters, delay_s = _serving(cells, paths, server, Panel(2, 2), rng, bearing_deg)
    turns = np.exp(-2j * np.pi * delay_s[..., None] * BLOCKS_HZ)
    singular = np.linalg.svdvals(np.einsum("ucb,ucrt->ubrt", turns, clusters)).reshape(-1, 2)
    return {"coupling_gain_db": 10 * np.log10(coupling.max(axis=0)), **_eigenvalues(singular)}


def array_64x2(seed, indoor_share):
    """Sionna's set-up: 8 × 4 cross-polar elements at 3.5 GHz, attached by one element's gain."""
    cells, paths, rng = dropped(
        seed,
        layout={"frequencies_mhz": [3500]},
        users={"per_cell": 15, "indoor_share": indoor_share},
    )
    links = paths.links
    turn_deg = links.azimuth_deg[paths.link] - cells.azimuth_deg
    element_db = 10 * np.log10(element_gain(turn_deg, links.zenith_deg[paths.link]))
    coupling_db = paths.gain_db[paths.link] + element_db
    server = coupling_db.argmax(axis=1)
    channels = _serving(cells, paths, server, CROSS_POLAR, rng)[0].sum(axis=1)
    _, singular, directions = np.linalg.svd(channels, full_matrices=False)
    losses = {
        f"zf{size}_loss_db": np.concatenate(
            [zero_forcing_loss_db(directions[server == cell, 0], size, rng) for cell in set(server)]
        )
        for size in (4, 8)
    }
    return {"coupling_gain_db": coupling_db.max(axis=1), **_eigenvalues(singular), **losses}


def zero_forcing_loss_db(rows, size, rng):
    """What each user of random groups loses against being served alone."""
    if len(rows) < size:
        return np.empty(0)
    groups = rows[[rng.choice(len(rows), size, replace=False) for _ in range(GROUPS)]]
    gram = (groups @ groups.conj().mT).astype(complex)
    return 10 * np.log10(np.einsum("gii,gii->gi", np.linalg.inv(gram), gram).real.ravel())


def _serving(cells, paths, server, panel, rng, bearing_deg=None):
    link = paths.link[np.arange(len(server)), server]
    links, rays = paths.links.take(link), paths.rays.take(link)
    boresight_deg = cells.azimuth_deg[server, None]
    return cluster_coefficients(links, rays, panel, boresight_deg, rng, bearing_deg)[
        :, 0
    ], rays.delay_s


def _eigenvalues(singular):
    first_db, second_db = 20 * np.log10(singular.T)
    return {"eig1_db": first_db, "eig2_db": second_db, "eig_ratio_db": first_db - second_db}


CASES = {
    "3GPP configuration 2": ("3gpp_38901_config2_uma_6ghz.csv", None, configuration_2),
    "Sionna 64 × 2, outdoors": ("sionna_uma_64x2.csv", "v16.1_outdoor", lambda s: array_64x2(s, 0)),
    "Sionna 64 × 2, 80% indoors": (
        "sionna_uma_64x2.csv",
        "v16.1_indoor80",
        lambda s: array_64x2(s, 0.8),
    ),
}


def gaps_db(data, case, drops):
    """For each metric, our 5th to 95th percentiles less the reference's."""
    name, variant, simulate = CASES[case]
    with (data / "calibration" / name).open() as file:
        rows = [row for row in csv.DictReader(file) if row.get("case") == variant]
    samples = [simulate(seed) for seed in range(drops)]
    return {
        metric: np.percentile(np.concatenate([each[metric] for each in samples]), PERCENTILES)
        - [float(row["value"]) for row in rows if row["metric"] == metric]
        for metric in samples[0]
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--drops", type=int, default=10)
    arguments = parser.parse_args()
    print("| Reference | Metric | Gap at the median (dB) | Largest gap (dB) | At percentile |")
    print("|---|---|--:|--:|--:|")
    for case in CASES:
        for metric, gap in gaps_db(arguments.data, case, arguments.drops).items():
            worst = np.abs(gap).argmax()
            figures = f"{np.interp(50, PERCENTILES, gap):+.2f} | {gap[worst]:+.2f}"
            print(f"| {case} | {metric} | {figures} | {PERCENTILES[worst]} |")
