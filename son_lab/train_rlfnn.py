"""Train the model that `rlfnn` starts from.

An episode puts a simulated network in a random state and replays that one round with each
sector's power and tilt nudged in turn. That shows what the reward does around every sector's
settings, free of what its neighbours do. Q-values and memberships are then fitted to all of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.build import build_simulator
from simulator.scenario import Scenario, load_scenario
from simulator.simulator import Simulator
from son_agent.rlfnn import layers
from son_agent.rlfnn.hyperparameters import Cautious
from son_agent.rlfnn.scales import POWER, TILT, Geometry
from son_agent.rlfnn.senses import COST_OFFSET_KBPS, Senses
from son_core import fuzzy, kpi
from son_core.changes import Changes
from son_core.columns import Columns, Floats, Ints
from son_core.errors import InputError
from son_core.learning import Model, View
from son_core.limits import CellRules

EPISODES = 2000
FIRST_SEED = 10**6  # of the simulators, so that no run that is reported was trained on
STATES_PER_NETWORK = 3
MOST_SECTORS = 24  # nudged in one episode
# (power, tilt), in each cell's own units:
TYPICAL, NETWORK_SPREAD, CELL_SPREAD = np.array([[-0.1, 0.1], [0.5, 0.45], [0.5, 0.25]])
NUDGE = np.array([0.6, 0.3])
STEEPEST_SLOPE = np.array([0.6, 1.5])  # a user who loses all service is an outlier
# How fast the slope fades as a sector moves: half of what simulation shows, because the tuner
# undoes a move that goes too far, but never makes one that the rules do not suggest.
CURVATURE = np.array([0.04, 0.33])
NEIGHBOURHOOD = 7  # sectors; a slope is of the network's score times its number of sectors
PASSES, STEPS_PER_PASS, BATCH, STEP_SIZE = 8, 60, 1024, 0.01


@dataclass(frozen=True, eq=False)
class Samples(Columns):
    inputs: Floats
    slope: Floats  # of the reward, by (power, tilt)

    @property
    def best(self) -> Floats:
        """The outputs at which the reward would peak."""
        return np.asarray(self.inputs[:, :2] + self.slope / CURVATURE)


def train_rlfnn(
    scenarios: Sequence[Scenario] = (),
    seed: int = 0,
    episodes: int = EPISODES,
    on_episode: Callable[[], None] | None = None,
) -> tuple[Model, dict[str, Any]]:
    """A model, and how it came about. With no scenarios, each network has a random layout."""
    for scenario in scenarios:
        if scenario.mimo:
            raise InputError(f"{scenario.source}: a massive-MIMO scenario trains decco, not rlfnn")
    rng = np.random.default_rng(seed)
    found = []
    for episode in range(episodes):
        number, state = divmod(episode, STATES_PER_NETWORK)
        if not state:
            scenario = scenarios[number % len(scenarios)] if scenarios else random_scenario(rng)
            simulator = _simulator(scenario, rng)
        found.append(_episode(simulator, rng))
        if on_episode:
            on_episode()
    samples = Samples.concat(found)
    names = [scenario.name for scenario in scenarios]
    if not samples:
        raise InputError(
            f"{', '.join(names)}: there is nothing to learn from: "
            "no unlocked cell has both users and a neighbour with users"
        )
    about = {"scenarios": names or "random layouts", "seed": seed, "episodes": episodes}
    return Model("rlfnn", 0, fit(samples, rng)), about | {"samples": len(samples)}


def random_scenario(rng: np.random.Generator) -> Scenario:
    """Seven sites of any spacing, height, antenna and propagation, with crowds or a site lost."""
    spacing_m = float(np.exp(rng.uniform(np.log(300), np.log(1000))))
    height_m, v_beamwidth_deg = rng.uniform(20, 40), rng.uniform(6, 11)
    wrap, even = rng.random(2) < (0.6, 0.4)
    model = str(rng.choice(["tr36814", "uma"], p=[0.7, 0.3]))
    crowds = {"count": int(rng.integers(1, 6)), "users": int(rng.integers(40, 130))}
    crowded = rng.random() < 0.45
    return load_scenario("paper").changed(
        layout={
            "spacing_m": spacing_m,
            "wrap": bool(wrap),
            "jitter_m": 0.0 if even else rng.uniform(0, 0.2) * spacing_m,
            "azimuth_jitter_deg": 0.0 if even else rng.uniform(0, 25),
            "height_m": height_m if even else (0.8 * height_m, 1.2 * height_m),
        },
        cells={
            "tilt_min_deg": 0,
            "tilt_max_deg": 25,
            "v_beamwidth_deg": v_beamwidth_deg,
            "h_beamwidth_deg": rng.uniform(60, 72),
            "antenna_gain_dbi": rng.uniform(14, 18),
        },
        propagation={"model": model},
        users={"scale": 0.5 if crowded else 1.0, "indoor_share": rng.uniform(0.7, 1.0)},
        crowds=[crowds | {"sigma_m": rng.uniform(0.06, 0.15) * spacing_m}] if crowded else [],
        outages=[{"from_round": 0}] if rng.random() < 0.25 else [],
    )


def _simulator(scenario: Scenario, rng: np.random.Generator) -> Simulator:
    # A run of one round per state, so that outages and crowds given by share all occur.
    seed = int(rng.integers(FIRST_SEED, 2**31))
    return build_simulator(scenario, seed, STATES_PER_NETWORK, start_time_s=rng.uniform(0, 86400))


def _episode(simulator: Simulator, rng: np.random.Generator) -> Samples:
    network = simulator.network
    rules, old = CellRules.of(network), simulator.read_back()
    scales = Geometry.of(network).scales(rules)
    state = rng.normal(rng.normal(TYPICAL, NETWORK_SPREAD), CELL_SPREAD, (len(rules), 2))
    power_dbm, tilt_deg = scales.settings(state).T
    simulator.apply(Changes(rules.cell, tilt_deg, power_dbm, old.tilt_deg, old.power_dbm))
    senses = Senses(network, View(simulator.measure(), rules, None, None, {}), scales)
    price = Cautious.power_price / kpi.watts(rules.power_max_dbm)

    def reward(cell: int, setting: int, sign: int) -> float:
        tried = np.column_stack([simulator.power_dbm, simulator.tilt_deg])
        tried[cell, setting] += sign * NUDGE[setting] * scales.unit[cell, setting]
        kbps = simulator.evaluate(tried[:, TILT], tried[:, POWER]).kbps
        score = -np.log(np.reciprocal(kbps + COST_OFFSET_KBPS).sum())
        return float(len(rules) * score - price[cell] * kpi.watts(tried[cell, POWER]))

    chosen = rng.permutation(np.flatnonzero(senses.acting))[:MOST_SECTORS]
    rise = [
        reward(cell, one, 1) - reward(cell, one, -1) for cell in chosen for one in (POWER, TILT)
    ]
    slope = np.reshape(rise, (-1, 2)) / (2 * NUDGE)
    return Samples(senses.inputs[chosen], slope.clip(-STEEPEST_SLOPE, STEEPEST_SLOPE))


def fit(samples: Samples, rng: np.random.Generator) -> Floats:
    """Alternate the paper's two phases: choose the consequents, then move the memberships."""
    _, memberships = fuzzy.split(fuzzy.blank_values())
    memberships[1] *= 1.6  # overlapping sets blend three levels into a smooth law
    consequent = np.full(fuzzy.RULE_COUNT, fuzzy.CONSEQUENT_COUNT // 2)
    for number in range(PASSES):
        consequent = _q_values(samples, consequent, memberships).argmax(axis=1)
        step_size = STEP_SIZE * (1 - number / PASSES)
        memberships = _ascend(samples, consequent, memberships, step_size, rng)
    return fuzzy.join(_q_values(samples, consequent, memberships), memberships).round(9) + 0.0


def _q_values(samples: Samples, consequent: Ints, memberships: Floats) -> Floats:
    """[rule, consequent]: the reward per unit of firing, against the rule's best (eq. 22).

    Rules take their best consequent one after another, each given those of all the others.
    """
    firing = layers.fire(samples.inputs, memberships[None]).T.copy()
    centre, sigma = memberships[:, fuzzy.INPUT_COUNT :]
    terms = np.array([centre * sigma, sigma])[..., None]  # [eq. 17's two sums, output, level, 1]
    levels, outputs = fuzzy.CONSEQUENT_LEVELS[consequent], np.arange(2)
    sums: Any = sum(
        own * terms[:, outputs, level] for own, level in zip(firing, levels, strict=True)
    )
    best = samples.best.T[:, None]
    q = np.empty((fuzzy.RULE_COUNT, fuzzy.CONSEQUENT_COUNT))
    for rule, own in enumerate(firing):
        tried = sums[:, :, None] + own * (terms - terms[:, outputs, levels[rule]][:, :, None])
        loss = CURVATURE[:, None] / 2 * ((tried[0] / tried[1] - best) ** 2).sum(axis=2)
        sums = tried[:, outputs, loss.argmin(axis=1)]
        regret = (loss - loss.min(axis=1, keepdims=True)) / (NEIGHBOURHOOD * (own.sum() + 1e-9))
        q[rule] = -np.add.outer(*regret).ravel()
    return q


def _ascend(
    samples: Samples,
    consequent: Ints,
    memberships: Floats,
    step_size: float,
    rng: np.random.Generator,
) -> Floats:
    """Climb the reward by eq. 29 to 37, with steps scaled as in RMSprop."""
    chosen, square = np.tile(consequent, (BATCH, 1)), np.zeros_like(memberships)
    for step in range(STEPS_PER_PASS):
        batch, shared = samples.take(rng.integers(len(samples), size=BATCH)), memberships[None]
        firing = layers.fire(batch.inputs, shared)
        push = CURVATURE * (batch.best - layers.defuzzify(layers.conclude(firing, chosen), shared))
        slope = layers.gradient(batch.inputs, firing, chosen, shared, push).mean(axis=0)
        square += (slope * slope - square) / (step + 1)
        memberships = fuzzy.constrained(memberships + step_size * slope / np.sqrt(square + 1e-16))
    return memberships
