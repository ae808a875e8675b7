"""Running users' Python files, and pointing at their lines when they fail."""

import ast
import contextlib
import hashlib
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path

from rltoolkit.core.errors import InputError
from rltoolkit.files import installed

# The folders that are on the import path only because a plug-in was loaded from them.
_added_folders: set[str] = set()


class PluginError(InputError):
    """A failure inside a user's code. The message shows their line."""


def load(path: Path, needs: str | None = None) -> types.ModuleType:
    """Run a plug-in afresh. It can import the modules beside it, and must define any function that it `needs`."""
    import cloudpickle

    helpers = sources(path)[1:]
    path = path.resolve()
    module = types.ModuleType(module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    local = {file.relative_to(path.parent).parts[0].removesuffix(".py") for file in helpers}
    # An earlier version, or another plug-in's module of the same name, must not stand in for these.
    for name in _users_modules(local):
        del sys.modules[name]
    _add_to_import_path(str(path.parent), first=bool(local))
    with blamed(), _no_bytecode():
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    # So that what it defines can be saved, or sent to a worker, without the file.
    for name in (module.__name__, *_users_modules(local)):
        cloudpickle.register_pickle_by_value(sys.modules[name])
    if needs and not callable(getattr(module, needs, None)):
        raise InputError(f"{path} must define a function named {needs}. `rltoolkit new` writes an example.")
    return module


def _users_modules(packages: set[str]) -> list[str]:
    """The names of the user's loaded modules that are, or lie in, these packages."""
    return [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in packages and is_users(getattr(module, "__file__", None))
    ]


def _add_to_import_path(folder: str, first: bool) -> None:
    if folder in sys.path:
        sys.path.remove(folder)
    else:
        _added_folders.add(folder)
    if first:
        sys.path.insert(0, folder)
    else:
        sys.path.append(folder)


@contextlib.contextmanager
def _no_bytecode() -> Iterator[None]:
    """Cached bytecode misses edits made within a second."""
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def plain_import_path() -> list[str]:
    """`sys.path` without the folders that loading plug-ins has added."""
    return [folder for folder in sys.path if folder not in _added_folders]


def module_name(path: Path) -> str:
    """What a plug-in is called in `sys.modules`."""
    return f"plugin_{hashlib.sha1(bytes(path.resolve())).hexdigest()[:12]}"


def sources(path: Path) -> list[Path]:
    """A plug-in, then every module in its folder that it imports, directly or not."""
    found = [path.resolve()]
    folder = found[0].parent
    if not found[0].is_file():
        raise InputError(f"There is no file {path}.")
    for file in found:
        with blamed():
            tree = ast.parse(file.read_bytes(), file)
        for base, name in _imports(tree, file, folder):
            found.extend(source for source in _module_files(base, name) if source not in found)
    return found


def _module_files(folder: Path, name: str) -> Iterator[Path]:
    """The files that importing `a.b.c` from this folder may run: those of `a`, `a.b` and `a.b.c`."""
    stem = folder
    for part in name.split("."):
        stem /= part
        yield from filter(Path.is_file, [stem.with_name(f"{stem.name}.py"), stem / "__init__.py"])


def imported(path: Path) -> set[str]:
    """The top-level names that a file imports, if it is Python."""
    if path.suffix != ".py":
        return set()
    tree = ast.parse(path.read_bytes())
    return {name.partition(".")[0] for _, name in _imports(tree, path, path.parent)}


def _imports(tree: ast.AST, file: Path, folder: Path) -> Iterator[tuple[Path, str]]:
    """Each dotted name that a file imports, and the folder that it is relative to."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((folder, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else folder
            for alias in node.names:
                parts = filter(None, [node.module, alias.name])  # `from . import name` has no module.
                yield base, ".".join(parts)


def users_line(error: BaseException) -> str | None:
    """The error, under the last line of a user's own code that it passed through."""
    if isinstance(error, PluginError):
        return str(error)
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}\n    {(error.text or '').strip()}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
    if not frames:
        return None
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {cause}\n    {frames[-1].line}"


@contextlib.contextmanager
def blamed(unless: type[Exception] | tuple[()] = ()) -> Iterator[None]:
    """Turn a failure inside a user's code into an `InputError` that shows their line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, unless):
            raise
        message = users_line(error)
        if message is None:
            raise
        raise PluginError(message) from error


def is_users(filename: object) -> bool:
    """Whether this names a Python file of the user's own."""
    if not isinstance(filename, str) or not filename.endswith(".py"):
        return False
    return Path(filename).is_file() and not installed.is_library(Path(filename))
