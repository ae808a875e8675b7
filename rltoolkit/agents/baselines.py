"""Baselines with no model: random play, and fitted Q iteration on a growing batch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import last
from rltoolkit.core.errors import DivergenceError
from rltoolkit.envs import sampling
from rltoolkit.envs.live import LiveEnv
from rltoolkit.learning import failures
from rltoolkit.planning.fitted_q_iteration import fitted_q_steps
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.simulation.transitions import Transitions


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
    checks.number("epsilon", epsilon, 0, 1)
    round_steps = env.cap / checks.whole("rounds", rounds)
    rng = np.random.default_rng(seed)
    actions = action_grid(env.action_space, action_levels).astype(env.action_space.dtype)
    latest: Agent | None = None
    best: Agent | None = None
    best_score = -np.inf
    failure = ""

    def act(observation: Any) -> Any:
        if latest is not None and rng.random() >= epsilon:
            return latest.predict(observation)[0]
        action = actions[rng.integers(len(actions))]
        return int(action) if actions.ndim == 1 else action

    def fit(transitions: Transitions) -> Agent:
        steps = fitted_q_steps(transitions, discount, features, regressor, action_levels, None, max_iterations, seed)
        solution = last(steps)
        method = f"fitted to {len(transitions):,} steps"
        return ContinuousAgent(env.observation_space, env.action_space, solution.policy, solution.value, method=method)

    records: list[sampling.Record] = []
    scores: list[float] = []
    next_fit = round_steps
    for episode in sampling.episodes(env, act):
        records += episode
        final = env.steps == env.cap
        *_, terminated, _ = episode[-1]
        if terminated or not final:  # An episode that the budget cut short says nothing about the fit.
            scores.append(sum(reward for _, _, reward, *_ in episode))
        if env.steps < next_fit and not final:
            continue
        if latest is not None and scores and np.mean(scores) >= best_score:
            best = latest
            best_score = float(np.mean(scores))
        next_fit = env.steps + round_steps
        scores = []
        if not final or best is None:
            try:
                latest = fit(sampling.as_transitions(records, env))
                failure = ""
            except failures.RECOVERABLE as error:
                # The default fit is an averager, so only the user's features or regressor can diverge.
                if final and latest is None and isinstance(error, DivergenceError):
                    raise
                failure = failures.cause(error)
        yield Progress(_noting(failure, best or latest, env, seed), f"{env.steps:,} steps")


def _noting(failure: str, agent: Agent | None, env: LiveEnv, seed: int) -> Agent:
    """The agent so far, or else random play, with word of why the last fit failed if it did."""
    if agent is None:
        method = f"random play, since the fit failed: {failure}"
        return RandomAgent(env.observation_space, env.action_space, seed, method=method)
    if failure:
        return replace(agent, method=f"{agent.method}; kept from earlier, since the fit failed: {failure}")
    return agent
