"""The labels of states that are the points of a grid, which are worked out rather than held."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, overload

import numpy as np


@dataclass(frozen=True, eq=False)
class Coordinates(Sequence[Hashable]):
    """Each tuple of whole numbers within `shape`, in C order: the last runs fastest. It equals the tuple of them."""

    shape: tuple[int, ...]

    def place(self, label: object) -> int | None:
        """The number of the state with these coordinates, if there is one."""
        if isinstance(label, np.ndarray):
            label = label.tolist()
        if not isinstance(label, tuple | list) or len(label) != len(self.shape):
            return None
        number = 0
        for coordinate, size in zip(label, self.shape, strict=True):
            if not (isinstance(coordinate, Real) and 0 <= float(coordinate) < size and float(coordinate).is_integer()):
                return None
            number = number * size + int(float(coordinate))
        return number

    def __len__(self) -> int:
        return math.prod(self.shape)

    @overload
    def __getitem__(self, place: int) -> Hashable: ...

    @overload
    def __getitem__(self, place: slice) -> Sequence[Hashable]: ...

    def __getitem__(self, place: Any) -> Any:
        numbers = range(len(self))[place]
        if isinstance(numbers, range):
            return tuple(self[number] for number in numbers)
        return tuple(map(int, np.unravel_index(numbers, self.shape)))

    def __iter__(self) -> Iterator[Hashable]:
        return itertools.product(*map(range, self.shape))

    def __contains__(self, label: object) -> bool:
        return self.place(label) is not None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Coordinates):
            return self.shape == other.shape
        return isinstance(other, tuple) and len(other) == len(self) and tuple(self) == other

    def __hash__(self) -> int:
        return hash(tuple(self))


def labels_of(shape: tuple[int, ...]) -> Sequence[Hashable]:
    """Tuples or, where there is one axis, plain numbers."""
    if len(shape) == 1:
        return range(shape[0])
    return Coordinates(shape)


def by_state(given: Any, labels: Sequence[Hashable]) -> Any:
    """An array in the shape of the grid that has these labels, as an (S,) one. Anything else is left as it is."""
    if isinstance(given, np.ndarray) and isinstance(labels, Coordinates) and given.shape == labels.shape:
        return given.ravel()
    return given
