"""One method on one seed: a worker's job, and what comes back from it."""

from dataclasses import dataclass, field

import numpy as np

from simulator.build import build_simulator
from simulator.coverage import CoverageMap, coverage_map
from simulator.mimo.simulator import MimoSimulator
from simulator.scenario import Scenario
from simulator.simulator import Simulator
from son_core.changes import Settings
from son_core.columns import Bools, Floats
from son_core.learning import Model
from son_lab import runner
from son_lab.compare.methods import BEST_UNIFORM, Method, Search
from son_lab.search import best_uniform, full_knowledge
from son_lab.system import System

SHARES = (np.arange(200) + 0.5) / 200  # the quantiles that stand for a distribution
MAP_PIXELS = 110
ARRIVED = 0.98  # of the result


@dataclass(frozen=True, eq=False)
class Job:
    scenario: Scenario
    method: Method
    seed: int
    rounds: int
    pictured: bool  # only one seed's maps and models are drawn


@dataclass(frozen=True, eq=False)
class Picture:
    before: CoverageMap
    after: CoverageMap
    on_air: Bools
    first_models: dict[str, Model]
    last_models: dict[str, Model]


@dataclass(frozen=True, eq=False)
class Trial:
    result: dict[str, float]  # means over the last quarter of the rounds
    reference: dict[str, float]
    trace: dict[str, Floats]  # [round]; a search has only the last quarter, and NaN before it
    settings: Settings  # in the last round
    quantiles: dict[str, Floats]  # at `SHARES`
    picture: Picture | None
    cost: dict[str, float] = field(default_factory=dict)  # none for a search


def first_scored(rounds: int) -> int:
    return rounds - max(rounds // 4, 1)


def play(job: Job) -> Trial:
    if job.method.search:
        return _searched(job, job.method.search)
    first_models: list[dict[str, Model]] = []
    on_air: list[bytes] = []

    def watch(system: System) -> None:
        simulator = system.radio.adapter
        assert isinstance(simulator, Simulator)
        on_air.append(simulator.on_air.tobytes())
        if not first_models:
            first_models.append(dict(system.central.models))

    with job.method.installed():
        control, models = job.method.control(job.seed), job.method.models
        run = runner.run(job.scenario, control, job.rounds, models=models, on_round=watch)
    simulator = run.simulator
    settings = Settings(simulator.reference.cell, run.tilt_deg[-1], run.power_dbm[-1])
    if isinstance(simulator, MimoSimulator):
        played = simulator.scored()
        quantiles = _quantiles(user_se=played.user_se, sum_se=played.sum_se)
    else:
        quantiles = _throughputs(simulator, settings)
    return Trial(
        _with_efficiency(run.result),
        _with_efficiency(run.reference),
        run.trace,
        settings,
        quantiles,
        _picture(simulator, settings, first_models[0], run.models) if job.pictured else None,
        run.cost | {"rounds_to_result": _rounds_to_result(run, on_air)},
    )


def _rounds_to_result(run: runner.Run, on_air: list[bytes]) -> float:
    """Counted from the last outage before the scored rounds, or else from the start."""
    if not run.cost["tilt_moves"] + run.cost["power_moves"]:
        return 0.0
    before = range(first_scored(len(on_air)), 0, -1)
    since = next((number for number in before if on_air[number] != on_air[number - 1]), 0)
    excess = run.trace["user_kpi_kbps"][since:] - ARRIVED * run.result["user_kpi_kbps"]
    span = max(len(on_air) // 10, 1)  # a lucky round of exploration is no arrival
    arrivals = (n for n in np.flatnonzero(excess >= 0) if excess[n : n + span].mean() >= 0)
    return float(next(arrivals, np.nan))


def _searched(job: Job, search: Search) -> Trial:
    """One setting for the scored rounds, found on the very users that it is scored on."""
    simulator = build_simulator(job.scenario, job.seed, job.rounds)
    first, reference = first_scored(job.rounds), simulator.reference
    scored = job.rounds - first
    for _ in range(first + 1):
        simulator.advance()
    if job.method.controller == BEST_UNIFORM:
        found = best_uniform(simulator, search.max_power_w, rounds=scored)
    else:
        found = full_knowledge(simulator, search.max_power_w, rounds=scored, effort=search.effort)
    figures, references = [], []
    for number in range(scored):
        if number:
            simulator.advance()
        figures.append(simulator.figures_at(found.tilt_deg, found.power_dbm))
        references.append(simulator.figures_at(reference.tilt_deg, reference.power_dbm))
    return Trial(
        _with_efficiency(_means(figures)),
        _with_efficiency(_means(references)),
        {name: np.array([np.nan] * first + [f[name] for f in figures]) for name in figures[0]},
        found,
        _throughputs(simulator, found),
        _picture(simulator, found, {}, {}) if job.pictured else None,
    )


def _means(figures: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}


def _with_efficiency(figures: dict[str, float]) -> dict[str, float]:
    """A user's mean throughput for each watt that a sector draws."""
    return figures | {
        f"{kind}_kbps_per_w": figures["mean_kbps"] / (figures[f"{kind}_power_w"] or np.nan)
        for kind in ("tx", "mains")
    }


def _throughputs(simulator: Simulator, settings: Settings) -> dict[str, Floats]:
    reference = simulator.reference
    return _quantiles(
        user_kbps=simulator.evaluate(settings.tilt_deg, settings.power_dbm).kbps,
        reference_kbps=simulator.evaluate(reference.tilt_deg, reference.power_dbm).kbps,
    )


def _quantiles(**samples: Floats) -> dict[str, Floats]:
    return {name: np.nanquantile(values, SHARES) for name, values in samples.items()}


def _picture(
    simulator: Simulator, settings: Settings, first: dict[str, Model], last: dict[str, Model]
) -> Picture:
    cells = simulator.network.cells
    before = coverage_map(simulator, cells.tilt_deg, cells.power_dbm, MAP_PIXELS)
    after = coverage_map(simulator, settings.tilt_deg, settings.power_dbm, MAP_PIXELS)
    return Picture(before, after, simulator.on_air, first, last)
