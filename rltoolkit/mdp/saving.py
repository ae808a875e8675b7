"""A model as plain data for a file, and back.

Kernels do not check their indices, so what a file holds is checked as strictly as what a constructor is given.
"""

import contextlib
from collections import UserList
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import outcomes, pairs, titles, validation
from rltoolkit.mdp.building import Listing
from rltoolkit.mdp.coordinates import Coordinates
from rltoolkit.mdp.labels import Axis, Search
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.outcomes import Outcomes, Source
from rltoolkit.mdp.pairs import Pairs
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.titles import Titles
from rltoolkit.mdp.validation import Entries

# The types of label that a file holds as they are. A subclass, such as an IntEnum, is stored as the equal one of these.
_PLAIN: tuple[type[Any], ...] = (bool, int, float, bytes)


class StoredModel(NamedTuple):
    """An `MDP`'s `Pairs` and `Rows`, with rewards as they were given: costs, if it minimises.

    Attributes:
        outcomes: The five arrays of its `Outcomes`, where the rows do not tell them.
        state_search, action_search: The two fields of a `Search`, for a model from a function.
    """

    first: Array
    actions: Array | None
    indptr: Array
    successors: Array
    probabilities: Floats
    rewards: Floats
    ending: Floats
    outcomes: tuple[Array, ...] | None
    discount: float
    minimize: bool
    terminal: Bools
    start: Floats | None
    state_labels: Sequence[Hashable]
    action_labels: Sequence[Hashable]
    state_search: tuple[Any, ...] | None
    action_search: tuple[Any, ...] | None
    observations: Axis | None
    titles: Titles | None = None


def stored(mdp: MDP) -> StoredModel:
    rows = mdp.rows
    rewards = mdp.sign * rows.rewards
    return StoredModel(
        first=rows.first,
        actions=mdp.pairs.actions,
        indptr=rows.indptr,
        successors=rows.successors,
        probabilities=rows.probabilities,
        rewards=rewards,
        ending=rows.ending,
        outcomes=None if mdp._source is None else tuple(mdp._source.made(rewards)),
        discount=mdp.discount,
        minimize=mdp.minimize,
        terminal=mdp._terminal,
        start=mdp._start,
        state_labels=_stored_labels(mdp.state_labels),
        action_labels=_stored_labels(mdp.action_labels),
        state_search=mdp._state_search and tuple(mdp._state_search),
        action_search=mdp._action_search and tuple(mdp._action_search),
        observations=mdp._observations,
        titles=mdp.titles,
    )


@contextlib.contextmanager
def file_blamed() -> Iterator[None]:
    """No argument of the caller's is at fault here. The reader of a file takes a plain ValueError for damage."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error).removesuffix(".")) from None


@file_blamed()
def restored(**stored_fields: Any) -> MDP:
    """The model whose `StoredModel` had these fields."""
    data = StoredModel(**stored_fields)
    terminal = checked_array("terminal states", data.terminal, np.bool_, len(data.state_labels))
    listed = _pairs(data)
    count = listed.n_rows
    indptr = _offsets("rows", data.indptr, count)
    successors = checked_array("next states", data.successors, INDEX, indptr[-1])
    probabilities = checked_array("probabilities", data.probabilities, np.float64, indptr[-1])
    rewards = checked_array("rewards", data.rewards, np.float64, count)
    ending = checked_array("chances of ending", data.ending, np.float64, count if len(data.ending) else 0)
    source = None if data.outcomes is None else Source(_outcomes(data.outcomes, listed, terminal))
    entries = Entries(indptr, successors, probabilities, listed.n_states, owned=True)
    model = MDP._from_listing(
        Listing(listed, entries, rewards, ending, source=source),
        data.discount,
        terminal=terminal,
        start=data.start,
        state_labels=data.state_labels,
        action_labels=data.action_labels,
        minimize=data.minimize,
    )
    if data.start is not None:  # It has passed the check, whose scaling may have changed its last digits.
        model._set(_start=checked_array("start", data.start, np.float64, listed.n_states))
    if not isinstance(data.observations, Axis | None):
        raise ValueError("its observations are not labels")
    model._set(
        _state_search=_search(data.state_search, model.n_states),
        _action_search=_search(data.action_search, model.n_actions),
        _observations=data.observations,
    )
    if data.titles is not None:
        model._set(titles=titles.checked(data.titles, model.n_states, model.n_actions))
    return model


def _stored_labels(labels: Sequence[Hashable]) -> Sequence[Hashable]:
    if isinstance(labels, range | Coordinates):
        return labels
    try:
        return tuple(map(_plain, labels))
    except TypeError:
        return UserList(labels)  # A file has no such item, so it holds them all in one pickle.


def _plain(label: object) -> Hashable:
    """An equal label that is made of Python's own types, or a TypeError."""
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if label is None:
        return None
    if isinstance(label, str):
        return str.__str__(label)  # A subclass, such as an enum, may print something else.
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    if isinstance(label, frozenset):
        return frozenset(map(_plain, label))
    for kind in _PLAIN:
        if isinstance(label, kind):
            plain: Hashable = kind(label)
            return plain
    raise TypeError(type(label))


