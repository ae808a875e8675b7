"""Acting to gather data: as the agent so far would, with some randomness."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.model_based.schedule import Schedule
from rltoolkit.agents.trained.base import Agent
from rltoolkit.core.arrays import Action, Memory, Observation
from rltoolkit.envs.playing.episodes import Info, Transition
from rltoolkit.envs.playing.players import Player, RandomPolicy
from rltoolkit.planning.equilibrium import half_range

# An agent that takes over within an episode is shown this many of its steps, to warm up a plan or fill a memory.
_STEPS_SHOWN = 12


class Explorer:
    """Acts for an agent, with its memory, and at random while there is none."""

    def __init__(self, space: spaces.Space[Any], seed: int, schedule: Schedule) -> None:
        self._space = space
        self._schedule = schedule
        self._rng = np.random.default_rng(seed)
        self._random = RandomPolicy(space, seed)
        self._player: Player | None = None

    @property
    def memory(self) -> Memory:
        """That of its agent."""
        if self._player is None:
            return None
        return self._player.memory

    def follow(self, agent: Agent | None, episode: Sequence[Transition]) -> None:
        """Act for this agent from now on, given the steps of the episode so far."""
        if agent is None:
            return
        self._player = Player(agent, self._space)
        for step in episode[-_STEPS_SHOWN:]:
            self._player(step.observation)
            self._player.overrule(step.action)

    def __call__(self, observation: Observation, info: Info, spent: float) -> Action:
        """`spent` is the share that has gone of the steps for learning."""
        space = self._space
        if not isinstance(space, spaces.Box):
            return (self._player or self._random)(observation, info)
        explores = self._schedule.exploration and self._rng.random() < self._schedule.exploration
        if self._player is None:
            return self._random(observation)
        action = self._player(observation)  # Even when exploring, so that its memory misses no step.
        if explores:
            action = self._random(observation)
        elif self._schedule.probing and spent < 1:
            deviation = self._schedule.probing * (1 - spent) * half_range(space.low, space.high)
            action = np.clip(self._rng.normal(action, deviation), space.low, space.high).astype(space.dtype)
        self._player.overrule(action)
        return action
