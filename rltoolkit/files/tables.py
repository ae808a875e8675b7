"""Tables as spreadsheets and loggers save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rltoolkit.core.arrays import Array, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.files import text

_SEPARATORS = "\t;,|"
# The header is looked for in this many lines, and in no more characters than this.
_TITLE_LINES = 50
_TITLE_CHARACTERS = 200_000
# The decimal mark is told from this many rows.
_SAMPLE_ROWS = 2000
_COLUMNS_LISTED = 40
# Less than the 100 that a log's reader scores for a column that it wants.
_MAX_WORDINESS = 99
# A control character that no table holds.
_LINE_END = "\x1f"
MISSING = frozenset(
    {"", "nan", "-nan", "na", "n/a", "null", "none", "unavailable", "unknown", "err", "error", "-", "--", "---"}
    | {"#n/a", "#div/0!", "#value!", "#num!"}
)
SWITCHES = dict.fromkeys(("on", "true", "yes"), "1") | dict.fromkeys(("off", "false", "no"), "0")
# 1,234 or 1.234: a decimal in some countries, and over a thousand in others.
_THREE_PLACES = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?%?")
_FRACTION = re.compile(r"[+-]?[\d.,]+ ?/ ?[\d.,]*[1-9][\d.,]*")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")

# How much a line's cells look like the header that a reader wants.
Score = Callable[[list[str]], int]


class AmbiguousNumberError(ValueError):
    """A cell that is one number in some countries, and another elsewhere."""


def key(name: str) -> str:
    """A column's name without its case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-]+", "", name.casefold())


@dataclass(frozen=True)
class Header:
    """A table's headings. `line` counts from 1, and the rows start below it."""

    cells: list[str]
    separator: str
    line: int
    score: int


@dataclass(frozen=True)
class Table:
    """Cells as text, by column. `lines[i]` is the line in the file of row i. `units` are by column, if stated."""

    path: str
    separator: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: list[int]
    units: Sequence[str] = ()

    def find(self, *names: str) -> int | None:
        """The column that goes by any of these names."""
        found = [index for index, title in enumerate(self.header) if title.strip() == names[0]]
        found = found or [index for index, title in enumerate(self.header) if key(title) in map(key, names)]
        if len(found) > 1:
            raise InputError(f"{self.path}: columns {found[0] + 1} and {found[1] + 1} both stand for {names[0]!r}.")
        return next(iter(found), None)

    def require(self, *names: str) -> int:
        column = self.find(*names)
        if column is None:
            headings = ", ".join(self.header[:_COLUMNS_LISTED])
            raise InputError(f"{self.path} has no column {names[0]!r}. Its columns are: {headings}.")
        return column

    def named_or_numbered(self, name: str) -> int:
        """The column with this heading, or else with this number from 1."""
        if name.isdecimal() and name not in self.header and 1 <= int(name) <= len(self.header):
            return int(name) - 1
        return self.require(name.strip())

    def label(self, column: int) -> str:
        """A column's heading, with its unit if a row gives one."""
        if self.units and self.units[column]:
            return f"{self.header[column]} ({self.units[column]})"
        return self.header[column]

    def take(self, rows: Ints) -> "Table":
        """A table of only these rows."""
        picked = rows.tolist()
        columns: list[Sequence[str]] = [list(map(cells.__getitem__, picked)) for cells in self.columns]
        return replace(self, columns=columns, lines=list(map(self.lines.__getitem__, picked)))

    def error(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, column {column + 1} ({self.header[column]}): {cause}")

    def words(self, column: int) -> list[str]:
        return [cell.strip() for cell in self.columns[column]]

    def numbers(self, column: int, blank: float | None = None) -> Floats:
        """A column of finite numbers, fractions or percentages. `blank` stands for an empty or NaN cell, if allowed."""
        cells = self.columns[column]
        if self.decimal_mark == "." or (self.decimal_mark is None and self.separator == ","):
            try:
                values = np.array(cells, float)
            except ValueError:
                pass  # The slow way, below, reads other spellings and names the cell at fault.
            else:
                if np.isfinite(values).all():
                    return values
        meanings = {}
        for cell in dict.fromkeys(cells):
            word = cell.strip(" \t€$£")
            if blank is not None and word.casefold() in MISSING:
                meanings[cell] = blank
                continue
            try:
                meanings[cell] = number(SWITCHES.get(word.casefold(), word), self.decimal_mark)
            except ValueError as error:
                raise self.error(cells.index(cell), column, str(error)) from None
        return np.fromiter(map(meanings.__getitem__, cells), float, len(cells))

    @cached_property
    def decimal_mark(self) -> str | None:
        sample = itertools.chain.from_iterable(cells[:_SAMPLE_ROWS] for cells in self.columns)
        return decimal_mark(sample, self.separator)


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that a file's unambiguous numbers use, else the one usual with its separator, else None."""
    decimals = list(filter(None, (_DECIMAL.fullmatch(cell.strip()) for cell in cells)))
    certain = {found[1] for found in decimals if not _THREE_PLACES.fullmatch(found[0])}
    if len(certain) > 1:
        return None
    if certain:
        return certain.pop()
    seen = {found[1] for found in decimals}
    if separator == ";" and seen == {","}:
        return ","
    if separator != ";" and "," not in seen:
        return "."
    return None


def number(cell: str, mark: str | None) -> float:
    """One number, given the file's decimal mark. Raises ValueError with the cause."""
    if cell.endswith("%"):
        return number(cell[:-1].strip(), mark) / 100
    if _FRACTION.fullmatch(cell):
        numerator, denominator = cell.split("/")
        return number(numerator.strip(), mark) / number(denominator.strip(), mark)
    plain = cell
    grouped = _GROUPED.fullmatch(cell)
    if _THREE_PLACES.fullmatch(cell):
        if cell[-4] != mark:
            raise AmbiguousNumberError(
                f"{cell!r} may be a decimal or over a thousand. Write it with no thousands separator, and use one "
                "decimal mark in the file."
            )
    elif grouped:
        plain = cell.replace(grouped[1], "")
    if not cell:
        raise ValueError("the cell is empty, and needs a number.")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"expected a number, not {cell!r}.")
    return value


