"""A suite's environments and agents as a worker needs them, each with a digest of what it is."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import gymnasium

from rltoolkit.agents import catalog
from rltoolkit.agents.deep import classes
from rltoolkit.benchmark.reuse import built
from rltoolkit.benchmark.reuse.fingerprints import Digester
from rltoolkit.core.errors import InputError
from rltoolkit.envs import loading, registry, wrappers
from rltoolkit.envs.wrappers import Env
from rltoolkit.files import plugins

if TYPE_CHECKING:  # A worker has no use for pydantic.
    from rltoolkit.benchmark.suite import AgentEntry, Entry, EnvEntry, Options


@dataclass(frozen=True)
class Source:
    """An environment or agent.

    Attributes:
        name: A built-in name, a file's full path, a Gymnasium spec, or the object itself.
        files: The contents of that file, and of the maps or local modules that go with it.
        reads: The files and folders that the suite says it reads, or None if the suite does not say.
        mentions: The existing files that its code, options or attributes name.
        model: A digest of its finite model, where a plug-in builds nothing else.
    """

    label: str
    name: object
    options: Options
    files: dict[Path, bytes]
    digest: str
    reads: list[str] | None
    mentions: list[str]
    model: str | None = None

    @property
    def folder(self) -> Path | None:
        return self.name.parent if isinstance(self.name, Path) else None


RANDOM_PLAY = Source("random", "random", options={}, files={}, digest="random", reads=None, mentions=[])


def environments(entry: EnvEntry, folder: Path) -> Iterator[tuple[Source, Env]]:
    """Each variant of an entry, and the environment that it makes."""
    for label, options in entry.variants():
        name = _located(entry.name, folder)
        make = functools.partial(loading.make, name, **options)
        env = built.seeded(make)
        digester = Digester(rebuilt=True)
        facts: list[object] = [wrappers.time_limit(env)]
        is_registered = isinstance(name, str) and name not in loading.BUILT_IN
        model = None
        if _is_plugin(name):
            facts.append(digester.digest(_function(name, "make")))
            model = built.model(env)
        if _is_plugin(name) or is_registered:
            facts.append(built.state(env, make, digester))
        spec = None
        if is_registered and env.unwrapped.spec is not None:
            spec = gymnasium.registry[env.unwrapped.spec.id]
            facts += [spec.kwargs, spec.entry_point, spec.additional_wrappers]
        source = replace(_source(entry, folder, label, name, options, facts, digester.texts), model=model)
        if spec is not None and ":" not in str(name):  # A worker's registry lacks what the user's script registered.
            source = replace(source, name=spec)
        yield source, loading.as_env(env)


def agents(entry: AgentEntry, folder: Path) -> Iterator[tuple[Source, catalog.Kind]]:
    name = entry.name
    if classes.is_name(name):
        name = _algorithm(str(name), folder)
    elif not (isinstance(name, str) and name in catalog.KINDS):
        name = _located(name, folder)
    kind = built.seeded(functools.partial(catalog.find, name))
    digester = Digester(rebuilt=True)
    facts = []
    if _is_plugin(name):
        facts.append(digester.digest(_function(name, "train")))
    for label, options in entry.variants():
        yield _source(entry, folder, label, name, options, facts, digester.texts), kind


def _algorithm(name: str, folder: Path) -> object:
    """A library's `module:Class` as it is. A user's class is sent itself, and so counts by its code."""
    owner = built.seeded(functools.partial(classes.named, name, folder))
    if name.partition(":")[0] in classes.LIBRARIES:
        return name
    return owner


@contextlib.contextmanager
def unpacked(source: Source) -> Iterator[Source]:
    """The source or, where its files are missing or changed on this machine, a copy of them as they were sent."""
    if all(path.is_file() and path.read_bytes() == data for path, data in source.files.items()):
        yield source
        return
    assert isinstance(source.name, Path)
    root = os.path.commonpath([path.parent for path in source.files])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        copies = {folder / path.relative_to(root): data for path, data in source.files.items()}
        for path, data in copies.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        yield replace(source, name=folder / source.name.relative_to(root), files=copies)


def _source(
    entry: Entry, folder: Path, label: str, name: object, options: Options, facts: Iterable[object], texts: set[str]
) -> Source:
    """A file counts by its name and contents, wherever it lies."""
    files = _files(name)
    identity = name
    folders = [Path()]
    if isinstance(name, Path):
        identity = [name.name, *files.values()]
        folders.append(name.parent)
    digester = Digester()
    digest = digester.digest([identity, sorted(options.items()), entry.reads, *facts])
    mentions = _existing_files(texts | digester.texts, folders)
    return Source(label, name, options, files, digest, _declared(entry, folder), mentions)


def _declared(entry: Entry, folder: Path) -> list[str] | None:
    if entry.reads is None:
        return None
    paths = [folder / path.expanduser() for path in entry.reads]
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}, which is listed under reads.")
    return [str(path.absolute()) for path in paths]


def _existing_files(texts: set[str], folders: list[Path]) -> list[str]:
    # Unlike Path.is_file, this takes text that is too long to be a name.
    is_file = os.path.isfile
    return sorted({str(folder / text) for text in texts for folder in folders if is_file(folder / text)})


def _is_plugin(name: object) -> bool:
    return isinstance(name, Path) and name.suffix.lower() == ".py"


def _function(plugin: object, name: str) -> object:
    """A function of a plug-in that has just been loaded."""
    return getattr(sys.modules[plugins.module_name(Path(str(plugin)))], name)


def _located(name: object, folder: Path) -> object:
    """A file's full path, looked for beside the suite and then here; or the name as it is."""
    if not isinstance(name, str | os.PathLike) or name in loading.BUILT_IN:
        return name
    for path in (folder / name, Path(name).expanduser()):
        if path.is_file():
            return path.resolve()
    return os.fspath(name)


def _files(name: object) -> dict[Path, bytes]:
    if not isinstance(name, Path):
        return {}
    paths = [name]
    if _is_plugin(name):
        paths = plugins.sources(name)
    elif name.suffix.lower() in registry.COMPANIONS:
        companion = registry.resolve(registry.COMPANIONS[name.suffix.lower()])
        paths += filter(None, [companion(name)])
    return {path.resolve(): path.read_bytes() for path in paths}
