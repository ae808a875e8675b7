"""Digests of everything that a result depends on, so that no change can bring back an old one."""

import contextlib
import functools
import hashlib
import os
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from rltoolkit.envs import plugins

_watchers: list[set[Path]] = []
# What Python adds to a class, which says nothing of its behaviour.
_INCIDENTAL = (
    "__dict__",
    "__weakref__",
    "__module__",
    "__doc__",
    "__firstlineno__",
    "_abc_impl",
    "__slotnames__",
    "__dataclass_fields__",
    "__dataclass_params__",
)


def digest(*parts: Any) -> str:
    """Users' functions and classes count by what they do and refer to, not by their names or line numbers."""
    return hashlib.sha1(repr(_described(parts, {})).encode()).hexdigest()[:20]


@contextlib.contextmanager
def reading() -> Iterator[list[bytes]]:
    """Afterwards, holds a digest of each data file of the user's that was read in the meantime."""
    _start_listening()
    paths: set[Path] = set()
    _watchers.append(paths)
    contents: list[bytes] = []
    try:
        yield contents
    finally:
        _watchers.pop()
    for path in sorted(paths):
        with path.open("rb") as file:
            contents.append(hashlib.file_digest(file, "sha1").digest())


@functools.cache
def _start_listening() -> None:
    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if (
            _watchers
            and event == "open"
            and isinstance(arguments[0], str | Path)
            and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ):
            path = Path(arguments[0]).absolute()
            incidental = path.suffix in (".py", ".pyc", ".nbi", ".nbc") or path.parts[1:2] in (
                ("proc",),
                ("sys",),
                ("etc",),
                ("usr",),
            )
            if (
                not incidental
                and not any(part.startswith(".cache") or part.endswith("-info") for part in path.parts)
                and plugins.is_outside_libraries(path)
            ):
                _watchers[-1].add(path)

    sys.addaudithook(listen)


def _described(value: Any, seen: dict[int, Any]) -> Any:
    if value is None or isinstance(value, str | bytes | int | float | Path):
        return value
    if id(value) in seen:
        return "again"
    # Holding the value keeps its id from being reused while this branch is described.
    describe = functools.partial(_described, seen=seen | {id(value): value})
    match value:
        case dict():
            return sorted((repr(describe(key)), describe(item)) for key, item in value.items())
        case list() | tuple():
            return list(map(describe, value))
        case set() | frozenset():
            return sorted(repr(describe(item)) for item in value)
        case types.ModuleType():
            own = plugins.is_users(file := getattr(value, "__file__", None))
            return [path.read_bytes() for path in plugins.sources(Path(str(file)))] if own else value.__name__
        case types.CodeType():
            return describe([value.co_code, value.co_consts, value.co_names])
        case functools.partial():
            return describe([value.func, value.args, value.keywords])
        case types.MethodType():
            return describe([value.__func__, value.__self__])
        case property() | staticmethod() | classmethod() | functools.cached_property():
            return describe([getattr(value, name, None) for name in ("fget", "__func__", "func")])
        case types.FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            if not _is_own(value):
                return describe([value.__module__, value.__qualname__, cells])
            used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
            return describe([value.__code__, value.__defaults__, value.__kwdefaults__, cells, used, vars(value)])
        case type():
            members = {name: item for name, item in vars(value).items() if name not in _INCIDENTAL}
            return describe([value.__bases__, members]) if _is_own(value) else [value.__module__, value.__qualname__]
        case _ if hasattr(value, "py_func"):  # Compiled by Numba.
            return describe(value.py_func)
        case _ if hasattr(value, "__dict__") and (
            _is_own(type(value)) or type(value).__module__.startswith(("rltoolkit", "gymnasium"))
        ):
            cached = {
                name
                for kind in type(value).__mro__
                for name, item in vars(kind).items()
                if isinstance(item, functools.cached_property)
            }
            return describe([type(value), {name: item for name, item in vars(value).items() if name not in cached}])
    for hasher in (joblib.hash, cloudpickle.dumps):
        with contextlib.suppress(Exception):
            return hasher(value)
    return type(value).__qualname__


def _is_own(thing: Any) -> bool:
    """Whether a function or class is the user's: from their file, a notebook or the prompt."""
    module = sys.modules.get(thing.__module__)
    return thing.__module__ == "__main__" or module is None or plugins.is_users(getattr(module, "__file__", None))


def _names(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))
