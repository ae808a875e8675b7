"""`solve` and `policy_value`: the optimum of a model, and the worth of a policy in it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Floats, read_only
from rltoolkit.errors import InputError
from rltoolkit.finite import loops, policies, total
from rltoolkit.finite.bellman import Bellman, row_values
from rltoolkit.finite.device import bellman_on
from rltoolkit.finite.discounted import Answer, solve_discounted
from rltoolkit.finite.meter import Meter, Reporter
from rltoolkit.finite.model import MDP
from rltoolkit.finite.solution import Solution, package, warn_if_unfinished


def solve(
    mdp: MDP,
    *,
    tolerance: float = 1e-6,
    horizon: int | None = None,
    max_iterations: int | None = None,
    initial_values: Any = None,
    progress: Reporter = True,
    device: str = "cpu",
) -> Solution:
    """The optimal values and policy, by a method chosen from how the model is seen to converge.

    Args:
        tolerance: The largest error allowed in any value.
        horizon: Plan for this many steps, by backward induction.
        max_iterations: Stop, with a warning, after this many full backups.
        initial_values: (S,) values or a `Solution` to start from. With a horizon: the values at the end.
        progress: False for silence, or a function of (iterations, residual).
        device: "cuda" for a GPU, through CuPy.
    """
    tolerance = checks.positive("tolerance", tolerance)
    start = policies.first_values(policies.check_model(mdp), initial_values)
    if device != "cpu" and mdp.discount == 1 and horizon is None:
        raise InputError(f"Device {device!r} solves discounted and finite-horizon problems. At discount 1, use 'cpu'.")
    bellman = bellman_on(device, mdp.rows, mdp.discount)
    with Meter(max_iterations, progress) as meter:
        if horizon is not None:
            solution = _backward_induction(mdp, bellman, checks.whole("horizon", horizon, 0), start, tolerance, meter)
        else:
            solution = package(mdp, _optimum(bellman, tolerance, start, meter, mdp.describe), meter.iterations)
    return warn_if_unfinished(solution, tolerance, meter)


def _optimum(bellman: Bellman, tolerance: float, start: Floats, meter: Meter, name: Callable[[int], str]) -> Answer:
    if bellman.discount < 1:
        return solve_discounted(bellman, tolerance, start, meter)
    reduction = loops.reduce(bellman.rows, name)
    return total.lifted(reduction, total.solve_total(reduction, tolerance, start, meter), tolerance, name)


def policy_value(mdp: MDP, policy: Any, horizon: int | None = None) -> Floats:
    """The (S,) values of following `policy`: (S,) actions or (S, A) chances.

    With a horizon, it may also be (horizon, S) whole numbers, with row t for after t steps. At discount 1,
    a state from which the policy may pay for ever is worth -inf.
    """
    policies.check_model(mdp)
    values = np.zeros(mdp.n_states)
    if horizon is None:
        chain = policies.chain_of(mdp, policy)
        tolerance = 1e-11 * min(max(float(np.abs(chain.rewards).max()), 1e-280), 1e3)
        with Meter(None, True) as meter:
            values = _optimum(Bellman(chain, mdp.discount), tolerance, values, meter, mdp.describe).values
        return mdp.sign * values + 0.0
    horizon = checks.whole("horizon", horizon, 0)
    timed = isinstance(policy, np.ndarray | list) and np.shape(policy) == (horizon, mdp.n_states)
    timed = timed and (np.asarray(policy).dtype.kind in "iu" or horizon != mdp.n_states)
    steady = None if timed else policies.chain_of(mdp, policy)
    for step in reversed(range(horizon)):
        before, values = (values, row_values(steady or policies.chain_of(mdp, policy[step]), mdp.discount, values))
        if steady and np.array_equal(before, values):
            break
    return mdp.sign * values + 0.0


def horizon_values(mdp: MDP, horizon: int) -> Floats:
    """`solve(mdp, horizon=horizon).values`, without the memory for a policy at every step."""
    bellman, values = Bellman(mdp.rows, mdp.discount), np.zeros(mdp.n_states)
    for _ in range(horizon):
        values = (backup := bellman(values)).values
        if backup.residual == 0:
            break
    return mdp.sign * values + 0.0


def _backward_induction(
    mdp: MDP, bellman: Bellman, horizon: int, values: Floats, tolerance: float, meter: Meter
) -> Solution:
    if meter.cap is not None and meter.cap < horizon:
        raise InputError(f"A horizon of {horizon} takes {horizon} iterations, but max_iterations is {meter.cap}.")
    kind = np.min_scalar_type(-mdp.n_actions)
    checks.memory(horizon * mdp.n_states * kind.itemsize, f"A policy for {horizon:,} steps", "Shorten the horizon.")
    policy = np.empty((horizon, mdp.n_states), kind)
    bound = 0.0
    values = following = np.where(mdp.terminal, 0.0, values)
    for step in reversed(range(horizon)):
        backup = bellman(values)
        following, values, bound = values, backup.values, mdp.discount * bound + backup.rounding
        policy[step] = bellman.to_host(backup.policy) - mdp.rows.first[:-1]
        meter.count(backup.residual)
    values, following = read_only(mdp.sign * bellman.to_host(values) + 0.0), bellman.to_host(following)
    return Solution(values, read_only(policy), bound, horizon, bound <= tolerance, mdp, horizon, mdp.sign * following)
