import numpy as np
import pytest

from rltoolkit.planning.selection.shaping import max_over_strengths


def test_three_points_give_the_best_strength_of_a_quadratic():
    level, slopes, curvatures = np.random.default_rng(0).normal(size=(3, 2, 500))

    def q(effect, strength):
        return level[0] + slopes[effect] * strength + curvatures[effect] * strength**2

    sampled = np.array([q(0, 0), q(0, -1), q(0, 1), q(1, -1), q(1, 1)])
    searched = np.max([q(effect, strength) for effect in (0, 1) for strength in np.linspace(-1, 1, 2001)], axis=0)
    assert max_over_strengths(sampled) == pytest.approx(searched, abs=1e-5)
