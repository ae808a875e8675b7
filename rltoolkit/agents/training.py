"""`train`, and the one stream of progress behind it, the viewer and the benchmark."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rltoolkit.agents import catalog, verdicts
from rltoolkit.agents.declaring import Options
from rltoolkit.agents.trained import matching
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core import checks, generators
from rltoolkit.core.arrays import last
from rltoolkit.core.errors import InputError
from rltoolkit.envs import capabilities
from rltoolkit.envs.door import entry
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.steering import Step
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.simulation.rollouts import seeds

# A trainer's seed is below this, since some libraries keep theirs in a signed 32-bit integer.
_SEEDS = 2**31


def train(agent: object, env: object, *, steps: int | None = None, seed: int | None = None, **options: Any) -> Agent:
    """Train an agent by name, a Stable-Baselines3 class, or a plug-in's file or function. None chooses the best.

    `steps` is a hard cap on steps of the live environment; by default it is the agent's own. Planners work on a
    copy and take none. `options` go to the agent.
    """
    final = last(_started(agent, env, steps, seed, options, at_once=True))
    return replace(final.agent, finished=True)


def train_steps(
    agent: object,
    env: object,
    *,
    steps: int | None = None,
    seed: int | None = None,
    on_step: Callable[[Step], None] | None = None,
    **options: object,
) -> Iterator[Progress]:
    """`train`, as a `Progress` for each stage. `on_step` sees every reset and step of the live environment."""
    return _started(agent, env, steps, seed, options, on_step)


def _started(
    agent: object,
    env: object,
    steps: int | None,
    seed: int | None,
    options: Options,
    on_step: Callable[[Step], None] | None = None,
    at_once: bool = False,
) -> Iterator[Progress]:
    """With `at_once`, a trainer may leave out all but its last report."""
    if seed is not None:
        seed = checks.whole("seed", seed, 0)
    with generators.seeded(seed):  # A constructor may draw from them too.
        world = as_env(env)
        if agent is None:
            agent, _ = catalog.choose(world)
        kind = catalog.find(agent)
        kind.check(world, options)
        seeding = seeds(seed)
        if steps is None:
            steps = kind.default_steps(world, options)
        live = LiveEnv(world, _cap(kind, steps), next(seeding), on_step)
        reports = _reports(kind, live, next(seeding) % _SEEDS, options, at_once)
        if seed is None or (kind.built_in and capabilities.is_familiar(world)):
            return reports
        entry.seed_the_rest(world, next(seeding))
        return generators.isolated(reports, generators.states())


def _cap(kind: catalog.Kind, steps: int) -> int:
    cap = checks.whole("steps", steps, 0)
    if kind.built_in and kind.steps and not cap:
        raise InputError(f"{kind.name} learns from steps of the environment, so steps must be at least 1.")
    return cap


def _reports(kind: catalog.Kind, env: LiveEnv, seed: int, options: Options, at_once: bool) -> Iterator[Progress]:
    """The trainer's own, with what no trainer need keep track of: the world's labels, the steps and the episodes."""
    settings = {name: repr(value) for name, value in options.items()}
    world = Layout.of(env)
    trainer = kind.trainer(options)
    run = trainer.train
    if at_once and trainer.train_at_once is not None:
        run = trainer.train_at_once
    for progress in run(env, seed, **options):
        if trainer.records_settings:
            settings = dict(progress.agent.settings)
        agent = matching.settled_in(progress.agent, world)
        episodes = env.episodes
        verdict = agent.verdict
        if not verdict and env.steps and env.steps == env.cap:
            verdict = verdicts.from_episodes(env, kind.name, episodes)
        agent = replace(agent, name=kind.name, verdict=verdict, env_steps=env.steps, finished=False, settings=settings)
        yield replace(
            progress, agent=agent, episodes=episodes, episode_count=env.episode_count, total_return=env.total_return
        )
