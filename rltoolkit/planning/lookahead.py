"""Acting on a value function: try each action in the simulator, and take the best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.simulation.simulator import Simulator

_UNUSED = np.random.default_rng(0)


@dataclass(frozen=True, eq=False)
class Lookahead:
    """The policy argmax_a E[r + discount * V(s')], where V is 0 past an end.

    The mean is over `samples` draws, the same for each action. With `depth` above 1, V(s') is itself
    replaced by the best of such a look ahead. A `steering` value is a guide, not a forecast of reward, so it
    is followed alone: argmax_a E[V(s')].
    """

    simulator: Simulator
    value: Callable[[Floats], Floats]
    actions: Array
    discount: float
    samples: int = 1
    depth: int = 1
    steering: bool = False

    def __call__(self, states: Floats) -> Array:
        """The action for each of (n, d) states."""
        return np.asarray(self.actions[self.q_values(states).argmax(axis=1)])

    def q_values(self, states: Floats, depth: int | None = None) -> Floats:
        """(n, A) values of each of `actions`."""
        depth, count = depth or self.depth, len(self.actions)
        if self.samples == 1:
            taken = self.actions.copy() if len(states) == 1 else np.concatenate([self.actions] * len(states))
            return self._backed_up(states.repeat(count, axis=0), taken, _UNUSED, depth).reshape(-1, count)
        columns = []
        for action in self.actions:
            tried = states.repeat(self.samples, axis=0)
            taken = action[None].repeat(len(tried), axis=0)
            draws = self._backed_up(tried, taken, np.random.default_rng(self._seed), depth)
            columns.append(draws.reshape(-1, self.samples).sum(axis=1))
        return np.asarray(np.stack(columns, axis=1) / self.samples)

    @cached_property
    def _seed(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(0)

    def _backed_up(self, states: Floats, actions: Array, rng: np.random.Generator, depth: int) -> Floats:
        after, rewards, ended = self.simulator(states, actions, rng)
        values = self.value(after) if depth == 1 else self.q_values(after, depth - 1).max(axis=1)
        return values if self.steering else rewards + self.discount * np.where(ended, 0.0, values)


@dataclass(frozen=True, eq=False)
class Greedy:
    """The policy argmax_a Q(s, a), which needs no simulator. `q_values(states)` is (n, A)."""

    q_values: Callable[[Floats], Floats]
    actions: Array

    def __call__(self, states: Floats) -> Array:
        return np.asarray(self.actions[self.q_values(states).argmax(axis=1)])

    def value(self, states: Floats) -> Floats:
        return np.asarray(self.q_values(states).max(axis=1))
