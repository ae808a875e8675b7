"""The rows of a model whose `Dynamics` are a function of arrays, made a chunk of pairs at a time.

    P(s' | s, a) = the sum of p(w) over the shocks w for which step(s, a, w) goes on to s'
    R(s, a) = sum_w p(w) r(s, a, w)

Shocks that lead to the same state are merged as each chunk is made, so the outcomes are never all held at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.compiled import kernel
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import choosing, pairs
from rltoolkit.mdp.building import Listing
from rltoolkit.mdp.dynamics import Dynamics, Stepped
from rltoolkit.mdp.outcomes import Outcomes, Source
from rltoolkit.mdp.rows import INDEX
from rltoolkit.mdp.validation import BYTES_PER_ENTRY, Entries, check_size

# Outcomes in each call of `step`: enough to hide the cost of a NumPy call, and few enough to stay in cache.
_CHUNK = 2**14
# A model with no more outcomes than this keeps them for sampling. A larger one calls `step` again if it is sampled.
_MOST_KEPT = 2**20
# From this many outcomes on, the size of a model is first estimated from a chunk of random pairs.
_WORTH_ESTIMATING = 2**24
# What building takes for each row, besides its entries; and what sampling takes for each outcome.
_BYTES_PER_ROW = 100.0
_BYTES_PER_OUTCOME = 40.0
# Well over what `step` allocates for a chunk, and under the 32 MB at which the allocator stops adapting.
_ALLOCATOR_HINT = 2**24

# In place of a number: a next state that is not on the grid, and one that the row has no entry for yet.
_OFF_GRID = -1
_NO_ENTRY = -1


class _Chunk(NamedTuple):
    """Some available pairs. The first five arrays are by row, and the next two by entry.

    The last three are by outcome, and are empty unless the outcomes were asked for.
    """

    states: Ints
    actions: Ints
    lengths: Ints
    rewards: Floats
    ending: Floats
    successors: Array
    probabilities: Floats
    outcome_successors: Array
    outcome_rewards: Floats
    outcome_ends: Bools


def tabulate(dynamics: Dynamics) -> Listing:
    """The available pairs of the states that are not terminal."""
    n_states = len(dynamics.terminal)
    n_actions = len(dynamics.actions)
    outcome_count = n_states * n_actions * len(dynamics.shocks)
    if outcome_count >= _WORTH_ESTIMATING:
        _check_room(dynamics)
    keeps_outcomes = outcome_count <= _MOST_KEPT
    if not keeps_outcomes:
        # The GNU C library gives freed memory back to the system until it has seen a larger block freed. Taking it
        # again for every chunk would cost more than `step` itself. This block is never touched.
        np.empty(_ALLOCATOR_HINT, np.uint8)
    whole = _all_rows(dynamics, keeps_outcomes)
    check_size(len(whole.successors))
    listed, _ = pairs.listed(whole.states, whole.actions, n_states, n_actions)
    indptr = np.append(0, np.cumsum(whole.lengths)).astype(INDEX)
    entries = Entries(indptr, whole.successors, whole.probabilities, n_states, owned=True)
    if keeps_outcomes:
        source = Source(_outcomes(whole, dynamics))
    else:
        source = Source(_Replay(dynamics, whole.successors, whole.rewards), is_costly=True)
    return Listing(listed, entries, whole.rewards, whole.ending, source=source)


@dataclass(frozen=True, eq=False)
class _Replay:
    """Makes the outcomes of a large model, and checks them against the `successors` and `rewards` that it has."""

    dynamics: Dynamics
    successors: Array
    rewards: Floats

    def __call__(self) -> Outcomes:
        count = len(self.rewards) * len(self.dynamics.shocks)
        check_size(count)
        checks.memory(
            _BYTES_PER_OUTCOME * count, f"Listing {count:,} outcomes, to sample or save,", "Use fewer shocks."
        )
        again = _all_rows(self.dynamics, with_outcomes=True)
        if not (np.array_equal(again.successors, self.successors) and np.array_equal(again.rewards, self.rewards)):
            raise InputError(
                "A model this large calls its step again to be sampled or saved, and step now gives other results. "
                "It must draw no random numbers, and read no variable that has changed since."
            )
        return _outcomes(again, self.dynamics)

    def __reduce__(self) -> tuple[type[Outcomes], tuple[Array, ...]]:
        """A pickle holds the outcomes, since the user's function may not be one that can be pickled."""
        return Outcomes, tuple(self())


