"""Numbering observations, for agents that keep a table.

An observation made of whole numbers is read as the digits of one number, each in a base of its own (a mixed radix).
Where that would give too many numbers, `MetStates` gives them only to the observations that occur.
"""

import hashlib
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from rltoolkit.core.arrays import Array, Ints, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.finite import digits as digits
from rltoolkit.envs.spaces.fitting import batch_size

# The number that `MetStates` gives to every observation that has none of its own.
UNMET = 0
# An observation is remembered by a digest of this many bytes. Two of a billion share one with probability 1e-21.
_DIGEST_BYTES = 16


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
        return batch_size(self.space, observation) is None

    def meet(self, observation: Observation) -> int:
        """`one`, for a learner: a numbering that grows gives a new observation a number."""
        return self.one(observation)

    def so_far(self) -> Self:
        """The numbering as it stands, which further meetings leave alone. Its `size` counts the numbers in use."""
        return self

    def one(self, observation: Observation) -> int:
        if self.lattice is not None:
            state = np.asarray(observation).ravel().tolist()
            _require_finite(sum(state))
            return int(self.lattice.index_of(state))
        if self._scalar and type(observation) is int:  # The commonest case, in a third of the time.
            first, count = self._digits[0]
            if first <= observation < first + count:
                return observation - first
        try:
            return self._number(observation)
        except (TypeError, ValueError, LookupError):
            raise self._stray(observation) from None

    def many(self, observations: Observation) -> Ints:
        """A batch: rows, or the tuple or dict of arrays that a vector environment gives."""
        if _is_by_part(observations):
            columns = finite.leaf_values(self.space, observations)
            observations = np.hstack([np.reshape(column, (len(column), -1)) for column in columns])
        elif finite.parts(self.space) and not self._flat:
            return np.array([self.one(observation) for observation in observations])
        array = np.asarray(observations)
        array = array.reshape(len(array), -1)
        if self.lattice is not None:
            _require_finite(array.sum())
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
        return finite.assembled(self.space, np.add(np.unravel_index(number, counts), firsts))

    def _stray(self, observation: Observation) -> InputError:
        return InputError(f"The observation {observation!r} is not in {self.space}.")

    def _number(self, observation: Observation) -> int:
        values = observation
        if self._scalar:
            values = (observation,)
        elif not self._flat:
            leaves = finite.leaf_values(self.space, observation)
            values = [value for leaf in leaves for value in np.ravel(leaf).tolist()]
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

    @cached_property
    def _flat(self) -> bool:
        """Whether an observation is already the sequence of its digits."""
        if isinstance(self.space, spaces.Tuple):
            return all(isinstance(part, spaces.Discrete) for part in self.space)
        return self.space.shape == (len(self._digits),) != (1,)


@dataclass(frozen=True, eq=False)
class MetStates(Indexer):
    """Observations of a large space, numbered from 1 in the order in which they were met. Any other is `UNMET`.

    Attributes:
        digests: (n, 16) bytes: those of the observations that it starts with.
        room: How many more it may `meet`.
    """

    digests: Array | None = None
    room: int = 0

    @classmethod
    def of_labels(cls, space: spaces.Space[Any], labels: Iterable[Hashable]) -> Self:
        """For the observations that have these as their `finite.label`."""
        return cls(space, digests=_stacked(map(_digest, labels)))

    @cached_property
    def size(self) -> int:
        return 1 + len(self._first_digests) + self.room

    def meet(self, observation: Observation) -> int:
        digest = self._digest_of(observation)
        numbers = self._numbers
        if digest not in numbers and len(numbers) + 1 < self.size:
            numbers[digest] = len(numbers) + 1
        return numbers.get(digest, UNMET)

    def so_far(self) -> Self:
        return type(self)(self.space, digests=_stacked(self._numbers))

    def one(self, observation: Observation) -> int:
        return self._numbers.get(self._digest_of(observation), UNMET)

    def many(self, observations: Observation) -> Ints:
        if _is_by_part(observations):
            observations = iterate(batch_space(self.space), observations)
        return np.array([self.one(observation) for observation in observations])

    def observation(self, number: int) -> Observation:
        raise InputError(f"The observations of {self.space} are too many to list.")

    def _digest_of(self, observation: Observation) -> bytes:
        try:
            return _digest(finite.label(self.space, observation))
        except (TypeError, ValueError, LookupError):
            raise self._stray(observation) from None

    @property
    def _first_digests(self) -> Array:
        return _stacked(()) if self.digests is None else self.digests

    @cached_property
    def _numbers(self) -> dict[bytes, int]:
        return {digest.tobytes(): number for number, digest in enumerate(self._first_digests, 1)}


def _require_finite(total: float) -> None:
    if not math.isfinite(total):
        raise InputError("An observation holds NaN or infinity.")


def _is_by_part(observations: Observation) -> bool:
    """Whether a batch holds an array for each part of the space, and not an item for each observation."""
    if isinstance(observations, tuple):
        return isinstance(observations[0], np.ndarray | dict) or _is_by_part(observations[0])
    return isinstance(observations, dict)


def _digest(label: Hashable) -> bytes:
    return hashlib.blake2b(repr(label).encode(), digest_size=_DIGEST_BYTES).digest()


def _stacked(digests: Iterable[bytes]) -> Array:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, _DIGEST_BYTES)
