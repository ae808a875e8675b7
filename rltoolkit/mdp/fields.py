"""Reading each of a model's arguments, other than its transitions."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp.rows import Rows
from rltoolkit.mdp.validation import SUM_TOLERANCE, is_sparse

StateIndex = Callable[[Hashable], int]


def labels(name: str, given: Iterable[Hashable] | None, count: int) -> Sequence[Hashable]:
    if given is None:
        return range(count)
    result = given if isinstance(given, range) else tuple(given.tolist() if isinstance(given, np.ndarray) else given)
    try:
        distinct = len(result if isinstance(result, range) else set(result))
    except TypeError as error:
        raise InputError(f"{name} must be hashable: {error}.") from None
    if len(result) != count or distinct != count:
        raise InputError(f"{name} must hold {count} different names, not {len(result)} with {distinct} different.")
    return result


def numbered(names: Sequence[Hashable]) -> dict[Hashable, int]:
    return {name: number for number, name in enumerate(names)}


def index(kind: str, label: Hashable, names: Sequence[Hashable], numbers: Callable[[], dict[Hashable, int]]) -> int:
    """The place of a label. A whole number that is nobody's label is taken as a place itself."""
    if isinstance(names, range):
        if isinstance(label, Integral) and int(label) in names:
            return names.index(int(label))
        raise InputError(f"There is no {kind} {label!r}: they run from {names[0]} to {names[-1]}.")
    if isinstance(label, Hashable) and label in numbers():
        return numbers()[label]
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    raise unknown(kind, label, map(str, names[:1000]))


def terminal(given: Any, states: int, place: StateIndex) -> Bools:
    result = np.zeros(states, np.bool_)
    if given is None:
        return result
    listed = given if isinstance(given, np.ndarray | list | tuple | set | range) else [given]
    if len(listed) and isinstance(next(iter(listed)), bool | np.bool_):
        return _shaped("terminal, as a mask,", np.array(given, np.bool_), (states,))
    result[[place(state) for state in listed]] = True
    return result


def available(given: Any, final: Bools, actions: int, describe: Callable[[int], str]) -> Bools:
    if given is None:
        return np.ones((len(final), actions), np.bool_)
    result = np.array(given) if getattr(given, "dtype", None) == np.bool_ else checks.floats("available", given) != 0
    _shaped("available", result, (len(final), actions))
    if not result.all():
        stuck = ~result.any(axis=1)
        if (stuck & ~final).any():
            state = describe(int((stuck & ~final).argmax()))
            raise InputError(f"No action is available in {state}. Give it one, or list it in `terminal`.")
        result[stuck, 0] = True
    return np.ascontiguousarray(result)


def ending(given: Any, states: int, actions: int, copy: bool) -> Floats:
    """The chances by row, or an empty array where none were given."""
    if given is None:
        return np.empty(0)
    table = _shaped("ending", checks.floats("ending", given), (states, actions))
    return table.flatten() if copy else table.ravel()


def start(given: Any, states: int, place: StateIndex) -> Floats | None:
    if given is None:
        return None
    if isinstance(given, np.ndarray | list) and np.ndim(given):
        probabilities = _shaped("start, as chances,", checks.floats("start", given), (states,))
    else:
        probabilities = np.zeros(states)
        for state, probability in (given if isinstance(given, Mapping) else {given: 1.0}).items():
            probabilities[place(state)] = checks.number("A start's chance", probability)
    if not (probabilities.min() >= 0 and abs(probabilities.sum() - 1) <= SUM_TOLERANCE):
        raise InputError(
            f"start must be chances that sum to 1, not {probabilities.sum():g} (the least is {probabilities.min():g})."
        )
    return np.asarray(probabilities / probabilities.sum())


def rewards(given: Any, rows: Rows, shape: tuple[int, ...]) -> tuple[Floats, Floats | None]:
    """The (S, A) expected rewards, and the reward of each entry where it depends on the next state."""
    states, actions = shape
    table: Any = given if is_sparse(given) else checks.floats("rewards", given)
    if table.shape == (states,):
        return np.broadcast_to(table[:, None], shape), None
    if table.shape == shape:
        return table.toarray() if is_sparse(table) else table, None
    if table.shape not in ((states, actions, states), (states * actions, states)):
        raise InputError(f"rewards must have shape ({states},), {shape} or that of transitions, not {table.shape}.")
    table = table.reshape(states * actions, states)
    entry_rows = np.repeat(np.arange(states * actions), np.diff(rows.indptr))
    picked = (table.tocsr() if is_sparse(table) else table)[entry_rows, rows.successors] if len(entry_rows) else ()
    by_entry = np.where(rows.probabilities > 0, np.asarray(picked, float).ravel(), 0.0)
    expected = np.bincount(entry_rows, rows.probabilities * by_entry, states * actions)
    return expected.astype(float).reshape(shape), by_entry


def signed_rewards(expected: Floats, sign: float, allowed: Bools, final: Bools, place: Callable[[int], str]) -> Floats:
    """The rewards to maximise, by row, with -inf for the unavailable."""
    result = np.multiply(expected, sign, order="C")
    if not np.isfinite(result).all() and (wrong := allowed & ~np.isfinite(result)).any():
        value = expected[wrong][0]
        hint = " To forbid an action, use `available`." * int(np.isinf(value))
        raise InputError(f"{place(int(wrong.argmax()))}: the reward is {value}, and must be finite.{hint}")
    if final.any() and (wrong := allowed & final[:, None] & (result != 0)).any():
        raise InputError(
            f"{place(int(wrong.argmax()))}: a terminal state is worth 0, but its reward is {expected[wrong][0]:g}. "
            "To pay a reward and then stop, use `ending`."
        )
    if not allowed.all():
        result[~allowed] = -np.inf
    return np.asarray(result.ravel())


def _shaped(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    return array
