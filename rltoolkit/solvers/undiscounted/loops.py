"""Discount 1: turning any model into one in which a proper policy (one that is sure to end) is optimal.

A loop here is an end component: a set of states, with rows that can keep visiting all of them for ever.

- A loop with a positive mean reward makes the total infinite, and is refused.
- Where rows that pay 0 can go round for ever, their states are worth the same. They hand their exits to
  one of them, which may also "rest": end the episode for 0.
- A state that cannot be sure to end or rest is doomed to pay for ever, and is worth -inf.
- Loops whose rewards cancel (+1, -1, +1, ...) are marked as level: they have no total.
"""

from dataclasses import dataclass

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, from_matrix
from rltoolkit.solvers.numerics.answer import Describe
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.bounds import UP, advantages
from rltoolkit.solvers.numerics.improvement import PolicyImprover
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.precise.arithmetic import SPARE_BUDGET, Budget
from rltoolkit.solvers.precise.iteration import improper_improvement

# The source of a row that is not in the original model.
_ADDED = -1
# A row counts as being as good as the best if it is within this many times the rounding of a backup.
_AS_GOOD = 64
# Gains and losses cancel if they agree to this share. Rewards such as 0.1 + 0.2 and 0.3 do not do so exactly.
_CANCELLING = 1e-10
# A row is taken as a jump if it leaves its state less often than the first, unless its reward might then overflow.
_SLOW_JUMP = 1e-6
_RAREST_JUMP = 1e-200
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Reduction:
    """A model with the same states and optimum, and a `proper` policy for it.

    `sources[i]` is the original row behind row i, or -1; it is None when the rows are the original ones.
    `free` marks the original rows that go round for nothing. `doomed` and `level` list states.
    """

    original: Rows
    rows: Rows
    proper: Array
    sources: Ints | None
    free: Bools | None
    doomed: Ints
    level: Ints
    describe: Describe

    def lift_values(self, values: Floats) -> Floats:
        if len(self.doomed):
            values = values.copy()
            values[self.doomed] = -np.inf
        return values

    def lift_policy(self, policy: Array) -> Array:
        """The policy in the original rows: each free loop is walked to its chosen exit, or for ever."""
        if self.sources is None:
            return policy
        original = self.original
        chosen = self.sources[policy]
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
        """A proper policy for these rows, which agrees with the original one where it can."""
        if self.sources is not None:
            places = np.full(len(self.original.rewards), _ADDED)
            places[self.sources[self.sources != _ADDED]] = np.flatnonzero(self.sources != _ADDED)
            policy = places[policy]
            own = (policy >= self.rows.first[:-1]) & (policy < self.rows.first[1:])
            policy = np.where(own, policy, self.proper).astype(INDEX)
        usable = self.rows.rewards[policy] > -np.inf
        return graph.made_to_end(self.rows, np.where(usable, policy, self.proper), self.proper)


def reduce(original: Rows, describe: Describe) -> Reduction:
    """Analyse the loops of a model. `describe` names a state in an error."""
    rows = original
    sources = free = leaders = None
    level: Ints = _NONE
    best_step = np.max(original.rewards, where=~original.ends, initial=-np.inf)
    if best_step >= 0:
        labels, inside = graph.end_components(original, original.rewards >= 0)
        paying = inside & (original.rewards > 0)
        if paying.any():
            raise _unbounded(describe(original.owners()[paying.argmax()]))
        if inside.any():
            free = inside
            leaders = np.unique(labels, return_index=True)[1][labels]
            rows, sources = _merge_free_loops(original, free, leaders)
    if best_step > 0:
        level = _level_states(rows, describe)
        if leaders is not None:
            level = np.flatnonzero(np.isin(leaders, leaders[level]))

    rows, order = graph.sure_to_end(rows)
    can_end = graph.mask(order, rows.states)
    doomed = np.flatnonzero(~can_end)
    if len(doomed):
        kept = np.flatnonzero((rows.rewards > -np.inf) & can_end[rows.owners()])
        rows, picked = _rebuild(rows, kept, rows.owners()[kept], doomed)
        if sources is not None:
            picked = np.where(picked == _ADDED, _ADDED, sources[picked])
        sources = picked
    return Reduction(original, rows, graph.ending_policy(rows, order), sources, free, doomed, level, describe)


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
    rows: Rows, kept: Ints, owners: Ints, resting: Ints, movers: Ints = _NONE, targets: Ints = _NONE
) -> tuple[Rows, Ints]:
    """The kept rows under their new owners, plus rows that pay 0 and end (`resting`) or move (`movers`).

    Each of the `movers` goes to its one of the `targets`. Also returns the old row behind each new one.
    """
    from scipy import sparse

    added = len(movers) + len(resting)
    moves = sparse.csr_array((np.ones(len(movers)), (np.arange(len(movers)), targets)), (added, rows.states))
    everyone = np.concatenate([owners, movers, resting])
    order = np.argsort(everyone, kind="stable")
    matrix = sparse.vstack([rows.matrix()[kept], moves], format="csr")[order]
    rewards = np.concatenate([rows.rewards[kept], np.zeros(added)])[order]
    ending = np.concatenate([rows.ending_probabilities()[kept], np.zeros(len(movers)), np.ones(len(resting))])[order]
    return from_matrix(matrix, everyone[order], rewards, ending), np.append(kept, np.full(added, _ADDED))[order]


