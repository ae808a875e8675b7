"""Agents that are given a finite model, and solve it exactly."""

from collections.abc import Iterable, Iterator

import numpy as np

from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.envs.conversion import to_mdp
from rltoolkit.envs.live import LiveEnv
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.solvers.numerics.meter import Meter
from rltoolkit.solvers.policy_iteration import policy_iteration_steps
from rltoolkit.solvers.solution import Solution, warn_if_unfinished
from rltoolkit.solvers.solve import solve
from rltoolkit.solvers.value_iteration import value_iteration_steps

# After this much arithmetic, or this many iterations, `solve` finishes what the textbook method began.
_PATIENCE, _MOST_ITERATIONS = 500_000_000, 3000


def value_iteration(
    env: LiveEnv, seed: int, *, discount: float | None = None, tolerance: float | None = None
) -> Iterator[Progress]:
    mdp = to_mdp(env, discount)
    values = np.zeros(mdp.n_states)
    for count, step in enumerate(_capped(value_iteration_steps(mdp, tolerance=tolerance), mdp, tolerance, 1), 1):
        label, swept = "Solved" if step.converged else f"Sweep {count}", step.iterations == count
        yield _finite(
            env,
            mdp,
            step.policy,
            step.values,
            label if swept else "Finished by the fast solver",
            values if swept else None,
        )
        values = step.values


def policy_iteration(
    env: LiveEnv, seed: int, *, discount: float | None = None, tolerance: float | None = None
) -> Iterator[Progress]:
    mdp = to_mdp(env, discount)
    values = np.zeros(mdp.n_states)
    for count, step in enumerate(_capped(policy_iteration_steps(mdp, tolerance=tolerance), mdp, tolerance, 50), 1):
        yield _finite(
            env, mdp, step.policy, values, f"Policy {count}: {'improved' if count > 1 else 'a first guess'}", None
        )
        yield _finite(
            env,
            mdp,
            step.policy,
            step.values,
            f"Policy {count}: {'optimal' if step.converged else 'evaluated'}",
            values,
        )
        values = step.values


def _capped(steps: Iterable[Solution], mdp: MDP, tolerance: float | None, passes: int) -> Iterator[Solution]:
    """The steps, each of which costs about `passes` backups, ending in the optimum."""
    for step in steps:
        yield step
        if not step.converged and step.iterations >= min(_PATIENCE / (passes * mdp.rows.work), _MOST_ITERATIONS):
            yield solve(mdp, tolerance=tolerance)
            return
    warn_if_unfinished(step, tolerance, Meter())


def _finite(env: LiveEnv, mdp: MDP, policy: Ints, values: Floats, label: str, before: Floats | None) -> Progress:
    finite = np.isfinite(values) & np.isfinite(0 if before is None else before)
    residual = None if before is None else float(np.abs(values[finite] - before[finite]).max(initial=0))
    spaces = env.observation_space, env.action_space
    agent = TableAgent(
        *spaces, Indexer(spaces[0]), action_grid(spaces[1]), policy, values, method=f"discount {mdp.discount:g}"
    )
    return Progress(agent, label, mdp, residual)
