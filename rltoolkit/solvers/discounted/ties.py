"""Breaking ties toward a far goal, whatever the steps on the way pay.

Rewards that alternate, or are shaped by a potential, hide a far goal just as a plateau does, but leave no one level
to measure it from. The ties still show the way. Far from the goal, the best actions are tied and can go round in
circles. Nearer, the values decide: some action is clearly worse, and the best ones never come back. So the policy
takes, of its tied actions, the one that gets soonest to such a *decided* state.

Ties are judged on values that are polished down to rounding, so this costs the policy next to nothing.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import inlined_subroutine, kernel, signed
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman, row_values
from rltoolkit.solvers.numerics.bounds import policy_bound
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance

# No goal counts as far if the discount leaves more than this share of it after a step through every state.
_FAINT = 1e-3
# Two actions are tied if their values are within this many error bounds: each may be off by one, and two are margin.
_TIE = 4
# Taking tied actions for ever may use up this share of the tolerance.
_TOLERANCE_SHARE = 1 / 2
# A move with this share of its row's greatest probability is likely. The others are slips.
_LIKELY = 0.9
# Where a row leads if it has no one likely move, or is likely to end the episode.
_NOWHERE = -1
# A row with more outcomes than this is taken to have no likely one. Reading it would slow every dense model.
_WIDEST_ROW = 64
# Following the policy from every state of a larger model than this would slow every solve. There, it is followed from
# one state in so many (a prime, so as not to line up with a grid), if that state has a tie, and only for so far.
_SMALL_MODEL = 4096
_STRIDE = 31
_LONGEST_WALK = 8


class _Way(NamedTuple):
    """The policy with its ties broken toward decided states, and whether it was failing to get nearer to them."""

    policy: Array
    was_lost: bool


def broken(rows: Rows, discount: float, answer: Answer, tolerance: Tolerance, fixed: Bools) -> Answer:
    """The answer with its ties broken, outside the `fixed` states. It is the same object if it does not wander."""
    if discount**rows.states > _FAINT:
        return answer
    assert answer.bound is not None
    margin = _TIE * answer.bound
    if not _circles_by_choice(rows, discount, answer.values, answer.policy, margin, fixed):
        return answer
    tied = _tied(rows, row_values(rows, discount, answer.values), margin)
    if not _way(rows, tied, answer.policy, fixed).was_lost:
        return answer

    bellman = Bellman(rows, discount, skip=False)
    values = search(bellman, answer.values, 0.0, Meter()).values
    backup = bellman(values)
    if not bellman.may_end:  # The search leaves a constant to be added.
        values = values + (backup.low + backup.high) / 2 / (1 - discount)
        backup = bellman(values)
    allowed = np.maximum(tolerance.absolute, tolerance.relative * np.abs(values))
    if (np.abs(values - answer.values) > 2 * allowed).any():
        return answer  # The rounding of far larger values has swamped some.
    affordable = _TOLERANCE_SHARE * (1 - discount) * allowed
    q = row_values(rows, discount, values)
    tied = _tied(rows, q, np.minimum(_TIE * policy_bound(discount, backup, 0.0), affordable))
    policy = _way(rows, tied, np.where(tied[answer.policy], answer.policy, backup.policy), fixed).policy
    bound = max(answer.bound, policy_bound(discount, backup, float(np.abs(q[policy] - values).max())))
    if tolerance.is_met(bound, answer.values):
        return replace(answer, policy=policy, bound=bound)
    return answer


def _tied(rows: Rows, q: Floats, margin: float | Floats) -> Bools:
    """The rows whose values `q` are within `margin` of their state's best."""
    least = np.maximum.reduceat(q, rows.first[:-1]) - margin
    return np.asarray(q >= least[rows.owners()])


