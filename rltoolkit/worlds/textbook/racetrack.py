"""Driving round a right-hand bend in the fewest steps (Sutton and Barto, exercise 5.12)."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.mdp.model import MDP
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.textbook.pictured import Pictured

if TYPE_CHECKING:
    import pygame

_BEND = """
######.............G
####...............G
###................G
##.................G
##.................G
#...........########
#.........##########
#........###########
#........###########
#.......############
#.......############
#.......############
##......############
##......############
##......############
###.....############
###.....############
###SSSSS############
"""
_WALL = "#"
_ROAD = "."
_START = "S"
_FINISH = "G"

# (row, column) -> what is there.
Track: TypeAlias = dict[tuple[int, int], str]
# (row, column, speed up, speed to the right)
Car: TypeAlias = tuple[int, int, int, int]
# What is added to the two speeds.
Acceleration: TypeAlias = tuple[int, int]

_ACCELERATIONS = [(up, right) for up in (-1, 0, 1) for right in (-1, 0, 1)]
_TITLES = Titles(("Row", "Column", "Speed up", "Speed right"), action="Speed added (up, right)")


def racetrack(map: str = _BEND, noise: float = 0.1, max_speed: int = 4, discount: float = 1.0) -> MDP:
    """A car starts at rest on any `S` of the map, and pays 1 for each step until its path crosses a `G`.

    States are labelled (row, column, speed up, speed to the right). An action adds -1, 0 or 1 to each speed, except
    that with probability `noise` it adds nothing. It is available if it keeps both from 0 to `max_speed`, and not both
    0. A path that meets a `#` or leaves the map leads back to a start.
    """
    track = _read(map)
    noise = checks.number("noise", noise, 0, 1)
    speeds = range(checks.whole("max_speed", max_speed) + 1)
    at_rest = [(*place, 0, 0) for place, cell in track.items() if cell == _START]
    starts: dict[Hashable, float] = dict.fromkeys(at_rest, 1 / len(at_rest))

    def is_allowed(up: int, right: int) -> bool:
        return up in speeds and right in speeds and up + right > 0

    def drive(probability: float, row: int, column: int, up: int, right: int) -> list[tuple[float, Car, float, bool]]:
        place = _stop(track, row, column, up, right)
        cell = track.get(place, _WALL)
        if cell == _WALL:
            return [(probability / len(at_rest), car, -1.0, False) for car in at_rest]
        if cell == _FINISH:
            return [(probability, (*place, 0, 0), -1.0, True)]
        return [(probability, (*place, up, right), -1.0, False)]

    def step(car: Car, acceleration: Acceleration) -> list[tuple[float, Car, float, bool]]:
        row, column, up, right = car
        faster_up, faster_right = acceleration
        return drive(1 - noise, row, column, up + faster_up, right + faster_right) + drive(noise, *car)

    def actions(car: Car) -> list[Acceleration]:
        _, _, up, right = car
        return [change for change in _ACCELERATIONS if is_allowed(up + change[0], right + change[1])]

    mdp = MDP.from_function(step, start=starts, actions=actions, discount=discount)
    if not mdp.ending.any():
        raise InputError(f"No car can reach a {_FINISH} on this track. It only drives up and to the right.")
    return mdp.replace(titles=_TITLES)


def world(map: str = _BEND, **options: Any) -> Pictured:
    checks.keywords("option", racetrack, options)
    return Pictured(racetrack(map, **options), partial(_draw, _read(map)))


def _read(map: str) -> Track:
    if not isinstance(map, str):
        raise InputError(f"map must be the text of a track, not {map!r}.")
    lines = ["".join(line.split()) for line in map.strip().splitlines()]
    track = {(row, column): cell for row, line in enumerate(lines) for column, cell in enumerate(line)}
    checks.among("cell of a track", track.values(), (_WALL, _ROAD, _START, _FINISH))
    if _START not in track.values():
        raise InputError(f"The track needs a start, {_START}.")
    return track


def _stop(track: Track, row: int, column: int, up: int, right: int) -> tuple[int, int]:
    """Where one step's straight path ends, or else the first wall or finish among the cells nearest to it."""
    length = max(up, right)
    for part in range(1, length):
        place = row - round(up * part / length), column + round(right * part / length)
        if track.get(place, _WALL) in (_WALL, _FINISH):
            return place
    return row - up, column + right


def _draw(track: Track, surface: "pygame.Surface", car: Car) -> None:
    from rltoolkit.drawing import style
    from rltoolkit.worlds.textbook import drawing

    colours = {_WALL: style.WALL, _ROAD: style.PAPER, _START: style.SKY, _FINISH: style.GREEN}
    row, column, up, right = car
    drawing.board(surface, {place: colours[cell] for place, cell in track.items()}, (row, column), (-up, right))
