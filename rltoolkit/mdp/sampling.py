"""Drawing steps from a finite model."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import INDEX


class Sampler(NamedTuple):
    """Row `s * A + a` draws the first outcome from `first[row]` on whose `cumulative` is above a uniform number.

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
        return self.start_states[self.start_cumulative.searchsorted(uniforms, "right")]


def sampler(mdp: MDP) -> Sampler:
    outcomes, rows = mdp.outcomes, np.arange(mdp.available.size).reshape(mdp.available.shape)
    first, last = outcomes.indptr[:-1], outcomes.indptr[1:] - INDEX(1)
    columns = [
        _cumulative(outcomes.indptr, outcomes.probabilities),
        outcomes.successors,
        outcomes.rewards,
        outcomes.terminated,
    ]
    if mdp.minimize:
        columns[2] = 0.0 - outcomes.rewards
    if len(empty := np.flatnonzero((np.diff(outcomes.indptr) == 0) & mdp.available.ravel())):
        # Only a terminal state can lack outcomes: acting in it stays there and pays 0.
        first, added = (
            first.copy(),
            (np.ones(len(empty)), empty // mdp.n_actions, np.zeros(len(empty)), np.ones(len(empty))),
        )
        first[empty] = last[empty] = len(outcomes.probabilities) + np.arange(len(empty))
        columns = [np.append(column, extra.astype(column.dtype)) for column, extra in zip(columns, added, strict=True)]
    if not mdp.available.all():
        run = np.where(mdp.available, rows, rows[:, :1] + mdp.available.argmax(axis=1, keepdims=True)).ravel()
        first, last = first[run], last[run]
    states = np.flatnonzero(mdp.start)
    shares = np.cumsum(mdp.start[states])
    return Sampler(first, last, columns[0], columns[1], columns[2], columns[3], states, shares / shares[-1])


@kernel
def draw_many(
    sampler: Sampler,
    count: int,
    states: Array,
    actions: Array,
    uniforms: Floats,
    after: Array,
    rewards: Floats,
    ended: Bools,
) -> bool:
    """Step (n, 1) states of a model with `count` actions. Returns False if an action is out of range."""
    for lane in range(len(actions)):
        if not 0 <= actions[lane] < count:
            return False
        row = np.uint64(states[lane, 0] * count + actions[lane])
        outcome = np.uint64(sampler.first[row])
        for earlier in range(sampler.first[row], sampler.last[row]):
            outcome += np.uint64(sampler.cumulative[earlier] <= uniforms[lane])
        after[lane, 0], rewards[lane], ended[lane] = (
            sampler.successors[outcome],
            sampler.rewards[outcome],
            sampler.terminated[outcome],
        )
    return True


@kernel
def _cumulative(indptr: Array, probabilities: Floats) -> Floats:
    result = np.empty(len(probabilities))
    for row in range(len(indptr) - 1):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += probabilities[entry]
            result[entry] = total
        for entry in range(indptr[row], indptr[row + 1]):
            result[entry] = result[entry] / total if total > 0 else 1.0
    return result
