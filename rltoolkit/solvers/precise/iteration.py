"""Policy iteration in as many digits as it takes, for models that are too slow to end for any other method.

A policy that runs for T steps repeats each choice up to T times, so an advantage of 1/T can matter. Floats
cannot see it once T passes about 1e10. Decimals can, and are tried longer and longer until the answer is proved.

The proof: no action beats the policy by more than some `doubt` a step, so no policy beats it by more than
doubt * T*, where T* bounds the mean length of every policy that ends.
"""

import decimal
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, follow
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import LARGEST_VALUE, TOO_LARGE
from rltoolkit.solvers.numerics.bounds import ROUNDOFF
from rltoolkit.solvers.numerics.elimination import Number
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.precise.arithmetic import Arithmetic, Budget, OutOfRange, TooCostly
from rltoolkit.solvers.precise.elimination import ChainValues, eliminate

# Digits beyond those that the length of an episode uses up: for the answer itself, and for rounding.
SPARE_DIGITS = 40
# Each try has this many times the digits of the last, so that all the earlier ones cost little beside it.
DIGITS_GROWTH = 3
# The first policy is kept if it loses no more than this share of the tolerance.
_NEGLIGIBLE_LOSS = 1 / 4


@dataclass(frozen=True)
class Evaluated:
    """A policy with its values. `doubt` is the most that any action may gain on it in one step.

    `greedy` takes every action that is surely better, and so may never end.
    """

    policy: Array
    chain: ChainValues
    doubt: Number
    greedy: Array


def solve_precisely(rows: Rows, discount: float, policy: Array, tolerance: Tolerance, budget: Budget) -> Answer | None:
    """The best answer within the budget, or None if that does not stretch to evaluating `policy`.

    At discount 1, `policy` must be sure to end. It is kept if it turns out to be within the tolerance: the very
    best policy may take far longer, for a gain in the thirtieth digit.
    """
    first = latest = None
    horizon = _log_horizon(rows, discount)
    for arithmetic in _longer_and_longer(horizon):
        try:
            with arithmetic.context():
                for step in evaluations(rows, 1 - arithmetic.number(discount), policy, arithmetic, budget):
                    policy = step.policy
                    latest = _as_answer(step, horizon, tolerance)
                    first = first or latest
        except OutOfRange:
            continue
        except TooCostly:
            break
        if latest is not None and tolerance.is_met(latest.bound, latest.values):
            break
    if first is None or latest is None:
        return None
    if not np.abs(latest.values).max() < LARGEST_VALUE:
        raise InputError(TOO_LARGE)
    if first is latest or not latest.converged:
        return latest
    loss = float(np.abs(latest.values - first.values).max())
    if loss > _NEGLIGIBLE_LOSS * tolerance.absolute:
        return latest
    if latest.bound is None:
        return replace(latest, policy=first.policy)
    return replace(latest, policy=first.policy, bound=latest.bound + loss)


def improper_improvement(rows: Rows, policy: Array, budget: Budget) -> Array | None:
    """At discount 1, a policy that surely improves on a proper one and never ends. None if there is none, in budget."""
    for arithmetic in _longer_and_longer(log_longest_episode(rows)):
        try:
            with arithmetic.context():
                for step in evaluations(rows, arithmetic.number(0.0), policy, arithmetic, budget):
                    policy = step.policy
                    if len(graph.can_end(follow(rows, step.greedy))) < rows.states:
                        return step.greedy
                    if step.doubt == 0:
                        return None
        except OutOfRange:
            continue
        except TooCostly:
            break
    return None


def evaluations(rows: Rows, leak: Number, policy: Array, arithmetic: Arithmetic, budget: Budget) -> Iterator[Evaluated]:
    """Policy iteration at the discount `1 - leak`. An action is changed only for one that is surely better."""
    owners = rows.owners()
    while True:
        chain = eliminate(follow(rows, policy), leak, arithmetic, budget)
        rivals = np.flatnonzero(_differs_from_policy(rows, policy))
        if not len(rivals):
            yield Evaluated(policy, chain, 0, policy)
            return
        advantages, errors = _advantages(follow(rows, rivals.astype(INDEX)), owners[rivals], leak, chain, arithmetic)
        budget.spend_on_pass(rows, arithmetic)
        better = np.flatnonzero(advantages > errors)
        best_last = rivals[better[np.argsort(advantages[better], kind="stable")]]
        improved = policy.copy()
        improved[owners[best_last]] = best_last
        yield Evaluated(policy, chain, max((advantages + errors).max(), 0), improved)

        if leak == 0:
            improved = graph.made_to_end(rows, improved, policy)
        if (improved == policy).all():
            return
        policy = improved


