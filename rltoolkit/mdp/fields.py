"""Reading each of a model's arguments, other than its transitions."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Sparse
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp.coordinates import Coordinates
from rltoolkit.mdp.exploring import Label
from rltoolkit.mdp.pairs import Pairs
from rltoolkit.mdp.rows import Rows
from rltoolkit.mdp.validation import SUM_TOLERANCE, is_sparse

StateIndex: TypeAlias = Callable[[Label], int]
# One state, a list of them, or an (S,) mask.
States: TypeAlias = Hashable | Collection[Hashable] | Array
# One state, the probabilities of some, or (S,) probabilities.
Start: TypeAlias = Hashable | Mapping[Hashable, float] | list[float] | Array

# Keeps the search for a misspelt label quick.
_LABELS_SEARCHED = 1000


def labels(name: str, given: Iterable[Hashable] | None, count: int) -> Sequence[Hashable]:
    if given is None:
        return range(count)
    if isinstance(given, range | Coordinates) and len(given) == count:
        return given
    if isinstance(given, np.ndarray):
        given = given.tolist()
    result = tuple(given)
    try:
        distinct = len(set(result))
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
        return _index_in_range(kind, label, names)
    if isinstance(names, Coordinates):
        place = names.place(label)
    else:
        place = numbers().get(label) if isinstance(label, Hashable) else None
    if place is not None:
        return place
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    if isinstance(names, Coordinates):
        raise _outside(kind, label, names)
    raise unknown(kind, label, map(str, names[:_LABELS_SEARCHED]))


def _index_in_range(kind: str, label: Hashable, names: range) -> int:
    if isinstance(label, tuple) and len(label) == 1:  # The coordinates of a grid with one axis.
        (label,) = label
    if isinstance(label, Integral) and int(label) in names:
        return names.index(int(label))
    raise _outside(kind, label, names)


def _outside(kind: str, label: object, names: Sequence[Hashable]) -> InputError:
    return InputError(f"There is no {kind} {label!r}: they run from {names[0]} to {names[-1]}.")


def terminal(given: States | None, names: Sequence[Hashable], state_index: StateIndex) -> Bools:
    """An (S,) mask."""
    states = len(names)
    mask = np.zeros(states, np.bool_)
    if given is None:
        return mask
    is_point = isinstance(names, Coordinates) and isinstance(given, tuple) and isinstance(next(iter(given), None), Real)
    if is_point or not isinstance(given, np.ndarray | list | tuple | set | range):
        mask[state_index(given)] = True
    elif isinstance(next(iter(given), None), bool | np.bool_):
        mask = _shaped("terminal, as a mask,", np.array(given, np.bool_), (states,))
    else:
        mask[[state_index(state) for state in given]] = True
    return mask


def available(given: ArrayLike | None, pairs: Pairs) -> Bools | None:
    """An (S, A) mask, by row."""
    if given is None:
        return None
    if not (isinstance(given, np.ndarray) and given.dtype == np.bool_):
        given = checks.floats("available", given) != 0
    return pairs.by_row(_shaped("available", np.asarray(given), pairs.shape))


def ending(given: ArrayLike | None, pairs: Pairs, copy: bool) -> Floats:
    """(S, A) probabilities by row, or an empty array where none were given."""
    if given is None:
        return np.empty(0)
    table = _shaped("ending", checks.floats("ending", given), pairs.shape)
    if copy:
        return table.flatten()
    return table.ravel()


def start(given: Start | None, states: int, state_index: StateIndex) -> Floats | None:
    """(S,) probabilities, or None for the default."""
    if given is None:
        return None
    probabilities = np.zeros(states)
    if isinstance(given, np.ndarray | list) and np.ndim(given):
        probabilities = _shaped("start, as chances,", checks.floats("start", given), (states,))
    elif isinstance(given, Mapping):
        for state, probability in given.items():
            probabilities[state_index(state)] = checks.number("A start's chance", probability)
    else:
        probabilities[state_index(given)] = 1.0
    total = probabilities.sum()
    least = probabilities.min()
    if not (least >= 0 and abs(total - 1) <= SUM_TOLERANCE):
        raise InputError(f"start must be chances that sum to 1, not {total:g} (the least is {least:g}).")
    return np.asarray(probabilities / total)


def rewards_by_row(table: Sparse, pairs: Pairs) -> Floats | None:
    """From (S,) or (S, A) rewards. None if they are shaped like the transitions."""
    states, actions = shape = pairs.shape
    if table.shape == shape:
        if is_sparse(table):
            return _picked(table, *pairs.indices())
        return pairs.by_row(table)
    if table.shape == (states,):
        return pairs.repeated(table.toarray() if is_sparse(table) else table)
    if table.shape not in ((states, actions, states), (states * actions, states)):
        raise InputError(f"rewards must have shape ({states},), {shape} or that of transitions, not {table.shape}.")
    return None


def rewards_by_entry(table: Sparse, pairs: Pairs, rows: Rows) -> tuple[Floats, Floats]:
    """From rewards shaped like the transitions: the expected reward of each row, and the reward of each entry."""
    entry_rows = np.repeat(np.arange(pairs.n_rows), np.diff(rows.indptr))
    picked = _picked(table.reshape(-1, pairs.n_states), pairs.places()[entry_rows], rows.successors)
    by_entry = np.where(rows.probabilities > 0, picked, 0.0)
    expected = np.bincount(entry_rows, rows.probabilities * by_entry, pairs.n_rows)
    return expected.astype(float), by_entry


def _picked(table: Sparse, rows: Array, columns: Array) -> Floats:
    if not len(rows):  # SciPy would pick no entries as a matrix, not as an array.
        return np.empty(0)
    if is_sparse(table):
        table = table.tocsr()
    return checks.floats("rewards", table[rows, columns]).ravel()


def _shaped(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    return array
