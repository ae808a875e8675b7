"""Running policies in a simulator, to score them and to see where they go."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.simulation.simulator import Policy, Simulator, wrapped

# The length of an episode where the simulator sets no limit, and the most that is ever tried.
_DEFAULT_STEPS = 500
_MOST_STEPS = 2000
# Going on is better than ending if this many ordinary steps pay more than the last one does.
_STEPS_FORGONE = 100
# Random play holds an action for five steps on average, which goes further than a new one at each step.
_SWITCH_PROBABILITY = 0.2
_RANDOM_EPISODES = 24
# A coordinate that never varies is given a range of this share of its size.
_LEAST_RANGE = 1e-3


@dataclass(frozen=True)
class Trial:
    """Some episodes.

    Attributes:
        rewards: (steps, episodes), with 0 after an end.
        ended, lengths: (episodes,). `ended` is false for one that ran all the steps.
        visited: (n, d) every state, in order of time, and `terminal`, (n,), whether an episode ended in it.
    """

    rewards: Floats
    ended: Bools
    lengths: Ints
    visited: Floats
    terminal: Bools

    @property
    def score(self) -> float:
        """The mean return."""
        return float(self.rewards.sum(axis=0).mean())

    @property
    def unbeatable(self) -> bool:
        """Whether every episode ran its full length at one reward that is no loss, as in a balancing task."""
        return bool(not self.ended.any() and self.rewards.min() >= 0 and np.ptp(self.rewards) == 0)

    @property
    def survival_pays(self) -> bool:
        """Whether episodes end, and going on looks better than that."""
        if not self.ended.any() or self.lengths.max() < 2:
            return False
        last_reward = self.rewards[self.lengths[self.ended] - 1, self.ended].mean()
        before_last = np.arange(len(self.rewards))[:, None] < self.lengths - 1
        return going_on_pays(self.rewards[before_last], last_reward)


def going_on_pays(rewards: Floats, end_reward: float) -> bool:
    """Whether ordinary steps, which pay `rewards`, are worth more than an end that pays `end_reward`."""
    return bool(_STEPS_FORGONE * np.median(rewards) > end_reward)


class Rollout:
    """Episodes side by side, run only as far as they are asked for. One seed gives every policy the same starts.

    A policy that has a memory offers `act_with_memory(states, memory) -> (actions, memory)`, with a row an episode.
    """

    def __init__(self, simulator: Simulator, policy: Policy, episodes: int, seed: int) -> None:
        self.time_limit = min(simulator.max_steps or _DEFAULT_STEPS, _MOST_STEPS)
        self.episodes = episodes
        self._simulator = simulator
        self._policy = policy
        self._rng = np.random.default_rng(seed)
        self._states = simulator.starts(episodes, self._rng)
        self._memory: Floats | None = None
        self._running = np.arange(episodes)
        self._end_times = np.full(episodes, np.iinfo(np.int64).max)
        # An array for each step, with a row for each episode that was still running.
        self._visited = [self._states]
        self._terminal = [np.zeros(episodes, np.bool_)]
        self._rewards = [np.zeros(0)]

    def until(self, steps: int) -> Trial:
        """The first `steps` steps."""
        while len(self._visited) <= steps and len(self._running):
            self._step()
        lengths = np.minimum(self._end_times, steps)
        rewards = np.zeros((steps, self.episodes))
        rewards[np.arange(steps)[:, None] < lengths] = np.concatenate(self._rewards[: steps + 1])
        visited = wrapped(np.concatenate(self._visited[: steps + 1]), self._simulator.angles)
        terminal = np.concatenate(self._terminal[: steps + 1])
        return Trial(rewards, self._end_times <= steps, lengths, visited, terminal)

    def _step(self) -> None:
        actions, self._memory = act(self._policy, self._states, self._memory)
        states, rewards, terminated = self._simulator(self._states, actions, self._rng)
        self._visited.append(states)
        self._terminal.append(terminated)
        self._rewards.append(rewards.copy())  # The simulator may use its array again.
        if np.count_nonzero(terminated):
            self._end_times[self._running[terminated]] = len(self._visited) - 1
            self._running = self._running[~terminated]
            states = states[~terminated]
            if self._memory is not None:
                self._memory = self._memory[~terminated]
        self._states = states


def act(policy: Policy, states: Floats, memory: Floats | None) -> tuple[Array, Floats | None]:
    """A policy's actions, and its memory if it has one."""
    if not hasattr(policy, "act_with_memory"):
        return policy(states), None
    actions, remembered = policy.act_with_memory(states, memory)
    return actions, remembered


def run(simulator: Simulator, policy: Policy, episodes: int, seed: int) -> Trial:
    """Episodes to the time limit."""
    rollout = Rollout(simulator, policy, episodes, seed)
    return rollout.until(rollout.time_limit)


def random_play(simulator: Simulator, actions: Array, seed: int) -> Trial:
    """Episodes in which each action is drawn at random, and held for a few steps."""
    rng = np.random.default_rng(seed + 1)
    held = rng.integers(len(actions), size=_RANDOM_EPISODES)

    def policy(states: Floats) -> Array:
        switches = rng.random(len(held)) < _SWITCH_PROBABILITY
        held[switches] = rng.integers(len(actions), size=np.count_nonzero(switches))
        return actions[held[: len(states)]]

    return run(simulator, policy, _RANDOM_EPISODES, seed)


def spanned(states: Floats, margin: float = 1.0) -> tuple[Floats, Floats]:
    """The range of some states, widened about its middle. A constant coordinate gets a little room."""
    low = states.min(axis=0)
    high = states.max(axis=0)
    middle = (low + high) / 2
    half = np.where(high > low, (high - low) / 2, np.maximum(np.abs(middle), 1.0) * _LEAST_RANGE)
    return middle - margin * half, middle + margin * half


def seeds(seed: int | None) -> Iterator[int]:
    """An endless run of independent seeds."""
    rng = np.random.default_rng(seed)
    while True:
        yield int(rng.integers(2**62))
