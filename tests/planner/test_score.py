import numpy as np
import pytest

from nms_central.planner.quality import Radio, Sample
from nms_central.planner.score import loss_price, score


@pytest.mark.parametrize("for_coverage", [False, True])
def test_the_gradient_matches_finite_differences(for_coverage):
    rng, places, cells = np.random.default_rng(0), 30_000, 6
    cell = rng.random((places, cells)).argsort(axis=1)[:, :4].copy()
    sample = Sample(
        np.full(places, 1 / places),
        cell,
        rng.normal(3, 2, cell.shape),
        np.full(places, 0.1),
        4 * np.arange(places),
    )
    curves = (rng.normal(0, 0.3, (cell.size, 1)) * np.arange(-2, 3)).astype(np.float32)
    ones = np.ones(cells)
    activity = (ones, ones, 0 * ones) if for_coverage else (0.4 * ones, 0.1 * ones, 4 * ones)
    carrier = np.zeros(cells, int)  # a change of carrier is a jump, which has no gradient
    radio = Radio(curves, 2 * ones, carrier, ones, 0 * ones, *activity, for_coverage, 3.0, 1.0)

    def objective(move):
        scored = score(sample, radio, move, 0.8, 1.0)
        return scored.value - loss_price(scored.unserved, 1.0)

    move, nudges = rng.uniform(-1.8, 1.8, (cells, 2)), 0.1 * np.eye(2 * cells).reshape(-1, cells, 2)
    slopes = np.array([objective(move + nudge) - objective(move - nudge) for nudge in nudges]) / 0.2
    gradient = score(sample, radio, move, 0.8, 1.0).gradient.ravel()
    assert np.linalg.norm(gradient - slopes) < 0.15 * np.linalg.norm(slopes)
