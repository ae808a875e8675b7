"""Carrying an answer from one world's numbering to another's, by the labels of states and actions.

Labels are compared as text (see `key`), which is also how a saved agent keeps them. So the state 4 of a function
is the state "4" of a table in a file, and the observation 4 of an environment.
"""

import dataclasses
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError

Keys: TypeAlias = tuple[str, ...]
# "numbered": there are no names, only places or a space's own observations. "listed": somebody chose the order.
# "found": the order is that of a search, and means nothing.
Origin: TypeAlias = Literal["numbered", "listed", "found"]

ABSENT = -1
# How many labels an error shows.
_SHOWN = 3


def key(label: Hashable) -> str:
    """A label as text that is the same for equal labels, in any process."""
    if isinstance(label, str):
        return str.__str__(label)  # A subclass, such as an enum, may print something else.
    return _spelled(label)


def is_whole(text: str) -> bool:
    """Whether this is the key of a whole number."""
    return text.removeprefix("-").isdecimal()


def _spelled(label: object) -> str:
    if isinstance(label, str):
        return str.__repr__(label)
    if isinstance(label, tuple):
        return f"({', '.join(map(_spelled, label))})"
    if isinstance(label, int | Integral | np.bool_):
        return str(int(label))
    if isinstance(label, Real):
        return repr(float(label) + 0.0).removesuffix(".0")  # Adding 0 turns -0.0 into 0.0.
    if isinstance(label, frozenset):
        return f"{{{', '.join(sorted(map(_spelled, label)))}}}"
    if dataclasses.is_dataclass(label):
        parts = tuple(getattr(label, field.name) for field in dataclasses.fields(label) if field.compare)
        return type(label).__name__ + _spelled(parts)
    if type(label).__repr__ is object.__repr__:  # That would give its address, which no other process shares.
        return type(label).__name__
    return repr(label)


@dataclass(frozen=True, eq=False)
class Axis:
    """The labels of a world's states, or of its actions, in the order of their numbers.

    Attributes:
        search_order: For a model from a function, their numbers in the order in which they were found.
        may_be_places: Its numbers came with no word of their world, so in one that has as many they are its places.
        in_search_order: Those places are in the order of the search, as they are in a file in format 1.
    """

    keys: Keys | range
    origin: Origin
    search_order: Ints | None = None
    in_search_order: bool = False
    may_be_places: bool = False

    @cached_property
    def texts(self) -> Keys:
        if isinstance(self.keys, range):
            return tuple(map(str, self.keys))
        return self.keys

    @property
    def counts_from_zero(self) -> bool:
        return all(text == str(place) for place, text in enumerate(self.texts))

    @property
    def is_reordered(self) -> bool:
        """Whether `from_function` numbered them in another order than it found them in."""
        return self.search_order is not None and not np.array_equal(self.search_order, np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.keys)

    def __str__(self) -> str:
        shown = list(self.texts[:_SHOWN])
        if len(self) > _SHOWN:
            shown.append("...")
        return f"{len(self):,}: {', '.join(shown)}"


class Labels(NamedTuple):
    states: Axis
    actions: Axis


class Search(NamedTuple):
    """How `from_function` came by some labels: their numbers in the order found, and whether they were `listed`."""

    order: Ints
    listed: bool


def axis(labels: Sequence[Hashable], search: Search | None) -> Axis:
    """From a model's labels."""
    if search is None:
        if labels == range(len(labels)):
            return Axis(range(len(labels)), "numbered")
        return Axis(tuple(map(key, labels)), "listed")
    return Axis(tuple(map(key, labels)), "listed" if search.listed else "found", search.order)


