"""What can happen at each step, kept apart for sampling: (probability, next state, reward, terminated)."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Item
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.rows import INDEX

Outcome: TypeAlias = tuple[float, int, float, bool]
Numbered: TypeAlias = Mapping[int, Item] | Sequence[Item]
# Gymnasium's `P[state][action] = [outcome, ...]`.
OutcomeTable: TypeAlias = Numbered[Numbered[Sequence[Outcome]]]


class Outcomes(NamedTuple):
    """Row `s * A + a` has outcomes `indptr[row]:indptr[row + 1]`, unmerged."""

    indptr: Array
    probabilities: Floats
    successors: Array
    rewards: Floats
    terminated: Bools

    def of(self, row: int) -> list[Outcome]:
        part = slice(self.indptr[row], self.indptr[row + 1])
        columns = [self.probabilities, self.successors, self.rewards, self.terminated]
        return list(zip(*(column[part].tolist() for column in columns), strict=True))


def describe_row(states: Sequence[Hashable], actions: Sequence[Hashable], row: int) -> str:
    """How an error names a row, given the labels."""
    state, action = divmod(int(row), len(actions))
    return f"State {states[state]!r}, action {actions[action]!r}"


def pack(rows: Sequence[Sequence[Outcome]], states: int, describe: Callable[[int], str]) -> Outcomes:
    """Lists of outcomes as arrays. `describe(row)` names a row in an error."""
    indptr = np.cumsum([0, *map(len, rows)]).astype(INDEX)
    table = _as_numbers(list(chain.from_iterable(rows)))
    if table is None:
        row = next(row for row, outcomes in enumerate(rows) if _as_numbers(outcomes) is None)
        raise InputError(
            f"{describe(row)}: each outcome must be (probability, next state, reward, terminated), not {rows[row]!r}."
        )
    probabilities, successors, rewards, terminated = table.T
    is_state = (successors >= 0) & (successors < states) & (successors == np.floor(successors))
    if not is_state.all():
        entry = is_state.argmin()
        row = int(np.searchsorted(indptr, entry, "right")) - 1
        raise InputError(f"{describe(row)}: there is no next state {successors[entry]:g} among {states} states.")
    return Outcomes(indptr, probabilities.copy(), successors.astype(INDEX), rewards.copy(), terminated != 0)


def read_table(table: OutcomeTable) -> tuple[Outcomes, range, range]:
    """The outcomes in a table, and the numbers of its states and actions."""
    try:
        by_state = {state: dict(_items(choices)) for state, choices in _items(table)}
        states = range(int(min(by_state)), int(min(by_state)) + len(by_state))
        listed_actions = set(chain.from_iterable(by_state.values()))
        actions = range(min(listed_actions), max(listed_actions) + 1)
        rows = [by_state[state].get(action, ()) for state in states for action in actions]
        if states.start:
            rows = [_renumbered(row, states.start) for row in rows]
    except (TypeError, ValueError, KeyError):
        raise InputError(
            "A table must hold table[state][action] = [(probability, next state, reward, terminated), ...], "
            "with states numbered consecutively. For named states, use MDP.from_function."
        ) from None
    return pack(rows, len(states), partial(describe_row, states, actions)), states, actions


def _as_numbers(outcomes: Sequence[Outcome]) -> Floats | None:
    """An (n, 4) table, or None unless each outcome is four numbers."""
    try:
        if set(map(len, outcomes)) <= {4}:
            return np.fromiter(chain.from_iterable(outcomes), float, 4 * len(outcomes)).reshape(-1, 4)
    except (TypeError, ValueError):
        pass
    return None


def _renumbered(outcomes: Sequence[Outcome], first_state: int) -> list[Outcome]:
    return [(probability, state - first_state, reward, ended) for probability, state, reward, ended in outcomes]


def _items(container: Numbered[Item]) -> Iterable[tuple[int, Item]]:
    if isinstance(container, Mapping):
        return container.items()
    return enumerate(container)
