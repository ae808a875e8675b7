"""Policy iteration, whole or a step at a time."""

from collections.abc import Iterator
from typing import Any

from rltoolkit.core.arrays import last
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.discounted import Answer, solve_discounted
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.improvement import improvements
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import Tolerance, tolerance_of
from rltoolkit.solvers.optimum import finish_discounted, finish_total
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished
from rltoolkit.solvers.undiscounted import loops, total


def policy_iteration(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    initial_policy: Any = None,
    initial_values: Any = None,
    progress: Reporter = True,
) -> Solution:
    """Evaluate a policy exactly, make it greedy for its own values, and repeat until it stays the same.

    The first policy is `initial_policy`, or else greedy for `initial_values` (zero by default). At discount 1,
    where that policy could never end, it starts with actions that do.
    """
    with Meter(max_iterations, progress) as meter:
        answer = last(_rounds(mdp, tolerance_of(tolerance), initial_policy, initial_values, meter))
    return warn_if_unfinished(package(mdp, answer, meter.iterations), tolerance, meter)


def policy_iteration_steps(
    mdp: MDP, *, tolerance: float | None = None, initial_policy: Any = None, initial_values: Any = None
) -> Iterator[Solution]:
    """Each policy of `policy_iteration`, with its own values."""
    meter = Meter()
    for answer in _rounds(mdp, tolerance_of(tolerance), initial_policy, initial_values, meter):
        yield package(mdp, answer, meter.iterations)


def _rounds(mdp: MDP, tolerance: Tolerance, initial_policy: Any, initial_values: Any, meter: Meter) -> Iterator[Answer]:
    values = policies.first_values(policies.check_model(mdp), initial_values)
    rows, discount = mdp.rows, mdp.discount
    bellman = Bellman(rows, discount)
    policy = bellman(values).policy if initial_policy is None else policies.chosen_rows(mdp, initial_policy)
    if discount == 1:
        reduction = loops.reduce(rows, mdp.describe)
        for step in improvements(Bellman(reduction.rows, 1.0), reduction.lower_policy(policy), meter):
            if step.last and not (meter.spent and step.changes):
                answer = total.judged(reduction, step.values, step.policy, not step.changes, tolerance, meter)
                yield finish_total(reduction, answer, tolerance, meter, mdp.describe)
            else:
                answer = Answer(step.values, step.policy, None, False)
                yield total.lifted(reduction, answer, tolerance.absolute, mdp.describe)
        return
    for step in improvements(bellman, policy, meter):
        # These values are the policy's own, so one bound serves for both.
        bound = (max(step.backup.residual, step.misfit) + step.backup.rounding) / (1 - discount) * (1 + 1e-15)
        answer = Answer(step.values, step.policy, bound, step.last and bound <= tolerance.absolute)
        if step.last and not answer.converged and not meter.spent:
            answer = solve_discounted(bellman, tolerance.absolute, step.values, Meter())
        yield finish_discounted(rows, discount, answer, tolerance, meter) if step.last else answer
