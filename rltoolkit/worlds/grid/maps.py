"""Grid maps as text."""

import csv
import re
from collections.abc import Sequence

import numpy as np

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.core.errors import InputError
from rltoolkit.files import tables, text
from rltoolkit.worlds.grid import map_reading
from rltoolkit.worlds.grid.map_reading import Reading, Sheet
from rltoolkit.worlds.grid.rules import Cell, Grid, check_cells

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
_SEPARATORS = "\t;, "
# Longer than any symbol, or a column's letters.
_WORD = re.compile(r"[^\W\d]{3}")
_MOVING_AI_HEADER = re.compile(r"type\s+\w+\nheight\s+(\d+)\nwidth\s+(\d+)\nmap", re.IGNORECASE)

# Each line that is not empty, after its number in the file.
Lines = list[tuple[int, str]]


def parse(
    source: str, where: str = "The map", reading: Reading | None = None, gets_goal: bool = False
) -> tuple[Array, Floats]:
    """The (H, W) cells and payouts of a map.

    It has one separator: tab, else semicolon, else comma, else inner spaces. With none, each character is a cell.
    `gets_goal` says that a goal will be put on it.
    """
    reading = reading or Reading()
    lines = _lines(re.sub(r"\Asep=.\n", "\n", text.tidy(source)), where)
    separator = _separator(lines)
    if separator != "\t":
        lines = _stripped(lines)
    if separator is None:
        _check_digits_apart(lines, reading, where)
        sheet = _characters(lines, len(lines[0][1]), where)
    else:
        sheet = _separated(lines, separator, where)
    return _interpreted(map_reading.trimmed(sheet, reading.trim), separator or " ", reading, gets_goal)


def parse_worksheet(source: str, where: str, reading: Reading, gets_goal: bool) -> tuple[Array, Floats]:
    """As `parse`, for the text of a workbook's sheet. The map may lie anywhere on it, and below a title."""
    if "\t" not in source:
        return parse(source, where, reading, gets_goal)
    lines = _lines(source, where)
    titles = [index for index, (_, line) in enumerate(lines[:-1]) if _is_title(line)]
    if titles and all(_is_title(line) or not line.strip() for _, line in lines[: titles[-1]]):
        lines = lines[titles[-1] + 1 :]
    sheet = map_reading.without_margins(_separated(lines, "\t", where), reading.trim)
    return _interpreted(sheet, "\t", reading, gets_goal)


def parse_moving_ai(source: str, where: str) -> tuple[Array, Floats]:
    """A map from the Moving AI benchmarks: a header, then `.` for free cells and `@` or `T` for blocked ones."""
    lines = _stripped(_lines(source, where))
    heading = lines[:4]
    rows = lines[4:]
    header = _MOVING_AI_HEADER.fullmatch("\n".join(line for _, line in heading))
    if header is None:
        raise InputError(
            f"{where}, line {lines[0][0]}: a Moving AI map starts with four lines: type, height, width and map."
        )
    height = int(header[1])
    width = int(header[2])
    check_cells(height * width, where)
    if len(rows) != height or not height:
        raise InputError(f"{where}, line {lines[1][0]}: the height is {height}, but {len(rows)} rows follow.")
    sheet = _characters(rows, width, where)
    kinds = np.array([MOVING_AI.get(token.upper(), _UNKNOWN) for token in sheet.tokens], np.uint8)
    cells = kinds[sheet.codes]
    if (cells == _UNKNOWN).any():
        row, column, token = _first_unknown(sheet, cells)
        raise sheet.error(row, column, f"unknown symbol {token!r}. Use {' '.join(MOVING_AI)}.")
    return cells, np.zeros(cells.shape)


def is_moving_ai(source: str) -> bool:
    return source.lstrip()[:4].lower() == "type"


def symbols(grid: Grid) -> list[list[str]]:
    """Each cell as it is written in a map."""
    names = np.array([".", "S", "", "#", "G", "H", "C"], object)[grid.cells]
    exits = grid.cells == Cell.EXIT
    names[exits] = [f"{payout:+}".removesuffix(".0") for payout in grid.payouts[exits].tolist()]
    return list(names.tolist())


