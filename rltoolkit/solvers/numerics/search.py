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
from rltoolkit.solvers.numerics import gauss_seidel
from rltoolkit.solvers.numerics.bellman import Backup, Bellman, halving_time
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.meter import Meter

# Under this much work a pass, a call from Python costs more than the arithmetic.
_SMALL = 20_000
_TURNS = 6
# A policy has settled when it changes in a smaller share of the states than this.
_SETTLED = 1e-4
# Sweeps of one policy between counted iterations, so that `max_iterations` and progress have effect.
_LONGEST_RELAXATION = 1000


def search(bellman: Bellman, values: Floats, goal: float, meter: Meter, safe: Array | None = None) -> Backup:
    """A backup whose spread is under `goal` or down to rounding, unless the meter runs out first.

    At discount 1, `safe` is a policy that is sure to end.
    """
    state = _Search(bellman, bellman(values), goal, meter, safe)
    meter.count(state.spread)
    proposals = state.proposals()
    while state.spread > max(goal, state.backup.rounding) and not meter.spent:
        if (proposal := next(proposals, None)) is None:
            break
        state.backup = bellman(proposal)
        meter.count(state.spread)
    return state.backup


class _Search:
    """Each method yields values to try, and finds their backup in `self.backup` when it resumes."""

    def __init__(self, bellman: Bellman, backup: Backup, goal: float, meter: Meter, safe: Array | None) -> None:
        self.bellman, self.backup, self.goal, self.meter, self.safe = bellman, backup, goal, meter, safe
        self.rows, self.discount = bellman.rows, bellman.discount
        self.evaluator = Evaluator(self.discount, meter.tick)
        self.last_policy: Array | None = None

    @property
    def spread(self) -> float:
        return self.bellman.spread(self.backup)

    def proposals(self) -> Iterator[Floats]:
        rows, small = self.rows, self.rows.work < _SMALL
        if self.bellman.parallel_only:
            yield from self._relaxed_policies_alone()
            return
        if not small:
            yield from self._relaxed_policies()
        goals = _goals(rows)
        if small and len(goals):
            yield gauss_seidel.sweep_small(rows, self.discount, self._pessimistic(), self.goal / 2, 10**6 // rows.work)
        for turn in range(_TURNS):
            if turn or (len(goals) and not small):
                yield from self._ordered_sweeps(goals, 128 * 2**turn, first=turn == 0)
            yield from self._solved_policies(8 * 2**turn, exact=turn > 1)
            if self.evaluator.failures and rows.is_chain:
                return

    def _forcing(self) -> float:
        """The share of the residual to leave in an evaluation: less as the policy settles."""
        policy, last = self.backup.policy, self.last_policy
        self.last_policy = policy
        return 0.02 if last is None else min(0.02, int(np.count_nonzero(policy != last)) / len(policy))

    def _relaxed_policies(self) -> Iterator[Floats]:
        best, stalls = np.inf, 0
        while stalls < 5:
            forcing, chain = self._forcing(), self.bellman.follow(self.backup.policy)
            # While the policy is still changing, evaluating it is worth only a few times the cost of improving it.
            limit = np.inf if forcing < _SETTLED else 8 + self.rows.work / chain.work
            values = self.evaluator.relax(chain, self.backup.values, max(self.goal / 2, forcing * self.spread), limit)
            del chain
            if self.evaluator.mixes_slowly:
                return
            yield values
            best, stalls = (self.spread, 0) if self.spread < best / 2 else (best, stalls + 1)

    def _relaxed_policies_alone(self) -> Iterator[Floats]:
        """Modified policy iteration to the end, or until rounding has the values going round in a cycle."""
        halving = halving_time(self.discount)
        best, stalls = np.inf, 0
        while stalls < halving:
            forcing = self._forcing()
            chain = self.bellman.follow(self.backup.policy)
            goal = max(self.goal / 2, forcing * self.spread)
            limit = _LONGEST_RELAXATION if forcing < _SETTLED else 8 + self.rows.work / chain.work
            yield self.evaluator.relax(chain, self.backup.values, goal, limit)
            # While the policy changes, value is still spreading, and the residual need not fall.
            spreading = forcing >= _SETTLED and self.spread > self.backup.rounding / (1 - self.discount)
            if self.spread < best / 2 or spreading:
                best, stalls = self.spread, 0
            else:
                stalls += self.evaluator.sweeps

    def _solved_policies(self, patience: int, exact: bool) -> Iterator[Floats]:
        best, stalls, self.last_policy = np.inf, 0, None
        failures = self.evaluator.failures
        while stalls < patience and self.evaluator.failures == failures:
            forcing = 0.0 if exact else self._forcing()
            goal = max(self.goal / 2, forcing * self.spread)
            enough = max(goal, 0.5 * self.spread) if forcing else goal
            policy = self.backup.policy
            if self.safe is not None:
                policy = graph.made_to_end(self.rows, policy, self.safe)
            yield self.evaluator.solve(follow(self.rows, policy), self.backup.values, goal, enough)
            best, stalls = (self.spread, 0) if self.spread < best / 2 else (best, stalls + 1)

    def _ordered_sweeps(self, goals: Array, limit: int, first: bool) -> Iterator[Floats]:
        # Value spreads from the goals and from the best rewards; later, from the best values.
        merit = self.backup.values
        if merit.max() > 0 or not len(goals):
            goals = np.union1d(goals, np.flatnonzero(merit == merit.max()))
        goals = goals[np.argsort(-merit[goals], kind="stable")]
        order = graph.upstream_order(graph.predecessors(self.rows, 0.5), goals, merit[goals])
        values = self._pessimistic() if first else merit
        while True:
            before = self.spread
            yield gauss_seidel.sweep_in_order(
                self.rows, self.discount, values, order, self.goal / 2, limit, self.meter.tick
            )
            if self.spread > before / 10 and not first:
                return
            values, first = self.backup.values, False
            order = np.argsort(-values).astype(INDEX)

    def _pessimistic(self) -> Floats:
        """Values from below. Sweeps correct a low guess at once, but a high one only a step's cost at a time."""
        horizon = 1 / (1 - self.discount) if self.discount < 1 else 10.0 * self.rows.states
        return self.backup.values + min(self.backup.low, 0.0) * horizon


@kernel
def _goals(rows: Rows) -> Array:
    """The states that can end the episode, or that no action leaves."""
    goals, count = np.empty(len(rows.first) - 1, np.uint32), 0
    for state in range(len(goals)):
        ends, leaves = False, False
        for row in range(rows.first[state], rows.first[state + 1]):
            ends |= rows.ends[row]
        for entry in range(rows.indptr[rows.first[state]], rows.indptr[rows.first[state + 1]]):
            if rows.successors[entry] != state and rows.probabilities[entry] > 0:
                leaves = True
                break
        goals[count] = state
        count += ends or not leaves
    return goals[:count]
