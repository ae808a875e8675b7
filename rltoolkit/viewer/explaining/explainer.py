"""Which state is being explained: the one under the pointer, one that was pinned, or wherever the agent just acted."""

from dataclasses import dataclass
from typing import NamedTuple

import pygame

from rltoolkit.drawing.view import View
from rltoolkit.envs.spaces.indexing import Indexer
from rltoolkit.viewer.explaining import card, lights, reading
from rltoolkit.viewer.explaining.sheet import Sheet
from rltoolkit.viewer.explaining.subject import Subject, Truth
from rltoolkit.viewer.lane import Lane
from rltoolkit.viewer.stage import Stage

KEYS = (
    ("Point at a state", "why it has its value"),
    ("X", "pin that state; away from any, follow the agent"),
    ("Tab", "light the next action’s successors"),
)

# A card that finds no room at one size is tried at the next. At the last, it may cover what is lit.
_SCALES = (1.0, 0.9, 0.8, 0.7, 0.6)
# Pixels, at a `unit` of 1.
_CLEARANCE = 6


class Pin(NamedTuple):
    """A lane's number, and a state. With no state, it follows that lane's agent."""

    lane: int
    state: int | None


@dataclass
class _Kept:
    """What was last worked out for one lane. Each part is kept until what it was made for changes."""

    subject: Subject
    facts_for: object = None
    facts: tuple[tuple[str, str], ...] = ()
    sheet_for: object = None
    sheet: Sheet | None = None


