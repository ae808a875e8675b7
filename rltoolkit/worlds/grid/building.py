"""Building a grid world from a map and its rules, given as options or in a file."""

import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.files import output, text, workbooks
from rltoolkit.worlds.grid import map_reading, maps
from rltoolkit.worlds.grid.rules import Cell, Grid

RULES = [field.name for field in dataclasses.fields(Grid) if field.kw_only]
OPTIONS = [*RULES, "map", "start", "goal", "cliffs", *map_reading.OPTIONS]
# Under these rules, a cell's value is minus the number of moves from it to the goal.
SHORTEST_PATH: dict[str, Any] = {"discount": 1.0, "step_reward": -1.0, "goal_reward": 0.0, "slip": 0.0}

# A (row, column), counted from 0 at the top left.
Place = Sequence[int]

_LECTURE = """
. . . +1
. # . -1
S . . .
"""


def build(
    map: str | Grid | None = None,
    *,
    start: Place | None = None,
    goal: Place | None = None,
    cliffs: Sequence[Place] = (),
    **rules: Any,
) -> Grid:
    """A world from a map and its rules (the options of `Grid`). A map's text also takes the options of `Reading`.

    `start` and `goal` put one at (row, column), and `cliffs` lists such places.
    """
    checks.among("option", rules, OPTIONS)
    if not isinstance(map, str | Grid | None):
        raise InputError(f"map must be the text of a map, not {map!r}. For a file, use rl.make(path).")
    if not isinstance(cliffs, list | tuple):
        raise InputError(f"cliffs must be a list of (row, column), not {cliffs!r}.")
    if isinstance(map, Grid):
        grid = map
        checks.among("option", rules, RULES)
    else:
        reading, rules = _reading_and_rules(rules)
        if map is None:
            map = _LECTURE
        grid = Grid(*maps.parse(map, reading=reading, gets_goal=goal is not None))
    grid = _placed(grid, "A cliff", Cell.CLIFF, cliffs)
    grid = _placed(grid, "The goal", Cell.GOAL, [goal])
    grid = _placed(grid, "The start", Cell.START, [start])
    if not rules:
        return grid
    return dataclasses.replace(grid, **rules)


def read_map(path: Path, source: str, /, **options: Any) -> Grid:
    """A map typed or saved from a spreadsheet, or a Moving AI one, which needs a `goal`. `source` is its text."""
    cells, payouts, rules = _parse(path, source, options)
    try:
        return build(Grid(cells, payouts), **rules)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_world(path: Path, source: str | None = None, /, **options: Any) -> Grid:
    """A TOML file of rules, with the map's text under `map` or its file under `map_file`."""
    source = source or text.read(path)
    settings = text.read_toml(path)
    drawn = settings.pop("map", None)
    beside = settings.pop("map_file", None)
    if isinstance(beside, str) and not drawn:
        map_path = path.parent / beside
        drawn = text.read(map_path)
    elif isinstance(drawn, str) and beside is None:
        map_path = path
        drawn = _lines_before_map(source) + drawn
    else:
        raise InputError(f'{path} needs its map: either map = """ ... """ or map_file = "name.txt".')
    cells, payouts, rules = _parse(map_path, drawn, settings | options)
    try:
        return build(Grid(cells, payouts), **rules)
    except InputError as error:
        own = {key: value for key, value in settings.items() if key in rules and key not in options}
        culprit = _culprit(error, cells, payouts, own)
        raise InputError(f"{path}{_place_of(culprit, source)}: {error}") from None


def map_file(path: Path) -> Path | None:
    """The file that a TOML world takes its map from."""
    beside = text.read_toml(path).get("map_file")
    if not isinstance(beside, str):
        return None
    return path.parent / beside


def save_world(grid: Grid, path: Path) -> None:
    """Write a TOML file that `read_world` turns back into this world."""
    rules = {name: getattr(grid, name) for name in RULES if getattr(grid, name) not in (None, ())}
    lines = [f"{name} = {json.dumps(value)}" for name, value in rules.items()]
    output.write_text(path, "\n".join([*lines, "map = '''", f"{maps.to_text(grid)}'''", ""]))


def _lines_before_map(source: str) -> str:
    """The blank lines which, put in front of a TOML file's map, make its line numbers those of the file."""
    opening = re.search(r"""^\s*map\s*=\s*["']{1,3}\n?""", source, re.MULTILINE | re.IGNORECASE)
    if opening is None:
        return ""
    return re.sub(".", "", source[: opening.end()])


def _reading_and_rules(options: dict[str, Any]) -> tuple[map_reading.Reading, dict[str, Any]]:
    """The options that say how to read a map, and the rest."""
    reading = {name: value for name, value in options.items() if name in map_reading.OPTIONS}
    rules = {name: value for name, value in options.items() if name not in reading}
    return map_reading.Reading(**reading), rules


def _parse(path: Path, source: str, options: dict[str, Any]) -> tuple[Array, Floats, dict[str, Any]]:
    """The cells and payouts of a map in either format, and the rules to build it with."""
    if "map" in options:
        raise InputError(f"{path} has a map of its own, so it takes no option map.")
    if not maps.is_moving_ai(source):
        reading, rules = _reading_and_rules(options)
        parse = maps.parse_worksheet if workbooks.is_workbook(path) else maps.parse
        return *parse(source, str(path), reading, gets_goal="goal" in rules), rules
    cells, payouts = maps.parse_moving_ai(source, str(path))
    if "goal" not in options:
        free = np.argwhere(cells == Cell.FREE)
        row, column = free[-1] if len(free) else (0, 0)
        raise InputError(
            f"{path} is a Moving AI map, which has no goal. Give one, such as --set goal={row},{column} or "
            f"goal=({row}, {column})."
        )
    return cells, payouts, SHORTEST_PATH | options


def _placed(grid: Grid, name: str, kind: Cell, places: Iterable[Place | None]) -> Grid:
    """The grid with cells of a kind at these places. `name` says what they are in an error."""
    states = [grid.state(name, place) for place in places if place is not None]
    for state in states:
        if grid.cells.flat[state] == Cell.WALL:
            row, column = divmod(state, grid.width)
            raise InputError(f"{name} at row {row}, column {column} is on a wall.")
    if not states:
        return grid
    return grid.painted(states, kind)


def _culprit(error: InputError, cells: Array, payouts: Floats, settings: dict[str, Any]) -> str | None:
    """The setting that causes this same error by itself. None if the map does, or no one setting."""
    trials: dict[str | None, dict[str, Any]] = {None: {}}
    trials.update({key: {key: value} for key, value in settings.items()})
    for key, rules in trials.items():
        try:
            build(Grid(cells, payouts), **rules)
        except InputError as alone:
            if alone.args == error.args:
                return key
    return None


def _place_of(key: str | None, source: str) -> str:
    """Where a TOML file sets a key, worded to follow the file's name."""
    if key is None:
        return ""
    for number, line in enumerate(source.split("\n"), 1):
        found = re.match(rf"(\s*){re.escape(key)}\s*=", line, re.IGNORECASE)
        if found:
            return f", line {number}, column {len(found[1]) + 1}"
    return ""
