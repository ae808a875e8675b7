"""Discount 1: turning any model into one in which every episode can be ended and no loop is free.

- A loop with a positive mean reward makes the total infinite, and is refused.
- Where rows that pay 0 can go round for ever, their states are worth the same. They hand their exits to
  one of them, which may also "rest": end the episode for 0.
- A state that cannot be sure to end or rest is doomed to pay for ever, and is worth -inf.
- Loops whose rewards cancel (+1, -1, +1, ...) are marked as level: they have no total.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, from_matrix
from rltoolkit.solvers.numerics.bellman import Bellman, advantages
from rltoolkit.solvers.numerics.improvement import improvements
from rltoolkit.solvers.numerics.meter import Meter

_ADDED = -1


@dataclass(frozen=True)
class Reduction:
    """A model with the same states and optimum, and a `safe` policy that is sure to end in it.

    `sources[i]` is the original row behind row i, or -1; it is None when the rows are the original ones.
    `free` marks the original rows that go round for nothing.
    """

    original: Rows
    rows: Rows
    safe: Array
    sources: Ints | None
    free: Bools | None
    doomed: Ints
    level: Ints

    def lift_values(self, values: Floats) -> Floats:
        if len(self.doomed):
            values = values.copy()
            values[self.doomed] = -np.inf
        return values

    def lift_policy(self, policy: Array) -> Array:
        """The policy in the original rows: each free loop is walked to its chosen exit, or for ever."""
        if self.sources is None:
            return policy
        original, chosen = self.original, self.sources[policy]
        result = _first_row(original, original.rewards > -np.inf)
        exits = chosen[chosen != _ADDED]
        holders = original.owners()[exits]
        if self.free is not None:
            walks = graph.restrict(original, self.free)
            order = graph.reaching(walks, graph.mask(holders, original.states))
            looping = np.unique(original.owners()[self.free])
            result[looping] = _first_row(original, self.free)[looping]
            result[order] = graph.ending_policy(walks, order)[order]
        result[holders] = exits
        return result

    def lower_policy(self, policy: Array) -> Array:
        """A policy for these rows that is sure to end, and agrees with the original one where it can."""
        if self.sources is not None:
            places = np.full(len(self.original.rewards), _ADDED)
            places[self.sources[self.sources != _ADDED]] = np.flatnonzero(self.sources != _ADDED)
            policy = places[policy]
            own = (policy >= self.rows.first[:-1]) & (policy < self.rows.first[1:])
            policy = np.where(own, policy, self.safe).astype(INDEX)
        usable = self.rows.rewards[policy] > -np.inf
        return graph.made_to_end(self.rows, np.where(usable, policy, self.safe), self.safe)


def reduce(original: Rows, name: Callable[[int], str]) -> Reduction:
    """Analyse the loops of a model. `name` describes a state in an error."""
    rows, sources, free, leaders = original, None, None, None
    level: Ints = np.empty(0, np.int64)
    best_step = np.max(original.rewards, where=~original.ends, initial=-np.inf)
    if best_step >= 0:
        labels, inside = graph.end_components(original, original.rewards >= 0)
        if (paying := inside & (original.rewards > 0)).any():
            raise _unbounded(name(original.owners()[paying.argmax()]))
        if inside.any():
            free, leaders = inside, np.unique(labels, return_index=True)[1][labels]
            rows, sources = _merge_free_loops(original, free, leaders)
    if best_step > 0:
        level = _level_states(rows, name)
        if leaders is not None:
            level = np.flatnonzero(np.isin(leaders, leaders[level]))
    rows, order = graph.sure_to_end(rows)
    doomed = np.flatnonzero(~graph.mask(order, rows.states))
    if len(doomed):
        kept = np.flatnonzero((rows.rewards > -np.inf) & graph.mask(order, rows.states)[rows.owners()])
        rows, picked = _rebuild(rows, kept, rows.owners()[kept], doomed)
        sources = picked if sources is None else np.where(picked == _ADDED, _ADDED, sources[picked])
    return Reduction(original, rows, graph.ending_policy(rows, order), sources, free, doomed, level)


def _unbounded(state: str) -> InputError:
    return InputError(
        f"At discount 1 the total reward is unbounded: {state} is on a loop that a policy can stay in for "
        "ever, and gain on average. Use a discount below 1, a horizon, or solve_average."
    )


def _first_row(rows: Rows, marked: Bools) -> Array:
    """The first marked row at or after the start of each state's rows."""
    candidates = np.append(np.flatnonzero(marked), 0)
    return candidates[np.searchsorted(candidates[:-1], rows.first[:-1])].astype(INDEX)


def _merge_free_loops(rows: Rows, free: Bools, leaders: Ints) -> tuple[Rows, Ints]:
    owners = rows.owners()
    looping = np.unique(owners[free])
    followers = looping[leaders[looping] != looping]
    kept = np.flatnonzero(~free & (rows.rewards > -np.inf))
    return _rebuild(rows, kept, leaders[owners[kept]], np.unique(leaders[looping]), followers, leaders[followers])


def _rebuild(
    rows: Rows, kept: Ints, owners: Ints, resting: Ints, movers: Ints | None = None, targets: Ints | None = None
) -> tuple[Rows, Ints]:
    """The kept rows under their new owners, plus rows that pay 0 and end (`resting`) or lead to `targets`.

    Also returns the old row behind each new one.
    """
    from scipy import sparse

    if movers is None or targets is None:
        movers = targets = resting[:0]
    added = len(movers) + len(resting)
    moves = sparse.csr_array((np.ones(len(movers)), (np.arange(len(movers)), targets)), (added, rows.states))
    everyone = np.concatenate([owners, movers, resting])
    order = np.argsort(everyone, kind="stable")
    matrix = sparse.vstack([rows.matrix()[kept], moves], format="csr")[order]
    rewards = np.concatenate([rows.rewards[kept], np.zeros(added)])[order]
    ending = np.concatenate([rows.ending_probabilities()[kept], np.zeros(len(movers)), np.ones(len(resting))])[order]
    return from_matrix(matrix, everyone[order], rewards, ending), np.append(kept, np.full(added, _ADDED))[order]


def _level_states(rows: Rows, name: Callable[[int], str]) -> Ints:
    """The states on loops whose mean reward is 0. Refuses a loop whose mean is above it.

    Let every state quit for 0, and improve on always quitting. An improvement that never ends has found
    a gaining loop. Otherwise, a level loop is one made of rows that are as good as the best.
    """
    _, inside = graph.end_components(rows, rows.rewards > -np.inf)
    if not (rows.rewards[inside] > 0).any():
        return np.empty(0, np.int64)
    kept = np.flatnonzero(inside)
    game, _ = _rebuild(rows, kept, rows.owners()[kept], np.arange(rows.states))
    for step in improvements(Bellman(game, 1.0), game.first[1:] - INDEX(1), Meter()):
        if len(step.endless):
            chosen = step.improved.copy()
            chosen[step.endless] = step.backup.policy[step.endless]
            _, loop = graph.end_components(game, graph.mask(chosen, len(game.rewards)))
            raise _unbounded(name(game.owners()[loop.argmax()]))
    as_good = advantages(game, 1.0, step.values, 1.0) >= -64 * step.backup.rounding
    labels, tight = graph.end_components(game, as_good)
    # A loop that only costs is never level, however little it costs beside the largest value.
    return np.flatnonzero(np.isin(labels, labels[game.owners()[tight & (game.rewards > 0)]]))
