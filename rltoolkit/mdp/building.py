"""From the pairs that a constructor lists to a model's rows: choose the available ones, then check and copy them."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Bools, Floats, Ints, Sparse
from rltoolkit.mdp import fields, gathering, outcomes, validation
from rltoolkit.mdp.choosing import Choice, Terms, choose
from rltoolkit.mdp.outcomes import Outcomes, Source
from rltoolkit.mdp.pairs import MAX_INDEX, NO_ROW, Pairs, every_pair
from rltoolkit.mdp.rows import Rows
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


class Built(NamedTuple):
    rows: Rows
    pairs: Pairs
    source: Source | None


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
    return _copied(listing, choose(listing.pairs, listing.rewards, allowed, terms), terms)


def with_rewards(model: Built, table: Sparse, terms: Terms) -> Built:
    """The same rows with other rewards, in any of their shapes. Transitions are shared unless rows are dropped."""
    rows, pairs, source = model
    expected = fields.rewards_by_row(table, pairs)
    if expected is None:
        expected, by_entry = fields.rewards_by_entry(table, pairs, rows)
        source = Source(outcomes.of_rows(rows, np.zeros(len(expected)), by_entry))
    elif source is not None:
        source = source._replace(pays=False)
    choice = choose(pairs, expected, None, terms)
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


def _copied(listing: Listing, choice: Choice, terms: Terms) -> Built:
    pairs, rewards, ends, listed = choice
    ending = listing.ending
    matrix_rows = listing.order
    if listed is not None:
        matrix_rows = listed if listing.order is None else np.where(listed == NO_ROW, NO_ROW, listing.order[listed])
        if len(ending):
            ending = ending.take(listed)
    entries = gathering.entries(listing.matrix, matrix_rows)
    own = validation.normalised(entries, ending, ends, partial(terms.describe, pairs))
    rows = Rows(pairs.first, own.indptr, own.successors, own.probabilities, rewards, ends, ending)
    return Built(rows, pairs, listing.source and listing.source.taken(listed))
