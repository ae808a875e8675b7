"""Angles in a log, which may be in degrees or in radians."""

import re

import numpy as np

from rltoolkit.core.arrays import Floats, Ints
from rltoolkit.core.errors import InputError

# A turn in radians, with room for a sensor's noise.
_LARGEST_RADIANS = 2 * np.pi + 0.1
_SAYS_DEGREES = re.compile(r"°|(?<![a-z])(deg|degrees?)(?![a-z])", re.IGNORECASE)
_SAYS_RADIANS = re.compile(r"(?<![a-z])(rad|radians?)(?![a-z])", re.IGNORECASE)


def in_radians(angles: Floats, lines: Ints, path: str, name: str, label: str, degrees: bool) -> Floats:
    """A column of angles in radians. `label` is its `name`, with any unit that the log states apart from that.

    Angles that may be in degrees are refused. Wrapped as if they were radians, they would be noise.
    """
    if degrees or _SAYS_DEGREES.search(label.removeprefix(name)):
        return np.radians(angles)
    if _SAYS_RADIANS.search(label):
        return angles
    if _SAYS_DEGREES.search(name):
        raise InputError(f"{path}: the heading {name!r} says degrees. Pass --degrees (degrees=True).")
    beyond = np.abs(angles) > _LARGEST_RADIANS
    if beyond.any():
        row = int(beyond.argmax())
        raise InputError(
            f"{path}, line {lines[row]}, column {name!r}: {angles[row]:g} is over a turn in radians. If it is in "
            f"degrees, pass --degrees. If it is in radians, pass --radians {name!r} (radians={name!r}), or head the "
            f"column {name + ' (rad)'!r}."
        )
    return angles
