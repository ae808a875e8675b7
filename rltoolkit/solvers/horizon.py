"""The optimum over a fixed number of steps, by backward induction:  V_k = T V_(k-1),  with k steps to go."""

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats, read_only
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import follow
from rltoolkit.solvers.discounted.contraction import solve_discounted
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, row_values
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import DEFAULT_TOLERANCE, Tolerance, tolerance_of
from rltoolkit.solvers.optimum import toward_goals
from rltoolkit.solvers.solution import Solution

# Once the discount has shrunk a reward this much, the way to it may be lost in rounding.
_FAINT = 1e-9


def backward_induction(
    mdp: MDP,
    bellman: Bellman,
    horizon: int,
    values: Floats,
    tolerance: Tolerance,
    meter: Meter,
    temperature: float | None,
) -> Solution:
    """`values` are those at the end. `temperature` is that of `bellman`, if it is soft."""
    if meter.cap is not None and meter.cap < horizon:
        raise InputError(f"A horizon of {horizon} takes {horizon} iterations, but max_iterations is {meter.cap}.")
    kind = np.min_scalar_type(-mdp.n_actions)
    checks.memory(horizon * mdp.n_states * kind.itemsize, f"A policy for {horizon:,} steps", "Shorten the horizon.")
    policy = np.empty((horizon, mdp.n_states), kind)
    guide = _way_to_far_goals(mdp, horizon) if temperature is None else None
    bound = 0.0
    values = following = np.where(mdp.terminal, 0.0, values)
    final = mdp.sign * values + 0.0 if values.any() else None
    for step in reversed(range(horizon)):
        backup = bellman(values)
        following = values
        values = backup.values
        bound = mdp.discount * bound + backup.rounding
        chosen = bellman.to_host(backup.policy)
        if guide is not None and mdp.discount ** (horizon - step) < _FAINT:
            chosen = np.where(_is_as_good(bellman, guide, following, backup), guide, chosen)
            bound += backup.rounding
        policy[step] = mdp.actions_of(chosen)
        meter.count(backup.residual)
    values = read_only(mdp.sign * bellman.to_host(values) + 0.0)
    following = mdp.sign * bellman.to_host(following)
    converged = tolerance.is_met(bound, values)
    return Solution(values, read_only(policy), bound, horizon, converged, mdp, horizon, following, final, temperature)


def horizon_values(mdp: MDP, horizon: int) -> Floats:
    """`solve(mdp, horizon=horizon).values`, without the memory for a policy at every step."""
    bellman = Bellman(mdp.rows, mdp.discount)
    values = np.zeros(mdp.n_states)
    for _ in range(horizon):
        backup = bellman(values)
        values = backup.values
        if backup.residual == 0:
            break
    return mdp.sign * values + 0.0


def _way_to_far_goals(mdp: MDP, horizon: int) -> Array | None:
    """The policy for no horizon, if the model has goals too far off for the values to show the way."""
    if not 0 < mdp.discount < 1 or mdp.discount**horizon >= _FAINT:
        return None
    answer = solve_discounted(Bellman(mdp.rows, mdp.discount), DEFAULT_TOLERANCE, np.zeros(mdp.n_states), Meter())
    guided = toward_goals(mdp.rows, mdp.discount, answer, tolerance_of(None), Meter())
    if guided is answer:
        return None
    return guided.policy


def _is_as_good(bellman: Bellman, guide: Array, values: Floats, backup: Backup) -> Array:
    """Where the guide's action cannot be told from the best."""
    guided = row_values(follow(bellman.rows, guide), bellman.discount, bellman.to_host(values))
    return np.asarray(guided >= bellman.to_host(backup.values) - backup.rounding)
