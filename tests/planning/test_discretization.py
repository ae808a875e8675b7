import numpy as np
import pytest

import rltoolkit as rl
from rltoolkit.planning.discretization import Lattice


def test_nothing_is_earned_past_an_end(line):
    simulator = line(lambda states, actions, rng: (states, 1.0, True))
    assert rl.solve(rl.discretize(simulator, discount=0.9)).values == pytest.approx(1)
    assert rl.fitted_value_iteration(simulator, discount=0.9).value(np.zeros((1, 1))) == pytest.approx(1)


def test_cells_cover_tiny_ranges_and_their_top_edge(line):
    grid = rl.discretize(line(lambda s, a, rng: (s, 0, False), 0, 1e-8), 4, interpolate=False).grid
    assert grid.index([[1e-9], [3e-9], [6e-9], [8e-9], [1e-8], [5.0]]).tolist() == [0, 1, 2, 3, 3, 3]


def test_interpolation_is_exact_for_lines_and_wraps_angles():
    lattice = Lattice((np.array([0, 1, 4.0]), np.linspace(-np.pi, np.pi, 5)), True, (1,))
    indices, weights = lattice.locate(np.array([[2.5, 0.3], [2.5, 0.3 - 4 * np.pi], [0, 0.75 * np.pi]]))
    assert np.einsum("nc,ncd->nd", weights[:2], lattice.points(indices[:2].ravel()).reshape(2, 4, 2)) == pytest.approx(
        np.tile([2.5, 0.3], (2, 1))
    )
    assert sorted(indices[2][weights[2] > 0].tolist()) == [0, 3]


@pytest.mark.parametrize(
    "options", [{"bins": 41}, {"bins": 40, "interpolate": False}, {"edges": [np.linspace(-1, 1, 31)]}]
)
def test_a_discretised_model_gives_the_right_policy(options, walker, heads_for_the_target):
    mdp = rl.discretize(walker(0.02), discount=0.9, **options)
    policy = rl.solve(mdp).policy
    assert heads_for_the_target(lambda states: policy[mdp.grid.index(states)])


def test_a_grid_past_the_memory_is_refused_with_its_size():
    with pytest.raises(rl.InputError, match=r"1,000,000,000,000 states.*fewer bins"):
        rl.discretize(rl.to_simulator(rl.make("inverted-pendulum")), 1000)
