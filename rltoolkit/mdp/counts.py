"""A model estimated by counting, which is its maximum-likelihood estimate (as in CS229's notes).

P(s' | s, a) = times that a led from s to s' / times that a was taken in s, and R(s, a) is the mean reward.
"""

import copy
from collections import defaultdict
from itertools import chain
from typing import Literal, Self

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints, Sparse
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.validation import BYTES_PER_ENTRY

Untried = Literal["optimistic", "uniform"]

# An optimistic value is a reward times 1 / (1 - discount). This bound on the divisor keeps it finite with no discount.
_LEAST_DISCOUNTING = 1e-3


class Counts:
    """Experience in a world of `states` states and `actions` actions."""

    def __init__(self, states: int, actions: int) -> None:
        self.tries = np.zeros((states, actions))
        self._ends = np.zeros_like(self.tries)
        self._rewards = np.zeros_like(self.tries)  # Their sum
        self._moves: defaultdict[tuple[int, int], int] = defaultdict(int)
        self._best_reward = -np.inf

    def add(self, state: int, action: int, reward: float, after: int, terminated: bool) -> None:
        self.tries[state, action] += 1
        self._rewards[state, action] += reward
        self._best_reward = max(self._best_reward, reward)
        if terminated:
            self._ends[state, action] += 1
        else:
            self._moves[state * self.tries.shape[1] + action, after] += 1

    def always_gave(self, state: int, action: int, after: int, terminated: bool) -> bool:
        """Whether every try of the action in the state had this outcome."""
        tries = self.tries.item(state, action)
        if terminated:
            return bool(self._ends.item(state, action) == tries)
        return bool(self._moves.get((state * self.tries.shape[1] + action, after)) == tries)

    def mean_reward(self, state: int, action: int) -> float:
        return float(self._rewards.item(state, action) / self.tries.item(state, action))

    def first(self, states: int) -> Self:
        """A view of the first states, which must be all that experience has touched."""
        view = copy.copy(self)
        view.tries = self.tries[:states]
        view._ends = self._ends[:states]
        view._rewards = self._rewards[:states]
        return view

    def frequencies(self, states: Ints) -> Sparse:
        """The (n*A, n) estimated probabilities of the moves among these n states."""
        from scipy import sparse

        actions = self.tries.shape[1]
        rows, successors, counts = self._listed_moves()
        probabilities = counts / self.tries.ravel()[rows]
        places = np.full(len(self.tries), -1)
        places[states] = np.arange(len(states))
        rows = places[rows // actions] * actions + rows % actions
        successors = places[successors]
        among = (rows >= 0) & (successors >= 0)
        shape = (len(states) * actions, len(states))
        return sparse.csr_array((probabilities[among], (rows[among], successors[among])), shape=shape)

    def model(
        self,
        discount: float,
        untried: Untried = "optimistic",
        curiosity: float = 0.0,
        cautious: bool = False,
        available: Bools | None = None,
    ) -> MDP:
        """The estimate so far.

        An untried action either leads anywhere with equal probability and pays 0 ("uniform"), or is assumed to be as
        good as anything could be ("optimistic"). `curiosity` blends that prior into the tried ones too, as if
        it had come true that many times. `cautious` rules out the untried wherever something was tried.
        `available` is an (S, A) mask of the actions that may be taken at all.
        """
        checks.among("rule for untried actions", [untried], ("optimistic", "uniform"))
        tried = self.tries > 0
        visits = np.maximum(self.tries, 1)
        prior_weight = np.where(tried, curiosity / (curiosity + visits), 1.0)
        sample_weight = (1 - prior_weight) / visits
        transitions = self._weighted_moves(sample_weight)
        rewards = self._rewards * sample_weight
        ending = self._ends * sample_weight
        if untried == "uniform":
            return MDP(
                transitions + _uniform_moves(prior_weight), rewards, discount, ending=ending, available=available
            )

        # Under the optimistic prior, an action pays its whole value at once, and ends.
        if cautious:
            available = _tried_where_possible(tried, available)
        else:
            rewards = rewards + prior_weight * self._optimistic_value(discount)
        return MDP(transitions, rewards, discount, ending=ending + prior_weight, available=available)

    def _listed_moves(self) -> tuple[Ints, Ints, Floats]:
        """For each move that was seen: its row s*A + a, its next state, and its count."""
        rows, successors = np.fromiter(chain.from_iterable(self._moves), int).reshape(-1, 2).T
        return rows, successors, np.fromiter(self._moves.values(), float, len(rows))

    def _weighted_moves(self, weights: Floats) -> Sparse:
        """The (S*A, S) counts of moves, with each row times its weight."""
        from scipy import sparse

        rows, successors, counts = self._listed_moves()
        shape = (self.tries.size, len(self.tries))
        return sparse.csr_array((counts * weights.ravel()[rows], (rows, successors)), shape=shape)

    def _optimistic_value(self, discount: float) -> float:
        """A value that nothing seen so far can beat."""
        if self._best_reward <= 0 and not self._rewards.any():
            return 1.0  # With no reward seen yet, any value above 0 draws the agent to the untried.
        mean_rewards = self._rewards / np.maximum(self.tries, 1)
        best_repeatable = np.max(mean_rewards, where=self._ends < self.tries, initial=0.0)
        for_ever = best_repeatable / max(1 - discount, _LEAST_DISCOUNTING)
        return float(max(self._best_reward, for_ever, 0.0))


def _uniform_moves(weights: Floats) -> Sparse:
    """The (S*A, S) matrix that spreads each of the (S, A) weights evenly over the states."""
    from scipy import sparse

    states = len(weights)
    checks.memory(BYTES_PER_ENTRY * states * np.count_nonzero(weights), "A uniform guess", "Use untried='optimistic'.")
    return sparse.csr_array(weights.reshape(-1, 1)) @ sparse.csr_array(np.full((1, states), 1 / states))


def _tried_where_possible(tried: Bools, available: Bools | None) -> Bools:
    """In each state the available actions that were tried or, if there are none, all the available ones."""
    allowed = np.ones_like(tried)
    if available is not None:
        allowed = np.asarray(available, np.bool_)
    known = tried & allowed
    return np.where(known.any(axis=1, keepdims=True), known, allowed)
