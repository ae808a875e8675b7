"""The files that a report adds to a folder. It remakes only what has changed, and never one that is not its own."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypedDict

from rltoolkit.files import output

_LEDGER = "runs/published"


class _Entry(TypedDict):
    """A digest of what a file was made from, and of the contents that we gave it: now, and the time before."""

    source: str
    contents: list[str]


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._before = _read_ledger(folder / _LEDGER)
        self._entries: dict[str, _Entry] = {}
        self._files: dict[str, bytes] = {}

    def add(self, name: str, contents: bytes, source: str = "") -> None:
        self._files[name] = contents
        self._entries[name] = {"source": source, "contents": [digest(contents)]}

    def add_figure(self, name: str, source: str, render: Callable[[], Mapping[str, bytes]]) -> bytes:
        """NAME.pdf and NAME.svg, rendered only if those here were made from something else. Returns the SVG."""
        files = {kind: self._current(f"{name}.{kind}", source) for kind in ("pdf", "svg")}
        if not all(files.values()):
            files = dict(render())
        for kind, contents in files.items():
            self.add(f"{name}.{kind}", contents, source)
        return files["svg"]

    def write(self) -> list[Path]:
        """Also removes our files that are no longer wanted. Returns the user's own, or edited, that were in the way."""
        found = {name: digest(self._read(name)) for name in {*self._files, *self._before} if self._exists(name)}
        changed = [name for name, entry in self._entries.items() if found.get(name) != entry["contents"][0]]
        ours = {name for name in found if name in self._before and found[name] in self._before[name]["contents"]}
        for name in ours - self._files.keys():
            (self._folder / name).unlink()
        for name in ours.intersection(changed):
            self._entries[name]["contents"].append(found[name])
        # The ledger comes first and lists both contents, so that a file is known as ours wherever this is stopped.
        output.write_text(self._folder / _LEDGER, json.dumps(self._entries))
        in_the_way = []
        for name in changed:
            path = self._folder / name
            if path.parent.is_file() or (name in found and name not in ours):
                in_the_way.append(path)
                continue
            path.parent.mkdir(exist_ok=True)
            output.write_bytes(path, self._files[name])
        return in_the_way

    def _current(self, name: str, source: str) -> bytes:
        """Empty unless the file is as we made it, from this source."""
        entry = self._before.get(name)
        if entry is None or entry["source"] != source:
            return b""
        contents = self._read(name)
        return contents if digest(contents) == entry["contents"][0] else b""

    def _exists(self, name: str) -> bool:
        return (self._folder / name).exists()

    def _read(self, name: str) -> bytes:
        path = self._folder / name
        return path.read_bytes() if path.is_file() else b""


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def is_within(name: str) -> bool:
    """Whether a name, read from a folder that may be anybody's, stays inside it."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _read_ledger(path: Path) -> dict[str, _Entry]:
    try:
        entries = json.loads(path.read_text(encoding="utf-8"))
        return {
            name: {"source": entry["source"], "contents": [entry["contents"][0], *entry["contents"][1:]]}
            for name, entry in entries.items()
            if is_within(name)
        }
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return {}
