"""Gains that depend on the start.

Every policy ends up staying in an *end component*: a set of states with rows that can keep visiting them all. So:

1. Solve each of the largest such sets alone, with only the rows that stay in it. Each has one gain.
2. Find the best gain that each state can settle for. That is a problem at discount 1, in which steps pay nothing, and
   stopping in a component pays its gain.
3. Among the rows that keep that gain, find those that earn most on the way. That is another such problem, in which a
   step pays r - g, and stopping pays the bias that is still to come. Its values are the bias.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, follow, submodel
from rltoolkit.solvers.chains import long_run, moves
from rltoolkit.solvers.gain.estimate import AIM, Estimate, Parts
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.bounds import NEAREST, ROUNDOFF, UP, advantages
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.tolerance import TEN_DIGITS, Tolerance, largest
from rltoolkit.solvers.optimum import optimum

# What a policy takes in a state where it stops.
_STOP = -1
# Two gains may be equal if they differ by this many times their bound: once for each, and once for the policy's.
_INDISTINCT = 3
# For the sake of its bias, a policy may lose this share of the tolerance on its gain.
_NEGLIGIBLE_LOSS = 1 / 4
# Shifting the gains, there and back, loses this many roundoffs.
_ROUNDOFFS = 4


@dataclass(frozen=True)
class LongRun:
    """(S,) `gains` within `error` of the best, which is an estimate unless it `is_proved`; a `policy`, and its `bias`.

    `keeps_gain` marks the rows that do not lower the gain, where some may.
    """

    gains: Floats
    bias: Floats
    policy: Array
    error: float
    is_proved: bool = True
    keeps_gain: Bools | None = None


class Components(NamedTuple):
    """The largest end components as the `parts` of a model, with the whole model's `states` and `rows` behind its."""

    parts: Parts
    states: Ints
    rows: Ints


class _Stopping(NamedTuple):
    """The optimum of a model in which some states may stop. Its `policy` is _STOP where they do."""

    values: Floats
    policy: Ints
    error: float
    is_proved: bool


def end_components(rows: Rows) -> Components:
    labels, inside = graph.end_components(rows, rows.rewards > -np.inf)
    kept = np.flatnonzero(inside)
    owners = rows.owners()[kept]
    first = np.searchsorted(owners, np.arange(rows.states + 1)).astype(INDEX)
    staying = follow(rows, kept.astype(INDEX))._replace(first=first)
    states = np.unique(owners).astype(np.int64)
    states = states[np.argsort(labels[states], kind="stable")]
    _, starts = np.unique(labels[states], return_index=True)
    parts = Parts(submodel(staying, 1.0, states, np.zeros(rows.states)), starts)
    return Components(parts, states, kept[np.argsort(labels[owners], kind="stable")])


def best_of(rows: Rows, components: Components, alone: Estimate, tolerance: Tolerance) -> LongRun:
    """Steps 2 and 3, given the estimate for the components `alone`."""
    refuse_if_too_large(alone.bias)
    aim = Tolerance(AIM * tolerance.absolute, TEN_DIGITS)
    parts, states, inside = components
    own = parts.by_state(alone.gains)
    unpaid = rows._replace(rewards=np.where(rows.rewards > -np.inf, 0.0, -np.inf))
    # A component can be stayed in for nothing, so no payment for stopping may be less than that.
    least = own.min()
    reach = _best_stopping(unpaid, states, own - least, aim)
    gains = reach.values + least
    gains[states] = parts.by_state(gains[states[parts.starts]])
    error = alone.bound + reach.error + _ROUNDOFFS * ROUNDOFF * largest(own)
    shortfalls = gains[states] - own
    shortfalls[shortfalls <= _INDISTINCT * error] = 0.0

    sure = graph.mask(np.append(inside, reach.policy[reach.policy != _STOP]), len(rows.rewards))
    # A row that loses too little to notice may be taken often enough to matter. Then only the sure ones are left.
    for keeps_gain in (sure | _keeps_gain(unpaid, gains, _INDISTINCT * error), sure):
        bias, policy, stops = _best_bias(graph.restrict(rows, keeps_gain), components, alone, gains, shortfalls, aim)
        earned = _earned(follow(unpaid, policy), states[stops], (own - least)[stops], aim)
        loss = max(float((reach.values - earned.values).max()), 0.0) + earned.error
        if loss <= max(_NEGLIGIBLE_LOSS * tolerance.allowed(gains), _INDISTINCT * error):
            break
    return LongRun(gains, bias, policy, error + loss / 2, reach.is_proved and earned.is_proved, keeps_gain)