def _pairs(data: StoredModel) -> Pairs:
    n_states = len(data.state_labels)
    n_actions = len(data.action_labels)
    if not n_states or not n_actions:
        raise ValueError("it has no states or no actions")
    first = _offsets("states", data.first, n_states)
    counts = np.diff(first)
    if data.actions is None:
        if (counts != n_actions).any():
            raise ValueError("its rows are not one for each state and action")
        return Pairs(first, None, n_actions)
    actions = checked_array("actions", data.actions, INDEX, first[-1])
    listed, order = pairs.listed(np.arange(n_states).repeat(counts), actions, n_states, n_actions)
    if order is not None or listed.n_actions > n_actions:
        raise ValueError("its actions are out of order, or out of range")
    return listed


def _outcomes(arrays: tuple[Array, ...], listed: Pairs, terminal: Bools) -> Outcomes:
    given = Outcomes(*arrays)
    indptr = _offsets("outcomes", given.indptr, listed.n_rows)
    result = Outcomes(
        indptr,
        checked_array("outcomes' probabilities", given.probabilities, np.float64, indptr[-1]),
        checked_array("outcomes' next states", given.successors, INDEX, indptr[-1]),
        checked_array("outcomes' rewards", given.rewards, np.float64, indptr[-1]),
        checked_array("outcomes' ends", given.terminated, np.bool_, indptr[-1]),
    )
    entries, rewards, ending = outcomes.summarise(result, listed.n_states)
    validation.normalised(entries, ending, listed.repeated(terminal), lambda row: f"The outcomes of row {row}")
    if not np.isfinite(rewards).all():
        raise ValueError("an outcome's reward is not finite")
    return result


def _search(given: tuple[Any, ...] | None, count: int) -> Search | None:
    if given is None:
        return None
    order, is_listed = given
    if not np.array_equal(np.sort(checked_array("order of search", order, np.int64, count)), np.arange(count)):
        raise ValueError("its order of search misses a label")
    return Search(order, bool(is_listed))


def _offsets(name: str, given: object, count: int) -> Array:
    """Where each of `count` groups begins, and where the last ends."""
    offsets = checked_array(name, given, INDEX, count + 1)
    if offsets[0] != 0 or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"its {name} are out of order")
    validation.check_size(int(offsets[-1]))
    return offsets


def checked_array(name: str, given: object, kind: type[np.generic], length: int) -> Array:
    """As it is, but for the order of its bytes, which is that of the machine that wrote it."""
    if not isinstance(given, np.ndarray) or given.shape != (length,) or not np.can_cast(given.dtype, kind, "equiv"):
        raise ValueError(f"its {name} are not {length} values of type {kind.__name__}")
    return given.astype(kind, copy=False)
