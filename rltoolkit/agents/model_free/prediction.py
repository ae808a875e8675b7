"""`td_lambda`, and the agent `td-lambda`: what a given policy is worth, learned by following it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rltoolkit.agents import needs, training
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.model_free import features, given_policy, settings
from rltoolkit.agents.model_free.running import Run
from rltoolkit.agents.tabular.tables import discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Floats
from rltoolkit.envs import wrappers
from rltoolkit.envs.loading import as_env
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.wrappers import Env
from rltoolkit.learning.model_free.td_lambda import TDLambda

# The policy does not change, so the rate needs no floor.
_RATE = settings.DefaultRate(longest_scale=10)
# In place of the usual one, which asks whether its episodes got better.
_VERDICT = "It only followed its policy. What it learned is in its values."


def td_lambda(
    policy: object,
    env: object,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Floats:
    """The (S,) values of a policy in a finite world, estimated by TD(lambda) from its own play.

    The policy is (S,) actions, (S, A) probabilities, a dict or a function of one state, a solution, an agent or its
    file; or None, for random play. It plays for so many `steps` (200,000) or `episodes`. The options are
    `trace_decay`, which is lambda, `traces`, `learning_rate`, `discount` and `initial_value`.
    """
    world = as_env(env)
    if steps is None and episodes is not None:
        steps = checks.whole("episodes", episodes) * (wrappers.time_limit(world) or wrappers.DEFAULT_LIMIT)
    agent = training.train("td-lambda", world, steps=steps, seed=seed, policy=policy, episodes=episodes, **options)
    assert isinstance(agent, TableAgent) and agent.values is not None
    return agent.values


def _finite_world(env: Env) -> str | None:
    if not finite.is_countable(env.observation_space):
        return needs.finite_observations(env)
    if not finite.has_few_actions(env.action_space):
        return f"its actions are {env.action_space}, not a few choices"
    return None


@trainer(_finite_world)
def train(
    env: LiveEnv,
    seed: int,
    *,
    policy: object = None,
    episodes: int | None = None,
    discount: float | None = None,
    learning_rate: float | None = None,
    initial_value: float = 0.0,
    trace_decay: float = 0.8,
    traces: str = "replacing",
) -> Iterator[Progress]:
    """Its agent acts by the given policy, and has the estimate as its `values`."""
    rows, weights = given_policy.as_table(policy, table_for(env, seed))
    discount = discount_for(env, discount)
    if episodes is not None:
        episodes = checks.whole("episodes", episodes)
    v = features.linear(rows, 1, settings.step_size(env, learning_rate, discount, _RATE), initial_value)
    learner = TDLambda(v, settings.traces_of(v, discount, trace_decay, traces), discount, weights)
    run = Run(rows, learner, seed, episodes=episodes)
    for learned in run:
        features.refuse_divergence(learned.v)
        agent = rows.stochastic_agent(learned.policy, learned.v.weights[:, 0])
        yield Progress(
            replace(agent, verdict=_VERDICT),
            f"{env.steps:,} steps",
            working=run.updates(),
            chosen={"discount": discount},
        )
