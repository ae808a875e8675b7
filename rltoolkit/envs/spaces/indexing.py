"""Numbering observations, for agents that keep a table.

An observation made of whole numbers is read as the digits of one number, each in a base of its own (a mixed radix).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Ints, Observation
from rltoolkit.core.errors import InputError


def digits(space: spaces.Space[Any]) -> list[tuple[int, int]] | None:
    """(first value, count) for each whole number in an observation, or None if it holds anything else."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        return [(int(part.start), int(part.n)) for part in space]
    if space.shape is None or len(space.shape) != 1:
        return None
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.tolist(), space.nvec.tolist(), strict=True))
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * space.shape[0]
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.integer) and space.is_bounded():
        return [(low, high - low + 1) for low, high in zip(space.low.tolist(), space.high.tolist(), strict=True)]
    return None


@dataclass(frozen=True, eq=False)
class Indexer:
    """Observations of a finite space as 0 to `size - 1`; or of a Box, as the cells of a `lattice`."""

    space: spaces.Space[Any]
    lattice: Any = None

    @property
    def size(self) -> int:
        if self.lattice is not None:
            return int(self.lattice.size)
        return math.prod(count for _, count in self._digits)

    def is_single(self, observation: Observation) -> bool:
        if self._scalar:
            return isinstance(observation, int | np.integer) or np.ndim(observation) == 0
        return np.ndim(observation) == len(self.space.shape or (0,))

    def one(self, observation: Observation) -> int:
        if self.lattice is not None:
            return int(self.many(np.asarray(observation)[None])[0])
        if self._scalar and type(observation) is int:  # The commonest case, in a third of the time.
            first, count = self._digits[0]
            if first <= observation < first + count:
                return observation - first
        try:
            return self._number(observation)
        except (TypeError, ValueError):
            raise InputError(f"The observation {observation!r} is not in {self.space}.") from None

    def many(self, observations: Observation) -> Ints:
        """A batch: rows or, for a Tuple space, also the tuple of arrays that a vector environment gives."""
        if isinstance(observations, tuple) and isinstance(observations[0], np.ndarray):
            observations = np.stack(observations, axis=1)
        array = np.asarray(observations)
        array = array.reshape(len(array), -1)
        if self.lattice is not None:
            if not math.isfinite(array.sum()):
                raise InputError("An observation holds NaN or infinity.")
            return np.asarray(self.lattice.index(array))
        firsts, counts = zip(*self._digits, strict=True)
        try:
            if array.dtype.kind == "f" and (array != np.floor(array)).any():
                raise ValueError
            return np.asarray(np.ravel_multi_index((array.astype(np.int64) - firsts).T, counts))
        except ValueError:
            raise InputError(f"Some of the observations are not in {self.space}.") from None

    def observation(self, number: int) -> Observation:
        """The observation with this number."""
        firsts, counts = zip(*self._digits, strict=True)
        values = np.add(np.unravel_index(number, counts), firsts)
        if self._scalar:
            return int(values[0])
        if isinstance(self.space, spaces.Tuple):
            return tuple(values.tolist())
        return values

    def _number(self, observation: Observation) -> int:
        values = (observation,) if self._scalar else observation
        number = 0
        for value, (first, count) in zip(values, self._digits, strict=True):
            digit = int(value) - first
            if not 0 <= digit < count or digit + first != value:
                raise ValueError
            number = number * count + digit
        return number

    @cached_property
    def _digits(self) -> list[tuple[int, int]]:
        found = digits(self.space)
        if found is None:
            raise InputError(f"Observations of {self.space} cannot be numbered.")
        return found

    @cached_property
    def _scalar(self) -> bool:
        return isinstance(self.space, spaces.Discrete)
