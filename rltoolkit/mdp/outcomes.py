"""What can happen at each step, kept apart for sampling: (probability, next state, reward, terminated)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.rows import INDEX

Outcome = tuple[float, Any, float, bool]


class Outcomes(NamedTuple):
    """Row `s * A + a` has outcomes `indptr[row]:indptr[row + 1]`, unmerged."""

    indptr: Array
    probabilities: Floats
    successors: Array
    rewards: Floats
    terminated: Bools

    def of(self, row: int) -> list[Outcome]:
        part = slice(self.indptr[row], self.indptr[row + 1])
        columns = self.probabilities, self.successors, self.rewards, self.terminated
        return list(zip(*(column[part].tolist() for column in columns), strict=True))


def pack(rows: Sequence[Sequence[Outcome]], states: int, place: Callable[[int], str]) -> Outcomes:
    """Lists of outcomes as arrays. `place(row)` describes a row in an error."""
    indptr = np.cumsum([0, *map(len, rows)]).astype(INDEX)
    try:
        flat = np.array([outcome for row in rows for outcome in row], float).reshape(indptr[-1], 4)
    except (TypeError, ValueError):
        row = next(index for index, row in enumerate(rows) if not _is_numeric(row))
        raise InputError(
            f"{place(row)}: each outcome must be (probability, next state, reward, terminated), not {rows[row]!r}."
        ) from None
    successors = flat[:, 1]
    wrong = ~((successors >= 0) & (successors < states) & (successors == np.floor(successors)))
    if wrong.any():
        row = int(np.searchsorted(indptr, wrong.argmax(), "right")) - 1
        raise InputError(f"{place(row)}: there is no next state {successors[wrong][0]:g} among {states} states.")
    return Outcomes(indptr, flat[:, 0].copy(), successors.astype(INDEX), flat[:, 2].copy(), flat[:, 3] != 0)


def _is_numeric(row: Sequence[Outcome]) -> bool:
    try:
        return np.array(row, float).size == 4 * len(row)
    except (TypeError, ValueError):
        return False


def read_table(table: Any) -> tuple[Outcomes, int, list[int], list[int]]:
    """Gymnasium's `P[s][a]` lists. Returns the outcomes, A, and the numbers of the states and actions."""
    try:
        by_state = {state: dict(_items(choices)) for state, choices in _items(table)}
        states = sorted(by_state)
        actions = sorted({action for choices in by_state.values() for action in choices})
        first = int(states[0])
        if states != list(range(first, first + len(states))):
            raise TypeError
        actions = list(range(actions[0], actions[-1] + 1))
        rows = [by_state[state].get(action, ()) for state in states for action in actions]
        if first:
            rows = [[(p, after - first, r, end) for p, after, r, end in row] for row in rows]
    except (TypeError, ValueError, IndexError):
        raise InputError(
            "A table must hold table[state][action] = [(probability, next state, reward, terminated), ...], "
            "with states numbered consecutively. For named states, use MDP.from_function."
        ) from None
    count = len(actions)
    outcomes = pack(rows, len(states), lambda row: f"State {states[row // count]}, action {actions[row % count]}")
    return outcomes, count, states, actions


def _items(container: Any) -> Iterable[tuple[Any, Any]]:
    return container.items() if isinstance(container, Mapping) else enumerate(container)
