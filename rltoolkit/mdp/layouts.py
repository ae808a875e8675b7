"""Reading the layouts in which other packages give a model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, compress
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats, Ints, Item
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import pairs
from rltoolkit.mdp.building import Listing
from rltoolkit.mdp.outcomes import Outcome, Outcomes, pack
from rltoolkit.mdp.pairs import MAX_INDEX, Pairs
from rltoolkit.mdp.validation import Matrix, as_matrix, as_rows, is_sparse

Numbered: TypeAlias = Mapping[int, Item] | Sequence[Item]
# Gymnasium's `P[state][action] = [outcome, ...]`.
OutcomeTable: TypeAlias = Numbered[Numbered[Sequence[Outcome]]]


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


def read_pairs(
    states: ArrayLike, actions: ArrayLike, transitions: Matrix, rewards: ArrayLike, ending: ArrayLike | None
) -> Listing:
    """QuantEcon's layout: L pairs in any order, their (L, S) transitions, and (L,) rewards and chances of ending."""
    matrix = as_matrix("transitions", transitions)
    shape = matrix.shape
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"transitions must have a row for each pair and a column for each state, not {shape}.")
    count, n_states = shape
    rows = as_rows(matrix)
    states = _indices("states", states, count, n_states - 1)
    actions = _indices("actions", actions, count, MAX_INDEX)
    listed, order = pairs.listed(states, actions, n_states)
    rewards = _column("rewards", rewards, count, order)
    if ending is None:
        return Listing(listed, rows, rewards, np.empty(0), order)
    return Listing(listed, rows, rewards, _column("ending", ending, count, order).copy(), order)


def _indices(name: str, given: ArrayLike, count: int, most: int) -> Ints:
    array = np.asarray(given)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise pairs.not_indices(name, count, most)
    return array


def _column(name: str, given: ArrayLike, count: int, order: Ints | None) -> Floats:
    values = checks.floats(name, given)
    if values.shape != (count,):
        raise InputError(f"{name} must have one number for each of the {count} pairs, not shape {values.shape}.")
    if order is None:
        return values
    return values[order]


def read_table(table: OutcomeTable) -> tuple[Outcomes, Pairs, range, range]:
    """The outcomes in Gymnasium's table, the pairs that have any, and the numbers of its states and actions."""
    try:
        by_state = {state: dict(_items(choices)) for state, choices in _items(table)}
        states = range(int(min(by_state)), int(min(by_state)) + len(by_state))
        named_actions = set(chain.from_iterable(by_state.values()))
        actions = range(min(named_actions), max(named_actions) + 1)
        counts, row_actions, rows = _with_outcomes(by_state[state] for state in states)
        if states.start:
            rows = [_renumbered(row, states.start) for row in rows]
        action_numbers = np.array(row_actions, np.int64) - actions.start
    except (TypeError, ValueError, KeyError, OverflowError):
        raise InputError(
            "A table must hold table[state][action] = [(probability, next state, reward, terminated), ...], "
            "with states numbered consecutively. For named states, use MDP.from_function."
        ) from None
    listed, _ = pairs.listed(np.arange(len(states)).repeat(counts), action_numbers, len(states), len(actions))
    return pack(rows, len(states), partial(pairs.describe, states, actions, listed)), listed, states, actions


def _with_outcomes(
    states: Iterable[Mapping[int, Sequence[Outcome]]],
) -> tuple[list[int], list[int], list[Sequence[Outcome]]]:
    """How many actions have outcomes in each state, and those actions and their outcomes, in order."""
    counts = []
    actions: list[int] = []
    rows: list[Sequence[Outcome]] = []
    for choices in states:
        offered = sorted(compress(choices, map(len, choices.values())))
        counts.append(len(offered))
        actions += offered
        rows += map(choices.__getitem__, offered)
    return counts, actions, rows


def _renumbered(outcomes: Sequence[Outcome], first_state: int) -> Sequence[Outcome]:
    return [(probability, state - first_state, reward, ended) for probability, state, reward, ended in outcomes]


def _items(container: Numbered[Item]) -> Iterable[tuple[int, Item]]:
    if isinstance(container, Mapping):
        return container.items()
    return enumerate(container)
