"""When the model-based loop plans, when it starts a new episode, and how it strays from its plan."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from rltoolkit.agents.model_based.record import Record
from rltoolkit.envs import wrappers
from rltoolkit.envs.playing.live import LiveEnv


@dataclass(frozen=True)
class Schedule:
    """The defaults are the lecture's: play whole episodes, and plan between them.

    Attributes:
        steps_per_input: It plays at random for this many steps for each input that a model has.
        most_random: But for no more than this share of the budget.
        growth: After an episode it plans again if the data have grown by this factor, so that planning takes little of
            the time.
        growth_within, least_steps_within: Within an episode it does so if they have grown by this factor, and by so
            many steps.
        exploration: The share of continuous actions taken at random. One that only ever followed from the state
            would hide its own effect.
        probing: For the same reason, the deviation of noise on the others, in half ranges. It fades to nothing by
            the trial.
        least_episodes: With no time limit, episodes are cut so that the budget holds this many.
        cuts_episodes: Whether it also cuts those that have come to rest or run away.
        trial: This last share of the budget tries the final plan, with no randomness and no episode cut. Only if that
            goes badly and surprises its model is there another round.
        longest_trial: It takes up to this share, if that lets it play a whole episode.
    """

    steps_per_input: int = 8
    most_random: float = np.inf
    growth: float = 1.1
    growth_within: float = np.inf
    least_steps_within: int = 25
    exploration: float = 0.2
    probing: float = 0.0
    least_episodes: int = 4
    cuts_episodes: bool = False
    trial: float = 0.0
    longest_trial: float = 0.25

    def first_plan(self, env: LiveEnv) -> float:
        """How many steps are played at random."""
        assert env.cap is not None
        inputs = spaces.flatdim(env.observation_space) + spaces.flatdim(env.action_space) + 1
        return min(self.steps_per_input * inputs, self.most_random * env.cap)

    def learning_steps(self, env: LiveEnv) -> int:
        """How many come before the trial."""
        assert env.cap is not None
        trial = int(self.trial * env.cap)
        episode = wrappers.time_limit(env) or 0
        if trial and episode <= self.longest_trial * env.cap:
            trial = max(trial, episode)
        return env.cap - trial

    def longest_episode(self, env: LiveEnv) -> int:
        assert env.cap is not None
        return wrappers.time_limit(env) or max(env.cap // self.least_episodes, int(self.first_plan(env)))

    @property
    def plans_within_episodes(self) -> bool:
        return self.growth_within < np.inf

    def is_due_within(self, steps: int, planned_at: int) -> bool:
        if not (self.plans_within_episodes and planned_at):
            return self.plans_within_episodes
        return steps >= max(self.growth_within * planned_at, planned_at + self.least_steps_within)

    def is_due_between(self, record: Record, planned_at: int) -> bool:
        # The first end that is met may be the goal, which changes everything.
        is_news = self.plans_within_episodes and record.has_just_met_first_end
        return is_news or len(record.experience) >= self.growth * planned_at


BETWEEN_EPISODES = Schedule()
FRUGAL = Schedule(
    most_random=0.25,
    growth=1.2,
    growth_within=1.35,
    exploration=0.0,
    probing=0.12,
    least_episodes=1,
    cuts_episodes=True,
    trial=0.15,
)