def _outcomes(whole: _Chunk, dynamics: Dynamics) -> Outcomes:
    shocks = len(dynamics.shocks)
    rows = len(whole.rewards)
    indptr = np.arange(0, rows * shocks + 1, shocks, dtype=INDEX)
    probabilities = np.tile(dynamics.probabilities, rows)
    return Outcomes(indptr, probabilities, whole.outcome_successors, whole.outcome_rewards, whole.outcome_ends)


def _check_room(dynamics: Dynamics) -> None:
    """Refuse at once a model that would be found too large only after minutes."""
    count = len(dynamics.terminal) * len(dynamics.actions)
    sample = np.random.default_rng(0).integers(count, size=_pairs_per_chunk(dynamics))
    chunk = _rows_of(dynamics, np.sort(sample), _no_entries(dynamics), with_outcomes=False)
    entries = len(chunk.successors) * count // len(sample)
    rows = len(chunk.rewards) * count // len(sample)
    check_size(entries)
    what = f"A model of about {entries:,} entries"
    checks.memory(BYTES_PER_ENTRY * entries + _BYTES_PER_ROW * rows, what, "Make its shape smaller.")


def _all_rows(dynamics: Dynamics, with_outcomes: bool) -> _Chunk:
    entry_of = _no_entries(dynamics)
    chunks = [_rows_of(dynamics, numbers, entry_of, with_outcomes) for numbers in _pair_numbers(dynamics)]
    return _Chunk(*map(np.concatenate, zip(*chunks, strict=True)))


