"""What users truly got, against what the same users would have got with no controller."""

from math import inf, nan

import numpy as np

from simulator.downlink import Service
from simulator.simulator import Simulator
from son_core import kpi
from son_core.columns import Bools, Floats, Ints
from son_lab.rehearsal.world import World

PREVIEW_ROUNDS = 24

Figures = dict[str, float]


class Comparison:
    """Figures round by round, as run and untouched."""

    def __init__(self) -> None:
        self._rounds: list[tuple[float, Figures, Figures]] = []

    def add(self, time_s: float, result: Figures, untouched: Figures) -> None:
        self._rounds.append((time_s, result, untouched))

    def means(self, from_s: float = -inf, until_s: float = inf) -> tuple[Figures, Figures]:
        """As run, and untouched. Both are empty if no round lies between these times."""
        pairs = [pair for time_s, *pair in self._rounds if from_s <= time_s < until_s]
        return _mean([pair[0] for pair in pairs]), _mean([pair[1] for pair in pairs])

    def change_pct(self, from_s: float = -inf, until_s: float = inf) -> Figures:
        result, untouched = self.means(from_s, until_s)
        return {
            name: 100 * (value / untouched[name] - 1) if untouched[name] > 0 else nan
            for name, value in result.items()
        }


class Truth:
    def __init__(self, world: World) -> None:
        self._world = world
        self.network = Comparison()
        self._followed: list[tuple[Ints, Comparison]] = []

    def follow(self, cell: Ints) -> Comparison:
        """From now on, compare the users whom these cells serve in the untouched network."""
        self._followed.append((cell, Comparison()))
        return self._followed[-1][1]

    def preview(self, cell: Ints, tilt_deg: Floats, power_dbm: Floats) -> Figures:
        """The % that new settings of the whole network would give the users of these cells.

        It plays a day of its own, against the settings in force, and disturbs nothing.
        """
        real, now = self._world.simulator, self._world.settings
        hourly = real.scenario.changed(round_s=3600.0, outages=[])
        twin, comparison = Simulator(hourly, real.seed, real.rounds), Comparison()
        twin.install(real.on_air)
        for _ in range(PREVIEW_ROUNDS):
            twin.advance()
            before = twin.evaluate(now.tilt_deg, now.power_dbm)
            _compare(comparison, 0.0, cell, twin.evaluate(tilt_deg, power_dbm), before)
        return comparison.change_pct()

    def record(self, time_s: float) -> None:
        """Take in the round just measured."""
        simulator = self._world.simulator
        self.network.add(time_s, simulator.figures(), simulator.reference_figures)
        for cell, comparison in self._followed:
            _compare(comparison, time_s, cell, simulator.service, simulator.reference_service)


def _compare(into: Comparison, time_s: float, cell: Ints, result: Service, base: Service) -> None:
    if (own := np.isin(base.server, cell)).any():
        into.add(time_s, _throughput(result, own), _throughput(base, own))


def _throughput(service: Service, user: Bools) -> Figures:
    edge_kbps, median_kbps = np.quantile(service.kbps[user], kpi.EDGE_AND_MEDIAN)
    return {
        "user_kpi_kbps": float(kpi.blend(edge_kbps, median_kbps)),
        "edge_kbps": float(edge_kbps),
        "median_kbps": float(median_kbps),
    }


def _mean(rounds: list[Figures]) -> Figures:
    names = rounds[0] if rounds else {}
    return {name: sum(each[name] for each in rounds) / len(rounds) for name in names}
