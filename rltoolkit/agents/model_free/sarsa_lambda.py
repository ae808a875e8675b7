"""The agent `sarsa-lambda`."""

from collections.abc import Iterator

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.model_free import features, settings
from rltoolkit.agents.model_free.action_values import greedy
from rltoolkit.agents.model_free.running import Run
from rltoolkit.agents.tabular.tables import Bins, Table, discount_for
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.model_free.linear import Linear
from rltoolkit.learning.model_free.sarsa_lambda import SarsaLambda

# A tile's target moves whenever its neighbours learn, so its rate stays higher than that of a table's entry.
_TABLE_RATE = settings.DefaultRate(longest_scale=3, floor=0.3)
_TILES_RATE = settings.DefaultRate(longest_scale=30, floor=0.5)


@trainer(needs.countable_observations, needs.listable_actions)
def train(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    learning_rate: float | None = None,
    epsilon: float = 0.05,
    exploration: float = 0.5,
    initial_value: float = 0.0,
    trace_decay: float = 0.9,
    traces: str = "replacing",
    tilings: int | None = None,
    bins: Bins = None,
    action_levels: int = 3,
) -> Iterator[Progress]:
    """`trace_decay` is lambda. The tilings share `learning_rate`: it is how far the value of a state moves."""
    rows = features.rows_for(env, seed, tilings, bins, action_levels)
    discount = discount_for(env, discount)
    default_rate = _TABLE_RATE if isinstance(rows, Table) else _TILES_RATE
    actions = len(rows.actions)
    q = features.linear(rows, actions, settings.step_size(env, learning_rate, discount, default_rate), initial_value)
    learner = SarsaLambda(
        q=q,
        traces=settings.traces_of(q, discount, trace_decay, traces),
        discount=discount,
        exploration=settings.exploring(env, epsilon, exploration),
        values=np.zeros(actions),
    )
    run = Run(rows, learner, seed)
    for learned in run:
        features.refuse_divergence(learned.q)
        yield Progress(
            _agent(rows, learned.q), f"{env.steps:,} steps", working=run.updates(), chosen={"discount": discount}
        )


def _agent(rows: Table | features.Tiling, q: Linear) -> Agent:
    if isinstance(rows, Table):
        return rows.agent(greedy(q.weights, q.visits, rows.masks.safe), q.weights)
    return rows.agent(q.weights)
