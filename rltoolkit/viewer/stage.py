"""Agents side by side in one world: their pace, their shared episodes, and edits to the world."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

import gymnasium

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.evaluation import episode_seeds
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core.arrays import Action
from rltoolkit.core.errors import InputError
from rltoolkit.drawing.run import Change, Resume
from rltoolkit.drawing.view import View
from rltoolkit.envs import wrappers
from rltoolkit.envs.conversion import to_mdp
from rltoolkit.envs.wrappers import Env
from rltoolkit.solvers.solution import Solution
from rltoolkit.solvers.solve import solve
from rltoolkit.viewer.lane import Entrant, Lane
from rltoolkit.viewer.views import view_of

# Seconds to rest on the end of an episode, and to show a message.
_REST = 0.9
_MESSAGE_SECONDS = 4.0

# Training starts slowly enough to follow, for some seconds, and then doubles its pace every so many.
_SLOW_START = 4.0
_DOUBLING = 0.9
_MOST_DOUBLINGS = 20
# More steps than this in one frame would make the window stutter.
_MOST_UNITS_A_TICK = 3000
# The pace at first: a planner's sweeps a second, and a learner's steps as a multiple of its view's rate. Short falls
# are over in a blink, so a world that does not take turns is shown in slow motion.
_SWEEP_RATE = 2.5
_TURN_BASED_LEARNING = 2
_REAL_TIME_LEARNING = 0.4

# People cannot balance at full speed.
_HUMAN_SPEED = 0.3
# Past this many steps, an episode in a turn-based world speeds up as it goes.
_UNHURRIED_STEPS = 25


class Stage:
    """A lane and a view for each agent.

    Attributes:
        episodes: It is `finished` once it has `played` this many. None goes on for ever.
        patience: How many seconds a tick may wait for a trainer: None when recording, where there is no hurry.
        human: Whether a person plays the first lane, holding down `held_key`.
    """

    def __init__(
        self, entrants: Sequence[Entrant], env: Env, seed: int, episodes: int | None, caption: str = ""
    ) -> None:
        self.title = wrappers.name_of(env)
        self.caption = caption
        self.episodes = episodes
        self.seed = seed
        self.patience: float | None = None
        self.played = 0
        self.finished = False
        self.human = False
        self.held_key: int | None = None
        self.message = ""
        self.message_seconds = 0.0
        self._users_env = env
        self._training_seconds = 0.0
        self._rested = 0.0
        self._playing = False
        self.lanes = [Lane(entry, _own(env, first=index == 0), self) for index, entry in enumerate(entrants)]
        view = view_of(env)
        self.views = [view(lane) for lane in self.lanes]

    @property
    def training(self) -> bool:
        return any(lane.training for lane in self.lanes)

    def start(self) -> None:
        """Train from the beginning. An agent that came ready keeps what it has."""
        for lane in self.lanes:
            if lane.entry.learns or lane.progress is None:
                lane.train()
        self._training_seconds = 0.0
        self._rested = 0.0
        self._playing = False
        self.human = False

    def tick(self, seconds: float) -> None:
        if self.training:
            self._training_seconds += seconds
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._learn(lane, view, seconds)
        elif self._between_episodes:
            self._rest(seconds)
        else:
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._play(lane, view, seconds)

    def step(self) -> None:
        """One sweep, or one step, of whatever is going on."""
        training = self.training
        if not training and self._between_episodes:
            self.next_episode()
            return
        for lane in self.lanes:
            if lane.training:
                lane.learn(1, self.patience)
            elif not training and not lane.episode.over:
                lane.act()
            lane.phase = 1.0

    def hurry(self) -> None:
        """Finish training without the show."""
        for lane in self.lanes:
            if lane.training:
                lane.learn(math.inf, self.patience)

    def next_episode(self) -> None:
        if self.training:
            return
        self.played += 1
        seed = episode_seeds(self.seed, self.played + 1)[-1]
        for lane in self.lanes:
            lane.reset(seed)
            lane.phase = 0.0
        self._playing = True
        self._rested = 0.0

    def is_played_by_hand(self, lane: Lane) -> bool:
        return self.human and lane is self.lanes[0]

    def press(self, key: int) -> bool:
        """A person's key, while they play the first lane. Returns whether it stood for an action."""
        if not self.human or self.training:
            return False
        lane = self.lanes[0]
        view = self.views[0]
        action = view.action_for(key)
        if action is None:
            return False
        self.held_key = key
        if view.turn_based and self._playing and not lane.episode.over:
            lane.act(action)
            lane.phase = 0.0
        return True

    def say(self, words: str) -> None:
        self.message = words
        self.message_seconds = _MESSAGE_SECONDS

    def edit(self, change: Change, resume: Resume | None = None) -> None:
        """Change the world. Learners start again; every other agent gives way to the new optimum."""
        envs = [_changed(lane.env, change) for lane in self.lanes]
        solution = solve(to_mdp(envs[0]), progress=False)
        for lane, env in zip(self.lanes, envs, strict=True):
            relearns = lane.learns_from_samples
            lane.stop()
            lane.env = env
            if relearns:
                lane.train()
            else:
                self._carry_on(lane, solution, resume)
        self._training_seconds = 0.0
        self._playing = not self.training

    def close(self) -> None:
        for lane in self.lanes:
            in_use = lane.busy
            lane.stop()
            if not in_use and lane.env is not self._users_env:
                wrappers.close(lane.env)

    @property
    def _between_episodes(self) -> bool:
        return not self._playing or all(lane.episode.over for lane in self.lanes)

    def _carry_on(self, lane: Lane, solution: Solution, resume: Resume | None) -> None:
        """Act by the edited world's solution, from the same place if that can be."""
        if not lane.entry.learns:
            lane.entry = replace(lane.entry, name="optimal")
        lane.adopt(Progress(Reader(lane.env).agent(solution), "Solved again", solution.mdp))
        lane.returns = []
        options = None
        if resume is not None and lane.episode.steps and not lane.episode.over:
            options = resume(lane.episode.steps[-1].observation)
        lane.reset(self.seed + self.played, options)

    def _learn(self, lane: Lane, view: View, seconds: float) -> None:
        if lane.feed is None:
            return
        if not lane.feed.steps and not lane.episode.steps:
            rate = _SWEEP_RATE
        elif view.turn_based:
            rate = _TURN_BASED_LEARNING * view.rate
        else:
            rate = _REAL_TIME_LEARNING * view.rate
        doublings = max(self._training_seconds - _SLOW_START, 0) / _DOUBLING
        rate *= 2 ** min(doublings, _MOST_DOUBLINGS)
        units, lane.phase = divmod(lane.phase + seconds * rate, 1)
        if lane.busy:  # A slow trainer must not build up a backlog.
            units = 0
        lane.learn(min(units, _MOST_UNITS_A_TICK), self.patience)

    def _rest(self, seconds: float) -> None:
        self._rested += seconds
        for lane, view in zip(self.lanes, self.views, strict=True):
            lane.phase = min(lane.phase + seconds * view.rate, 1.0)
        anything_shown = self._playing or any(lane.shown > 1 for lane in self.lanes)
        if anything_shown and self._rested < _REST:
            return
        self.finished = self.episodes is not None and self.played >= self.episodes
        if not self.finished:
            self.next_episode()

    def _play(self, lane: Lane, view: View, seconds: float) -> None:
        speed = 1.0
        if view.turn_based:
            speed = max(1.0, lane.episode.length / _UNHURRIED_STEPS)
        elif self.human:
            speed = _HUMAN_SPEED
        lane.phase += seconds * view.rate * speed
        by_hand = self.is_played_by_hand(lane)
        waits_for_a_key = by_hand and view.turn_based
        while lane.phase >= 1 and not lane.episode.over and not waits_for_a_key:
            if by_hand:
                lane.act(self._held_action(view))
            else:
                lane.act()
            lane.phase -= 1
        lane.phase = min(lane.phase, 1.0)

    def _held_action(self, view: View) -> Action | None:
        if self.held_key is None:
            return view.idle_action()
        return view.action_for(self.held_key)


def _own(env: Env, first: bool) -> Env:
    """A copy, which leaves the user's environment alone. One that cannot be copied serves one lane itself."""
    try:
        private = wrappers.private_copy(env)
    except InputError:
        if first:
            return env
        raise InputError(f"{wrappers.name_of(env)} cannot be copied, so only one agent can be shown in it.") from None
    if env.render_mode == "rgb_array":  # It may draw as it steps.
        private.unwrapped.render_mode = env.render_mode
    limit = wrappers.time_limit(env)
    if limit is None:
        return private
    return wrappers.limited(private, limit)


def _changed(env: Env, change: Change) -> Env:
    """The changed world, under copies of the same wrappers."""
    if not isinstance(env, gymnasium.Wrapper):
        return change(env)
    wrapper = copy.copy(env)
    wrapper.env = _changed(env.env, change)
    return wrapper
