"""Converting between the ways in which models are laid out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints, Sparse
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.outcomes import Outcomes
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import MAX_ENTRIES, Matrix, as_matrix, check_size, is_sparse


def is_per_action(rewards: object) -> bool:
    """Whether `rewards` is a sequence of matrices."""
    return not is_sparse(rewards) and np.iterable(rewards) and np.ndim(next(iter(rewards), 0)) == 2


def interleave(name: str, matrices: Iterable[Matrix] | Matrix) -> Matrix:
    """A matrices of shape (S, S) as one (S, A, S) array or, if any is sparse, one (S*A, S) matrix."""
    parts = []
    if np.iterable(matrices) and not is_sparse(matrices):
        parts = [as_matrix(name, part) for part in matrices]
    shapes = sorted({part.shape for part in parts})
    if len(shapes) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
        raise InputError(f"{name} must hold one (S, S) matrix for each action, but has shapes {shapes}.")
    if not any(map(is_sparse, parts)):
        return np.stack(parts, axis=1)
    from scipy import sparse

    by_action = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    by_state = np.arange(by_action.shape[0]).reshape(len(parts), -1).T.ravel()
    return by_action[by_state]


class Pairs(NamedTuple):
    """Where each of L listed pairs (s, a) is among a model's rows, and the model's (S, A)."""

    rows: Ints
    shape: tuple[int, int]

    def spread(self, name: str, column: ArrayLike) -> Floats:
        """(L,) numbers as an (S, A) table, with 0 for the pairs that are not listed."""
        values = checks.floats(name, column)
        if values.shape != self.rows.shape:
            raise InputError(
                f"{name} must have one number for each of the {len(self.rows)} pairs, not shape {values.shape}."
            )
        table = np.zeros(self.shape)
        table.ravel()[self.rows] = values
        return table

    def listed(self) -> Bools:
        """An (S, A) mask."""
        mask = np.zeros(self.shape, np.bool_)
        mask.ravel()[self.rows] = True
        return mask


def spread_pairs(states: ArrayLike, actions: ArrayLike, transitions: Matrix) -> tuple[Sparse, Pairs]:
    """The (S*A, S) matrix that holds the (L, S) `transitions` of some pairs, and has empty rows for the rest."""
    from scipy import sparse

    matrix = as_matrix("transitions", transitions)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"transitions must have a row for each pair and a column for each state, not {matrix.shape}.")
    matrix = sparse.csr_array(matrix)
    n_pairs, n_states = matrix.shape
    states = _indices("states", states, n_pairs, n_states)
    actions = _indices("actions", actions, n_pairs, MAX_ENTRIES + 1)
    n_actions = int(actions.max()) + 1
    check_size(n_states * n_actions)

    rows = states * n_actions + actions
    ascending = rows
    if not (np.diff(rows) > 0).all():
        order = np.argsort(rows)
        ascending = rows[order]
        repeats = order[1:][np.diff(ascending) == 0]
        if len(repeats):
            raise InputError(f"State {states[repeats[0]]}, action {actions[repeats[0]]} is listed twice.")
        matrix = matrix[order]
    lengths = np.zeros(n_states * n_actions + 1, matrix.indptr.dtype)
    lengths[ascending + 1] = np.diff(matrix.indptr)
    indptr = np.cumsum(lengths, dtype=lengths.dtype)
    spread = sparse.csr_array((matrix.data, matrix.indices, indptr), shape=(n_states * n_actions, n_states))
    return spread, Pairs(rows, (n_states, n_actions))


def _indices(name: str, given: ArrayLike, length: int, limit: int) -> Ints:
    array = np.asarray(given)
    if array.shape != (length,) or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= limit:
        raise InputError(
            f"{name} must be {length} whole numbers from 0 to {limit - 1}, one for each row of transitions."
        )
    return array.astype(np.int64)


def outcomes_of(rows: Rows, ending: Floats, rewards: Floats, by_entry: Floats | None) -> Outcomes:
    """Outcomes for a model made from arrays. A row that may end gains an outcome that does, in the same state.

    `ending` and `rewards` are by row. `by_entry` are the rewards of the entries, where those differ within a row.
    """
    if by_entry is None:
        by_entry = np.repeat(rewards, np.diff(rows.indptr))
    may_end = ending > 0
    row_ends = rows.indptr[1:][may_end].astype(np.int64)
    added_before = np.cumsum(np.append(False, may_end))
    return Outcomes(
        indptr=(rows.indptr + added_before).astype(INDEX),
        probabilities=np.insert(rows.probabilities, row_ends, ending[may_end]),
        successors=np.insert(rows.successors, row_ends, rows.owners()[may_end]),
        rewards=np.insert(by_entry, row_ends, rewards[may_end]),
        terminated=np.insert(np.zeros(len(by_entry), np.bool_), row_ends, True),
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
