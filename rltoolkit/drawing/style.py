"""Colours. The accents are from Okabe and Ito's palette, which colour-blind viewers can tell apart."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core.arrays import Array, Bools, Floats

Colour = tuple[int, int, int]

PAPER: Colour = (243, 245, 248)
WHITE: Colour = (255, 255, 255)
RULE: Colour = (214, 220, 228)
MUTED: Colour = (98, 110, 126)
INK: Colour = (27, 36, 48)
WALL: Colour = (58, 68, 83)
BLUE: Colour = (0, 114, 178)
SKY: Colour = (86, 180, 233)
AMBER: Colour = (240, 170, 20)
RED: Colour = (213, 94, 0)
GREEN: Colour = (0, 158, 115)
PINK: Colour = (204, 121, 167)
# For what a learner has not tried: it has no place on the scale of values.
UNTRIED: Colour = (226, 229, 234)
SERIES = (BLUE, RED, GREEN, PINK, AMBER, SKY)

# From the worst through neutral to the best.
HEAT = ((190, 80, 10), (240, 172, 110), (250, 249, 246), (140, 196, 230), (16, 104, 170))
# An odd number, so that one is in the middle.
SHADES = 255
RAMP = np.column_stack(
    [np.interp(np.linspace(0, len(HEAT) - 1, SHADES), range(len(HEAT)), channel) for channel in np.transpose(HEAT)]
).astype(np.uint8)
# Where white lies along the ramp, and the depth of colour at the nearer end of a range that stops well short of 0.
_NEUTRAL = SHADES // 2
_PALEST = 0.1

# How bright red, green and blue look, and the brightness above which dark text is the easier to read.
_LUMA = (0.3, 0.59, 0.11)
_LIGHT = 135


def value_range(values: Floats) -> tuple[float, float]:
    """The least and the greatest of those that are finite."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 0.0
    return float(finite.min()), float(finite.max())


def heat(values: ArrayLike, low: float, high: float) -> Array:
    """(..., 3) colours: orange below 0, white at 0 or NaN, and blue above, whatever the range.

    The range says how deep they are. One that lies all on one side of 0 is spread from pale to deep.
    """
    return np.asarray(RAMP.take(shades(values, low, high), axis=0))


def shades(values: ArrayLike, low: float, high: float) -> Array:
    """The place in `RAMP` of each of `heat`'s colours."""
    near, far = sorted((abs(low), abs(high)))
    if low < 0 < high:
        knots = {low: -1.0, 0.0: 0.0, high: 1.0}
    elif far > 0:
        pale = min(near / far, _PALEST)
        knots = {-near: -pale, near: pale} | {-far: -1.0, far: 1.0}
    else:
        knots = {-math.ulp(0): -1.0, 0.0: 0.0, math.ulp(0): 1.0}
    marks, depths = np.transpose(sorted(knots.items()))
    places = np.asarray(np.interp(np.asarray(values, float), marks, (1 + depths) * _NEUTRAL + 0.5))
    places[np.isnan(places)] = _NEUTRAL
    return places.astype(np.int16)


def is_light(colours: ArrayLike) -> Bools:
    """For each of (..., 3) colours."""
    return np.asarray(np.dot(colours, _LUMA) > _LIGHT)


def ink(on_light: bool) -> Colour:
    if on_light:
        return INK
    return WHITE


@functools.lru_cache(maxsize=SHADES)
def legible_on(background: Colour) -> Colour:
    return ink(bool(is_light(background)))


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(start + (end - start) * share) for start, end in zip(one, other, strict=True))
    return red, green, blue


def fractions(colours: ArrayLike) -> Floats:
    """Channels from 0 to 1, as Matplotlib takes them."""
    return np.asarray(np.divide(colours, 255))
