"""The view of any continuous world: its picture, and beside that a page of charts."""

from functools import partial

import pygame

from rltoolkit.core.arrays import Action
from rltoolkit.drawing import captions, style
from rltoolkit.drawing.run import Run
from rltoolkit.drawing.view import Button, GivenAxes, View
from rltoolkit.viewer.continuous import layout, tabs
from rltoolkit.viewer.continuous.coordinates import is_picture
from rltoolkit.viewer.continuous.page import Page, Rank
from rltoolkit.viewer.continuous.pages import PAGES
from rltoolkit.viewer.continuous.plane import checked_axes, checked_place
from rltoolkit.viewer.continuous.scene import Rendered
from rltoolkit.viewer.continuous.subject import Subject
from rltoolkit.viewer.continuous.traces import TracesPage
from rltoolkit.viewer.offers import offered_view

# The layer that has no page.
PICTURE = "picture"
# The layers of a finite world, which may be asked of any.
_ALIASES = {"map": PICTURE, "q-values": "values"}
_KEYS = (
    ("V  or  Tab", "the next page of charts; with Shift, the one before"),
    ("X, Y", "chart the next coordinate across, or up"),
    ("F", "follow: hold the other coordinates where they are now, or at the start"),
    ("Z", "zoom in to where the agent has been, or out"),
)
_ASPECT_WITH_PICTURE = 2.0
_ACROSS, _UP = range(2)
# With more room under the picture than this, in pixels at a `unit` of 1, a chart shares it with the traces.
_SHARED_ASIDE = 420
_ASIDE_GAP = 12


