"""Actions that take some steps to arrive.

With a delay of k, s_{t+1} = f(s_t, a_{t-k}), so s alone is not a Markov state. The augmented state

    (s_t, a_{t-k}, ..., a_{t-1})

is one. A step applies the oldest of those pending actions, and puts the new one at the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.simulator import Simulator, Stepped


@dataclass(frozen=True, eq=False)
class DelayedPlant:
    """A plant behind a queue of actions, which fills the state out to `dimension` coordinates."""

    plant: Simulator
    dimension: int

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        plant_states, pending = np.hsplit(states, [self.plant.dimension])
        arriving, still_pending = np.hsplit(pending, [actions.shape[1]])
        next_states, rewards, terminated = self.plant.step(plant_states, arriving, rng)
        return np.hstack([next_states, still_pending, actions]), rewards, terminated

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        """At first, every pending action is the one nearest to 0."""
        space = self.plant.actions
        assert isinstance(space, spaces.Box)
        idle = np.clip(0.0, space.low, space.high)
        pending = np.resize(idle, (count, self.dimension - self.plant.dimension))
        return np.hstack([self.plant.start(count, rng), pending])


def delayed(plant: Simulator, delay: int, action_names: Sequence[str]) -> Simulator:
    """The simulator on augmented states, for a plant whose actions arrive `delay` steps late."""
    space = plant.actions
    if not isinstance(space, spaces.Box):
        raise InputError(f"A delay needs continuous actions, not {space}. Give the actions as an (n, k) array.")
    pending_names = [f"{name}[t-{age}]" for age in range(delay, 0, -1) for name in action_names]
    plant_low, plant_high = plant.bounds
    low = np.append(plant_low, np.tile(space.low, delay))
    high = np.append(plant_high, np.tile(space.high, delay))
    augmented = DelayedPlant(plant, len(low))
    return Simulator(
        augmented.step,
        actions=space,
        start=augmented.start,
        bounds=(low, high),
        angles=plant.angles,
        max_steps=plant.max_steps,
        names=[*(plant.names or ()), *pending_names],
    )


def with_delay(A: Floats, B: Floats, delay: int) -> tuple[Floats, Floats]:
    """The system whose state also holds the actions that have yet to arrive.

    The oldest of them acts on the plant, the others move up one place, and the new action joins at the back.
    """
    size, width = B.shape
    joint = np.eye(size + delay * width, size + (delay + 1) * width, width)
    joint[:size] = 0
    joint[:size, : size + width] = np.hstack([A, B])
    return joint[:, :-width], joint[:, -width:]
