"""Agents that are given a finite model, and solve it exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.sweeps import Sweep, Unevaluated
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Floats
from rltoolkit.envs import capabilities
from rltoolkit.envs.conversion import to_mdp
from rltoolkit.envs.exploring import indexer_for
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.spaces.finite import listed_actions
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.policy_iteration import policy_iteration_steps
from rltoolkit.solvers.solution import Solution, warn_if_unfinished
from rltoolkit.solvers.solve import solve
from rltoolkit.solvers.value_iteration import value_iteration_steps

# After this much arithmetic, or this many iterations, `solve` finishes what the textbook method began.
_MOST_WORK = 500_000_000
_MOST_ITERATIONS = 3000
# Evaluating a policy costs about as much as this many backups.
_BACKUPS_PER_POLICY = 50


@trainer(needs.table)
def value_iteration(
    env: LiveEnv, seed: int, *, discount: float | None = None, tolerance: float | None = None
) -> Iterator[Progress]:
    mdp = to_mdp(env, discount)
    values = np.zeros(mdp.n_states)
    steps = _capped(value_iteration_steps(mdp, tolerance=tolerance), mdp, tolerance, backups=1)
    for count, step in enumerate(steps, 1):
        if step.iterations != count:
            yield _progress(env, step, step.values, "Finished by the fast solver")
        elif step.converged:
            yield _progress(env, step, step.values, "Solved", _largest_change(values, step.values))
        else:
            progress = _progress(env, step, step.values, f"Sweep {count}", _largest_change(values, step.values))
            yield replace(progress, working=Sweep(mdp, values))
        values = step.values


@trainer(needs.table)
def policy_iteration(
    env: LiveEnv, seed: int, *, discount: float | None = None, tolerance: float | None = None
) -> Iterator[Progress]:
    mdp = to_mdp(env, discount)
    values = np.zeros(mdp.n_states)
    steps = _capped(policy_iteration_steps(mdp, tolerance=tolerance), mdp, tolerance, _BACKUPS_PER_POLICY)
    policy = None
    for count, step in enumerate(steps, 1):
        if policy is None:
            yield replace(_progress(env, step, values, "Policy 1: a first guess"), working=Unevaluated())
        else:
            changes = int(np.count_nonzero(step.policy != policy))
            states = "state" if changes == 1 else "states"
            yield _progress(env, step, values, f"Policy {count}: improved in {changes:,} {states}")
        standing = "evaluated, and optimal" if step.converged else "evaluated"
        yield _progress(env, step, step.values, f"Policy {count}: {standing}", _largest_change(values, step.values))
        values = step.values
        policy = step.policy


def _capped(steps: Iterable[Solution], mdp: MDP, tolerance: float | None, backups: int) -> Iterator[Solution]:
    """The steps, each of which costs about as much as that many `backups`, ending in the optimum."""
    most_iterations = min(_MOST_WORK / (backups * mdp.rows.work), _MOST_ITERATIONS)
    for step in steps:
        yield step
        if not step.converged and step.iterations >= most_iterations:
            yield solve(mdp, tolerance=tolerance)
            return
    warn_if_unfinished(step, tolerance, Meter())


def _largest_change(before: Floats, after: Floats) -> float:
    finite = np.isfinite(before) & np.isfinite(after)
    return float(np.abs(after[finite] - before[finite]).max(initial=0))


def _progress(env: LiveEnv, step: Solution, values: Floats, label: str, residual: float | None = None) -> Progress:
    """An agent with the policy of `step`, which shows these `values`."""
    observations = env.observation_space
    actions = env.action_space
    method = f"discount {step.discount:g}"
    agent = TableAgent(
        observations,
        actions,
        indexer_for(observations, step.mdp),
        listed_actions(actions),
        step.policy,
        values,
        method=method,
        minimize=step.mdp.minimize,
    )
    if step.converged and not capabilities.is_native(env):  # It may show a mask that the model lacks.
        agent = replace(agent, q_values=step.q_values)
    return Progress(agent, label, step.mdp, residual, chosen={"discount": step.discount})
