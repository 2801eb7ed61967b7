"""From received power to throughput: attachment, interference, load and sharing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from simulator.channel import Links
from simulator.scenario import Scenario
from son_core.columns import Bools, Floats, Ints
from son_core.compiled import compiled
from son_core.network import Cells

USED_BANDWIDTH = 0.9
SUBCARRIER_KHZ = 15.0
THERMAL_DBM_PER_HZ = -174.0
MIN_SINR = 0.1  # -10 dB
SHANNON_SHARE = 0.6
MAX_SE = 4.4
NEPERS_PER_DB = float(np.log(10.0) / 10.0)
LOAD_TOLERANCE = 1e-3
MAX_LOAD_STEPS = 50


@dataclass(frozen=True, eq=False)
class Service:
    """What one choice of settings gives one round's users."""

    server: Ints  # [user]: -1 if no cell of its carrier is on air
    rsrp_mw: Floats  # from the server, per resource element
    sinr: Floats
    se: Floats  # bit/s/Hz while it is scheduled; 0 without service
    kbps: Floats
    load: Floats  # [cell]

    @property
    def sinr_db(self) -> Floats:
        return 10.0 * np.log10(np.maximum(self.sinr, 1e-30))

    @property
    def rsrp_dbm(self) -> Floats:
        return 10.0 * np.log10(np.maximum(self.rsrp_mw, 1e-30))


def spectral_efficiency(sinr: Floats, gain: Floats | float = 1.0) -> Floats:
    """Attenuated, truncated Shannon bound. A scheduler's `gain` cannot restore lost service."""
    return np.asarray(
        np.minimum(SHANNON_SHARE * np.log2(1.0 + sinr * gain), MAX_SE) * (sinr >= MIN_SINR)
    )


def diversity_gain(users: Floats) -> Floats:
    """The mean of the best of so many Rayleigh-faded powers: 1 + 1/2 + ... + 1/users."""
    return np.asarray(digamma(users + 1.0) + np.euler_gamma)


class Downlink:
    def __init__(self, scenario: Scenario, cells: Cells) -> None:
        self.radio, self.traffic = scenario.radio, scenario.traffic
        self.used_khz = cells.bandwidth_mhz * 1000.0 * USED_BANDWIDTH
        self.elements_db = 10.0 * np.log10(self.used_khz / SUBCARRIER_KHZ)
        noise_dbm = THERMAL_DBM_PER_HZ + self.radio.noise_figure_db
        self.noise_mw = 10.0 ** (noise_dbm / 10.0) * SUBCARRIER_KHZ * 1000.0

    def rsrp_dbm(self, links: Links, tilt_deg: Floats, power_dbm: Floats) -> Floats:
        """[cell, user] of one block, from the whole network's true tilts and powers."""
        cell = links.cell
        rsrp_dbm = links.gain_db(tilt_deg[cell])
        rsrp_dbm += (power_dbm[cell] - self.elements_db[cell]).astype(np.float32)[:, None]
        return rsrp_dbm

    def serve(
        self,
        blocks: list[Links],
        tilt_deg: Floats,
        power_dbm: Floats,
        last_server: Ints,
        weight: float,
        load: Floats | None = None,
    ) -> Service:
        """Serve users who each stand for `weight` active ones. Off air, power is -inf dBm.

        Unless `load` is given, it is 1 with full buffers and otherwise follows from the demand.
        """
        count, on_air = len(last_server), np.isfinite(power_dbm)
        coupled = load is None and self.traffic.demand_kbps is not None
        load = on_air.astype(float) if load is None else load
        server, signal_mw, others_mw = np.empty(count, np.int64), np.empty(count), np.empty(count)
        margin = 10.0 ** (self.radio.hysteresis_db / 10.0)
        kept = []
        for links in blocks:
            received = self.rsrp_dbm(links, tilt_deg, power_dbm)
            received *= NEPERS_PER_DB
            np.exp(received, out=received)
            _attach(received, links.cell, links.user, last_server, margin, server, signal_mw)
            _interfere(received, links.cell, links.user, load, others_mw)
            if coupled:
                kept.append((received, links.cell, links.user))
        service = self._share(server, signal_mw, others_mw, weight, load)
        # Load sets interference, which sets load. From full load it falls to the fixed point.
        for _ in range(MAX_LOAD_STEPS if coupled else 0):
            load = self._needed_load(service, weight) * on_air
            if np.abs(load - service.load).max() < LOAD_TOLERANCE:
                break
            for block in kept:
                _interfere(*block, load, others_mw)
            service = self._share(server, signal_mw, others_mw, weight, load)
        return service

    def carried_kbps(self, service: Service, weight: float) -> Floats:
        """Each cell's traffic."""
        if self.traffic.demand_kbps is None:
            return self._per_cell(service.server, service.kbps) * weight
        offered_kbps = self._per_cell(service.server, service.se > 0) * self.traffic.demand_kbps
        return offered_kbps * weight / np.maximum(self._offered_load(service, weight), 1.0)

    def _share(
        self, server: Ints, signal_mw: Floats, others_mw: Floats, weight: float, load: Floats
    ) -> Service:
        sinr = signal_mw / (others_mw + self.noise_mw)
        sharers = np.maximum(self._per_cell(server, sinr >= MIN_SINR) * weight, 1.0)
        fair = self.radio.sharing == "proportional_fair"
        se = spectral_efficiency(sinr, diversity_gain(sharers)[server] if fair else 1.0)
        return Service(server, signal_mw, sinr, se, se * (self.used_khz / sharers)[server], load)

    def _needed_load(self, service: Service, weight: float) -> Floats:
        return np.clip(self._offered_load(service, weight), self.traffic.idle_load, 1.0)

    def _offered_load(self, service: Service, weight: float) -> Floats:
        hz_per_bit = 1.0 / np.where(service.se > 0, service.se, np.inf)
        demand_kbps = weight * (self.traffic.demand_kbps or 0.0)
        return self._per_cell(service.server, hz_per_bit) * demand_kbps / self.used_khz

    def _per_cell(self, server: Ints, values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(server + 1, values, len(self.used_khz) + 1)[1:])


@compiled()
def _attach(
    received_mw: Floats,
    cell: Ints,
    user: Ints,
    last_server: Ints,
    margin: float,
    server: Ints,
    signal_mw: Floats,
) -> None:
    """Choose each user's server, and move its power out of `received_mw` into `signal_mw`."""
    count = len(user)
    best_mw = np.empty(count, np.float32)
    best, last = np.empty(count, np.int32), np.empty(count, np.int32)
    for column in range(count):
        best_mw[column], best[column], last[column] = 0.0, -1, last_server[user[column]]
    for row in range(len(cell)):
        own, favour = np.int32(cell[row]), np.float32(margin)
        for column in range(count):
            mw = received_mw[row, column]
            mw = mw * favour if last[column] == own else mw
            better = mw > best_mw[column]
            best[column] = row if better else best[column]
            best_mw[column] = mw if better else best_mw[column]
    for column in range(count):
        row = best[column]
        server[user[column]] = cell[row] if row >= 0 else -1
        signal_mw[user[column]] = received_mw[row, column]
        received_mw[row, column] = 0.0


@compiled()
def _interfere(
    received_mw: Floats, cell: Ints, user: Ints, load: Floats, others_mw: Floats
) -> None:
    total_mw = np.zeros(len(user), np.float32)
    for row in range(len(cell)):
        share = np.float32(load[cell[row]])
        for column in range(len(user)):
            total_mw[column] += share * received_mw[row, column]
    for column in range(len(user)):
        others_mw[user[column]] = total_mw[column]
