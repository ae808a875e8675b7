"""The agents `q-learning` and `sarsa`: the loops around the rules in `learning.temporal_difference`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import Trainer
from rltoolkit.agents.tabular.tables import Bins, Edges, Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.envs import capabilities
from rltoolkit.envs.playing.episodes import until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning import temporal_difference
from rltoolkit.mdp.sampling import Sampler

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 1300
# How many times a run reports its progress. A large table, which each report copies, is reported less often.
_REPORTS = 100
_FEWEST_REPORTS = 4
# While somebody watches each step, a report may copy this many entries for each step since the last.
_WATCHED_ENTRIES_PER_STEP = 500
# Steps in one call of the compiled loop: few enough for their random numbers to stay in the cache.
_CHUNK = 2**15
# Each step takes a random number for its action, one for its outcome, and one for any new start.
_DRAWS_PER_STEP = 3
# In place of no steps of exploring, since the schedule divides by them.
_AN_INSTANT = 1e-9


def _learn(
    on_policy: bool,
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    learning_rate: float | None = None,
    epsilon: float = 0.05,
    exploration: float = 0.5,
    initial_value: float = 0.0,
    bins: Bins = None,
    edges: Edges = None,
    action_levels: int = 3,
) -> Iterator[Progress]:
    """The probability of a random action falls from 1 toward 0 over the `exploration` share of the steps, and stops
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
    rng = np.random.default_rng(seed)
    sampler = capabilities.sampler(env.env)
    if sampler is None or env.on_step:
        loop = _stepped(table, q, visits, (*settings,), rng)
    else:
        loop = _compiled(sampler, table, q, visits, (*settings,), rng)
    for _ in loop:
        yield Progress(table.agent(_greedy(q, visits, table.masks.safe), q), f"{env.steps:,} steps")


_NEEDS = (needs.countable_observations, needs.listable_actions)
q_learning = Trainer(partial(_learn, False), _NEEDS)
sarsa = Trainer(partial(_learn, True), _NEEDS)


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


def _steps_between_reports(env: LiveEnv, entries: int) -> int:
    assert env.cap is not None
    if env.on_step:
        return max(1, entries // _WATCHED_ENTRIES_PER_STEP)
    return max(1, env.cap // _REPORTS, min(entries, env.cap // _FEWEST_REPORTS))


def _compiled(
    sampler: Sampler,
    table: Table,
    q: Floats,
    visits: Floats,
    settings: temporal_difference.PlainSettings,
    rng: np.random.Generator,
) -> Iterator[None]:
    """The environment's own sampler and the learner, in one compiled loop. It yields when a report is due."""
    env = table.env
    assert env.cap is not None
    stride = _steps_between_reports(env, q.size)
    tables = q, visits, table.masks.restricting
    episode = (*temporal_difference.Episode(),)
    log = np.empty((_CHUNK, 2))
    while env.steps < env.cap:
        count = min(_CHUNK, stride - env.steps % stride, env.cap - env.steps)
        draws = rng.random((count, _DRAWS_PER_STEP))
        episode, finished = temporal_difference.run(
            sampler, tables, settings, episode, env.limit, env.steps, draws, log
        )
        env.add_steps(count, log[:finished])
        if env.steps % stride == 0 or env.steps == env.cap:
            yield


def _stepped(
    table: Table, q: Floats, visits: Floats, settings: temporal_difference.PlainSettings, rng: np.random.Generator
) -> Iterator[None]:
    """The same through `reset` and `step`, for any environment."""
    env = table.env
    stride = _steps_between_reports(env, q.size)
    masks = table.masks
    for episode in until_cap(env):
        state = table.row(episode.observation, episode.info)
        action = temporal_difference.choose((q, visits, masks.restricting), settings, state, env.steps, rng.random())
        while not episode.over:
            step = episode.step(table.moves[action])
            next_state = table.row(episode.observation, episode.info)
            tables = q, visits, masks.restricting  # That row may have brought the first mask.
            transition = state, action, step.reward, next_state, step.terminated
            action = temporal_difference.advance(tables, settings, transition, env.steps, rng.random())
            state = next_state
            if env.steps % stride == 0 or env.steps == env.cap:
                yield
