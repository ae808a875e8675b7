"""A reward for going where the data have not been, for a learner that has yet to see anything worth going for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rltoolkit.approximation.splines import on_circles
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.planning.equilibrium import half_range

# So many states stand for all that were seen.
_LANDMARKS = 64


@dataclass(frozen=True, eq=False)
class Novelty:
    """The distance from the next state to the nearest of `landmarks`. Both are `on_circles`, in units of `scale`."""

    landmarks: Floats
    scale: Floats
    angles: Sequence[int]

    @classmethod
    def of(cls, seen: Floats, angles: Sequence[int]) -> Self:
        """Each landmark is the one of the (n, d) states that lies furthest from those before it."""
        points = on_circles(seen, angles)
        scale = half_range(points.min(axis=0), points.max(axis=0))
        points /= scale
        landmarks = [points[0]]
        nearest = np.full(len(points), np.inf)
        for _ in range(_LANDMARKS - 1):
            nearest = np.minimum(nearest, np.square(points - landmarks[-1]).sum(axis=1))
            landmarks.append(points[nearest.argmax()])
        return cls(np.array(landmarks), scale, angles)

    def __call__(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(self.landmarks, on_circles(next_states, self.angles) / self.scale).min(axis=0))
