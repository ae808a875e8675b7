"""The agent `learned-tabular`: count transitions, solve the estimate, act on it, repeat.

The estimate is that of maximum likelihood: P(s' | s, a) = N(s, a, s') / N(s, a), and r(s, a) is the mean reward.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.tabular.exploring import Explorer, Settings, solve_estimate
from rltoolkit.agents.tabular.tables import Bins, Edges, Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Ints
from rltoolkit.envs.playing.episodes import until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.mdp.counts import Counts, Untried
from rltoolkit.solvers.solution import Solution

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 160
# An estimate may hold a loop that pays for ever, which has no value at discount 1.
_HIGHEST_DISCOUNT = 0.9999
# The share of its hope for an untried action that an optimist keeps for a tried one, lest one unlucky try rule it out.
_DEFAULT_CURIOSITY = 0.3
# It reports when its steps have grown by this factor. Each report solves the estimate.
_REPORT_GROWTH = 1.1


@trainer(needs.countable_observations, needs.listable_actions)
def train(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    untried: Untried = "optimistic",
    curiosity: float | None = None,
    survey: bool | None = None,
    bins: Bins = None,
    edges: Edges = None,
    action_levels: int = 3,
) -> Iterator[Progress]:
    """Each plan starts from the last one's values. See `Counts.model` for `untried` and `curiosity`."""
    assert env.cap is not None
    table = table_for(env, seed, bins, edges, action_levels, _CELLS)
    discount = min(discount_for(env, discount), _HIGHEST_DISCOUNT)
    optimistic = untried == "optimistic"
    if curiosity is None:
        curiosity = _DEFAULT_CURIOSITY if optimistic else 0.0
    curiosity = checks.number("curiosity", curiosity, 0)
    if survey is None:
        survey = optimistic
    checks.among("value of survey", [survey], (True, False))

    counts = _scouted_counts(table)
    explorer = Explorer(counts, table.masks, Settings(env.cap, discount, untried, curiosity, survey), seed)
    solution = None
    report_due = 0.0
    for episode in until_cap(env):
        state = table.row(episode.observation, episode.info)
        explorer.survey.meet(state)
        while not episode.over:
            action = explorer.choose(state)
            transition = episode.step(table.moves[action])
            next_state = table.row(episode.observation, episode.info)
            explorer.learn(state, action, transition, next_state)
            state = next_state

            final = env.steps == env.cap
            if not final and not explorer.is_plan_due(env.steps, episode.over):
                continue
            explorer.plan(env.steps)
            if final or env.steps >= report_due or not optimistic:
                report_due = env.steps * _REPORT_GROWTH
                model = counts.model(discount, untried, cautious=True, available=table.masks.ever)
                solution = solve_estimate(model, solution)
                agent = table.agent(_policy(solution, table.masks.safe), solution.q_values)
                if final and explorer.survey.is_unfinished(table.masks.ever):
                    agent = replace(agent, verdict="not finished exploring")
                yield Progress(agent, f"{env.steps:,} steps counted", model)


def _scouted_counts(table: Table) -> Counts:
    """Counts that start with the steps which finding the table's rows took."""
    counts = Counts(*table.shape)
    for step in table.scouted:
        state = table.indexer.one(step.observation)
        next_state = table.indexer.one(step.next_observation)
        counts.add(state, table.column(step.action), step.reward, next_state, step.terminated)
    return counts


def _policy(solution: Solution, safe: Bools) -> Ints:
    """The plan's own actions, except where one of them is only sometimes available."""
    policy = solution.policy.copy()
    for state in np.flatnonzero(~safe[np.arange(len(policy)), policy]):
        choices = np.flatnonzero(safe[state])
        policy[state] = choices[solution.q_values[state, choices].argmax()]
    return policy
