"""The worth of a policy, and of the optimum, as bare numbers: so they are proved, or refused."""

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers import policies
from rltoolkit.solvers.numerics import kernels
from rltoolkit.solvers.numerics.answer import Answer, Describe
from rltoolkit.solvers.numerics.bellman import LARGEST_VALUE, TOO_LARGE, Bellman, row_values
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import TEN_DIGITS, Tolerance, largest
from rltoolkit.solvers.optimum import optimum
from rltoolkit.solvers.policies import Policy
from rltoolkit.solvers.precise.arithmetic import SPARE_BUDGET, Budget
from rltoolkit.solvers.precise.iteration import solve_precisely
from rltoolkit.solvers.solution import Solution, package
from rltoolkit.solvers.undiscounted import loops

# A policy's values are sought to this share of its largest reward. That reward counts as at least enough to keep
# the aim above 0, and as at most enough to keep the aim well under the default tolerance.
_POLICY_AIM = 1e-11
_SMALL_REWARD = 1e-280
_LARGE_REWARD = 1e3
# They are refused unless they are proved to this share of the largest value or reward.
_POLICY_ACCEPTED = 1e-7
# A call from Python costs more than a small chain's step. More work than this is worth threads, and a way to stop.
_WORK_IN_ONE_CALL = 20_000_000


def proven_optimum(mdp: MDP, aim: float) -> Solution:
    """The optimum to within `aim`, or ten digits of large values, for callers with no way to pass on a doubt."""
    with Meter(None, True) as meter:
        bellman = Bellman(mdp.rows, mdp.discount)
        answer = optimum(bellman, Tolerance(aim, TEN_DIGITS), np.zeros(mdp.n_states), meter, mdp.describe)
    _refuse_if_unsure(answer, mdp.rows, "The optimal values")
    return package(mdp, answer, meter.iterations)


def policy_value(mdp: MDP, policy: Policy, horizon: int | None = None) -> Floats:
    """The (S,) values of following `policy`. Raises if they are unproved.

    It is (S,) actions, (S, A) probabilities or a solution; or a dict or a function from a state's label to an action's,
    or to a dict of their probabilities. With a horizon, it may also be (horizon, S) whole numbers or (horizon, S, A)
    probabilities, with row t for after t steps. At discount 1, a state from which the policy may pay for ever is
    worth -inf.
    """
    policies.check_model(mdp)
    if horizon is None:
        values = chain_values(policies.chain_of(mdp, policy), mdp.discount, mdp.describe, "This policy's values")
    else:
        values = _values_over(mdp, policies.as_array(mdp, policy), checks.whole("horizon", horizon, 0))
    return mdp.sign * values + 0.0


def chain_values(chain: Rows, discount: float, describe: Describe, what: str) -> Floats:
    """The (S,) proved values of a chain. A refusal calls them `what`."""
    reward_size = float(np.clip(largest(chain.rewards), _SMALL_REWARD, _LARGE_REWARD))
    tolerance = Tolerance(_POLICY_AIM * reward_size, _POLICY_ACCEPTED)
    with Meter(None, True) as meter:
        answer = optimum(Bellman(chain, discount), tolerance, np.zeros(chain.states), meter, describe)
        _refuse_if_unsure(answer, chain, what)
        if discount == 1 and _hides_rare_events(chain, answer):
            reduction = loops.reduce(chain, describe)
            budget = Budget(SPARE_BUDGET, meter.tick)
            precise = solve_precisely(reduction.rows, 1.0, reduction.proper, tolerance, budget)
            if precise is not None and precise.converged:
                return reduction.lift_values(precise.values)
    return answer.values


def _hides_rare_events(chain: Rows, answer: Answer) -> bool:
    """Whether a state that goes on has a value, such as the probability of a rare event, of under ten good digits."""
    if answer.by_elimination or answer.bound is None:
        return False
    goes_on = chain.ending_probabilities() < 1
    return bool((goes_on & (TEN_DIGITS * np.abs(answer.values) < answer.bound)).any())


def _refuse_if_unsure(answer: Answer, rows: Rows, what: str) -> None:
    if answer.converged:
        return
    size = max(largest(answer.values), largest(rows.rewards[answer.policy]))
    if answer.bound is None or answer.bound > _POLICY_ACCEPTED * size:
        raise InputError(
            f"{what} cannot be proved: episodes last too long for floating point, and the model is too large for "
            "longer numbers. Use a lower discount, or a horizon."
        )


def _is_schedule(mdp: MDP, policy: ArrayLike, horizon: int) -> bool:
    """Whether it has a policy for each step. A square array of floats is (S, A) probabilities."""
    if isinstance(policy, np.ndarray) and policy.shape == (horizon, mdp.n_states, mdp.n_actions):
        return True
    if not isinstance(policy, np.ndarray | list) or np.shape(policy) != (horizon, mdp.n_states):
        return False
    return np.asarray(policy).dtype.kind in "iu" or horizon != mdp.n_states


def _values_over(mdp: MDP, policy: ArrayLike, horizon: int) -> Floats:
    """V <- r + discount * P V, from the last step back to the first."""
    values = np.zeros(mdp.n_states)
    if _is_schedule(mdp, policy, horizon):
        for actions in np.asarray(policy)[::-1]:
            values = row_values(policies.chain_of(mdp, actions), mdp.discount, values)
    else:
        values = chain_values_over(policies.chain_of(mdp, policy), mdp.discount, horizon)
    if not np.abs(values).max() < LARGEST_VALUE:
        raise InputError(TOO_LARGE)
    return values


def chain_values_over(chain: Rows, discount: float, horizon: int) -> Floats:
    """The (S,) values of a chain over so many steps."""
    values = np.zeros(chain.states)
    if chain.work * horizon <= _WORK_IN_ONE_CALL:
        kernels.repeat_row_values(chain, discount, horizon, values)
        return values
    for _ in range(horizon):
        before = values
        values = row_values(chain, discount, before)
        if np.array_equal(before, values):
            break
    return values
