"""Asking an agent about states that it is not in, without disturbing it."""

import copy
import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.stateful import StatefulAgent
from rltoolkit.agents.trained.table import TableAgent
from rltoolkit.core.arrays import Bools, Floats, Observation
from rltoolkit.drawing.run import Knowledge
from rltoolkit.envs.playing.players import Player
from rltoolkit.planning import ilqr
from rltoolkit.planning.discretization import Interpolated
from rltoolkit.planning.lookahead import Lookahead
from rltoolkit.planning.mpc import PredictiveController
from rltoolkit.planning.selection import shaping
from rltoolkit.viewer.continuous.actions import Actions
from rltoolkit.viewer.continuous.coordinates import Coordinates

# Effort is in steps of a batched simulator. One of an environment that is set to each state in turn takes this many.
_SLOW_STEP = 200
# With no plan to start from, MPC plans a few times over.
_COLD_PLANS = 3
# For an agent that takes one observation at a time, or whose planner is unknown.
_ONE_BY_ONE = 4000
_BATCH = 32


class Meaning(enum.Enum):
    """What an agent's values are, as the title of their colour bar."""

    VALUE = "Value"
    COST = "Cost to go (lower is better)"
    SHAPED = "Value of the shaped reward"
    TAIL = "Value at the plan's horizon"
    CRITIC = "Critic's value"

    @property
    def sign(self) -> int:
        """By which they are rewards."""
        return -1 if self is Meaning.COST else 1


@dataclass(frozen=True)
class Question:
    """`prepare()` gives a function of (n, d) states, which is for one thread. Each state takes this much `effort`.

    It is best asked for at least `batch` states at once. A `caveat` goes under its chart's title.
    """

    prepare: Callable[[], Callable[[Floats], Floats]]
    effort: float = 1
    caveat: str = ""
    batch: int = 1


def meaning_of(agent: Any) -> Meaning:
    value = getattr(agent, "value", None)
    if hasattr(getattr(value, "__self__", None), "cost_to_go"):
        return Meaning.COST
    if shaping.is_shaped(getattr(agent, "method", "")):
        return Meaning.SHAPED
    if isinstance(getattr(agent, "policy", None), PredictiveController):
        return Meaning.TAIL
    if hasattr(agent, "twin"):
        return Meaning.CRITIC
    return Meaning.VALUE


def for_values(knowledge: Knowledge, coordinates: Coordinates) -> Question | None:
    """It gives (n,) values or, if that is their `Meaning`, costs."""
    value_of = knowledge.value_of
    if value_of is None or not coordinates.can_be_sliced:
        return None
    sign = meaning_of(knowledge.agent).sign

    def prepare() -> Callable[[Floats], Floats]:
        agent = knowledge.agent
        ask = agent.twin().value if hasattr(agent, "twin") else value_of
        return lambda states: sign * np.asarray(ask(coordinates.observations(states)), float).reshape(len(states))

    return _where_tried(Question(prepare, caveat=_memory_caveat(knowledge.agent)), knowledge, coordinates)


def for_actions(knowledge: Knowledge, coordinates: Coordinates, actions: Actions, is_slow: bool) -> Question | None:
    """It gives (n, k) `Actions.numbers`. The world `is_slow` if its simulator steps one state at a time."""
    agent = knowledge.agent
    if not isinstance(agent, Agent) or not coordinates.can_be_sliced:
        return None
    if isinstance(agent, ForeignAgent):
        return _one_by_one(agent, coordinates, actions)
    if knowledge.action_for is None and not isinstance(agent, StatefulAgent):
        return None

    def prepare() -> Callable[[Floats], Floats]:
        twin = _twin(agent)
        return lambda states: actions.numbers(twin.predict(coordinates.observations(states))[0])

    caveat = _memory_caveat(agent)
    if hasattr(getattr(agent, "policy", None), "act_with_memory"):
        caveat = "The first action of a plan made afresh."
    elif _is_stochastic(agent):
        caveat = "The likeliest action."
    # A slow simulator is one copy of the world, for which the agent's own next action would have to wait.
    batch = 1 if is_slow else _BATCH
    return _where_tried(Question(prepare, _effort(agent, is_slow), caveat, batch), knowledge, coordinates)


