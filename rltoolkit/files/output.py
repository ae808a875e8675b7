"""Writing files whole or not at all."""

import contextlib
import errno
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from rltoolkit.core.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def writable(path: str | Path, overwrite: bool = False) -> Path:
    """Check, before any long work, that a file can be made here. Makes its folder."""
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or pass --overwrite (overwrite=True).")
        path.parent.mkdir(parents=True, exist_ok=True)
        trial = _scratch(path)
        trial.touch()
        trial.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is whole and on the disk."""
    scratch = _scratch(path)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:  # A failed write does not name its file.
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding=encoding, newline="")


def write_bytes(path: Path, contents: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(contents)


def write_csv(path: Path, text: str) -> None:
    write_bytes(path, csv_bytes(text))


def csv_bytes(text: str) -> bytes:
    """Excel reads accents rightly only after a byte-order mark, which plain ASCII is spared."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def unused(path: Path) -> Path:
    """`path` or, if that is taken, the first free one of name-2, name-3 and so on."""
    candidate = path
    number = 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def inert(cell: object) -> object:
    """A cell that a spreadsheet will not take for a formula. Numbers, signed or not, are left alone."""
    if not isinstance(cell, str) or re.fullmatch(r"[+-]?\d+\.?\d*", cell):
        return cell
    if cell.lstrip("'").lstrip(" ").startswith(_FORMULA_SIGNS):
        return f"'{cell}"
    return cell


def _scratch(path: Path) -> Path:
    return path.with_name(f".part-{uuid.uuid4().hex[:12]}{path.suffix}")
