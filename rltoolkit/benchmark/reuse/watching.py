"""Filling a journal with what this process reads. It changes the interpreter for good, so it is for workers only.

Python's audit events report files opened, folders listed, databases, new processes and connections. The few calls
that raise no event are wrapped, and so are the fields of a file's status. Who made a call is read from the stack.
"""

import contextlib
import functools
import importlib.util
import multiprocessing.process
import os
import sqlite3
import sys
import threading
import traceback
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path, PurePath
from types import FrameType
from typing import Any, NamedTuple

from rltoolkit.benchmark.reuse import statuses
from rltoolkit.benchmark.reuse.inputs import Question
from rltoolkit.benchmark.reuse.journal import Journal
from rltoolkit.files import installed

# Modules that read only to look after themselves: caches of compiled code, source lines for messages, core counts.
_HOUSEKEEPERS = (
    "numba.",
    "llvmlite.",
    "traceback.",
    "warnings.",
    "_py_warnings.",
    "inspect.",
    "platform.",
    "sysconfig.",
    "ctypes.util.",
    "importlib.metadata.",
    "threadpoolctl.",
    "joblib.externals.loky.backend.context.",
    "matplotlib.font_manager.",
    f"{installed.__name__}.",
)
# Modules that read a file's status only to copy it, or to see whether the lines that they hold are fresh.
_STATUS_KEEPERS = ("shutil", "linecache")
# Distributions whose compiled code leaves the opening of files to Python.
_OPEN_THROUGH_PYTHON = ("numba", "llvmlite", "numpy", "pandas", "scikit-learn", "scipy")
_OUT_OF_SIGHT = {
    "subprocess.Popen": "another process",
    "os.system": "another process",
    "os.fork": "another process",
    "os.posix_spawn": "another process",
    "os.spawn": "another process",
    "socket.connect": "the network",
    "socket.sendto": "the network",
    "ctypes.dlopen": "a C library",
    "ctypes.dlsym": "a C library",
}


class _Author(Enum):
    USER = auto()
    LIBRARY = auto()
    TOOLKIT = auto()
    PYTHON = auto()
    IMPORTER = auto()
    HOUSEKEEPER = auto()


class _Caller(NamedTuple):
    """The authors of the calls under way, innermost first, as far out as the user's own code.

    `module` is that of the innermost.
    """

    authors: list[_Author]
    module: str

    @property
    def is_importer(self) -> bool:
        return self.authors[0] == _Author.IMPORTER

    @property
    def is_user(self) -> bool:
        """Whether the user's code asked, with no library between."""
        return _Author.USER in self.authors and {_Author.LIBRARY, _Author.TOOLKIT}.isdisjoint(self.authors)

    @property
    def is_toolkit(self) -> bool:
        """Whether we asked, on no one's behalf."""
        return {_Author.USER, _Author.LIBRARY}.isdisjoint(self.authors) and _Author.TOOLKIT in self.authors

    @property
    def is_library_loading(self) -> bool:
        return _Author.IMPORTER in self.authors


