"""The agent `learned-tabular`: count transitions, solve the estimate, act on it, repeat.

The estimate is that of maximum likelihood: P(s' | s, a) = N(s, a, s') / N(s, a), and r(s, a) is the mean reward.
`exploring` chooses the actions. The agents reported from here follow the estimate alone, and hope for nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rltoolkit.agents import needs
from rltoolkit.agents.declaring import trainer
from rltoolkit.agents.tabular.exploring import Explorer, Settings, solve_estimate
from rltoolkit.agents.tabular.tables import Bins, Edges, Table, discount_for, table_for
from rltoolkit.agents.trained.base import Progress
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Bools, Floats, Ints
from rltoolkit.envs.playing.episodes import until_cap
from rltoolkit.envs.playing.live import LiveEnv
from rltoolkit.learning.survey import Survey
from rltoolkit.mdp.counts import Counts, Untried
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers.solution import Solution

# About as many cells of a continuous space as the default budget can fill.
_CELLS = 160
# An estimate may hold a loop that pays for ever, which has no value at discount 1.
_HIGHEST_DISCOUNT = 0.9999
# The share of its hope for an untried action that an optimist keeps for a tried one, lest one unlucky try rule it out.
_DEFAULT_CURIOSITY = 0.3
# An optimist reports when its steps have grown by this factor. CS229's rule does so with each plan.
_REPORT_GROWTH = 1.08


@dataclass(frozen=True, eq=False)
class Estimate:
    """Its `Progress.working`: the solution of the counted model, and the (S, A) tries that were counted."""

    solution: Solution
    visits: Floats

    @cached_property
    def tried(self) -> Bools:
        return self.visits > 0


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
    """See `Counts.model` for `untried` and `curiosity`, and `Survey` for `survey`."""
    assert env.cap is not None
    table = table_for(env, seed, bins, edges, action_levels, _CELLS)
    optimistic = untried == "optimistic"
    if curiosity is None:
        curiosity = _DEFAULT_CURIOSITY if optimistic else 0.0
    if survey is None:  # What happens in a cell depends on how it was entered, so a survey would bias its counts.
        survey = optimistic and table.indexer.lattice is None
    settings = Settings(
        cap=env.cap,
        discount=min(discount_for(env, discount), _HIGHEST_DISCOUNT),
        untried=untried,
        curiosity=checks.number("curiosity", curiosity, 0),
        survey=checks.flag("survey", survey),
    )
    chosen = {"discount": settings.discount, "curiosity": settings.curiosity, "survey": settings.survey}
    counts = _scouted_counts(table)
    explorer = Explorer(counts, table, settings, seed)

    if env.steering:
        env.steering.takes_actions = True
    solution = None
    report_due = 0.0
    for episode in until_cap(env):
        state = table.row(episode.observation, episode.info)
        explorer.survey.meet(state)
        while not episode.over:
            persons = _persons_action(env)
            action = explorer.choose(state) if persons is None else table.column(persons)
            transition = episode.step(table.moves[action])
            next_state = table.row(episode.observation, episode.info)
            explorer.learn(state, action, transition, next_state)
            state = next_state

            final = env.steps == env.cap
            is_report_due = final or persons is not None
            if not final and not explorer.plan_if_due(env.steps, episode.over) and not is_report_due:
                continue
            if is_report_due or env.steps >= report_due or not optimistic:
                report_due = env.steps * _REPORT_GROWTH
                solution = solve_estimate(_cautious_estimate(explorer), solution)
                working = None
                if env.steering is not None:
                    working = Estimate(solution, counts.tries[: solution.mdp.n_states].copy())
                agent = _agent(explorer, solution, final)
                yield Progress(agent, f"{env.steps:,} steps counted", solution.mdp, working=working, chosen=chosen)


def _persons_action(env: LiveEnv) -> Action | None:
    """The next action, if somebody who is watching chooses it."""
    if env.steering is None:
        return None
    env.steering.before_step()
    return env.steering.take_action()


def _scouted_counts(table: Table) -> Counts:
    """Counts that start with the steps which finding the table's rows took."""
    counts = Counts(*table.shape)
    for step in table.scouted:
        state = table.indexer.one(step.observation)
        next_state = table.indexer.one(step.next_observation)
        counts.add(state, table.column(step.action), step.reward, next_state, step.terminated)
    return counts


def _cautious_estimate(explorer: Explorer) -> MDP:
    """The estimate, among the actions that were tried.

    A state that was met but never acted in is worth 0 there. Where steps cost, a sure way to one would be a lure. So
    in a world of sure moves it is taken to be as bad as a path can be: the worst reward in every state.
    """
    model = explorer.estimate(cautious=True)
    unknown = explorer.survey.unknown_states()
    if explorer.settings.untried == "uniform" or explorer.survey.has_random_moves or not len(unknown):
        return model
    rewards = model.rewards.copy()
    rewards[unknown] = rewards.min() * np.count_nonzero(explorer.survey.met)
    return model.replace(rewards=rewards)


def _agent(explorer: Explorer, solution: Solution, final: bool) -> TableAgent:
    """With no verdict from here, it gets the usual one, from its episodes."""
    table = explorer.table
    survey = explorer.survey
    method = f"discount {explorer.settings.discount:g}"
    if explorer.settings.survey:
        method += f", {survey.steps:,} steps of survey"
    verdict = ""
    if final and survey.is_unfinished(table.masks.ever):
        method += ", not finished exploring"
        verdict = _unfinished_verdict(survey, table.masks.ever)
    elif final and explorer.settings.survey and not survey.has_seen_chance and solution.values.max() > 0:
        verdict = (
            f"It tried every action in the {np.count_nonzero(survey.met):,} states that it met, and each always did "
            "the same. Unless chance has hidden something, its policy is the best."
        )
    agent = table.agent(_policy(solution, table.masks.safe), solution.q_values)
    return replace(agent, method=method, verdict=verdict)


def _unfinished_verdict(survey: Survey, available: Bools) -> str:
    tries = survey.tries(available)
    untried = np.count_nonzero(tries == 0)
    cause = "was still finding new ones"
    if untried:
        cause = f"never tried {untried:,} of their {len(tries):,} actions"
    return (
        f"In doubt: it has not finished exploring. It met {np.count_nonzero(survey.met):,} states, and {cause}. It "
        "acts on what it has seen, and there may be a better way. Give it more steps."
    )


def _policy(solution: Solution, safe: Bools) -> Ints:
    """The plan's own actions, except where one of them is only sometimes available."""
    policy = solution.policy.copy()
    for state in np.flatnonzero(~safe[np.arange(len(policy)), policy]):
        choices = np.flatnonzero(safe[state])
        policy[state] = choices[solution.q_values[state, choices].argmax()]
    return policy
