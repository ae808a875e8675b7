"""Short names for the array types in signatures, and the few helpers that every layer uses."""

from collections import deque
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# Any of SciPy's sparse arrays and matrices, for which it has no types.
Sparse: TypeAlias = Any
# What these are depends on an environment's spaces, and an agent's memory on the agent.
Observation: TypeAlias = Any
Action: TypeAlias = Any
Memory: TypeAlias = Any

# A bound past this size is no bound: environments write the largest float32 as often as infinity.
UNBOUNDED = 1e30


def read_only(array: Array) -> Array:
    """A view that cannot be written. The array itself stays writable: Numba compiles each kind apart."""
    view = array.view()
    view.flags.writeable = False
    return view


def last(items: Iterable[Item]) -> Item:
    """Run through `items`, keeping only the final one."""
    return deque(items, maxlen=1)[0]


def places(counts: Ints) -> Ints:
    """Each item's place from 0 in its group, for groups of these sizes laid end to end."""
    return np.asarray(np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts))
