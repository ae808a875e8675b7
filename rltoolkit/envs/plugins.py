"""Running users' Python files, and pointing at their lines when they fail."""

import ast
import contextlib
import hashlib
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rltoolkit.errors import InputError

_LIBRARIES = (Path(__file__).parents[1], *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")))


class PluginError(InputError):
    """A failure inside a user's code. The message shows their line."""


def load(path: Path, needs: str) -> types.ModuleType:
    """Run a plug-in afresh. It can import the modules beside it, and must define the function `needs`."""
    import cloudpickle

    path, files = path.resolve(), sources(path)
    module = types.ModuleType(module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    local = {file.relative_to(path.parent).parts[0].removesuffix(".py") for file in files[1:]}
    for name, old in list(sys.modules.items()):
        # An earlier version, or another plug-in's module of the same name, must not stand in for these.
        if name.partition(".")[0] in local and is_users(getattr(old, "__file__", None)):
            del sys.modules[name]
    if (folder := str(path.parent)) in sys.path:
        sys.path.remove(folder)
    if local:
        sys.path.insert(0, folder)
    wrote, sys.dont_write_bytecode = (sys.dont_write_bytecode, True)  # Cached bytecode misses edits within a second.
    try:
        with blamed():
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        sys.dont_write_bytecode = wrote
        if not local:
            sys.path.append(folder)
    # So that what it defines can be saved, or sent to a worker, without the file.
    for name, part in list(sys.modules.items()):
        if part is module or (name.partition(".")[0] in local and is_users(getattr(part, "__file__", None))):
            cloudpickle.register_pickle_by_value(part)
    if not callable(getattr(module, needs, None)):
        raise InputError(f"{path} must define a function named {needs}. `rltoolkit new` writes an example.")
    return module


def module_name(path: Path) -> str:
    """What a plug-in is called in `sys.modules`."""
    return f"plugin_{hashlib.sha1(bytes(path.resolve())).hexdigest()[:12]}"


def sources(path: Path) -> list[Path]:
    """A plug-in, then every module in its folder that it imports, directly or not."""
    found, folder = [path.resolve()], path.resolve().parent
    if not found[0].is_file():
        raise InputError(f"There is no file {path}.")
    for file in found:
        with blamed():
            tree = ast.parse(file.read_bytes(), file)
        for base, name in _imports(tree, file, folder):
            for depth in range(1, name.count(".") + 2):
                stem = base.joinpath(*name.split(".")[:depth])
                options = stem.with_name(f"{stem.name}.py"), stem / "__init__.py"
                found.extend(option for option in options if option.is_file() and option not in found)
    return found


def imported(path: Path) -> set[str]:
    """The top-level names that a file imports, if it is Python."""
    tree = ast.parse(path.read_bytes() if path.suffix == ".py" else b"")
    return {name.partition(".")[0] for _, name in _imports(tree, path, path.parent)}


def _imports(tree: ast.AST, file: Path, folder: Path) -> Iterator[tuple[Path, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((folder, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else folder
            yield from ((base, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names)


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
        if isinstance(error, unless) or (message := users_line(error)) is None:
            raise
        raise PluginError(message) from error


def is_users(filename: Any) -> bool:
    if not isinstance(filename, str) or not filename.endswith(".py"):
        return False
    return is_outside_libraries(Path(filename))


def is_outside_libraries(path: Path) -> bool:
    return path.is_file() and "site-packages" not in path.parts and not any(map(path.is_relative_to, _LIBRARIES))
