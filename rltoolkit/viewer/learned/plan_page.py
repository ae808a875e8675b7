"""The plan that an agent is following: the actions that it means to take, and the states that it expects."""

import math
from typing import NamedTuple

import numpy as np
import pygame
from gymnasium import spaces

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing import axes, captions, shapes, style
from rltoolkit.drawing.axes import Axis, Plot
from rltoolkit.drawing.forecasts import HORIZON
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.subject import Subject, Trajectory
from rltoolkit.viewer.learned import strips
from rltoolkit.viewer.learned.plans import Plan, Plans
from rltoolkit.viewer.learned.strips import Strip

# The steps in sight before the present. Those after it are rounded up to a multiple, so that the axis holds still.
_PAST = 15
_ROUND_STEPS = 5
# The actions take at most this share of the strips.
_ACTIONS_SHARE = 1 / 3
# Room above and below the listed actions, in places on the list.
_LISTED_MARGIN = 0.3
_KEY = ((style.BLUE, "real"), (style.RED, "planned"))
# Pixels, at a `unit` of 1.
_LINE_WIDTH = 2
_DOT_RADIUS = 4


class _Path(NamedTuple):
    """(n,) times from now, the (n, d) states then, and the (n, k) or (n - 1, k) actions taken in them."""

    times: Floats
    states: Floats
    actions: Floats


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
        self._kept: tuple[Trajectory, _Paths] | None = None

    def rank(self) -> Rank:
        run = self.subject.run
        if not run.knowledge.looks_ahead:
            return Rank.NOTHING
        if run.knowledge.learned is None and run.episode.steps:
            return Rank.TELLING
        return Rank.SOME

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        past, ahead, plan = self._paths()
        area = captions.heading(surface, area, _heading(plan), unit)
        area = captions.key(surface, area, _KEY, unit)
        room = strips.room(area, unit)
        action_axes = self._action_axes(past, ahead)[: min(math.ceil(_ACTIONS_SHARE * room), room - 1)]
        shown = strips.charted(self.subject, room - len(action_axes))
        rows = [Strip(axis) for axis in (*(self._axis(past, ahead, axis) for axis in shown), *action_axes)]
        plots = strips.draw(surface, area, _time_axis(plan), rows, unit)
        for plot in plots:
            now, _ = plot.pixel(0, plot.y.low)
            pygame.draw.line(surface, style.MUTED, (now, plot.rect.top), (now, plot.rect.bottom - 1))
        for path, colour in ((ahead, style.RED), (past, style.BLUE)):
            for axis, plot in zip(shown, plots, strict=False):
                strips.line(surface, plot, path.times, path.states[:, axis], colour, _LINE_WIDTH * unit)
            for column, plot in enumerate(plots[len(shown) :]):
                _draw_held(surface, plot, path.times, path.actions[:, column], colour, unit)

    def draw_aside(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> bool:
        """The same two paths, in the plane of two coordinates."""
        past, ahead, _ = self._paths()
        chosen = self.subject.axes
        if len(chosen) < 2 or not len(past.states):
            return False
        across, up = chosen
        plot = axes.draw(surface, area, self._axis(past, ahead, across), self._axis(past, ahead, up), unit)
        for path, colour in ((ahead, style.RED), (past, style.BLUE)):
            strips.line(surface, plot, path.states[:, across], path.states[:, up], colour, _LINE_WIDTH * unit)
        now = plot.pixel(past.states[-1, across], past.states[-1, up])
        shapes.disc(surface, style.BLUE, now, _DOT_RADIUS * unit)
        return True

    def _paths(self) -> _Paths:
        trajectory = self.subject.trajectory
        if self._kept is None or self._kept[0] is not trajectory:
            self._kept = (trajectory, self._read(trajectory))
        return self._kept[1]

    def _read(self, trajectory: Trajectory) -> _Paths:
        subject = self.subject
        episode = subject.run.episode
        angles = subject.coordinates.angles
        recent = slice(-_PAST - 1, None)
        states = strips.unwrapped(trajectory.states[recent], angles)
        past = _Path(trajectory.times[recent] - episode.length, states, trajectory.actions[recent][1:])
        plan = None if episode.over else self._plans.latest(episode)
        if plan is None:
            return _Paths(past, _Path(*(column[:0] for column in past)), None)
        age = episode.length - plan.start
        expected = (subject.coordinates.state_of or np.asarray)(plan.observations)
        states = strips.unwrapped(expected, angles, near=past.states[-1 - age])
        ahead = _Path(np.arange(len(states), dtype=float) - age, states, subject.actions.numbers(plan.actions))
        return _Paths(past, ahead, plan)

    def _axis(self, past: _Path, ahead: _Path, axis: int) -> Axis:
        return strips.spanning(self.subject.coordinates.titles[axis], past.states[:, axis], ahead.states[:, axis])

    def _action_axes(self, past: _Path, ahead: _Path) -> list[Axis]:
        actions = self.subject.actions
        if actions.are_listed:
            last = len(actions.titles) - 1
            return [Axis("action", -_LISTED_MARGIN, last + _LISTED_MARGIN, list(enumerate(actions.titles)))]
        assert isinstance(actions.space, spaces.Box)
        numbers = np.vstack([actions.space.low, actions.space.high, past.actions, ahead.actions])
        return [strips.spanning(title, column) for title, column in zip(actions.titles, numbers.T, strict=True)]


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


def _draw_held(
    surface: pygame.Surface, plot: Plot, times: Floats, actions: Floats, colour: style.Colour, unit: float
) -> None:
    """Each action lasts from its time to the next."""
    edges = times[: len(actions), None] + (0, 1)
    strips.line(surface, plot, edges.ravel(), actions.repeat(2), colour, _LINE_WIDTH * unit)