def runs_users_code(agent: object, is_familiar: bool) -> bool:
    """Whether asking for actions runs code that may draw on the random numbers of training, or keep hidden state."""
    steps_the_world = hasattr(getattr(agent, "policy", None), "simulator") and getattr(agent, "model", None) is None
    return isinstance(agent, ForeignAgent) or (steps_the_world and not is_familiar)


def grid_of(knowledge: Knowledge, coordinates: Coordinates) -> Interpolated | None:
    """Its values, if they are a table over a grid of these very coordinates."""
    agent = knowledge.agent
    grid = getattr(agent, "value", None)
    if isinstance(agent, TableAgent) and agent.indexer.lattice is not None and agent.values is not None:
        grid = Interpolated(agent.indexer.lattice, agent.values)
    has_own_state = getattr(getattr(agent, "model", None), "state_of", None) is not None
    converts = getattr(agent, "state_of", None) is not None
    if not isinstance(grid, Interpolated) or has_own_state or converts != (coordinates.state_of is not None):
        return None
    if len(grid.lattice.marks) != len(coordinates):
        return None
    return grid


def untried_cells(knowledge: Knowledge) -> Bools | None:
    """(S,): for a learner that keeps a table over cells and counts its visits, those in which it has not acted."""
    agent = knowledge.agent
    tried = knowledge.tried
    if not isinstance(agent, TableAgent) or tried is None or len(tried) != agent.indexer.size:
        return None
    return np.asarray(~tried.any(axis=1))


def _where_tried(question: Question, knowledge: Knowledge, coordinates: Coordinates) -> Question:
    """With NaN where a table still holds its first guess, which would pass for something learned."""
    agent = knowledge.agent
    if not isinstance(agent, TableAgent) or knowledge.working is None:
        return question

    def prepare() -> Callable[[Floats], Floats]:
        ask = question.prepare()
        untried = untried_cells(knowledge)

        def masked(states: Floats) -> Floats:
            answers = ask(states)
            if untried is not None:
                answers[untried[agent.indexer.many(coordinates.observations(states))]] = np.nan
            return answers

        return masked

    return replace(question, prepare=prepare)


def _twin(agent: Any) -> Agent:
    """One that acts alike, but shares no random numbers and no working memory."""
    if hasattr(agent, "twin"):
        twin: Agent = agent.twin()
        return twin
    if _is_stochastic(agent):
        agent = replace(agent, policy=agent.policy.argmax(axis=1))
    elif isinstance(getattr(agent, "policy", None), Lookahead):
        agent = replace(agent, policy=replace(agent.policy))
    assert isinstance(agent, Agent)
    return agent


def _one_by_one(agent: ForeignAgent, coordinates: Coordinates, actions: Actions) -> Question:
    """Somebody else's object may remember what it saw, so each state is put to a copy of it."""

    def act(observation: Observation) -> Any:
        return Player(replace(agent, inner=copy.deepcopy(agent.inner)), agent.action_space)(observation, {})

    def answer(states: Floats) -> Floats:
        return actions.rows([act(coordinates.observation(state)) for state in states])

    return Question(lambda: answer, _ONE_BY_ONE, "Each state was put to a copy of the agent.")


def _is_stochastic(agent: object) -> bool:
    return isinstance(agent, TableAgent) and agent.policy.ndim == 2


def _memory_caveat(agent: object) -> str:
    if isinstance(agent, StatefulAgent) and agent.observer is not None:
        return "With no earlier observations."
    return ""


def _effort(agent: Agent, is_slow: bool) -> float:
    policy = getattr(agent, "policy", None)
    step = _SLOW_STEP if is_slow and getattr(agent, "model", None) is None else 1
    if isinstance(policy, Lookahead):
        return float(step * (len(policy.actions) * policy.samples) ** policy.depth)
    if isinstance(policy, PredictiveController):
        steps = policy.horizon * policy.samples
        if policy.scale is not None:
            steps += ilqr.evaluations_along(policy.horizon, len(policy.scale))
        return step * _COLD_PLANS * steps
    if hasattr(policy, "act_with_memory"):
        return _ONE_BY_ONE
    return 1
