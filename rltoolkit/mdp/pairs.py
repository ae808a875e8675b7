"""Which state and action each of a model's rows stands for.

A model has a row only for each available pair (s, a), in order of state and then of action. So it costs what it holds,
however large S * A is, and an (S, A) table is made only for a caller who asks for one.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Ints
from rltoolkit.core.compiled import inlined_subroutine, kernel, signed
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.rows import INDEX

# In place of a row number, where there is no such row.
NO_ROW = -1
# SciPy and the GPU take 32-bit signed indices.
MAX_INDEX = 2**31 - 1
# NumPy divides with vector instructions, but takes remainders one by one. From this many on, that repays three calls.
_WORTH_DIVIDING = 1000

# What `_group` gives in place of the number of actions.
_OUT_OF_ORDER = -1
_OUT_OF_RANGE = -2


class Pairs(NamedTuple):
    """State s owns rows `first[s]:first[s + 1]`, and row i stands for `actions[i]`.

    `actions` is None where every pair has a row, which is then row `s * A + a`.
    """

    first: Array
    actions: Array | None
    n_actions: int

    @property
    def n_states(self) -> int:
        return len(self.first) - 1

    @property
    def n_rows(self) -> int:
        return int(self.first[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first) - 1, self.n_actions

    @property
    def is_full(self) -> bool:
        return self.actions is None

    def actions_of(self, rows: Array) -> Ints:
        """The action of each of these row numbers."""
        if self.actions is not None:
            return self.actions.take(rows).astype(np.int64)
        if len(rows) < _WORTH_DIVIDING:
            return np.remainder(rows, self.n_actions, dtype=np.int64)
        return np.asarray(rows - rows // self.n_actions * self.n_actions, np.int64)

    def rows_of(self, actions: Array) -> Ints:
        """The row of each state's one of the (S,) `actions`, or NO_ROW."""
        actions = actions.astype(np.int64)
        if self.actions is None:
            return np.asarray(self.first[:-1] + actions)
        return _rows_of(self.first, self.actions, actions)

    def row(self, state: int, action: int) -> int:
        """The row of one pair, or NO_ROW."""
        if self.actions is None:
            return state * self.n_actions + action
        return int(find_row(self.first, self.actions, state, action))

    def pair(self, row: int) -> tuple[int, int]:
        """The state and action of one row."""
        if self.actions is None:
            return divmod(int(row), self.n_actions)
        return int(self.first.searchsorted(row, "right")) - 1, int(self.actions[row])

    def actions_in(self, state: int) -> Ints:
        """Those that have a row."""
        return self.actions_of(np.arange(self.first[state], self.first[state + 1]))

    def repeated(self, by_state: Array) -> Array:
        """(S,) things, each given to all the rows of its state."""
        return by_state.repeat(self.first[1:] - self.first[:-1])

    def indices(self) -> tuple[Ints, Ints]:
        """The state and the action of every row."""
        return self.repeated(np.arange(self.n_states)), self.actions_of(np.arange(self.n_rows))

    def places(self) -> Ints:
        """`s * A + a` for every row."""
        states, actions = self.indices()
        return np.asarray(states * self.n_actions + actions)

    def as_table(self, by_row: Array, unavailable: float) -> Array:
        """A number for each row, as a new (S, A) table."""
        if self.actions is None:
            return by_row.reshape(self.shape).copy()
        self.check_room(by_row.itemsize)
        table = np.full(self.shape, unavailable, by_row.dtype)
        table.ravel()[self.places()] = by_row
        return table

    def by_row(self, table: Array) -> Array:
        """An (S, A) table, as a number for each row."""
        if self.actions is None:
            return table.ravel()
        return np.asarray(table[self.indices()])

    def kept(self, rows: Ints) -> "Pairs":
        """Those of some ascending row numbers."""
        first = rows.searchsorted(self.first).astype(INDEX)
        return grouped(first, self.actions_of(rows).astype(INDEX), self.n_actions)

    def check_room(self, bytes_per_pair: float) -> None:
        """Refuse to make something for each state and action, available or not, if memory cannot hold it."""
        checks.memory(
            bytes_per_pair * self.n_states * self.n_actions,
            f"A table of {self.n_states:,} states and {self.n_actions:,} actions",
            f"Only {self.n_rows:,} pairs are available. Number each state's actions from 0, or reuse their names.",
        )


