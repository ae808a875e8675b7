"""Drawing steps from a finite model, by inverting the cumulative distribution.

With cumulative probabilities c_1 <= ... <= c_k = 1 and a uniform number u in [0, 1), the outcome is the first i with
c_i > u. A single environment, a vector of them and the compiled learners all find it with `pick`.
"""

import bisect
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import compiled_as, inlined, kernel, signed
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX

# Among this many outcomes or fewer, counting beats bisection, whose branches the processor cannot predict.
_FEW_OUTCOMES = 8


class Sampler(NamedTuple):
    """The outcomes of row `s * A + a` run from `first[row]` to `last[row]`, both included.

    An unavailable action points at the first available one, and rewards are to be maximised.
    """

    first: Array
    last: Array
    cumulative: Floats
    successors: Array
    rewards: Floats
    terminated: Bools
    start_states: Array
    start_cumulative: Floats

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
    listed = Sampler(
        first=outcomes.indptr[:-1],
        last=outcomes.indptr[1:] - INDEX(1),
        cumulative=_cumulative(outcomes.indptr, outcomes.probabilities),
        successors=outcomes.successors,
        rewards=rewards,
        terminated=outcomes.terminated,
        start_states=start_states,
        start_cumulative=start_cumulative / start_cumulative[-1],
    )
    return _with_unavailable_actions(_with_empty_rows(listed, mdp), mdp.available)


def _with_empty_rows(listed: Sampler, mdp: MDP) -> Sampler:
    """Only a terminal state can lack outcomes: acting in it stays there, pays 0 and ends the episode."""
    empty = np.flatnonzero((np.diff(mdp.outcomes.indptr) == 0) & mdp.available.ravel())
    if not len(empty):
        return listed
    added = len(listed.cumulative) + np.arange(len(empty))
    first = listed.first.copy()
    first[empty] = added
    last = listed.last.copy()
    last[empty] = added
    return listed._replace(
        first=first,
        last=last,
        cumulative=np.append(listed.cumulative, np.ones(len(empty))),
        successors=np.append(listed.successors, (empty // mdp.n_actions).astype(listed.successors.dtype)),
        rewards=np.append(listed.rewards, np.zeros(len(empty))),
        terminated=np.append(listed.terminated, np.ones(len(empty), np.bool_)),
    )


def _with_unavailable_actions(listed: Sampler, available: Bools) -> Sampler:
    if available.all():
        return listed
    rows = np.arange(available.size).reshape(available.shape)
    first_available = rows[:, :1] + available.argmax(axis=1, keepdims=True)
    played = np.where(available, rows, first_available).ravel()
    return listed._replace(first=listed.first[played], last=listed.last[played])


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
    """(next state, reward, terminated) for row `s * A + a`."""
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
    for copy in range(len(actions)):
        if not 0 <= actions[copy] < n_actions:
            return False
        row = states[copy, 0] * n_actions + actions[copy]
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
