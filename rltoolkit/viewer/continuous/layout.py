"""Where the picture, the tabs and the page go in a card. Lengths are in pixels at a `unit` of 1."""

from typing import NamedTuple

import pygame

_MARGIN = 8
_GAP = 14
_TABS_HEIGHT = 26
_UNDER_TABS = 8
# The picture's share of the width when it is beside the page, and of the height when it is above.
_BESIDE_SHARE = 0.44
_ABOVE_SHARE = 0.38
# With no picture, the traces take this share.
_TRACES_SHARE = 0.38
# A card that is narrower than this for its height has the picture above the page.
_LEAST_ASPECT = 1.15
# The picture's width over its height, while there is room under it.
_PICTURE_ASPECT = 1.3
# With less room than this, there is nothing beside the page or under the picture.
_SMALLEST_ASIDE = (230, 110)


class Places(NamedTuple):
    """`aside` is under the picture, or in its place. There may be no room for it, and no picture."""

    picture: pygame.Rect | None
    aside: pygame.Rect | None
    tabs: pygame.Rect
    page: pygame.Rect


def arrange(card: pygame.Rect, has_picture: bool, wants_aside: bool, has_tabs: bool, unit: float) -> Places:
    places = _arrange(card, has_picture, wants_aside, unit)
    if has_tabs:
        return places
    return places._replace(page=places.page.union(places.tabs))


def _arrange(card: pygame.Rect, has_picture: bool, wants_aside: bool, unit: float) -> Places:
    gap = round(_GAP * unit)
    inner = card.inflate(-2 * _MARGIN * unit, -2 * _MARGIN * unit)
    is_wide = card.width >= _LEAST_ASPECT * card.height
    if not has_picture:
        aside = _roomy(pygame.Rect(inner.topleft, (_TRACES_SHARE * inner.width, inner.height)), unit)
        if aside is None or not (is_wide and wants_aside):
            return _places(None, None, inner, unit)
        return _places(None, aside, _right_of(aside.right + gap, inner), unit)
    if not is_wide:
        picture = pygame.Rect(card.topleft, (card.width, _ABOVE_SHARE * card.height))
        return _places(picture, None, _below(picture.bottom + gap // 2, inner), unit)
    width = round(_BESIDE_SHARE * card.width)
    picture = pygame.Rect(card.topleft, (width, min(width / _PICTURE_ASPECT, card.height)))
    left = pygame.Rect(inner.topleft, (picture.right - inner.left, inner.height))
    aside = _roomy(_below(picture.bottom + gap, left), unit)
    if aside is None or not wants_aside:
        aside = None
        picture.centery = card.centery
    return _places(picture, aside, _right_of(picture.right + gap, inner), unit)


def whole_picture(card: pygame.Rect, unit: float) -> Places:
    """The picture under the tabs, with no page."""
    _, _, tabs, page = _places(None, None, card.inflate(-2 * _MARGIN * unit, -2 * _MARGIN * unit), unit)
    return Places(_below(page.top, card), None, tabs, page)


def _places(picture: pygame.Rect | None, aside: pygame.Rect | None, rest: pygame.Rect, unit: float) -> Places:
    tabs = pygame.Rect(rest.topleft, (rest.width, _TABS_HEIGHT * unit))
    return Places(picture, aside, tabs, _below(round(tabs.bottom + _UNDER_TABS * unit), rest))


def _roomy(area: pygame.Rect, unit: float) -> pygame.Rect | None:
    width, height = _SMALLEST_ASIDE
    if area.width < width * unit or area.height < height * unit:
        return None
    return area


def _right_of(left: int, area: pygame.Rect) -> pygame.Rect:
    return pygame.Rect(left, area.y, max(area.right - left, 1), area.height)


def _below(top: int, area: pygame.Rect) -> pygame.Rect:
    return pygame.Rect(area.x, top, area.width, max(area.bottom - top, 1))
