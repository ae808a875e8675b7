"""Each kernel, against the same thing done the slow and obvious way."""

from dataclasses import replace

import numpy as np
import pytest

from rltoolkit.learning.identification import arx, noise, refinement, terms
from rltoolkit.learning.identification.equation import Equation
from rltoolkit.learning.identification.orders import Comparison, Structure
from rltoolkit.learning.identification.rows import Rows, between, cut


def example(seed, nonlinear):
    """Two readings, one of them an angle, and one action, in two runs."""
    rng = np.random.default_rng(seed)
    rows = Rows(rng.standard_normal((40, 2)), rng.standard_normal((40, 1)), np.array([0, 25, 40]))
    chosen = terms.NO_TERMS
    if nonlinear:
        dictionary = terms.dictionary(rows.variables((1,)), angles=[1])
        chosen = dictionary.only(rng.choice(len(dictionary.products), 6, replace=False)).within(rows.variables((1,)))
    weights = 0.2 * rng.standard_normal((2, 2, 3 + len(chosen.products)))
    return rows, Equation(weights, rng.standard_normal(2), (1,), chosen)


def simulated(equation, rows, start, stop, state):
    transition, drive = equation.matrices()
    readings = []
    for action in rows.arriving(equation.delays)[start:stop]:
        readings.append(state[:2])
        regressors = equation.regressors(np.append(state[:2], action)[None])[0]
        state = transition @ state + drive @ np.append(regressors[2:], 1)
    return np.array(readings)


@pytest.mark.parametrize("nonlinear", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_pass_gives_the_normal_equations_of_numerical_derivatives(seed, nonlinear):
    rows, equation = example(seed, nonlinear)
    rows.readings[7, 0] = np.nan
    firsts = np.random.default_rng(seed).standard_normal((2, 4))
    count = len(equation.parameters)

    def errors(change):
        moved = equation.moved(change[:count])
        starts = firsts + change[count:].reshape(2, 4)
        runs = [simulated(moved, rows, *run, first) for run, first in zip(rows.runs, starts, strict=True)]
        return np.nan_to_num((rows.readings - np.vstack(runs)) / rows.spread).ravel()

    steps = 1e-6 * np.eye(count + firsts.size)
    jacobian = np.column_stack([(errors(-step) - errors(step)) / 2e-6 for step in steps])
    columns = np.column_stack([jacobian[:, :count], errors(0 * steps[0])])
    corrections = np.linalg.lstsq(jacobian[:, count:], columns, rcond=None)[0]
    left = columns - jacobian[:, count:] @ corrections
    found = refinement.run(equation, rows, rows.runs, firsts)
    assert found.gram == pytest.approx(left.T @ left, rel=1e-4, abs=1e-4)
    assert found.corrections.reshape(corrections.shape) == pytest.approx(corrections, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_is_the_textbooks(seed):
    rng = np.random.default_rng(seed)
    _, equation = example(seed, nonlinear=False)
    equation = replace(equation, delays=(0,))
    rows = Rows(rng.standard_normal((300, 2)), rng.standard_normal((300, 1)), np.array([0, 300]))
    rows.readings[[5, 200, 200], [0, 0, 1]] = np.nan
    predictor = noise.in_equation(equation, rows, arx.usable(rows, 2, 0), share=0.3)
    transition, drive = equation.matrices()
    state, covariance = predictor.noise.mean[:4], predictor.noise.covariance[:4, :4]
    expected = []
    for reading, action in zip(rows.readings, rows.actions, strict=True):
        known = ~np.isnan(reading)
        C, R = np.eye(2, 4)[known], predictor.noise.sensor[known][:, known]
        gain = covariance @ C.T @ np.linalg.inv(C @ covariance @ C.T + R)
        expected.append(state + gain @ (reading[known] - C @ state))
        state = transition @ expected[-1] + drive @ np.append(action, 1)
        covariance = transition @ (covariance - gain @ C @ covariance) @ transition.T
        covariance[:2, :2] += predictor.noise.process
    assert predictor.estimate(rows, rows.runs).states[:, :4] == pytest.approx(np.array(expected), abs=1e-5)


def test_one_gram_matrix_gives_each_orders_least_squares():
    rng = np.random.default_rng(0)
    rows = Rows(rng.standard_normal((200, 2)), rng.standard_normal((200, 2)), np.array([0, 120, 200]))
    steps = arx.usable(rows, 3, 5)
    for structure in (Structure(1, (0, 5)), Structure(3, (2, 1))):
        equation, _ = arx.fit(rows, *structure, terms.NO_TERMS, steps)
        expected = np.sqrt(np.square(arx.errors(equation, rows, steps)).mean(axis=0)).mean()
        assert Comparison(rows, 3, (0, 0), 5).error(structure) == pytest.approx(expected)


def test_a_relay_gets_no_term_that_could_bend_between_its_levels():
    variables = np.column_stack([np.linspace(-1, 1, 50), np.arange(50) % 2])
    dictionary = terms.dictionary(variables, angles=())
    off, half, on = dictionary.at(np.array([[0.3, 0], [0.3, 0.5], [0.3, 1]]))
    assert half == pytest.approx((off + on) / 2)


def test_segments_are_cut_and_clipped_without_losing_rows():
    runs = np.array([[0, 10], [10, 13], [20, 40]])
    assert cut(runs, 7).tolist() == [[0, 10], [10, 13], [20, 26], [26, 33], [33, 40]]
    assert between(runs, 11, 20).tolist() == [[11, 13]]


def test_parts_that_do_not_fit_together_never_reach_a_kernel():
    rows, equation = example(0, nonlinear=True)
    predictor = noise.in_equation(equation, rows, arx.usable(rows, 2, 1))
    predictor.check(3)
    astray = equation.terms._replace(products=equation.terms.products + 99)
    for damaged in (replace(equation, terms=astray), replace(equation, weights=equation.weights[:, :, 1:])):
        with pytest.raises(ValueError, match="do not match"):
            replace(predictor, equation=damaged).check(3)
