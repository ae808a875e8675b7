"""Coordinates as users name them in `axes` and `at`, in finite worlds and continuous ones."""

import re
from collections.abc import Sequence

import numpy as np

from rltoolkit.core.errors import InputError, unknown
from rltoolkit.drawing.view import GivenAxes

# "speed (m/s)" or "speed [m/s]".
_NAME_AND_UNIT = re.compile(r"(.+?) +[(\[](.+)[)\]]")


def split(title: str) -> tuple[str, str]:
    """Its name, and its unit or else nothing."""
    match = _NAME_AND_UNIT.fullmatch(title)
    if match is None:
        return title, ""
    return match[1], match[2]


def named(given: object, titles: Sequence[str]) -> int:
    """The place of the one with this title. Failing that, its unit may be left out, and then its case is ignored."""
    for form in (str, _name, _plain):
        known = list(map(form, titles))
        if form(str(given)) in known:
            return known.index(form(str(given)))
    raise unknown("coordinate", given, map(_name, titles))


def coordinate(given: object, titles: Sequence[str]) -> int:
    """The place of the one with this title or number."""
    if isinstance(given, str) and (given in titles or not given.isdecimal()):
        return named(given, titles)
    if isinstance(given, bool) or not isinstance(given, str | int | np.integer) or not 0 <= int(given) < len(titles):
        raise InputError(f"A coordinate is a name, or a number from 0 to {len(titles) - 1}; not {given!r}.")
    return int(given)


def coordinates(given: GivenAxes, titles: Sequence[str]) -> tuple[int, ...]:
    """Of one or several. Text may hold several, with commas between them."""
    if isinstance(given, str) and given not in titles:
        given = [name.strip() for name in given.split(",")]
    listed = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    return tuple(coordinate(one, titles) for one in listed)


def _name(title: str) -> str:
    return split(title)[0]


def _plain(title: str) -> str:
    return _name(title).replace("_", " ").strip().casefold()
