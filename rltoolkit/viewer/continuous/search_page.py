"""What a planner is trying, and how each plan that it has tried did in the simulator."""

import pygame

from rltoolkit.drawing import captions, lettering, style
from rltoolkit.drawing.lettering import text
from rltoolkit.planning.working import Attempt, Searching
from rltoolkit.viewer.continuous.page import Page, Rank

# Pixels, at a `unit` of 1.
_SCORE_WIDTH = 78
_SCORE_GAP = 12
_ROW_GAP = 8
_LINE = 18
_DIGITS = 4
_BEFORE_ANY = "Each plan will be listed here with its score. A first run also takes some seconds to compile."


class SearchPage(Page):
    name = "search"
    title = "Search"
    companion = "values"
    lacking = "There is no search to show: only a planner that is trained in view has one."

    def rank(self) -> Rank:
        run = self.subject.run
        working = run.knowledge.working
        if isinstance(working, Searching):
            if run.training and working.iterate is None and not run.episode.steps:
                return Rank.URGENT
            return Rank.SOME if working.tried else Rank.NOTHING
        if run.training and run.knowledge.agent is None and not run.episode.steps:
            return Rank.URGENT
        return Rank.NOTHING

    def draw(self, surface: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        working = self.subject.run.knowledge.working
        if not isinstance(working, Searching):
            captions.message(surface, area, "Getting ready. The first run also compiles, for some seconds.", unit)
            return
        if self.subject.run.training:
            area = _paragraph(surface, area, f"{working.doing or 'Going on'}…", lettering.LARGE, style.BLUE, unit)
        if not working.tried:
            captions.message(surface, area, _BEFORE_ANY, unit)
            return
        area = captions.heading(surface, area, "Mean return in the simulator, latest plan first", unit)
        area = captions.note(
            surface, area, "A plan that falls behind may be cut short, at the most it could get.", unit
        )
        for attempt in reversed(working.tried):
            area = _draw_attempt(surface, area, attempt, unit)


def _draw_attempt(surface: pygame.Surface, area: pygame.Rect, attempt: Attempt, unit: float) -> pygame.Rect:
    """If there is room. Returns what is left of it."""
    indent = (_SCORE_WIDTH + _SCORE_GAP) * unit
    row = pygame.Rect(area.x + indent, area.y + _ROW_GAP * unit, area.width - indent, area.height - _ROW_GAP * unit)
    if row.height < _LINE * unit:
        return area
    pygame.draw.line(surface, style.RULE, area.topleft, area.topright)
    colour = style.INK if attempt.is_best else style.MUTED
    score = "survives" if attempt.score is None else lettering.number(attempt.score, _DIGITS)
    corner = (area.x + _SCORE_WIDTH * unit, row.y)
    text(surface, score, lettering.BODY * unit, colour, bold=attempt.is_best, topright=corner)
    words = f"Best: {attempt.method}" if attempt.is_best else attempt.method
    return captions.below(area, _paragraph(surface, row, words, lettering.LABEL, colour, unit).top)


def _paragraph(
    surface: pygame.Surface, area: pygame.Rect, words: str, size: float, colour: style.Colour, unit: float
) -> pygame.Rect:
    rest = captions.paragraph(surface, area, words, size * unit, colour, unit)
    return captions.below(area, rest.top + _ROW_GAP * unit)
