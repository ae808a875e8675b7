"""Fitted value iteration.

Sample m states. For each state and action, average r + discount * V(s') over k simulated successors, with
V = 0 past an end. Regress V on the best action's average, and repeat. Nothing guarantees that this
converges, so it is watched: true values can never be larger than max |r| / (1 - discount).
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Array, Floats, last
from rltoolkit.continuous import rollouts
from rltoolkit.continuous.approximation import Approximator, fitter
from rltoolkit.continuous.features import Basis, basis_for
from rltoolkit.continuous.lookahead import Lookahead
from rltoolkit.continuous.simulator import Simulator, Stepped, action_grid, check_simulator, successors
from rltoolkit.errors import ConvergenceWarning, DivergenceError, InputError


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


class Watch:
    """Judges successive targets of a fitted iteration: have they settled, or run away?"""

    def __init__(
        self, rewards: Floats, discount: float, tolerance: float | None, cap: int | None, exact: bool = True
    ) -> None:
        self.discount = checks.number("discount", discount, 0, 1)
        self.tolerance = checks.positive("tolerance", (1e-4 if exact else 1e-2) if tolerance is None else tolerance)
        self.cap = checks.whole("max_iterations", (3000 if exact else 150) if cap is None else cap)
        self._largest = float(np.abs(rewards).max())
        self._last: Floats | float = 0.0
        self.iterations, self.residual = 0, np.inf

    @property
    def converged(self) -> bool:
        return self.residual <= self.tolerance

    @property
    def done(self) -> bool:
        return self.converged or self.iterations >= self.cap

    def see(self, targets: Floats) -> None:
        self.iterations += 1
        change, self._last = targets - self._last, targets
        size = np.sqrt(targets @ targets / len(targets))
        horizon = self.iterations if self.discount == 1 else min(self.iterations, 1 / (1 - self.discount))
        if not size <= 3 * self._largest * horizon:
            raise DivergenceError(
                f"The fitted values diverged: after {self.iterations} iterations they are about {size:.3g}, and no "
                f"true value can pass {self._largest * horizon:.3g}. Try radial features, more states, a lower "
                "discount, an averaging regressor such as nearest neighbours, or the discretized agent."
            )
        self.residual = float(np.sqrt(change @ change / len(change)) / size) if size else 0.0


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
    seeds, actions = rollouts.seeds(seed), action_grid(check_simulator(simulator).actions, action_levels)
    rng = np.random.default_rng(next(seeds))
    if np.ndim(states) == 0:
        states = spread(*rollouts.planning_box(simulator, actions, next(seeds)), checks.whole("states", states, 2), rng)
    states = checks.floats("states", states)
    if isinstance(features, str) and features == "auto":
        features = "quadratic" if regressor is None else None
    outcomes = successors(simulator, states, actions, samples, rng)
    watch = Watch(outcomes[1], discount, tolerance, max_iterations, exact=regressor is None)
    basis = basis_for(features, states, simulator.angles, next(seeds))
    for value in iterate(states, outcomes, basis, watch, regressor, next(seeds)):
        policy = Lookahead(simulator, value, actions, watch.discount, len(outcomes[0]))
        yield FittedSolution(value, policy, watch.discount, watch.iterations, watch.residual, watch.converged)


def iterate(
    states: Floats, outcomes: Stepped, basis: Basis, watch: Watch, regressor: Any = None, seed: int = 0
) -> Iterator[Approximator]:
    """Successive value functions, from what `successors` found."""
    here = basis(states)
    if regressor is None and len(states) <= here.shape[1]:
        raise InputError(f"{len(states)} states are too few to fit {here.shape[1]} features. Raise `states`.")
    # With actions first, the maximum over them runs along whole rows.
    after, rewards, ended = (part.swapaxes(1, 2) for part in outcomes)
    fit, going_on, mean_reward = (
        fitter(here, basis, regressor, seed),
        watch.discount * np.logical_not(ended),
        rewards.mean(axis=0),
    )
    checks.memory(
        8.0 * here.size * after.shape[1] * (3 if regressor is None else len(after)),
        "Fitting",
        "Use fewer states or features.",
    )
    drawn = (basis(draw.reshape(-1, states.shape[1])) for draw in after)
    if regressor is None:
        # A linear V commutes with the mean, so the draws are averaged once and for all.
        ahead = sum(phi * weight.reshape(-1, 1) for phi, weight in zip(drawn, going_on, strict=True)) / len(after)
        ahead, survival = np.asfortranarray(ahead), going_on.mean(axis=0)
    else:
        ahead = np.concatenate(list(drawn))
    q = mean_reward
    while not watch.done:
        targets = q.max(axis=0)
        watch.see(targets)
        model = fit(targets)
        yield Approximator(basis, model)
        if regressor is None:
            q = mean_reward + (ahead @ model.weights).reshape(q.shape) + model.intercept * survival
        else:
            q = mean_reward + (going_on * model.predict(ahead).reshape(going_on.shape)).mean(axis=0)


def spread(low: Floats, high: Floats, count: int, rng: np.random.Generator) -> Floats:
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
