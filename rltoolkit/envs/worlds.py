"""Grid worlds: the named ones, and those in files."""

import dataclasses
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rltoolkit import checks
from rltoolkit.arrays import Array
from rltoolkit.compiled import kernel
from rltoolkit.envs import maps
from rltoolkit.errors import InputError
from rltoolkit.files import output, text
from rltoolkit.finite.grid import Cell, Grid, check_cells

RULES = [field.name for field in dataclasses.fields(Grid) if field.kw_only]
# Under a discount, a far goal would be worth less than the tolerance, and the robot would wander.
SHORTEST_PATH: dict[str, Any] = {"discount": 1.0, "step_reward": -1.0, "goal_reward": 0.0, "slip": 0.0}

_LECTURE = """
. . . +1
. # . -1
S . . .
"""
_FOUR_ROOMS = """
#############
#S....#.....#
#.....#.....#
#...........#
#.....#.....#
#.....#.....#
##.####.....#
#.....###.###
#.....#.....#
#.....#..G..#
#...........#
#.....#.....#
#############
"""


def build(
    map: str | Grid | None = None, *, start: Any = None, goal: Any = None, cliffs: Any = (), **rules: Any
) -> Grid:
    """A world from a map and its rules (the options of `Grid`).

    `start` and `goal` put one at (row, column), and `cliffs` lists such places.
    """
    checks.among("option", rules, [*RULES, "map", "start", "goal", "cliffs"])
    if not isinstance(map, str | Grid | None):
        raise InputError(f"map must be the text of a map, not {map!r}. For a file, use rl.make(path).")
    grid = map if isinstance(map, Grid) else Grid(*maps.parse(_LECTURE if map is None else map))
    if not isinstance(cliffs, list | tuple):
        raise InputError(f"cliffs must be a list of (row, column), not {cliffs!r}.")
    for name, kind, places in (
        ("A cliff", Cell.CLIFF, cliffs),
        ("The goal", Cell.GOAL, [goal]),
        ("The start", Cell.START, [start]),
    ):
        if states := [grid.state(name, place) for place in places if place is not None]:
            if (blocked := grid.cells.flat[states] == Cell.WALL).any():
                row, column = divmod(states[blocked.argmax()], grid.width)
                raise InputError(f"{name} at row {row}, column {column} is on a wall.")
            grid = grid.painted(states, kind)
    return dataclasses.replace(grid, **rules) if rules else grid


