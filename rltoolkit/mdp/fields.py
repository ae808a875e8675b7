"""Reading each of a model's arguments, other than its transitions."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.mdp.exploring import Label
from rltoolkit.mdp.rows import Rows
from rltoolkit.mdp.validation import SUM_TOLERANCE, Matrix, as_matrix, is_sparse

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
    if isinstance(given, range) and len(given) == count:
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
        if isinstance(label, Integral) and int(label) in names:
            return names.index(int(label))
        raise InputError(f"There is no {kind} {label!r}: they run from {names[0]} to {names[-1]}.")
    if isinstance(label, Hashable) and label in numbers():
        return numbers()[label]
    if isinstance(label, Integral) and 0 <= int(label) < len(names):
        return int(label)
    raise unknown(kind, label, map(str, names[:_LABELS_SEARCHED]))


def terminal(given: States | None, states: int, state_index: StateIndex) -> Bools:
    """An (S,) mask."""
    mask = np.zeros(states, np.bool_)
    if given is None:
        return mask
    if not isinstance(given, np.ndarray | list | tuple | set | range):
        mask[state_index(given)] = True
    elif isinstance(next(iter(given), None), bool | np.bool_):
        mask = _shaped("terminal, as a mask,", np.array(given, np.bool_), (states,))
    else:
        mask[[state_index(state) for state in given]] = True
    return mask


def available(given: ArrayLike | None, is_terminal: Bools, actions: int, describe: Callable[[int], str]) -> Bools:
    """An (S, A) mask. A terminal state with no action is given the first, so that a policy has one to name."""
    shape = (len(is_terminal), actions)
    if given is None:
        return np.ones(shape, np.bool_)
    if isinstance(given, np.ndarray) and given.dtype == np.bool_:
        mask = np.array(given, order="C")
    else:
        mask = np.ascontiguousarray(checks.floats("available", given) != 0)
    _shaped("available", mask, shape)
    if mask.all():
        return mask
    has_none = ~mask.any(axis=1)
    stuck = has_none & ~is_terminal
    if stuck.any():
        state = describe(int(stuck.argmax()))
        raise InputError(f"No action is available in {state}. Give it one, or list it in `terminal`.")
    mask[has_none, 0] = True
    return mask


def ending(given: ArrayLike | None, states: int, actions: int, copy: bool) -> Floats:
    """The probabilities by row, or an empty array where none were given."""
    if given is None:
        return np.empty(0)
    table = _shaped("ending", checks.floats("ending", given), (states, actions))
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


def rewards(given: Matrix, rows: Rows, shape: tuple[int, ...]) -> tuple[Floats, Floats | None]:
    """The (S, A) expected rewards, and the reward of each entry where it depends on the next state."""
    states, actions = shape
    table = as_matrix("rewards", given)
    if table.shape == (states,):
        return np.broadcast_to(table[:, None], shape), None
    if table.shape == shape:
        if is_sparse(table):
            table = table.toarray()
        return table, None
    if table.shape not in ((states, actions, states), (states * actions, states)):
        raise InputError(f"rewards must have shape ({states},), {shape} or that of transitions, not {table.shape}.")
    table = table.reshape(states * actions, states)
    if is_sparse(table):
        table = table.tocsr()
    entry_rows = np.repeat(np.arange(states * actions), np.diff(rows.indptr))
    by_entry = np.zeros(len(entry_rows))
    if len(entry_rows):  # SciPy would pick no entries as a matrix, not as an array.
        picked = np.asarray(table[entry_rows, rows.successors], float).ravel()
        by_entry = np.where(rows.probabilities > 0, picked, 0.0)
    expected = np.bincount(entry_rows, rows.probabilities * by_entry, states * actions)
    return expected.astype(float).reshape(shape), by_entry


def signed_rewards(
    expected: Floats, sign: float, is_available: Bools, is_terminal: Bools, describe_row: Callable[[int], str]
) -> Floats:
    """The rewards to maximise, by row, with -inf for the unavailable."""
    signed = np.multiply(expected, sign, order="C")
    # Each check begins with a quick test that spares most models the full one.
    if not np.isfinite(signed).all():
        _check_finite(expected, is_available, describe_row)
    if is_terminal.any():
        _check_unpaid(expected, is_available & is_terminal[:, None], describe_row)
    if not is_available.all():
        signed[~is_available] = -np.inf
    return np.asarray(signed.ravel())


def _check_finite(expected: Floats, is_available: Bools, describe_row: Callable[[int], str]) -> None:
    wrong = is_available & ~np.isfinite(expected)
    if not wrong.any():
        return
    reward = expected[wrong][0]
    message = f"{describe_row(int(wrong.argmax()))}: the reward is {reward}, and must be finite."
    if np.isinf(reward):
        message += " To forbid an action, use `available`."
    raise InputError(message)


def _check_unpaid(expected: Floats, in_terminal_state: Bools, describe_row: Callable[[int], str]) -> None:
    wrong = in_terminal_state & (expected != 0)
    if wrong.any():
        raise InputError(
            f"{describe_row(int(wrong.argmax()))}: a terminal state is worth 0, but its reward is "
            f"{expected[wrong][0]:g}. To pay a reward and then stop, use `ending`."
        )


def _shaped(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    return array