class Explainer:
    """Attributes:
    rect: Where its card was last drawn, if it was.
    """

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.pin = None if stage.explained is None else Pin(0, stage.explained)
        self.rect: pygame.Rect | None = None
        self._kept: dict[int, _Kept] = {}
        self._shown: tuple[int, int] | None = None
        self._turns = 0
        self._picture_for: object = None
        self._picture = pygame.Surface((1, 1))

    @property
    def applies(self) -> bool:
        """Whether the view says where its states are."""
        return type(self.stage.views[0]).place_of is not View.place_of and self._kept_for(0).subject.world.is_finite

    def press(self, key: int, pointer: tuple[float, float] | None) -> bool:
        """Returns whether the key was one of its own."""
        if not self.applies or key not in (pygame.K_x, pygame.K_TAB):
            return False
        if key == pygame.K_TAB:
            self._turns += 1
        else:
            self._toggle_pin(pointer)
        return True

    def _toggle_pin(self, pointer: tuple[float, float] | None) -> None:
        """Pin the state that is pointed at. Away from any, let go or else follow the agent."""
        pointed = self._pointed(pointer)
        if pointed is not None and pointed != self.pin:
            self.pin = pointed
            self.stage.say("The card is pinned to this state. X lets it go.")
        elif self.pin is None:
            self.pin = Pin(0, None)
            self.stage.say("The card follows the agent. X lets it go.")
        else:
            self.pin = None
            self.stage.message_seconds = 0

    def facts(self, number: int) -> list[tuple[str, str]]:
        """How far a learner is from the truth."""
        kept = self._kept_for(number)
        lane = self.stage.lanes[number]
        truth = self._truth(lane, kept.subject)
        if truth is None:
            return []
        if kept.facts_for != (lane.knowledge, id(truth)):
            kept.facts = tuple(reading.distances(lane.knowledge, truth))
            kept.facts_for = (lane.knowledge, id(truth))
        return list(kept.facts)

    def sheet(self, number: int, state: int) -> Sheet:
        kept = self._kept_for(number)
        lane = self.stage.lanes[number]
        kept.subject.find_model(lane.busy)
        truth = self._truth(lane, kept.subject)
        wanted = (lane.knowledge, state, id(truth), kept.subject.mdp)
        if kept.sheet is None or kept.sheet_for != wanted:
            kept.sheet = reading.sheet_of(lane.knowledge, state, kept.subject, truth)
            kept.sheet_for = wanted
        return kept.sheet

    def draw(
        self, surface: pygame.Surface, bounds: pygame.Rect, pointer: tuple[float, float] | None, unit: float
    ) -> None:
        """Over views that have just been drawn. The card stays within `bounds`."""
        self.rect = None
        shown = self._target(pointer)
        if shown != self._shown:
            self._turns = 0
        self._shown = shown
        if shown is None:
            return
        number, state = shown
        view = self.stage.views[number]
        sheet = self.sheet(number, state)
        action = self._lit_action(sheet)
        lit = {} if action is None else sheet.successors[action]
        marks = lights.find(view, state, lit, {one for states in sheet.successors.values() for one in states})
        surface.set_clip(view.rect)
        lights.draw(surface, marks, unit)
        surface.set_clip(None)
        clear_of = [place.inflate(2 * _CLEARANCE * unit, 2 * _CLEARANCE * unit) for place in marks.places]
        pictures = view.rect.unionall([other.rect for other in self.stage.views])
        self.rect, scale = _room_for(sheet, bounds, pictures, clear_of, unit)
        if self._picture_for != (sheet.lines, action, scale):
            self._picture = card.picture_of(sheet.lines, action, scale)
            self._picture_for = (sheet.lines, action, scale)
        surface.blit(self._picture, self.rect)

    def _target(self, pointer: tuple[float, float] | None) -> tuple[int, int] | None:
        """The numbers of a lane and of a state."""
        pin = self.pin or self._pointed(pointer)
        if pin is None or not self._kept_for(0).subject.world.is_finite:
            return None
        if pin.state is not None:
            return pin.lane, pin.state
        lane = self.stage.lanes[pin.lane]
        steps = lane.episode.steps
        if not steps:
            return None
        # A learner has just updated the state that it left. Any other agent is choosing in the one where it is.
        step = steps[-2] if lane.training and len(steps) > 1 else steps[-1]
        return pin.lane, Indexer(lane.env.observation_space).one(step.observation)

    def _pointed(self, pointer: tuple[float, float] | None) -> Pin | None:
        for number, view in enumerate(self.stage.views):
            if pointer is not None and view.rect.collidepoint(pointer):
                state = view.state_at((pointer[0] - view.rect.x, pointer[1] - view.rect.y))
                return None if state is None else Pin(number, int(state))
        return None

    def _lit_action(self, sheet: Sheet) -> int | None:
        actions = list(sheet.successors)
        if not actions:
            return None
        first = actions.index(sheet.chosen) if sheet.chosen in actions else 0
        return actions[(first + self._turns) % len(actions)]

    def _truth(self, lane: Lane, subject: Subject) -> Truth | None:
        """Only for an agent that has learned a table from samples. A recording waits for it, and a window does not."""
        agent = lane.agent
        if agent is None or not agent.env_steps or lane.knowledge.policy is None:
            return None
        subject.find_model(lane.busy)
        if subject.mdp is None or len(lane.knowledge.policy) != subject.mdp.n_states:
            return None
        return reading.truth_for(lane.knowledge, subject, wait=self.stage.patience is None)

    def _kept_for(self, number: int) -> _Kept:
        env = self.stage.lanes[number].env
        if number not in self._kept or self._kept[number].subject.env is not env:
            self._kept[number] = _Kept(Subject(env))
        return self._kept[number]


def _room_for(
    sheet: Sheet, bounds: pygame.Rect, pictures: pygame.Rect, clear_of: list[pygame.Rect], unit: float
) -> tuple[pygame.Rect, float]:
    """The card's place, and the `unit` at which it fits there."""
    for scale in _SCALES:
        size = card.size_of(sheet.lines, scale * unit)
        place = card.place_for(size, bounds, pictures, clear_of)
        if place is not None:
            return place, scale * unit
    place = card.place_for(size, bounds, pictures, clear_of[:1])
    return place or pygame.Rect(bounds.right - size[0], bounds.top, *size), scale * unit
