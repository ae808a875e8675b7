"""The agents that keep a table of action values, and explore epsilon-greedily."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.model_free import settings
from rltoolkit.agents.model_free.running import Run, longest_episode
from rltoolkit.agents.tabular.tables import Bins, Edges, Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Floats, Ints
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.model_free import double_q, dyna
from rltoolkit.learning.model_free.action_values import ActionValues
from rltoolkit.learning.model_free.loop import Learner
from rltoolkit.learning.model_free.monte_carlo import NEVER, MonteCarlo
from rltoolkit.learning.model_free.temporal_difference import ExpectedSarsa, QLearning, Sarsa
from rltoolkit.learning.model_free.trajectory import empty_trajectory

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 1300
# SARSA's targets carry the noise of exploration, and whole returns carry more. Each of two tables gets half the
# steps, and planning repeats each step many times. Chosen on the built-in finite worlds, FrozenLake and Taxi.
_Q_LEARNING_RATE = settings.DefaultRate(longest_scale=100)
_SARSA_RATE = settings.DefaultRate(longest_scale=10)
_EXPECTED_RATE = settings.DefaultRate(longest_scale=10, floor=0.3)
_DOUBLE_RATE = settings.DefaultRate(longest_scale=10, floor=0.3)
_MONTE_CARLO_RATE = settings.DefaultRate(longest_scale=2, floor=0.03)
_DYNA_RATE = settings.DefaultRate(longest_scale=3, floor=0.1)

_NEEDS = (needs.countable_observations, needs.listable_actions)


@dataclass(frozen=True)
class Options:
    """The probability of a random action falls from 1 toward 0 over the `exploration` share of the steps, and stops
    at `epsilon`. By default the learning rate falls with the visits to each state and action.
    """

    discount: float | None = None
    learning_rate: float | None = None
    epsilon: float = 0.05
    exploration: float = 0.5
    initial_value: float = 0.0
    bins: Bins = None
    edges: Edges = None
    action_levels: int = 3

    def rows(self, env: LiveEnv, seed: int) -> Table:
        return table_for(env, seed, self.bins, self.edges, self.action_levels, _CELLS)

    def action_values(self, rows: Table, default_rate: settings.DefaultRate) -> ActionValues:
        discount = discount_for(rows.env, self.discount)
        return ActionValues(
            q=np.full(rows.shape, checks.number("initial_value", self.initial_value)),
            visits=np.zeros(rows.shape),
            discount=discount,
            step_size=settings.step_size(rows.env, self.learning_rate, discount, default_rate),
            exploration=settings.exploring(rows.env, self.epsilon, self.exploration),
        )


@dataclass(frozen=True)
class MonteCarloOptions(Options):
    first_visit: bool = True


@dataclass(frozen=True)
class DynaOptions(Options):
    planning_steps: int = 10


@trainer(*_NEEDS, options=Options)
def q_learning(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    options = Options(**given)
    rows = options.rows(env, seed)
    return reports(rows, QLearning(options.action_values(rows, _Q_LEARNING_RATE)), seed)


@trainer(*_NEEDS, options=Options)
def sarsa(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    options = Options(**given)
    rows = options.rows(env, seed)
    return reports(rows, Sarsa(options.action_values(rows, _SARSA_RATE)), seed)


@trainer(*_NEEDS, options=Options)
def expected_sarsa(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    options = Options(**given)
    rows = options.rows(env, seed)
    return reports(rows, ExpectedSarsa(options.action_values(rows, _EXPECTED_RATE)), seed)


@trainer(*_NEEDS, options=Options)
def double_q_learning(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    options = Options(**given)
    rows = options.rows(env, seed)
    mean, heads, tails = (options.action_values(rows, _DOUBLE_RATE) for _ in range(3))
    return reports(rows, double_q.DoubleQLearning(mean, heads, tails), seed, double_q.DRAWS)


@trainer(*_NEEDS, options=MonteCarloOptions)
def monte_carlo(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    options = MonteCarloOptions(**given)
    rows = options.rows(env, seed)
    learner = MonteCarlo(
        table=options.action_values(rows, _MONTE_CARLO_RATE),
        episode=empty_trajectory(longest_episode(env)),
        first_visit=checks.flag("first_visit", options.first_visit),
        updated=np.full(rows.shape, NEVER),
    )
    return reports(rows, learner, seed)


@trainer(*_NEEDS, options=DynaOptions)
def dyna_q(env: LiveEnv, seed: int, **given: Any) -> Iterator[Progress]:
    assert env.cap is not None
    options = DynaOptions(**given)
    rows = options.rows(env, seed)
    learner = dyna.DynaQ(options.action_values(rows, _DYNA_RATE), dyna.empty_model(*rows.shape, env.cap))
    return reports(rows, learner, seed, checks.whole("planning_steps", options.planning_steps, 0))


class _Tabular(Learner, Protocol):
    @property
    def table(self) -> ActionValues: ...


def reports(rows: Table, learner: _Tabular, seed: int, draws: int = 0) -> Iterator[Progress]:
    run = Run(rows, learner, seed, draws)
    chosen = {"discount": learner.table.discount}
    for learned in run:
        q = learned.table.q
        policy = greedy(q, learned.table.visits, rows.masks.safe)
        yield Progress(rows.agent(policy, q), f"{rows.env.steps:,} steps", working=run.updates(), chosen=chosen)


def greedy(q: Floats, visits: Floats, available: Bools) -> Ints:
    """The best available actions. One that was never tried has only its initial value, which is no evidence."""
    tried = available & (visits > 0)
    policy: Ints = np.where(tried, q, -np.inf).argmax(axis=1)
    if available.all():
        return policy
    return np.where(tried.any(axis=1), policy, available.argmax(axis=1))
