"""A model estimated by counting: P(s' | s, a) = times it led there / times it was tried."""

from collections import defaultdict
from typing import Literal

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools
from rltoolkit.mdp.model import MDP

Untried = Literal["optimistic", "uniform"]


class Counts:
    """Experience in a world of `states` states and `actions` actions."""

    def __init__(self, states: int, actions: int) -> None:
        self.tries = np.zeros((states, actions))
        self._ends, self._rewards = np.zeros_like(self.tries), np.zeros_like(self.tries)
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

    def model(
        self,
        discount: float,
        untried: Untried = "optimistic",
        curiosity: float = 0.0,
        cautious: bool = False,
        available: Bools | None = None,
    ) -> MDP:
        """The estimate so far.

        An untried action either leads anywhere with equal chance and pays 0 ("uniform"), or is assumed to be as
        good as anything could be ("optimistic"). `curiosity` blends that hope into the tried ones too, as if
        it had come true that many times. `cautious` rules out the untried wherever something was tried.
        `available` is an (S, A) mask of the actions that may be taken at all.
        """
        from scipy import sparse

        checks.among("rule for untried actions", [untried], ("optimistic", "uniform"))
        states, tried = len(self.tries), self.tries > 0
        unknown = np.where(tried, curiosity / (curiosity + np.maximum(self.tries, 1)), 1.0)
        weights = (1 - unknown) / np.maximum(self.tries, 1)
        rows, columns = np.array(list(self._moves), int).reshape(-1, 2).T
        shares = np.fromiter(self._moves.values(), float, len(rows)) * weights.ravel()[rows]
        matrix = sparse.csr_array((shares, (rows, columns)), shape=(self.tries.size, states))
        rewards, ending = self._rewards * weights, self._ends * weights
        if untried == "uniform":
            checks.memory(24.0 * states * np.count_nonzero(unknown), "A uniform guess", "Use untried='optimistic'.")
            anywhere = sparse.csr_array(unknown.reshape(-1, 1)) @ sparse.csr_array(np.full((1, states), 1 / states))
            return MDP(matrix + anywhere, rewards, discount, ending=ending, available=available)
        if not cautious:
            hoped = rewards + unknown * self._hope(discount)
            return MDP(matrix, hoped, discount, ending=ending + unknown, available=available)
        allowed = np.ones_like(tried) if available is None else np.asarray(available, np.bool_)
        known = tried & allowed
        allowed = np.where(known.any(axis=1, keepdims=True), known, allowed)
        return MDP(matrix, rewards, discount, ending=ending + unknown, available=allowed)

    def _hope(self, discount: float) -> float:
        """A value that nothing seen so far can beat."""
        going_on = (self._ends < self.tries) & (self.tries > 0)
        steady = np.max(self._rewards / np.maximum(self.tries, 1), where=going_on, initial=0.0)
        best = max(self._best_reward, steady / max(1 - discount, 1e-3), 0.0)
        return float(best or (1.0 if not self._rewards.any() else 0.0))
