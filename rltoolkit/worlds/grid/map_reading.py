"""What in a map's text is not the map, and which of its numbers are not exits.

Programs that save a grid add headings and separators, and mazes are often typed in 0s and 1s. Read as they stand, these
would be exits and free cells. Each is put right where it can mean nothing else, and otherwise the user is asked.
A number with a sign is always an exit, so a map that `maps.to_text` wrote raises no doubt.
"""

import itertools
import re
import string
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from rltoolkit.core.arrays import Array, Bools, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.worlds.grid.rules import Cell

_FLOOR = (".", "F")
_SIGN_HINT = "pass --set exits=true, or give them a sign, as in +1"
_TRIM_HINT = "If they are stray, pass --set trim=true. For free cells, put a . in each, or pass --set trim=false."
MAZE_HINT = "If 1 is a wall and 0 is floor, pass --set wall=1 (or wall=0, for the reverse)."
# With no goal and no floor, fewer 0s and 1s than this are the ends of a corridor, as in `0 S 1`.
_FEWEST_IN_A_MAZE = 3
# With floor but no goal, 0s and 1s are doubted when they are more than one a corner, and this share of the cells.
_CORNERS = 4
_WALL_SHARE = 1 / 3
# A number as programs write it in a heading, which is never with a plus.
_PLAIN_NUMBER = re.compile(r"-?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# Any two different exits are in order, so it takes this many numbers for their order to raise a doubt.
_FEWEST_IN_ORDER = 3


@dataclass(frozen=True)
class Reading:
    """Options that settle how a map is read. None leaves it to the map to show.

    Attributes:
        header: The first row holds headings.
        index: The first column holds the numbers of the rows.
        wall: The number that stands for a wall. If it is 0 or 1, the other is floor.
        floor: The number that stands for a free cell.
        exits: Every number is an exit, however much it looks like a heading or a wall.
        trim: Empty cells at the edges come from stray separators, and are not free cells.
    """

    header: bool | None = None
    index: bool | None = None
    wall: float | None = None
    floor: float | None = None
    exits: bool = False
    trim: bool | None = None

    def __post_init__(self) -> None:
        for name in ("header", "index", "exits", "trim"):
            if not isinstance(getattr(self, name), bool | None):
                raise InputError(f"{name} must be true or false, not {getattr(self, name)!r}.")
        for name in ("wall", "floor"):
            number = getattr(self, name)
            if isinstance(number, bool) or not isinstance(number, int | float | None):
                raise InputError(f"{name} must be the number that stands for it in the map, not {number!r}.")
        if self.wall is not None and self.wall == self.floor:
            raise InputError("wall and floor must be different numbers.")

    @property
    def numbers(self) -> dict[float, Cell]:
        """The numbers that are not exits."""
        meanings: dict[float, Cell] = {}
        if self.wall is not None:
            meanings[self.wall] = Cell.WALL
        if self.floor is not None:
            meanings[self.floor] = Cell.FREE
        elif self.wall in (0, 1):
            meanings[1 - self.wall] = Cell.FREE
        return meanings


OPTIONS = [field.name for field in fields(Reading)]


@dataclass(frozen=True)
class Sheet:
    """A map's text cut into cells: `tokens[codes[row, column]]` is the text of one.

    `lines[row]` and `first_column` count from 1 in the file that `where` names.
    """

    where: str
    tokens: Sequence[str]
    codes: Array
    lines: Sequence[int]
    first_column: int = 1

    def texts(self, codes: Array) -> list[str]:
        return [self.tokens[code] for code in codes.tolist()]

    def holds(self, symbols: Collection[str]) -> Bools:
        """(H, W) the cells that hold one of these symbols, in either case."""
        return np.asarray(np.array([token.upper() in symbols for token in self.tokens])[self.codes])

    def cropped(self, top: int = 0, bottom: int | None = None, left: int = 0, right: int | None = None) -> "Sheet":
        codes = self.codes[top:bottom, left:right]
        if not codes.size:
            raise InputError(f"{self.where} has no cells, apart from its headings and separators.")
        return replace(self, codes=codes, lines=self.lines[top:bottom], first_column=self.first_column + left)

    def error(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"{self.where}, line {self.lines[row]}, column {self.first_column + column}: {cause}")


def trimmed(sheet: Sheet, trim: bool | None) -> Sheet:
    """Without the empty cells that stray separators add at the edges."""
    if trim is False or "" not in sheet.tokens:
        return sheet
    blank = sheet.holds([""])
    if blank.all():
        return sheet
    height, width = blank.shape
    rows = np.flatnonzero(~blank.all(axis=1))
    top, bottom = _span(rows)
    left, right = _span(np.flatnonzero(~blank.all(axis=0)))

    # The first cell does not count, since it is empty where there are headings.
    has_blank_floor = blank[rows, left:right].ravel()[1:].any() or not sheet.holds(_FLOOR).any()
    if has_blank_floor:
        if right == width:
            return sheet
        if trim is None:
            raise sheet.error(0, width - 1, f"every line ends in a separator. {_TRIM_HINT}")
        return sheet.cropped(right=width - 1)
    if trim is None and left > 0:
        raise sheet.error(0, 0, f"every line starts with a separator. {_TRIM_HINT}")
    if trim is None and (top > 0 or bottom < height):
        raise sheet.error(0 if top else bottom, 0, f"the line holds only separators. {_TRIM_HINT}")
    return sheet.cropped(top, bottom, left, right)


def without_margins(sheet: Sheet, trim: bool | None) -> Sheet:
    """Without the empty rows and columns before a workbook's map, and any empty rows in one that has no empty cell."""
    if trim is False:
        return sheet
    blank = sheet.holds([""])
    rows = np.flatnonzero(~blank.all(axis=1))
    top, _ = _span(rows)
    left, _ = _span(np.flatnonzero(~blank.all(axis=0)))
    # The first cell does not count, since it is empty where there are headings.
    has_blank_floor = blank[rows, left:].ravel()[1:].any() or not sheet.holds(_FLOOR).any()
    if not has_blank_floor:
        lines = [sheet.lines[row] for row in rows.tolist()]
        return replace(sheet, codes=sheet.codes[rows], lines=lines).cropped(left=left)
    inner = sheet.cropped(top=top, left=left)
    walls = inner.holds(["#"])
    is_walled = walls[0].all() and walls[:, 0].all()
    if trim is None and top + left > 0 and blank[top:, left:].ravel()[1:].any() and not is_walled:
        raise sheet.error(0, 0, f"the empty rows or columns before the map may be free cells. {_TRIM_HINT}")
    return inner


def without_headings(sheet: Sheet, reading: Reading, symbols: Collection[str]) -> Sheet:
    """Without a header and an index, such as pandas' 0, 1, 2 or a spreadsheet's A, B, C. `symbols` are the map's."""
    header = reading.header
    index = reading.index
    top = sheet.texts(sheet.codes[0])
    side = sheet.texts(sheet.codes[:, 0])
    # With a number or a symbol in the corner, the labels may be cells after all.
    plain_corner = not top[0] or not (top[0].upper() in symbols or re.fullmatch(r"[+-]?[\d.,]+", top[0]))
    # An index may be in any order, where rows were shuffled.
    numbered = len(side) > 1 and all(cell.isdigit() for cell in side[1:])
    framed = are_headings(top[1:]) and (numbered or are_headings(side[1:])) and sheet.codes.shape != (2, 2)
    # Where free cells are empty, an empty corner says less: it may be one of them, between exits.
    if framed and not top[0] and not are_labels(top[1:]):
        framed = not sheet.holds([""])[1:, 1:].any()
    if framed and plain_corner and not reading.exits:
        return sheet.cropped(top=int(header is not False), left=int(index is not False))

    if plain_corner and None in (header, index) and not reading.exits:
        _check_not_a_frame(sheet, [*top[1:], *side[1:]], reading)
    if header is None:
        corner = int(bool(index or (framed and not _may_be_headings(top))))
        header = _is_headings(sheet, top[corner:], reading, "header", "the first row")
    if index is None:
        index = _is_headings(sheet, side[int(header) :], reading, "index", "the first column")
    return sheet.cropped(top=int(header), left=int(index))


def are_headings(cells: Sequence[str]) -> bool:
    """Whether cells beside an empty corner are headings: labels, or numbers in order such as 0, 0.5, 2."""
    return are_labels(cells) or _in_order(_plain_numbers(cells))


def are_labels(cells: Sequence[str]) -> bool:
    """Whether cells run 0, 1, 2, or 3, 2, 1, or A, B, C, or V1, V2, V3."""
    if not cells:
        return False
    if all(cell.upper() == letters for cell, letters in zip(cells, _column_letters(), strict=False)):
        return True
    cells = [cell.removesuffix(".0") for cell in cells]
    stem = cells[0].rstrip("0123456789")
    if stem and not stem[0].isalpha():
        return False
    if not all(re.fullmatch(rf"{re.escape(stem)}[0-9]{{1,9}}", cell) for cell in cells):
        return False
    numbers = [int(cell.removeprefix(stem)) for cell in cells]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    if len(numbers) <= 2 and min(numbers) > 1:  # Two exits may well pay 4 and 5.
        return False
    return steps in (set(), {1}, {-1})


def check_not_a_maze(sheet: Sheet, cells: Array, payouts: Array, gets_goal: bool) -> None:
    """Refuse 0s and 1s that look like floor and walls, and not like exits. `gets_goal`: an option adds a goal."""
    exits = cells == Cell.EXIT
    if not exits.any():
        return
    unsigned = np.array([token[:1].isdigit() for token in sheet.tokens])[sheet.codes]
    bits = exits & unsigned & ((payouts == 0) | (payouts == 1))
    count = int(np.count_nonzero(bits))
    has_goal = gets_goal or (cells == Cell.GOAL).any()
    if not (cells == Cell.FREE).any():
        doubtful = count >= (1 if has_goal else _FEWEST_IN_A_MAZE)
    elif (cells == Cell.WALL).any() or count < np.count_nonzero(exits):
        doubtful = False  # It has its own signs for floor and walls, or other numbers that can only be exits.
    elif has_goal:
        doubtful = count > 1
    else:
        doubtful = count > max(_CORNERS, _WALL_SHARE * cells.size)
    if doubtful:
        row, column = np.argwhere(bits)[0]
        raise sheet.error(
            row,
            column,
            f"this looks like a maze of 0s and 1s, but a number in a map is an exit that pays it. {MAZE_HINT} "
            f"If only 0 is floor, pass --set floor=0. If they are exits, {_SIGN_HINT}.",
        )


def _is_headings(sheet: Sheet, cells: Sequence[str], reading: Reading, option: str, place: str) -> bool:
    """Whether a first row or column is labels. Words can be nothing else, but numbers may be exits."""
    if len(cells) < 2 or not (are_labels(cells) or _may_be_headings(cells)):
        return False
    if cells[0][0].isalpha():
        return True
    if reading.exits or set(_plain_numbers(cells)) <= set(reading.numbers):
        return False
    cause = (
        f"{place} counts {cells[0]}, {cells[1]} like headings, but a number in a map is an exit that pays it. "
        f"If they are headings, pass --set {option}=true. If they are exits, {_SIGN_HINT}."
    )
    if set(cells) == {"0", "1"}:
        cause += f" {MAZE_HINT}"
    raise sheet.error(0, 0, cause)


def _check_not_a_frame(sheet: Sheet, edges: Sequence[str], reading: Reading) -> None:
    """Refuse a first row and column that are all numbers, in any order, around a corner such as pandas writes."""
    if min(sheet.codes.shape) < 2 or set(_plain_numbers(edges)) <= set(reading.numbers):
        return
    raise sheet.error(
        0,
        0,
        "the first row and column are numbers, like headings, but a number in a map is an exit that pays it. "
        f"If they are headings, pass --set header=true --set index=true. If they are exits, {_SIGN_HINT}.",
    )


def _may_be_headings(cells: Sequence[str]) -> bool:
    """Whether a row or column is numbers that may be coordinates, or an index with gaps or out of order."""
    numbers = _plain_numbers(cells)
    if not numbers:
        return False
    if sorted(numbers) == list(range(len(numbers))):
        return True
    if len(numbers) < _FEWEST_IN_ORDER:
        return _in_order(numbers) and min(numbers) == 0
    # Coordinates that begin below 0 pass through it. Exits such as -10, 1, 10 seldom do.
    return _in_order(numbers) and (min(numbers) > 0 or 0 in numbers)


def _plain_numbers(cells: Sequence[str]) -> list[float]:
    """The cells as numbers, or none unless all could be headings. If all have a sign, they are exits."""
    if not all(map(_PLAIN_NUMBER.fullmatch, cells)) or all(cell.startswith("-") for cell in cells):
        return []
    return [float(cell.replace(",", ".")) for cell in cells]


def _in_order(numbers: Sequence[float]) -> bool:
    """Whether there are some numbers, and they only rise or only fall."""
    steps = np.diff(numbers)
    return bool(numbers) and bool((steps > 0).all() or (steps < 0).all())


def _span(indices: Ints) -> tuple[int, int]:
    """The start and stop of the slice that covers some sorted indices."""
    return int(indices[0]), int(indices[-1]) + 1


def _column_letters() -> Iterator[str]:
    """A, B, ..., Z, AA, AB, and so on."""
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))