def read(path: str | Path, score: Score) -> Table:
    """A table whose header is the first line with the highest `score` of its cells. Lines above it are a title."""
    content = read_text(path, score)
    table, ragged = parse(str(path), content, find_header(str(path), content, score))
    if ragged:
        raise ragged_error(table, *next(iter(ragged.items())))
    return table


def read_text(path: str | Path, score: Score) -> str:
    """A file's text. Of a workbook, that of the sheet with the best header."""
    return text.read(path, lambda sheet: find_header(str(path), sheet, score).score)


def find_header(path: str, content: str, score: Score) -> Header:
    """The first line with the highest `score` of its cells, under whichever separator gives that."""
    candidates = []
    for index, line in enumerate(content[:_TITLE_CHARACTERS].split("\n")[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = _cells(path, line, separator)
            if any(cells):
                candidates.append(Header(cells, separator, index + 1, score(cells)))
    if not candidates:
        raise InputError(f"{path} is empty.")
    return max(candidates, key=lambda header: (header.score, len(header.cells) > 1))


def parse(path: str, content: str, header: Header) -> tuple[Table, dict[int, int]]:
    """The table below a header, and the number of cells in each of its rows that has too few or too many.

    Those rows are padded or cut to the header's width. Empty rows are dropped, and so are repeats of the header.
    """
    names = list(header.cells)
    while not names[-1]:
        names.pop()
    width = len(names)
    body = "".join(content.split("\n", header.line)[header.line :]).rstrip("\n")
    columns, last_lines = _columns(path, body, header.separator, len(header.cells))

    regular = columns[-1] == _LINE_END
    for column in columns[width:-1]:
        regular &= column == ""
    counts = np.full(len(regular), width)
    if not regular.all():
        texts = body.split("\n")
        first_lines = np.append(0, last_lines)
        for row in np.flatnonzero(~regular).tolist():
            cells = _cells(path, " ".join(texts[first_lines[row] : last_lines[row]]), header.separator)
            counts[row] = len(cells) if any(cells[width:]) else min(len(cells), width)
        for column in columns[:width]:
            column[column == _LINE_END] = ""

    kept = np.ones(len(counts), np.bool_)
    kept[rows_like(columns, [[""] * width, names])] = False
    kept |= counts > width
    if not kept.any():
        raise InputError(f"{path} has a header, but no rows below it.")
    lines = (last_lines[kept] + header.line).tolist()
    table = Table(path, header.separator, names, [column[kept].tolist() for column in columns[:width]], lines)
    counts = counts[kept]
    return table, {row: int(counts[row]) for row in np.flatnonzero(counts != width).tolist()}


def rows_like(columns: Sequence[Sequence[str] | Array], patterns: list[list[str]]) -> list[int]:
    """The rows that start with the cells of one of the `patterns`, spaces apart."""
    openings = {pattern[0] for pattern in patterns}
    candidates = [row for row, cell in enumerate(columns[0]) if cell.strip() in openings]
    leading = columns[: len(patterns[0])]
    return [row for row in candidates if [column[row].strip() for column in leading] in patterns]


def ragged_error(table: Table, row: int, count: int) -> InputError:
    """The error for a row of `count` cells."""
    width = len(table.header)
    cause = f"the row has {count} cells, and the header {width}."
    if count > width:
        cause += " Every column needs a heading."
    if count > width and table.separator == ",":
        cause += " With commas between cells, decimals need points."
    return InputError(f"{table.path}, line {table.lines[row]}, column {min(count, width) + 1}: {cause}")


def wordiness(cells: list[str]) -> int:
    """How many cells hold words rather than numbers: a hint that a line is the header."""
    return min(sum(bool(re.match(r"[^\W\d]", cell)) for cell in cells), _MAX_WORDINESS)


def _cells(path: str, line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None


def _columns(path: str, body: str, separator: str, width: int) -> tuple[list[Array], Ints]:
    """`width` + 1 columns of text, and the line from 1 on which each row ends.

    pandas pads a short row in silence. So each line is given one more cell, which shows where it ended.
    """
    import pandas as pd

    ending = f"{separator}{_LINE_END}\n"
    # A first row of the full width keeps pandas from taking the width from the file.
    marked = separator * width + "\n" + body.replace("\n", ending) + ending
    try:
        frame = pd.read_csv(
            io.BytesIO(marked.encode()),
            sep=separator,
            usecols=range(width + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path} cannot be read as a table. Is a quotation mark left open? {error}") from None
    spans = np.ones(len(frame), np.int64)
    if len(frame) <= body.count("\n"):  # A quoted cell holds a line end.
        spans += frame.map(lambda cell: cell.count("\n")).sum(axis=1).to_numpy()
        frame = frame.map(lambda cell: cell.replace(ending, "\n"))
    return [column.to_numpy(object, copy=True) for _, column in frame.items()], np.cumsum(spans)
