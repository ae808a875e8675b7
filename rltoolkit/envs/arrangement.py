"""Where a finite world's numbered states lie, for its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from rltoolkit.core.arrays import Bools

# (row, column)
Place: TypeAlias = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Arrangement:
    """With `arrows`, the first two coordinates of a state are the row and the column of a map.

    Attributes:
        shape: A state's number is its coordinates within this, in C order.
        idle: (S,) mask of the states in which no action is ever taken.
        arrows: A character for each action. Those that move are among "←↓→↑".
        signs: Gives what is written on the map's cells, for a state's other coordinates.
        meanings: What those signs stand for.
        walls: Pairs of neighbouring cells that have a wall between them.
    """

    shape: tuple[int, ...]
    idle: Bools | None = None
    arrows: str = ""
    signs: Callable[..., Mapping[Place, str]] | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    walls: Sequence[tuple[Place, Place]] = ()
