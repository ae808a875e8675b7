import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.learning.linearity import fit_and_check


def data(curvature, noise):
    rng = np.random.default_rng(0)
    states, actions = rng.uniform(-1, 1, (2, 300))
    return rl.Transitions(states, actions, None, states + curvature * states**2 + noise * rng.normal(size=300))


def test_curved_dynamics_are_reported_in_the_final_round_only():
    assert fit_and_check(data(1, 0.01), final=False).offset == pytest.approx(1 / 3, abs=0.05)
    with pytest.warns(rl.DataWarning, match="far from linear"):
        fit_and_check(data(1, 0.01))


def test_noise_is_not_taken_for_curvature(recwarn):
    fit_and_check(data(0, 1))
    assert not recwarn
