"""Value iteration, whole or a step at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rltoolkit.core.arrays import Floats, last
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies
from rltoolkit.solvers.discounted import Answer, as_it_stands, refined
from rltoolkit.solvers.numerics.bellman import Bellman, halving_time
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import Tolerance, tolerance_of
from rltoolkit.solvers.optimum import finish_discounted, finish_total
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished
from rltoolkit.solvers.undiscounted import loops, total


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
