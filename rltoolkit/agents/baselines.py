"""Baselines with no model: random play, and fitted Q iteration on a growing batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.agents.base import ContinuousAgent, Progress, RandomAgent
from rltoolkit.arrays import last
from rltoolkit.continuous.fitted_q import fitted_q_steps
from rltoolkit.continuous.simulator import action_grid
from rltoolkit.envs import sampling
from rltoolkit.envs.live import LiveEnv
from rltoolkit.errors import DivergenceError


def random(env: LiveEnv, seed: int) -> Iterator[Progress]:
    yield Progress(RandomAgent(env.observation_space, env.action_space, seed), "Acting at random")


def fitted_q(
    env: LiveEnv,
    seed: int,
    *,
    discount: float = 0.98,
    features: Any = "auto",
    regressor: Any = None,
    action_levels: int = 3,
    epsilon: float = 0.2,
    rounds: int = 10,
    max_iterations: int = 150,
) -> Iterator[Progress]:
    """Act with a share `epsilon` of random actions, and refit on everything so far, `rounds` times.

    Fits vary from round to round, so each is judged by the episodes that it went on to play, and the best is kept.
    """
    assert env.cap is not None
    rng, actions = (
        np.random.default_rng(seed),
        action_grid(env.action_space, action_levels).astype(env.action_space.dtype),
    )
    agent: ContinuousAgent | None = None
    best, best_score, scores, records = None, -np.inf, [], []

    def act(observation: Any) -> Any:
        if agent is not None and rng.random() >= epsilon:
            return agent.predict(observation)[0]
        action = actions[rng.integers(len(actions))]
        return int(action) if actions.ndim == 1 else action

    checks.number("epsilon", epsilon, 0, 1)
    due = env.cap / checks.whole("rounds", rounds)
    for episode in sampling.episodes(env, act):
        records += episode
        if env.steps < env.cap or episode[-1][4]:
            scores.append(sum(record[2] for record in episode))
        if env.steps < min(due, env.cap):
            continue
        if agent is not None and scores and np.mean(scores) >= best_score:
            best, best_score = agent, float(np.mean(scores))
        due, scores = env.steps + env.cap / rounds, []
        if env.steps < env.cap or best is None:
            try:
                steps = fitted_q_steps(
                    sampling.as_transitions(records, env),
                    discount,
                    features,
                    regressor,
                    action_levels,
                    None,
                    max_iterations,
                    seed,
                )
                solution = last(steps)
                agent = ContinuousAgent(
                    env.observation_space,
                    env.action_space,
                    solution.policy,
                    solution.value,
                    method=f"fitted to {env.steps:,} steps",
                )
            except DivergenceError:
                if env.steps == env.cap and agent is None:
                    raise
        yield Progress(
            best or agent or RandomAgent(env.observation_space, env.action_space, seed), f"{env.steps:,} steps"
        )
