"""Agents that look their action up in a table."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rltoolkit.agents.trained import numbering
from rltoolkit.agents.trained.base import Agent, Flags
from rltoolkit.core.arrays import Action, Array, Bools, Floats, Ints, Memory, Observation
from rltoolkit.envs.spaces import finite, masks
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.mdp.labels import Axis, Labels


@dataclass(frozen=True, eq=False, repr=False)
class TableAgent(Agent):
    """Takes `actions[policy[s]]` in the state s that `indexer` gives. `policy` may instead be (S, A) probabilities.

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

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        single = self.indexer.is_single(observation)
        choice = self.policy[self._states(observation, single)]
        if self.policy.ndim == 2:  # Even if `deterministic`: its likeliest action would be another policy.
            choice = masks.draw(choice, self._rng)
        return finite.as_action(self.action_space, self.actions[choice]), None

    def choose_among(self, observation: Observation, mask: Bools) -> Action:
        """Among the actions in an (A,) mask: a draw from its probabilities, its best by Q, or else the first."""
        if self.policy.ndim == 2:
            weights = self.policy[self.indexer.one(observation)] * mask
            if weights.any():
                return finite.as_action(self.action_space, self.actions[masks.draw(weights, self._rng)])
        if self.q_values is None:
            return masks.best_action(self.action_space, mask)
        values = self.q_values[self.indexer.one(observation)]
        return masks.best_action(self.action_space, mask, -values if self.minimize else values)

    @cached_property
    def labels(self) -> Labels | None:
        if numbering.is_finite(self):
            return numbering.labels_of(self)
        # Cells of a Box and levels of an action have only their numbers.
        return Labels(Axis(range(self.indexer.size), "numbered"), Axis(range(len(self.actions)), "numbered"))

    def policy_table(self) -> Array:
        return self.policy

    def _states(self, observation: Observation, single: bool) -> int | Ints:
        states = self.indexer.one(observation) if single else self.indexer.many(observation)
        if self.unknown is not None:
            numbering.refuse_unknown(self, self.unknown, states)
        return states

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


@dataclass(frozen=True, eq=False, repr=False)
class TimedAgent(TableAgent):
    """Follows `schedule[t]` after t steps, and its last row from then on. Its memory, `state`, is t."""

    schedule: Ints = field(kw_only=True)

    def predict(
        self, observation: Observation, state: Memory = None, episode_start: Flags = None, deterministic: bool = True
    ) -> tuple[Action, Memory]:
        single = self.indexer.is_single(observation)
        states = np.atleast_1d(self._states(observation, single))
        steps = np.zeros(len(states), int)
        if state is not None:
            steps = np.where(np.asarray(episode_start, np.bool_), steps, state)
        rows = np.minimum(steps, len(self.schedule) - 1)
        actions = self.actions[self.schedule[rows, states]]
        return finite.as_action(self.action_space, actions[0] if single else actions), steps + 1
