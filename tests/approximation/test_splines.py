from dataclasses import replace

import numpy as np
import pytest

from rltoolkit.approximation.spline_fitting import fit_splines
from rltoolkit.approximation.splines import Ramp, Splines


def test_splines_are_their_formula():
    hinge, line, sine = Ramp(0, 2.0, -1.0, 0.0, 3.0), Ramp(2, 1.0, 0.5, -np.inf, np.inf), Ramp(3, 1.0, 0.0, -1.0, 1.0)
    splines = Splines.of([{(): 4.0, (hinge, line, line): -1.5}, {(sine, line): 2.0}], angles=[1])
    x, angle, z = inputs = np.random.default_rng(0).normal(0, 2, (3, 150))
    expected = [4 - 1.5 * np.clip(2 * x - 1, 0, 3) * (z + 0.5) ** 2, 2 * np.sin(angle) * (z + 0.5)]
    np.testing.assert_allclose(splines(inputs.T), np.transpose(expected))


def test_splines_refuse_to_read_out_of_bounds():
    splines = Splines.of([{(Ramp(2, 1.0, 0.0, -1.0, 1.0),): 1.0}], angles=())
    with pytest.raises(ValueError, match="take 3 inputs"):
        splines(np.zeros((4, 2)))
    for damage in ({"terms": splines.terms + 1}, {"angles": [-99]}, {"ramps": splines.ramps[:, :2]}):
        with pytest.raises(ValueError, match="do not match"):
            replace(splines, **damage)(np.zeros((4, 3)))


def law(inputs):
    angle, spin, push = inputs.T
    return (9 * np.sin(angle) - 0.4 * spin**2 * np.sin(angle) * np.cos(angle) + push * np.cos(angle))[:, None]


@pytest.mark.parametrize("seed", range(3))
def test_a_law_of_physics_is_found_term_for_term(seed):
    inputs, unseen = np.random.default_rng(seed).uniform(-3, 3, (2, 200, 3))
    splines, _ = fit_splines(inputs, law(inputs), angles=[0], most_terms=30)
    assert len(splines.terms) == 4
    np.testing.assert_allclose(splines(unseen), law(unseen), atol=1e-4)


def test_a_few_wild_rows_do_not_bend_the_fit():
    rng = np.random.default_rng(0)
    inputs, unseen = rng.uniform(-3, 3, (2, 400, 3))
    targets = law(inputs) + rng.normal(0, 0.01, (400, 1))
    targets[::40] += 20
    splines, _ = fit_splines(inputs, targets, angles=[0], most_terms=30)
    assert np.median(np.abs(splines(unseen) - law(unseen))) < 0.01


def test_noise_gets_no_curves():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 4))
    splines, errors = fit_splines(inputs, 2 * inputs[:, :1] + rng.normal(size=(300, 1)), most_terms=30)
    assert splines.is_linear
    assert errors.std() == pytest.approx(1, abs=0.15)
