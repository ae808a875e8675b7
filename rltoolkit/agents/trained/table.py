"""Agents that look their action up in a table."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rltoolkit.agents.trained.base import Agent, label_fields, refuse_unknown
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.mdp.labels import Axis, Labels, Match
from rltoolkit.simulation.simulator import action_grid
from rltoolkit.solvers import policies


@dataclass(frozen=True, eq=False, repr=False)
class TableAgent(Agent):
    """Takes `actions[policy[s]]` in the state s that `indexer` gives. `policy` may instead be (S, A) chances.

    Attributes:
        minimize: Its values are costs.
        unknown: (S,) mask of the states that the world which it came from lacked. It refuses to act in those.
    """

    indexer: Indexer
    actions: Array
    policy: Array
    values: Floats | None = None
    q_values: Floats | None = None
    seed: int = 0
    minimize: bool = field(default=False, kw_only=True)
    unknown: Bools | None = field(default=None, kw_only=True)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        single = self.indexer.is_single(observation)
        states = self.indexer.one(observation) if single else self.indexer.many(observation)
        self._check_known(states)
        choice = self.policy[states]
        if self.policy.ndim == 2:  # A policy that is chances stays so: its likeliest action is another policy.
            passed = choice.cumsum(axis=-1)
            choice = (passed[..., :-1] <= self._rng.random((*choice.shape[:-1], 1)) * passed[..., -1:]).sum(axis=-1)
        action = self.actions[choice]
        return int(action) if single and self.actions.ndim == 1 else np.array(action, self.action_space.dtype), None

    def choose_among(self, observation: Any, mask: Bools) -> int:
        """Its best action among those in an (A,) mask or, with no Q-values to rank them by, the first."""
        choices = np.flatnonzero(mask)
        if self.q_values is None:
            return int(self.actions[choices[0]])
        values = self.q_values[self.indexer.one(observation), choices]
        return int(self.actions[choices[values.argmin() if self.minimize else values.argmax()]])

    @cached_property
    def labels(self) -> Labels | None:
        if self._is_finite:
            return super().labels
        # Cells of a Box and levels of an action have only their numbers.
        return Labels(Axis(range(self.indexer.size), "numbered"), Axis(range(len(self.actions)), "numbered"))

    def policy_table(self) -> Array:
        return self.policy

    def settled_in(self, world: Layout) -> Agent:
        agent = super().settled_in(world)
        assert isinstance(agent, TableAgent)
        return agent if agent.available is None else replace(agent, **agent._tables_as_run(agent.available))

    def _tables_as_run(self, available: Bools) -> dict[str, Any]:
        if self.policy.ndim == 2:
            return {"policy": policies.probabilities_as_run(available, self.policy)}
        return {"policy": policies.as_run(available, self.policy)}

    def renumbered(self, matching: Match, world: Layout) -> Agent:
        unknown = matching.absent
        if self.unknown is not None:
            unknown = unknown | self.unknown[matching.states]
        unknown = unknown & ~world.terminal
        renumbered = replace(
            self,
            observation_space=world.observation_space,
            action_space=world.action_space,
            indexer=Indexer(world.observation_space),
            actions=action_grid(world.action_space),
            available=None,
            unknown=unknown if unknown.any() else None,
            **label_fields(world),
            **self._renumbered_tables(matching, world.terminal),
        )
        return renumbered.settled_in(world)

    def _renumbered_tables(self, matching: Match, idle: Bools) -> dict[str, Any]:
        tables: dict[str, Any] = {}
        if self.policy.ndim == 2:
            tables["policy"] = matching.probabilities(self.policy.astype(float), idle)
        else:
            tables["policy"] = matching.policy(self.policy, idle)
        if self.values is not None:
            tables["values"] = matching.values(self.values, 0.0)
        if self.q_values is not None:
            q = matching.table(self.q_values, np.inf if self.minimize else -np.inf)
            tables["q_values"] = np.where(matching.absent[:, None], 0.0, q)
        return tables

    def _check_known(self, states: int | Ints) -> None:
        if self.unknown is not None:
            refuse_unknown(self, self.unknown, states)


@dataclass(frozen=True, eq=False, repr=False)
class TimedAgent(TableAgent):
    """Follows `schedule[t]` after t steps, and its last row from then on. Its memory, `state`, is t."""

    schedule: Ints = field(kw_only=True)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        single = self.indexer.is_single(observation)
        states = np.array([self.indexer.one(observation)]) if single else self.indexer.many(observation)
        self._check_known(states)
        fresh = state is None or (episode_start is not None and np.asarray(episode_start))
        steps = np.where(fresh, 0, np.zeros(len(states), int) if state is None else state)
        actions = self.actions[self.schedule[np.minimum(steps, len(self.schedule) - 1), states]]
        return int(actions[0]) if single else actions, steps + 1

    def _tables_as_run(self, available: Bools) -> dict[str, Any]:
        schedule = policies.as_run(available, self.schedule).astype(self.schedule.dtype)
        return {"policy": schedule[0], "schedule": schedule}

    def _renumbered_tables(self, matching: Match, idle: Bools) -> dict[str, Any]:
        return super()._renumbered_tables(matching, idle) | {"schedule": matching.policy(self.schedule, idle)}
