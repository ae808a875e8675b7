"""The linear model as a learner fits it: with a check, at the end, that the dynamics are near enough to linear."""

import warnings

import numpy as np

from rltoolkit.approximation.estimators import Estimator
from rltoolkit.core.errors import DataWarning
from rltoolkit.learning.learned_simulator import LearnedSimulator
from rltoolkit.learning.linear_least_squares import LinearSimulator
from rltoolkit.simulation.simulator import Ending, Reward
from rltoolkit.simulation.transitions import Transitions

# A quadratic model is a fair rival only with this many steps for each pair of inputs, and is slow with many inputs.
_STEPS_PER_PAIR = 5
_MOST_INPUTS = 20
# Far from linear: the error's variance is this many times the quadratic model's, and this share of a step's.
_ERROR_RATIO = 4
_ERROR_SHARE = 0.1


def fit_and_check(
    transitions: Transitions,
    *,
    reward: Reward | Estimator | None = None,
    terminated: Ending | Estimator | None = None,
    seed: int = 0,
    final: bool = True,
) -> LinearSimulator:
    """`LinearSimulator.fit`. In the `final` round, it warns if a quadratic model does far better."""
    model = LinearSimulator.fit(transitions, reward=reward, terminated=terminated, seed=seed)
    if final and _far_from_linear(model, transitions):
        warnings.warn(
            "The dynamics are far from linear, so this plan may be poor. Evaluate it, or try learned-model.",
            DataWarning,
            stacklevel=2,
        )
    return model


def _far_from_linear(model: LinearSimulator, transitions: Transitions) -> bool:
    inputs = model.dimension + model.B.shape[1]
    if len(transitions) < _STEPS_PER_PAIR * inputs**2 or inputs > _MOST_INPUTS:
        return False
    errors = np.diag(model.noise_covariance)
    changes = transitions.changes.var(axis=0)
    large = errors > _ERROR_SHARE * changes
    if not large.any():
        return False
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # The linear fit has said the same.
        quadratic_errors = np.diag(LearnedSimulator.fit(transitions).noise_covariance)
    return bool((large & (errors > _ERROR_RATIO * quadratic_errors)).any())
