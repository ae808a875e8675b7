import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import rltoolkit as rl
from rltoolkit.approximation.features import basis_for
from rltoolkit.approximation.regressors import LeastSquares, averager, fitter
from rltoolkit.approximation.scaling import standardize

POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 3))
TARGETS = np.sin(POINTS[:, 0]) + POINTS[:, 1]


def fit(regressor, targets, seed=0):
    return fitter(POINTS, basis_for(None, POINTS), regressor, seed)(targets)


def test_our_scaling_is_scikit_learns():
    table = np.column_stack([POINTS * [1e-9, 1, 1e9] + [0, 1e6, 0], np.full(200, 0.1)])
    assert standardize(table).scores == pytest.approx(StandardScaler().fit_transform(table), abs=1e-8)


def test_a_long_constant_column_is_seen_to_be_constant():
    assert standardize(np.full((500_000, 2), 0.1)).scale.tolist() == [np.inf, np.inf]


def test_least_squares_is_ridge_regression_on_standardised_features():
    features = POINTS * [1e-3, 1, 1e3] + 5
    expected = make_pipeline(StandardScaler(), Ridge(0.1 * 200)).fit(features, TARGETS).predict(features)
    assert LeastSquares(features, 0.1)(TARGETS).predict(features) == pytest.approx(expected)


def test_an_averager_takes_weighted_means_and_the_least_where_it_has_no_sample():
    weights = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]])
    assert averager(weights)(np.array([3.0, 6, 9])).predict(np.eye(3)) == pytest.approx([4, 8, 3])


@pytest.mark.parametrize("scales", [1e-6, [1e6], [1e-6, 1e6]])
def test_a_regressor_does_as_well_in_any_units_and_on_any_number_of_outputs(scales):
    targets = np.multiply.outer(TARGETS, scales)
    predicted = fit(SVR(), targets).predict(POINTS)
    assert predicted.shape == targets.shape
    assert np.abs((predicted - targets) / scales).mean() < 0.1 * TARGETS.std()


def test_a_constant_target_comes_back_exactly_whatever_the_regressor_says():
    wrong = DummyRegressor(strategy="constant", constant=1)
    assert (fit(wrong, np.full(200, 2.0)).predict(POINTS) == 2).all()
    assert (fit(wrong, np.column_stack([TARGETS, np.zeros(200)])).predict(POINTS)[:, 1] == 0).all()


def test_a_regressor_is_seeded_and_the_users_own_is_left_unfitted():
    trees = ExtraTreesRegressor(3)
    first, again, other = (fit(trees, TARGETS, seed).predict(POINTS / 2) for seed in (2**40 + 1, 2**40 + 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert trees.random_state is None
    assert not hasattr(trees, "estimators_")


def test_anything_else_is_refused():
    with pytest.raises(rl.InputError, match="must be a scikit-learn regressor"):
        fit("trees", TARGETS)
