"""Converting between the ways in which models are laid out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import check_size, is_sparse


def is_per_action(rewards: Any) -> bool:
    """Whether `rewards` is a sequence of matrices."""
    return not is_sparse(rewards) and np.iterable(rewards) and np.ndim(next(iter(rewards), 0)) == 2


def interleave(name: str, matrices: Any) -> Any:
    """A matrices of shape (S, S) as one (S, A, S) array or, if any is sparse, one (S*A, S) matrix."""
    listed = np.iterable(matrices) and not is_sparse(matrices)
    parts = [part if is_sparse(part) else checks.floats(name, part) for part in matrices] if listed else []
    shapes = sorted({part.shape for part in parts})
    if len(shapes) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
        raise InputError(f"{name} must hold one (S, S) matrix for each action, but has shapes {shapes}.")
    if not any(map(is_sparse, parts)):
        return np.stack(parts, axis=1)
    from scipy import sparse

    order = np.arange(len(parts) * shapes[0][0]).reshape(len(parts), -1).T.ravel()
    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")[order]


def spread_pairs(states: Any, actions: Any, transitions: Any) -> tuple[Any, Callable[[str, Any], Floats]]:
    """The (S*A, S) matrix of some pairs' rows, and a function that spreads other columns to (S, A)."""
    from scipy import sparse

    matrix = transitions if is_sparse(transitions) else checks.floats("transitions", transitions)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"transitions must have a row for each pair and a column for each state, not {matrix.shape}.")
    matrix = sparse.csr_array(matrix)
    pairs, count = matrix.shape
    states, actions = _indices("states", states, pairs, count), _indices("actions", actions, pairs, 2**31)
    width = int(actions.max()) + 1
    check_size(count * width)
    rows = states * width + actions
    if not (np.diff(rows) > 0).all():
        order = np.argsort(rows)
        if len(repeats := order[1:][np.diff(rows[order]) == 0]):
            raise InputError(f"State {states[repeats[0]]}, action {actions[repeats[0]]} is listed twice.")
        matrix, ascending = matrix[order], rows[order]
    else:
        ascending = rows
    lengths = np.zeros(count * width + 1, matrix.indptr.dtype)
    lengths[ascending + 1] = np.diff(matrix.indptr)
    indptr = np.cumsum(lengths, dtype=lengths.dtype)

    def spread(name: str, column: Any) -> Floats:
        values, result = checks.floats(name, column), np.zeros(count * width)
        if values.shape != (pairs,):
            raise InputError(f"{name} must have one number for each of the {pairs} pairs, not shape {values.shape}.")
        result[rows] = values
        return result.reshape(count, width)

    return sparse.csr_array((matrix.data, matrix.indices, indptr), shape=(count * width, count)), spread


def _indices(name: str, given: Any, length: int, limit: int) -> Ints:
    array = np.asarray(given)
    if array.shape != (length,) or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= limit:
        raise InputError(
            f"{name} must be {length} whole numbers from 0 to {limit - 1}, one for each row of transitions."
        )
    return array.astype(np.int64)


def outcomes_of(rows: Rows, ending: Floats, rewards: Floats, by_entry: Floats | None) -> Outcomes:
    """Outcomes for a model made from arrays. A step that ends by chance stays where it is."""
    ended = np.flatnonzero(ending > 0)
    places = rows.indptr[ended + 1].astype(np.int64)
    paid = np.repeat(rewards, np.diff(rows.indptr)) if by_entry is None else by_entry
    return Outcomes(
        (rows.indptr + np.cumsum(np.append(False, ending > 0))).astype(INDEX),
        np.insert(rows.probabilities, places, ending[ended]),
        np.insert(rows.successors, places, rows.owners()[ended]),
        np.insert(paid, places, rewards[ended]),
        np.insert(np.zeros(len(paid), np.bool_), places, True),
    )


def with_rewards(outcomes: Outcomes, rewards: Floats) -> Outcomes:
    """The same outcomes, paying the (S, A) `rewards`."""
    return outcomes._replace(rewards=np.repeat(rewards.ravel(), np.diff(outcomes.indptr)))


def ended_at(outcomes: Outcomes, terminal: Bools, actions: int) -> Outcomes:
    """The same outcomes, ending the episode on entering a terminal state or acting in one."""
    if not terminal.any():
        return outcomes
    within = np.repeat(terminal, np.diff(outcomes.indptr[::actions]))
    return outcomes._replace(terminated=outcomes.terminated | terminal[outcomes.successors] | within)
