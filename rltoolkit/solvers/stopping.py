"""When value iteration and policy iteration stop, and what their steps prove. Neither algorithm depends on this.

Under a discount, the residual max |T V - V| bounds the error. At discount 1 it does not, so the model's loops are
analysed first, and the answer is proved by a Lyapunov function. Either way, it is then finished as `solve`'s is.
"""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.discounted.contraction import proved_by, refined, solve_discounted
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Backup, Bellman
from rltoolkit.solvers.numerics.bounds import policy_bound, sweeps_to_wait
from rltoolkit.solvers.numerics.improvement import Improvement
from rltoolkit.solvers.numerics.meter import Meter, Stalls
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.optimum import finish_discounted, finish_total
from rltoolkit.solvers.undiscounted import loops, total

# At discount 1, values that go round a level loop, or creep down a nearly free one, would never settle. So the
# residual must fall to this share of itself, within some sweeps for each state and some more.
_SLIGHT_FALL = 0.99
_SWEEPS_PER_STATE = 10
_SPARE_SWEEPS = 1000


def for_value_iteration(
    mdp: MDP, bellman: Bellman, tolerance: Tolerance, meter: Meter
) -> "DiscountedSweeps | UndiscountedSweeps":
    if mdp.discount < 1:
        return DiscountedSweeps(bellman, tolerance, meter)
    return UndiscountedSweeps(mdp, tolerance, meter)


def for_policy_iteration(mdp: MDP, tolerance: Tolerance, meter: Meter) -> "DiscountedRounds | UndiscountedRounds":
    if mdp.discount < 1:
        return DiscountedRounds(mdp, tolerance, meter)
    return UndiscountedRounds(mdp, tolerance, meter)


class DiscountedSweeps:
    """Stop when the error bound is within the tolerance, or when more sweeps could not bring it there."""

    _answer: Answer
    _swept: Floats

    def __init__(self, bellman: Bellman, tolerance: Tolerance, meter: Meter) -> None:
        self._bellman = bellman
        self._tolerance = tolerance
        self._meter = meter
        self._stalls = Stalls()
        self._patience = sweeps_to_wait(bellman)

    def should_stop(self, values: Floats, backup: Backup) -> bool:
        residual = backup.residual
        self._meter.count(residual)
        self._stalls.record(residual)
        self._answer = proved_by(self._bellman, backup, self._tolerance.absolute)
        self._swept = values
        is_stuck = residual <= backup.rounding or self._stalls.count > self._patience
        return self._answer.converged or is_stuck or self._meter.spent

    def answer_so_far(self, backup: Backup) -> Answer:
        return replace(self._answer, swept=self._swept)

    def final_answer(self, backup: Backup) -> Answer:
        answer = self._answer
        if not answer.converged and not self._meter.spent:
            answer = refined(self._bellman, self._tolerance.absolute, answer, Meter())
        answer = finish_discounted(self._bellman, answer, self._tolerance, self._meter)
        if answer is self._answer and not answer.converged:
            return self.answer_so_far(backup)
        return answer


class UndiscountedSweeps:
    """Stop when the values settle, or show that they never will. They are then only a start for a proof."""

    _swept: Floats

    def __init__(self, mdp: MDP, tolerance: Tolerance, meter: Meter) -> None:
        self._reduction = loops.reduce(mdp.rows, mdp.describe)
        self._tolerance = tolerance
        self._meter = meter
        self._stalls = Stalls(_SLIGHT_FALL)
        self._patience = _SWEEPS_PER_STATE * mdp.n_states + _SPARE_SWEEPS
        self._is_done = False

    def should_stop(self, values: Floats, backup: Backup) -> bool:
        self._swept = values
        change = np.abs(backup.values - values)
        change[self._reduction.doomed] = 0  # These fall for ever.
        residual = float(change.max())
        self._meter.count(residual)
        self._stalls.record(residual)
        has_settled = residual <= max(self._tolerance.absolute, backup.rounding)
        self._is_done = has_settled or self._stalls.count > self._patience
        return self._is_done or self._meter.spent

    def answer_so_far(self, backup: Backup) -> Answer:
        return Answer(backup.values, backup.policy, None, False, swept=self._swept)

    def final_answer(self, backup: Backup) -> Answer:
        if not self._is_done:
            return self.answer_so_far(backup)
        answer = total.solve_total(self._reduction, self._tolerance, backup.values, Meter())
        return finish_total(self._reduction, answer, self._tolerance, Meter())


class DiscountedRounds:
    """The values of each round are its policy's own, so one bound serves for both."""

    def __init__(self, mdp: MDP, tolerance: Tolerance, meter: Meter) -> None:
        self.bellman = Bellman(mdp.rows, mdp.discount)
        self._tolerance = tolerance
        self._meter = meter

    def made_proper(self, policy: Array) -> Array:
        """Under a discount, every policy has values."""
        return policy

    def answer_so_far(self, step: Improvement) -> Answer:
        bound = policy_bound(self.bellman.discount, step.backup, step.policy_residual)
        return Answer(step.values, step.policy, bound, step.is_last and bound <= self._tolerance.absolute)

    def final_answer(self, step: Improvement) -> Answer:
        answer = self.answer_so_far(step)
        if not answer.converged and not self._meter.spent:
            answer = solve_discounted(self.bellman, self._tolerance.absolute, step.values, Meter())
        return finish_discounted(self.bellman, answer, self._tolerance, self._meter)


class UndiscountedRounds:
    """The rounds run on a reduced model, in which a proper policy is optimal, and are translated back."""

    def __init__(self, mdp: MDP, tolerance: Tolerance, meter: Meter) -> None:
        self._reduction = loops.reduce(mdp.rows, mdp.describe)
        self.bellman = Bellman(self._reduction.rows, 1.0)
        self._tolerance = tolerance
        self._meter = meter

    def made_proper(self, policy: Array) -> Array:
        return self._reduction.lower_policy(policy)

    def answer_so_far(self, step: Improvement) -> Answer:
        return total.lifted(self._reduction, Answer(step.values, step.policy, None, False), self._tolerance)

    def final_answer(self, step: Improvement) -> Answer:
        if self._meter.spent and not step.is_stable:
            return self.answer_so_far(step)
        answer = total.judged(self._reduction, step, self._tolerance, self._meter)
        return finish_total(self._reduction, answer, self._tolerance, self._meter)
