"""What a diagram calls actions, and how it colours them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.drawing import style
from rltoolkit.drawing.axes import Axis, Tick
from rltoolkit.drawing.diagrams.parts import ColourBar, Entry, colour_of
from rltoolkit.envs.spaces.layout import Layout
from rltoolkit.viewer.finite import coordinates

# Amber comes late, since it also marks the current state.
_NAMED = np.array(
    [
        *(style.BLUE, style.RED, style.GREEN, style.PINK, style.SKY),
        *((106, 61, 154), (240, 228, 66), (120, 70, 44), (166, 216, 160), style.AMBER, (0, 60, 90), (136, 34, 85)),
    ],
    np.uint8,
)
# For actions that are amounts, from the most negative through 0 to the most positive. They differ from values' colours.
_AMOUNTS = ((118, 42, 131), (194, 165, 207), (247, 247, 247), (140, 204, 140), (0, 104, 55))
# Up to this many actions that have only their numbers are taken for choices, and not for amounts.
_MOST_NUMBERED = 6
_FEW_AMOUNTS = 12


@dataclass(frozen=True, eq=False)
class Actions:
    """Their `names` and, if they are amounts, their (A,) `numbers`."""

    title: str
    names: list[str]
    numbers: Floats | None

    @classmethod
    def of(cls, world: Layout, listed: Array) -> Self:
        """`listed` is the (A,) or (A, d) actions that a table numbers."""
        title = world.titles.action or "Action"
        if world.titles.action_names:
            return cls(title, list(map(coordinates.shortened, world.titles.action_names)), None)
        labels = listed.tolist()
        if world.is_ours:
            labels = [world.action_label(number) for number in range(len(listed))]
        elif listed.ndim > 1:
            labels = [_label(row) for row in labels]
        numbers = coordinates.numbers_of(labels)
        if numbers is None:
            return cls(title, [coordinates.shortened(coordinates.name_of(label)) for label in labels], None)
        names = list(map(coordinates.written, numbers.tolist()))
        if labels == list(range(len(labels))) and len(labels) <= _MOST_NUMBERED and not world.titles.action:
            return cls(title, [f"action {name}" for name in names], None)
        return cls(title, names, numbers)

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
            return axis._replace(ticks=self.ticks(self.places))
        return axis

    def ticks(self, places: Floats) -> list[Tick]:
        return sorted(zip(places.tolist(), self.names, strict=True))

    @cached_property
    def colours(self) -> Array:
        """(A, 3)."""
        if self.bar is None:
            return _NAMED[: len(self.names)]
        return self._shades(self.places)

    @property
    def bar(self) -> ColourBar | None:
        """For amounts, and for more names than there are colours to tell apart."""
        if self.numbers is None and len(self.names) <= len(_NAMED):
            return None
        return ColourBar(self.axis, self._nearest_colours)

    @property
    def legend(self) -> list[Entry]:
        """Empty if there is a `bar`."""
        if self.bar is not None:
            return []
        return [Entry(name, colour_of(colour)) for name, colour in zip(self.names, self.colours, strict=True)]

    def _nearest_colours(self, places: ArrayLike) -> Array:
        nearest = np.abs(np.asarray(places)[..., None] - self.places).argmin(axis=-1)
        return np.asarray(self.colours[nearest])

    def _shades(self, places: Floats) -> Array:
        low, high = style.value_range(places)
        depths = (places - low) / ((high - low) or 1)
        if low < 0 < high:
            depths = places / max(-low, high)
        knots = np.linspace(-1, 1, len(_AMOUNTS))
        return np.column_stack([np.interp(depths, knots, channel) for channel in np.transpose(_AMOUNTS)]).astype(
            np.uint8
        )


def _label(levels: list[float]) -> object:
    rounded = tuple(float(f"{level:.4g}") for level in levels)
    if len(rounded) == 1:
        return rounded[0]
    return rounded
