"""Reading states by label: a set of them, or a dict or function to actions, probabilities or values."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import coordinates, frames, graph
from rltoolkit.mdp.labels import Axis, is_whole, key
from rltoolkit.mdp.model import MDP

ByLabel: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any]
# What was given for each state that is not terminal, by its number.
Cells: TypeAlias = dict[int, Any]


class _Numbers:
    """Finds the number of a label. Where no label is a whole number, a whole number stands for itself."""

    def __init__(self, labels: Sequence[Hashable], axis: Callable[[], Axis]) -> None:
        self._places = range(len(labels))
        self._axis = axis
        self._labels = labels

    def find(self, label: object) -> int | None:
        if isinstance(label, np.ndarray) and label.ndim == 0:
            label = label.item()
        if isinstance(label, tuple) and len(label) == 1 and isinstance(self._labels, range):
            label = label[0]  # A point of a grid with one axis
        if type(label) is int and isinstance(self._labels, range) and label in self._labels:
            return self._labels.index(label)
        try:
            return self._by_label[label]
        except TypeError:
            return None
        except KeyError:
            number = self._by_text.get(key(label))
        if number is None and isinstance(label, Integral) and self._has_only_names and int(label) in self._places:
            return int(label)
        return number

    @cached_property
    def _by_label(self) -> dict[object, int]:
        return {label: number for number, label in enumerate(self._labels)}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text: number for number, text in enumerate(self._axis().texts)}

    @cached_property
    def _has_only_names(self) -> bool:
        return not any(map(is_whole, self._by_text))


def is_by_label(given: object) -> TypeGuard[ByLabel]:
    return isinstance(given, Mapping) or (callable(given) and not hasattr(given, "predict"))


def cells_of(mdp: MDP, given: ByLabel, name: str) -> Cells:
    """What a dict holds, or a function returns, for each state that is not terminal. `name` is for errors."""
    acting = np.flatnonzero(~mdp.terminal).tolist()
    if not isinstance(given, Mapping):
        return {state: _called(mdp, given, state, name) for state in acting}
    states = _Numbers(mdp.state_labels, lambda: mdp.labels.states)
    found: Cells = {}
    for label, cell in given.items():
        state = _state(mdp, states, label, name)
        if state in found:
            raise InputError(f"{name} lists {mdp.describe(state)} twice.")
        found[state] = cell
    default = getattr(given, "default_factory", None)
    for state in acting:
        if state in found:
            continue
        if default is None:
            raise InputError(f"{name} has nothing for {mdp.describe(state)}. Only terminal states may be left out.")
        found[state] = default()
    return {state: found[state] for state in acting}


def state_mask(mdp: MDP, given: object) -> Bools:
    """(S,), from one label, a collection of them, or a mask. A tuple that is a label is that one state."""
    states = _Numbers(mdp.state_labels, lambda: mdp.labels.states)
    if frames.is_frame(given) and np.asarray(given).dtype == np.bool_:
        return frames.aligned("states", given, mdp.labels)
    labels: list[Any] = [given]
    if isinstance(given, np.ndarray) and given.dtype == np.bool_:
        return _checked_mask(mdp, coordinates.by_state(given, mdp.state_labels))
    if isinstance(given, np.ndarray) and given.ndim > 0:
        labels = [tuple(label) for label in given.tolist()] if given.ndim == 2 else given.tolist()
    elif isinstance(given, Iterable) and np.iterable(given) and not isinstance(given, str):
        is_label = isinstance(given, Hashable) and states.find(given) is not None
        # Where labels are tuples, an unknown one is a mistake, and not a list of states' numbers.
        if not is_label and not (isinstance(given, tuple) and _is_like_a_label(mdp, given)):
            labels = list(given)
    if len(labels) > 1 and all(isinstance(label, bool | np.bool_) for label in labels):
        return _checked_mask(mdp, np.array(labels))
    return graph.mask(np.array([_state(mdp, states, label, "states") for label in labels], np.int64), mdp.n_states)


def names_actions(mdp: MDP, cells: Cells) -> bool:
    """Whether cells that each hold one thing are actions, and not values."""
    if not all(isinstance(cell, Real) for cell in cells.values()):
        return True
    actions = _action_numbers(mdp)
    if any(actions.find(cell) is None for cell in cells.values()):
        return False
    # Floats that equal the actions' own numbers are as likely to be values, and are told apart as an array's are.
    return all(isinstance(cell, Integral) for cell in cells.values()) or not mdp.labels.actions.counts_from_zero


def is_table(mdp: MDP, cells: Cells) -> bool:
    """Whether some state has a number for each action."""
    actions = _action_numbers(mdp)
    return any(_is_row(cell) and actions.find(cell) is None for cell in cells.values())


def policy(mdp: MDP, cells: Cells, name: str) -> Array:
    """(S,) actions or, if any state has probabilities, (S, A) of those."""
    if is_table(mdp, cells):
        return table(mdp, cells, name, absent=0.0)
    actions = _action_numbers(mdp)
    result: Ints = np.zeros(mdp.n_states, np.int64)
    result[list(cells)] = [_action(mdp, actions, cell, state, name) for state, cell in cells.items()]
    return result


def values(mdp: MDP, cells: Cells, name: str) -> Floats:
    """(S,) numbers, with 0 in the terminal states."""
    result = np.zeros(mdp.n_states)
    for state, cell in cells.items():
        if not isinstance(cell, Real):
            raise InputError(f"{name} has {cell!r} for {mdp.describe(state)}, which is not a number.")
        result[state] = cell
    return result


def table(mdp: MDP, cells: Cells, name: str, absent: float) -> Floats:
    """(S, A) numbers, with `absent` for the actions that a state does not list. A lone action is sure to be taken."""
    actions = _action_numbers(mdp)
    result = np.full((mdp.n_states, mdp.n_actions), absent)
    for state, cell in cells.items():
        if not _is_row(cell) or actions.find(cell) is not None:
            result[state, _action(mdp, actions, cell, state, name)] = 1.0
            continue
        listed = list(range(mdp.n_actions))
        numbers = cell
        if isinstance(cell, Mapping) or frames.is_frame(cell):
            listed = [_action(mdp, actions, label, state, name) for label in dict(cell)]
            numbers = list(dict(cell).values())
        row = checks.floats(f"What {name.lower()} has for {mdp.describe(state)}", numbers)
        if row.shape != (len(listed),):
            raise InputError(
                f"{name} has {cell!r} for {mdp.describe(state)}, which is neither one of this model's actions "
                f"({mdp.labels.actions}) nor a number for each."
            )
        result[state, listed] = row
    return result


def _checked_mask(mdp: MDP, mask: Bools) -> Bools:
    if mask.shape != (mdp.n_states,):
        raise InputError(f"A mask of states must have shape ({mdp.n_states},), not {mask.shape}.")
    return mask


def _is_like_a_label(mdp: MDP, given: tuple[object, ...]) -> bool:
    has_tuples = any(isinstance(label, tuple) for label in mdp.state_labels)
    return has_tuples and not any(isinstance(item, tuple) for item in given)


def _state(mdp: MDP, states: _Numbers, label: object, name: str) -> int:
    number = states.find(label)
    if number is None:
        raise InputError(f"{name} has {label!r}, which is not among this model's states ({mdp.labels.states}).")
    return number


def _is_row(cell: object) -> bool:
    return isinstance(cell, Mapping | list | tuple) or getattr(cell, "ndim", 0) > 0


def _action_numbers(mdp: MDP) -> _Numbers:
    return _Numbers(mdp.action_labels, lambda: mdp.labels.actions)


def _action(mdp: MDP, actions: _Numbers, label: object, state: int, name: str) -> int:
    number = actions.find(label)
    if number is None:
        raise InputError(
            f"{name} takes {label!r} in {mdp.describe(state)}, "
            f"which is not among this model's actions ({mdp.labels.actions})."
        )
    return number


def _called(mdp: MDP, function: Callable[[Any], Any], state: int, name: str) -> object:
    try:
        return function(mdp.state_labels[state])
    except Exception as error:
        error.add_note(f"{name} raised this when it was asked about {mdp.describe(state)}.")
        raise
