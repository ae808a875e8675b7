"""Agents that are given the simulator, and never step the live environment."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from rltoolkit import checks
from rltoolkit.agents.base import ContinuousAgent, Progress
from rltoolkit.continuous import fitted, gridding, planning, rollouts
from rltoolkit.continuous.planning import Plan
from rltoolkit.continuous.simulator import Simulator, action_grid
from rltoolkit.envs.conversion import to_simulator
from rltoolkit.envs.live import LiveEnv
from rltoolkit.errors import ConvergenceWarning
from rltoolkit.files import archive


def fitted_value_iteration(
    env: LiveEnv, seed: int, *, discount: float = 0.99, action_levels: int | None = None, **options: Any
) -> Iterator[Progress]:
    """With any further option of `rl.fitted_value_iteration`, it runs just that, and tries nothing else."""
    simulator = to_simulator(env)
    tally = rollouts.Tally(simulator)
    yield from _continuous(env, simulator, tally, fitted_plans(tally.simulator, discount, seed, action_levels, options))


def discretized(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are those of `grid_plans`."""
    simulator = to_simulator(env)
    tally = rollouts.Tally(simulator)
    yield from _continuous(env, simulator, tally, gridding.grid_plans(tally.simulator, seed, **options))


def fitted_plans(
    simulator: Simulator,
    discount: float,
    seed: int,
    action_levels: int | None,
    options: dict[str, Any],
    **settings: Any,
) -> Iterator[Plan]:
    if not options:
        yield from planning.plans(
            simulator, checks.number("discount", discount, 0, 1), seed, action_levels=action_levels, **settings
        )
        return
    solution = fitted.fitted_value_iteration(
        simulator, discount=discount, action_levels=action_levels, seed=seed, **options
    )
    arena = settings.get("arena", simulator)
    random = rollouts.wander(arena, action_grid(simulator.actions, action_levels), seed)
    yield Plan(
        solution.policy,
        solution.value,
        f"{solution.iterations} iterations",
        rollouts.run(arena, solution.policy, 10, seed),
        random.score,
    )


def warn_if_no_better(plan: Plan) -> None:
    if plan.trial.score <= plan.random_score and not plan.trial.unbeatable:
        warnings.warn(
            f"In the simulator, the plan scores {plan.trial.score:.4g}, which is no better than random play "
            f"({plan.random_score:.4g}). Try other settings, or another agent.",
            ConvergenceWarning,
            stacklevel=2,
        )


def lent(simulator: Simulator) -> dict[str, object]:
    """The parts of a simulator that are somebody else's code, which a saved agent asks the environment for."""
    parts = {
        "simulator": simulator,
        **{name: getattr(simulator, name) for name in ("reward", "terminated", "state_of")},
    }
    return {name: part for name, part in parts.items() if not archive.is_data(part)}


def _continuous(env: LiveEnv, simulator: Simulator, tally: rollouts.Tally, plans: Iterable[Plan]) -> Iterator[Progress]:
    borrowed = lent(simulator)

    def report(plan: Plan) -> Progress:
        parts = planning.with_simulator(plan.policy, simulator), plan.value, simulator.state_of
        agent = ContinuousAgent(
            env.observation_space,
            env.action_space,
            *parts,
            method=plan.method,
            simulator_steps=tally.steps,
            borrowed=borrowed,
        )
        return Progress(agent, f"{plan.method.capitalize()}: {plan.trial.score:.4g} in simulation", simulator)

    for plan in plans:
        yield report(plan)
        counted = tally.steps
    warn_if_no_better(plan)
    if tally.steps > counted:
        yield report(plan)
