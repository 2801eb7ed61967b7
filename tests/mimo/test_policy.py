import numpy as np
import pytest
from typer.testing import CliRunner

from simulator.scenario import load_scenario
from son_cli.main import app
from son_core import policy
from son_core.messages import Control
from son_core.model_files import read_model
from son_core.page import Chart, render
from son_lab.compare.workers import in_turn
from son_lab.decco_episodes import TRIED, Delivered
from son_lab.decco_figures import paper_sections
from son_lab.runner import run
from son_lab.train_decco import Recipe, on_delivered

TINY = 'base = "mimo"\n[layout]\nsites = 1\nwrap = false\n[users]\nper_cell = 6\n'


def test_the_published_network_has_40_700_values():
    assert len(policy.blank_values(2, np.random.default_rng(0))) == 40_700


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    values = policy.blank_values(6, rng) + rng.normal(0, 0.05, 41_100)
    states, actions, advantage = rng.normal(size=(5, 6)), rng.integers(300, size=5), rng.random(5)

    def objective(values):
        return advantage @ np.log(policy.Policy(values).probabilities(states)[range(5), actions])

    gradient = policy.Policy(values).gradient(states, actions, advantage)
    for step in rng.normal(0, 1e-7, (5, len(values))):
        slope = (objective(values + step) - objective(values - step)) / 2
        assert gradient @ step == pytest.approx(slope, rel=1e-4)


def test_rewards_and_returns_are_the_papers():
    assert policy.reward(np.array([1.0, 1.0]), np.array([1.0, 0.9]), 0.3) == pytest.approx(-0.4)
    assert policy.returns(np.array([1.0, 0.0, 2.0])) == pytest.approx([2.62, 1.8, 2.0])


def test_reinforce_learns_a_pair_that_depends_on_the_state():
    states = np.zeros((2, 1, 6))
    states[:, 0, 2] = -1, 1
    figures = np.zeros((2, len(TRIED), 2))
    figures[0, 1] = figures[1, 7] = 3
    values, _ = on_delivered(
        Delivered(states, figures), Recipe(iterations=300, learning_rate=0.002)
    )
    chosen = policy.Policy(values).probabilities(states[:, 0]).argmax(axis=1)
    assert chosen.tolist() == TRIED[[1, 7]].tolist()


@pytest.mark.parametrize("method", ["paper", "rich"])
def test_son_train_repeats_from_its_seed_and_agents_run_the_result(tmp_path, method):
    (scenario := tmp_path / "tiny.toml").write_text(TINY)
    for name in "one", "two":
        options = ["--method", method, "--drops", "1", "--episodes", "3", "--out", tmp_path / name]
        assert CliRunner().invoke(app, ["train", *map(str, [scenario, *options])]).exit_code == 0
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    model = read_model(tmp_path / "one")
    done = run(load_scenario(scenario), Control("fixed"), 3, models=[model])
    assert (done.models["decco/1"].values == model.values).all()


def test_the_papers_figures_are_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr("son_lab.decco_figures.SITES", (1, 2))
    (scenario := tmp_path / "tiny.toml").write_text(TINY)
    sections = paper_sections(load_scenario(scenario), [0], 2, in_turn, iterations=2)
    charts = [item for item in sections[0].items if isinstance(item, Chart)]
    assert len(charts) == 3
    assert all(np.isfinite(trace["y"]).all() for chart in charts for trace in chart.data)
    assert "+62.9" in render("", "", sections)
