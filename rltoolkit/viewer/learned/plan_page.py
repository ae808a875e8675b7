"""The plan that an agent is following: the actions that it means to take, and the states that it expects."""

import functools
import math
from typing import NamedTuple

import numpy as np
import pygame

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, captions, strips, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams import marks
from rltoolkit.drawing.diagrams.parts import Entry, Line, Markers
from rltoolkit.drawing.forecasts import HORIZON
from rltoolkit.drawing.strips import Strip
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject, Trajectory
from rltoolkit.viewer.learned.plans import Plan, Plans

# The steps in sight before the present. Those after it are rounded up to a multiple, so that the axis holds still.
_PAST = 15
_ROUND_STEPS = 5
# The actions take at most this share of the strips.
_ACTIONS_SHARE = 1 / 3
_LEGEND = (Entry("real", style.BLUE), Entry("planned", style.RED))
# Pixels, at a `unit` of 1.
_LINE_WIDTH = 2
_NOW_WIDTH = 0.7
_DOT_SIZE = 9


class _Path(NamedTuple):
    """(n,) times from now, the (n, d) states then, and the (n, k) or (n - 1, k) actions taken in them."""

    times: Floats
    states: Floats
    actions: Floats
    colour: style.Colour

    def line(self, xs: Floats, ys: Floats) -> Line:
        return Line(xs, ys, self.colour, _LINE_WIDTH)

    def steps(self, column: int) -> Line:
        """Each action lasts from its time to the next."""
        edges = self.times[: len(self.actions), None] + (0, 1)
        return self.line(edges.ravel(), self.actions[:, column].repeat(2))


class _Paths(NamedTuple):
    """`ahead` is empty if there is no `plan`."""

    past: _Path
    ahead: _Path
    plan: Plan | None


class PlanPage(Page):
    name = "plan"
    title = "Plan"
    has_axes = True
    lacking = "It has no plan to show."

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._plans = Plans()
        self._paths = functools.lru_cache(maxsize=1)(self._read)

    def rank(self) -> Rank:
        run = self.subject.run
        if not run.knowledge.looks_ahead:
            return Rank.NOTHING
        if run.knowledge.learned is None and run.episode.steps:
            return Rank.TELLING
        return Rank.SOME

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        self.draw_cached(surface, area, self._paint_over_time, self.subject.trajectory, self.subject.axes, unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        trajectory = self.subject.trajectory
        if len(self.subject.axes) < 2 or not len(trajectory.states):
            return False
        self.draw_cached(surface, area, self._paint_in_plane, trajectory, self.subject.axes, unit)
        return True

    def _paint_over_time(
        self, picture: pygame.Surface, trajectory: Trajectory, chosen: tuple[int, ...], unit: float
    ) -> None:
        past, ahead, plan = self._paths(trajectory)
        area = captions.heading(picture, picture.get_rect(), _heading(plan), unit)
        area = captions.legend(picture, area, _LEGEND, unit)
        room = strips.room(area, unit)
        action_axes = self.subject.actions.axes(np.vstack([past.actions, ahead.actions]))
        action_axes = action_axes[: min(math.ceil(_ACTIONS_SHARE * room), room - 1)]
        rows = []
        for axis in self.subject.coordinates.first(room - len(action_axes), chosen):
            lines = [path.line(path.times, path.states[:, axis]) for path in (ahead, past)]
            rows.append(_strip(self._axis(past, ahead, axis), lines))
        rows += [_strip(axis, [ahead.steps(column), past.steps(column)]) for column, axis in enumerate(action_axes)]
        strips.draw(picture, area, _time_axis(plan), rows, unit)

    def _paint_in_plane(
        self, picture: pygame.Surface, trajectory: Trajectory, chosen: tuple[int, ...], unit: float
    ) -> None:
        """The same two paths, in the plane of two coordinates."""
        past, ahead, _ = self._paths(trajectory)
        x, y = (self._axis(past, ahead, axis) for axis in chosen)
        lines = [path.line(*path.states[:, chosen].T) for path in (ahead, past)]
        now = Markers.at(past.states[-1:, chosen], past.colour, _DOT_SIZE)
        marks.paint(picture, axes.draw(picture, picture.get_rect(), x, y, unit), [*lines, now], unit)

    def _read(self, trajectory: Trajectory) -> _Paths:
        subject = self.subject
        episode = subject.run.episode
        recent = slice(-_PAST - 1, None)
        states = subject.coordinates.unwrapped(trajectory.states[recent])
        past = _Path(trajectory.times[recent] - episode.length, states, trajectory.actions[recent][1:], style.BLUE)
        plan = None if episode.over else self._plans.latest(episode)
        if plan is None:
            return _Paths(past, _Path(past.times[:0], states[:0], past.actions[:0], style.RED), None)
        age = episode.length - plan.start
        expected = (subject.coordinates.state_of or np.asarray)(plan.observations)
        states = subject.coordinates.unwrapped(expected, near=past.states[-1 - age])
        times = np.arange(len(states), dtype=float) - age
        ahead = _Path(times, states, subject.actions.numbers(plan.actions), style.RED)
        return _Paths(past, ahead, plan)

    def _axis(self, past: _Path, ahead: _Path, axis: int) -> Axis:
        return axes.spanning(self.subject.coordinates.titles[axis], past.states[:, axis], ahead.states[:, axis])


def _heading(plan: Plan | None) -> str:
    if plan is None:
        return "No plan is under way"
    if plan.is_held:
        return "The plan that is now in its memory"
    return "Its policy, run forward in its model"


def _time_axis(plan: Plan | None) -> Axis:
    ahead = HORIZON
    if plan is not None and plan.is_held:
        ahead = math.ceil(len(plan.actions) / _ROUND_STEPS) * _ROUND_STEPS
    return Axis("steps", -_PAST, ahead, whole=True)


def _strip(axis: Axis, lines: list[Line]) -> Strip:
    now = Line(np.zeros(2), np.array([axis.low, axis.high]), style.MUTED, _NOW_WIDTH, smooth=False)
    return Strip(axis, [now, *lines])
