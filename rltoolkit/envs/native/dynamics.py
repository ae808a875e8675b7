"""A model as a vector of environments steps it: n copies, whose states are the rows of an (n, d) array."""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.envs.native.action_masks import Masks
from rltoolkit.mdp.sampling import Sampler, draw_many
from rltoolkit.simulation.simulator import Simulator, Step


class Dynamics(Protocol):
    """`dtype` is that to which states are rounded before they are observed."""

    dtype: np.dtype[Any]

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        """First states, in a new array."""

    def step(self, states: Array, actions: Array, rng: np.random.Generator, /) -> tuple[Array, Floats, Bools]:
        """Next states, rewards and terminated, in new arrays. It checks the actions."""

    def show(self, states: Array) -> tuple[Array, dict[str, Any]]:
        """The observations of these states, and their `info` as Gymnasium batches it."""

    def state(self, row: Array) -> object:
        """One row, as a single environment keeps its state."""


class FiniteDynamics:
    """A finite model, with (S, A) `masks` of its available actions. A row holds one number."""

    def __init__(self, sampler: Sampler, masks: Masks, all_available: bool) -> None:
        self.dtype: np.dtype[Any] = np.dtype(np.int64)
        self._sampler = sampler
        self._masks = masks
        self._all_available = all_available

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(self._sampler.starts(rng.random((count, 1))))

    def step(self, states: Array, actions: Array, rng: np.random.Generator) -> tuple[Array, Floats, Bools]:
        count = len(states)
        n_actions = self._masks.shape[1]
        actions = np.asarray(actions)
        if actions.shape == (count,) and actions.dtype.kind in "iu":
            results = (np.empty_like(states), np.empty(count), np.empty(count, np.bool_))
            actions = actions.astype(np.int64, copy=False)
            if draw_many(tuple(self._sampler), n_actions, states, actions, rng.random(count), *results):
                return results
        raise InputError(f"The actions must be {count} whole numbers from 0 to {n_actions - 1}.")

    def show(self, states: Array) -> tuple[Array, dict[str, Any]]:
        observations = states[:, 0]
        if self._all_available:
            masks = np.ones((len(states), self._masks.shape[1]), np.int8)
        else:
            masks = self._masks.take(observations, axis=0)
        return observations, {"action_mask": masks, "_action_mask": np.ones(len(states), np.bool_)}

    def state(self, row: Array) -> int:
        return int(row[0])


class SimulatedDynamics:
    """A simulator. One that checks its own actions and returns new arrays can give that quicker `step`."""

    def __init__(self, simulator: Simulator, step: Step | None = None, dtype: DTypeLike = float) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.step: Any = step or self._checked_step
        self._simulator = simulator

    def starts(self, count: int, rng: np.random.Generator) -> Array:
        return np.array(self._simulator.starts(count, rng), order="C")

    def show(self, states: Array) -> tuple[Array, dict[str, Any]]:
        if self._simulator.observe is None:
            return states, {}
        return observed(self._simulator, states), {}

    def state(self, row: Array) -> Array:
        return row

    def _checked_step(self, states: Array, actions: Array, rng: np.random.Generator) -> tuple[Array, Floats, Bools]:
        after, rewards, terminated = self._simulator(states, checked_actions(self._simulator.actions, actions), rng)
        return np.array(after, order="C"), rewards.copy(), terminated.copy()


def observed(simulator: Simulator, states: Floats) -> Array:
    if simulator.observe is None:
        return states
    return np.asarray(simulator.observe(states))


def checked_actions(space: spaces.Space[Any], actions: ArrayLike) -> Array:
    """A batch of actions as a simulator takes them. Continuous ones are clipped to their limits."""
    array = np.asarray(actions)
    if isinstance(space, spaces.Box) and _fits_box(space, array):
        return np.asarray(array.reshape(len(array), -1).astype(float).clip(space.low, space.high))
    if isinstance(space, spaces.Discrete) and _fits_discrete(space, array):
        return array.astype(np.int64, copy=False)
    raise InputError(f"Each action must be in {space}, not {array.tolist()[:5]}.")


def _fits_box(space: spaces.Box, actions: Array) -> bool:
    return actions.size == len(actions) * space.shape[0] and actions.dtype.kind in "fiu" and not np.isnan(actions).any()


def _fits_discrete(space: spaces.Discrete[Any], actions: Array) -> bool:
    if actions.ndim != 1 or actions.dtype.kind not in "iub":
        return False
    return bool(space.start <= actions.min() and actions.max() < space.start + space.n)
