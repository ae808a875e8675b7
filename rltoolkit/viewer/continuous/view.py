"""The view of any continuous world: its picture, and beside that a page of charts."""

import pygame

from rltoolkit.core.arrays import Action
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.view import Button, View
from rltoolkit.viewer.continuous import layout, tabs
from rltoolkit.viewer.continuous.coordinates import is_picture
from rltoolkit.viewer.continuous.page import Page
from rltoolkit.viewer.continuous.pages import PAGES
from rltoolkit.viewer.continuous.scene import Rendered
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.continuous.traces import TracesPage
from rltoolkit.viewer.offers import offered_view

# The layer that has no page.
PICTURE = "picture"
# The layers of a finite world, which may be asked of any.
_ALIASES = {"map": PICTURE, "q-values": "values"}
_KEYS = (("V  or  Tab", "the next page of charts; with Shift, the one before"),)


class ContinuousView(View):
    """`scene` is the view that the world offers, or else what it renders. It gets the keys that are not used here.

    `layer` names the page that was chosen, or one of the scene's own layers. With None, the most telling page is shown.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.scene = (offered_view(run.env) or Rendered)(run)
        self.subject = Subject(run)
        self.pages = {page.name: page(self.subject) for page in PAGES}
        self.layers = tuple(dict.fromkeys([*self.scene.layers, *self.pages, PICTURE, *_ALIASES]))
        self.layer = None
        self.keys = (*self.scene.keys, *_KEYS)
        self.single_keys = self.scene.single_keys
        self.turn_based = self.scene.turn_based
        self.rate = self.scene.rate
        self._tabs: dict[str, pygame.Rect] = {}

    @property
    def shown(self) -> str:
        """The name of the page in sight, or `PICTURE`."""
        if self.layer in self.scene.layers:
            return PICTURE
        chosen = _ALIASES.get(self.layer or "", self.layer)
        if chosen in self.pages or (chosen == PICTURE and self._has_picture):
            return str(chosen)
        if self._has_picture and is_picture(self.run.env.observation_space):
            return PICTURE
        return max(self.pages.values(), key=lambda page: page.rank()).name

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        if self.layer in self.scene.layers:
            self.scene.layer = self.layer
            self._draw_scene(surface, surface.get_rect(), unit)
            return
        surface.fill(style.WHITE)
        shown = self.shown
        if shown == PICTURE:
            places = layout.whole_picture(surface.get_rect(), unit)
        else:
            places = layout.arrange(surface.get_rect(), self._has_picture, shown != TracesPage.name, unit)
            self._draw_page(surface, self.pages[shown], places, unit)
        if places.picture is not None:
            self._draw_scene(surface, places.picture, unit)
        self._tabs = tabs.draw(surface, places.tabs, self._titles(), shown, unit)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN and event.key in (pygame.K_v, pygame.K_TAB):
            self._turn_page(-1 if event.mod & pygame.KMOD_SHIFT else 1)
        if hasattr(event, "pos"):
            self._point(event)
        else:
            self.scene.handle(event)

    def buttons(self) -> list[list[Button]]:
        return self.scene.buttons()

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        action = ""
        if steps and steps[-1].action is not None:
            action = self.subject.actions.words(self.subject.trajectory.actions[-1])
        return [("Last action", action), *self.scene.facts()]

    def action_for(self, key: int) -> Action | None:
        return self.scene.action_for(key)

    def idle_action(self) -> Action | None:
        return self.scene.idle_action()

    @property
    def _has_picture(self) -> bool:
        return not isinstance(self.scene, Rendered) or self.scene.picture.exists

    def _titles(self) -> dict[str, str]:
        """Of the pages that have something to show, and of the one in sight."""
        titles = {name: page.title for name, page in self.pages.items() if page.rank() or name == self.shown}
        if self._has_picture:
            titles[PICTURE] = "Picture"
        return titles

    def _turn_page(self, by: int) -> None:
        names = list(self._titles())
        self.layer = names[(names.index(self.shown) + by) % len(names)]

    def _point(self, event: pygame.Event) -> None:
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for name, tab in self._tabs.items():
                if tab.collidepoint(event.pos):
                    self.layer = name
        picture = self.scene.rect.move(-self.rect.x, -self.rect.y)
        if picture.collidepoint(event.pos):
            x, y = event.pos
            self.scene.handle(pygame.Event(event.type, event.dict | {"pos": (x - picture.x, y - picture.y)}))

    def _draw_scene(self, surface: pygame.Surface, place: pygame.Rect, unit: float) -> None:
        place = place.clip(surface.get_rect())
        self.scene.rect = place.move(self.rect.topleft)
        self.scene.draw(surface.subsurface(place), unit)

    def _draw_page(self, surface: pygame.Surface, page: Page, places: layout.Places, unit: float) -> None:
        has_drawn_aside = False
        if page.rank():
            page.draw(surface, places.page, unit)
            has_drawn_aside = places.aside is not None and page.draw_aside(surface, places.aside, unit)
        else:
            size = lettering.BODY * unit
            lettering.text(surface, page.lacking, size, style.MUTED, width=places.page.width, center=places.page.center)
        if places.aside is not None and not has_drawn_aside:
            self.pages[TracesPage.name].draw(surface, places.aside, unit)