class Watcher:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._on = False
        self._thread = threading.local()
        self._names = statuses.Names()
        self._events: dict[str, Callable[..., None]] = {
            "open": self._opened,
            "import": self._imported,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.mkdir": self._made_folder,
            "os.rename": self._renamed,
            "sqlite3.connect": self._connected,
            **{event: functools.partial(self._escaped, way) for event, way in _OUT_OF_SIGHT.items()},
        }

    def install(self) -> None:
        sys.addaudithook(self._audit)
        sys.meta_path.append(self)
        for name in ("stat", "lstat"):
            self._wrap(os, name, functools.partial(self._probed, Question.PRESENCE))
        # On Windows these do not go through os.stat.
        for name in ("exists", "isfile", "isdir"):
            self._wrap(os.path, name, functools.partial(self._probed, Question.PRESENCE))
        self._wrap(os, "readlink", functools.partial(self._probed, Question.LINK))
        self._wrap(os, "access", self._tried_access)
        self._wrap(os, "open", self._opened_descriptor, silently=True)
        self._wrap(os.DirEntry, "stat", lambda caller, entry: self._names.add(os.fsdecode(entry)))
        self._watch_statuses()
        self._wrap(type(os.environ), "__getitem__", self._read_variable)
        self._wrap(multiprocessing.process.BaseProcess, "start", functools.partial(self._escaped, "another process"))
        self._wrap(importlib.util, "find_spec", lambda caller, name, *_: self._sought(caller, name, sys.path))
        self._wrap(PurePath, "__str__", self._named)
        self._wrap(os.path, "join", self._named)
        sqlite3.connect = sqlite3.dbapi2.connect = self._watching_attachments(sqlite3.connect)

    @contextlib.contextmanager
    def switched(self, on: bool) -> Iterator[None]:
        before = self._on
        self._on = on
        try:
            yield
        finally:
            self._on = before

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Python asks here last, so the module was not found."""
        self._note(self._sought, name, path or sys.path)

    def _audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event in self._events:
            self._note(self._events[event], *arguments)

    def _wrap(self, owner: object, name: str, handler: Callable[..., None], silently: bool = False) -> None:
        """`silently` hides the call's own audit event, for one that tells less than the arguments do."""
        original = getattr(owner, name)

        def handle(caller: _Caller, arguments: Sequence[Any], options: dict[str, Any]) -> None:
            subject, *rest = *arguments, *(options[key] for key in ("path", "flags") if key in options)
            if options.get("dir_fd") is not None:
                subject = self._names.resolve(subject, options["dir_fd"])
            handler(caller, subject, *rest)

        @functools.wraps(original)
        def watched(*arguments: object, **options: object) -> object:
            self._note(handle, arguments, options)
            if not silently:
                return original(*arguments, **options)
            with self._unwatched():
                return original(*arguments, **options)

        setattr(owner, name, watched)
        for abilities in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if original in abilities:
                abilities.add(watched)

    def _watch_statuses(self) -> None:
        """A run depends only on the fields that it reads, so that one which asks for a size outlasts a touch."""
        for field in statuses.QUESTIONS:
            if hasattr(os.stat_result, field):
                self._watch_field(field)
        self._wrap(os.stat_result, "__getitem__", self._indexed_status)
        self._wrap(os.stat_result, "__iter__", functools.partial(self._indexed_status, index=slice(None)))

    def _watch_field(self, field: str) -> None:
        original = getattr(os.stat_result, field)

        def watched(status: os.stat_result) -> object:
            self._note(self._read_status, status, field)
            return original.__get__(status)

        setattr(os.stat_result, field, property(watched))

    def _watching_attachments(self, connect: Callable[..., sqlite3.Connection]) -> Any:
        def authorize(action: int, name: str | None, *_: object) -> int:
            if action == sqlite3.SQLITE_ATTACH and name is None:
                self._note(functools.partial(self._escaped, "an attached database"))
            elif action == sqlite3.SQLITE_ATTACH:
                self._note(self._connected, name)
            return sqlite3.SQLITE_OK

        @functools.wraps(connect)
        def watched(*arguments: object, **options: object) -> sqlite3.Connection:
            connection = connect(*arguments, **options)
            connection.set_authorizer(authorize)
            return connection

        return watched

    def _note(self, handler: Callable[..., None], *arguments: object) -> None:
        """Call a handler, without watching what that itself reads. Its failure is never the run's."""
        if not self._on or getattr(self._thread, "busy", False):
            return
        try:
            with self._unwatched():
                caller = _caller()
                if _Author.HOUSEKEEPER not in caller.authors:
                    handler(caller, *arguments)
        except (TypeError, ValueError):
            pass  # No such path can exist. The call itself will say so.
        except Exception:
            self.journal.unseen.add("a path that could not be looked at")

    @contextlib.contextmanager
    def _unwatched(self) -> Iterator[None]:
        before = getattr(self._thread, "busy", False)
        self._thread.busy = True
        try:
            yield
        finally:
            self._thread.busy = before

    def _opened_descriptor(self, caller: _Caller, path: str | bytes, flags: int, *_: object) -> None:
        """The audit event of `os.open` leaves out the folder that the path counts from."""
        self._opened(caller, path, None, flags)

    def _opened(self, caller: _Caller, path: str | bytes | int, mode: str | None, flags: int) -> None:
        if isinstance(path, int):
            return
        name = os.fsdecode(path)
        if caller.is_importer:
            if not flags & os.O_WRONLY:
                self.journal.asked(Question.CONTENTS, _source_of(name))
            return
        self._names.add(name)
        if flags & (os.O_WRONLY | os.O_CREAT):
            self.journal.writes(name, replaces=bool(flags & os.O_TRUNC))
        if not flags & os.O_WRONLY:
            self.journal.asked(Question.CONTENTS, name)

    def _imported(self, caller: _Caller, module: str, extension: str | None, *_: object) -> None:
        """Only a compiled module comes with the name of its file."""
        if extension is None or installed.is_standard(Path(extension)):
            return
        self.journal.asked(Question.CONTENTS, extension)
        if not installed.is_library(Path(extension)):
            self.journal.unseen.add("a C library")
        elif installed.distribution_of(Path(extension)) not in _OPEN_THROUGH_PYTHON:
            self.journal.has_compiled_code = True

    def _sought(self, caller: _Caller, name: str, folders: Sequence[str]) -> None:
        if caller.is_user:
            stem = name.rpartition(".")[2]
            for folder in folders:
                self.journal.asked(Question.PRESENCE, str(Path(folder, stem)))
                self.journal.asked(Question.PRESENCE, str(Path(folder, f"{stem}.py")))

    def _listed(self, caller: _Caller, path: str | bytes | int | None) -> None:
        if not caller.is_importer:
            self._probed(Question.LISTING, caller, path or os.curdir)

    def _probed(self, question: Question, caller: _Caller, path: str | bytes | int, *_: object) -> None:
        if caller.is_toolkit or caller.is_library_loading:
            return
        if isinstance(path, int) and question != Question.LISTING:
            return  # What is open is present.
        name = self._names.resolve(path)
        self._names.add(name)
        self.journal.asked(question, name)

    def _tried_access(self, caller: _Caller, path: str | bytes, mode: int = os.R_OK) -> None:
        if caller.is_user and mode != os.F_OK:
            self._probed(Question.PERMISSIONS, caller, path)
        else:
            self._probed(Question.PRESENCE, caller, path)

    def _indexed_status(self, caller: _Caller, status: os.stat_result, index: int | slice) -> None:
        for field in statuses.QUESTIONS.keys() & statuses.fields_at(index):
            self._read_status(caller, status, field)

    def _read_status(self, caller: _Caller, status: os.stat_result, field: str) -> None:
        if caller.is_toolkit or caller.is_library_loading or caller.module in _STATUS_KEEPERS:
            return
        question = statuses.QUESTIONS[field]
        if question == Question.PERMISSIONS and caller.authors[0] != _Author.USER:
            return  # Others read the mode to tell a file from a folder, which its presence covers.
        names = self._names.of(status)
        if question is None or not names:
            self.journal.unseen.add("the status of a file")
            return
        for name in names:
            self.journal.asked(question, name)

    def _named(self, caller: _Caller, *parts: str | bytes | PurePath) -> None:
        """A path that is being put together, or turned into text, may be on its way to compiled code."""
        if self.journal.has_compiled_code and _Author.USER in caller.authors and not caller.is_library_loading:
            self.journal.suspect(str(Path(*map(os.fsdecode, parts))))

    def _made_folder(self, caller: _Caller, path: str | bytes, mode: int, folder: int) -> None:
        self.journal.writes(self._names.resolve(path, folder), replaces=False)

    def _renamed(
        self, caller: _Caller, source: str | bytes, target: str | bytes, source_folder: int, target_folder: int
    ) -> None:
        if not caller.is_importer:
            self.journal.asked(Question.CONTENTS, self._names.resolve(source, source_folder))
            self.journal.writes(self._names.resolve(target, target_folder), replaces=True)

    def _connected(self, caller: _Caller, database: str | bytes) -> None:
        name = os.fsdecode(database)
        if name.startswith("file:"):
            name = urllib.request.url2pathname(urllib.parse.urlsplit(name).path)
        if name not in ("", ":memory:"):
            self.journal.asked(Question.DATABASE, name)

    def _read_variable(self, caller: _Caller, environment: object, name: str | bytes) -> None:
        if caller.is_user:
            self.journal.asked_variable(os.fsdecode(name))

    def _escaped(self, way: str, caller: _Caller, *_: object) -> None:
        if not caller.is_library_loading:
            self.journal.unseen.add(way)


def _caller() -> _Caller:
    authors = []
    module = ""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals is not globals():
            module = module or str(frame.f_globals.get("__name__"))
            authors.append(_author(frame))
            if authors[-1] == _Author.USER:
                break
    return _Caller(authors or [_Author.PYTHON], module)


def _author(frame: FrameType) -> _Author:
    return _author_of(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))


@functools.cache
def _author_of(filename: str, module: str) -> _Author:
    path = Path(filename)
    if filename.startswith(("<frozen importlib._bootstrap", "<frozen zipimport")):
        return _Author.IMPORTER
    is_python = filename.startswith("<frozen ") or installed.is_standard(path)
    if not is_python and not installed.is_library(path):
        return _Author.USER
    if f"{module}.".startswith(_HOUSEKEEPERS):
        return _Author.HOUSEKEEPER
    if is_python:
        return _Author.PYTHON
    return _Author.TOOLKIT if path.is_relative_to(installed.PACKAGE) else _Author.LIBRARY


def _source_of(name: str) -> str:
    """The source that a file of cached bytecode stands for, or any other file itself."""
    with contextlib.suppress(ValueError):
        return importlib.util.source_from_cache(name)
    return name
