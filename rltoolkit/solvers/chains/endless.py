"""A policy's chain with no ends: an episode that is over stays where it ended.

A model's rows forget where a step that ends the episode leads, which is just what somebody who asks about a goal wants
to know. Its outcomes remember. Each state in which an episode may end gets a copy, which is never left and pays 0.
"""

from typing import NamedTuple

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.mdp import graph
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.rows import Rows
from rltoolkit.solvers.chains import moves


class Endless(NamedTuple):
    """A `chain` of the model's S states and then the copies. State i of it stands for the model's `originals[i]`.

    `resting` is an (S,) mask of the states in which every step ends the episode on the spot.
    """

    chain: Rows
    originals: Ints
    resting: Bools

    def padded(self, numbers: Floats) -> Floats:
        """(S,) numbers, and then 0 for each copy."""
        return np.append(numbers, np.zeros(len(self.originals) - len(numbers)))

    def folded(self, numbers: Floats) -> Floats:
        """(S,): each state's number plus its copy's."""
        return np.asarray(np.bincount(self.originals, numbers), float)


def endless(mdp: MDP, choice: Array, chain: Rows) -> Endless:
    """For a policy's `choice` of rows, or their probabilities, and the `chain` that makes."""
    states = mdp.n_states
    if not chain.ends.any():
        return Endless(chain, np.arange(states), np.zeros(states, np.bool_))
    going, ending = _moves(mdp, choice)
    places = np.flatnonzero(graph.mask(ending.targets, states))
    copies = states + np.arange(len(places))
    into_copies = ending._replace(targets=copies[np.searchsorted(places, ending.targets)])
    every = moves.joined(going, into_copies, moves.leading(copies, copies, 1.0))
    result = every.chain(states + len(places))
    result.rewards[:states] = chain.rewards
    moves_on = np.append(going.sources, ending.between_states().sources)
    return Endless(result, np.append(np.arange(states), places), ~graph.mask(moves_on, states))


def _moves(mdp: MDP, choice: Array) -> tuple[moves.Moves, moves.Moves]:
    """The policy's moves that go on, and those that end the episode."""
    outcomes = mdp.outcomes
    owners = mdp.rows.owners().astype(np.int64)
    weights = choice if choice.dtype.kind == "f" else graph.mask(choice, len(owners))
    rows = np.repeat(np.arange(len(owners)), np.diff(outcomes.indptr))
    kept = np.flatnonzero(((weights > 0) & ~mdp.terminal[owners])[rows] & (outcomes.probabilities > 0))
    rows = rows[kept]
    probabilities = outcomes.probabilities[kept]
    probabilities = weights[rows] * probabilities / np.bincount(rows, probabilities)[rows]
    taken = moves.Moves(owners[rows], outcomes.successors[kept].astype(np.int64), probabilities)
    ends = outcomes.terminated[kept]
    terminal = np.flatnonzero(mdp.terminal)
    return taken.where(~ends), moves.joined(taken.where(ends), moves.leading(terminal, terminal, 1.0))
