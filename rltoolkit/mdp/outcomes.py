"""What can happen at each step, kept apart for sampling: (probability, next state, reward, terminated)."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import in_parallel, kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import gathering
from rltoolkit.mdp.pairs import NO_ROW
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import Entries, check_size

Outcome: TypeAlias = tuple[float, int, float, bool]


class Outcomes(NamedTuple):
    """Each row has outcomes `indptr[row]:indptr[row + 1]`, unmerged."""

    indptr: Array
    probabilities: Floats
    successors: Array
    rewards: Floats
    terminated: Bools

    def of(self, row: int) -> list[Outcome]:
        part = slice(self.indptr[row], self.indptr[row + 1])
        columns = [self.probabilities, self.successors, self.rewards, self.terminated]
        return list(zip(*(column[part].tolist() for column in columns), strict=True))

    def taken(self, rows: Ints) -> "Outcomes":
        """Those of some rows, in that order. NO_ROW has none."""
        return Outcomes(*gathering.sparse_rows(rows, *self))


class Source(NamedTuple):
    """Where a model gets its outcomes when it is sampled.

    Attributes:
        outcomes: Or a function that makes them, so that a model which is only solved never holds them.
        rows: Which of their rows each of the model's is, if they differ.
        pays: Whether their rewards hold. If not, each outcome pays the reward of its row.
        is_costly: The function takes as long as building the model did, so it is not called for the sake of one row.
    """

    outcomes: Outcomes | Callable[[], Outcomes]
    rows: Ints | None = None
    pays: bool = True
    is_costly: bool = False

    def taken(self, rows: Ints | None) -> "Source":
        """The source of a model that has only these of the rows."""
        if rows is None:
            return self
        if self.rows is not None:
            rows = np.where(rows == NO_ROW, NO_ROW, self.rows[rows])
        if callable(self.outcomes):
            return self._replace(rows=rows)
        return Source(self.outcomes.taken(rows), None, self.pays)

    def made(self, rewards: Floats) -> Outcomes:
        """The outcomes of a model whose rows have these expected rewards."""
        outcomes = self.outcomes() if callable(self.outcomes) else self.outcomes
        if self.rows is not None:
            outcomes = outcomes.taken(self.rows)
        if self.pays:
            return outcomes
        return outcomes._replace(rewards=np.repeat(rewards, np.diff(outcomes.indptr)))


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


def summarise(outcomes: Outcomes, states: int) -> tuple[Entries, Floats, Floats]:
    """The entries that go on, and each row's expected reward and probability of ending."""
    check_size(len(outcomes.probabilities))
    count = len(outcomes.indptr) - 1
    probabilities = np.empty(len(outcomes.probabilities))
    rewards = np.empty(count)
    ending = np.zeros(count)
    in_parallel(_summarise, count, len(probabilities), outcomes, probabilities, rewards, ending)
    return Entries(outcomes.indptr, outcomes.successors, probabilities, states, owned=True), rewards, ending


def of_rows(rows: Rows, rewards: Floats, by_entry: Floats | None = None) -> Outcomes:
    """Outcomes for a model made from arrays. A row that may end gains an outcome that does, in the same state.

    `rewards` are by row. `by_entry` are the rewards of the entries, where those differ within a row.
    """
    if by_entry is None:
        by_entry = np.repeat(rewards, np.diff(rows.indptr))
    going_on = Outcomes(rows.indptr, rows.probabilities, rows.successors, by_entry, np.zeros(len(by_entry), np.bool_))
    return _with_ends(going_on, rows, rows.ending_probabilities(), rewards)


def ended_at(outcomes: Outcomes, rows: Rows, terminal: Bools) -> Outcomes:
    """The same outcomes, ending the episode on entering a terminal state or acting in one.

    Only a terminal state can lack outcomes: acting in it then stays there, and pays 0.
    """
    if not terminal.any():
        return outcomes
    within = np.repeat(terminal, np.diff(outcomes.indptr[rows.first]))
    outcomes = outcomes._replace(terminated=outcomes.terminated | terminal[outcomes.successors] | within)
    is_empty = np.diff(outcomes.indptr) == 0
    if not is_empty.any():
        return outcomes
    return _with_ends(outcomes, rows, is_empty.astype(float), np.zeros(len(is_empty)))


def _with_ends(outcomes: Outcomes, rows: Rows, ending: Floats, rewards: Floats) -> Outcomes:
    """With one more outcome for each row whose `ending` is above 0: it ends in the same state, and pays `rewards`."""
    may_end = ending > 0
    row_ends = outcomes.indptr[1:][may_end].astype(np.int64)
    added_before = np.cumsum(np.append(False, may_end))
    return Outcomes(
        indptr=(outcomes.indptr + added_before).astype(INDEX),
        probabilities=np.insert(outcomes.probabilities, row_ends, ending[may_end]),
        successors=np.insert(outcomes.successors, row_ends, rows.owners()[may_end]),
        rewards=np.insert(outcomes.rewards, row_ends, rewards[may_end]),
        terminated=np.insert(outcomes.terminated, row_ends, True),
    )


def _as_numbers(outcomes: Sequence[Outcome]) -> Floats | None:
    """An (n, 4) table, or None unless each outcome is four numbers."""
    try:
        if set(map(len, outcomes)) <= {4}:
            return np.fromiter(chain.from_iterable(outcomes), float, 4 * len(outcomes)).reshape(-1, 4)
    except (TypeError, ValueError):
        pass
    return None


@kernel
def _summarise(low: int, high: int, outcomes: Outcomes, probabilities: Floats, rewards: Floats, ending: Floats) -> None:
    for row in range(low, high):
        total = 0.0
        reward = 0.0
        for entry in range(outcomes.indptr[row], outcomes.indptr[row + 1]):
            probability = outcomes.probabilities[entry]
            total += probability
            if probability != 0:  # What cannot happen may pay -inf.
                reward += probability * outcomes.rewards[entry]
            # A negative probability stays in the row, where the check of the rows will name it.
            if outcomes.terminated[entry] and probability >= 0:
                ending[row] += probability
                probability = 0.0
            probabilities[entry] = probability
        rewards[row] = reward / total if total > 0 else 0.0
