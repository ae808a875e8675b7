"""Driving the Bellman residual down, by whichever method is seen to make progress.

1. Modified policy iteration, while plain sweeps evaluate a policy quickly (the model mixes fast).
2. Ordered Gauss-Seidel sweeps, when it does not and there are goals for value to spread from.
3. Policy iteration with inexact Krylov evaluation, when sweeps stall or there are no goals.

The last two take turns, with growing allowances, until one finishes. A full backup checks every step.
"""

from collections.abc import Iterator

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.compiled import kernel
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import INDEX, Rows, follow
from rltoolkit.solvers.numerics import gauss_seidel, small
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import sweeps_to_wait
from rltoolkit.solvers.numerics.evaluation import LIKELY, Evaluator
from rltoolkit.solvers.numerics.meter import Meter, Stalls

# Under this much work a pass, threads gain little, and method 1 starts inside one kernel.
_ONE_THREAD = 400_000
_ONE_THREAD_DENSE = 2_000_000
# Under this much, a call from Python costs more than the arithmetic.
SMALL_MODEL = 20_000
# Such a model is first swept inside one kernel, for this much work: about a millisecond's.
_SMALL_MODEL_WORK = 1_000_000
# Value has nowhere to travel if more than this share of the states are goals.
_FEW_GOALS = 0.5

# Methods 2 and 3 take this many turns each. Their allowances start at these and double with each turn.
_TURNS = 6
_FIRST_SWEEPS = 128
_FIRST_PATIENCE = 8
# From this turn on, policies are evaluated exactly, since inexact evaluation may cycle.
_FIRST_EXACT_TURN = 2
# Ordered sweeps keep their turn while each pass gets to the end, and divides the residual by this.
_GOOD_PASS = 10
# At discount 1, a guess from below allows for an episode of this many steps for each state.
_STEPS_PER_STATE = 10.0

# The forcing term, as in an inexact Newton method, is the share of the residual that an evaluation may leave.
_LARGEST_FORCING = 0.02
# If that is slow to come, this share is enough for a step forward.
_ROUGH_FORCING = 0.5
# A policy has settled when it changes in a smaller share of the states than this.
_SETTLED = 1e-4
# Until then, evaluating it is worth this many sweeps, plus the cost of improving it.
_UNSETTLED_SWEEPS = 8
# Modified policy iteration gives way after this many policies that fail to halve the residual.
_RELAXED_PATIENCE = 5
# Sweeps of one policy between counted iterations on a device, so that `max_iterations` and progress have effect.
_LONGEST_RELAXATION = 1000


def search(
    bellman: Bellman,
    values: Floats,
    goal: float,
    meter: Meter,
    proper: Array | None = None,
    highest: float = np.inf,
    evaluator: Evaluator | None = None,
) -> Backup:
    """A backup whose spread is under `goal` or down to rounding, unless the meter or the methods run out first.

    At discount 1, `proper` is a policy that is sure to end. The search also stops at any value above `highest`.
    An `evaluator` that has seen the same transitions remembers what worked for them.
    """
    one_thread = _ONE_THREAD_DENSE if bellman.own_rows.is_dense else _ONE_THREAD
    if bellman.discount < 1 and bellman.work < one_thread and not bellman.parallel_only:
        backup = small.iterate(bellman, values, goal, meter)
    else:
        backup = bellman(values)
        meter.count(bellman.spread(backup))
    if bellman.spread(backup) <= goal:
        return backup
    state = _Search(bellman, backup, goal, meter, proper, evaluator or Evaluator(bellman.discount, meter.tick))
    proposals = state.proposals()
    while state.spread > max(goal, state.backup.rounding) and not meter.spent:
        proposal = next(proposals, None)
        if proposal is None:
            break
        state.backup = bellman(proposal)
        meter.count(state.spread)
        if highest < np.inf and proposal.max() > highest:
            break
    return state.backup


