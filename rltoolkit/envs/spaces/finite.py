"""Finite spaces, however they are nested: each member is a flat row of whole numbers, its digits."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array, Observation
from rltoolkit.simulation.simulator import action_grid

Space: TypeAlias = spaces.Space[Any]

# A table has a row for every member of a space up to this size. In a larger one, few of the members ever occur.
_MOST_LISTED = 100_000
# A Discrete space is seldom sparse, and its users index tables by its numbers.
_MOST_LISTED_DISCRETE = 50_000_000
# Combinations of several choices that can still be tried one by one.
_MOST_ACTIONS = 4096


def parts(space: Space) -> dict[Any, Space]:
    """The spaces directly within a Dict or a Tuple, by key or by place. Any other space has none."""
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return {}


def leaves(space: Space) -> list[Space]:
    """The innermost spaces, in order."""
    return [leaf for part in parts(space).values() for leaf in leaves(part)] or [space]


def leaf_values(space: Space, member: Observation) -> list[Any]:
    """What a member, or a vector environment's batch of them, holds for each of the `leaves`."""
    return [value for name, part in parts(space).items() for value in leaf_values(part, member[name])] or [member]


def is_text(space: Space) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


def digits(space: Space) -> list[tuple[int, int]] | None:
    """(first value, count) for each whole number in a member, or None if it holds anything else."""
    found: list[tuple[int, int]] = []
    for leaf in leaves(space):
        bounds = _bounds(leaf)
        if bounds is None:
            return None
        lows, highs = (np.ravel(bound).tolist() for bound in bounds)
        found += [(int(low), int(high - low + 1)) for low, high in zip(lows, highs, strict=True)]
    return found


def is_countable(space: Space) -> bool:
    """Whether it holds whole numbers, perhaps beside text, so that members can be numbered as they are met."""
    numeric = [leaf for leaf in leaves(space) if not is_text(leaf)]
    return bool(numeric) and all(_is_whole_box(leaf) or _bounds(leaf) is not None for leaf in numeric)


def is_bounded(space: Space) -> bool:
    """Whether all but its text is whole numbers with bounds."""
    return all(is_text(leaf) or _bounds(leaf) is not None for leaf in leaves(space))


def is_small(space: Space) -> bool:
    """Whether all its members can be listed."""
    if isinstance(space, spaces.Discrete):
        return bool(space.n <= _MOST_LISTED_DISCRETE)
    return _has_at_most(space, _MOST_LISTED)


def has_few_actions(space: Space) -> bool:
    """Whether it is a space of actions that can be tried one by one."""
    return isinstance(space, spaces.Discrete) or _has_at_most(space, _MOST_ACTIONS)


def label(space: Space, member: Observation) -> Hashable:
    """A member's digits, and any text, as a flat tuple; or a lone number as it is."""
    items: tuple[Hashable, ...] = tuple(itertools.chain.from_iterable(map(_plain, leaf_values(space, member))))
    if len(items) == 1 and not isinstance(space, spaces.Tuple):
        return items[0]
    return items


def labels(space: Space) -> Sequence[Hashable]:
    """The `label` of each member of a small space, in the order of their numbers."""
    ranges = [range(first, first + count) for first, count in digits(space) or ()]
    if len(ranges) == 1 and not isinstance(space, spaces.Tuple):
        return ranges[0]
    return list(itertools.product(*ranges))


def assembled(space: Space, row: Array) -> Any:
    """The member with these (d,) digits or, from (n, d), a batch as a vector environment takes it."""
    return _assembled(space, iter(np.moveaxis(row, -1, 0)))


def listed_actions(space: Space, levels: int | None = None) -> Array:
    """(A,) for a Discrete space, (A, d) digits for any other small finite one, or else `levels` on each axis."""
    if isinstance(space, spaces.Discrete) or not has_few_actions(space):
        return action_grid(space, levels)
    firsts, counts = zip(*digits(space) or (), strict=True)
    return np.asarray(np.indices(counts).reshape(len(counts), -1).T + np.array(firsts))


def as_action(space: Space, listed: Array) -> Any:
    """What `step` takes, for an item of `listed_actions`. An array of items gives a batch."""
    if isinstance(space, spaces.Discrete):
        return np.array(listed, space.dtype) if np.ndim(listed) else int(listed)
    return assembled(space, listed)


def all_actions(space: Space) -> list[Any]:
    """Those of a small finite space, as `step` takes them, in the order of their numbers."""
    return [as_action(space, listed) for listed in listed_actions(space)]


def _assembled(space: Space, columns: Iterator[Array]) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _assembled(part, columns) for name, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assembled(part, columns) for part in space.spaces)
    if isinstance(space, spaces.Discrete):
        return as_action(space, next(columns))
    shape = space.shape or ()
    flat = np.stack([next(columns) for _ in range(math.prod(shape))], axis=-1)
    return flat.reshape(flat.shape[:-1] + shape).astype(space.dtype)


def _bounds(leaf: Space) -> tuple[Any, Any] | None:
    """The lowest and highest whole numbers at each place, or None if it holds anything else."""
    if isinstance(leaf, spaces.Discrete):
        return leaf.start, leaf.start + (leaf.n - 1)
    if isinstance(leaf, spaces.MultiDiscrete):
        return leaf.start, leaf.start + (leaf.nvec - 1)
    if isinstance(leaf, spaces.MultiBinary):
        return np.zeros(leaf.shape, int), np.ones(leaf.shape, int)
    if isinstance(leaf, spaces.Box) and _is_whole_box(leaf) and leaf.is_bounded():
        return leaf.low, leaf.high
    return None


def _is_whole_box(leaf: Space) -> bool:
    return isinstance(leaf, spaces.Box) and np.dtype(leaf.dtype).kind in "iub"


def _has_at_most(space: Space, most: int) -> bool:
    """By logarithms, since the number of a picture's members has a hundred thousand digits."""
    logarithm = 0.0
    for leaf in leaves(space):
        bounds = _bounds(leaf)
        if bounds is None:
            return False
        low, high = bounds
        logarithm += np.log(np.subtract(high, low, dtype=float) + 1).sum()
    return logarithm < math.log(most + 0.5)


def _plain(value: Observation) -> list[Any]:
    """A leaf's value as Python's own integers, or its text."""
    if isinstance(value, str):
        return [str(value)]
    array = np.ravel(value)
    if array.dtype.kind not in "iub" and (array % 1 != 0).any():
        raise ValueError(f"{value!r} does not hold whole numbers.")
    return list(array.astype(np.int64).tolist())
