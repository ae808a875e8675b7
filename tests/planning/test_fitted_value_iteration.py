import numba
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, MiniBatchDictionaryLearning
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR

import rltoolkit as rl


def test_a_compiled_function_is_a_simulator(line, heads_for_the_target):
    @numba.njit
    def step(states, actions, rng):
        after = states + 0.1 * (2 * actions.reshape(-1, 1) - 1) + 0.01 * rng.standard_normal(states.shape)
        return after, -((after[:, 0] - 0.3) ** 2), np.zeros(len(states), np.bool_)

    assert heads_for_the_target(rl.fitted_value_iteration(line(step), discount=0.8, seed=0).policy)


def test_fitted_value_iteration_finds_known_quadratic_values(line):
    simulator = line(
        lambda s, a, rng: (0.8 * s + 0.1 * rng.standard_normal(s.shape), -(s[:, 0] ** 2), False), actions=1
    )
    solution = rl.fitted_value_iteration(simulator, discount=0.9, samples=50, seed=0)
    curvature = 1 / (1 - 0.9 * 0.64)
    assert solution.value(np.array([[0.0], [1.0]])) == pytest.approx(-curvature * np.array([0.09, 1.09]), abs=0.02)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore::rltoolkit.ConvergenceWarning")
@pytest.mark.parametrize(
    "options",
    [
        *({"features": name} for name in ("cubic", "radial", "fourier")),
        {"features": rl.features.Tiles(8, 8)},
        {"features": lambda states: np.hstack([states, states**2])},
        {"features": make_pipeline(PolynomialFeatures(3), PCA(3))},
        {"features": KMeans(12, n_init=1)},
        {
            "features": make_pipeline(
                PolynomialFeatures(2), MiniBatchDictionaryLearning(6, max_iter=3, transform_n_nonzero_coefs=3)
            )
        },
        {"regressor": KNeighborsRegressor()},
        {"regressor": ExtraTreesRegressor(5)},
        {"regressor": SVR(epsilon=0.02)},
        {"regressor": MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", max_iter=60)},
    ],
)
def test_every_kind_of_feature_and_regressor(options, walker, heads_for_the_target):
    solution = rl.fitted_value_iteration(walker(0.01), discount=0.7, states=400, max_iterations=12, seed=0, **options)
    assert heads_for_the_target(solution.policy)


@pytest.mark.parametrize("regressor", [None, LinearRegression()])
def test_divergence_is_reported(regressor, line):
    """Tsitsiklis and Van Roy's example: a line fitted to states that double."""
    simulator = line(lambda s, a, rng: (2 * s, np.tanh(s[:, 0]), False))
    with pytest.raises(rl.DivergenceError, match="diverged"):
        rl.fitted_value_iteration(simulator, features="linear", regressor=regressor)


def test_an_unsettled_fit_warns(walker):
    with pytest.warns(rl.ConvergenceWarning, match="still changing"):
        assert not rl.fitted_value_iteration(walker(), max_iterations=3).converged
