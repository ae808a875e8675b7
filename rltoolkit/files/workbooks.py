"""Excel workbooks, turned into the text that the other readers take.

A sheet becomes lines of cells with tabs between them, so that a line's number is that of its row in the workbook.
"""

import contextlib
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from rltoolkit.core import checks
from rltoolkit.core.errors import DataWarning, InputError

# openpyxl has no types.
Workbook: TypeAlias = Any
Worksheet: TypeAlias = Any

# Every cell up to a sheet's last row and column is held as an object, whether it is empty or not.
MAX_CELLS = 10_000_000
_BYTES_PER_CELL = 400
# What openpyxl takes for each byte of a workbook's XML.
_BYTES_PER_BYTE = 12
# A sheet is judged by this many of its first characters.
_OPENING_CHARACTERS = 20_000
_SYMBOL_OR_NUMBER = re.compile(r".|[-+]?[\d.,]+")


def is_workbook(path: str | Path) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def symbolic(sheet: str) -> bool:
    """Whether most of a sheet is single characters and numbers, as a map is and notes are not."""
    cells = sheet[:_OPENING_CHARACTERS].split()
    return 2 * sum(bool(_SYMBOL_OR_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)


def as_text(path: str, data: bytes, suitability: Callable[[str], float], max_bytes: int) -> str:
    """The visible sheet whose text has the highest `suitability`. The workbook may unpack to `max_bytes`."""
    import openpyxl

    with _reading(path):
        _check_size(path, data, max_bytes)
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True, keep_links=False)
        texts = {sheet.title: _text(path, book, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    scores = {name: suitability(text) for name, text in texts.items() if text.strip()}
    if not scores:
        raise InputError(f"{path} is empty.")
    chosen, *rivals = (name for name, score in scores.items() if score == max(scores.values()))
    with _reading(path):
        _check_formulas(path, data, book[chosen])
    if rivals and scores[chosen]:
        others = ", ".join(map(repr, rivals))
        words = f"{path}: read the sheet {chosen!r}, and left out {others}. To read another, move it to the front."
        warnings.warn(words, DataWarning, stacklevel=1)
    return texts[chosen]


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    """Damage shows as an error of any kind, from the zip, its XML or openpyxl. That warns of styles that it drops."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"It is damaged, has a password, or is not an .xlsx file ({error})."
        raise InputError(f"{path} cannot be read as a workbook. {cause}") from None


def _check_size(path: str, data: bytes, max_bytes: int) -> None:
    """zipfile unpacks no more than the sizes that a zip lists, so those can be trusted."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max_bytes:
        raise InputError(f"{path} unpacks to more than the limit of {max_bytes // 2**20} MB.")
    checks.memory(_BYTES_PER_BYTE * unpacked, path, "Save it as CSV.")


def _text(path: str, book: Workbook, sheet: Worksheet) -> str:
    import pandas as pd

    size = sheet.max_row * sheet.max_column
    if size > MAX_CELLS:
        raise InputError(
            f"{path}: the sheet {sheet.title!r} spans {sheet.dimensions}, which is over the limit of {MAX_CELLS:,} "
            "cells. Delete the rows and columns that are not needed, or save it as CSV."
        )
    checks.memory(_BYTES_PER_CELL * size, path, "Save it as CSV.")
    _unmerge(sheet)
    for row in sheet.iter_rows():
        for cell in row:
            if cell.data_type == "e":
                cell.data_type = "s"  # pandas would take an error, such as #REF!, for an empty cell.
    frame = pd.read_excel(book, sheet.title, engine="openpyxl", header=None, dtype=object, na_filter=False)
    return str(frame.map(_spelling).to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


def _unmerge(sheet: Worksheet) -> None:
    """A merged cell's value is kept in its corner alone. Give it to every cell that it covers."""
    for block in list(sheet.merged_cells.ranges):
        value = block.start_cell.value
        sheet.unmerge_cells(block.coord)
        for row, column in block.cells:
            sheet.cell(row, column, value)


def _spelling(value: object) -> str:
    """A cell as text on one line."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "milliseconds")
    if isinstance(value, float):
        return f"{value:.15g}"  # As many digits as Excel shows, so that 0.1 + 0.2 is 0.3.
    return " ".join(str(value).split())


def _check_formulas(path: str, data: bytes, sheet: Worksheet) -> None:
    """A workbook that a program wrote has formulas with no values, which would pass for empty cells."""
    import openpyxl

    cells = (cell for row in sheet.iter_rows() for cell in row)
    empty = {(cell.row, cell.column) for cell in cells if cell.value is None and cell.data_type == "n"}
    if not empty:
        return
    formulas = openpyxl.load_workbook(io.BytesIO(data), read_only=True, keep_links=False)[sheet.title]
    for row in formulas.iter_rows():
        for cell in row:
            if cell.data_type == "f" and (cell.row, cell.column) in empty:
                raise InputError(
                    f"{path}, sheet {sheet.title!r}, cell {cell.coordinate}: the formula has no saved value. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
