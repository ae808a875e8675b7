"""One view with a state's card beside it, for `rl.show`."""

import pygame

from rltoolkit.drawing import style
from rltoolkit.viewer.explaining import card
from rltoolkit.viewer.explaining.explainer import Explainer
from rltoolkit.viewer.stage import Stage

# The most of the picture's width that the card may take, and the pixels around it.
_CARD_SHARE = 0.42
_MARGIN = 6
_SHRINKING = 0.95
_SMALLEST_UNIT = 0.3


def draw(surface: pygame.Surface, stage: Stage, unit: float) -> None:
    state = stage.explained
    assert state is not None
    explainer = Explainer(stage)
    lines = explainer.sheet(0, state).lines
    bounds = surface.get_rect().inflate(-2 * _MARGIN, -2 * _MARGIN)
    room = pygame.Rect(0, 0, _CARD_SHARE * bounds.width, bounds.height)
    card_unit = unit
    while not room.contains((0, 0), card.size_of(lines, card_unit)) and card_unit > _SMALLEST_UNIT:
        card_unit *= _SHRINKING
    beside = pygame.Rect((0, 0), card.size_of(lines, card_unit))
    beside.midright = bounds.midright
    view = stage.views[0]
    view.rect = pygame.Rect(0, 0, beside.left - _MARGIN, surface.get_height())
    surface.fill(style.WHITE)
    view.reveal(state)
    view.draw(surface.subsurface(view.rect), card_unit)
    explainer.draw(surface, beside, None, card_unit)
