"""What the solvers pass among themselves, before it is put in the model's own terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from rltoolkit.core.arrays import Array, Floats

# Names a state in an error message.
Describe: TypeAlias = Callable[[int], str]


@dataclass(frozen=True)
class Answer:
    """Values within `bound` of the optimum, and a policy (of row numbers) within twice that.

    Values found `by_elimination` are also each right to a share of their own size, however small that is.
    Those of a sweep that is not the last are the backup of the values that were `swept`.
    """

    values: Floats
    policy: Array
    bound: float | None
    converged: bool
    by_elimination: bool = False
    swept: Floats | None = None
