"""Whatever a user gives as an agent, as an `Agent`: an object with `predict`, a solution, a policy or an array."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rltoolkit.agents import deep
from rltoolkit.agents.trained import matching, policies
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.foreign import ForeignAgent, OfObservation
from rltoolkit.agents.trained.table import TableAgent, TimedAgent
from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError
from rltoolkit.envs import conversion, exploring
from rltoolkit.envs.spaces import finite
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout, stated_model
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp import unlabelled
from rltoolkit.mdp.labels import match
from rltoolkit.mdp.model import MDP
from rltoolkit.solvers import answers, by_label
from rltoolkit.solvers.solution import BaseSolution, q_values, tied


class _Tables(NamedTuple):
    policy: Array
    values: Array | None = None
    q_values: Array | None = None


class Reader:
    """Reads answers for one environment, from an author with some `access` to it.

    Arrays are in the model's own terms, which may be costs. A learner's are in the rewards that it was paid.
    """

    def __init__(self, env: Env, seed: int = 0, discount: float | None = None, access: str = "model") -> None:
        self.env = env
        self.seed = seed
        self._discount = discount
        self._access = access
        self._world = Layout.of(env)
        self._last_values: Array | None = None

    def agent(self, item: object) -> Agent:
        """An agent or a solution is matched with the environment by label. Anything else is in the numbers that fit."""
        observations = self.env.observation_space
        actions = self.env.action_space
        if isinstance(item, Agent):
            return item.fitted_to(self._world)
        if deep.is_sb3(item):
            return deep.adopt(item, observations, actions)
        if hasattr(item, "predict"):
            return self._read_foreign(item)
        if isinstance(observations, spaces.Box) and policies.offers_policy(item):
            return policies.policy_agent(item, self.env)
        if policies.is_function_of_one(item) and not conversion.has_table(self.env):
            return ForeignAgent(observations, actions, OfObservation(item))
        is_answer = isinstance(item, np.ndarray | list | BaseSolution) or by_label.is_by_label(item)
        if not finite.is_countable(observations) or not is_answer:
            raise InputError(
                "Expected an object with predict; in a continuous world, a fitted solution or a function of (n, d) "
                f"states; or in a finite world, a value, Q or policy array or dict; not {type(item).__name__}."
            )
        if isinstance(item, BaseSolution):
            return self._read_solution(item)
        if isinstance(item, np.ndarray | list):
            policy, values, q = self._read_array(item)
        else:
            policy, values, q = self._read_by_label(item)
        agent = table_agent(self._world, policy, timed=False)
        agent = replace(agent, values=values, q_values=q, seed=self.seed, minimize=self._world.minimize)
        return matching.settled_in(agent, self._world)

    def progress(self, item: object, label: str = "") -> Progress:
        """The next of a run of answers, with how far its values moved from the last."""
        if isinstance(item, Progress):
            return replace(item, agent=self.agent(item.agent))
        agent = self.agent(item)
        values = getattr(agent, "values", None)
        change = None
        if values is not None and self._last_values is not None:
            change = float(np.abs(np.nan_to_num(values) - np.nan_to_num(self._last_values)).max())
        self._last_values = values
        return Progress(agent, label, getattr(item, "model", None), change, working=self.working(item))

    def working(self, item: object) -> object:
        """How it came by its values. An exact solution explains itself, if it is numbered as the world is."""
        if isinstance(item, BaseSolution):
            return item if self._world.is_finite and match(item.mdp.labels, self._world.labels) is None else None
        return getattr(item, "working", None)

    @cached_property
    def _mdp(self) -> MDP:
        return conversion.to_mdp(self.env, self._discount)

    @cached_property
    def _stated(self) -> MDP | None:
        """The model whose numbers the environment uses, if there is one."""
        if not self._world.is_ours:
            return None
        return stated_model(self.env)

    @cached_property
    def _shape(self) -> tuple[int, int]:
        return Indexer(self.env.observation_space).size, len(finite.listed_actions(self.env.action_space))

    def counts_by_label(self, agent: object) -> bool:
        """Whether its observation space fits the states' own numbers, and not the environment's."""
        return self._stated is not None and unlabelled.of_agent(self._stated, agent) is not None

    def _read_foreign(self, item: object) -> Agent:
        if not self.counts_by_label(item):
            return ForeignAgent(self.env.observation_space, self.env.action_space, item)
        observations = item.observation_space  # type: ignore[attr-defined]
        actions = getattr(item, "action_space", self.env.action_space)
        return ForeignAgent(observations, actions, item, knows_labels=True).fitted_to(self._world)

    def _read_solution(self, solution: BaseSolution) -> Agent:
        world = self._world
        policy: Array = solution.policy
        if solution.temperature is not None and solution.horizon is None:
            policy = solution.probabilities
        agent = table_agent(world, policy, timed=bool(solution.horizon))
        agent = replace(agent, values=solution.values, q_values=solution.q_values, minimize=solution.mdp.minimize)
        if not world.is_finite:  # It is not matched by label, so it must be in the environment's own numbers.
            indexer = exploring.indexer_for(world.observation_space, solution.mdp)
            answers.interpret((indexer.size, len(agent.actions)), solution.values)
            return replace(agent, indexer=indexer)
        renumbering = match(solution.mdp.labels, world.labels)
        if renumbering is None:
            return matching.settled_in(agent, world)
        return matching.renumbered(agent, renumbering, world)

    def _read_array(self, item: Array | list[object]) -> _Tables:
        rows: object = item
        if self._stated is not None:
            rows = answers.in_places(self._stated, item)
        kind, array = answers.interpret(self._shape, rows)
        array = array.copy()  # A learner goes on changing its own.
        if kind == "q":
            return self._read_q(array)
        if kind == "policy" or self._looks_like_actions(array):
            if array.ndim == 1:
                array = array.astype(int)
            return _Tables(array)
        if self._access == "samples":
            raise InputError("Acting on values takes the model, and this agent has only samples. Give Q or a policy.")
        return _Tables(answers.greedy(self._mdp, q_values(self._mdp, array)), array)

    def _read_by_label(self, item: object) -> _Tables:
        """A dict or a function of the labels of the environment's model."""
        if self._access == "samples":
            raise InputError("Reading labels takes the model, and this agent has only samples. Give an array.")
        return _Tables(answers.read(self._mdp, item, None).policy)

    def _looks_like_actions(self, array: Array) -> bool:
        """Whether (S,) floats are a policy, and not values."""
        _, n_actions = self._shape
        if not np.isin(array, np.arange(n_actions)).all():
            return False
        return self._access == "samples" or answers.is_float_policy(self._mdp, array)

    def _read_q(self, q: Array) -> _Tables:
        mdp = stated_model(self.env)
        if mdp is None:
            policy = q.argmax(axis=1)
        elif self._access == "model":
            policy = answers.greedy(mdp, q)
        else:  # The model may rule out unavailable actions, as the mask does, but not break ties.
            q = mdp.sign * q
            policy = tied(mdp, q, 0.0).argmax(axis=1)
        if self._world.available is not None:
            worst = np.inf if self._world.minimize else -np.inf
            q = np.where(self._world.available, q, worst)
        return _Tables(policy, q[np.arange(len(q)), policy], q)


def table_agent(world: Layout, policy: Array, timed: bool) -> TableAgent:
    """An agent that follows (S,) actions or, if `timed`, (H, S) actions: a row for each step."""
    parts = world.observation_space, world.action_space, Indexer(world.observation_space)
    actions = finite.listed_actions(world.action_space)
    if timed:
        return TimedAgent(*parts, actions, policy[0], schedule=policy)
    return TableAgent(*parts, actions, policy)