class ContinuousView(View):
    """`scene` is the view that the world offers, or else what it renders. It gets every key too.

    `layer` names the page that was chosen, or one of the scene's own layers. With None, the most telling page is shown.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        offered = offered_view(run.env)
        self.subject = Subject(run)
        self.scene = offered(run) if offered else Rendered(run, self.subject.beginning)
        self.has_tabs = True
        self.pages = {page.name: page(self.subject) for page in PAGES}
        self.layers = tuple(dict.fromkeys([*self.scene.layers, *self.pages, PICTURE, *_ALIASES]))
        self.layer = None
        self.keys = (*self.scene.keys, *_KEYS)
        self.single_keys = self.scene.single_keys
        self.turn_based = self.scene.turn_based
        self.rate = self.scene.rate
        self._ranked: dict[str, Rank] = {}
        self._ranked_at: object = None
        self._tabs: dict[str, pygame.Rect] = {}

    @property
    def shown(self) -> str:
        """The name of the page in sight, or `PICTURE`."""
        if self.layer in self.scene.layers:
            return PICTURE
        chosen = _ALIASES.get(self.layer or "", self.layer)
        if chosen in self.pages or (chosen == PICTURE and self._has_picture):
            return str(chosen)
        if is_picture(self.run.env.observation_space) and self._has_picture:
            return PICTURE
        ranks = self._ranks()
        return max(ranks, key=ranks.__getitem__)

    def choose(self, at: object) -> None:
        self.subject.slicer.held = checked_place(at, self.subject.coordinates)

    def choose_axes(self, axes: GivenAxes) -> None:
        self.subject.slicer.axes = checked_axes(axes, self.subject.coordinates)

    def draw(self, surface: pygame.Surface, unit: float) -> None:
        if self.layer in self.scene.layers:
            self.scene.layer = self.layer
        surface.fill(style.WHITE)
        shown = self.shown
        card = surface.get_rect()
        if self.has_tabs:
            row, card = layout.split_tabs(card, unit)
            self._tabs = tabs.draw(surface, row, self._titles(), shown, unit)
        if shown == PICTURE:
            self._draw_scene(surface, card, unit)
            return
        places = layout.arrange(card, self._has_picture, shown != TracesPage.name, unit)
        self._draw_page(surface, self.pages[shown], places, unit)
        if places.picture is not None:
            self._draw_scene(surface, places.picture, unit)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key, by=-1 if event.mod & pygame.KMOD_SHIFT else 1)
        if event.type == pygame.WINDOWLEAVE:
            self.subject.pointer = None
        if hasattr(event, "pos"):
            self._point(event)
        else:
            self.scene.handle(event)

    @property
    def aspect(self) -> float:
        return _ASPECT_WITH_PICTURE if self._has_picture else super().aspect

    def own_range(self) -> tuple[float, float] | None:
        page = self.pages.get(self.shown)
        if page is None or not page.rank():
            return None
        return page.own_range()

    def close(self) -> None:
        for page in self.pages.values():
            page.close()
        self.scene.close()
        self.subject.beginning.close()

    def buttons(self) -> list[list[Button]]:
        page = self.pages.get(self.shown)
        if page is None or not page.has_axes:
            return self.scene.buttons()
        slicer = self.subject.slicer
        names = self.subject.coordinates.names
        rows = []
        if len(names) > 1:
            arrows = zip("→↑", slicer.axes, strict=False)
            rows.append(
                [
                    Button(f"{arrow} {names[axis]}", partial(slicer.turn, place, 1))
                    for place, (arrow, axis) in enumerate(arrows)
                ]
            )
        if not page.has_plane:
            return rows + self.scene.buttons()
        rows.append([Button("Zoom in", partial(self._press, pygame.K_z), slicer.is_zoomed)])
        if len(names) > len(slicer.axes):
            rows[-1].append(Button("Follow the state", partial(self._press, pygame.K_f), slicer.follows))
        return rows + self.scene.buttons()

    def facts(self) -> list[tuple[str, str]]:
        steps = self.run.episode.steps
        action = ""
        if steps and steps[-1].action is not None:
            action = self.subject.actions.words(self.subject.actions.rows([steps[-1].action])[0])
        return [("Last action", action), *self.scene.facts()]

    def action_for(self, key: int) -> Action | None:
        return self.scene.action_for(key)

    def idle_action(self) -> Action | None:
        return self.scene.idle_action()

    @property
    def _has_picture(self) -> bool:
        return not isinstance(self.scene, Rendered) or self.scene.has_picture

    def _ranks(self) -> dict[str, Rank]:
        run = self.run
        moment = (run.knowledge, run.training, run.version, len(run.episode.steps))
        if moment != self._ranked_at:
            self._ranked = {name: page.rank() for name, page in self.pages.items()}
            self._ranked_at = moment
        return self._ranked

    def _titles(self) -> dict[str, str]:
        """Of the pages that have something to show, and of the one in sight."""
        shown = self.shown
        titles = {name: self.pages[name].title for name, rank in self._ranks().items() if rank or name == shown}
        if self._has_picture:
            titles[PICTURE] = "Picture"
        return titles

    def _press(self, key: int, by: int = 1) -> None:
        slicer = self.subject.slicer
        match key:
            case pygame.K_v | pygame.K_TAB:
                self._turn_page(by)
            case pygame.K_x:
                slicer.turn(_ACROSS, by)
            case pygame.K_y:
                slicer.turn(_UP, by)
            case pygame.K_f:
                slicer.follows = not slicer.follows
            case pygame.K_z:
                slicer.is_zoomed = not slicer.is_zoomed

    def _turn_page(self, by: int) -> None:
        names = list(self._titles())
        self.layer = names[(names.index(self.shown) + by) % len(names)]

    def _point(self, event: pygame.Event) -> None:
        self.subject.pointer = event.pos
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
        if page.rank():
            page.draw(surface, places.page, unit)
        else:
            captions.message(surface, places.page, page.why_empty(), unit)
        if places.aside is None:
            return
        upper = places.aside.copy()
        if upper.height > _SHARED_ASIDE * unit:
            upper.height //= 2
        rest = places.aside
        if page.rank() and self._draw_aside(surface, page, upper, unit):
            rest = captions.below(rest, upper.bottom + _ASIDE_GAP * unit)
        if places.aside.contains(rest):
            self.pages[TracesPage.name].draw(surface, rest, unit)

    def _draw_aside(self, surface: pygame.Surface, page: Page, area: pygame.Rect, unit: float) -> bool:
        """Returns whether it had anything to draw."""
        companion = self.pages.get(page.companion)
        if companion is None or companion.rank() < Rank.USUAL:
            return page.draw_aside(surface, area, unit)
        companion.draw(surface, area, unit)
        return True
