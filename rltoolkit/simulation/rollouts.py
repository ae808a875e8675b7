"""Running policies in a simulator, to score them and to see where they go."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.simulation.simulator import Policy, Simulator, Stepped, wrapped

# The length of a trial episode where the simulator sets no limit, and the most that is ever tried.
_DEFAULT_STEPS, _MOST_STEPS = 500, 2000
# A steady drift goes twice as far in twice the time, and a settled policy no further. This lies between.
_DRIFT = 1.5


@dataclass(frozen=True)
class Trial:
    """Some episodes.

    Attributes:
        returns, ended, lengths: (episodes,). `ended` is false for one that ran to the time limit.
        visited: (n, d) every state, and `terminal`, (n,), whether an episode ended in it.
        rewards: (steps, episodes), with 0 after an end.
    """

    returns: Floats
    ended: Bools
    visited: Floats
    terminal: Bools
    rewards: Floats
    lengths: Array

    @property
    def score(self) -> float:
        return float(self.returns.mean())

    @property
    def unbeatable(self) -> bool:
        """Whether every episode ran its full length at one reward that is no loss, as in a balancing task."""
        return bool(not self.ended.any() and self.rewards.min() >= 0 and np.ptp(self.rewards) == 0)

    def drifts_from(self, home: Floats) -> bool:
        """Whether episodes, none of which ended, were still moving away from a state in their second half."""
        first, second = (np.abs(half - home).max(axis=0) for half in np.array_split(self.visited, 2))
        return bool((second > _DRIFT * first).any())

    @property
    def survival_pays(self) -> bool:
        """Whether episodes end, and going on looks better than that."""
        if not self.ended.any() or self.lengths.max() < 2:
            return False
        last = self.rewards[self.lengths[self.ended] - 1, self.ended].mean()
        usual = np.median(self.rewards[np.arange(len(self.rewards))[:, None] < self.lengths - 1])
        return bool(100 * usual > last)


def run(simulator: Simulator, policy: Policy, episodes: int, seed: int, steps: int | None = None) -> Trial:
    """Episodes side by side, for `steps` or to the time limit. One seed gives every policy the same first states."""
    rng = np.random.default_rng(seed)
    steps = steps or min(simulator.max_steps or _DEFAULT_STEPS, _MOST_STEPS)
    states = simulator.starts(episodes, rng)
    rewards = np.zeros((steps, episodes))
    lengths = np.full(episodes, steps)
    ended = np.zeros(episodes, np.bool_)
    live = np.arange(episodes)
    visited = [states]
    terminal = [ended.copy()]
    for step in range(steps):
        states, rewards[step, live], over = simulator(states, policy(states), rng)
        visited.append(states)
        terminal.append(over)
        if over.any():
            lengths[live[over]] = step + 1
            ended[live[over]] = True
            states = states[~over]
            live = live[~over]
            if not len(live):
                break
    all_states = wrapped(np.concatenate(visited), simulator.angles)
    return Trial(rewards.sum(axis=0), ended, all_states, np.concatenate(terminal), rewards, lengths)


def wander(simulator: Simulator, actions: Array, seed: int) -> Trial:
    """Random episodes that hold each action for a few steps, which goes further than a new one each step."""
    rng, held = np.random.default_rng(seed + 1), np.zeros(24, int)

    def policy(states: Floats) -> Array:
        changes = rng.random(len(held)) < 0.2
        held[changes] = rng.integers(len(actions), size=changes.sum())
        return actions[held[: len(states)]]

    held[:] = rng.integers(len(actions), size=len(held))
    return run(simulator, policy, len(held), seed)


def box(simulator: Simulator, visited: Floats, margin: float = 1.3) -> tuple[Floats, Floats]:
    """The simulator's bounds, with each infinite one replaced by `margin` times the range visited."""
    low, high = simulator.bounds
    seen_low, seen_high = spanned(mirrored(visited, home(simulator)), margin)
    # Environments mark a missing bound with the largest float as often as with infinity.
    width = np.maximum(seen_high - seen_low, 1e-30)
    low, high = np.where(low > -1e30, low, seen_low), np.where(high < 1e30, high, seen_high)
    return low, np.where(high > low, high, low + width)


def home(simulator: Simulator) -> Floats:
    """The middle of the first states."""
    starts = simulator.starts(200, np.random.default_rng(0))
    return np.asarray((starts.min(axis=0) + starts.max(axis=0)) / 2)


def mirrored(states: Floats, middle: Floats) -> Floats:
    """The states, and their reflections in `middle` along each axis where they lie fairly evenly about it.

    A range that leans to one side by chance would make a plan lean too, and drift.
    """
    above, below = states.max(axis=0) - middle, middle - states.min(axis=0)
    even = (above < 3 * below) & (below < 3 * above)
    return np.vstack([states, np.where(even, 2 * middle - states, states)])


def spanned(states: Floats, margin: float = 1.0) -> tuple[Floats, Floats]:
    """The range of some states, widened about its middle. A constant coordinate gets a little room."""
    low, high = states.min(axis=0), states.max(axis=0)
    middle = (low + high) / 2
    half = np.where(high > low, (high - low) / 2, np.maximum(np.abs(middle), 1.0) * 1e-3)
    return middle - margin * half, middle + margin * half


def is_bounded(simulator: Simulator) -> bool:
    return bool(np.abs(simulator.bounds).max() < 1e30)


def planning_box(simulator: Simulator, actions: Array, seed: int) -> tuple[Floats, Floats]:
    """Finite bounds, running the simulator only if it lacks some."""
    if is_bounded(simulator):
        return simulator.bounds[0], simulator.bounds[1]
    return box(simulator, wander(simulator, actions, seed).visited)


class Tally:
    """A simulator that counts its steps."""

    def __init__(self, simulator: Simulator) -> None:
        self.steps, self._step = 0, simulator.step
        fields = {field.name: getattr(simulator, field.name) for field in dataclasses.fields(Simulator)}
        fields["step"] = self._counted
        self.simulator = Simulator(**fields)

    def _counted(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        self.steps += len(states)
        return self._step(states, actions, rng)


def seeds(seed: int | None) -> Iterator[int]:
    """An endless run of independent seeds."""
    rng = np.random.default_rng(seed)
    while True:
        yield int(rng.integers(2**62))