def log_longest_episode(rows: Rows) -> float:
    """log10 of T*. A policy that ends has a way out with no state twice, so T* = S / (each state's rarest outcome)."""
    rarest = np.ones(rows.states)
    owners = rows.owners()
    ending = rows.ending_probabilities()
    np.minimum.at(rarest, owners, np.where(ending > 0, ending, 1.0))
    entry_owners = np.repeat(owners, np.diff(rows.indptr))
    np.minimum.at(rarest, entry_owners, np.where(rows.probabilities > 0, rows.probabilities, 1.0))
    return math.log10(rows.states) - float(np.log10(rarest).sum())


def _log_horizon(rows: Rows, discount: float) -> float:
    """log10 of the most discounted steps that an episode can last on average."""
    if discount < 1:
        return -math.log10(1 - discount)
    return log_longest_episode(rows)


def _longer_and_longer(horizon: float) -> Iterator[Arithmetic]:
    """Floats, then decimals, up to enough digits to tell any gain from a tie over 10^horizon steps."""
    yield Arithmetic()
    digits = SPARE_DIGITS
    enough = SPARE_DIGITS + math.ceil(horizon)
    while digits < enough:
        yield Arithmetic(digits)
        digits *= DIGITS_GROWTH
    yield Arithmetic(enough)
    yield Arithmetic(2 * enough)  # For values that are themselves as large as the episode is long.


def _differs_from_policy(rows: Rows, policy: Array) -> Bools:
    """The available rows that are not the policy's own, or copies of those."""
    chosen = policy[rows.owners()]
    matrix = rows.matrix()
    ending = rows.ending_probabilities()
    moves_differently = np.diff((matrix - matrix[chosen]).indptr) > 0
    differs = moves_differently | (rows.rewards != rows.rewards[chosen]) | (ending != ending[chosen])
    return np.asarray(differs & (rows.rewards > -np.inf))


def _advantages(
    rivals: Rows, owners: Array, leak: Number, chain: ChainValues, arithmetic: Arithmetic
) -> tuple[Array, Array]:
    """r + discount * P V - V for each rival row, and the most that it can be off by."""
    discount = 1 - leak
    entry_rows = np.repeat(np.arange(len(owners)), np.diff(rivals.indptr))
    here = owners[entry_rows]
    there = rivals.successors
    weights = discount * arithmetic.convert(rivals.probabilities)
    ending = leak + discount * arithmetic.convert(rivals.ending_probabilities())
    rewards = arithmetic.convert(rivals.rewards)

    advantages = rewards - ending * chain.values[owners]
    np.add.at(advantages, entry_rows, weights * (chain.values[there] - chain.values[here]))
    # The errors of the values are many roundoffs each, and doubling them covers the rounding here too.
    errors = arithmetic.roundoff * abs(rewards) * len(rivals.probabilities) + 2 * ending * chain.errors[owners]
    np.add.at(errors, entry_rows, 2 * weights * (chain.errors[there] + chain.errors[here]))
    return advantages, errors


def _as_answer(step: Evaluated, horizon: float, tolerance: Tolerance) -> Answer:
    """The values as floats, with the bound if there is a useful one.

    With none, it has still converged if the doubt is negligible over an episode as long as the policy's own.
    """
    values: Floats = step.chain.values.astype(float)
    error = float(step.chain.errors.max()) + ROUNDOFF * float(np.abs(values).max())
    with Arithmetic(SPARE_DIGITS).context():
        doubt = decimal.Decimal(step.doubt)
        bound = error + float(doubt * 10 ** decimal.Decimal(horizon))
        likely_error = error + float(doubt * decimal.Decimal(step.chain.steps.max()))
    converged = tolerance.is_met(likely_error, values)
    if step.doubt == 0 or tolerance.is_met(bound, values):
        return Answer(values, step.policy, bound, converged, by_elimination=True)
    return Answer(values, step.policy, None, converged, by_elimination=True)
