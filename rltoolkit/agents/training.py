"""`train`, and the one stream of progress behind it, the viewer and the benchmark."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rltoolkit.agents import catalog
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import last
from rltoolkit.core.errors import InputError
from rltoolkit.envs.live import LiveEnv, Step
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.simulation.rollouts import seeds


def train(agent: Any, env: Any, *, steps: int | None = None, seed: int | None = None, **options: Any) -> Agent:
    """Train an agent by name, a plug-in file, or a function like a plug-in's. None chooses the best that fits.

    `steps` is a hard cap on steps of the live environment; by default it is the agent's own. Planners work on a
    copy and take none. `options` go to the agent.
    """
    return replace(last(train_steps(agent, env, steps=steps, seed=seed, **options)).agent, finished=True)


def train_steps(
    agent: Any,
    env: Any,
    *,
    steps: int | None = None,
    seed: int | None = None,
    on_step: Callable[[Step], None] | None = None,
    **options: Any,
) -> Iterator[Progress]:
    """`train`, as a `Progress` for each stage. `on_step` sees every reset and step of the live environment."""
    env = as_env(env)
    kind = catalog.find(catalog.choose(env)[0] if agent is None else agent)
    kind.check(env, options)
    cap = kind.steps if steps is None else checks.whole("steps", steps, 0)
    if kind.steps and not cap and kind.name in catalog.KINDS:
        raise InputError(f"{kind.name} learns from steps of the environment, so steps must be at least 1.")
    seeding = seeds(None if seed is None else checks.whole("seed", seed, 0))
    return _stamped(kind, LiveEnv(env, cap, next(seeding), on_step), next(seeding) % 2**31, options)


def _stamped(kind: catalog.Kind, env: LiveEnv, seed: int, options: dict[str, Any]) -> Iterator[Progress]:
    settings = {name: repr(value) for name, value in options.items()}
    world = Layout.of(env)
    for progress in kind.load()(env, seed, **options):
        agent = progress.agent.settled_in(world)
        agent = replace(agent, name=kind.name, env_steps=env.steps, finished=False, settings=settings)
        yield replace(progress, agent=agent, episodes=env.episodes)
