"""A chain as a plain list of moves, from which other chains are easily made, and its closed classes."""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints, Sparse
from rltoolkit.core.compiled import kernel
from rltoolkit.mdp.components import strong_components
from rltoolkit.mdp.rows import INDEX, Rows

# The class of a state that is in none.
TRANSIENT = -1


class Moves(NamedTuple):
    """Move i goes from `sources[i]` to `targets[i]`. A pair of states may have several."""

    sources: Ints
    targets: Ints
    probabilities: Floats

    def where(self, kept: Bools) -> "Moves":
        return Moves(self.sources[kept], self.targets[kept], self.probabilities[kept])

    def between_states(self) -> "Moves":
        """Those that can happen, and that lead to another state."""
        return self.where((self.probabilities > 0) & (self.sources != self.targets))

    def reversed(self) -> "Moves":
        return Moves(self.targets, self.sources, self.probabilities)

    def matrix(self, states: int) -> Sparse:
        from scipy import sparse

        pairs = self.sources.astype(np.int32), self.targets.astype(np.int32)
        return sparse.csr_array((self.probabilities, pairs), shape=(states, states))

    def chain(self, states: int) -> Rows:
        """As a chain that pays nothing and never ends."""
        order = np.argsort(self.sources, kind="stable")
        indptr = np.zeros(states + 1, INDEX)
        indptr[1:] = np.cumsum(np.bincount(self.sources, minlength=states))
        return Rows(
            first=np.arange(states + 1, dtype=INDEX),
            indptr=indptr,
            successors=self.targets[order].astype(INDEX),
            probabilities=self.probabilities[order],
            rewards=np.zeros(states),
            ends=np.zeros(states, np.bool_),
            ending=np.empty(0),
        )


def of_chain(chain: Rows) -> Moves:
    sources = np.repeat(np.arange(chain.states), np.diff(chain.indptr))
    return Moves(sources, chain.successors.astype(np.int64), chain.probabilities)


def leading(sources: Ints | int, targets: Ints | int, probabilities: Floats | float) -> Moves:
    """Moves, any part of which may be the same for all."""
    return Moves(*np.broadcast_arrays(sources, targets, probabilities))


def joined(*parts: Moves) -> Moves:
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


def greatest(moves: Moves, states: int) -> Floats:
    """(S,): the probability of each state's likeliest move."""
    result = np.zeros(states)
    np.maximum.at(result, moves.sources, moves.probabilities)
    return result


def closed_classes(chain: Rows) -> Ints:
    """(S,): the number of each state's recurrent class, or TRANSIENT. They are numbered by their first states."""
    classes = np.full(chain.states, TRANSIENT)
    _number_closed(chain, strong_components(chain).labels(), classes)
    return classes


@kernel
def _number_closed(chain: Rows, components: Array, classes: Ints) -> None:
    """A recurrent class is a strongly connected component that nothing leaves, and in which nothing ends."""
    states = len(classes)
    is_left = np.zeros(states, np.bool_)
    for state in range(states):
        leaves = chain.ends[state]
        for entry in range(chain.indptr[state], chain.indptr[state + 1]):
            leaves |= (components[chain.successors[entry]] != components[state]) & (chain.probabilities[entry] > 0)
        is_left[components[state]] |= leaves
    numbers = np.zeros(states, np.int64)  # Of the components, from 1
    count = 0
    for state in range(states):
        component = components[state]
        if not is_left[component]:
            if not numbers[component]:
                count += 1
                numbers[component] = count
            classes[state] = numbers[component] - 1
