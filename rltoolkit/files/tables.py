"""Tables as spreadsheets and loggers save them."""

import csv
import io
import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from rltoolkit.arrays import Floats
from rltoolkit.errors import InputError
from rltoolkit.files import text

_SEPARATORS = "\t;,|"
_TITLE_LINES = 50
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "unavailable", "unknown")
_SWITCHES = dict.fromkeys(("on", "true", "yes"), "1") | dict.fromkeys(("off", "false", "no"), "0")
# 1,234 or 1.234: a decimal in some countries, and over a thousand in others.
_THREE_PLACES = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?%?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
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
        return found[0] if found else None

    def require(self, *names: str) -> int:
        if (column := self.find(*names)) is None:
            raise InputError(f"{self.path} has no column {names[0]!r}. Its columns are: {', '.join(self.header[:40])}.")
        return column

    def error(self, row: int, column: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}, column {column + 1} ({self.header[column]}): {cause}")

    def words(self, column: int) -> list[str]:
        return [cell.strip() for cell in self.columns[column]]

    def numbers(self, column: int, blank: float | None = None) -> Floats:
        """A column of finite numbers, fractions or percentages. `blank` stands for an empty or NaN cell, if allowed."""
        cells = self.columns[column]
        if self.separator == "," or self.decimal_mark == ".":
            try:
                if np.isfinite(values := np.array(cells, float)).all():
                    return values
            except ValueError:
                pass  # The slow way, below, reads other spellings and names the cell at fault.
        result = np.empty(len(cells))
        for row, cell in enumerate(cell.strip(" \t€$£") for cell in cells):
            try:
                cell = _SWITCHES.get(cell.casefold(), cell)
                result[row] = (
                    blank if blank is not None and cell.casefold() in _MISSING else number(cell, self.decimal_mark)
                )
            except ValueError as error:
                raise self.error(row, column, str(error)) from None
        return result

    @cached_property
    def decimal_mark(self) -> str | None:
        return decimal_mark(itertools.chain(*(cells[:2000] for cells in self.columns)), self.separator)


def decimal_mark(cells: "itertools.chain[str] | Sequence[str]", separator: str) -> str | None:
    """The mark that a file's unambiguous numbers use, else the one usual with its separator, else None."""
    numbers = [found for cell in cells if (found := _DECIMAL.fullmatch(cell.strip()))]
    marks = {found[1] for found in numbers if not _THREE_PLACES.fullmatch(found[0])}
    if len(marks) == 1:
        return marks.pop()
    seen = {found[1] for found in numbers}
    if not marks and (seen <= {"."} and separator != ";"):
        return "."
    return "," if not marks and seen == {","} and separator == ";" else None


def number(cell: str, mark: str | None) -> float:
    """One number, given the file's decimal mark. Raises ValueError with the cause."""
    if cell.endswith("%"):
        return number(cell[:-1].strip(), mark) / 100
    if re.fullmatch(r"[+-]?[\d.,]+ ?/ ?[\d.,]*[1-9][\d.,]*", cell):
        above, below = (number(part.strip(), mark) for part in cell.split("/"))
        return above / below
    plain = cell
    if _THREE_PLACES.fullmatch(cell) and cell[-4] != mark:
        raise ValueError(
            f"{cell!r} may be a decimal or over a thousand. Write it with no thousands separator, and use one "
            "decimal mark in the file."
        )
    if (grouped := _GROUPED.fullmatch(cell)) and not _THREE_PLACES.fullmatch(cell):
        plain = cell.replace(grouped[1], "")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"expected a number, not {cell!r}." if cell else "the cell is empty, and needs a number.")
    return value


def read(path: str | Path, score: Callable[[list[str]], int]) -> Table:
    """A table whose header is the first line with the highest `score` of its cells. Lines above it are a title."""
    content = text.read(path)
    opening = content[:200_000].split("\n")[:_TITLE_LINES]
    try:
        options = [
            (score(cells), len(cells) > 1, -index, separator)
            for index, line in enumerate(opening)
            for separator in _SEPARATORS
            if any(
                cells := [
                    cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                ]
            )
        ]
        if not options:
            raise InputError(f"{path} is empty.")
        _, _, minus_index, separator = max(options, key=lambda option: option[:3])
        return _parse(str(path), content.split("\n", -minus_index)[-1], separator, -minus_index)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table: {error}.") from None


def _parse(path: str, content: str, separator: str, skipped: int) -> Table:
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    header = [cell.strip() for cell in next(reader)]
    while not header[-1]:
        header.pop()
    width, rows, lines = len(header), [], []
    for cells in reader:
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            continue
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip():
                hint = " With commas between cells, decimals need points." * (separator == "," and len(cells) > width)
                raise InputError(
                    f"{path}, line {reader.line_num + skipped}, column {min(len(cells), width) + 1}: "
                    f"the row has {len(cells)} cells, and the header {width}.{hint}"
                )
            cells = cells[:width]
        if cells != header:  # Joined logs repeat their header.
            rows.append(cells)
            lines.append(reader.line_num + skipped)
    if not rows:
        raise InputError(f"{path} has a header, but no rows below it.")
    return Table(path, separator, header, [[row[index] for row in rows] for index in range(width)], lines)


def wordiness(cells: list[str]) -> int:
    """How many cells hold words rather than numbers: a hint that a line is the header."""
    return min(sum(bool(re.match(r"[^\W\d]", cell)) for cell in cells), 99)
