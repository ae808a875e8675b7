"""A worker's record of what its runs have read."""

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import psutil

from rltoolkit.benchmark.reuse import fingerprints, inputs
from rltoolkit.benchmark.reuse.inputs import MISSING, Input, Inputs, Question
from rltoolkit.files import installed

# Files of these types are the kernel's live view of itself, not stored data.
_KERNEL_FILE_SYSTEMS = ("proc", "sysfs", "cgroup", "cgroup2")


class Journal:
    """It lasts as long as its process, since any module may keep data from one run for the next.

    Attributes:
        unseen: The ways in which a run may have read something that could not be noted.
        has_compiled_code: Whether a library is loaded that may open files without Python's knowing.
    """

    def __init__(self, variables: Mapping[str, str | None], fixed: Iterable[str]) -> None:
        """`variables` is the environment that the process began with. Those that are `fixed` are our own."""
        self.unseen: set[str] = set()
        self.has_compiled_code = False
        self._variables = variables
        self._fixed = set(fixed)
        self._seen: set[Input] = set()
        self._answers: dict[tuple[object, ...], str] = {}
        self.begin()

    @property
    def holds_data(self) -> bool:
        """Whether the process may hold anything that a different environment or agent does not depend on."""
        return bool(self.unseen) or any(item.question != Question.VERSION for item in self._seen)

    def begin(self) -> None:
        """Start a run."""
        self._folder = Path.cwd()
        self._sources: dict[Path, str] = {}
        self._created: set[Path] = set()
        self._written: set[Path] = set()
        self._suspects: dict[Path, Input] = {}

    def add_sources(self, sources: Mapping[Path, bytes]) -> None:
        """Files that the run's key already covers."""
        self._sources |= {path: fingerprints.of_bytes(data) for path, data in sources.items()}

    def suspect(self, name: str) -> None:
        """Note a file that the run's code names. It counts if compiled code turns out to be there to read it."""
        path = Path(name).absolute()
        if path in self._suspects or path in self._sources or not path.is_file():
            return
        if not (self._is_output(path) or self._is_installed(path) or _is_kernels(path) or path in self._databases()):
            self._suspects[path] = Input(Question.CONTENTS, name, self._answer(Question.CONTENTS, name))

    def asked(self, question: Question, name: str) -> None:
        """Note a question about a path, just before the run gets its answer."""
        path = Path(name).absolute()
        if self._is_output(path) or self._is_installed(path) or _is_kernels(path):
            return
        if question == Question.CONTENTS and path.is_fifo():
            self.unseen.add("a pipe")
        if Path.cwd() != self._folder:
            name = str(path)
        found = self._answer(question, name)
        if self._sources.get(path) != found:
            self._seen.add(Input(question, name, found))

    def asked_variable(self, name: str) -> None:
        if name not in self._fixed:
            self._seen.add(Input(Question.VARIABLE, name, inputs.of_variable(self._variables.get(name))))

    def writes(self, name: str, replaces: bool) -> None:
        """Note a file or folder that is about to be written. What the run itself made is no input."""
        path = Path(name).absolute()
        self._written.add(path)
        if replaces or not path.exists():
            self._created.add(path)

    def end(self, anchors: Sequence[str]) -> Inputs:
        if self.has_compiled_code:
            explained = self._written | self._databases()
            self._seen |= {item for path, item in self._suspects.items() if path not in explained}
        # A run that found a file missing and made it, as with a cache, stands for as long as that file does.
        for item in list(self._seen):
            path = self._folder / item.name
            if item.answer == MISSING and path in self._created:
                self._seen.remove(item)
                self._seen.add(Input(Question.CONTENTS, item.name, inputs.answer(Question.CONTENTS, str(path))))
        return {"seen": sorted(self._seen), "unseen": sorted(self.unseen), "anchors": list(anchors)}

    def _databases(self) -> set[Path]:
        return {self._folder / item.name for item in self._seen if item.question == Question.DATABASE}

    def _is_output(self, path: Path) -> bool:
        return path in self._created or not self._created.isdisjoint(path.parents)

    def _is_installed(self, path: Path) -> bool:
        """Whether some version covers the file. If a distribution's does, that is noted in its place."""
        if path.is_relative_to(installed.PACKAGE) or installed.is_standard(path):
            return True
        owner = installed.distribution_of(path)
        if owner is not None:
            self._seen.add(Input(Question.VERSION, owner, _version(owner)))
        return owner is not None

    def _answer(self, question: Question, name: str) -> str:
        """A file that is opened at every step is read again only when it has changed."""
        state = (question, _stamp(name), _stamp(f"{name}-wal"), name)
        if state not in self._answers:
            self._answers[state] = inputs.answer(question, name)
        return self._answers[state]


@functools.cache
def _version(distribution: str) -> str:
    return inputs.answer(Question.VERSION, distribution)


def _stamp(name: str) -> tuple[int, ...] | None:
    with contextlib.suppress(OSError):
        status = Path(name).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _is_kernels(path: Path) -> bool:
    return any(map(Path(os.path.normpath(path)).is_relative_to, _kernel_mounts()))


@functools.cache
def _kernel_mounts() -> list[str]:
    return [mount.mountpoint for mount in psutil.disk_partitions(all=True) if mount.fstype in _KERNEL_FILE_SYSTEMS]
