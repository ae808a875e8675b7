"""Digests of Python objects, which are the same in every process for objects that would behave the same."""

import contextlib
import copyreg
import functools
import hashlib
import os
import random
import sys
import types
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from rltoolkit.files import plugins

# 80 bits: no two of a folder's runs will collide, and the name of a file stays short.
DIGITS = 20
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_ATOMS = {type(None), bool, int, float, complex}
# The last protocol under which objects hand over their contents as plain bytes.
_PROTOCOL = 4
# What Python adds to a class, which says nothing of its behaviour.
_INCIDENTAL = {
    "__dict__",
    "__weakref__",
    "__module__",
    "__doc__",
    "__firstlineno__",
    "_abc_impl",
    "__slotnames__",
    "__dataclass_fields__",
    "__dataclass_params__",
}


def digest(*parts: object) -> str:
    """Users' functions and classes count by what they do and refer to, not by their names or line numbers."""
    return Digester().digest(parts)


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGITS]


def home() -> Path:
    """The folder of the running script, or the current one in a notebook."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return Path(script).absolute().parent if script else Path.cwd()


class Digester:
    """Walks objects, once each, and keeps the short `texts` that it meets, since some of them may name files.

    `rebuilt` is for objects that each run makes afresh from their source. Their absolute paths and the states of
    their random generators are left out: the source and the run's inputs already account for both.
    """

    def __init__(self, rebuilt: bool = False) -> None:
        self.texts: set[str] = set()
        self._rebuilt = rebuilt
        self._home = f"{home()}{os.sep}"
        # Each object is held, so that its id is not given to another.
        self._seen: dict[int, tuple[object, str]] = {}
        self._depth = 0

    def digest(self, value: object) -> str:
        try:
            return of_bytes(self._describe(value).encode())
        except RecursionError:
            self._seen.clear()
            self._depth = 0
            return of_bytes(repr(_pickled(value)).encode())

    def _describe(self, value: object) -> str:
        if type(value) in _ATOMS:
            return repr(value)
        if type(value) is str or isinstance(value, PurePath):
            return ascii(self._text(str(value)))
        if type(value) in (tuple, list) and _ATOMS.issuperset(map(type, value)):  # type: ignore[call-overload]
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, f"cycle to depth {self._depth}")
            self._depth += 1
            described = ",".join(map(self._describe, self._parts(value)))
            self._depth -= 1
            self._seen[id(value)] = (value, of_bytes(described.encode()))
        return self._seen[id(value)][1]

    def _text(self, text: str) -> str:
        """A path counts without the place of the project, which may move."""
        self.texts.add(text)
        if self._rebuilt and _is_absolute_path(text):
            return "a path"
        if f"{text}{os.sep}".startswith(self._home):
            return f"home: {text[len(self._home) :]}"
        return text

    def _parts(self, value: Any) -> list[object]:
        """The things that make up a value."""
        kind = type(value)
        if kind in (tuple, list):
            return [kind.__name__, *value]
        if kind in (dict, types.MappingProxyType):
            return ["dict", *value.keys(), *value.values()]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self._describe, value))]
        if kind is bytes:
            return [of_bytes(value)]
        if kind in (np.ndarray, np.memmap):
            return [str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
        if self._rebuilt and isinstance(value, GENERATORS):
            return [kind]
        return _code_parts(value) or _object_parts(value)


def attributes(value: object) -> dict[str, object]:
    """An object's attributes, without those that it only works out from the others and keeps."""
    return _uncached(type(value), vars(value))


def _uncached(kind: type, state: dict[str, object]) -> dict[str, object]:
    return {
        name: item
        for name, item in state.items()
        if not isinstance(getattr(kind, str(name), None), functools.cached_property)
    }


def _code_parts(value: object) -> list[object] | None:
    """The parts of a module, class or function. None for anything else."""
    match value:
        case types.ModuleType() if _is_own_module(value):
            return [path.read_bytes() for path in plugins.sources(Path(str(value.__file__)))]
        case types.ModuleType():
            return [value.__name__]
        case types.CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case types.MethodType():
            return [value.__func__, value.__self__]
        case property() | staticmethod() | classmethod() | functools.cached_property():
            return [getattr(value, name, None) for name in ("fget", "fset", "__func__", "func")]
        case types.FunctionType() if _is_own(value):
            defaults = [value.__defaults__, value.__kwdefaults__]
            return [value.__code__, defaults, list(_closure(value)), _globals(value), vars(value)]
        case types.FunctionType():
            return [value.__module__, value.__qualname__, list(_closure(value))]
        case type() if _is_own(value):
            return [value.__bases__, sorted(item for item in vars(value).items() if item[0] not in _INCIDENTAL)]
        case type():
            return [value.__module__, value.__qualname__]
    # Numba and functools.cache keep the function that they stand for.
    for name in ("py_func", "__wrapped__"):
        if callable(value) and name in getattr(value, "__dict__", ()):
            return [type(value), vars(value)[name]]
    return None


def _object_parts(value: Any) -> list[object]:
    """What pickle would keep of an object or, if it refuses, the object's attributes."""
    kind = type(value)
    if isinstance(value, gymnasium.Env):  # Some pickle only their arguments.
        return [kind, attributes(value)]
    if hasattr(kind, "__dlpack__") and hasattr(kind, "tolist"):  # A pickled tensor holds its address in memory.
        return [kind, str(value.dtype), value.tolist()]
    try:
        reducer = copyreg.dispatch_table.get(kind)
        reduced = reducer(value) if reducer else value.__reduce_ex__(_PROTOCOL)
    except Exception:
        return [kind, attributes(value) if hasattr(value, "__dict__") else _pickled(value)]
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return [_uncached(kind, part) if type(part) is dict else part for part in parts]


def _pickled(value: object) -> bytes | None:
    """None for such things as locks and connections, which hold no data of their own."""
    with contextlib.suppress(Exception):
        return bytes(cloudpickle.dumps(value))
    return None


def _closure(function: types.FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents


def _globals(function: types.FunctionType) -> dict[str, object]:
    """The globals that a function names, and whatever it names in the user's modules among them."""
    names = sorted(_names(function.__code__) - {"__name__"})
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for prefix, module in list(used.items()):
        if isinstance(module, types.ModuleType) and _is_own_module(module):
            used |= {f"{prefix}.{name}": vars(module)[name] for name in names if name in vars(module)}
    return used


def _names(code: types.CodeType) -> set[str]:
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return set(code.co_names).union(*inner)


def _is_own(thing: type | types.FunctionType) -> bool:
    """Whether a function or class is the user's: from their file, a notebook or the prompt."""
    module = sys.modules.get(thing.__module__)
    return thing.__module__ == "__main__" or module is None or _is_own_module(module)


def _is_own_module(module: types.ModuleType) -> bool:
    return plugins.is_users(getattr(module, "__file__", None))


def _is_absolute_path(text: str) -> bool:
    """Text that merely starts with a slash, such as a row of a maze, is not one."""
    if not text.startswith((os.sep, Path.home().anchor)):
        return False
    return any(os.path.lexists(place) for place in (Path(text), *Path(text).parents[:-1]))