def _level_states(rows: Rows, describe: Describe) -> Ints:
    """The states on loops whose mean reward is 0. Refuses a loop whose mean is above it.

    Let every state quit for 0, and improve on always quitting. An improvement that never ends has found
    a gaining loop. Otherwise, a level loop is one made of rows that are as good as the best.
    """
    _, inside = graph.end_components(rows, rows.rewards > -np.inf)
    if not (rows.rewards[inside] > 0).any():
        return _NONE
    game, quitting = _with_quitting(_jumps(rows), inside)
    for step in PolicyImprover(Bellman(game, 1.0), Meter()).improvements(quitting):
        if len(step.improper):
            greedy = step.improved.copy()
            greedy[step.improper] = step.backup.policy[step.improper]
            raise _unbounded(describe(_looping_state(game, greedy)))
    noise = _AS_GOOD * step.backup.rounding
    labels, tight = graph.end_components(game, advantages(game, 1.0, step.values, UP) >= -noise)
    # A loop that only costs is never level, however little it costs beside the largest value.
    paying = tight & (game.rewards > 0)
    if (_CANCELLING * game.rewards[paying] < noise).any():
        _refuse_hidden_gain(game, tight, describe)
    return np.flatnonzero(np.isin(labels, labels[game.owners()[paying]]))


def _jumps(rows: Rows) -> Rows:
    """Each row repeated until it leaves its state. Loops gain or lose as they did, but no long stay hides that."""
    entry_rows = np.repeat(np.arange(len(rows.rewards)), np.diff(rows.indptr))
    onward = rows.probabilities * (rows.successors != rows.owners()[entry_rows])
    leaving = np.bincount(entry_rows, onward, len(rows.rewards))
    is_slow = (leaving > _RAREST_JUMP) & (leaving < _SLOW_JUMP) & ~rows.ends
    scales = 1 / np.where(is_slow, leaving, 1.0)
    probabilities = np.where(is_slow[entry_rows], onward, rows.probabilities) * scales[entry_rows]
    return rows._replace(probabilities=probabilities, rewards=rows.rewards * scales)


def _refuse_hidden_gain(rows: Rows, tight: Bools, describe: Describe) -> None:
    """Look again, in more digits, at loops whose rewards may be lost in the rounding of far larger values."""
    game, quitting = _with_quitting(rows, tight)
    game = game._replace(rewards=game.rewards - _CANCELLING * np.abs(game.rewards))
    greedy = improper_improvement(game, quitting, Budget(SPARE_BUDGET, Meter().tick))
    if greedy is not None:
        raise _unbounded(describe(_looping_state(game, greedy)))


def _with_quitting(rows: Rows, allowed: Bools) -> tuple[Rows, Array]:
    """The allowed rows, with one more in each state that ends for 0; and the policy that always takes that."""
    kept = np.flatnonzero(allowed)
    game, _ = _rebuild(rows, kept, rows.owners()[kept], np.arange(rows.states))
    return game, game.first[1:] - INDEX(1)


def _looping_state(rows: Rows, policy: Array) -> int:
    """A state that an improper policy keeps coming back to."""
    _, loop = graph.end_components(rows, graph.mask(policy, len(rows.rewards)))
    return int(rows.owners()[loop.argmax()])
