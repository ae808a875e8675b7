"""The colours that stand for values, and those that stand for actions. NaN, for what is unknown, is grey in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import lettering, style
from rltoolkit.drawing.axes import Axis
from rltoolkit.drawing.diagrams.parts import Entry, colour_of

# Past this many values, colours are looked up among a few thousand, which is several times quicker.
_MANY = 20_000
_STEPS = 4096

# Amber comes late, since it also marks the current state.
HUES = (
    *(style.BLUE, style.RED, style.GREEN, style.PINK, style.SKY),
    *((106, 61, 154), (240, 228, 66), (120, 70, 44), (166, 216, 160), style.AMBER, (0, 60, 90), (136, 34, 85)),
)
# For actions that are amounts, from the most negative through 0 to the most positive. They differ from values' colours.
_AMOUNTS = ((118, 42, 131), (194, 165, 207), (247, 247, 247), (140, 204, 140), (0, 104, 55))
_FEW_AMOUNTS = 12


@dataclass(frozen=True)
class ValueScale:
    """From `low` to `high`, with white at `neutral`. With a `sign` of -1 they are costs, coloured as negative rewards.

    If it is `symmetric`, a value that is just past white does not look as far from it as the other end does.
    """

    title: str
    low: float
    high: float
    sign: float = 1.0
    neutral: float = 0.0
    symmetric: bool = False

    @property
    def axis(self) -> Axis:
        if self.low < self.high:
            return Axis(self.title, self.low, self.high)
        margin = abs(self.low) or 1
        return Axis(self.title, self.low - margin, self.low + margin, [(self.low, lettering.number(self.low))])

    @property
    def bar(self) -> Self:
        return self

    @property
    def legend(self) -> list[Entry]:
        return []

    def colours(self, values: ArrayLike) -> Array:
        numbers = np.asarray(values, float)
        if self.low == self.high:
            numbers = np.where(np.isfinite(numbers), self.low, numbers)
        elif numbers.size > _MANY:
            return self._looked_up(numbers)
        low, high = sorted(self.sign * (end - self.neutral) for end in (self.low, self.high))
        if self.symmetric and low < 0 < high:
            high = max(-low, high)
            low = -high
        colours = style.heat(self.sign * (numbers - self.neutral), low, high)
        colours[np.isnan(numbers)] = style.UNTRIED
        return colours

    def _looked_up(self, numbers: Floats) -> Array:
        steps = ((numbers - self.low) * (_STEPS / (self.high - self.low))).clip(0, _STEPS)
        steps[np.isnan(steps)] = _STEPS + 1
        table = self.colours(np.append(np.linspace(self.low, self.high, _STEPS + 1), np.nan))
        return np.asarray(table.take(steps.astype(np.intp), axis=0))


@dataclass(frozen=True, eq=False)
class ActionScale:
    """Actions' `names` and, if they are amounts, their (A,) `numbers`. Those that are not take the `hues` in turn."""

    title: str
    names: Sequence[str]
    numbers: Floats | None = None
    hues: Sequence[style.Colour] = HUES

    @cached_property
    def places(self) -> Floats:
        """(A,), along the `axis`."""
        if self.numbers is None:
            return np.arange(len(self.names), dtype=float)
        return self.numbers

    @cached_property
    def axis(self) -> Axis:
        ordered = np.unique(self.places)
        half_step = float(np.diff(ordered).min(initial=np.ptp(ordered) or 1)) / 2
        axis = Axis(self.title, ordered[0] - half_step, ordered[-1] + half_step, whole=not (ordered % 1).any())
        if self.numbers is None or len(self.names) <= _FEW_AMOUNTS:
            return axis._replace(ticks=sorted(zip(self.places.tolist(), self.names, strict=True)))
        return axis

    @cached_property
    def palette(self) -> Array:
        """(A, 3)."""
        if self.bar is None:
            return np.array(self.hues[: len(self.names)], np.uint8)
        return _shades(self.places).astype(np.uint8)

    @property
    def bar(self) -> Self | None:
        """For amounts, and for more names than there are colours to tell apart."""
        if self.numbers is None and len(self.names) <= len(self.hues):
            return None
        return self

    @property
    def legend(self) -> list[Entry]:
        """Empty if there is a `bar`."""
        if self.bar is not None:
            return []
        return [Entry(name, colour_of(colour)) for name, colour in zip(self.names, self.palette, strict=True)]

    def colours(self, values: ArrayLike) -> Array:
        """Those of the actions that lie nearest along the `axis`."""
        order = np.argsort(self.places)
        ordered = self.places[order]
        colours = self.palette[order[np.searchsorted((ordered[:-1] + ordered[1:]) / 2, values)]]
        colours[np.isnan(values)] = style.UNTRIED
        return np.asarray(colours)


def _shades(amounts: Floats) -> Floats:
    low, high = style.value_range(amounts)
    depths = (amounts - low) / ((high - low) or 1)
    if low < 0 < high:
        depths = amounts / max(-low, high)
    knots = np.linspace(-1, 1, len(_AMOUNTS))
    return np.column_stack([np.interp(depths, knots, channel) for channel in np.transpose(_AMOUNTS)])