def _pairs_per_chunk(dynamics: Dynamics) -> int:
    return max(_CHUNK // len(dynamics.shocks), 1)


def _pair_numbers(dynamics: Dynamics) -> Iterator[Ints]:
    """`s * A + a` for the pairs of each chunk."""
    count = len(dynamics.terminal) * len(dynamics.actions)
    size = _pairs_per_chunk(dynamics)
    for first in range(0, count, size):
        yield np.arange(first, min(first + size, count))


def _no_entries(dynamics: Dynamics) -> Array:
    """For each state, its entry in the row that is being merged."""
    return np.full(len(dynamics.terminal), _NO_ENTRY, np.int32)


def _rows_of(dynamics: Dynamics, numbers: Ints, entry_of: Array, with_outcomes: bool) -> _Chunk:
    """Step the pairs with these numbers, outside terminal states, and keep those that are available."""
    numbers = numbers[~dynamics.terminal[numbers // len(dynamics.actions)]]
    states, actions = np.divmod(numbers, len(dynamics.actions))
    stepped = dynamics.stepped(states, actions)
    next_states = _numbered(stepped.next_states, np.array(dynamics.shape))
    shocks = len(dynamics.shocks)
    forbidding = choosing.forbidding(dynamics.minimize)

    lengths = np.zeros(len(states), INDEX)
    rewards = np.zeros(len(states))
    ending = np.zeros(len(states))
    successors = np.empty(len(next_states), INDEX)
    probabilities = np.empty(len(next_states))
    outcomes = (next_states, stepped.rewards, stepped.ends)
    rows: list[Array] = [lengths, rewards, ending, successors, probabilities]
    fault = _merge(states, dynamics.probabilities, forbidding, entry_of, *outcomes, *rows)
    if fault < len(next_states):
        row, shock = divmod(fault, shocks)
        raise InputError(f"{dynamics.describe(states[row], actions[row], shock)}: {_fault(dynamics, stepped, fault)}")

    (kept,) = (rewards != forbidding).nonzero()
    sampled = kept if with_outcomes else kept[:0]
    size = lengths.sum()
    return _Chunk(
        states=states[kept],
        actions=actions[kept],
        lengths=lengths[kept],
        rewards=rewards[kept],
        ending=ending[kept],
        successors=successors[:size].copy(),
        probabilities=probabilities[:size].copy(),
        outcome_successors=next_states.reshape(-1, shocks)[sampled].astype(INDEX).ravel(),
        outcome_rewards=stepped.rewards.reshape(-1, shocks)[sampled].ravel(),
        outcome_ends=stepped.ends.reshape(-1, shocks)[sampled].ravel(),
    )


def _fault(dynamics: Dynamics, stepped: Stepped, outcome: int) -> str:
    """What is wrong with an outcome that `_merge` refused."""
    if not np.isfinite(stepped.rewards[outcome]):
        return choosing.not_finite(stepped.rewards[outcome], dynamics.minimize)
    point = stepped.next_states[outcome]
    shown = tuple(point.tolist()) if len(point) > 1 else point.item()
    if not (point == np.floor(point)).all():
        return f"the next state is {shown}, and must be whole numbers."
    return (
        f"the next state is {shown}, which is outside the shape {dynamics.shape}. Clip it, end the episode, "
        f"or forbid the action with {choosing.forbidding(dynamics.minimize)}."
    )


@kernel
def _numbered(points: Array, shape: Array) -> Ints:
    """The number in C order of each of (n, d) points, or _OFF_GRID."""
    numbers = np.zeros(len(points), np.int64)
    for axis in range(len(shape)):
        size = shape[axis]
        for place in range(len(points)):
            coordinate = points[place, axis]
            is_whole = coordinate == np.floor(coordinate)
            is_on_grid = (numbers[place] >= 0) & is_whole & (coordinate >= 0) & (coordinate < size)
            numbers[place] = numbers[place] * size + int(coordinate) if is_on_grid else _OFF_GRID
    return numbers


@kernel
def _merge(
    states: Ints,
    shock_probabilities: Floats,
    forbidding: float,
    entry_of: Array,
    next_states: Ints,
    paid: Floats,
    ends: Bools,
    lengths: Array,
    rewards: Floats,
    ending: Floats,
    successors: Array,
    probabilities: Floats,
) -> int:
    """Fill the last five arrays from the outcomes in the three before. Returns the first faulty outcome, or else n.

    A row that is forbidden gets that reward, and no entries. An end that leaves the grid is moved to the row's state.
    """
    shocks = np.uint64(len(shock_probabilities))
    count = 0
    for row in range(len(states)):
        first = np.uint64(row) * shocks
        is_forbidden = False
        for shock in range(shocks):
            is_forbidden |= paid[first + shock] == forbidding
        if is_forbidden:
            rewards[row] = forbidding
            continue
        begin = count
        reward = 0.0
        for shock in range(shocks):
            outcome = first + shock
            probability = shock_probabilities[shock]
            if not np.isfinite(paid[outcome]) or (next_states[outcome] == _OFF_GRID and not ends[outcome]):
                return int(np.int64(outcome))
            reward += probability * paid[outcome]
            if ends[outcome]:
                ending[row] += probability
                if next_states[outcome] == _OFF_GRID:
                    next_states[outcome] = states[row]
                continue
            successor = np.uint64(next_states[outcome])
            if entry_of[successor] == _NO_ENTRY:
                entry_of[successor] = count
                successors[np.uint64(count)] = successor
                probabilities[np.uint64(count)] = probability
                count += 1
            else:
                probabilities[np.uint64(entry_of[successor])] += probability
        for entry in range(np.uint64(begin), np.uint64(count)):
            entry_of[successors[entry]] = _NO_ENTRY
        lengths[row] = count - begin
        rewards[row] = reward
    return len(paid)
