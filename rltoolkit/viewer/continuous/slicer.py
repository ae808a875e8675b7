"""The user's choice of plane, and the ranges of coordinates that have no bounds."""

import math

import numpy as np

from rltoolkit.core.arrays import Floats
from rltoolkit.drawing.axes import rounded_range
from rltoolkit.viewer.continuous.coordinates import Coordinates
from rltoolkit.viewer.continuous.plane import Plane

# A range that is read from states is this much wider than they are, and ends on one of a few round steps.
_MARGIN = 1.3
_RANGE_PARTS = 4
# Following the state, a coordinate moves in about this many steps over its range, so that the chart is seldom remade.
_FOLLOWING_STEPS = 100


class Slicer:
    """Chooses planes through a world whose episodes begin in states like the (n, d) `starts`.

    Attributes:
        held: Where the user wants some of the coordinates. The rest are held at the usual start.
        follows: Whether they are held where the world is now, instead.
        is_zoomed: Whether the axes span only where the agent has been, and not the world's bounds.
    """

    def __init__(self, coordinates: Coordinates, starts: Floats) -> None:
        self.axes = coordinates.usual_axes
        self.held: dict[int, float] = {}
        self.follows = False
        self.is_zoomed = False
        self._coordinates = coordinates
        self._usual = _usual_start(starts, coordinates)

    def turn(self, place: int, by: int) -> None:
        """Put the next coordinate across (0) or up (1). If the other axis has that, the two change places."""
        axes = list(self.axes)
        if place < len(axes):
            wanted = (axes[place] + by) % len(self._coordinates)
            axes = [axes[place] if axis == wanted else axis for axis in axes]
            axes[place] = wanted
        elif len(self._coordinates) > 1:
            axes.append((axes[0] + by) % len(self._coordinates))
        self.axes = tuple(axes)

    def plane(self, visited: Floats, now: Floats | None, box: Floats | None = None) -> Plane:
        """`visited` are (n, d) states that it should show. A (2, d) `box` takes the place of the world's bounds."""
        bounds = np.array([self._coordinates.low, self._coordinates.high]) if box is None else box
        place = self._usual.clip(*bounds)
        place[list(self.held)] = list(self.held.values())
        if self.follows and now is not None:
            place = np.array([self._coarsened(now[axis], axis, visited, bounds) for axis in range(len(now))])
        place[list(self.axes)] = 0
        limits = tuple(self._limits(axis, visited, bounds) for axis in self.axes)
        return Plane(self.axes, limits, tuple(place.tolist()))

    def _limits(self, axis: int, visited: Floats, bounds: Floats) -> tuple[float, float]:
        low, high = bounds[:, axis].tolist()
        if self.is_zoomed or not -math.inf < low < high < math.inf:
            least, most = _spanning(np.append(visited[:, axis], self._usual[axis]))
            if max(low, least) >= min(high, most):
                return least, most
            if self.is_zoomed:
                return max(low, least), min(high, most)
            return (low if low > -math.inf else least), (high if high < math.inf else most)
        return low, high

    def _coarsened(self, value: float, axis: int, visited: Floats, bounds: Floats) -> float:
        low, high = self._limits(axis, visited, bounds)
        step = 10.0 ** round(math.log10((high - low) / _FOLLOWING_STEPS))
        return float(step * np.round(np.nan_to_num(value) / step)) + 0.0


def _spanning(values: Floats) -> tuple[float, float]:
    """A round range about them, which is even about 0 if they lie on both sides of that."""
    finite = values[np.isfinite(values)]
    low, high = float(finite.min()), float(finite.max())
    if low < 0 < high:
        high = max(-low, high)
        low = -high
    margin = (_MARGIN - 1) * (high - low) / 2
    return rounded_range(low - margin, high + margin, _RANGE_PARTS)


def _usual_start(starts: Floats, coordinates: Coordinates) -> Floats:
    """(d,): the roundest number that is about as near to the starts as they are to each other."""
    if not len(starts):
        return np.zeros(len(coordinates)).clip(coordinates.low, coordinates.high)
    usual = []
    for middle, spread in zip(starts.mean(axis=0).tolist(), np.ptp(starts, axis=0).tolist(), strict=True):
        if not abs(middle) > spread:
            usual.append(0.0)
        elif spread:
            usual.append(round(middle, -math.floor(math.log10(spread))))
        else:
            usual.append(middle)
    return np.array(usual)
