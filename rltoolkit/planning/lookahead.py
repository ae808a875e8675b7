"""Acting on a value function: try each action in the simulator, and take the best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.planning.sampling import tiled
from rltoolkit.simulation.simulator import Simulator


def bellman_target(rewards: Floats, discount: float, next_values: Floats, terminated: Bools) -> Floats:
    """r + discount * V(s'), with nothing after an end."""
    if np.count_nonzero(terminated):
        next_values = np.where(terminated, 0.0, next_values)
    return rewards + discount * next_values


def _best(actions: Array, q_values: Floats) -> Array:
    best: Array = actions.take(q_values.argmax(axis=1), axis=0)
    return best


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
        return _best(self.actions, self.q_values(states))

    @property
    def dimension(self) -> int:
        return self.simulator.dimension

    @property
    def from_experience(self) -> bool:
        """Whether its simulator has a fitted noise, and so was learned: its states are then whatever was logged."""
        return hasattr(self.simulator, "noise_covariance")

    def q_values(self, states: Floats, depth: int | None = None) -> Floats:
        """(n, A) values of each of `actions`."""
        depth = depth or self.depth
        if self.samples > 1:
            return np.stack([self._mean_target(states, action, depth) for action in self.actions], axis=1)
        count = len(self.actions)
        targets = self._targets(states.repeat(count, axis=0), tiled(self.actions, len(states)), self._rng, depth)
        return targets.reshape(-1, count)

    def _mean_target(self, states: Floats, action: Array, depth: int) -> Floats:
        """Every action meets the same noise (common random numbers), so a few draws can tell them apart."""
        tried = states.repeat(self.samples, axis=0)
        taken = action[None].repeat(len(tried), axis=0)
        targets = self._targets(tried, taken, np.random.default_rng(self._seed), depth)
        return np.asarray(targets.reshape(-1, self.samples).sum(axis=1) / self.samples)

    def _targets(self, states: Floats, actions: Array, rng: np.random.Generator, depth: int) -> Floats:
        next_states, rewards, terminated = self.simulator(states, actions, rng)
        next_values = self.value(next_states) if depth == 1 else self.q_values(next_states, depth - 1).max(axis=1)
        if self.steering:
            return next_values
        return bellman_target(rewards, self.discount, next_values, terminated)

    @cached_property
    def _seed(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(0)

    @cached_property
    def _rng(self) -> np.random.Generator:
        """For a single sample. The simulator is then seldom noisy, and a new generator costs more than a step."""
        return np.random.default_rng(self._seed)


@dataclass(frozen=True, eq=False)
class Greedy:
    """The policy argmax_a Q(s, a), which needs no simulator. `q_values(states)` is (n, A)."""

    q_values: Callable[[Floats], Floats]
    actions: Array

    def __call__(self, states: Floats) -> Array:
        return _best(self.actions, self.q_values(states))

    @property
    def dimension(self) -> int | None:
        return getattr(self.q_values, "dimension", None)

    @property
    def from_experience(self) -> bool:
        return getattr(self.q_values, "from_experience", False)

    def value(self, states: Floats) -> Floats:
        return np.asarray(self.q_values(states).max(axis=1))
