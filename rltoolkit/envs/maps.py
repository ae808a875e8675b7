"""Grid maps as text."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from rltoolkit.arrays import Array, Floats
from rltoolkit.errors import InputError
from rltoolkit.files import tables, text
from rltoolkit.finite.grid import Cell, Grid, check_cells

LEGEND = {
    "": Cell.FREE,
    ".": Cell.FREE,
    "F": Cell.FREE,
    "S": Cell.START,
    "#": Cell.WALL,
    "G": Cell.GOAL,
    "H": Cell.HOLE,
    "C": Cell.CLIFF,
}
MOVING_AI = {
    ".": Cell.FREE,
    "G": Cell.FREE,
    "S": Cell.FREE,
    "@": Cell.WALL,
    "O": Cell.WALL,
    "T": Cell.WALL,
    "W": Cell.WALL,
}
_UNKNOWN = 255

Lines = list[tuple[int, str]]


def parse(source: str, where: str = "The map") -> tuple[Array, Floats]:
    """The (H, W) cells and payouts of a map.

    It has one separator: tab, else semicolon, else comma, else inner spaces. With none, each character is a cell.
    """
    lines = _lines(re.sub(r"\Asep=.\n", "\n", text.tidy(source)), where)
    # Tabs that only indent or trail a map separated some other way are stray white space.
    inner = "\n".join(line.strip() for _, line in lines)
    separator = next((mark for mark in "\t;, " if mark in inner), None)
    if separator is None and any("\t" in line for _, line in lines) and max(len(line.strip()) for _, line in lines) < 2:
        separator = "\t"
    if separator is None and len({len(line) for _, line in lines} - {1}) and any(len(line) == 1 for _, line in lines):
        separator = " " if all(len(line) == 1 or line[0] in "+-" for _, line in lines) else None  # One column.
    if separator != "\t":
        lines = [(number, line.strip()) for number, line in lines if line.strip()]
    if separator is None:
        return _characters(lines, where)
    first = lines[0][1]
    check_cells(len(lines) * (len(first.split()) if separator == " " else first.count(separator) + 1), where)
    if separator == " ":
        rows = [line.split() for _, line in lines]
    else:
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if '"' in line
            else line.split(separator)
            for _, line in lines
        ]
    return _tokens(rows, lines, separator, where)


def parse_moving_ai(source: str, where: str) -> tuple[Array, Floats]:
    """A map from the Moving AI benchmarks: a header, then `.` for free cells and `@` or `T` for blocked ones."""
    lines = [(number, line.strip()) for number, line in _lines(source, where) if line.strip()]
    header = re.fullmatch(
        r"type\s+\w+\nheight\s+(\d+)\nwidth\s+(\d+)\nmap", "\n".join(line for _, line in lines[:4]), re.IGNORECASE
    )
    if header is None:
        raise InputError(
            f"{where}, line {lines[0][0]}: a Moving AI map starts with four lines: type, height, width and map."
        )
    height, width = int(header[1]), int(header[2])
    check_cells(height * width, where)
    if len(lines) - 4 != height or not height:
        raise InputError(f"{where}, line {lines[1][0]}: the height is {height}, but {len(lines) - 4} rows follow.")
    return _characters(lines[4:], where, MOVING_AI, width)


def is_moving_ai(source: str) -> bool:
    return source.lstrip()[:4].lower() == "type"


def symbols(grid: Grid) -> list[list[str]]:
    """Each cell as it is written in a map."""
    names = np.array([".", "S", "", "#", "G", "H", "C"], object)[grid.cells]
    exits = grid.cells == Cell.EXIT
    names[exits] = [f"{payout:+}".removesuffix(".0") for payout in grid.payouts[exits].tolist()]
    return list(names.tolist())


def to_text(grid: Grid, robot: int | None = None) -> str:
    """A map that `parse` reads back. With `robot`, an R marks that cell."""
    rows = symbols(grid)
    if robot is not None:
        rows[robot // grid.width][robot % grid.width] = "R"
    width = max(max(map(len, row)) for row in rows)
    return "".join(" ".join(cell.rjust(width) for cell in row) + "\n" for row in rows)


def _lines(source: str, where: str) -> Lines:
    lines = [(number, line.strip(" ")) for number, line in enumerate(source.split("\n"), 1) if line.strip(" ")]
    if not any(line.strip() for _, line in lines):
        raise InputError(f"{where} is empty.")
    return lines


def _check_widths(rows: Sequence[Sequence[str]], lines: Lines, width: int, where: str) -> None:
    for row, (number, _) in zip(rows, lines, strict=True):
        if len(row) != width:
            raise InputError(
                f"{where}, line {number}, column {min(len(row), width) + 1}: the row has {len(row)} cells, not {width}."
            )


def _characters(
    lines: Lines, where: str, legend: dict[str, Cell] = LEGEND, width: int | None = None
) -> tuple[Array, Floats]:
    rows = [line for _, line in lines]
    check_cells(len(rows) * len(rows[0]), where)
    kinds = np.full(128, _UNKNOWN, np.uint8)
    for symbol in filter(None, legend):
        kinds[[ord(symbol), ord(symbol.lower())]] = legend[symbol]
    if legend is LEGEND:
        kinds[ord("0") : ord("9") + 1] = Cell.EXIT
        for number, line in lines:
            if found := re.search(r"\d\d|[-+]\d", line):
                raise InputError(
                    f"{where}, line {number}, column {found.start() + 1}: {found[0]!r} may be one cell or two. "
                    "Put spaces between the cells."
                )
    _check_widths(rows, lines, width or len(rows[0]), where)
    codes = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(len(rows), -1)
    cells = kinds[codes]
    _check_known(cells, rows, lines, where, legend)
    return cells, np.where(cells == Cell.EXIT, codes - 48.0, 0.0)


def _tokens(rows: list[list[str]], lines: Lines, separator: str, where: str) -> tuple[Array, Floats]:
    _check_widths(rows, lines, len(rows[0]), where)
    distinct = {token: number for number, token in enumerate(set().union(*rows))}
    mark = tables.decimal_mark(list(distinct), separator)
    kinds, payouts, causes = np.full(len(distinct), _UNKNOWN, np.uint8), np.zeros(len(distinct)), {}
    for token, number in distinct.items():
        if (symbol := token.strip().upper()) in LEGEND:
            kinds[number] = LEGEND[symbol]
            continue
        try:
            payouts[number], kinds[number] = tables.number(token.strip(), mark), Cell.EXIT
        except ValueError as error:
            causes[token] = str(error)
    codes = np.array([np.fromiter(map(distinct.__getitem__, row), np.int32, len(row)) for row in rows])
    _check_known(kinds[codes], rows, lines, where, LEGEND, causes)
    return kinds[codes], payouts[codes]


def _check_known(
    cells: Array,
    rows: Sequence[Sequence[str]],
    lines: Lines,
    where: str,
    legend: dict[str, Cell],
    causes: dict[str, str] | None = None,
) -> None:
    if (cells == _UNKNOWN).any():
        row, column = divmod(int((cells == _UNKNOWN).argmax()), cells.shape[1])
        token = rows[row][column]
        choices = " ".join(filter(None, legend)) + " or a number" * (legend is LEGEND)
        cause = f"unknown symbol {token.strip()!r}. Use {choices}."
        if causes and "thousand" in causes[token]:
            cause = causes[token]
        raise InputError(f"{where}, line {lines[row][0]}, column {column + 1}: {cause}")
