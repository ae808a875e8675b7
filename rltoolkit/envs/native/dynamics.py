"""Stepping a batch of states of a model, as a vector of environments needs it."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.simulator import Simulator


def observed(simulator: Simulator, states: Floats) -> Array:
    return states if simulator.observe is None else np.asarray(simulator.observe(states))


def checked_actions(space: spaces.Space[Any], actions: Any) -> Array:
    """A batch of actions as a simulator takes them."""
    array = np.asarray(actions)
    if (
        isinstance(space, spaces.Box)
        and array.size == len(array) * space.shape[0]
        and array.dtype.kind in "fiu"
        and not np.isnan(array).any()
    ):
        return np.asarray(array.reshape(len(array), -1).astype(float).clip(space.low, space.high))
    whole = array.ndim == 1 and array.dtype.kind in "iub"
    if (
        isinstance(space, spaces.Discrete)
        and whole
        and 0 <= array.min() - space.start <= array.max() - space.start < space.n
    ):
        return array.astype(np.int64, copy=False)
    raise InputError(f"Each action must be in {space}, not {array.tolist()[:5]}.")
