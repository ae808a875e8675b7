"""Fitted value iteration, as in CS229's notes.

Sample m states, and k successors s' of each action in each. Start from V = 0, and repeat:

    q(s, a) = the mean of r + discount * V(s') over the k successors, with V = 0 past an end
    y(s)    = max_a q(s, a)
    V       = the regression of y on the features of s, which for least squares is theta . phi(s)

Then act by the same look ahead. Nothing guarantees that this converges, so `Convergence` follows y.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np

from rltoolkit.approximation.features import Basis, basis_for
from rltoolkit.approximation.regressors import Approximator, fitter
from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Floats, last
from rltoolkit.core.errors import ConvergenceWarning, InputError
from rltoolkit.planning.bounds import planning_box
from rltoolkit.planning.convergence import Convergence
from rltoolkit.planning.linear_backup import linear_backup
from rltoolkit.planning.lookahead import Lookahead, bellman_target
from rltoolkit.planning.options import Features, Regressor, default_features
from rltoolkit.planning.sampling import Successors, sample_states, sample_successors
from rltoolkit.planning.working import FittedIteration
from rltoolkit.simulation import rollouts
from rltoolkit.simulation.simulator import Simulator, action_grid, check_simulator

# From V to q, which is (A, m) so that the maximum over actions runs along whole rows.
Backup: TypeAlias = Callable[[Approximator], Floats]


@dataclass(frozen=True, eq=False)
class FittedSolution:
    """`value(states)` gives (n,) values and `policy(states)` n actions.

    `residual` is the last iteration's root-mean-square change, as a share of the values' size. `working` has that
    iteration's states and targets, for the viewer.
    """

    value: Callable[[Floats], Floats]
    policy: Callable[[Floats], Array]
    discount: float
    iterations: int
    residual: float
    converged: bool
    working: FittedIteration | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        facts = {name: getattr(self, name) for name in ("discount", "iterations", "residual")}
        facts["converged"] = "yes" if self.converged else "no"
        return notebook.page(notebook.heading("FittedSolution"), notebook.facts(facts))

    @classmethod
    def of(
        cls,
        value: Callable[[Floats], Floats],
        policy: Callable[[Floats], Array],
        convergence: Convergence,
        working: FittedIteration,
    ) -> Self:
        return cls(
            value,
            policy,
            convergence.discount,
            convergence.iterations,
            convergence.residual,
            convergence.converged,
            working,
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
    features: Features = "auto",
    regressor: Regressor = None,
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
        states: m, the number to sample within the simulator's bounds; or the (m, d) states themselves.
        samples: k, the successors to average. By default 1 if the simulator is deterministic, and else 8.
        action_levels: Values to try on each axis of a continuous action.
        tolerance: Stop when an iteration changes the values by less than this share of their size.
    """
    seeds = rollouts.seeds(seed)
    rng = np.random.default_rng(next(seeds))
    actions = action_grid(check_simulator(simulator).actions, action_levels)
    if np.ndim(states) == 0:
        low, high = planning_box(simulator, actions, next(seeds))
        states = sample_states(low, high, checks.whole("states", states, 2), rng)
    states = checks.floats("states", states)
    successors = sample_successors(simulator, states, actions, samples, rng)
    phi = basis_for(default_features(features, regressor), states, simulator.angles, next(seeds))
    convergence = Convergence(successors.rewards, discount, tolerance, max_iterations, least_squares=regressor is None)
    for V in value_functions(states, successors, phi, convergence, regressor, next(seeds)):
        policy = Lookahead(simulator, V, actions, convergence.discount, successors.samples)
        working = FittedIteration(convergence.iterations, states, convergence.targets, V)
        yield FittedSolution.of(V, policy, convergence, working)


def max_over_actions(q: Floats) -> Floats:
    return np.asarray(np.maximum.reduce(q))


def value_functions(
    states: Floats,
    successors: Successors,
    phi: Basis,
    convergence: Convergence,
    regressor: Regressor,
    seed: int,
    maximum: Callable[[Floats], Floats] = max_over_actions,
) -> Iterator[Approximator]:
    """The iteration itself: each V in turn, fitted at the (m, d) `states`.

    Args:
        successors: k draws for each of m states and A actions: (k, m, A, d) next states, and (k, m, A) rewards and
            ends.
        maximum: From (A, m) values q to (m,) targets y. It is a parameter for the searches in `selection`, which
            clip the targets so that they cannot diverge, or let a shaped plan act with part of its strength.
    """
    features = phi(states)
    _check_size(features, successors, regressor)
    regress = fitter(features, phi, regressor, seed)
    if regressor is None:
        backup = linear_backup(successors, phi, convergence.discount)  # The same as `_backup`, and quicker.
    else:
        backup = _backup(successors, phi, convergence.discount)

    q = successors.rewards.mean(axis=0).T.copy()  # (A, m), as V = 0.
    while not convergence.done:
        y = maximum(q)  # (m,)
        convergence.record(y)
        V = Approximator(phi, regress(y))
        yield V
        q = backup(V)


def _backup(successors: Successors, phi: Basis, discount: float) -> Backup:
    """q = mean(r + discount * V(s'))."""
    next_states, rewards, terminated = successors
    next_features = phi(next_states.reshape(rewards.size, -1))

    def q(V: Approximator) -> Floats:
        next_values = V.regressor.predict(next_features).reshape(rewards.shape)
        targets = bellman_target(rewards, discount, next_values, terminated)  # (k, m, A)
        return np.asarray(targets.mean(axis=0).T)

    return q


def _check_size(features: Floats, successors: Successors, regressor: Regressor) -> None:
    states, count = features.shape
    samples, _, actions = successors.rewards.shape
    copies = samples
    if regressor is None:
        copies = 3  # The running mean, one draw's features and their weighted copy.
        if states <= count:
            raise InputError(f"{states} states are too few to fit {count} features. Raise `states`.")
    checks.memory(float(features.nbytes) * actions * copies, "Fitting", "Use fewer states or features.")


def warn_if_unsettled(solution: FittedSolution) -> FittedSolution:
    if not solution.converged:
        warnings.warn(
            f"The fitted values were still changing by {solution.residual:.2%} after {solution.iterations} "
            "iterations. Check the policy with rl.evaluate, or raise max_iterations.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return solution
