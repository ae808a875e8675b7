"""Python and the kernels pick the same outcome."""

import numpy as np
import pytest

from rltoolkit.mdp import sampling
from rltoolkit.mdp.model import MDP


@pytest.mark.parametrize("count", [1, 2, 9, 10, 100])
def test_an_outcome_is_the_first_whose_cumulative_probability_is_above_the_number(count):
    rng = np.random.default_rng(count)
    weights = rng.integers(0, 3, count) + np.eye(count)[0]
    outcomes = [(weight / weights.sum(), after, after, False) for after, weight in enumerate(weights)]
    sampler = sampling.sampler(MDP.from_table({state: {0: outcomes} for state in range(count)}))
    first, last = int(sampler.first[0]), int(sampler.last[0])
    edges = sampler.cumulative[first : last + 1]
    for uniform in [0.0, *edges[edges < 1], *rng.random(50)]:
        expected = first + (edges > uniform).argmax()
        assert sampling.pick(sampler.cumulative, uniform, first, last) == expected
        assert sampling.draw_step(sampler, 0, uniform)[0] == sampler.successors[expected]
