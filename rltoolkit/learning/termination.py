"""Learning where an episode ends, from the states in which episodes were seen to."""

from dataclasses import dataclass

import numpy as np

from rltoolkit.approximation.estimators import Estimator, seeded_clone
from rltoolkit.approximation.features import basis_for
from rltoolkit.approximation.regressors import Approximator, Weights
from rltoolkit.core.arrays import Bools, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.simulation.simulator import Ending
from rltoolkit.simulation.transitions import Transitions

# An end is a sharp rule, so the data should far outweigh logistic regression's penalty. A weight on every sample is
# the same as its parameter `C`, which scikit-learn is retiring.
_SAMPLE_WEIGHT = 1e4


@dataclass(frozen=True, eq=False)
class OutsideBox:
    """The episode ends outside a box."""

    low: Floats
    high: Floats

    def __call__(self, states: Floats) -> Bools:
        return _outside(states, self.low, self.high)


@dataclass(frozen=True, eq=False)
class PositiveScore:
    """The episode ends where a classifier's score is above 0."""

    score: Approximator

    def __call__(self, states: Floats) -> Bools:
        return self.score(states) > 0


def never(dimension: int) -> OutsideBox:
    return OutsideBox(np.full(dimension, -np.inf), np.full(dimension, np.inf))


def always(dimension: int) -> OutsideBox:
    return OutsideBox(np.full(dimension, np.inf), np.full(dimension, -np.inf))


def learn_termination(data: Transitions, classifier: Estimator | None = None, seed: int = 0) -> Ending:
    """A classifier of next states. By default: limits on single coordinates if they explain every end, else a quadric.

    Both can be two-sided, as failure usually is, which no linear rule on the raw state can.
    """
    states = data.next_states
    ended = data.terminated
    if not ended.any():
        return never(states.shape[1])
    if ended.all():
        return always(states.shape[1])
    if classifier is not None:
        basis = basis_for(None, states, data.angles)
        fitted = seeded_clone(classifier, seed).fit(basis(states), ended)
        return PositiveScore(Approximator(basis, fitted))
    box = separating_box(inside=np.concatenate([data.states, states[~ended]]), outside=states[ended])
    if box is not None:
        return box
    return _quadratic_logistic_regression(data)


def separating_box(inside: Floats, outside: Floats) -> OutsideBox | None:
    """A box with few finite sides, chosen greedily, that holds all of one set of states and none of the other."""
    # A lower limit on x is an upper limit on -x, so each of the box's 2 d sides gets a column.
    furthest_inside = np.hstack([inside, -inside]).max(axis=0)
    unexplained = np.hstack([outside, -outside])
    limits = np.full(len(furthest_inside), np.inf)
    while len(unexplained):
        beyond = unexplained > furthest_inside
        side = int(beyond.sum(axis=0).argmax())
        explained = beyond[:, side]
        if not explained.any():
            return None
        nearest_outside = unexplained[explained, side].min()
        limits[side] = (furthest_inside[side] + nearest_outside) / 2
        unexplained = unexplained[~explained]
    high, minus_low = np.split(limits, 2)
    return OutsideBox(-minus_low, high)


def _quadratic_logistic_regression(data: Transitions) -> PositiveScore:
    """Only the weights are kept, so that the rule is quick and is saved without a pickle."""
    from sklearn.linear_model import LogisticRegression

    basis = basis_for("quadratic", data.next_states, data.angles)
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(basis(data.next_states), data.terminated, sample_weight=np.full(len(data), _SAMPLE_WEIGHT))
    return PositiveScore(Approximator(basis, Weights(model.coef_[0], model.intercept_[0])))


@kernel
def _outside(states: Floats, low: Floats, high: Floats) -> Bools:
    result = np.zeros(len(states), np.bool_)
    for row in range(len(states)):
        for axis in range(len(low)):
            result[row] |= (states[row, axis] < low[axis]) | (states[row, axis] > high[axis])
    return result
