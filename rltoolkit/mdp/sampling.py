"""Drawing steps from a finite model, by inverting the cumulative distribution.

With cumulative probabilities c_1 <= ... <= c_k = 1 and a uniform number u in [0, 1), the outcome is the first i with
c_i > u. A single environment, a vector of them and the compiled learners all find it with `pick`.
"""

import bisect
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import compiled_as, inlined, inlined_subroutine, kernel, signed
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.pairs import NO_ROW, Pairs, find_row
from rltoolkit.mdp.rows import INDEX

# Among this many outcomes or fewer, counting beats bisection, whose branches the processor cannot predict.
_FEW_OUTCOMES = 8
# An (S, A) table is afforded if it has no more cells than this, or than this many for each of the model's rows.
_SMALL_TABLE = 2**16
_CELLS_PER_ROW = 4


class Sampler(NamedTuple):
    """The outcomes of a row run from `first[row]` to `last[row]`, both included, and rewards are to be maximised.

    `played_row` gives the row of a state and an action. Where `row_actions` is empty that is `s * A + a`, which is
    quickest. Otherwise the rows are the model's own, with its `Pairs` in `state_rows` and `row_actions`.
    """

    first: Array
    last: Array
    cumulative: Floats
    successors: Array
    rewards: Floats
    terminated: Bools
    start_states: Array
    start_cumulative: Floats
    state_rows: Array
    row_actions: Array

    def starts(self, uniforms: Floats | float) -> Array:
        """A first state for each uniform number."""
        return self.start_states[self.start_cumulative.searchsorted(uniforms, "right")]


def sampler(mdp: MDP) -> Sampler:
    outcomes = mdp.outcomes
    rewards = outcomes.rewards
    if mdp.minimize:
        rewards = 0.0 - rewards  # Negating would turn a cost of 0 into -0.
    start_states = np.flatnonzero(mdp.start)
    start_cumulative = np.cumsum(mdp.start[start_states])
    every_pair = np.empty(0, INDEX)
    listed = Sampler(
        first=outcomes.indptr[:-1],
        last=outcomes.indptr[1:] - INDEX(1),
        cumulative=_cumulative(outcomes.indptr, outcomes.probabilities),
        successors=outcomes.successors,
        rewards=rewards,
        terminated=outcomes.terminated,
        start_states=start_states,
        start_cumulative=start_cumulative / start_cumulative[-1],
        state_rows=every_pair,
        row_actions=every_pair,
    )
    pairs = mdp.pairs
    if pairs.actions is None:
        return listed
    if not affords_tables(pairs):
        return listed._replace(state_rows=pairs.first, row_actions=pairs.actions)
    rows = pairs.as_table(np.arange(pairs.n_rows), NO_ROW)
    played = np.where(rows == NO_ROW, pairs.first[:-1, None], rows).ravel()
    return listed._replace(first=listed.first[played], last=listed.last[played])


def affords_tables(pairs: Pairs) -> bool:
    """Whether (S, A) tables, which make a step quicker, are small or take about as much memory as the model."""
    return pairs.n_states * pairs.n_actions <= max(_SMALL_TABLE, _CELLS_PER_ROW * pairs.n_rows)


@inlined_subroutine
def played_row(sampler: Sampler, n_actions: int, state: int, action: int) -> int:
    """The sampler's row for an action. One that is not available runs the first that is."""
    if len(sampler.row_actions) == 0:
        return state * n_actions + action
    row = find_row(sampler.state_rows, sampler.row_actions, state, action)
    if row == NO_ROW:
        return signed(sampler.state_rows[state])
    return row


# pick(cumulative, uniform, first, last) is the first place from `first` to `last` whose entry is above `uniform`.
pick = bisect.bisect_right


@compiled_as(pick)
def _pick(cumulative: Floats, uniform: float, first: int, last: int) -> int:
    """Numba does not know the standard library's search, so kernels get this one."""
    low = signed(first)
    high = signed(last)
    if high - low > _FEW_OUTCOMES:
        while low < high:
            middle = (low + high) // 2
            if cumulative[middle] <= uniform:
                low = middle + 1
            else:
                high = middle
        return low
    place = low
    for earlier in range(np.uint64(low), np.uint64(high)):
        place += cumulative[earlier] <= uniform
    return place


@inlined
def draw_start(sampler: Sampler, uniform: float) -> int:
    """A first state."""
    return signed(sampler.start_states[pick(sampler.start_cumulative, uniform, 0, len(sampler.start_states) - 1)])


@inlined
def draw_step(sampler: Sampler, row: int, uniform: float) -> tuple[int, float, bool]:
    """(next state, reward, terminated) for a `played_row`."""
    pair = np.uint64(row)
    outcome = np.uint64(pick(sampler.cumulative, uniform, sampler.first[pair], sampler.last[pair]))
    return signed(sampler.successors[outcome]), sampler.rewards[outcome], sampler.terminated[outcome]


@kernel
def draw_many(
    arrays: tuple[Array, ...],
    n_actions: int,
    states: Ints,
    actions: Ints,
    uniforms: Floats,
    next_states: Ints,
    rewards: Floats,
    terminated: Bools,
) -> bool:
    """Step (n, 1) states into the last three arrays. Returns False if an action is out of range.

    `arrays` are a `Sampler` as a plain tuple, which Numba recognises several microseconds sooner.
    """
    sampler = Sampler(*arrays)
    has_every_pair = len(sampler.row_actions) == 0
    for copy in range(len(actions)):
        if not 0 <= actions[copy] < n_actions:
            return False
        row = states[copy, 0] * n_actions + actions[copy]
        if not has_every_pair:
            row = played_row(sampler, n_actions, states[copy, 0], actions[copy])
        next_states[copy, 0], rewards[copy], terminated[copy] = draw_step(sampler, row, uniforms[copy])
    return True


@kernel
def _cumulative(indptr: Array, probabilities: Floats) -> Floats:
    """Each row's running sum, scaled to end at exactly 1."""
    result = np.ones(len(probabilities))
    for row in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += probabilities[entry]
        if total > 0:
            running = 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                running += probabilities[entry]
                result[entry] = running / total
    return result