def every_pair(states: int, actions: int) -> Pairs:
    return Pairs(np.arange(0, states * actions + 1, actions, dtype=INDEX), None, actions)


def grouped(first: Array, actions: Array, n_actions: int) -> Pairs:
    """Pairs that drop their `actions` if none is missing."""
    if len(actions) == (len(first) - 1) * n_actions:
        return Pairs(first, None, n_actions)
    return Pairs(first, actions, n_actions)


def listed(states: Ints, actions: Ints, n_states: int, n_actions: int = 1) -> tuple[Pairs, Ints | None]:
    """The (L,) pairs in order, with at least `n_actions` actions, and where each was listed (None if it was there)."""
    states = np.ascontiguousarray(states, np.int64)
    actions = np.ascontiguousarray(actions, np.int64)
    first = np.empty(n_states + 1, INDEX)
    in_order = np.empty(len(actions), INDEX)
    order = None
    count = _group(states, actions, first, in_order)
    if count == _OUT_OF_RANGE:
        raise _range_error(states, n_states)
    if count == _OUT_OF_ORDER:
        order = _order(states, actions)
        count = _group(states[order], actions[order], first, in_order)
    return grouped(first, in_order, max(count, n_actions)), order


def describe(states: Sequence[Hashable], actions: Sequence[Hashable], pairs: Pairs, row: int) -> str:
    """How an error names a row, given the labels."""
    state, action = pairs.pair(row)
    return f"State {states[state]!r}, action {actions[action]!r}"


def _order(states: Ints, actions: Ints) -> Ints:
    keys = states * (MAX_INDEX + 1) + actions
    order = np.argsort(keys)
    repeats = order[1:][np.diff(keys[order]) == 0]
    if len(repeats):
        raise InputError(f"State {states[repeats[0]]}, action {actions[repeats[0]]} is listed twice.")
    return order


def _range_error(states: Ints, n_states: int) -> InputError:
    if states.min() < 0 or states.max() >= n_states:
        return not_indices("states", len(states), n_states - 1)
    return not_indices("actions", len(states), MAX_INDEX)


def not_indices(name: str, length: int, most: int) -> InputError:
    return InputError(f"{name} must be {length} whole numbers from 0 to {most}, one for each row of transitions.")


@kernel
def _group(states: Array, actions: Array, first: Array, copy: Array) -> int:
    """Fill `first`, and `copy` the actions. Returns the number of actions, or why it cannot."""
    in_range = True
    ascending = True
    most = 0
    for row in range(len(states)):
        in_range &= (states[row] >= 0) & (states[row] < len(first) - 1)
        in_range &= (actions[row] >= 0) & (actions[row] <= MAX_INDEX)
        most = max(most, actions[row])
        copy[row] = actions[row]
    for row in range(len(states) - 1):
        step = states[row + 1] - states[row]
        ascending &= (step > 0) | ((step == 0) & (actions[row + 1] > actions[row]))
    if not in_range:
        return _OUT_OF_RANGE
    if not ascending:
        return _OUT_OF_ORDER
    row = 0
    for state in range(len(first)):
        while row < len(states) and states[row] < state:
            row += 1
        first[state] = row
    return most + 1


@inlined_subroutine
def find_row(first: Array, actions: Array, state: int, action: int) -> int:
    """The row of one pair, by bisection, or NO_ROW."""
    low = signed(first[state])
    high = signed(first[state + 1])
    while low < high:
        middle = (low + high) // 2
        if actions[middle] == action:
            return middle
        if actions[middle] < action:
            low = middle + 1
        else:
            high = middle
    return NO_ROW


@kernel
def _rows_of(first: Array, actions: Array, wanted: Array) -> Ints:
    rows = np.empty(len(wanted), np.int64)
    for state in range(len(wanted)):
        rows[state] = find_row(first, actions, state, wanted[state])
    return rows
