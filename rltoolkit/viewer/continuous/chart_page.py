"""A page of charts over a plane, with the trajectory on them."""

import math
from dataclasses import replace

import pygame

from rltoolkit.drawing import captions
from rltoolkit.drawing.axes import Plot
from rltoolkit.drawing.diagrams import marks
from rltoolkit.drawing.diagrams.field import Chart
from rltoolkit.drawing.diagrams.parts import best_columns
from rltoolkit.drawing.diagrams.scales import ValueScale
from rltoolkit.viewer.continuous import canvas
from rltoolkit.viewer.continuous.asking import Meaning
from rltoolkit.viewer.continuous.background import Job, Latest
from rltoolkit.viewer.continuous.page import Page
from rltoolkit.viewer.continuous.plane import Plane
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.continuous.surveys import Answer

# Pixels, at a `unit` of 1.
_GAP = 10
_SMALLEST_CHART = (215, 150)
# The shape that charts are arranged to come near: width over height.
_ASPECT = 1.25


class ChartPage(Page):
    """A subclass says what its `job` is. That runs in the background whenever the agent or the plane has changed."""

    has_axes = True
    has_plane = True

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._latest: Latest[Answer] = Latest()

    def job(self, plane: Plane) -> Job[Answer]:
        """For another thread, so it must take now whatever it needs from the run."""
        raise NotImplementedError

    def plane(self) -> Plane:
        return self.subject.plane()

    def answer(self) -> Answer:
        run = self.subject.run
        plane = self.plane()
        answer = self._latest.get((run.knowledge, plane), self.job(plane), wait=run.is_unhurried)
        return answer or "Asking the agent…"

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        answer = self.answer()
        if isinstance(answer, str):
            captions.message(surface, area, answer, unit)
            return
        if len(answer) > 1 and answer[0].note:  # It is the same for them all.
            area = captions.note(surface, area, answer[0].note, unit)
        for index, place in enumerate(tiles(area, len(answer), unit)):
            self.draw_chart(surface, place, answer, index, unit, with_note=len(answer) == 1)

    def draw_chart(
        self,
        surface: pygame.Surface,
        area: pygame.Rect,
        charts: list[Chart],
        index: int,
        unit: float,
        with_note: bool = True,
    ) -> None:
        subject = self.subject
        chart = charts[index]
        ends = _comparable_range(chart) and subject.run.value_range
        chart, plot = self.draw_cached(surface, area, _paint, chart, ends, with_note, unit, slot=index)
        if plot is None:
            return
        plot = plot._replace(rect=plot.rect.move(area.topleft))
        marks.paint(surface, plot, chart.trajectory(subject.path(chart)), unit)
        if subject.pointer is not None:
            canvas.draw_reading(surface, plot, chart, subject.pointer, unit)

    def close(self) -> None:
        self._latest.close()

    def own_range(self) -> tuple[float, float] | None:
        answer = self.answer()
        if isinstance(answer, str):
            return None
        return _comparable_range(answer[0])


def _paint(
    picture: pygame.Surface, chart: Chart, ends: tuple[float, float] | None, with_note: bool, unit: float
) -> tuple[Chart, Plot | None]:
    """`ends` take the place of those of its own scale. Returns the chart, since a picture may outlast its turn."""
    if ends is not None and isinstance(chart.scale, ValueScale):
        chart = replace(chart, scale=replace(chart.scale, low=ends[0], high=ends[1]))
    if not with_note:
        chart = replace(chart, note="")
    return chart, canvas.paint(picture, picture.get_rect(), chart, unit)


def _comparable_range(chart: Chart) -> tuple[float, float] | None:
    """That of its values, if they forecast the true return as another agent's may. Costs and shaped values do not."""
    scale = chart.scale
    if not isinstance(scale, ValueScale) or scale.title not in (Meaning.VALUE.value, Meaning.CRITIC.value):
        return None
    return scale.low, scale.high


def tiles(area: pygame.Rect, count: int, unit: float) -> list[pygame.Rect]:
    """Places for as many of `count` charts as can be read, and for one in any case."""
    gap = _GAP * unit
    for fitting in range(count, 1, -1):
        columns = best_columns(area.size, fitting, _ASPECT)
        width = (area.width + gap) / columns
        height = (area.height + gap) / math.ceil(fitting / columns)
        if width >= _SMALLEST_CHART[0] * unit and height >= _SMALLEST_CHART[1] * unit:
            places = (divmod(index, columns) for index in range(fitting))
            return [
                pygame.Rect(area.x + column * width, area.y + row * height, width - gap, height - gap)
                for row, column in places
            ]
    return [area]
