"""Changing the world of every lane, and undoing that."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import gymnasium

from rltoolkit.agents.answers import Reader
from rltoolkit.agents.trained.base import Progress
from rltoolkit.drawing.run import Change, Resume
from rltoolkit.envs.conversion import to_mdp
from rltoolkit.envs.wrappers import Env
from rltoolkit.solvers.solution import Solution
from rltoolkit.solvers.solve import solve
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.timeline import arrays_in

# Each level of undo holds a whole model, so a large world has fewer.
_MOST_LEVELS = 100
_FEWEST_LEVELS = 3
_ROOM = 400e6


class _Level(NamedTuple):
    lanes: list[Lane]
    size: int


class Edits:
    """`count` goes up with each edit. Those that are made in one `gesture`, such as a drag, are undone together."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.count = 0
        self._lanes = lanes
        self._levels: list[_Level] = []
        self._is_gesture_kept = False

    @property
    def can_undo(self) -> bool:
        return bool(self._levels)

    def gesture(self) -> None:
        self._is_gesture_kept = False

    def apply(self, change: Change, resume: Resume | None, seed: int) -> None:
        """Learners start again, and every other agent gives way to the new optimum."""
        envs = [_changed(lane.env, change) for lane in self._lanes]
        solution = solve(to_mdp(envs[0]), progress=False)
        relearning = [lane.learns_from_samples for lane in self._lanes]
        if not self._is_gesture_kept:
            self._keep()
        for lane, env, relearns in zip(self._lanes, envs, relearning, strict=True):
            lane.stop()
            lane.env = env
            if relearns:
                lane.train()
            else:
                _carry_on(lane, solution, resume, seed)
        self.count += 1

    def undo(self) -> None:
        """Every lane is as it was before the last edit: a learner has what it had learned, and goes on from there."""
        for lane, earlier in zip(self._lanes, self._levels.pop().lanes, strict=True):
            lane.become(earlier)
        self.count += 1
        self.gesture()

    def close(self) -> None:
        while self._levels:
            self._drop_oldest()

    def _keep(self) -> None:
        lanes = [lane.set_aside() for lane in self._lanes]
        size = sum(arrays_in([(lane.env.unwrapped, lane.progress) for lane in lanes]).values())
        self._levels.append(_Level(lanes, size))
        self._is_gesture_kept = True
        while len(self._levels) > _FEWEST_LEVELS and self._is_full:
            self._drop_oldest()

    @property
    def _is_full(self) -> bool:
        return len(self._levels) > _MOST_LEVELS or sum(level.size for level in self._levels) > _ROOM

    def _drop_oldest(self) -> None:
        for lane in self._levels.pop(0).lanes:
            lane.stop()


def _carry_on(lane: Lane, solution: Solution, resume: Resume | None, seed: int) -> None:
    """Act by the edited world's solution, from the same place if that can be."""
    if not lane.entry.learns:
        lane.entry = replace(lane.entry, name="optimal")
    options = None
    if resume is not None and lane.episode.steps and not lane.episode.over:
        options = resume(lane.episode.steps[-1].observation)
    lane.start_with(Progress(Reader(lane.env).agent(solution), "Solved again", solution.mdp), seed, options)


def _changed(env: Env, change: Change) -> Env:
    """The changed world, under copies of the same wrappers."""
    if not isinstance(env, gymnasium.Wrapper):
        return change(env)
    wrapper = copy.copy(env)
    wrapper.env = _changed(env.env, change)
    return wrapper
