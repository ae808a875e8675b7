"""Value iteration and policy iteration as the textbooks give them, whole or a step at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rltoolkit.arrays import Floats, last
from rltoolkit.finite import loops, policies, total
from rltoolkit.finite.bellman import Bellman, halving_time
from rltoolkit.finite.discounted import Answer, as_it_stands, refined, solve_discounted
from rltoolkit.finite.improvement import improvements
from rltoolkit.finite.meter import Meter, Reporter
from rltoolkit.finite.model import MDP
from rltoolkit.finite.optimum import finish_discounted, finish_total
from rltoolkit.finite.solution import Solution, package, warn_if_unfinished
from rltoolkit.finite.tolerance import Tolerance, tolerance_of


def value_iteration(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    initial_values: Any = None,
    progress: Reporter = True,
) -> Solution:
    """Repeat V <- T V in all states at once, from zero, until discount / (1 - discount) * |T V - V| <= tolerance.

    At discount 1 a small change proves nothing, so the last iteration checks the values as `solve` does.
    """
    with Meter(max_iterations, progress) as meter:
        answer = last(_sweeps(mdp, tolerance_of(tolerance), initial_values, meter))
    return warn_if_unfinished(package(mdp, answer, meter.iterations), tolerance, meter)


def value_iteration_steps(
    mdp: MDP, *, tolerance: float | None = None, initial_values: Any = None
) -> Iterator[Solution]:
    """The `Solution` after each sweep of `value_iteration`."""
    meter = Meter()
    for answer in _sweeps(mdp, tolerance_of(tolerance), initial_values, meter):
        yield package(mdp, answer, meter.iterations)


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


def _sweeps(mdp: MDP, tolerance: Tolerance, initial_values: Any, meter: Meter) -> Iterator[Answer]:
    values = policies.first_values(policies.check_model(mdp), initial_values)
    if mdp.discount == 1:
        yield from _undiscounted_sweeps(mdp, tolerance, values, meter)
        return
    bellman = Bellman(mdp.rows, mdp.discount)
    best, stalls = np.inf, 0
    while True:
        backup = bellman(values)
        meter.count(backup.residual)
        values = backup.values
        answer = as_it_stands(bellman, backup, tolerance.absolute)
        best, stalls = (backup.residual, 0) if backup.residual < best / 2 else (best, stalls + 1)
        only_rounding_left = backup.residual <= backup.rounding or stalls > halving_time(mdp.discount)
        if answer.converged or only_rounding_left or meter.spent:
            break
        yield answer
    if not answer.converged and not meter.spent:
        answer = refined(mdp.rows, mdp.discount, tolerance.absolute, answer, Meter())
    yield finish_discounted(mdp.rows, mdp.discount, answer, tolerance, meter)


def _undiscounted_sweeps(mdp: MDP, tolerance: Tolerance, values: Floats, meter: Meter) -> Iterator[Answer]:
    reduction = loops.reduce(mdp.rows, mdp.describe)
    bellman, best, stalls = Bellman(mdp.rows, 1.0), np.inf, 0
    while True:
        backup = bellman(values)
        change = np.abs(backup.values - values)
        change[reduction.doomed] = 0  # These fall for ever.
        values, residual = backup.values, float(change.max())
        meter.count(residual)
        # Values that go round a level loop, or creep down a nearly free one, would never settle.
        best, stalls = (residual, 0) if residual < 0.99 * best else (best, stalls + 1)
        if residual <= max(tolerance.absolute, backup.rounding) or stalls > 10 * mdp.n_states + 1000:
            answer = total.solve_total(reduction, tolerance, values, Meter())
            yield finish_total(reduction, answer, tolerance, Meter(), mdp.describe)
            return
        yield Answer(values, backup.policy, None, False)
        if meter.spent:
            return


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