class _Search:
    """Each method yields values to try, and finds their backup in `self.backup` when it resumes."""

    def __init__(
        self, bellman: Bellman, backup: Backup, goal: float, meter: Meter, proper: Array | None, evaluator: Evaluator
    ) -> None:
        self.bellman = bellman
        self.discount = bellman.discount
        self.backup = backup
        self.aim = goal / 2  # Short of the goal, so that the backup that checks a method agrees with it.
        self.meter = meter
        self.proper = proper
        self.evaluator = evaluator
        self.last_policy: Array | None = None

    @property
    def rows(self) -> Rows:
        return self.bellman.rows

    @property
    def spread(self) -> float:
        return self.bellman.spread(self.backup)

    def proposals(self) -> Iterator[Floats]:
        if self.bellman.parallel_only:
            yield from self._relaxed_policies_alone()
            return
        is_small = self.bellman.work < SMALL_MODEL
        if not is_small and not self.evaluator.mixes_slowly:
            yield from self._relaxed_policies()
        rows = self.rows
        goals = _goals(rows)
        if is_small and _has_few(goals, rows):
            sweeps = _SMALL_MODEL_WORK // rows.work
            yield gauss_seidel.sweep_small(rows, self.discount, self._pessimistic(), self.aim, sweeps)
        has_far_to_go = not is_small and not rows.is_chain and _has_few(goals, rows) and not graph.fans_out(rows)
        for turn in range(_TURNS):
            if turn or has_far_to_go:
                yield from self._ordered_sweeps(goals, _FIRST_SWEEPS * 2**turn, first=turn == 0)
            yield from self._solved_policies(_FIRST_PATIENCE * 2**turn, exact=turn >= _FIRST_EXACT_TURN)
            if self.evaluator.failures and rows.is_chain:
                return

    def _forcing(self) -> float:
        """The share of the residual to leave in an evaluation: less as the policy settles."""
        policy = self.backup.policy
        last = self.last_policy
        self.last_policy = policy
        if last is None:
            return _LARGEST_FORCING
        share_changed = int(np.count_nonzero(policy != last)) / len(policy)
        return min(_LARGEST_FORCING, share_changed)

    def _relaxed(self, forcing: float, most_sweeps: float) -> Floats:
        """The values after some plain sweeps of the greedy policy."""
        chain = self.bellman.follow(self.backup.policy)
        if forcing >= _SETTLED:
            most_sweeps = _UNSETTLED_SWEEPS + self.bellman.work / chain.work
        return self.evaluator.relax(chain, self.backup.values, max(self.aim, forcing * self.spread), most_sweeps)

    def _relaxed_policies(self) -> Iterator[Floats]:
        """Method 1."""
        stalls = Stalls()
        while stalls.count < _RELAXED_PATIENCE:
            values = self._relaxed(self._forcing(), np.inf)
            if self.evaluator.mixes_slowly:
                return
            yield values
            stalls.record(self.spread)

    def _relaxed_policies_alone(self) -> Iterator[Floats]:
        """Method 1 to the end, or until it is plain that sweeps will never get there."""
        patience = sweeps_to_wait(self.bellman)
        stalls = Stalls()
        while stalls.count < patience:
            forcing = self._forcing()
            yield self._relaxed(forcing, _LONGEST_RELAXATION)
            # While the policy changes, value is still spreading, and the residual need not fall.
            if forcing >= _SETTLED and self.spread > self.backup.rounding / (1 - self.discount):
                stalls.restart(self.spread)
            else:
                stalls.record(self.spread, self.evaluator.sweeps)

    def _ordered_sweeps(self, goals: Array, limit: int, first: bool) -> Iterator[Floats]:
        """Method 2. Value spreads from the goals and from the best rewards; later, from the best values."""
        values = self.backup.values
        if values.max() > 0 or not len(goals):
            goals = np.union1d(goals, np.flatnonzero(values == values.max()))
        goals = goals[np.argsort(-values[goals], kind="stable")]
        order = graph.upstream_order(graph.predecessors(self.rows, LIKELY), goals, values[goals])
        if first:
            values = self._pessimistic()
        while True:
            before = self.spread
            values, has_settled = gauss_seidel.sweep_in_order(
                self.rows, self.discount, values, order, self.aim, limit, self.meter.tick
            )
            yield values
            if not has_settled or (self.spread > before / _GOOD_PASS and not first):
                return
            first = False
            values = self.backup.values
            order = np.argsort(-values).astype(INDEX)

    def _solved_policies(self, patience: int, exact: bool) -> Iterator[Floats]:
        """Method 3, until `patience` policies fail to halve the residual."""
        self.last_policy = None
        stalls = Stalls()
        failures = self.evaluator.failures
        while stalls.count < patience and self.evaluator.failures == failures:
            forcing = 0.0 if exact else self._forcing()
            goal = enough = max(self.aim, forcing * self.spread)
            if forcing:
                enough = max(goal, _ROUGH_FORCING * self.spread)
            policy = self.backup.policy
            if self.proper is not None:
                policy = graph.made_to_end(self.rows, policy, self.proper)
            yield self.evaluator.solve(follow(self.rows, policy), self.backup.values, goal, enough)
            stalls.record(self.spread)

    def _pessimistic(self) -> Floats:
        """Values from below. Sweeps correct a low guess at once, but a high one only a step's cost at a time."""
        horizon = _STEPS_PER_STATE * self.rows.states
        if self.discount < 1:
            horizon = 1 / (1 - self.discount)
        return self.backup.values + min(self.backup.low, 0.0) * horizon


def _has_few(goals: Array, rows: Rows) -> bool:
    return 0 < len(goals) < _FEW_GOALS * rows.states


@kernel
def _goals(rows: Rows) -> Array:
    """The states that can end the episode, or that no action leaves."""
    goals = np.empty(len(rows.first) - 1, np.uint32)
    count = 0
    for state in range(len(goals)):
        ends = leaves = False
        for row in range(rows.first[state], rows.first[state + 1]):
            ends |= rows.ends[row]
        for entry in range(rows.indptr[rows.first[state]], rows.indptr[rows.first[state + 1]]):
            if rows.successors[entry] != state and rows.probabilities[entry] > 0:
                leaves = True
                break
        goals[count] = state
        count += ends or not leaves
    return goals[:count]
