"""Fitted Q iteration (Ernst, Geurts and Wehenkel, 2005): planning from logged transitions, with no simulator.

Regress Q(s, a) on r + discount * max_a' Q(s', a'), for each action apart, and repeat.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.approximation.features import Basis, Radial, basis_for
from rltoolkit.approximation.regressors import averager, fitter
from rltoolkit.core.arrays import Array, Floats, Ints, last
from rltoolkit.core.errors import InputError
from rltoolkit.learning.failures import TooFewTransitions
from rltoolkit.planning.convergence import Convergence
from rltoolkit.planning.fitted_value_iteration import FittedSolution, is_automatic, warn_if_unsettled
from rltoolkit.planning.lookahead import Greedy
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.simulation.transitions import Transitions, check_transitions


@dataclass(frozen=True, eq=False)
class ActionValues:
    """(n, A) values, from one regressor for each action."""

    basis: Basis
    regressors: tuple[Any, ...]

    def __call__(self, states: Floats) -> Floats:
        return self.of_features(self.basis(states))

    def of_features(self, features: Floats) -> Floats:
        return np.array([regressor.predict(features) for regressor in self.regressors]).T


def fitted_q_iteration(
    transitions: Transitions,
    *,
    discount: float = 0.99,
    features: Any = "auto",
    regressor: Any = None,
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
    data: Transitions,
    discount: float,
    features: Any,
    regressor: Any,
    action_levels: int | None,
    tolerance: float | None,
    cap: int | None,
    seed: int,
) -> Iterator[FittedSolution]:
    if check_transitions(data).rewards is None:
        raise InputError("Fitted Q iteration needs rewards, and these transitions have none.")
    actions = action_grid(data.action_space, action_levels or 3)
    groups = [np.flatnonzero(taken) for taken in _nearest(data, actions) == np.arange(len(actions))[:, None]]
    for action, rows in zip(actions, groups, strict=True):
        if len(rows) < 5:
            raise TooFewTransitions(
                f"Action {action.tolist()} was taken {len(rows)} times, too few to value it. Gather more varied data."
            )
    automatic = is_automatic(features)
    if automatic:
        features = Radial(int(np.clip(min(map(len, groups)) // 10, 2, 400)), width=0.33) if regressor is None else None
    basis = basis_for(features, data.states, data.angles, seed)
    here, ahead = basis(data.states), basis(data.next_states)
    averaging = automatic and regressor is None
    if averaging:  # Nearly all of its weights are nearly 0.
        from scipy import sparse

        here, ahead = (sparse.csr_array(np.where(part > 1e-7, part, 0)) for part in (here, ahead))
    fits = [averager(here[rows]) if averaging else fitter(here[rows], basis, regressor, seed) for rows in groups]
    convergence = Convergence(data.rewards, discount, tolerance, cap, least_squares=regressor is None)
    targets = data.rewards
    while not convergence.done:
        convergence.record(targets)
        q = ActionValues(basis, tuple(fit(targets[rows]) for fit, rows in zip(fits, groups, strict=True)))
        policy = Greedy(q, actions)
        yield FittedSolution.of(policy.value, policy, convergence)
        targets = data.rewards + convergence.discount * np.where(data.terminated, 0.0, q.of_features(ahead).max(axis=1))


def _nearest(data: Transitions, actions: Array) -> Ints:
    if isinstance(data.action_space, spaces.Discrete):
        return np.asarray(data.actions - data.action_space.start)
    return np.asarray(
        np.square((data.actions[:, None] - actions) / (np.ptp(actions, axis=0) + 1e-300)).sum(axis=2).argmin(axis=1)
    )