def _way(rows: Rows, tied: Bools, policy: Array, fixed: Bools) -> _Way:
    distances = _distances_to_decided(rows, tied)
    free = np.flatnonzero((distances > 0) & (distances < rows.states) & ~fixed)
    # An end that comes before a decided state is no goal, so it counts as being furthest of all.
    distances_after = rows.matrix() @ distances + rows.states * rows.ending_probabilities()
    distances_after[~tied] = np.inf
    nearest = np.lexsort((distances_after, rows.owners()))[rows.first[free]]
    is_lost = distances_after[policy[free]] >= distances[free]
    gets_nearer = distances_after[nearest] < distances[free]
    policy = policy.astype(INDEX)
    policy[free[gets_nearer]] = nearest[gets_nearer]
    return _Way(policy, bool((is_lost & gets_nearer).any()))


def _distances_to_decided(rows: Rows, tied: Bools) -> Floats:
    """(S,) steps along the likely moves of tied rows. Where there is no way, it is the number of states."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components, dijkstra

    indptr, sources, _ = graph.predecessors(graph.restrict(rows, tied), _LIKELY)
    edges = (np.ones(len(sources)), sources.astype(np.int32), indptr[: rows.states + 1].astype(np.int32))
    backward = sparse.csr_array(edges, shape=(rows.states, rows.states))
    _, components = connected_components(backward, connection="strong")
    never_returns = np.bincount(components)[components] == 1
    has_worse = np.logical_or.reduceat(~tied & (rows.rewards > -np.inf), rows.first[:-1])
    can_stay = np.logical_or.reduceat(tied & graph.stays(rows), rows.first[:-1])
    decided = np.flatnonzero(never_returns & has_worse & ~can_stay)
    if not len(decided):
        return np.full(rows.states, float(rows.states))
    distances = dijkstra(backward, indices=decided, unweighted=True, min_only=True)
    return np.asarray(np.minimum(distances, rows.states))


@inlined_subroutine
def _onward(rows: Rows, row: int, state: int) -> int:
    """The one state that a row is likely to go to when it leaves its `state`; that state, if it never does."""
    if rows.indptr[row + 1] - rows.indptr[row] > _WIDEST_ROW:
        return _NOWHERE
    onward = state
    greatest = second = total = 0.0
    for entry in range(rows.indptr[row], rows.indptr[row + 1]):
        total += rows.probabilities[entry]
        probability = rows.probabilities[entry] * (rows.successors[entry] != state)
        onward = signed(rows.successors[entry]) if probability > greatest else onward  # Not a branch.
        second = max(second, min(probability, greatest))
        greatest = max(greatest, probability)
    if rows.ends[row]:
        second = max(second, 1 - total)
    if second > 0 and second >= _LIKELY * greatest:
        return _NOWHERE
    return onward


@inlined_subroutine
def _has_tied_turning(rows: Rows, discount: float, values: Floats, policy: Array, state: int, margin: float) -> bool:
    """Whether a row within `margin` of the best leads elsewhere than the policy does."""
    onward = _onward(rows, policy[state], state)
    if onward == _NOWHERE:
        return False
    for row in range(rows.first[state], rows.first[state + 1]):
        value = rows.rewards[row]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            value += discount * rows.probabilities[entry] * values[rows.successors[entry]]
        if value >= values[state] - margin and _onward(rows, row, state) != onward:
            return True
    return False


@kernel
def _circles_by_choice(rows: Rows, discount: float, values: Floats, policy: Array, margin: float, fixed: Bools) -> bool:
    """Whether the policy's likely moves go round a cycle that a tied action could turn off. This is quick."""
    states = len(policy)
    stride = 1
    longest = states
    if states > _SMALL_MODEL:
        stride = _STRIDE
        longest = _LONGEST_WALK
    walks = np.zeros(states, np.uint32)  # For each state, the number of the walk that came to it, from 1.
    for start in range(0, states, stride):
        if fixed[start] or (stride > 1 and not _has_tied_turning(rows, discount, values, policy, start, margin)):
            continue
        state = start
        for _ in range(longest):
            if state == _NOWHERE or walks[state] or fixed[state]:
                break
            walks[state] = start + 1
            state = _onward(rows, policy[state], state)
        # If the walk has met itself, go once round that cycle.
        while state != _NOWHERE and walks[state] == start + 1:
            walks[state] = states + 1
            if _has_tied_turning(rows, discount, values, policy, state, margin):
                return True
            state = _onward(rows, policy[state], state)
    return False
