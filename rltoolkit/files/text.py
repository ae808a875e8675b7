"""Text as Notepad, Excel and other editors save it."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rltoolkit.core.errors import InputError
from rltoolkit.files import workbooks

# A file is held in memory several times over as it is read.
MAX_BYTES = 2**28
# In this order, so that a Windows line end becomes one line end.
_PLAIN_FORMS = {
    "\r\n": "\n",
    "\r": "\n",
    "\N{NO-BREAK SPACE}": " ",
    "\N{NARROW NO-BREAK SPACE}": " ",
    "\N{MINUS SIGN}": "-",
    "\N{BYTE ORDER MARK}": "",
}


def read(path: str | Path, suitability: Callable[[str], float] = workbooks.symbolic) -> str:
    """The file's text, tidied. UTF-8, UTF-16 with its mark, and Windows' "ANSI" all read the same.

    Of a workbook, it is the sheet whose text has the highest `suitability`, with tabs between its cells.
    """
    from bs4.dammit import UnicodeDammit

    try:
        with Path(path).expanduser().open("rb") as file:
            if Path(file.name).stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
            data = file.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if workbooks.is_workbook(path):
        return tidy(workbooks.as_text(str(path), data, suitability, MAX_BYTES))
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    text = text.rstrip("\0")  # A logger that loses power leaves the rest of its block so.
    if "\0" in text:
        raise InputError(f"{path} is not a text file. From a spreadsheet, save it as CSV or .xlsx.")
    return tidy(text)


def tidy(text: str) -> str:
    """Text with plain line ends, spaces and minus signs."""
    for fancy, plain in _PLAIN_FORMS.items():
        text = text.replace(fancy, plain)
    return re.sub(r"\u2013(?<!\w\u2013)(?=[\d.,])", "-", text)  # Word processors turn a minus into a dash.


def read_toml(path: str | Path, *, keep_case: bool = False) -> dict[str, Any]:
    """A TOML file, with its top-level keys in lower case unless `keep_case`."""
    try:
        settings = tomllib.loads(read(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}.") from None
    return settings if keep_case else lower_keys(settings, str(path))


def lower_keys(table: dict[str, Any], where: str) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise InputError(f"{where}: two keys differ only in letter case. Keep one.")
    return lowered
