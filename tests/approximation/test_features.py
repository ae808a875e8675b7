import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import KBinsDiscretizer, PolynomialFeatures

import rltoolkit as rl
from rltoolkit.approximation.features import basis_for

POINTS = np.random.default_rng(0).uniform(-1, 1, (200, 3))


@pytest.mark.parametrize("degree", [1, 2, 4])
def test_polynomials_are_scikit_learns(degree):
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(POINTS)
    assert rl.features.Polynomial(degree)(POINTS) == pytest.approx(expected)


def test_radial_features_are_gaussians_that_sum_to_one():
    radial = rl.features.Radial(20).fitted(POINTS)
    distances = cdist(POINTS, radial.centres)
    gaussians = np.exp(-(distances**2) / (2 * radial.sigma**2))
    assert radial(POINTS) == pytest.approx(gaussians / gaussians.sum(axis=1, keepdims=True))
    assert radial.sigma == pytest.approx(0.7 * distances.min(axis=1).max())


def test_fourier_features_on_a_line():
    line = POINTS[:, :1]
    assert rl.features.Fourier(2).fitted(line)(line) == pytest.approx(np.cos(np.pi * (line + 1) / 2 * [1, 2]))


def test_a_point_is_in_one_tile_of_each_tiling():
    tiles = rl.features.Tiles(tilings=3, bins=2)(POINTS).reshape(len(POINTS), 3, 8)
    assert (tiles.sum(axis=2) == 1).all()
    assert (tiles[:, 0] != tiles[:, 1]).any()


def test_hinges_bend_at_the_quantiles():
    line = np.linspace(-1, 1, 5)[:, None]
    assert rl.features.Hinges(1).fitted(line)(line)[:, -1].tolist() == [0, 0, 0, 0.5, 1]


def test_an_angle_that_goes_round_becomes_its_cosine_and_sine():
    angles = np.linspace(-3, 3, 50)[:, None]
    assert basis_for(None, angles, [0])(angles) == pytest.approx(np.hstack([np.cos(angles), np.sin(angles)]))


def test_a_narrow_angle_around_pi_is_not_cut_in_two():
    basis = basis_for(None, np.array([[np.pi - 0.1], [0.1 - np.pi]]), [0])
    assert basis(np.array([[np.pi - 0.1], [-np.pi], [0.1 - np.pi]])).ravel() == pytest.approx([-1, 0, 1], abs=1e-9)


def test_a_sparse_transformer_gives_a_dense_table():
    table = basis_for(KBinsDiscretizer(4, strategy="uniform"), POINTS)(POINTS)
    assert table.shape == (200, 12)
    assert (table.sum(axis=1) == 3).all()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("quadratik", "Did you mean 'quadratic'"),
        (3, "must be a name, a function or"),
        (rl.features.Tiles(4, 20), "32,000 features"),
        (lambda states: states[:, 0], r"finite row for each of 200 states, not shape \(200,\)"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(rl.InputError, match=message):
        basis_for(features, POINTS)(POINTS)