def to_text(grid: Grid, robot: int | None = None) -> str:
    """A map that `parse` reads back, whose exits all have a sign. With `robot`, an R marks that cell."""
    rows = symbols(grid)
    if robot is not None:
        rows[robot // grid.width][robot % grid.width] = "R"
    width = max(max(map(len, row)) for row in rows)
    return "".join(" ".join(cell.rjust(width) for cell in row) + "\n" for row in rows)


def _interpreted(sheet: Sheet, separator: str, reading: Reading, gets_goal: bool) -> tuple[Array, Floats]:
    sheet = map_reading.without_headings(sheet, reading, LEGEND)
    cells, payouts = _cells(sheet, tables.decimal_mark(sheet.tokens, separator), reading)
    if not reading.exits and not reading.numbers:
        map_reading.check_not_a_maze(sheet, cells, payouts, gets_goal)
    return cells, payouts


def _is_title(line: str) -> bool:
    """Whether a sheet's row holds one piece of text and nothing else. A merged cell repeats its text."""
    cells = set(line.split("\t")) - {""}
    return len(cells) == 1 and bool(_WORD.search(cells.pop()))


def _lines(source: str, where: str) -> Lines:
    lines = [(number, line.strip(" ")) for number, line in enumerate(source.split("\n"), 1) if line.strip(" ")]
    if not any(line.strip() for _, line in lines):
        raise InputError(f"{where} is empty.")
    return lines


def _stripped(lines: Lines) -> Lines:
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _separator(lines: Lines) -> str | None:
    rows = [line for _, line in lines]
    # Tabs that only indent or trail a map separated some other way are stray white space.
    inner = "\n".join(row.strip() for row in rows)
    for separator in _SEPARATORS:
        if separator in inner:
            return separator
    if any("\t" in row for row in rows) and all(len(row.strip()) <= 1 for row in rows):
        return "\t"
    # A map of one column, whose longer lines are exits.
    longer = [row for row in rows if len(row) > 1]
    if 0 < len(longer) < len(rows) and all(row[0] in "+-" for row in longer):
        return " "
    return None


def _check_digits_apart(lines: Lines, reading: Reading, where: str) -> None:
    """With no separator, 10 may be one exit or two. Digits that stand for floor and walls can only be one cell each."""
    settled = {f"{number:g}" for number in reading.numbers}
    digit = "[{}]".format("".join(sorted(set("0123456789") - settled)))
    doubtful = re.compile(rf"{digit}{digit}|[-+]\d")
    for number, line in lines:
        found = doubtful.search(line)
        if found is None:
            continue
        cause = f"{found[0]!r} may be one cell or two. If the numbers are exits, put spaces between the cells."
        if set(found[0]) <= set("01"):
            cause += f" {map_reading.MAZE_HINT}"
        raise InputError(f"{where}, line {number}, column {found.start() + 1}: {cause}")


def _check_widths(rows: Sequence[Sequence[str]], lines: Lines, width: int, where: str) -> None:
    for row, (number, _) in zip(rows, lines, strict=True):
        if len(row) == width:
            continue
        cause = f"the row has {len(row)} cells, not {width}."
        longer = max(row, rows[0], key=len)
        if not longer[-1].strip():
            cause += " A separator at the end of a line counts as a cell."
        raise InputError(f"{where}, line {number}, column {min(len(row), width) + 1}: {cause}")


def _characters(lines: Lines, width: int, where: str) -> Sheet:
    """A map in which each character is a cell."""
    rows = [line for _, line in lines]
    check_cells(len(rows) * width, where)
    _check_widths(rows, lines, width, where)
    joined = "".join(rows)
    tokens = sorted(set(joined))
    code_of = np.zeros(ord(tokens[-1]) + 1, np.min_scalar_type(len(tokens)))
    code_of[[ord(token) for token in tokens]] = np.arange(len(tokens))
    codes = code_of[np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")]
    return Sheet(where, tokens, codes.reshape(len(rows), width), [number for number, _ in lines])


def _separated(lines: Lines, separator: str, where: str) -> Sheet:
    """A map with a separator between its cells."""
    check_cells(len(lines) * len(_split(lines[0][1], separator)), where)
    rows = [_split(line, separator) for _, line in lines]
    # A printed data frame has nothing at all in the corner above its index.
    lacks_corner = len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1
    if lacks_corner and map_reading.are_headings(rows[0]) and map_reading.are_headings([row[0] for row in rows[1:]]):
        rows[0].insert(0, "")
    _check_widths(rows, lines, len(rows[0]), where)
    code_of = {cell: code for code, cell in enumerate(set().union(*rows))}
    codes = np.array([np.fromiter(map(code_of.__getitem__, row), np.int32, len(row)) for row in rows])
    return Sheet(where, [cell.strip() for cell in code_of], codes, [number for number, _ in lines])


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _cells(sheet: Sheet, decimal_mark: str | None, reading: Reading) -> tuple[Array, Floats]:
    """What each cell is, and what it pays if it is an exit."""
    kinds = np.full(len(sheet.tokens), _UNKNOWN, np.uint8)
    payouts = np.zeros(len(sheet.tokens))
    ambiguous = {}
    for code, token in enumerate(sheet.tokens):
        if token.upper() in LEGEND:
            kinds[code] = LEGEND[token.upper()]
            continue
        try:
            number = tables.number(token, decimal_mark)
        except tables.AmbiguousNumberError as error:
            ambiguous[token] = str(error)
        except ValueError:
            pass  # It stays unknown, which matters only if it is not a heading.
        else:
            if number in reading.numbers and not token.startswith("+"):
                kinds[code] = reading.numbers[number]
            else:
                kinds[code] = Cell.EXIT
                payouts[code] = number
    cells = kinds[sheet.codes]
    if (cells == _UNKNOWN).any():
        row, column, token = _first_unknown(sheet, cells)
        cause = f"unknown symbol {token!r}. Use {' '.join(filter(None, LEGEND))} or a number."
        if not reading.header and np.mean(cells[0] == _UNKNOWN) > 1 / 2:
            cause += " If the first row is headings, pass --set header=true."
        raise sheet.error(row, column, ambiguous.get(token, cause))
    return cells, payouts[sheet.codes]


def _first_unknown(sheet: Sheet, cells: Array) -> tuple[int, int, str]:
    """The row, column and text of the first cell that could not be read."""
    row, column = divmod(int((cells == _UNKNOWN).argmax()), cells.shape[1])
    return row, column, sheet.tokens[sheet.codes[row, column]]
