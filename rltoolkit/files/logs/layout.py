"""Which of a log's lines are rows of data, and which are its header, units, comments, footer or cut short."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rltoolkit.core.errors import InputError
from rltoolkit.files import tables, time_headings, timestamps
from rltoolkit.files.logs.records import Notes
from rltoolkit.files.tables import Header, Table

# In the search for the header, one wanted name outweighs any number of other words. A row of data scores least.
_WANTED_SCORE = 100
_DATA_SCORE = 1
# A heading such as `time` tells the header of a long layout from a title of more words.
_TIME_SCORE = 20
# Some loggers follow the units with a row that says how each column was sampled.
_MOST_UNIT_ROWS = 3
_MOST_FOOTER_ROWS = 50
# What a column's cells look like is told from this many of them, and takes at least this many.
_SAMPLE_ROWS = 200
_FEWEST_TO_COMPARE = 10
# If this share of the rows is short, the logger leaves off the empty cells at the end of a row.
_SHORT_BY_DESIGN = 0.1

_COMMENT = re.compile(r"\n *(?:#(?![A-Z/0]+[!?A])|//).*")  # Not #N/A or #DIV/0!.
_NUMBER = re.compile(r"[-+]?[€$£]?(\d+([., '/]\d+)*\.?|[.,]\d+)(e[-+]?\d+)? ?[%€]?", re.IGNORECASE)
_FRACTIONAL_PART = re.compile(r"[.,]\d*$")


def read(path: str | Path, names: Sequence[str], notes: Notes) -> Table:
    """The rows of data in a log that should have columns of these `names`."""
    score = partial(_header_score, {tables.key(name) for name in names})
    content = tables.read_text(path, score)
    header = tables.find_header(str(path), content, score)
    if header.score == _DATA_SCORE:
        header = _numbered(str(path), header, names)
    table, ragged = tables.parse(str(path), _without_comments(content, header), header)
    table = replace(table, header=_uncommented(table.header, names))

    units = _unit_rows(table)
    end = _footer_start(table, ragged)
    if end == len(table.lines) and not content.endswith("\n") and _ends_early(table.columns[-1]):
        end -= 1
    if end < len(table.lines):
        count = len(table.lines) - end
        notes.append(f"Left out the last {count} line(s), from line {table.lines[end]}, as a footer or as cut short.")
    kept = np.arange(len(table.lines)) < end
    if units:
        kept[tables.rows_like(table.columns, [_row(table, row) for row in units])] = False  # Joined logs repeat them.
        table = replace(table, units=_row(table, 0))

    ragged = {row: count for row, count in ragged.items() if kept[row]}
    remarks = sorted({*_wordy_rows(table), *(row for row in ragged if _is_remark(table, row))})
    remarks = [row for row in remarks if kept[row]]
    if remarks:
        notes.append(f"Left out {len(remarks)} line(s) of text, the first being line {table.lines[remarks[0]]}.")
        kept[remarks] = False
    table = _without_cut_cells(table, {row: count for row, count in ragged.items() if kept[row]})
    if not kept.any():
        raise InputError(f"{path} has a header, but no rows of data below it.")
    if kept.all():
        return table
    return table.take(np.flatnonzero(kept))


def is_data(cell: str) -> bool:
    """Whether a cell holds a number, a time or a switch's position, as opposed to a name or a unit."""
    word = cell.strip()
    return bool(_NUMBER.fullmatch(word)) or word.casefold() in tables.SWITCHES or timestamps.is_stamp(word)


def _is_text(cell: str) -> bool:
    return not is_data(cell) and cell.strip().casefold() not in tables.MISSING


def _row(table: Table, row: int) -> list[str]:
    return [cells[row].strip() for cells in table.columns]


def _header_score(wanted: set[str], cells: list[str]) -> int:
    """A wanted name counts only in a line that could be a header: a long layout has the names in its rows."""
    found = wanted & {tables.key(spelling) for cell in cells for spelling in (cell, cell.lstrip("#"))}
    data = [cell for cell in cells if is_data(cell)]
    words = sum(map(_is_text, cells))
    if len(cells) < 2:
        return 0
    counts_up = len(data) > 1 and data in ([str(first + place) for place in range(len(data))] for first in (0, 1))
    is_labelled = words > 0 and all(map(str.isdecimal, data)) and time_headings.names_time(cells[0])
    has_all = found == wanted and (counts_up or is_labelled or not all(map(str.isdecimal, wanted)))
    score = _DATA_SCORE + tables.wordiness(cells)
    if has_all or (words and not data):
        return score + _WANTED_SCORE * len(found) + _TIME_SCORE * any(map(time_headings.names_time, cells))
    if words > len(data) and all(map(str.isdecimal, data)):
        return score
    return _DATA_SCORE * bool(data)


