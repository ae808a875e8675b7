"""The agent `fitted-q`: act epsilon-greedily, and run fitted Q iteration on the growing batch of transitions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.commentary import Commentary
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.continuous import ContinuousAgent
from rltoolkit.agents.trained.uniform import RandomAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Array, Observation
from rltoolkit.core.errors import DivergenceError
from rltoolkit.envs.playing.episodes import Info, Transition, until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.playing.players import Player
from rltoolkit.envs.playing.sampling import as_transitions
from rltoolkit.envs.spaces import masks
from rltoolkit.learning import failures
from rltoolkit.planning.fitted_q_iteration import fitted_q_steps
from rltoolkit.planning.options import Features, Regressor
from rltoolkit.planning.working import FittedIteration
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.simulation.transitions import Transitions


@trainer(needs.vector_observations, needs.plannable_actions)
def train(
    env: LiveEnv,
    seed: int,
    *,
    discount: float = 0.98,
    features: Features = "auto",
    regressor: Regressor = None,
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
    actions = action_grid(env.action_space, action_levels).astype(env.action_space.dtype)
    policy = _EpsilonGreedy(actions, epsilon, np.random.default_rng(seed))

    agent_for = partial(ContinuousAgent, env.observation_space, env.action_space)
    commentary = Commentary(env, agent_for)
    workings: WeakKeyDictionary[Agent, FittedIteration] = WeakKeyDictionary()

    def fit(transitions: Transitions) -> Agent:
        steps = fitted_q_steps(transitions, discount, features, regressor, action_levels, None, max_iterations, seed)
        method = f"fitted to {len(transitions):,} steps"
        commentary.hear(f"Fitting Q to {len(transitions):,} steps")
        for solution in steps:
            assert solution.working is not None
            iterate = replace(solution.working, setup=method)
            if commentary.is_watching:
                commentary.see(iterate, solution.policy)
        agent = replace(agent_for(solution.policy, solution.value), method=method)
        workings[agent] = iterate
        return agent

    experience: list[Transition] = []
    best: Agent | None = None
    best_score = -np.inf
    failure = ""
    while env.steps < env.cap:
        returns = _play_round(env, policy, round_steps, experience)
        if policy.agent is not None and returns and np.mean(returns) >= best_score:
            best = policy.agent
            best_score = float(np.mean(returns))
        final = env.steps == env.cap
        if not final or best is None:
            try:
                policy.agent = fit(as_transitions(experience, env))
                failure = ""
            except failures.RECOVERABLE as error:
                # The default fit is an averager, so only the user's features or regressor can diverge.
                if final and policy.agent is None and isinstance(error, DivergenceError):
                    raise
                failure = failures.cause(error)
        kept = best or policy.agent
        working = None if kept is None else workings[kept]
        yield Progress(_noting(failure, kept, env, seed), f"{env.steps:,} steps", working=working)


@dataclass
class _EpsilonGreedy:
    """Takes one of `actions` at random with probability `epsilon`, or while there is no `agent`."""

    actions: Array
    epsilon: float
    rng: np.random.Generator
    agent: Agent | None = None

    def __call__(self, observation: Observation, info: Info) -> Action:
        if self.agent is not None and self.rng.random() >= self.epsilon:
            return Player(self.agent, self.agent.action_space)(observation, info)
        mask = masks.read(info, len(self.actions)) if self.actions.ndim == 1 else None
        allowed = self.actions if mask is None else self.actions[mask]
        action = allowed[self.rng.integers(len(allowed))]
        if self.actions.ndim == 1:
            return int(action)
        return action


def _play_round(env: LiveEnv, policy: _EpsilonGreedy, steps: float, experience: list[Transition]) -> list[float]:
    """Add whole episodes of at least `steps` steps in all to `experience`, and give their returns."""
    end = env.steps + steps
    returns = []
    for episode in until_cap(env):
        experience += episode.play(policy)
        if experience[-1].terminated or env.steps != env.cap:  # One that the budget cut says nothing about the fit.
            returns.append(episode.total)
        if env.steps >= end:
            break
    return returns


def _noting(failure: str, agent: Agent | None, env: LiveEnv, seed: int) -> Agent:
    """The agent so far, or else random play, with word of why the last fit failed if it did."""
    if agent is None:
        method = f"random play, since the fit failed: {failure}"
        return RandomAgent(env.observation_space, env.action_space, seed, method=method)
    if failure:
        return replace(agent, method=f"{agent.method}; kept from earlier, since the fit failed: {failure}")
    return agent
