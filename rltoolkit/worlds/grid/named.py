"""The grid worlds of the textbooks. Each takes the options of `build`, which override its own."""

from functools import partial

from rltoolkit.worlds.grid.building import SHORTEST_PATH, build

_CORNERS = """
G...
....
....
...G
"""
_OPEN_FLOOR = """
.....
.....
.....
.....
.....
"""
_CLIFF = """
............
............
............
SCCCCCCCCCCG
"""
_WINDY = """
..........
..........
..........
S......G..
..........
..........
..........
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
_DYNA_MAZE = """
.......#G
..#....#.
S.#....#.
..#......
.....#...
.........
"""

corners = partial(build, map=_CORNERS, **SHORTEST_PATH)
teleports = partial(
    build,
    map=_OPEN_FLOOR,
    slip=0,
    step_reward=0,
    bump_reward=-1,
    discount=0.9,
    teleports=[((0, 1), (4, 1), 10), ((0, 3), (2, 3), 5)],
)
cliff = partial(build, map=_CLIFF, **SHORTEST_PATH)
windy = partial(build, map=_WINDY, wind=(0, 0, 0, 1, 1, 1, 2, 2, 1, 0), **SHORTEST_PATH)
four_rooms = partial(build, map=_FOUR_ROOMS, step_reward=0)
dyna_maze = partial(build, map=_DYNA_MAZE, slip=0, step_reward=0, discount=0.95)