def maze(size: Any = 21, seed: int = 0, **options: Any) -> Grid:
    """A maze with one path between any two cells. `size` is its side in cells, or (height, width)."""
    height, width = (checks.whole("size", side, 3) for side in (size if np.shape(size) == (2,) else (size, size)))
    check_cells(height * width, "The maze")
    cells = np.full((height, width), Cell.WALL, np.uint8)
    _carve(cells, np.random.default_rng(checks.whole("seed", seed, 0)).random(((height + 1) // 2) * ((width + 1) // 2)))
    cells[0, 0] = Cell.START
    if "goal" not in options:
        cells[(height - 1) // 2 * 2, (width - 1) // 2 * 2] = Cell.GOAL
    return build(Grid(cells, np.zeros(cells.shape)), **SHORTEST_PATH | options)


def _preset(map: str, **defaults: Any) -> Callable[..., Grid]:
    return partial(build, map=map, **defaults)


NAMED: dict[str, tuple[str, Callable[..., Grid]]] = {
    "gridworld": ("The lecture's 4x3 world, with a +1 and a -1", build),
    "gridworld-4x4": (
        "Sutton and Barto's 4x4: walk to either corner",
        _preset("G...\n....\n....\n...G", **SHORTEST_PATH),
    ),
    "gridworld-5x5": (
        "Sutton and Barto's 5x5, with two teleports",
        _preset(
            ".....\n" * 5,
            slip=0,
            step_reward=0,
            bump_reward=-1,
            discount=0.9,
            teleports=[((0, 1), (4, 1), 10), ((0, 3), (2, 3), 5)],
        ),
    ),
    "cliff": ("Cliff walking, 4x12", _preset("............\n" * 3 + "SCCCCCCCCCCG", **SHORTEST_PATH)),
    "windy": (
        "The windy grid, 7x10",
        _preset(
            "..........\n" * 3 + "S......G..\n" + "..........\n" * 3,
            wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0),
            **SHORTEST_PATH,
        ),
    ),
    "four-rooms": ("Four rooms joined by doorways", _preset(_FOUR_ROOMS, step_reward=0)),
    "maze": ("A maze of any size and seed", maze),
}


def read_map(path: Path, source: str | None = None, **options: Any) -> Grid:
    """A map typed or saved from a spreadsheet, or a Moving AI one, which needs a `goal`."""
    source = text.read(path) if source is None else source
    moving_ai = maps.is_moving_ai(source)
    parts = (maps.parse_moving_ai if moving_ai else maps.parse)(source, str(path))
    if moving_ai and "goal" not in options:
        row, column = np.argwhere(parts[0] == Cell.FREE)[-1] if (parts[0] == Cell.FREE).any() else (0, 0)
        raise InputError(
            f"{path} is a Moving AI map, which has no goal. Give one, such as --set goal={row},{column} or "
            f"goal=({row}, {column})."
        )
    try:
        return build(Grid(*parts), **(SHORTEST_PATH if moving_ai else {}) | options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_world(path: Path, **options: Any) -> Grid:
    """A TOML file of rules, with the map's text under `map` or its file under `map_file`."""
    settings, source = text.read_toml(path), text.read(path)
    drawn, beside = settings.pop("map", None), settings.pop("map_file", None)
    if not isinstance(drawn if beside is None else beside, str) or (drawn and beside):
        raise InputError(f'{path} needs its map: either map = """ ... """ or map_file = "name.txt".')
    if beside is None:
        # Blank lines in front make the map's line numbers those of the file.
        before = re.search(r"""^\s*map\s*=\s*["']{1,3}\n?""", source, re.MULTILINE | re.IGNORECASE)
        load = partial(read_map, path, "\n" * source.count("\n", 0, before.end() if before else 0) + drawn)
    else:
        load = partial(read_map, path.parent / beside, None)
    try:
        return load(**settings | options)
    except InputError as error:
        raise InputError(_located(str(error), path, source, [key for key in settings if key not in options])) from None


def map_file(path: Path) -> Path | None:
    """The file that a TOML world takes its map from."""
    beside = text.read_toml(path).get("map_file")
    return path.parent / beside if isinstance(beside, str) else None


def save_world(grid: Grid, path: Path) -> None:
    """Write a TOML file that `read_world` turns back into this world."""
    rules = {name: getattr(grid, name) for name in RULES if getattr(grid, name) not in (None, ())}
    lines = [f"{name} = {json.dumps(value)}" for name, value in rules.items()]
    output.write_text(path, "\n".join([*lines, "map = '''", f"{maps.to_text(grid)}'''", ""]))


def _located(message: str, path: Path, source: str, keys: list[str]) -> str:
    """The message, with the line of the setting that it is about."""
    cause = message.partition(": ")[2]
    for key in keys:
        found = re.search(rf"^([ \t]*){re.escape(key)}\s*=", source, re.MULTILINE | re.IGNORECASE)
        if found and ", line " not in message and key.rstrip("s") in " ".join(cause.split()[:3]):
            return f"{path}, line {source.count(chr(10), 0, found.start()) + 1}, column {len(found[1]) + 1}: {cause}"
    return message


@kernel
def _carve(cells: Array, uniforms: Array) -> None:
    """A depth-first walk over the cells with even coordinates, opening the wall at each step."""
    height, width = cells.shape
    trail, choices = np.zeros(len(uniforms), np.int64), np.empty(4, np.int64)
    cells[0, 0], depth, used = 0, 1, 0
    while depth:
        row, column, count = trail[depth - 1] // width, trail[depth - 1] % width, 0
        for down, across in ((-2, 0), (0, 2), (2, 0), (0, -2)):
            if 0 <= row + down < height and 0 <= column + across < width and cells[row + down, column + across]:
                choices[count] = (row + down) * width + column + across
                count += 1
        if not count:
            depth -= 1
            continue
        trail[depth] = chosen = choices[int(uniforms[used] * count)]
        cells[chosen // width, chosen % width] = cells[(chosen // width + row) // 2, (chosen % width + column) // 2] = 0
        depth, used = depth + 1, used + 1
