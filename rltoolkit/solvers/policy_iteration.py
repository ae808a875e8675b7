"""Policy iteration: find what a policy is worth, act greedily on that, and repeat.

    1. Start with any policy pi.
    2. Repeat until pi stays the same:

       (a) Evaluate. Solve these S linear equations for the values V of pi:

               V(s) = r(s, pi(s)) + discount * sum_s' P(s' | s, pi(s)) V(s')

       (b) Improve. In every state s:

               pi(s) <- argmax_a  r(s, a) + discount * sum_s' P(s' | s, a) V(s')

Each new policy is worth at least as much as the last in every state, and more in some. There are finitely many
policies, so the loop ends. When it does, V satisfies Bellman's equation, so pi is optimal. It takes far fewer rounds
than value iteration takes sweeps, but each round solves a linear system.

`_rounds` is the algorithm. Discount 1 and the proof of the answer are in `stopping.py`.
"""

from collections.abc import Iterator

from rltoolkit.core.arrays import Array, last
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import policies, stopping
from rltoolkit.solvers.numerics.answer import Answer
from rltoolkit.solvers.numerics.bellman import Bellman
from rltoolkit.solvers.numerics.improvement import PolicyImprover
from rltoolkit.solvers.numerics.meter import Meter, Reporter
from rltoolkit.solvers.numerics.tolerance import tolerance_of
from rltoolkit.solvers.policies import InitialValues, Policy
from rltoolkit.solvers.solution import Solution, package, warn_if_unfinished


def _rounds(mdp: MDP, policy: Array, tolerance: float | None, meter: Meter) -> Iterator[Answer]:
    """Each policy with its values, from the first `policy` on."""
    proof = stopping.for_policy_iteration(mdp, tolerance_of(tolerance), meter)
    improver = PolicyImprover(proof.bellman, meter)
    policy = proof.made_proper(policy)  # At discount 1, a policy has values only if it is sure to end.

    while True:
        values = improver.evaluate(policy)  # (a) V = r + discount * P V
        step = improver.improve(policy, values)  # (b) argmax_a r + discount * P V
        if step.is_last:  # The policy stays the same.
            break
        if step.is_evaluated:  # Unless its values were beyond floating point.
            yield proof.answer_so_far(step)
        policy = step.improved

    yield proof.final_answer(step)


def policy_iteration(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    initial_policy: Policy | None = None,
    initial_values: InitialValues = None,
    progress: Reporter = True,
) -> Solution:
    """Evaluate a policy exactly, make it greedy for its own values, and repeat until it stays the same.

    The first policy is `initial_policy`, or else greedy for `initial_values` (zero by default). At discount 1,
    where that policy could never end, it starts with actions that do.
    """
    policy = _first_policy(mdp, initial_policy, initial_values)
    with Meter(max_iterations, progress) as meter:
        answer = last(_rounds(mdp, policy, tolerance, meter))
    return warn_if_unfinished(package(mdp, answer, meter.iterations), tolerance, meter)


def policy_iteration_steps(
    mdp: MDP,
    *,
    tolerance: float | None = None,
    initial_policy: Policy | None = None,
    initial_values: InitialValues = None,
) -> Iterator[Solution]:
    """Each policy of `policy_iteration`, with its own values."""
    policy = _first_policy(mdp, initial_policy, initial_values)
    meter = Meter()
    for answer in _rounds(mdp, policy, tolerance, meter):
        yield package(mdp, answer, meter.iterations)


def _first_policy(mdp: MDP, initial_policy: Policy | None, initial_values: InitialValues) -> Array:
    values = policies.first_values(policies.check_model(mdp), initial_values)
    if initial_policy is None:
        return Bellman(mdp.rows, mdp.discount)(values).policy
    return policies.chosen_rows(mdp, initial_policy)
