"""Fitted value iteration.

Sample m states, start from V = 0, and repeat:

    q(s, a) = the mean of r + discount * V(s') over k simulated successors, with V = 0 past an end
    y(s)    = max_a q(s, a)
    V       = the regression of y on the features of s

Then act by the same look ahead. Nothing guarantees that this converges, so it is watched.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit.approximation.features import Basis, basis_for
from rltoolkit.approximation.regressors import Approximator, fitter
from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, last
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.planning.convergence import Convergence
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator, Stepped, action_grid, check_simulator, successors


@dataclass(frozen=True, eq=False)
class FittedSolution:
    """`value(states)` gives (n,) values and `policy(states)` n actions.

    `residual` is the last iteration's root-mean-square change, as a share of the values' size.
    """

    value: Callable[[Floats], Floats]
    policy: Callable[[Floats], Array]
    discount: float
    iterations: int
    residual: float
    converged: bool

    @classmethod
    def of(
        cls, value: Callable[[Floats], Floats], policy: Callable[[Floats], Array], convergence: Convergence
    ) -> "FittedSolution":
        return cls(
            value, policy, convergence.discount, convergence.iterations, convergence.residual, convergence.converged
        )


def fitted_value_iteration(simulator: Simulator, **options: Any) -> FittedSolution:
    """Run `fitted_value_iteration_steps`, which lists the options, to its end."""
    checks.keywords("option", fitted_value_iteration_steps, options)
    solution = last(fitted_value_iteration_steps(simulator, **options))
    return warn_if_unsettled(solution)


def fitted_value_iteration_steps(
    simulator: Simulator,
    *,
    discount: float = 0.99,
    features: Any = "auto",
    regressor: Any = None,
    states: int | Floats = 2000,
    samples: int | None = None,
    action_levels: int | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int | None = None,
) -> Iterator[FittedSolution]:
    """The solution after each iteration. Raises `DivergenceError` if the values run away.

    Args:
        features: "quadratic" (the default for least squares), "radial", "fourier", "tiles", one of
            `rl.features`, a function of (n, d) states, or a scikit-learn transformer.
        regressor: A scikit-learn regressor to use instead of least squares. By default it sees the scaled state.
        states: How many to sample within the simulator's bounds, or the (m, d) states themselves.
        samples: Successors to average. By default 1 if the simulator is deterministic, and else 8.
        action_levels: Values to try on each axis of a continuous action.
        tolerance: Stop when an iteration changes the values by less than this share of their size.
    """
    seeds = rollouts.seeds(seed)
    rng = np.random.default_rng(next(seeds))
    actions = action_grid(check_simulator(simulator).actions, action_levels)
    if np.ndim(states) == 0:
        low, high = rollouts.planning_box(simulator, actions, next(seeds))
        states = sample_states(low, high, checks.whole("states", states, 2), rng)
    states = checks.floats("states", states)
    outcomes = successors(simulator, states, actions, samples, rng)
    next_states, rewards, _ = outcomes
    basis = basis_for(default_features(features, regressor), states, simulator.angles, next(seeds))
    convergence = Convergence(rewards, discount, tolerance, max_iterations, least_squares=regressor is None)
    for value in iterate(states, outcomes, basis, convergence, regressor, next(seeds)):
        policy = Lookahead(simulator, value, actions, convergence.discount, samples=len(next_states))
        yield FittedSolution.of(value, policy, convergence)


def iterate(
    states: Floats,
    outcomes: Stepped,
    basis: Basis,
    convergence: Convergence,
    regressor: Any = None,
    seed: int = 0,
    clip_targets: bool = False,
) -> Iterator[Approximator]:
    """Successive value functions, from the (k, m, A) `outcomes` of every action in each of the (m, d) `states`.

    `clip_targets` holds each target within the range that a true value can have, which rules out divergence.
    """
    features = basis(states)
    if regressor is None and len(states) <= features.shape[1]:
        raise InputError(f"{len(states)} states are too few to fit {features.shape[1]} features. Raise `states`.")
    next_states, rewards, terminated = _actions_first(outcomes)
    _check_memory(features, next_states, regressor)
    regress = fitter(features, basis, regressor, seed)
    mean_reward = np.ascontiguousarray(rewards.mean(axis=0))
    discounts = np.where(terminated, 0.0, convergence.discount)
    expectation = _linear_expectation if regressor is None else _sampled_expectation
    discounted_next_value = expectation(basis, next_states, discounts)

    q_values = mean_reward
    while not convergence.done:
        targets = q_values.max(axis=0)
        if clip_targets:
            targets = targets.clip(*convergence.possible_values)
        convergence.record(targets)
        fit = regress(targets)
        yield Approximator(basis, fit)
        q_values = mean_reward + discounted_next_value(fit)


def _actions_first(outcomes: Stepped) -> Stepped:
    """(k, A, m) in place of (k, m, A), so that the maximum over actions runs along whole rows."""
    next_states, rewards, terminated = outcomes
    return next_states.swapaxes(1, 2), rewards.swapaxes(1, 2), terminated.swapaxes(1, 2)


def _sampled_expectation(basis: Basis, next_states: Floats, discounts: Floats) -> Callable[[Any], Floats]:
    """From a fit to the (A, m) means of discount * V(s'), over (k, A, m, d) next states."""
    features = basis(next_states.reshape(-1, next_states.shape[-1]))
    return lambda fit: (discounts * fit.predict(features).reshape(discounts.shape)).mean(axis=0)


def _linear_expectation(basis: Basis, next_states: Floats, discounts: Floats) -> Callable[[Any], Floats]:
    """The same for a V that is linear in its features. That commutes with the mean, so they are averaged once."""
    total = sum(
        basis(draw.reshape(-1, draw.shape[-1])) * discount.reshape(-1, 1)
        for draw, discount in zip(next_states, discounts, strict=True)
    )
    mean_features = np.asfortranarray(total / len(next_states))
    mean_discount = np.ascontiguousarray(discounts.mean(axis=0))
    return lambda fit: (mean_features @ fit.weights).reshape(mean_discount.shape) + fit.intercept * mean_discount


def _check_memory(features: Floats, next_states: Floats, regressor: Any) -> None:
    draws, actions = next_states.shape[:2]
    copies = 3 if regressor is None else draws  # A running total, a draw and its product; or every draw.
    checks.memory(float(features.nbytes) * actions * copies, "Fitting", "Use fewer states or features.")


def is_automatic(option: object) -> bool:
    return isinstance(option, str) and option == "auto"


def default_features(features: Any, regressor: Any) -> Any:
    """What "auto" means: quadratic features for least squares, and the state itself for another regressor."""
    if not is_automatic(features):
        return features
    return "quadratic" if regressor is None else None


def sample_states(low: Floats, high: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Uniform states in mirrored pairs, so that chance gives the fit no lean to either side."""
    half = rng.uniform(-1, 1, ((count + 1) // 2, len(low)))
    return np.asarray((low + high) / 2 + (high - low) / 2 * np.concatenate([half, -half])[:count])


def warn_if_unsettled(solution: FittedSolution) -> FittedSolution:
    if not solution.converged:
        warnings.warn(
            f"The fitted values were still changing by {solution.residual:.2%} after {solution.iterations} "
            "iterations. Check the policy with rl.evaluate, or raise max_iterations.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return solution
