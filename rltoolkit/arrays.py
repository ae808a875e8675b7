"""Short names for the array types in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]


def read_only(array: Array) -> Array:
    """A view that cannot be written. The array itself stays writable: Numba compiles each kind apart."""
    view = array.view()
    view.flags.writeable = False
    return view
