"""The settings of a learner that can be turned while it learns."""

from collections.abc import Sequence
from typing import NamedTuple

import pygame

from rltoolkit.drawing import lettering
from rltoolkit.viewer.lane import Lane

# A setting this near to a notch is at it.
_ROUNDING = 1e-9
# A rate that falls with the visits has no one value, and is turned as if from this.
_FALLING_RATE = 0.4
_DIGITS = 2


class Dial(NamedTuple):
    """`name` is the learner's option."""

    name: str
    title: str
    key: int
    notches: tuple[float, ...]

    def lanes_among(self, lanes: Sequence[Lane]) -> list[Lane]:
        """Those whose learner has this setting."""
        return [lane for lane in lanes if self.name in lane.in_force]

    def reading(self, lanes: Sequence[Lane]) -> str:
        readings = {_words(self._value(lane)) for lane in self.lanes_among(lanes)}
        if len(readings) > 1:
            return "varies"
        return readings.pop()

    def turn(self, lanes: Sequence[Lane], up: bool) -> None:
        """Give them all the next notch from the first one's value, if there is one."""
        lanes = self.lanes_among(lanes)
        value = self._value(lanes[0])
        if value is None:
            value = _FALLING_RATE
        if up:
            value = min((notch for notch in self.notches if notch > value + _ROUNDING), default=value)
        else:
            value = max((notch for notch in self.notches if notch < value - _ROUNDING), default=value)
        for lane in lanes:
            lane.tune({**lane.settings, self.name: value})

    def _value(self, lane: Lane) -> float | None:
        return lane.settings.get(self.name, lane.in_force[self.name])


def release(lanes: Sequence[Lane]) -> None:
    """Leave every setting to the learners again."""
    for lane in lanes:
        lane.tune({})


def _words(value: float | None) -> str:
    if value is None:
        return "falling"
    return lettering.number(value, _DIGITS)


DIALS = (
    Dial("epsilon", "Exploration ε", pygame.K_e, (0.0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0)),
    Dial("learning_rate", "Learning rate α", pygame.K_a, (0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0)),
)
