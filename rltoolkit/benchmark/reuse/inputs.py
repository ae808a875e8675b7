"""The things outside a run that it asked about, the answers that it got, and whether those still hold."""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import sqlite3
import uuid
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, TypedDict

from rltoolkit.benchmark.reuse.fingerprints import DIGITS, of_bytes

MISSING = "missing"
# Enough rows at a time to hide the cost of a call, and few enough to take little memory.
_ROWS_AT_A_TIME = 1000


class Question(StrEnum):
    """What a run wanted to know. The last two are about a name, and the others about a path."""

    CONTENTS = "contents"
    DATABASE = "database"
    LISTING = "listing"
    PRESENCE = "presence"
    LINK = "link"
    SIZE = "size"
    PERMISSIONS = "permissions"
    TIME_MODIFIED = "time modified"
    TIME_CHANGED = "time changed"
    VARIABLE = "variable"
    VERSION = "version"


class Input(NamedTuple):
    """A path is kept as the run gave it, relative or absolute. The answer is a digest, never the data."""

    question: str
    name: str
    answer: str


class Inputs(TypedDict):
    """What is stored with a run.

    Attributes:
        seen: Everything that it read.
        unseen: The ways in which it may have read more, such as "another process".
        anchors: The folders that it could have worked out paths from: the current one, and those of its code.
    """

    seen: list[Input]
    unseen: list[str]
    anchors: list[str]


class Checker:
    """Tells whether stored inputs still hold. It reads each file once, however many runs depend on it."""

    def __init__(self) -> None:
        self._answer = functools.cache(answer)
        self._holds = functools.cache(self._still_holds)

    def unchanged(self, inputs: Inputs, anchors: Sequence[str]) -> bool:
        """`anchors` are today's, in the order of the stored ones."""
        moves = tuple(zip(inputs["anchors"], anchors, strict=True))
        return all(self._holds(Input(*item), moves) for item in inputs["seen"])

    def _still_holds(self, item: Input, moves: tuple[tuple[str, str], ...]) -> bool:
        """After a move, an absolute path may mean the old place or the new one. Whichever exist must agree."""
        if item.question in (Question.VARIABLE, Question.VERSION) or not Path(item.name).is_absolute():
            return self._answer(item.question, item.name) == item.answer
        places = {item.name, *(_moved(item.name, old, new) for old, new in moves)}
        answers = {place: self._answer(item.question, place) for place in places}
        # What lay inside a folder must have gone along with it.
        expected = {_moved(item.name, old, new) for old, new in moves if Path(item.name).is_relative_to(old)}
        found = any(answers[place] == item.answer for place in expected or places)
        return found and set(answers.values()) <= {item.answer, MISSING}


def answer(question: str, name: str) -> str:
    """The answer today."""
    try:
        return _ANSWERS[question](name)
    except (FileNotFoundError, NotADirectoryError, importlib.metadata.PackageNotFoundError):
        return MISSING
    except OSError as error:
        return f"error {error.errno}"
    except sqlite3.Error:
        return f"unreadable {uuid.uuid4()}"  # It matches no other answer.


def of_variable(value: str | None) -> str:
    return MISSING if value is None else of_bytes(os.fsencode(value))


def _moved(path: str, old: str, new: str) -> str:
    """Where a path would lie, had it moved with a folder."""
    if old == new or Path(path).anchor != Path(old).anchor:
        return path
    return os.path.normpath(Path(new, os.path.relpath(path, old)))


def _presence(name: str) -> str:
    path = Path(name)
    path.stat()
    if path.is_dir():
        return "folder"
    return "file" if path.is_file() else "device"


def _contents(name: str) -> str:
    presence = _presence(name)
    if presence != "file":  # Reading a pipe or a device would take from it, or never end.
        return presence
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]


def _status(name: str, fields: Sequence[str]) -> str:
    """Those fields of the path's status and, if it is a link that leads somewhere, of its target's."""
    path = Path(name)
    statuses = [path.lstat()]
    if path.is_symlink() and path.exists():
        statuses.append(path.stat())
    return " ".join(str(getattr(status, field)) for status in statuses for field in fields)


def _listing(name: str) -> str:
    """Python leaves its bytecode in any folder that it imports from."""
    entries = sorted((path.name, path.is_dir()) for path in Path(name).iterdir() if path.name != "__pycache__")
    return of_bytes(ascii(entries).encode())


def _database(name: str) -> str:
    """The schema and the rows, with those still in the write-ahead log.

    They are read through SQLite, because closing the file in any other way would drop this process's locks on it.
    """
    Path(name).stat()
    hasher = hashlib.sha256()
    address = f"{Path(name).absolute().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.Connection(address, uri=True)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0").fetchall()
        quoted = sorted(table.replace('"', '""') for (table,) in tables)
        queries = ["PRAGMA user_version", "SELECT sql FROM sqlite_master"]
        queries += [f'SELECT * FROM "{table}" NOT INDEXED' for table in quoted]
        database.text_factory = bytes
        for query in queries:
            hasher.update(query.encode())
            cursor = database.execute(query)
            while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
                hasher.update(repr(rows).encode())
    return hasher.hexdigest()[:DIGITS]


_ANSWERS: dict[str, Callable[[str], str]] = {
    Question.CONTENTS: _contents,
    Question.DATABASE: _database,
    Question.LISTING: _listing,
    Question.PRESENCE: _presence,
    Question.LINK: lambda name: str(Path(name).readlink()),
    Question.SIZE: lambda name: _status(name, ["st_size"]),
    Question.PERMISSIONS: lambda name: _status(name, ["st_mode", "st_uid", "st_gid"]),
    Question.TIME_MODIFIED: lambda name: _status(name, ["st_mtime_ns"]),
    Question.TIME_CHANGED: lambda name: _status(name, ["st_ctime_ns"]),
    Question.VARIABLE: lambda name: of_variable(os.environ.get(name)),
    Question.VERSION: importlib.metadata.version,
}
