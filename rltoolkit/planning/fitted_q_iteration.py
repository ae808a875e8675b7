"""Fitted Q iteration (Ernst, Geurts and Wehenkel, 2005): planning from logged transitions, with no simulator.

Regress Q(s, a) on r + discount * max_a' Q(s', a'), for each action apart, and repeat.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
from gymnasium import spaces

from rltoolkit.approximation.estimators import Predictor
from rltoolkit.approximation.features import Basis, Radial, basis_for
from rltoolkit.approximation.regressors import averager, fitter
from rltoolkit.core.arrays import Array, Floats, Ints, last
from rltoolkit.core.errors import InputError
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.planning.convergence import Convergence
from rltoolkit.planning.fitted_value_iteration import FittedSolution, warn_if_unsettled
from rltoolkit.planning.lookahead import Greedy, bellman_target
from rltoolkit.planning.options import Features, Regressor, default_features, is_automatic
from rltoolkit.planning.working import FittedIteration
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.simulation.transitions import Transitions, check_transitions

# A log has to cover every action, so a continuous one is planned over fewer values than with a simulator.
_ACTION_LEVELS = 3
_FEWEST_STEPS_PER_ACTION = 5
# The default radial weights: a centre for so many steps of the rarest action, within limits. They are narrow, since
# averaging blurs.
_STEPS_PER_CENTRE = 10
_FEWEST_CENTRES = 2
_MOST_CENTRES = 400
_RADIAL_WIDTH = 0.33
# Nearly all of those weights are below this, and are left out.
_NEGLIGIBLE_WEIGHT = 1e-7


@dataclass(frozen=True, eq=False)
class ActionValues:
    """(n, A) values, from one regressor for each action."""

    from_experience = True  # Its states are whatever was logged.

    basis: Basis
    regressors: tuple[Predictor, ...]

    @property
    def dimension(self) -> int:
        return len(self.basis.centre)

    def __call__(self, states: Floats) -> Floats:
        return self.of_features(self.basis(states))

    def of_features(self, features: Floats) -> Floats:
        return np.array([regressor.predict(features) for regressor in self.regressors]).T


def fitted_q_iteration(
    transitions: Transitions,
    *,
    discount: float = 0.99,
    features: Features = "auto",
    regressor: Regressor = None,
    action_levels: int | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
) -> FittedSolution:
    """The options are those of `fitted_value_iteration`.

    By default Q is a local average of its targets, under radial weights, which cannot diverge.

    A continuous action counts as the nearest of `action_levels` (3 by default) on each axis.
    """
    solution = last(
        fitted_q_steps(transitions, discount, features, regressor, action_levels, tolerance, max_iterations, seed)
    )
    return warn_if_unsettled(solution)


def fitted_q_steps(
    transitions: Transitions,
    discount: float,
    features: Features,
    regressor: Regressor,
    action_levels: int | None,
    tolerance: float | None,
    max_iterations: int | None,
    seed: int,
) -> Iterator[FittedSolution]:
    """The solution after each iteration."""
    rewards = check_transitions(transitions).rewards
    if rewards is None:
        raise InputError("Fitted Q iteration needs rewards, and these transitions have none.")
    if action_levels is None:
        action_levels = _ACTION_LEVELS
    actions = action_grid(transitions.action_space, action_levels)
    taken = _nearest_action(transitions, actions)
    groups = _rows_by_action(taken, actions)

    regressions: list[Callable[[Floats], Predictor]]
    if is_automatic(features) and regressor is None:
        phi = basis_for(_radial_weights(groups), transitions.states, transitions.angles, seed)
        state_features = _sparse(phi(transitions.states))
        next_features = _sparse(phi(transitions.next_states))
        regressions = [averager(state_features[rows]) for rows in groups]
    else:
        phi = basis_for(default_features(features, regressor), transitions.states, transitions.angles, seed)
        state_features = phi(transitions.states)
        next_features = phi(transitions.next_states)
        regressions = [fitter(state_features[rows], phi, regressor, seed) for rows in groups]

    convergence = Convergence(rewards, discount, tolerance, max_iterations, least_squares=regressor is None)
    y = np.ascontiguousarray(rewards)  # As Q = 0.
    while not convergence.done:
        convergence.record(y)
        Q = ActionValues(phi, tuple(regress(y[rows]) for regress, rows in zip(regressions, groups, strict=True)))
        policy = Greedy(Q, actions)
        working = FittedIteration(convergence.iterations, transitions.states, y, Q, taken)
        yield FittedSolution.of(policy.value, policy, convergence, working)
        next_values = Q.of_features(next_features).max(axis=1)
        y = bellman_target(rewards, convergence.discount, next_values, transitions.terminated)


def _rows_by_action(taken: Ints, actions: Array) -> list[Ints]:
    groups: list[Ints] = []
    for index, action in enumerate(actions):
        rows = np.flatnonzero(taken == index)
        if len(rows) < _FEWEST_STEPS_PER_ACTION:
            raise TooFewTransitions(
                f"Action {action.tolist()} was taken {len(rows)} times, too few to value it. Gather more varied data."
            )
        groups.append(rows)
    return groups


def _nearest_action(transitions: Transitions, actions: Array) -> Ints:
    if isinstance(transitions.action_space, spaces.Discrete):
        return np.asarray(transitions.actions - transitions.action_space.start)
    ranges = np.ptp(actions, axis=0)
    differences = (transitions.actions[:, None] - actions) / np.where(ranges > 0, ranges, 1.0)
    return np.asarray(np.square(differences).sum(axis=2).argmin(axis=1))


def _radial_weights(groups: list[Ints]) -> Radial:
    centres = min(map(len, groups)) // _STEPS_PER_CENTRE
    return Radial(min(max(centres, _FEWEST_CENTRES), _MOST_CENTRES), width=_RADIAL_WIDTH)


def _sparse(weights: Floats) -> Floats:
    from scipy import sparse

    return cast(Floats, sparse.csr_array(np.where(weights > _NEGLIGIBLE_WEIGHT, weights, 0)))
