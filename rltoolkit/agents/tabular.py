"""Learners that keep a table: over discrete observations as they are, or over continuous ones in cells."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit import checks
from rltoolkit.agents.base import Progress, TableAgent
from rltoolkit.arrays import Array, Floats
from rltoolkit.continuous import discretization, rollouts
from rltoolkit.continuous.simulator import action_grid
from rltoolkit.envs import sampling, wrappers
from rltoolkit.envs.finite import FiniteEnv
from rltoolkit.envs.indexing import Indexer, digits
from rltoolkit.envs.live import LiveEnv
from rltoolkit.errors import InputError
from rltoolkit.finite import temporal
from rltoolkit.finite.counts import Counts, Untried
from rltoolkit.finite.model import DEFAULT_DISCOUNT
from rltoolkit.finite.solvers import solve

# How many times a run reports its progress, unless somebody is watching each step.
_REPORTS = 100


def learned_tabular(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    untried: Untried = "optimistic",
    curiosity: float | None = None,
    bins: Any = None,
    edges: Any = None,
    action_levels: int = 3,
) -> Iterator[Progress]:
    """Count transitions, solve the estimate from the last values, act on it, repeat. See `Counts.model`."""
    assert env.cap is not None
    indexer, actions, records = _table(env, seed, bins, edges, action_levels, 160)
    counts, discount = Counts(indexer.size, len(actions)), min(_discount(env, discount), 0.9999)
    curiosity = (untried == "optimistic") * 0.3 if curiosity is None else checks.number("curiosity", curiosity, 0)
    rng, moves, solution, due = np.random.default_rng(seed), _moves(env, actions), None, 0.0
    for before, action, reward, after, terminated, _ in records:
        counts.add(
            indexer.one(before),
            int(np.abs(actions - action).reshape(len(actions), -1).sum(axis=1).argmin()),
            reward,
            indexer.one(after),
            terminated,
        )
    best, state, over = np.ones((indexer.size, len(actions)), np.bool_), 0, True
    while env.steps < env.cap:
        state = indexer.one(env.reset()[0]) if over else state
        choices = np.flatnonzero(best[state])
        action = int(choices[rng.integers(len(choices)) if len(choices) > 1 else 0])
        observation, paid, terminated, truncated, _ = env.step(moves[action])
        counts.add(state, action, float(paid), after := indexer.one(observation), terminated)
        best[state, action] = len(choices) == 1  # Among ties, try the others before this one again.
        state, over = after, terminated or truncated
        if (env.steps >= due and (over or untried == "optimistic")) or env.steps == env.cap:
            # Curiosity fades to nothing, so that the last plan is the best guess and not the most hopeful.
            model = counts.model(
                discount, untried, curiosity * max(1 - 1.25 * env.steps / env.cap, 0), cautious=env.steps == env.cap
            )
            solution = solve(model, tolerance=1e-6 * float(np.abs(model.rewards).max() or 1), initial_values=solution)
            best, due = (
                solution.best_actions.copy(),
                env.steps * (1.01 if untried == "optimistic" else 1) + indexer.size // 100,
            )
            agent = _agent(env, indexer, actions, solution.policy, solution.q_values)
            yield Progress(agent, f"{env.steps:,} steps counted", model)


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
    indexer, actions, _ = _table(env, seed, bins, edges, action_levels, 1300)
    rate = (
        0.0
        if learning_rate is None
        else checks.number("learning_rate", checks.positive("learning_rate", learning_rate), 0, 1)
    )
    exploring = max(checks.number("exploration", exploration, 0) * env.cap, 1e-9)
    rule = (_discount(env, discount), rate, checks.number("epsilon", epsilon, 0, 1), exploring, on_policy)
    q = np.full((indexer.size, len(actions)), checks.number("initial_value", initial_value))
    visits, rng = np.zeros_like(q), np.random.default_rng(seed)
    compiled = (
        isinstance(env.unwrapped, FiniteEnv)
        and wrappers.is_plain(env, "rltoolkit")
        and not env.on_step
        and env.render_mode != "human"
    )
    for _ in (
        _compiled(env, q, visits, rule, rng)
        if compiled
        else _stepped(env, q, visits, rule, rng, indexer, _moves(env, actions))
    ):
        # An action that was never tried has only its initial value, which is no evidence.
        policy = np.where(visits > 0, q, -np.inf).argmax(axis=1)
        agent = _agent(env, indexer, actions, policy, q)
        yield Progress(agent, f"{env.steps:,} steps")


def sarsa(env: LiveEnv, seed: int, **options: Any) -> Iterator[Progress]:
    """The options are those of `q_learning`."""
    return q_learning(env, seed, on_policy=True, **options)


def _agent(env: LiveEnv, indexer: Indexer, actions: Array, policy: Array, q: Floats) -> TableAgent:
    """With its own copy of Q, as costs if the world's model has those."""
    q = q * (env.unwrapped.mdp.sign if isinstance(env.unwrapped, FiniteEnv) else 1.0)
    return TableAgent(
        env.observation_space, env.action_space, indexer, actions, policy, q[np.arange(len(q)), policy], q
    )


