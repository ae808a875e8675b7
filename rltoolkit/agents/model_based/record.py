"""What really happened while the loop learned: its steps, its episodes, and who played them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.trained.base import Agent
from rltoolkit.core.arrays import Floats
from rltoolkit.envs.playing.episodes import Episode, Transition

# An earlier agent is preferred to the last only if every recent episode, of at least so many, has lost this share of
# its lead over random play. The last has more data behind it, and single episodes differ by their luck.
_EPISODES_TO_COLLAPSE = 2
_COLLAPSE = 0.5
# Episodes count as recent if they reach into this last share of the steps.
_RECENT = 0.25


class Stint(NamedTuple):
    """Some steps of one episode, played at random (`agent` is None) or by plans, of which `agent` was the last.

    Attributes:
        last_rate: The mean reward in its second half.
        end: How many steps had been taken in all when it stopped.
        is_whole: It ran from the start of its episode to an end or a time limit of the environment's own.
    """

    agent: Agent | None
    steps: int
    total: float
    last_rate: float
    terminated: bool
    is_whole: bool
    end: int


class Score(NamedTuple):
    """Of some stints.

    Attributes:
        returns: Those of the whole ones.
        estimate: What an episode pays, allowing for the stints that were cut short.
    """

    returns: list[float]
    steps: int
    total: float
    ends: int
    estimate: float


@dataclass
class Record:
    """`time_limit` is the environment's, as stated or as seen, or None. `longest` is what holds in its absence."""

    time_limit: int | None
    longest: int
    experience: list[Transition] = field(default_factory=list)
    stints: list[Stint] = field(default_factory=list)
    ends: int = 0
    _lowest: Floats | float = np.inf
    _highest: Floats | float = -np.inf
    _ranged: int = 0
    _episode_start: int = 0
    _stint_start: int = 0

    @property
    def episode(self) -> list[Transition]:
        """The steps of the one under way."""
        return self.experience[self._episode_start :]

    def ranges(self) -> Floats:
        """How far each reading has varied."""
        for step in self.experience[self._ranged :]:
            self._lowest = np.minimum(self._lowest, step.next_observation)
            self._highest = np.maximum(self._highest, step.next_observation)
        self._ranged = len(self.experience)
        return np.asarray(self._highest - self._lowest)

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

    def random(self) -> Score | None:
        return self._score([stint for stint in self.stints if stint.agent is None])

    def recent(self) -> Score | None:
        """That of the plans which played last."""
        since = (1 - _RECENT) * len(self.experience)
        return self._score([stint for stint in self.stints if stint.agent is not None and stint.end > since])

    def best_agent(self, last: Agent) -> tuple[Agent, Score | None]:
        """The last agent, unless play has collapsed since an earlier one; and the score that speaks for it."""
        random, recent = self.random(), self.recent()
        played: dict[Agent, list[Stint]] = {}
        for stint in reversed(self.stints):  # So that the later of two equals wins.
            if stint.agent is not None and stint.is_whole:
                played.setdefault(stint.agent, []).append(stint)
        if random is None or recent is None or not played:
            return last, recent
        best = max(played, key=lambda agent: sum(stint.total for stint in played[agent]) / len(played[agent]))
        score = self._score(played[best])
        assert score is not None
        lead = score.estimate - random.estimate
        lately = max([recent.estimate, *recent.returns])
        if lead <= 0 or len(recent.returns) < _EPISODES_TO_COLLAPSE or score.estimate - lately <= _COLLAPSE * lead:
            return last, recent
        return replace(best, method=f"{best.method}; kept from earlier, since later plans did worse"), score

    def _score(self, stints: list[Stint]) -> Score | None:
        if not stints:
            return None
        returns = [stint.total for stint in stints if stint.is_whole]
        steps = sum(stint.steps for stint in stints)
        total = sum(stint.total for stint in stints)
        limit = self.time_limit or self.longest
        ends = sum(stint.terminated for stint in stints)
        if ends:  # One that was cut short counts as its share of an episode.
            estimate = total / sum(1 if stint.terminated else stint.steps / limit for stint in stints)
        else:  # It is taken to go on as it was going.
            projected = [stint.total + stint.last_rate * max(limit - stint.steps, 0) for stint in stints]
            estimate = float(np.average(projected, weights=[stint.steps for stint in stints]))
        return Score(returns, steps, total, ends, estimate)
