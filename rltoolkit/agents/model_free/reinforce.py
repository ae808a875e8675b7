"""The agent `reinforce`."""

from collections.abc import Iterator

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.model_free import features, settings
from rltoolkit.agents.model_free.running import Run, longest_episode
from rltoolkit.agents.tabular.tables import Bins, Table, discount_for
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.core import checks
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.model_free.reinforce import Ascent, Reinforce
from rltoolkit.learning.model_free.trajectory import empty_trajectory

# By default, an episode moves a state's preferences by about this much.
_NORMALIZED_RATE = 0.15
# The baseline's own rate.
_BASELINE_RATE = settings.DefaultRate(longest_scale=10.0)


@trainer(needs.countable_observations, needs.listable_actions)
def train(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    learning_rate: float | None = None,
    baseline: bool = True,
    tilings: int | None = None,
    bins: Bins = None,
    action_levels: int = 3,
) -> Iterator[Progress]:
    """A `learning_rate` gives the book's plain gradient steps. By default they are RMSProp's, which need no tuning."""
    rows = features.rows_for(env, seed, tilings, bins, action_levels)
    discount = discount_for(env, discount)
    step_size = settings.step_size(env, None, discount, _BASELINE_RATE)
    rate = _NORMALIZED_RATE
    if learning_rate is not None:
        rate = checks.positive("learning_rate", learning_rate)
    count, actions = rows.shape
    learner = Reinforce(
        h=features.linear(rows, actions, step_size),
        v=features.linear(rows, 1, step_size),
        ascent=Ascent(rate, learning_rate is None, np.zeros(rows.shape), np.zeros(count)),
        episode=empty_trajectory(longest_episode(env)),
        played=np.zeros((longest_episode(env) + 1, actions)),
        discount=discount,
        baseline=checks.flag("baseline", baseline),
    )
    for learned in Run(rows, learner, seed):
        yield Progress(_agent(rows, learned), f"{env.steps:,} steps", chosen={"discount": discount})


def _agent(rows: Table | features.Tiling, learner: Reinforce) -> Agent:
    if not isinstance(rows, Table):
        return rows.agent(learner.h.weights, learner.v.weights)
    preferences = np.where(rows.masks.ever, learner.h.weights, -np.inf)
    weights = np.exp(preferences - preferences.max(axis=1, keepdims=True))
    return rows.stochastic_agent(weights, learner.v.weights[:, 0])
