"""Exploring without regard to reward, as in E3 (Kearns and Singh, 2002): go and try whatever has been tried least.

A pair tried n times has the novelty u(s, a) = 1 / (1 + n)**2. The survey heads for the greatest novelty that it can
reach in the counted model:

    Q(s, a) = max(u(s, a), discount * sum_s' P(s' | s, a) max_a' Q(s', a'))

No reward appears there, so neither the scale nor the sign of those seen so far can put it off.
"""

import math
from typing import TypeVar

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, Sparse
from rltoolkit.mdp.counts import Counts
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solve import solve

Tries = TypeVar("Tries", float, Floats)

# An untried pair is worth a journey of about 2,800 steps more than one that was tried once.
_DISCOUNT = 0.9995
# Far below what one step takes from the novelty of a pair that was tried 20 times.
_TOLERANCE = 1e-8
# Where chance may hide something, each pair is to be tried this often. That misses 1 in 1,250 outcomes of chance 0.3.
_TRIES_UNDER_CHANCE = 20
# Some pairs are too hard to reach. It gives up at this multiple of the steps that found its last new state, and the
# tries that it wants.
_PATIENCE = 4
# A state that was only met as time ran out, and more often than this, is taken to lie beyond the time limit.
_FORGIVEN_CUTS = 2


class Survey:
    """Reads `counts`, to which the caller adds each step before telling it. `available` is an (S, A) mask throughout.

    Attributes:
        q_values: (S, A).
        met: (S,): the states that it has been in while an episode went on, or was cut short.
        steps: How many it has chosen.
        pairs_tried: How many have been, by anyone.
        has_random_moves: Some pair has had two outcomes.
        has_random_rewards: Some pair has paid two rewards for its only outcome.
    """

    def __init__(self, counts: Counts) -> None:
        self.q_values = np.ones(counts.tries.shape)
        self.met: Bools = np.asarray(counts.tries.any(axis=1))
        self.steps = 0
        self.pairs_tried = int(np.count_nonzero(counts.tries))
        self.has_random_moves = False
        self.has_random_rewards = False
        self._counts = counts
        self._endings = np.zeros_like(self.met)
        self._cuts = np.zeros(len(self.met))
        self._steps_at_discovery = 0

    @property
    def has_seen_chance(self) -> bool:
        return self.has_random_moves or self.has_random_rewards

    def meet(self, state: int) -> None:
        if not self.met[state]:
            self.met[state] = True
            self._steps_at_discovery = self.steps

    def see(self, state: int, action: int, reward: float, after: int, terminated: bool, truncated: bool) -> None:
        """Note a step, whoever chose it."""
        if terminated:
            self._endings[after] = True
        else:
            self.meet(after)
        if truncated:
            self._cuts[after] += 1
        if self._counts.tries.item(state, action) == 1:
            self.pairs_tried += 1
        elif not self._counts.always_gave(state, action, after, terminated):
            self.has_random_moves = True
        elif not math.isclose(reward, self._counts.mean_reward(state, action)):
            self.has_random_rewards = True

    def back_up(self, state: int, action: int, after: int, terminated: bool, choices: Bools) -> None:
        """Mend Q(s, a) after a step that it chose, lest it come back to what it has just tried before its next plan.

        `choices` is the (A,) mask of the state `after`.
        """
        self.steps += 1
        tries = self._counts.tries.item(state, action)
        target = 0.0
        if not terminated:
            target = _DISCOUNT * max(self.q_values[after][choices].tolist())
        if not self._counts.always_gave(state, action, after, terminated):  # Then this outcome is one of a mean.
            before = self.q_values.item(state, action)
            target = before + (target - before) / tries
        self.q_values[state, action] = max(_novelty(tries), target)

    def plan(self, available: Bools) -> None:
        """Solve for Q, over the states that it has met."""
        states = np.flatnonzero(self.met)
        novelty = _novelty(self._counts.tries[states]) * available[states]
        novelty[self._is_out_of_time(states)] = 0
        moves = self._counts.frequencies(states)
        values = _stopping_values(moves, novelty.max(axis=1))
        self.q_values[states] = np.maximum(novelty, _DISCOUNT * (moves @ values).reshape(novelty.shape))

    def tries(self, available: Bools) -> Floats:
        """(n,): those of each pair that it knows of and could try."""
        states = self._open_states()
        return np.asarray(self._counts.tries[states][available[states]])

    def unknown_states(self) -> Ints:
        """Those in which it could act, and has not."""
        states = self._open_states()
        return states[~self._counts.tries[states].any(axis=1)]

    def is_searching(self, available: Bools) -> bool:
        """Whether some pair has had too few tries, and it has not given up."""
        wanted = 1
        if self.has_random_rewards or self._may_hide_states():
            wanted = _TRIES_UNDER_CHANCE
        tries = self.tries(available)
        return bool(tries.min() < wanted) and self.steps < _PATIENCE * (self._steps_at_discovery + wanted * len(tries))

    def is_owed_steps(self, steps: int, available: Bools) -> bool:
        """Whether it has had under sqrt(pairs * steps) since its last new state.

        That gives each pair ever more tries, so no rare outcome is missed for ever, at a falling share of the steps.
        `steps` is rounded down to a power of two, so that its turns are few, and long enough to get somewhere.
        """
        rounded = 2 ** (steps.bit_length() - 1)
        return self.steps - self._steps_at_discovery < math.sqrt(len(self.tries(available)) * rounded)

    def is_unfinished(self, available: Bools) -> bool:
        """Whether some pair is untried, or it is still searching and found a state in the later half of its steps."""
        is_finding = self._may_hide_states() and 2 * self._steps_at_discovery > self.steps
        return not self.tries(available).all() or (is_finding and self.is_searching(available))

    def _may_hide_states(self) -> bool:
        return self.has_random_moves and not (self.met | self._endings).all()

    def _open_states(self) -> Ints:
        states = np.flatnonzero(self.met)
        return states[~self._is_out_of_time(states)]

    def _is_out_of_time(self, states: Ints) -> Bools:
        """For each, whether it seems to lie too far for an episode to act in it."""
        return (self._cuts[states] > _FORGIVEN_CUTS) & ~self._counts.tries[states].any(axis=1)


def _novelty(tries: Tries) -> Tries:
    return 1 / (1 + tries) ** 2


def _stopping_values(moves: Sparse, payoffs: Floats) -> Floats:
    """V = max(payoff, discount * max_a P_a V), for (S*A, S) probabilities of moves and (S,) payoffs for stopping."""
    from scipy import sparse

    states = len(payoffs)
    row_ends = moves.indptr[1:].reshape(states, -1)
    indptr = np.append(0, np.column_stack([row_ends, row_ends[:, -1]]))  # Stopping is a last action, with no moves.
    transitions = sparse.csr_array((moves.data, moves.indices, indptr), shape=(len(indptr) - 1, states))
    ending = (1 - transitions.sum(axis=1)).clip(0).reshape(states, -1)
    rewards = np.zeros_like(ending)
    rewards[:, -1] = payoffs
    return solve(MDP(transitions, rewards, _DISCOUNT, ending=ending), tolerance=_TOLERANCE, progress=False).values
