"""What really happened while the loop learned: its steps, its episodes, and who played them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.model_based.scores import Scorecard, Stint
from rltoolkit.agents.trained.base import Agent
from rltoolkit.envs.playing.episodes import Episode, Transition
from rltoolkit.simulation.runaway import Leash
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.simulation.transitions import Transitions


class Fit(NamedTuple):
    """The loop's `Progress.working`: its latest model, and the steps that it was fitted to. At first it has neither."""

    model: Simulator | None
    data: Transitions | None


@dataclass
class Record:
    """The steps so far, and their stints.

    Attributes:
        time_limit: The environment's, as stated or as seen, or None. `longest` is what holds in its absence.
        ends: How many episodes have terminated.
        leash: Set once an episode has run away. Steps beyond it are left out of every fit.
    """

    time_limit: int | None
    longest: int
    experience: list[Transition] = field(default_factory=list)
    stints: list[Stint] = field(default_factory=list)
    ends: int = 0
    leash: Leash | None = None
    _episode_start: int = 0
    _stint_start: int = 0

    @property
    def episode(self) -> list[Transition]:
        """The steps of the one under way."""
        return self.experience[self._episode_start :]

    def close_stint(self, agent: Agent | None, is_over: bool = False) -> None:
        """`is_over` if the environment itself has ended the episode."""
        steps = self.experience[self._stint_start :]
        is_whole = is_over and self._stint_start == self._episode_start
        total = sum(step.reward for step in steps)
        last_rate = float(np.mean([step.reward for step in steps[len(steps) // 2 :]]))
        self.stints.append(
            Stint(agent, len(steps), total, last_rate, steps[-1].terminated, is_whole, len(self.experience))
        )
        self._stint_start = len(self.experience)

    @property
    def has_just_met_first_end(self) -> bool:
        return self.ends == 1 and self.experience[-1].terminated

    def close_episode(self, agent: Agent | None, episode: Episode) -> None:
        is_over = episode.over and not episode.cut
        self.close_stint(agent, is_over)
        if self.experience[-1].terminated:
            self.ends += 1
        elif is_over and self.time_limit is None:
            self.time_limit = len(self.episode)
        self._episode_start = len(self.experience)

    def scorecard(self) -> Scorecard:
        return Scorecard(self.stints, self.time_limit or self.longest)
