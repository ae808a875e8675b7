"""The optimum at discount 1, where a policy's value is its total reward."""

from dataclasses import replace

import numpy as np

from rltoolkit.core.arrays import Floats, last
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import graph
from rltoolkit.mdp.rows import follow
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.evaluation import Evaluator
from rltoolkit.solvers.numerics.improvement import Improvement, PolicyImprover
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.numerics.search import search
from rltoolkit.solvers.numerics.tolerance import Tolerance
from rltoolkit.solvers.undiscounted import lyapunov
from rltoolkit.solvers.undiscounted.loops import Reduction

# Where the best policy is too slow to end for its values to be computed, this discount finds a quicker one.
_SLIGHT_DISCOUNT = 1 - 1e-8
# That policy is only a start for elimination, so its search is cut short after this many backups.
_QUICKER_POLICY_BACKUPS = 200


def solve_total(reduction: Reduction, tolerance: Tolerance, start: Floats, meter: Meter) -> Answer:
    """The answer for `reduction.rows`. Its policy is proper: sure to end."""
    rows = reduction.rows
    bellman = Bellman(rows, 1.0)
    policy = reduction.proper
    if not len(reduction.level):  # On a level loop, sweeps can hold on to a value that no policy earns.
        evaluator = Evaluator(1.0, meter.tick)
        backup = search(bellman, start, 0.0, meter, reduction.proper, evaluator=evaluator)
        answer = lyapunov.proved(rows, backup.values, backup.policy, tolerance.absolute, meter, evaluator)
        if tolerance.is_met(answer.bound, answer.values):
            return answer
        start = answer.values
        policy = graph.made_to_end(rows, answer.policy, reduction.proper)
        if meter.spent or rows.is_chain:
            return Answer(start, policy, answer.bound, False)
    final = last(PolicyImprover(bellman, meter, start).improvements(policy))
    return judged(reduction, final, tolerance, meter)


def judged(reduction: Reduction, final: Improvement, tolerance: Tolerance, meter: Meter) -> Answer:
    """What can be proved of the last round of policy iteration."""
    rows = reduction.rows
    if not len(reduction.level):
        answer = lyapunov.proved(
            rows, final.values, final.policy, tolerance.absolute, meter, Evaluator(1.0, meter.tick)
        )
        if answer.bound is not None:
            return answer
    # Nothing bounds the optimum, but it can still be proved that the policy earns these values.
    error = lyapunov.chain_bound(follow(rows, final.policy), final.values, meter)
    is_earned = tolerance.is_met(error, final.values)
    if is_earned or meter.spent or rows.is_chain:
        return Answer(final.values, final.policy, None, final.is_stable and is_earned)
    quicker = search(Bellman(rows, _SLIGHT_DISCOUNT), np.zeros(rows.states), 0.0, Meter(_QUICKER_POLICY_BACKUPS))
    return Answer(quicker.values, graph.made_to_end(rows, quicker.policy, reduction.proper), None, False)


def lifted(reduction: Reduction, answer: Answer, tolerance: Tolerance) -> Answer:
    """The answer for the original model."""
    values = reduction.lift_values(answer.values)
    tempting = reduction.level[values[reduction.level] < -tolerance.absolute]
    if len(tempting) and (answer.converged or np.isinf(values[tempting]).any()):
        raise InputError(
            f"At discount 1 the total reward is not defined: {reduction.describe(tempting[0])} is on a loop whose "
            "gains and losses cancel, and going round it for ever may beat ending. Use a discount below 1 or a horizon."
        )
    return replace(answer, values=values, policy=reduction.lift_policy(answer.policy))
