"""The agent `learned-tabular`: count transitions, solve the estimate, act on it, repeat.

The estimate is that of maximum likelihood: P(s' | s, a) = N(s, a, s') / N(s, a), and r(s, a) is the mean reward.
"""

from collections.abc import Iterator

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.tabular.tables import Bins, Edges, Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core import checks
from rltoolkit.core.arrays import Bools, Ints
from rltoolkit.envs.playing.episodes import until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.mdp.counts import Counts, Untried
from rltoolkit.solvers.solution import Solution
from rltoolkit.solvers.solve import solve

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 160
# An estimate may hold a loop that pays for ever, which has no value at discount 1.
_HIGHEST_DISCOUNT = 0.9999
# The share of its hope for an untried action that an optimist keeps for a tried one, lest one unlucky try rule it out.
_DEFAULT_CURIOSITY = 0.3
# Curiosity fades to nothing over this share of the steps, so that the last plans are best guesses and not hopes.
_CURIOUS_SHARE = 0.8
# An optimist plans again when its steps have grown by this factor. CS229's rule does so after each episode.
_REPLANNING_GROWTH = 1.01
# A plan costs in proportion to the states, so it also waits one step for this many of them.
_STATES_PER_STEP_WAITED = 100
# Of the largest reward. The error of the estimate is far larger.
_RELATIVE_TOLERANCE = 1e-6


@trainer(needs.countable_observations, needs.listable_actions)
def train(
    env: LiveEnv,
    seed: int,
    *,
    discount: float | None = None,
    untried: Untried = "optimistic",
    curiosity: float | None = None,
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
    growth = _REPLANNING_GROWTH if optimistic else 1.0
    rng = np.random.default_rng(seed)

    counts = _scouted_counts(table)
    solution = None
    best = np.ones(table.shape, np.bool_)
    due = 0.0
    for episode in until_cap(env):
        state = table.row(episode.observation, episode.info)
        while not episode.over:
            action = _choose(best[state], table.masks.latest[state], rng)
            transition = episode.step(table.moves[action])
            next_state = table.row(episode.observation, episode.info)
            counts.add(state, action, transition.reward, next_state, transition.terminated)
            state = next_state

            final = env.steps == env.cap
            if final or (env.steps >= due and (episode.over or optimistic)):
                fading = max(1 - env.steps / (_CURIOUS_SHARE * env.cap), 0)
                model = counts.model(discount, untried, curiosity * fading, cautious=final, available=table.masks.ever)
                tolerance = _RELATIVE_TOLERANCE * float(np.abs(model.rewards).max() or 1)
                solution = solve(model, tolerance=tolerance, initial_values=solution)
                best = solution.best_actions.copy()
                due = env.steps * growth + table.indexer.size // _STATES_PER_STEP_WAITED
                agent = table.agent(_policy(solution, table.masks.safe), solution.q_values)
                yield Progress(agent, f"{env.steps:,} steps counted", model)


def _scouted_counts(table: Table) -> Counts:
    """Counts that start with the steps which finding the table's rows took."""
    counts = Counts(*table.shape)
    for step in table.scouted:
        state = table.indexer.one(step.observation)
        next_state = table.indexer.one(step.next_observation)
        counts.add(state, table.column(step.action), step.reward, next_state, step.terminated)
    return counts


def _choose(best: Bools, available: Bools, rng: np.random.Generator) -> int:
    """One of a state's (A,) best available actions. It is struck from a tie, so that the others are tried first."""
    choices = (best & available).nonzero()[0]
    if len(choices) == 1:
        return int(choices[0])
    if not len(choices):  # The plan was made before this mask was seen.
        choices = available.nonzero()[0]
    action = int(choices[rng.integers(len(choices))])
    best[action] = False
    return action


def _policy(solution: Solution, safe: Bools) -> Ints:
    """The plan's own actions, except where one of them is only sometimes available."""
    policy = solution.policy.copy()
    for state in np.flatnonzero(~safe[np.arange(len(policy)), policy]):
        choices = np.flatnonzero(safe[state])
        policy[state] = choices[solution.q_values[state, choices].argmax()]
    return policy
