"""Learning a linear simulator by least squares (CS229's notes, "Using a model or simulator").

The model is

    s' = A s + B a + offset + noise,    noise ~ N(0, Sigma).

From n transitions (s_t, a_t, s'_t):

    1. A, B and the offset minimise  sum_t |s'_t - (A s_t + B a_t + offset)|^2.    `least_squares`
    2. The residuals e_t are what is left inside that norm, and
       Sigma = sum_t e_t e_t^T / (n - p), with p unknowns for each coordinate.     `LinearSimulator.fit`

The notes have no offset. It lets the state and the action be measured from anywhere, such as a room's temperature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.approximation.estimators import Estimator
from rltoolkit.approximation.features import circular_mean
from rltoolkit.approximation.scaling import standardize
from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.learning import exports, termination
from rltoolkit.learning.identifiability import check_enough
from rltoolkit.learning.learned_simulator import (
    LearnedSimulator,
    LearnedStep,
    ObservedStarts,
    residual_covariance,
    residuals,
)
from rltoolkit.simulation.simulator import Ending, Reward, wrapped
from rltoolkit.simulation.transitions import ActionSpace, Transitions, check_transitions, model_inputs

# Where inputs repeat each other this closely (as a ratio of singular values), the difference is a log's rounding.
_SINGULAR_CUTOFF = 1e-7


def least_squares(data: Transitions) -> "LinearDynamics":
    """The A, B and offset that best predict the next states.

    It solves s' - s = (A - I) s + B a + offset. That has the same answer if the data settle it, and whatever they
    leave open is taken not to change.
    """
    dimension = data.states.shape[1]
    centre = circular_mean(data.states, data.angles)
    inputs = model_inputs(wrapped(data.states, data.angles, centre), data.actions, data.action_space)  # Rows [s, a]
    check_enough(data, inputs.shape[1] + 1)
    changes = data.changes  # Rows s' - s
    mean_change = changes.mean(axis=0)

    # With the means taken out there is no offset to solve for, and with the scales, units do not matter.
    scores, mean_input, scale = standardize(inputs)
    solution, *_ = np.linalg.lstsq(scores, changes - mean_change, rcond=_SINGULAR_CUTOFF)
    slopes = solution.T / scale  # [A - I, B]

    A = np.eye(dimension) + slopes[:, :dimension]
    B = slopes[:, dimension:].copy()
    offset = mean_change - slopes @ mean_input
    return LinearDynamics(A, B, offset, data.action_space, data.angles, centre)


@dataclass(frozen=True, eq=False)
class LinearDynamics:
    """A s + B a + offset, where each angle of s is first brought to within pi of `centre`."""

    A: Floats
    B: Floats
    offset: Floats
    action_space: ActionSpace
    angles: Sequence[int] = ()
    centre: Floats | None = None

    def __call__(self, states: Floats, actions: Array) -> Floats:
        next_states = wrapped(states, self.angles, self.centre).dot(self.A.T)
        next_states += self._effects(actions)
        return wrapped(next_states, self.angles)

    def _effects(self, actions: Array) -> Floats:
        """(n, d): B a + offset."""
        if self._discrete_effects is None:
            return np.asarray(actions.reshape(len(actions), -1).dot(self.B.T) + self.offset)
        if self._first_action:
            actions = actions - self._first_action
        return self._discrete_effects.take(actions, axis=0)

    @cached_property
    def _discrete_effects(self) -> Floats | None:
        """A row for each action, or None if they are continuous. The first action has no column in B."""
        if not isinstance(self.action_space, spaces.Discrete):
            return None
        return np.asarray(np.vstack([np.zeros(len(self.A)), self.B.T]) + self.offset)

    @cached_property
    def _first_action(self) -> int:
        assert isinstance(self.action_space, spaces.Discrete)
        return int(self.action_space.start)


@dataclass(frozen=True, eq=False, repr=False)
class LinearSimulator(LearnedSimulator):
    """s' = A s + B a + offset + noise.

    Box actions enter B as values. Discrete ones enter as indicators of actions 1 and up, with action 0 in
    `offset`. With a `delay`, a is the action commanded that many steps ago.
    """

    @classmethod
    def fit(  # type: ignore[override]
        cls,
        transitions: Transitions,
        *,
        reward: Reward | Estimator | None = None,
        terminated: Ending | Estimator | None = None,
        seed: int = 0,
    ) -> Self:
        """Least squares, with the noise of its residuals. The options are as for `LearnedSimulator.fit`."""
        data = check_transitions(transitions)
        dynamics = least_squares(data)
        unknowns = dynamics.A.shape[1] + dynamics.B.shape[1] + 1
        noise_covariance = residual_covariance(residuals(dynamics, data), unknowns)
        return cls.from_dynamics(data, dynamics, noise_covariance, reward=reward, terminated=terminated, seed=seed)

    @classmethod
    def from_matrices(
        cls,
        A: ArrayLike,
        B: ArrayLike,
        offset: ArrayLike = 0.0,
        *,
        noise_covariance: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """A known model. `options` are those of `Simulator`; by default it starts at 0 with unlimited actions."""
        A, B = _checked_matrices(A, B)
        dimension, inputs = B.shape
        if noise_covariance is None:
            noise_covariance = np.zeros((dimension, dimension))
        options.setdefault("actions", spaces.Box(-np.inf, np.inf, (inputs,), np.float64))
        options.setdefault("start", ObservedStarts(np.zeros((1, dimension))))
        step = LearnedStep(
            LinearDynamics(A, B, np.full(dimension, offset, float), options["actions"], options.get("angles", ())),
            np.atleast_2d(noise_covariance),
            options.get("reward"),
            options.get("terminated", termination.never(dimension)),
        )
        return cls(step, **options)

    @property
    def dynamics(self) -> LinearDynamics:
        assert isinstance(self.step.dynamics, LinearDynamics)
        return self.step.dynamics

    @property
    def A(self) -> Floats:
        return self.dynamics.A

    @property
    def B(self) -> Floats:
        return self.dynamics.B

    @property
    def offset(self) -> Floats:
        return self.dynamics.offset

    def to_control(self) -> Any:
        """As python-control's `StateSpace`, from actions to readings, with any delay among its states.

        It has no offset, so it relates departures from a steady state.
        """
        return exports.plant(self.A, self.B, self)

    def _tables(self) -> list[str]:
        names = list(self.names or ())
        inputs = self.input_names or [f"a{column}" for column in range(self.B.shape[1])]
        return [
            notebook.paragraphs("s' = A s + B a + offset + noise"),
            notebook.matrix("A", names, names, self.A),
            notebook.matrix("B", names, [*inputs, "offset"], np.column_stack([self.B, self.offset])),
            *super()._tables(),
        ]


def _checked_matrices(given_A: ArrayLike, given_B: ArrayLike) -> tuple[Floats, Floats]:
    A = np.atleast_2d(checks.floats("A", given_A))
    B = np.atleast_1d(checks.floats("B", given_B))
    dimension = len(A)
    shapes_fit = A.shape == (dimension, dimension) and B.ndim <= 2 and len(B) == dimension
    if not (shapes_fit and np.isfinite(A).all() and np.isfinite(B).all()):
        raise InputError(f"A must be (d, d) and B (d, k), both finite, not {A.shape} and {B.shape}.")
    return A, B.reshape(dimension, -1)
