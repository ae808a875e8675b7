"""From the pairs that a constructor lists to a model's rows: keep those that are available, then check and copy them.

The rewards are read first, since a reward of -inf rules its pair out. Nothing else of such a pair is ever read.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, Sparse
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import fields, gathering, outcomes, validation
from rltoolkit.mdp.outcomes import Outcomes, Source
from rltoolkit.mdp.pairs import MAX_INDEX, NO_ROW, Pairs, describe, every_pair, grouped
from rltoolkit.mdp.rows import INDEX, Rows
from rltoolkit.mdp.validation import Entries


class Listing(NamedTuple):
    """L pairs as they were given, unchecked.

    Attributes:
        matrix: The (L, S) probabilities of going on.
        rewards: (L,) expected rewards, or costs.
        ending: (L,) probabilities, which the model may keep and change. It is empty if none was given.
        order: Each pair's row of the matrix, if they are not in the same order.
    """

    pairs: Pairs
    matrix: Entries | Floats
    rewards: Floats
    ending: Floats
    order: Ints | None = None
    source: Source | None = None


class Terms(NamedTuple):
    """What is known of a model before its rows are."""

    state_labels: Sequence[Hashable]
    action_labels: Sequence[Hashable]
    terminal: Bools
    minimize: bool

    def describe(self, pairs: Pairs, row: int) -> str:
        return describe(self.state_labels, self.action_labels, pairs, row)


class Built(NamedTuple):
    rows: Rows
    pairs: Pairs
    source: Source | None


class _Choice(NamedTuple):
    """The available pairs and their rewards to maximise. `listed` is where each was, or None if all were kept."""

    pairs: Pairs
    rewards: Floats
    listed: Ints | None


def forbidding(minimize: bool) -> float:
    """The reward, or cost, that marks an action as unavailable."""
    return math.inf if minimize else -math.inf


def of_outcomes(given: Outcomes | Callable[[], Outcomes], pairs: Pairs | int) -> Listing:
    """Outcomes with a row for each of the `pairs`, or for each state and this many actions. Empty rows are left out."""
    packed = given() if callable(given) else given
    source = Source(given)
    if not isinstance(pairs, Pairs):
        pairs = every_pair((len(packed.indptr) - 1) // pairs, pairs)
        has_outcomes = packed.indptr[1:] > packed.indptr[:-1]
        if not has_outcomes.all():
            kept = np.flatnonzero(has_outcomes)
            pairs = pairs.kept(kept)
            packed = packed.taken(kept)
            source = source.taken(kept)
    entries, rewards, ending = outcomes.summarise(packed, pairs.n_states)
    return Listing(pairs, entries, rewards, ending, source=source)


def build(listing: Listing, allowed: Bools | None, terms: Terms) -> Built:
    """The checked rows of the listed pairs that are (L,) `allowed`, and whose rewards do not rule them out."""
    return _copied(listing, _choose(listing.pairs, listing.rewards, allowed, terms), terms)


def with_rewards(model: Built, table: Sparse, terms: Terms) -> Built:
    """The same rows with other rewards, in any of their shapes. Transitions are shared unless rows are dropped."""
    rows, pairs, source = model
    expected = fields.rewards_by_row(table, pairs)
    if expected is None:
        expected, by_entry = fields.rewards_by_entry(table, pairs, rows)
        source = Source(outcomes.of_rows(rows, np.zeros(len(expected)), by_entry))
    elif source is not None:
        source = source._replace(pays=False)
    choice = _choose(pairs, expected, None, terms)
    if choice.listed is None:
        return Built(rows._replace(rewards=choice.rewards), pairs, source)
    entries = Entries(rows.indptr, rows.successors, rows.probabilities, rows.states, owned=False)
    return _copied(Listing(pairs, entries, expected, rows.ending, source=source), choice, terms)


def spread(rows: Rows, pairs: Pairs) -> Sparse:
    """The probabilities as a new (S*A, S) matrix, in which an unavailable action has an empty row."""
    from scipy import sparse

    matrix = rows.matrix().copy()
    if pairs.is_full:
        return matrix
    count = math.prod(pairs.shape)
    kind = np.dtype(np.int32 if count <= MAX_INDEX else np.int64)
    pairs.check_room(kind.itemsize)
    indptr = np.zeros(count + 1, kind)
    indptr[pairs.places() + 1] = np.diff(rows.indptr)
    np.cumsum(indptr, out=indptr)
    return sparse.csr_array((matrix.data, matrix.indices, indptr), shape=(count, pairs.n_states))


def _choose(pairs: Pairs, rewards: Floats, allowed: Bools | None, terms: Terms) -> _Choice:
    # Small models are built by the thousand, and `count_nonzero` takes a third of the time of `all` or `any`.
    listed = None
    is_finite = np.count_nonzero(np.isfinite(rewards)) == len(rewards)
    if not is_finite:
        is_possible = rewards != forbidding(terms.minimize)
        allowed = is_possible if allowed is None else is_possible & allowed
    if allowed is not None and np.count_nonzero(allowed) < len(allowed):
        (listed,) = allowed.nonzero()
        pairs = pairs.kept(listed)
        rewards = rewards.take(listed)
    if not is_finite:
        _check_finite(pairs, rewards, terms)
    if np.count_nonzero(terms.terminal):
        _check_unpaid(pairs, rewards, terms)
    if terms.minimize:
        rewards = -rewards
    elif listed is None:
        rewards = rewards.copy()
    choice = _Choice(pairs, rewards, listed)
    if pairs.is_full:
        return choice
    return _with_a_row_for_each_state(choice, terms)


def _with_a_row_for_each_state(choice: _Choice, terms: Terms) -> _Choice:
    """A terminal state with no action is given the first, so that a policy has one to name. Any other is refused."""
    first, actions, n_actions = choice.pairs
    has_none = first[1:] == first[:-1]
    if actions is None or not np.count_nonzero(has_none):
        return choice
    stuck = has_none & ~terms.terminal
    if stuck.any():
        state = terms.state_labels[int(stuck.argmax())]
        raise InputError(f"No action is available in state {state!r}. Give it one, or list it in `terminal`.")
    listed = np.arange(len(actions)) if choice.listed is None else choice.listed
    places = first[:-1][has_none].astype(np.int64)
    first = (first + np.cumsum(np.append(False, has_none))).astype(INDEX)
    pairs = grouped(first, np.insert(actions, places, 0), n_actions)
    return _Choice(pairs, np.insert(choice.rewards, places, 0.0), np.insert(listed, places, NO_ROW))


def _copied(listing: Listing, choice: _Choice, terms: Terms) -> Built:
    pairs, rewards, listed = choice
    ending = listing.ending
    matrix_rows = listing.order
    if listed is not None:
        matrix_rows = listed if listing.order is None else np.where(listed == NO_ROW, NO_ROW, listing.order[listed])
        if len(ending):
            ending = ending.take(listed)
    ends = np.zeros(len(rewards), np.bool_)
    if np.count_nonzero(terms.terminal):
        ends = pairs.repeated(terms.terminal)
    entries = gathering.entries(listing.matrix, matrix_rows)
    own = validation.normalised(entries, ending, ends, partial(terms.describe, pairs))
    rows = Rows(pairs.first, own.indptr, own.successors, own.probabilities, rewards, ends, ending)
    return Built(rows, pairs, listing.source and listing.source.taken(listed))


def _check_finite(pairs: Pairs, rewards: Floats, terms: Terms) -> None:
    is_finite = np.isfinite(rewards)
    if np.count_nonzero(is_finite) < len(rewards):
        row = int(is_finite.argmin())
        raise InputError(f"{terms.describe(pairs, row)}: {not_finite(rewards[row], terms.minimize)}")


def not_finite(reward: float, minimize: bool) -> str:
    """What is wrong with a reward that is neither finite nor forbidding."""
    kind = "cost" if minimize else "reward"
    return f"the {kind} is {reward}, and must be finite, or {forbidding(minimize)} to forbid the action."


def _check_unpaid(pairs: Pairs, rewards: Floats, terms: Terms) -> None:
    wrong = pairs.repeated(terms.terminal) & (rewards != 0)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{terms.describe(pairs, row)}: a terminal state is worth 0, but its reward is "
            f"{rewards[row]:g}. To pay a reward and then stop, use `ending`."
        )
