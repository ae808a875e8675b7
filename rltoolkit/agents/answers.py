"""Whatever a user gives as an agent, as an `Agent`: an object with `predict`, or a finite world's solution or array."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rltoolkit.agents import deep
from rltoolkit.agents.trained.base import Agent, Progress
from rltoolkit.agents.trained.foreign import ForeignAgent
from rltoolkit.agents.trained.table import TableAgent, TimedAgent
from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError
from rltoolkit.envs import conversion
from rltoolkit.envs.native.finite import FiniteEnv
from rltoolkit.envs.spaces.indexing import Indexer, digits
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.envs.wrappers import Env
from rltoolkit.mdp.labels import match
from rltoolkit.mdp.model import MDP
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.solvers import comparison
from rltoolkit.solvers.solution import Solution, q_values, tied


class Reader:
    """Reads answers for one environment, from an author with some `access` to it.

    Arrays are in the model's own terms, which may be costs. A learner's are in the rewards that it was paid.
    """

    def __init__(self, env: Env, seed: int = 0, discount: float | None = None, access: str = "model") -> None:
        self.env, self.seed, self._discount, self._access = env, seed, discount, access
        self._world = Layout.of(env)
        self._last_values: Array | None = None

    def agent(self, item: Any) -> Agent:
        """An agent or a solution is matched with the environment by label. Anything else is in its numbers."""
        spaces = self.env.observation_space, self.env.action_space
        if isinstance(item, Agent):
            return item.fitted_to(self._world)
        if hasattr(item, "predict"):
            return deep.adopt(item, *spaces) if deep.is_sb3(item) else ForeignAgent(*spaces, item)
        if digits(spaces[0]) is None or not isinstance(item, np.ndarray | list | Solution):
            raise InputError(
                "Expected an object with predict or, in a finite world, a value, Q or policy array; "
                f"not {type(item).__name__}."
            )
        indexer = Indexer(spaces[0])
        actions = action_grid(spaces[1])
        shape = indexer.size, len(actions)
        if isinstance(item, Solution):
            return self._read_solution(item, indexer, actions)
        policy, values, q = self._read_array(shape, item)
        agent = TableAgent(*spaces, indexer, actions, policy, values, q, self.seed, minimize=self._world.minimize)
        return agent.settled_in(self._world)

    def progress(self, item: Any, label: str = "") -> Progress:
        """The next of a run of answers, with how far its values moved from the last."""
        if isinstance(item, Progress):
            return replace(item, agent=self.agent(item.agent))
        agent, before, change = self.agent(item), self._last_values, None
        self._last_values = values = getattr(agent, "values", None)
        if values is not None and before is not None:
            change = float(np.abs(np.nan_to_num(values) - np.nan_to_num(before)).max())
        return Progress(agent, label, getattr(item, "model", None), change)

    @cached_property
    def _mdp(self) -> MDP:
        return conversion.to_mdp(self.env, self._discount)

    def _read_solution(self, solution: Solution, indexer: Indexer, actions: Array) -> Agent:
        world = self._world
        tables = solution.values, solution.q_values
        parts = world.observation_space, world.action_space, indexer, actions
        minimize = solution.mdp.minimize
        agent = TableAgent(*parts, solution.policy, *tables, minimize=minimize)
        if solution.horizon:
            agent = TimedAgent(*parts, solution.policy[0], *tables, minimize=minimize, schedule=solution.policy)
        if not world.is_finite:  # Its actions are levels of a Box, which have no labels.
            comparison.interpret((indexer.size, len(actions)), solution.values)
            return agent
        matching = match(solution.mdp.labels, world.labels)
        return agent.settled_in(world) if matching is None else agent.renumbered(matching, world)

    def _read_array(self, shape: tuple[int, int], item: Any) -> tuple[Array, Array | None, Array | None]:
        """Its policy, and its values and Q-values where it has them."""
        kind, array = comparison.interpret(shape, item)
        array = array.copy()  # A learner goes on changing its own.
        if kind == "q":
            return self._read_q(array)
        whole = np.isin(array, np.arange(shape[1])).all()
        if kind == "policy" or (whole and (self._access == "samples" or comparison.is_float_policy(self._mdp, array))):
            return array.astype(int) if array.ndim == 1 else array, None, None
        if self._access == "samples":
            raise InputError("Acting on values takes the model, and this agent has only samples. Give Q or a policy.")
        return comparison.greedy(self._mdp, q_values(self._mdp, array)), array, None

    def _read_q(self, q: Array) -> tuple[Array, Array, Array]:
        world = self.env.unwrapped
        if not isinstance(world, FiniteEnv):
            policy = q.argmax(axis=1)
        elif self._access == "model":
            policy = comparison.greedy(world.mdp, q)
        else:  # The model may rule out unavailable actions, as the mask does, but not break ties.
            q = world.mdp.sign * q
            policy = tied(world.mdp, q, 0.0).argmax(axis=1)
        if self._world.available is not None:
            q = np.where(self._world.available, q, np.inf if self._world.minimize else -np.inf)
        return policy, q[np.arange(len(q)), policy], q
