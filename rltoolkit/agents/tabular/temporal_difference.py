"""The agents `q-learning` and `sarsa`: the loops around the rules in `finite.temporal`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rltoolkit.agents.tabular.tables import Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.envs import wrappers
from rltoolkit.envs.live import LiveEnv
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.learning import temporal_difference

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 1300
# How many times a run reports its progress. A large table, which each report copies, is reported less often.
_REPORTS = 100
_FEWEST_REPORTS = 4
# While somebody watches each step, a report may copy this many entries for each step since the last.
_WATCHED_ENTRIES_PER_STEP = 500
# Steps in one call of the compiled loop: few enough for their random numbers to stay in the cache.
_CHUNK = 2**15
# In place of no steps of exploring, since the schedule divides by them.
_AN_INSTANT = 1e-9


def q_learning(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    learning_rate: float | None = None,
    epsilon: float = 0.05,
    exploration: float = 0.5,
    initial_value: float = 0.0,
    bins: Any = None,
    edges: Any = None,
    action_levels: int = 3,
    on_policy: bool = False,
) -> Iterator[Progress]:
    """The chance of a random action falls from 1 toward 0 over the `exploration` share of the steps, and stops
    at `epsilon`. By default the learning rate falls with the visits to each state and action.
    """
    assert env.cap is not None
    table = table_for(env, seed, bins, edges, action_levels, _CELLS)
    settings = temporal_difference.Settings(
        discount=discount_for(env, discount),
        rate=_rate(learning_rate),
        on_policy=on_policy,
        epsilon=checks.number("epsilon", epsilon, 0, 1),
        exploring_steps=max(checks.number("exploration", exploration, 0) * env.cap, _AN_INSTANT),
    )
    q = np.full(table.shape, checks.number("initial_value", initial_value))
    visits = np.zeros(table.shape)
    loop = _compiled if _can_compile(env) else _stepped
    for _ in loop(table, q, visits, (*settings,), np.random.default_rng(seed)):
        yield Progress(table.agent(_greedy(q, visits, table.masks.safe), q), f"{env.steps:,} steps")


def sarsa(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are those of `q_learning`."""
    return q_learning(env, seed, on_policy=True, **options)


def _rate(given: float | None) -> float:
    if given is None:
        return temporal_difference.FALLING_RATE
    return checks.number("learning_rate", checks.positive("learning_rate", given), 0, 1)


def _greedy(q: Floats, visits: Floats, available: Bools) -> Ints:
    """The best available actions. One that was never tried has only its initial value, which is no evidence."""
    tried = available & (visits > 0)
    policy: Ints = np.where(tried, q, -np.inf).argmax(axis=1)
    if available.all():
        return policy
    return np.where(tried.any(axis=1), policy, available.argmax(axis=1))


def _can_compile(env: LiveEnv) -> bool:
    """Whether the steps may be drawn from the world's sampler, with nobody there to miss them."""
    return isinstance(env.unwrapped, FiniteEnv) and wrappers.is_bare(env.env, "rltoolkit") and not env.on_step


def _steps_between_reports(env: LiveEnv, entries: int) -> int:
    assert env.cap is not None
    if env.on_step:
        return max(1, entries // _WATCHED_ENTRIES_PER_STEP)
    return max(1, env.cap // _REPORTS, min(entries, env.cap // _FEWEST_REPORTS))


def _compiled(
    table: Table, q: Floats, visits: Floats, settings: temporal_difference.PlainSettings, rng: np.random.Generator
) -> Iterator[None]:
    """The environment's own sampler and the learner, in one compiled loop. It yields when a report is due."""
    env = table.env
    assert env.cap is not None and isinstance(env.unwrapped, FiniteEnv)
    stride = _steps_between_reports(env, q.size)
    tables = q, visits, table.masks.restricting
    episode = (*temporal_difference.Episode(),)
    log = np.empty((_CHUNK, 2))
    while env.steps < env.cap:
        count = min(_CHUNK, stride - env.steps % stride, env.cap - env.steps)
        episode, finished = temporal_difference.run(
            env.unwrapped.sampler, tables, settings, episode, env.limit, env.steps, rng.random((count, 3)), log
        )
        env.credit(count, log[:finished])
        if env.steps % stride == 0 or env.steps == env.cap:
            yield


def _stepped(
    table: Table, q: Floats, visits: Floats, settings: temporal_difference.PlainSettings, rng: np.random.Generator
) -> Iterator[None]:
    """The same through `reset` and `step`, for any environment."""
    env = table.env
    stride = _steps_between_reports(env, q.size)
    masks = table.masks
    over = True
    while env.steps != env.cap:
        if over:
            state = table.row(*env.reset())
            action = temporal_difference.choose(
                (q, visits, masks.restricting), settings, state, env.steps, rng.random()
            )
        observation, reward, terminated, truncated, info = env.step(table.moves[action])
        next_state = table.row(observation, info)
        transition = (state, action, float(reward), next_state, terminated)
        action = temporal_difference.advance(
            (q, visits, masks.restricting), settings, transition, env.steps, rng.random()
        )
        state = next_state
        over = terminated or truncated
        if env.steps % stride == 0 or env.steps == env.cap:
            yield
