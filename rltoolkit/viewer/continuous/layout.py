"""Where the picture, the tabs and the page go in a card. Lengths are in pixels at a `unit` of 1."""

from typing import NamedTuple

import pygame

from rltoolkit.drawing.captions import below

_MARGIN = 8
_GAP = 14
_TABS_HEIGHT = 26
_UNDER_TABS = 2
# The picture's share of the width when it is beside the page, and of the height when it is above.
_BESIDE_SHARE = 0.44
_ABOVE_SHARE = 0.38
# With no picture, the traces take this share.
_TRACES_SHARE = 0.38
# A card that is narrower than this for its height has the picture above the page.
_LEAST_ASPECT = 1.15
# The picture's width over its height, while there is room under it.
_PICTURE_ASPECT = 1.4
# With less room than this, there is nothing beside the page or under the picture.
_SMALLEST_ASIDE = (230, 110)


class Places(NamedTuple):
    """`aside` is under the picture, or in its place. There may be no room for it, and no picture."""

    picture: pygame.Rect | None
    aside: pygame.Rect | None
    page: pygame.Rect


def split_tabs(card: pygame.Rect, unit: float) -> tuple[pygame.Rect, pygame.Rect]:
    """A row for the tabs, and the rest of the card."""
    tabs = _inset(card, unit)
    tabs.height = round(_TABS_HEIGHT * unit)
    return tabs, below(card, tabs.bottom + _UNDER_TABS * unit)


def arrange(card: pygame.Rect, has_picture: bool, wants_aside: bool, unit: float) -> Places:
    gap = round(_GAP * unit)
    inner = _inset(card, unit)
    is_wide = card.width >= _LEAST_ASPECT * card.height
    if not has_picture:
        aside = _roomy(pygame.Rect(inner.topleft, (_TRACES_SHARE * inner.width, inner.height)), unit)
        if aside is None or not (is_wide and wants_aside):
            return Places(None, None, inner)
        return Places(None, aside, _right_of(inner, aside.right + gap))
    if not is_wide:
        picture = pygame.Rect(card.topleft, (card.width, _ABOVE_SHARE * card.height))
        return Places(picture, None, below(inner, picture.bottom + gap // 2))
    width = round(_BESIDE_SHARE * card.width)
    picture = pygame.Rect(card.topleft, (width, min(width / _PICTURE_ASPECT, card.height)))
    left = pygame.Rect(inner.topleft, (picture.right - inner.left, inner.height))
    aside = _roomy(below(left, picture.bottom + gap // 2), unit)
    if aside is None or not wants_aside:
        aside = None
        picture.centery = card.centery
    return Places(picture, aside, _right_of(inner, picture.right + gap))


def _inset(card: pygame.Rect, unit: float) -> pygame.Rect:
    return card.inflate(-2 * _MARGIN * unit, -2 * _MARGIN * unit)


def _roomy(area: pygame.Rect, unit: float) -> pygame.Rect | None:
    width, height = _SMALLEST_ASIDE
    if area.width < width * unit or area.height < height * unit:
        return None
    return area


def _right_of(area: pygame.Rect, left: int) -> pygame.Rect:
    return pygame.Rect(left, area.y, max(area.right - left, 1), area.height)
