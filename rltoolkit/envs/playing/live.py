"""The environment as a learner gets it: counted, capped and seeded."""

import math
from array import array
from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from rltoolkit.core.arrays import Action, Floats, Observation
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.steering import Steering, Step
from rltoolkit.envs.wrappers import Env
from rltoolkit.simulation.decision import Decision

# A curve of more episodes than this has more points than a plot has pixels.
_MOST_EPISODES = 2000


class StepsSpent(Exception):
    """A learner tried to take a step past its cap."""


class LiveEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Counts `steps`, refuses any past `cap`, and logs `episodes` as (steps so far, return).

    The first reset takes `seed`, unless given its own. An environment with no time limit gets the default one.
    `episode_count` and `total_return` are over all the episodes that have ended, by themselves or by a reset.
    `on_step` sees every reset and step, with the `decision` that a learner may have left here before it. If it is a
    `Steering`, each of those also waits for it.
    """

    # One that was stored in a file may lack these.
    steering: Steering | None = None
    episode_count = 0
    total_return = 0.0
    _has_ended = False

    def __init__(
        self, env: Env, cap: int | None, seed: int | None, on_step: Callable[[Step], None] | None = None
    ) -> None:
        super().__init__(env)
        self.cap = cap
        self.on_step = on_step
        self.steering = on_step if isinstance(on_step, Steering) else None
        self.decision: Decision | None = None
        self.limit = wrappers.time_limit(env) or wrappers.DEFAULT_LIMIT
        self.steps = 0
        self._seed = seed
        self._age = 0
        self._return = 0.0
        self._log = array("d")
        self._books = self  # The one that keeps the count and the log, for itself and its siblings.
        self._siblings = 0

    def sibling(self, seed: int) -> "LiveEnv":
        """A copy, wrappers and all, whose steps count against the same cap."""
        self._siblings += 1
        if isinstance(self.env, LiveEnv):  # A plug-in is training an agent of its own, and both caps hold.
            copy: Env = self.env.sibling(seed)
        else:
            copy = wrappers.working_copy(self.env, self._siblings)
        other = LiveEnv(copy, self.cap, seed)
        other._books = self._books
        return other

    @property
    def episodes(self) -> Floats:
        """(n, 2), thinned evenly to at most 2,000 rows."""
        rows = np.frombuffer(self._log).reshape(-1, 2)
        return rows[:: 1 + len(rows) // _MOST_EPISODES].copy()

    def add_steps(self, steps: int, episodes: Floats) -> None:
        """Count steps that a compiled loop drew from this environment's sampler."""
        self.steps += steps
        self._log.frombytes(episodes.tobytes())
        self.episode_count += len(episodes)
        self.total_return += float(episodes[:, 1].sum())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is None:
            seed = self._seed
        if self.steering:
            self.steering.before_reset()
        observation, info = self.env.reset(seed=seed, options=options)
        self._end_episode()
        self._has_ended = False
        self._seed = None
        self._age = 0
        self._return = 0.0
        if self.on_step:
            self.on_step(Step(observation))
        return observation, info

    def step(self, action: Action) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        counter = self._books
        if counter.steps == self.cap:
            raise StepsSpent
        if self.steering:
            self.steering.before_step()
        observation, reward, terminated, truncated, info = self.env.step(action)
        reward = float(reward)
        if not math.isfinite(reward):
            raise InputError(
                f"{wrappers.name_of(self)} gave a reward of {reward} for action {action!r}, at step {self.steps + 1}."
            )
        counter.steps += 1
        self._age += 1
        self._return += reward
        terminated = bool(terminated)
        truncated = bool(truncated) or self._age >= self.limit
        if terminated or truncated:
            counter._log.extend((counter.steps, self._return))
            self._end_episode()
        if self.on_step:
            self.on_step(Step(observation, action, reward, terminated, truncated, self.decision))
        return observation, reward, terminated, truncated, info

    def _end_episode(self) -> None:
        if self._age and not self._has_ended:
            self._books.episode_count += 1
            self._books.total_return += self._return
        self._has_ended = True
