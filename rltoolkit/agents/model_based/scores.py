"""How the loop's agents really scored, and which of them to trust."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltoolkit.agents.trained.base import Agent

# An earlier agent is preferred to the last only if every recent episode, of at least so many, has lost this share of
# its lead over random play. The last has more data behind it, and single episodes differ by their luck.
_EPISODES_TO_COLLAPSE = 2
_COLLAPSE = 0.5
# It must also have been better by this many of their deviations.
_LUCK = 2
# Episodes count as recent if they reach into this last share of the steps.
_RECENT = 0.25
# The trial upholds the final plan if, against so many episodes before it, none loses this share of their lead over
# random play. Where that is disastrous, the lead counts as no more than so many times their score.
_SLIP = 0.3
_SLIP_OF_A_COST = 4
_EARLIER_EPISODES = 7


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


@dataclass(frozen=True)
class Scorecard:
    stints: Sequence[Stint]
    time_limit: int

    def random(self) -> Score | None:
        return self._score([stint for stint in self.stints if stint.agent is None])

    def recent(self, agent: Agent | None) -> Score | None:
        """That of this agent's own whole episodes or, if it has none, of the plans which played last."""
        own = [stint for stint in self.stints if stint.agent is agent and stint.is_whole]
        since = (1 - _RECENT) * self.stints[-1].end
        return self._score(own or [stint for stint in self.stints if stint.agent is not None and stint.end > since])

    def has_played(self, agent: Agent) -> bool:
        return any(stint.agent is agent for stint in self.stints)

    def upholds(self, agent: Agent) -> bool:
        """Whether an agent's whole episodes beat random play's, and were not much worse than those of earlier ones."""
        own = self._score([stint for stint in self.stints if stint.agent is agent and stint.is_whole])
        random = self.random()
        if own is None or random is None or own.estimate <= random.estimate:
            return False
        earlier = [stint.total for stint in self.stints if stint.is_whole and stint.agent not in (None, agent)]
        usual = np.median(earlier[-_EARLIER_EPISODES:] or own.returns)
        return bool(usual - min(own.returns) <= _SLIP * min(usual - random.estimate, _SLIP_OF_A_COST * abs(usual)))

    def best_agent(self, last: Agent) -> tuple[Agent | None, Score | None]:
        """An earlier agent, if play has collapsed since it, and else None; and the score that speaks for the best."""
        random, recent = self.random(), self.recent(last)
        played: dict[Agent, list[Stint]] = {}
        for stint in reversed(self.stints):  # So that the later of two equals wins.
            if stint.agent is not None and stint.is_whole:
                played.setdefault(stint.agent, []).append(stint)
        if random is None or recent is None or not played or len(recent.returns) < _EPISODES_TO_COLLAPSE:
            return None, recent
        best = max(played, key=lambda agent: sum(stint.total for stint in played[agent]) / len(played[agent]))
        score = self._score(played[best])
        assert score is not None
        lead = score.estimate - random.estimate
        luck = _LUCK * np.std(recent.returns, ddof=1)
        if lead <= 0 or score.estimate - max(recent.estimate, *recent.returns) <= max(_COLLAPSE * lead, luck):
            return None, recent
        return best, score

    def _score(self, stints: list[Stint]) -> Score | None:
        if not stints:
            return None
        returns = [stint.total for stint in stints if stint.is_whole]
        steps = sum(stint.steps for stint in stints)
        total = sum(stint.total for stint in stints)
        limit = self.time_limit
        ends = sum(stint.terminated for stint in stints)
        if ends:  # One that was cut short counts as its share of an episode.
            estimate = total / sum(1 if stint.terminated else stint.steps / limit for stint in stints)
        else:  # It is taken to go on as it was going.
            projected = [stint.total + stint.last_rate * max(limit - stint.steps, 0) for stint in stints]
            estimate = float(np.average(projected, weights=[stint.steps for stint in stints]))
        return Score(returns, steps, total, ends, estimate)
