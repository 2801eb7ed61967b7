"""The DECCO paper's figures, drawn from policies trained as it describes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from simulator.mimo.schedulers import SCHEDULERS
from simulator.scenario import Scenario
from son_core.columns import Floats
from son_core.model_files import SHIPPED, read_model
from son_core.page import COLOURS, Chart, Section, Table
from son_lab.compare.charts import Plotly, axes, grid, panel_layout, title
from son_lab.compare.workers import Each
from son_lab.rivals import Rival, drop_of, play_rivals
from son_lab.train_decco import Recipe, Trained, train_decco

RATES = (0.01, 0.05, 0.1)  # the paper's; it goes on with the first
ETAS = (0.1, 0.3, 0.5, 0.8)
SITES = (1, 3, 7, 12)
PUBLISHED_PCT = {0.3: (5.6, 62.9, 18.1, 7.5), 0.8: (22.2, 57.1, 36.5, 3.8)}
LOAD_SWING = 0.8
MISTUNED_DB = 13.0
SITES_SEEDS = 3
MEASURES = ("CASE", "CESE")

Figures = dict[str, Floats]  # by rival: [seed, (CASE, CESE)]


def paper_sections(
    scenario: Scenario, seeds: Sequence[int], rounds: int, each: Each, iterations: int = 1000
) -> list[Section]:
    recipes = {(0.3, rate) for rate in RATES} | {(eta, RATES[0]) for eta in ETAS}
    keys = sorted(recipes)
    trained = dict(zip(keys, each(partial(_train, scenario, iterations), keys), strict=True))
    shipped = read_model(SHIPPED / "decco.json").values
    rivals = {"pfo": Rival(SCHEDULERS["pfo"]), "fo": Rival()}
    for eta in ETAS:
        rivals[f"as published, η {eta}"] = Rival(policy=trained[eta, RATES[0]].model.values)
        rivals[f"shipped, η {eta}"] = Rival(policy=shipped, eta=eta)
    few = {
        name: rival for name, rival in rivals.items() if name[-3:] in ("pfo", "fo", "0.3", "0.8")
    }
    rivals["mistuned"] = Rival(settings={"fo_sinr_min_db": MISTUNED_DB})

    def play(world: Scenario, chosen: dict[str, Rival], own_seeds: Sequence[int]) -> Figures:
        results = each(partial(_play, world, list(chosen.values()), rounds), own_seeds)
        return dict(zip(chosen, np.swapaxes(results, 0, 1), strict=True))

    steady = play(scenario, rivals, seeds)
    swinging = play(scenario.changed(mimo={"load_swing": LOAD_SWING}), few, seeds)
    items: list[str | Chart | Table] = [
        "Here agents take the likeliest action and do not go on learning. The published method "
        "has two inputs and a reward of ±1; the shipped policy has a richer state and reward.",
        _gains(steady, swinging),
        _rewards({rate: trained[0.3, rate].rewards for rate in RATES}),
        _by_eta(steady),
    ]
    if not scenario.sheet:
        worlds = (scenario.changed(layout={"sites": sites, "wrap": False}) for sites in SITES)
        items.append(_by_sites([play(world, few, seeds[:SITES_SEEDS]) for world in worlds]))
    return [Section("The DECCO paper's figures", items)]


def _train(scenario: Scenario, iterations: int, eta_and_rate: tuple[float, float]) -> Trained:
    eta, rate = eta_and_rate
    recipe = Recipe(method="paper", eta=eta, learning_rate=rate, iterations=iterations)
    return train_decco([scenario], recipe)


def _play(scenario: Scenario, rivals: list[Rival], rounds: int, seed: int) -> Floats:
    outcomes = play_rivals(drop_of(scenario, seed), rivals, rounds, max(rounds // 4, 1))
    figures = [outcome.played.figures() for outcome in outcomes]
    return np.array([[each["case"], each["cese"]] for each in figures])


def _gains(steady: Figures, swinging: Figures) -> Table:
    def over(figures: Figures, name: str, bases: Sequence[str] = ("fo", "pfo")) -> list[str]:
        gains = np.hstack([100 * (figures[name] / figures[base] - 1) for base in bases]).T
        return [f"{gain.mean():+z.1f} ± {gain.std():.1f}" for gain in gains]

    rows = []
    for eta, published in PUBLISHED_PCT.items():
        rows.append([f"The paper, η {eta}", *(f"{gain:+.1f}" for gain in published)])
        for figures, load in (steady, ""), (swinging, ", changing load"):
            for name in f"as published, η {eta}", f"shipped, η {eta}":
                rows.append([f"{name[0].upper()}{name[1:]}{load}", *over(figures, name)])
    mistuned = over(steady, "as published, η 0.3", ("mistuned", "pfo"))
    rows.append([f"As published, η 0.3, with fo mistuned to {MISTUNED_DB:g} dB", *mistuned])
    header = ["", *(f"{name} over {base}" for base in ("fo", "pfo") for name in MEASURES)]
    return Table("Gains in %, with the standard deviation between seeds.", header, rows)


def _rewards(rewards: dict[float, Floats]) -> Chart:
    data = []
    for rate, reward in rewards.items():
        done = np.arange(1, len(reward) + 1)
        since = np.maximum(done - 50, 0)
        total = np.append(0.0, reward.cumsum())
        mean = (total[done] - total[since]) / (done - since)
        data.append({"x": done, "y": mean, "mode": "lines", "name": f"Learning rate {rate}"})
    layout = {"xaxis": title("Iteration") | {"type": "log"}, "yaxis": title("Mean reward")}
    return Chart("Reward while training at η 0.3, over the last 50 iterations.", data, layout)


def _by_eta(figures: Figures) -> Chart:
    curves = {name: [figures[name]] * len(ETAS) for name in ("pfo", "fo")}
    for kind in "as published", "shipped":
        curves[kind] = [figures[f"{kind}, η {eta}"] for eta in ETAS]
    return _pair("CASE and CESE by η, the weight of CASE in the reward.", "η", ETAS, curves)


def _by_sites(figures: Sequence[Figures]) -> Chart:
    curves = {name: [each[name] for each in figures] for name in figures[0]}
    caption = f"CASE and CESE by the number of sites, without wrap-around, on {SITES_SEEDS} seeds."
    return _pair(caption, "Sites", SITES, curves)


def _pair(caption: str, label: str, x: Sequence[float], curves: dict[str, list[Floats]]) -> Chart:
    data: list[Plotly] = []
    layout = grid(2, 2, 0.14, 0.0)
    for panel, measure in enumerate(MEASURES):
        for colour, (name, points) in zip(COLOURS, curves.items(), strict=False):
            y = np.mean(points, axis=1)[:, panel]
            look = {"name": name, "line": {"color": colour}, "showlegend": not panel}
            data.append({"x": x, "y": y, "mode": "lines+markers"} | look | axes(panel))
        layout |= panel_layout(panel, title(label), title(f"{measure} (bit/s/Hz)"))
    return Chart(caption, data, layout)
