"""Agents side by side in one world: their clock, their shared episodes, and edits to the world."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.evaluation import episode_seeds
from rltoolkit.agents.trained.base import Progress
from rltoolkit.core.errors import InputError
from rltoolkit.envs import wrappers
from rltoolkit.envs.loading import make
from rltoolkit.envs.wrappers import Env
from rltoolkit.solvers.solve import solve
from rltoolkit.viewer.lane import Entrant, Episode, Lane
from rltoolkit.viewer.view import PictureView, View
from rltoolkit.worlds.grid.env import GridWorld
from rltoolkit.worlds.grid.rules import Grid
from rltoolkit.worlds.grid.view import GridView
from rltoolkit.worlds.pendulum.env import InvertedPendulum
from rltoolkit.worlds.pendulum.view import PendulumView

# Seconds to rest on the end of an episode.
_REST = 0.9
# Training starts slowly enough to follow, and then doubles its pace every so many seconds.
_SLOW_START, _DOUBLING = 4.0, 0.9


class Stage:
    """`patience` is how long a tick may wait for a trainer: None when recording, where there is no hurry."""

    def __init__(
        self, entrants: Sequence[Entrant], env: Env, seed: int, episodes: int | None, caption: str = ""
    ) -> None:
        self.title, self.caption, self.episodes, self.seed = wrappers.name_of(env), caption, episodes, seed
        self.lanes = [Lane(entry, _own(env, first=not index)) for index, entry in enumerate(entrants)]
        self.views = [self._view(lane) for lane in self.lanes]
        self.patience: float | None = None
        self.played, self.finished, self.human = 0, False, False
        self.held_key: int | None = None
        self.message, self.message_seconds = "", 0.0
        self._seconds = self._rested = 0.0
        self._acting, self._users_env = False, env

    @property
    def training(self) -> bool:
        return any(lane.feed for lane in self.lanes)

    def start(self) -> None:
        """Train from the beginning. An agent that came ready keeps what it has."""
        for lane in self.lanes:
            if lane.entry.learns or lane.progress is None:
                lane.train()
        self._seconds, self._rested, self._acting, self.human = 0.0, 0.0, False, False

    def tick(self, seconds: float) -> None:
        self._seconds += seconds
        if self.training:
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._learn(lane, view, seconds)
        elif not self._acting or all(lane.episode.over for lane in self.lanes):
            self._rest(seconds)
        else:
            for lane, view in zip(self.lanes, self.views, strict=True):
                self._play(lane, view, seconds)

    def step(self) -> None:
        """One sweep, or one step, of whatever is going on."""
        if not self.training and (not self._acting or all(lane.episode.over for lane in self.lanes)):
            self.next_episode()
            return
        training = self.training
        for lane in self.lanes:
            if lane.feed:
                lane.learn(1, self.patience)
            elif not training and not lane.episode.over:
                lane.act()
            lane.phase = 1.0

    def hurry(self) -> None:
        """Finish training without the show."""
        for lane in self.lanes:
            if lane.feed:
                lane.learn(np.inf, self.patience)

    def next_episode(self) -> None:
        if not self.training:
            seed = episode_seeds(self.seed, self.played + 2)[-1]
            for lane in self.lanes:
                lane.reset(seed)
                lane.phase = 0.0
            self.played, self._acting, self._rested = self.played + 1, True, 0.0

    def press(self, key: int) -> bool:
        """A person's key, while they play the first lane. Returns whether it stood for an action."""
        lane, view = self.lanes[0], self.views[0]
        if not self.human or self.training or (action := view.action_for(key)) is None:
            return False
        self.held_key = key
        if view.turn_based and self._acting and not lane.episode.over:
            lane.act(action)
            lane.phase = 0.0
        return True

    def say(self, words: str) -> None:
        self.message, self.message_seconds = words, 4.0

    def edit(self, grid: Grid) -> None:
        """Change the world. Learners start again; every other agent gives way to the new optimum."""
        try:
            solution = solve(grid.mdp, progress=False)
        except InputError as error:
            self.say(str(error))
            return
        for lane in self.lanes:
            sampling = lane.entry.learns and (
                lane.progress.agent.env_steps if lane.progress else lane.feed and lane.feed.steps
            )
            where = lane.episode.steps[-1].observation if lane.episode.steps and not lane.episode.over else None
            moved = not np.array_equal(grid.starts, lane.env.unwrapped.grid.starts)  # type: ignore[attr-defined]
            lane.stop()
            lane.env, lane.returns = make(grid), []
            if sampling:
                lane.train()
                self._seconds, self._acting = 0.0, False
                continue
            lane.entry = lane.entry if lane.entry.learns else replace(lane.entry, name="optimal")
            lane.adopt(Progress(Reader(lane.env).agent(solution), "Solved again", grid.mdp))
            lane.episode = Episode()
            lane.reset(
                self.seed + self.played, None if where is None or moved or grid.terminal[where] else {"state": where}
            )
        self._acting = self._acting or not self.training

    def close(self) -> None:
        for lane in self.lanes:
            busy = lane.busy
            lane.stop()
            if not busy and lane.env is not self._users_env:
                wrappers.close(lane.env)

    def _view(self, lane: Lane) -> View:
        world = lane.env.unwrapped if wrappers.is_plain(lane.env, "rltoolkit") else None
        if isinstance(world, GridWorld):
            return GridView(lane, self.edit, self.say)
        return PendulumView(lane) if isinstance(world, InvertedPendulum) else PictureView(lane)

    def _learn(self, lane: Lane, view: View, seconds: float) -> None:
        if lane.feed is None:
            return
        stepping = lane.feed.steps > 0 or bool(lane.episode.steps)
        # Short falls are over in a blink, so they are shown in slow motion.
        base = (2 * view.rate if view.turn_based else 0.4 * view.rate) if stepping else 2.5
        pace = base * 2 ** min(max(self._seconds - _SLOW_START, 0) / _DOUBLING, 20)
        lane.phase += seconds * pace
        units, lane.phase = divmod(lane.phase, 1)
        lane.learn(min(units, 3000), self.patience)

    def _rest(self, seconds: float) -> None:
        self._rested += seconds
        for lane, view in zip(self.lanes, self.views, strict=True):
            lane.phase = min(lane.phase + seconds * view.rate, 1.0)
        if self._rested >= (_REST if self._acting or any(lane.shown > 1 for lane in self.lanes) else 0):
            self.finished = self.episodes is not None and self.played >= self.episodes
            if not self.finished:
                self.next_episode()

    def _play(self, lane: Lane, view: View, seconds: float) -> None:
        person = self.human and lane is self.lanes[0]
        # People cannot balance at full speed, and a long episode in a turn-based world speeds up as it goes.
        hurry = max(1.0, lane.episode.length / 25) if view.turn_based else 0.3 if self.human else 1.0
        lane.phase += seconds * view.rate * hurry
        while lane.phase >= 1 and not lane.episode.over and not (person and view.turn_based):
            lane.act(view.action_for(self.held_key) if person else None)
            lane.phase -= 1
        lane.phase = min(lane.phase, 1.0)


def _own(env: Env, first: bool) -> Env:
    """A copy, which leaves the user's environment alone. One that cannot be copied serves one lane itself."""
    try:
        copy = wrappers.private_copy(env)
    except InputError:
        if first:
            return env
        raise InputError(f"{wrappers.name_of(env)} cannot be copied, so only one agent can be shown in it.") from None
    return wrappers.limited(copy, limit) if (limit := wrappers.time_limit(env)) else copy
