"""Compare the simulator with 3GPP's calibration, Sionna and the Munich benchmark's own scores.

    python benchmarks/simulator_calibration.py --data DIR

DIR holds the public `calibration/` and `munich/` folders.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simulator import arrays, propagation
from simulator.build import build_simulator
from simulator.scenario import Scenario, load_scenario
from simulator.users import Users
from son_core.columns import Floats

PERCENTILES = np.arange(5, 100, 5)
OUTDOORS = Scenario().changed(
    layout={"wrap": True}, antenna={"model": "column"}, users={"indoor_share": 0, "per_cell": 100}
)
INDOORS = OUTDOORS.changed(layout={"sites": 19}, users={"indoor_share": 0.8, "upper_floors": True})
# By the names in Sionna's table. The first is TR 38.901 section 7.8.1.
CASES = {
    "calib_6GHz_19site": INDOORS.changed(
        layout={"frequencies_mhz": [6000]},
        cells={"power_dbm": 49, "bandwidth_mhz": 20},
        propagation={"walls": "low_and_high"},
    ),
    "2GHz_19site": INDOORS,
    "2GHz_7site_outdoor": OUTDOORS,
}


def table(path: Path) -> NDArray[np.void]:
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def formula_errors(data: Path) -> dict[str, float]:
    """The largest differences from Sionna, in the single precision that the simulator uses."""
    losses, sight, element = (
        table(data / f"calibration/sionna_{name}.csv")
        for name in ("uma_pathloss", "uma_los_probability", "element_pattern")
    )
    losses_db = [
        propagation.uma_loss_db(np.float32(d_m), 1000 * float(ghz), *np.float32([mast_m, user_m]))
        for ghz, mast_m, user_m, d_m, *_ in losses
    ]
    chance = propagation.uma_los_probability(*np.float32([sight["d2d_out_m"], sight["h_ut_m"]]))
    angles_deg = np.float32([element["azimuth_deg"], element["zenith_deg"] - 90])
    differences = {
        "Path loss (dB)": np.transpose(losses_db) - [losses["pl_los_db"], losses["pl_nlos_db"]],
        "Line-of-sight probability": chance - sight["p_los"],
        "Element pattern (dB)": arrays.element_gain_dbi(*angles_deg) - element["gain_dbi"],
    }
    return {name: float(np.abs(values).max()) for name, values in differences.items()}


def percentiles_db(case: str, tilt_deg: float, seeds: range) -> dict[str, Floats]:
    """Of the users of all the seeds together."""
    drops = []
    for seed in seeds:
        simulator = build_simulator(CASES[case], seed, 1)
        simulator.advance()
        service, downlink = simulator.evaluate(tilt_deg, simulator.power_dbm), simulator.downlink
        sent_dbm = simulator.power_dbm[0] - downlink.elements_db[0]
        sir = 1 / (1 / service.sinr - downlink.noise_mw / service.rsrp_mw)
        drops.append([service.rsrp_dbm - sent_dbm, service.sinr_db, 10 * np.log10(sir)])
    values = np.percentile(np.hstack(drops), PERCENTILES, axis=1).T
    names = "coupling_gain_db", "geometry_sinr_db", "geometry_sir_db"
    return dict(zip(names, values, strict=True))


def munich_errors(data: Path) -> list[float]:
    """For each setting of the checks file, the larger error in its weak and overlap shares."""
    scenario = load_scenario(data / "munich/munich15.npz")
    simulator = build_simulator(scenario, 0, 1)
    simulator.advance()
    pixels, downlink = Users.outdoors(*scenario.gain_maps.pixels_m.T), simulator.downlink
    errors = []
    for row in table(data / "munich/munich15_checks.csv"):
        settings = (np.array(row[name].split(), float) for name in ("tilts_deg", "powers_dbm"))
        service = simulator.probe(pixels, *settings)
        weak = service.rsrp_dbm + downlink.elements_db[0] < -80
        others_mw = service.rsrp_mw / service.sinr - downlink.noise_mw
        over = ~weak & (service.rsrp_mw < 10**0.6 * others_mw)
        errors.append(
            max(abs(weak.mean() - row["weak_share"]), abs(over.mean() - row["over_share"]))
        )
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data, seeds = parser.parse_args().data, range(10)

    print("| Against | Largest difference |\n|---|---|")
    for name, error in formula_errors(data).items():
        print(f"| Sionna: {name} | {error:.1g} |")
    print(f"| Munich's five checks: weak and overlap shares | {max(munich_errors(data)):.1g} |")

    print("\n| TR 38.901 UMa, 6 GHz | Inside the companies' range | Furthest from their mean |")
    print("|---|---|---|")
    companies = table(data / "calibration/3gpp_38901_largescale_uma_6ghz.csv")
    for metric, ours in percentiles_db("calib_6GHz_19site", 12, seeds).items():
        theirs = companies[companies["metric"] == metric]
        inside = ((theirs["min"] <= ours) & (ours <= theirs["max"])).sum()
        print(f"| {metric} | {inside} of 19 | {np.abs(ours - theirs['value']).max():.2f} dB |")

    print("\n| Furthest from Sionna (dB) | Coupling gain | SINR | SIR |\n|---|---|---|---|")
    sionna = table(data / "calibration/sionna_uma_largescale.csv")
    for case, tilt_deg in dict.fromkeys(sionna[["case", "tilt_deg"]].tolist()):
        rows = sionna[(sionna["case"] == case) & (sionna["tilt_deg"] == tilt_deg)]
        errors = (
            f"{np.abs(ours - rows['value'][rows['metric'] == metric]).max():.2f}"
            for metric, ours in percentiles_db(case, tilt_deg, seeds).items()
        )
        print(f"| {case}, {tilt_deg}° | {' | '.join(errors)} |")


if __name__ == "__main__":
    main()