def refuse_if_too_large(bias: Floats) -> None:
    if not np.isfinite(bias).all():
        raise InputError(
            "The bias is too large for floating point: the model mixes too slowly. Use a discount below 1."
        )


def _keeps_gain(unpaid: Rows, gains: Floats, noise: float) -> Bools:
    """The rows with P g >= g, allowing for `noise` in each move to a state with another gain."""
    entry_rows = np.repeat(np.arange(len(unpaid.rewards)), np.diff(unpaid.indptr))
    differs = gains[unpaid.successors] != gains[unpaid.owners()[entry_rows]]
    moving = np.bincount(entry_rows, unpaid.probabilities * differs, len(unpaid.rewards))
    return np.asarray(advantages(unpaid, 1.0, gains, UP) >= -noise * moving)


def _best_bias(
    rows: Rows, components: Components, alone: Estimate, gains: Floats, shortfalls: Floats, aim: Tolerance
) -> tuple[Floats, Array, Bools]:
    """Step 3: the bias, its policy, and which of the components' states that keeps coming back to.

    `shortfalls` say, for those states, how much more gain there is to be had by leaving the component.
    """
    parts, states, inside = components
    # Measured from the components' own bias, no row in one pays more than 0, and its best rows pay exactly 0. So
    # rounding cannot make a loop seem to gain.
    potential = np.zeros(rows.states)
    potential[states] = alone.bias
    rewards = advantages(rows, 1.0, potential, NEAREST) - gains[rows.owners()]
    staying = rewards[inside]
    owners = parts.rows.owners()
    rewards[inside] = np.minimum(staying - staying[alone.policy][owners], 0.0) - shortfalls[owners]

    # A true bias has a long-run mean of 0 in each recurrent class, so stopping takes away the mean of this one.
    chain = follow(parts.rows, alone.policy)
    classes = moves.closed_classes(chain)
    means = long_run.class_means(classes, long_run.within_classes(chain, classes), alone.bias)
    may_stop = (classes != moves.TRANSIENT) & (shortfalls == 0)
    payments = 1 + 2 * largest(means) - means[classes[may_stop]]  # Above 0, so that stopping beats going round.
    best = _best_stopping(rows._replace(rewards=rewards), states[may_stop], payments, aim)

    stops = np.isin(classes, classes[best.policy[states] == _STOP])
    policy = best.policy
    policy[states[stops]] = inside[alone.policy[stops]]
    return potential + best.values, policy.astype(INDEX), stops


def _earned(chain: Rows, states: Ints, payments: Floats, aim: Tolerance) -> _Stopping:
    """What a chain is paid, if it has to stop in `states`."""
    return _best_stopping(graph.restrict(chain, ~graph.mask(states, chain.states)), states, payments, aim)


def _best_stopping(rows: Rows, states: Ints, payments: Floats, aim: Tolerance) -> _Stopping:
    """At discount 1, where each of `states` may also end the episode, for its one of the `payments`."""
    order = np.argsort(states)
    after = rows.first[states[order] + 1].astype(np.int64)
    added = np.append(0, np.cumsum(graph.mask(states, rows.states)))
    game = rows._replace(
        first=(rows.first + added).astype(INDEX),
        indptr=np.insert(rows.indptr, after, rows.indptr[after]),
        rewards=np.insert(rows.rewards, after, payments[order]),
        ends=np.insert(rows.ends, after, True),
        ending=np.empty(0),
    )
    answer = optimum(Bellman(game, 1.0), aim, np.zeros(rows.states), Meter(), str)
    policy = np.where(game.ends[answer.policy], _STOP, answer.policy - added[:-1])
    if answer.bound is not None:
        return _Stopping(answer.values, policy, answer.bound, True)
    if not answer.converged:
        raise InputError(
            "The best way to settle cannot be found: it takes too long for floating point, and the model is too large "
            "for longer numbers. Use a discount below 1."
        )
    return _Stopping(answer.values, policy, aim.allowed(answer.values), False)
