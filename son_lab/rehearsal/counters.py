"""What base stations count in a period, by the names and definitions of TS 28.552.

They cannot count users who have no service. The truth counts those as zero throughput.
"""

from dataclasses import dataclass

import numpy as np

from simulator.simulator import Simulator
from son_core.columns import Floats
from son_core.measurements import Measurements

HISTOGRAM = "DRB.UEThpDlDist.Bin{bin}"
# A vendor's bins, which are far coarser than our own.
EDGES_KBPS = (0, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 500_000)
BINS = len(EDGES_KBPS) - 1
MEANS = ("DRB.MeanActiveUeDl", "RRU.PrbTotDl", "DRB.PdcpSduVolumeDL", "DRB.UEThpDl", "downtime_s")


def counter_names(histogram: bool) -> list[str]:
    return [*MEANS, *(HISTOGRAM.format(bin=number + 1) for number in range(BINS * histogram))]


@dataclass(frozen=True, eq=False)
class Sums:
    """Over some rounds, for each cell."""

    duration_s: float
    user_s: Floats
    busy_s: Floats  # time × the share of resource blocks in use
    volume_kbit: Floats
    transfer_s: Floats  # the time that its users took to receive that volume, summed
    downtime_s: Floats
    histogram: Floats  # [cell, bin]: user-seconds

    @classmethod
    def of(cls, simulator: Simulator, seen: Measurements) -> "Sums":
        """The round just measured."""
        round_s, cells, service = simulator.scenario.round_s, len(seen), simulator.service
        served = service.kbps > 0
        server, kbps = service.server[served], service.kbps[served]
        users = np.bincount(server, minlength=cells).astype(np.float64)
        volume_kbit = seen.traffic_kbps * round_s
        # All users have the same demand, so a slow one takes longer over the same volume.
        s_per_kbit = np.bincount(server, 1 / kbps, cells) / np.maximum(users, 1)
        bin_ = np.searchsorted(EDGES_KBPS[1:-1], kbps, side="right")
        histogram = np.bincount(server * BINS + bin_, minlength=cells * BINS).reshape(cells, BINS)
        each_s = simulator.population.weight * round_s
        return cls(
            round_s,
            users * each_s,
            seen.load * round_s,
            volume_kbit,
            volume_kbit * s_per_kbit,
            np.where(seen.on_air, 0.0, round_s),
            histogram.astype(np.float64) * each_s,
        )

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(value + getattr(other, name) for name, value in vars(self).items()))

    def values(self, histogram: bool) -> Floats:
        """[cell, counter], in the order of `counter_names`. An idle cell's throughput is 0."""
        means = [
            self.user_s / self.duration_s,
            100 * self.busy_s / self.duration_s,
            self.volume_kbit / 1000,
            self.volume_kbit / np.where(self.transfer_s > 0, self.transfer_s, np.inf),
            self.downtime_s,
        ]
        return np.column_stack([*means, self.histogram.round()] if histogram else means)
