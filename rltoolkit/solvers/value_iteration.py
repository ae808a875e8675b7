"""Value iteration: back up every state, again and again, until the values stop changing.

The optimal values V* are the solution of Bellman's equation, V = T V, where

    (T V)(s) = max_a  r(s, a) + discount * sum_s' P(s' | s, a) V(s')

The algorithm turns that equation into an assignment:

    1. V(s) <- 0 in every state s.
    2. Repeat until convergence:  V <- T V, in all states at once.

The policy takes, in each state, the action that attains the max.

It converges because T is a contraction: a sweep multiplies the largest error by at most the discount. So once a sweep
changes no value by more than d, no value is further than d * discount / (1 - discount) from V*.

`_sweeps` is the algorithm. When to stop, in floating point and at discount 1, is in `stopping.py`.
"""

from collections.abc import Iterator

from rltoolkit.core.arrays import last
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies, stopping
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import tolerance_of
from rltoolkit.solvers.policies import InitialValues
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished


def _sweeps(mdp: MDP, initial_values: InitialValues, tolerance: float | None, meter: Meter) -> Iterator[Answer]:
    """The values and the policy after each sweep."""
    values = policies.first_values(mdp, initial_values)  # V <- 0, unless there is a better guess.
    bellman = Bellman(mdp.rows, mdp.discount)  # The operator T.
    rule = stopping.for_value_iteration(mdp, bellman, tolerance_of(tolerance), meter)

    while True:
        backup = bellman(values)  # max_a r + discount * P V, and the actions that attain it.
        if rule.should_stop(values, backup):
            break
        yield rule.answer_so_far(backup)
        values = backup.values  # V <- T V

    yield rule.final_answer(backup)


def value_iteration(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    initial_values: InitialValues = None,
    progress: Reporter = True,
) -> Solution:
    """Repeat V <- T V in all states at once, from zero, until discount / (1 - discount) * |T V - V| <= tolerance.

    At discount 1 a small change proves nothing, and very near 1 it never comes. There the last iteration
    finishes as `solve` does.
    """
    with Meter(max_iterations, progress) as meter:
        answer = last(_sweeps(policies.check_model(mdp), initial_values, tolerance, meter))
    return warn_if_unfinished(package(mdp, answer, meter.iterations), tolerance, meter)


def value_iteration_steps(
    mdp: MDP, *, tolerance: float | None = None, initial_values: InitialValues = None
) -> Iterator[Solution]:
    """The `Solution` after each sweep of `value_iteration`."""
    meter = Meter()
    for answer in _sweeps(policies.check_model(mdp), initial_values, tolerance, meter):
        yield package(mdp, answer, meter.iterations)