def _stride(env: LiveEnv, q: Floats) -> int:
    """Steps between reports, each of which copies the table."""
    assert env.cap is not None
    return max(1, q.size // 500) if env.on_step else max(1, env.cap // _REPORTS, min(q.size, env.cap // 4))


def _compiled(env: LiveEnv, q: Floats, visits: Floats, rule: temporal.Rule, rng: np.random.Generator) -> Iterator[None]:
    """The environment's own sampler and the learner, in one compiled loop."""
    assert env.cap is not None and isinstance(env.unwrapped, FiniteEnv)
    live, ended, stride = np.zeros(4), np.empty((2**15, 2)), _stride(env, q)
    while env.steps < env.cap:
        count = min(len(ended), stride - env.steps % stride, env.cap - env.steps)
        finished = temporal.run(
            env.unwrapped.sampler, q, visits, rule, env.limit, env.steps, live, rng.random((count, 3)), ended
        )
        env.credit(count, ended[:finished])
        if env.steps % stride == 0 or env.steps == env.cap:
            yield


def _stepped(
    env: LiveEnv,
    q: Floats,
    visits: Floats,
    rule: temporal.Rule,
    rng: np.random.Generator,
    indexer: Indexer,
    moves: list[Any],
) -> Iterator[None]:
    over, stride = True, _stride(env, q)
    while env.steps != env.cap:
        if over:
            state = indexer.one(env.reset()[0])
            action = temporal.choose(q, rule, state, env.steps, rng.random())
        observation, reward, terminated, truncated, _ = env.step(moves[action])
        after = indexer.one(observation)
        action = temporal.learn(
            q, visits, rule, state, action, float(reward), after, terminated, env.steps, rng.random()
        )
        state, over = after, terminated or truncated
        if env.steps % stride == 0 or env.steps == env.cap:
            yield


def _discount(env: LiveEnv, given: float | None) -> float:
    own = env.unwrapped.mdp.discount if isinstance(env.unwrapped, FiniteEnv) else DEFAULT_DISCOUNT
    return own if given is None else checks.number("discount", given, 0, 1)


def _moves(env: LiveEnv, actions: Array) -> list[Any]:
    return list(actions.tolist() if actions.ndim == 1 else actions.astype(env.action_space.dtype))


def _table(
    env: LiveEnv, seed: int, bins: Any, edges: Any, levels: int, cells: int
) -> tuple[Indexer, Array, list[sampling.Record]]:
    """How to number observations (in about `cells` cells, if continuous), the actions, and any steps spent."""
    space, actions, records = env.observation_space, action_grid(env.action_space, levels), []
    if digits(space) is not None:
        indexer = Indexer(space)
    elif edges is not None:
        indexer = Indexer(
            space, discretization.Lattice(discretization.checked_marks(edges, spaces.flatdim(space)), False)
        )
    else:
        assert isinstance(space, spaces.Box) and env.cap is not None
        low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
        usual = int(np.clip(round(cells ** (1 / len(low))), 2, 24))
        counts = discretization.axis_counts(usual if bins is None else bins, len(low), 1)
        _check_room(math.prod(counts), actions)
        if np.abs([low, high]).max() > 1e30:
            # Bounds that are partly missing are seldom a guide at all, so some random play finds the range.
            for episode in sampling.episodes(
                env, sampling.random_policy(env.action_space, seed), max(env.cap // 20, 1)
            ):
                records += episode
                if env.steps >= min(env.cap // 20, 2000):
                    break
            if env.steps == env.cap:
                raise InputError(
                    f"{env.cap} steps are too few to find the range of the observations and then learn. Raise steps."
                )
            low, high = rollouts.spanned(
                np.quantile(sampling.as_transitions(records, env).next_states, [0.01, 0.99], axis=0)
            )
        indexer = Indexer(space, discretization.Lattice.uniform(low, high, counts, False))
    _check_room(indexer.size, actions)
    return indexer, actions, records


def _check_room(states: int, actions: Array) -> None:
    checks.memory(
        48.0 * min(states, 10**30) * len(actions),
        f"A table of {states:,} states",
        "Use fewer bins, or fitted-q or ppo.",
    )
