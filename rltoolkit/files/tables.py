"""Tables as spreadsheets and loggers save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rltoolkit.core.arrays import Floats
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
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "unavailable", "unknown")
_SWITCHES = dict.fromkeys(("on", "true", "yes"), "1") | dict.fromkeys(("off", "false", "no"), "0")
# 1,234 or 1.234: a decimal in some countries, and over a thousand in others.
_THREE_PLACES = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?%?")
_FRACTION = re.compile(r"[+-]?[\d.,]+ ?/ ?[\d.,]*[1-9][\d.,]*")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


class AmbiguousNumberError(ValueError):
    """A cell that is one number in some countries, and another elsewhere."""


def key(name: str) -> str:
    """A column's name without its case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    """Cells as text, by column. `lines[i]` is the line in the file of row i."""

    path: str
    separator: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: list[int]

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
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            word = cell.strip(" \t€$£")
            if blank is not None and word.casefold() in _MISSING:
                values[row] = blank
                continue
            try:
                values[row] = number(_SWITCHES.get(word.casefold(), word), self.decimal_mark)
            except ValueError as error:
                raise self.error(row, column, str(error)) from None
        return values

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


def read(path: str | Path, score: Callable[[list[str]], int]) -> Table:
    """A table whose header is the first line with the highest `score` of its cells. Lines above it are a title."""
    content = text.read(path)
    try:
        skipped, separator = _find_header(str(path), content, score)
        return _parse(str(path), content.split("\n", skipped)[-1], separator, skipped)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None


def wordiness(cells: list[str]) -> int:
    """How many cells hold words rather than numbers: a hint that a line is the header."""
    return min(sum(bool(re.match(r"[^\W\d]", cell)) for cell in cells), _MAX_WORDINESS)


def _find_header(path: str, content: str, score: Callable[[list[str]], int]) -> tuple[int, str]:
    """The number of lines above the header, and its separator."""
    ranks = {}
    for index, line in enumerate(content[:_TITLE_CHARACTERS].split("\n")[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
            if any(cells):
                ranks[index, separator] = (score(cells), len(cells) > 1)
    if not ranks:
        raise InputError(f"{path} is empty.")
    return max(ranks, key=ranks.__getitem__)


def _parse(path: str, content: str, separator: str, skipped: int) -> Table:
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    header = [cell.strip() for cell in next(reader)]
    while not header[-1]:
        header.pop()
    width = len(header)
    # One list of all the cells. A list for each row would keep the garbage collector busy for as long as the reading.
    body: list[str] = []
    lines = []
    for cells in reader:
        if not "".join(cells).strip():
            continue
        line = reader.line_num + skipped
        if len(cells) != width:
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise _ragged(path, line, len(cells), width, separator)
            cells = cells[:width]
        if cells != header:  # Joined logs repeat their header.
            body += cells
            lines.append(line)
    if not lines:
        raise InputError(f"{path} has a header, but no rows below it.")
    return Table(path, separator, header, [body[column::width] for column in range(width)], lines)


def _ragged(path: str, line: int, count: int, width: int, separator: str) -> InputError:
    cause = f"the row has {count} cells, and the header {width}."
    if count > width:
        cause += " Every column needs a heading."
    if count > width and separator == ",":
        cause += " With commas between cells, decimals need points."
    return InputError(f"{path}, line {line}, column {min(count, width) + 1}: {cause}")
