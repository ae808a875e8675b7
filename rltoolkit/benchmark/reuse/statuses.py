"""What a file's status tells a run, and which path a status or a descriptor stands for."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rltoolkit.benchmark.reuse.inputs import Question

# The question that each field of `os.stat_result` answers. With None, the answer cannot be checked later.
QUESTIONS = {
    "st_mode": Question.PERMISSIONS,
    "st_uid": Question.PERMISSIONS,
    "st_gid": Question.PERMISSIONS,
    "st_size": Question.SIZE,
    "st_blocks": Question.SIZE,
    "st_mtime": Question.TIME_MODIFIED,
    "st_mtime_ns": Question.TIME_MODIFIED,
    "st_ctime": Question.TIME_CHANGED,
    "st_ctime_ns": Question.TIME_CHANGED,
    "st_birthtime": Question.TIME_CHANGED,
    "st_birthtime_ns": Question.TIME_CHANGED,
    "st_atime": None,
    "st_atime_ns": None,
}
_AS_TUPLE: Sequence[str] = (
    "st_mode",
    "st_ino",
    "st_dev",
    "st_nlink",
    "st_uid",
    "st_gid",
    "st_size",
    "st_atime",
    "st_mtime",
    "st_ctime",
)


def fields_at(index: int | slice) -> Sequence[str]:
    """The fields that are read when a status is used as a tuple."""
    if isinstance(index, slice):
        return _AS_TUPLE[index]
    return [_AS_TUPLE[index]]


class Names:
    """The paths by which files were reached. A status or a descriptor holds only a device and an inode."""

    def __init__(self) -> None:
        self._names: defaultdict[tuple[int, int], dict[Path, str]] = defaultdict(dict)

    def add(self, name: str) -> None:
        for inode in _inodes(name):
            self._names[inode][Path(name).absolute()] = name

    def of(self, status: os.stat_result) -> list[str]:
        """Those that still lead to the file: as they were given, unless the current folder has changed since."""
        inode = (status.st_dev, status.st_ino)
        names = []
        for path, name in self._names[inode].items():
            if Path(name).absolute() != path:
                name = str(path)
            if inode in _inodes(name):
                names.append(name)
        return names

    def resolve(self, path: str | bytes | int, folder: int | None = None) -> str:
        """The name of a descriptor, or of a path that counts from the descriptor of a `folder`.

        Raises:
            LookupError: The descriptor was opened out of sight.
        """
        if isinstance(path, int):
            return self.of(os.fstat(path))[0]
        name = os.fsdecode(path)
        if folder is None or folder < 0:  # Audit events give a negative number for none.
            return name
        return str(Path(self.resolve(folder), name))


def _inodes(name: str) -> set[tuple[int, int]]:
    """A link's own, and its target's."""
    inodes = set()
    for look in (os.lstat, os.stat):
        with contextlib.suppress(OSError):
            status = look(name)
            inodes.add((status.st_dev, status.st_ino))
    return inodes