def _uncommented(header: list[str], names: Sequence[str]) -> list[str]:
    """Headings without the # that NumPy writes before the first."""
    first, *rest = header
    if first in names:
        return header
    return [first.lstrip("# ") or first, *rest]


def _numbered(path: str, first_row: Header, names: Sequence[str]) -> Header:
    """Headings 1, 2, 3 for a log that starts with its data."""
    if not all(name.isdecimal() for name in names):
        raise InputError(
            f"{path} has no header: line {first_row.line} holds data. Add a first line that names the columns, or give "
            "each column by its number from 1, as in --state 2 --action 3 (states='2', actions='3')."
        )
    numbers = [str(column + 1) for column in range(len(first_row.cells))]
    return replace(first_row, cells=numbers, line=first_row.line - 1)


def _without_comments(content: str, header: Header) -> str:
    """The text with its comments below the header left empty, and with a last quotation closed if it was cut."""
    if content[content.rstrip("\n").rfind("\n") + 1 :].count('"') % 2:
        content = content.rstrip("\n") + '"'
    if "#" not in content and "//" not in content:
        return content
    *title, body = content.split("\n", max(header.line - 1, 0))
    return "\n".join([*title, _COMMENT.sub("\n", body)])


def _unit_rows(table: Table) -> range:
    """The rows of words below the header. A 1 among them is the unit of a pure number."""
    for row in range(min(_MOST_UNIT_ROWS, len(table.lines))):
        cells = _row(table, row)
        is_words = any(map(_is_text, cells)) and not any(is_data(cell) and cell != "1" for cell in cells)
        if not is_words or not any(_is_out_of_place(table, row, column) for column in range(len(cells))):
            return range(row)
    return range(min(_MOST_UNIT_ROWS, len(table.lines)))


def _is_out_of_place(table: Table, row: int, column: int) -> bool:
    """Whether a cell is text in a column of data."""
    return _is_text(table.columns[column][row]) and _holds_data(table, column)


def _holds_data(table: Table, column: int) -> bool:
    sample = table.columns[column][:_SAMPLE_ROWS]
    return sum(map(is_data, sample)) > sum(map(_is_text, sample))


def _is_remark(table: Table, row: int) -> bool:
    """Whether a row starts with text where data belongs, or has no data at all."""
    cells = _row(table, row)
    first = next((column for column, cell in enumerate(cells) if cell), 0)
    if any(map(_is_text, cells)) and not any(map(is_data, cells)):
        return True
    return _is_out_of_place(table, row, first)


def _wordy_rows(table: Table) -> list[int]:
    """The rows that start with text where data belongs, and hold no data."""
    if not _holds_data(table, 0):
        return []
    rows = [row for row, cell in enumerate(table.columns[0]) if not cell[:1].isdigit()]
    texts = set(filter(_is_text, {table.columns[0][row] for row in rows}))
    return [row for row in rows if table.columns[0][row] in texts and not any(map(is_data, _row(table, row)))]


def _footer_start(table: Table, ragged: dict[int, int]) -> int:
    """The earliest of the last rows that is no row of data, and from which on most are none."""
    count = len(table.lines)
    width = len(table.header)
    short_is_cut = len(ragged) < max(_SHORT_BY_DESIGN * count, 2)
    start = count
    balance = 0
    for row in range(count - 1, max(count - 1 - _MOST_FOOTER_ROWS, 0), -1):
        is_cut = short_is_cut and row == count - 1 and ragged.get(row, width) < width
        is_footer = is_cut or _is_remark(table, row)
        balance += 1 if is_footer else -1
        is_heading = not any(map(is_data, _row(table, row)))  # Of a summary, whose figures look like data.
        if is_footer and balance + is_heading > 0:
            start = row
    return start


def _ends_early(cells: Sequence[str]) -> bool:
    """Whether the last cell is shorter than any before it: in its decimal places, if they all have some."""
    *before, last = (cell.strip() for cell in cells[-_SAMPLE_ROWS:])
    if len(before) < _FEWEST_TO_COMPARE or not all(map(is_data, before)) or last.casefold() in tables.SWITCHES:
        return False
    if all(map(_fraction_length, before)):
        return _fraction_length(last) < min(map(_fraction_length, before))
    return len(last) < min(map(len, before))


def _fraction_length(cell: str) -> int:
    return len("".join(_FRACTIONAL_PART.findall(cell)))


def _without_cut_cells(table: Table, ragged: dict[int, int]) -> Table:
    """The table with the cells of each row that was cut short marked as missing. A row too long is refused."""
    for row, count in ragged.items():
        if count > len(table.header):
            raise tables.ragged_error(table, row, count)
    if not ragged or len(ragged) >= max(_SHORT_BY_DESIGN * len(table.lines), 2):
        return table
    columns = [list(cells) for cells in table.columns]
    for cells in columns:
        for row in ragged:
            cells[row] = "nan"
    return replace(table, columns=list(columns))