@dataclass(frozen=True, eq=False)
class Match:
    """For each state and action of the `target` world, its number in the `source`, or ABSENT."""

    source: Labels
    target: Labels
    states: Ints
    actions: Ints

    @cached_property
    def absent(self) -> Bools:
        """(S,): the target's states of which the source knows nothing."""
        return np.asarray(self.states == ABSENT)

    def values(self, values: Floats, fill: float) -> Floats:
        """(S,) numbers, with `fill` in the absent states."""
        return np.where(self.absent, fill, values[self.states])

    def table(self, table: Array, fill: float) -> Array:
        """(S, A) numbers, with `fill` for the absent states and actions."""
        absent = self.absent[:, None] | (self.actions == ABSENT)
        return np.where(absent, fill, table[np.ix_(self.states, self.actions)])

    def policy(self, policy: Ints, idle: Bools) -> Ints:
        """(..., S) actions. In the absent states and the `idle` ones, where none is taken, it gives action 0."""
        chosen = policy[..., self.states]
        acting = np.broadcast_to(~(idle | self.absent), chosen.shape)
        self._require(chosen[acting])
        return np.where(acting, self._renumbered[chosen], 0)

    def action(self, number: int) -> int:
        """The target's number for one of the source's actions."""
        self._require(np.array([number]))
        return int(self._renumbered[number])

    def probabilities(self, probabilities: Floats, idle: Bools) -> Floats:
        """(S, A) probabilities of actions, on the same terms as `policy`."""
        acting = ~(idle | self.absent)
        self._require(np.flatnonzero(probabilities[self.states[acting]].any(axis=0)))
        return np.where(acting[:, None], self.table(probabilities, 0.0), np.arange(len(self.actions)) == 0)

    @cached_property
    def _renumbered(self) -> Ints:
        """For each of the source's actions, its number in the target."""
        numbers = np.full(len(self.source.actions), ABSENT)
        shared = np.flatnonzero(self.actions != ABSENT)
        numbers[self.actions[shared]] = shared
        return numbers

    def _require(self, chosen: Ints) -> None:
        lacking = chosen[self._renumbered[chosen] == ABSENT]
        if len(lacking):
            raise InputError(
                f"The answer takes action {self.source.actions.texts[lacking[0]]}, which is not among this world's "
                f"actions ({self.target.actions}). It was made for another world."
            )


def match(source: Labels, target: Labels) -> Match | None:
    """How to read an answer that was made for `source` in `target`, or None if both are numbered alike."""
    if all(map(_are_places, source, target)):
        states = _places_as_found(source.states, target.states)
        actions = _places_as_found(source.actions, target.actions)
    else:
        states = _places("states", source.states, target.states)
        actions = _places("actions", source.actions, target.actions)
    if states is None and actions is None:
        return None
    if states is None:
        states = np.arange(len(target.states))
    if actions is None:
        actions = np.arange(len(target.actions))
    return Match(source, target, states, actions)


def unchanged(source: Labels, target: Labels) -> Match:
    """The match that leaves everything in its place."""
    return Match(source, target, np.arange(len(target.states)), np.arange(len(target.actions)))


def _are_places(source: Axis, target: Axis) -> bool:
    """Whether the source's numbers are to be taken for the target's places, whatever its labels."""
    return source.may_be_places and len(source) == len(target) and source.counts_from_zero


def _places_as_found(source: Axis, target: Axis) -> Ints | None:
    """`_places` for a source whose numbers are places. They differ only if it counts in the order of the search."""
    if not (source.in_search_order and target.is_reordered):
        return None
    assert target.search_order is not None
    return np.argsort(target.search_order)


def _places(kind: str, source: Axis, target: Axis) -> Ints | None:
    """Where each of the target's labels is in the source, or None if each is in the same place."""
    if source.keys is target.keys or source.keys == target.keys:
        return None
    if source.origin == target.origin == "numbered":
        if len(source) != len(target):
            raise _mismatch(kind, source, target)
        return None
    numbers = {text: place for place, text in enumerate(source.texts)}
    places = np.array([numbers.get(text, ABSENT) for text in target.texts])
    shared = int(np.count_nonzero(places != ABSENT))
    if shared < len(target) and _pair_by_place(source, target, shared):
        return None
    distinct = len(numbers) == len(source)
    if not shared or not distinct or (target.origin == "numbered" and _has_other_numbers(source, target)):
        raise _mismatch(kind, source, target)
    if np.array_equal(places, np.arange(len(source))):
        return None
    return places


def _pair_by_place(source: Axis, target: Axis, shared: int) -> bool:
    """Whether one side only numbers the very things that the other names."""

    def nameless(side: Axis) -> bool:
        return side.counts_from_zero or (side.origin == "numbered" and not shared)

    if len(source) != len(target):
        return False
    if source.origin == "numbered":  # It may have been trained in the target, through a wrapper that hid the names.
        return nameless(source)
    # The order of a search is no guide, unless it found the numbers 0, 1, 2, ... and the other side has only names.
    sides = (source, target)
    if any(side.origin == "found" and (shared or not side.counts_from_zero) for side in sides):
        return False
    return any(map(nameless, sides))


def _has_other_numbers(source: Axis, target: Axis) -> bool:
    """Whether the source has whole numbers that the target lacks, which makes it another world."""
    return any(map(is_whole, set(source.texts) - set(target.texts)))


def _mismatch(kind: str, source: Axis, target: Axis) -> InputError:
    remedy = "It was made for another world."
    if len(source) == len(target):
        remedy = "If they are the same ones in the same order, give its array of actions or values instead."
    return InputError(f"The answer's {kind} ({source}) cannot be matched with this world's ({target}). {remedy}")
