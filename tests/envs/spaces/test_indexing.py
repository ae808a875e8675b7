import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

import rltoolkit as rl
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.planning.discretization import Lattice

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 3], start=[5, 0]),
    spaces.MultiBinary(3),
    spaces.Box(-1, 1, (2,), int),
    spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]),
]


@pytest.mark.parametrize("space", SPACES)
def test_numbers_and_observations_pair_off(space):
    indexer = Indexer(space)
    observations = [indexer.observation(number) for number in range(indexer.size)]
    assert all(observation in space for observation in observations)
    assert [indexer.one(observation) for observation in observations] == list(range(indexer.size))
    many = batch_space(space, 20)
    many.seed(0)
    batch = many.sample()
    assert indexer.many(batch).tolist() == [indexer.one(one) for one in iterate(many, batch)]


@pytest.mark.parametrize("observation", [2, -2, 0.5])
def test_an_observation_from_outside_is_refused(observation):
    with pytest.raises(rl.InputError, match="not in Discrete"):
        Indexer(SPACES[0]).one(observation)
    with pytest.raises(rl.InputError, match="not in Discrete"):
        Indexer(SPACES[0]).many(np.array([0, observation]))


def test_real_numbers_cannot_be_numbered():
    with pytest.raises(rl.InputError, match="cannot be numbered"):
        Indexer(spaces.Box(0, 1, (1,))).observation(0)


@pytest.mark.parametrize(("interpolate", "angles"), [(False, ()), (False, (1,)), (True, ())])
def test_one_observation_gets_the_cell_that_it_would_in_a_batch(interpolate, angles):
    lattice = Lattice.uniform(np.array([-1, -np.pi, 0]), np.array([1, np.pi, 8]), (4, 5, 2), interpolate, angles)
    indexer = Indexer(spaces.Box(-np.inf, np.inf, (3,)), lattice)
    states = np.random.default_rng(0).normal(scale=3, size=(500, 3)).astype(np.float32)
    states[:250] = np.round(2 * states[:250]) / 2  # Many lie on an edge.
    assert [indexer.one(state) for state in states] == indexer.many(states).tolist()
    with pytest.raises(rl.InputError, match="NaN"):
        indexer.one(np.array([0, np.nan, 0]))
