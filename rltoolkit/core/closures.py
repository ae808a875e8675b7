"""Copying a function so that it reads other objects, which `copy.deepcopy` does not do.

A wrapper may hold `lambda reward: reward + env.unwrapped.state[0]`. In a copy of that wrapper, it must read the copy
of `env`. cloudpickle can copy such a function, and pickle's persistent ids say what stands in for each variable.
"""

import contextlib
import inspect
import io
import pickle
import sys
import threading
from collections.abc import Iterator, Mapping
from types import FunctionType, MethodType, ModuleType

import cloudpickle

_REGISTERING = threading.Lock()


def with_replacements(function: FunctionType, replacements: Mapping[int, object]) -> FunctionType:
    """The function, reading `replacements[id(x)]` where it, or a function that it calls, read `x`.

    Its other variables still name the very objects that they did. If it reads no such `x`, it is returned as it is.
    """
    stream = io.BytesIO()
    pickler = _Pickler(stream, replacements)
    with _by_value(sys.modules.get(function.__module__)):
        pickler.dump(function)
    if not pickler.has_replaced:
        return function
    stream.seek(0)
    copied: FunctionType = _Unpickler(stream, {**pickler.shared, **replacements}).load()
    return copied


@contextlib.contextmanager
def _by_value(module: ModuleType | None) -> Iterator[None]:
    """Pickle this module's functions as code. By its name, a function would go on reading the module's variables."""
    with _REGISTERING, contextlib.ExitStack() as stack:
        if module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles only code. Each variable goes by its id."""

    def __init__(self, stream: io.BytesIO, replacements: Mapping[int, object]) -> None:
        super().__init__(stream)
        self._replacements = replacements
        self.shared: dict[int, object] = {}
        self.has_replaced = False

    def persistent_id(self, thing: object) -> int | None:
        if id(thing) in self._replacements:
            self.has_replaced = True
            return id(thing)
        if isinstance(thing, type | ModuleType):
            self._share(thing)
        return id(thing) if id(thing) in self.shared else None

    def reducer_override(self, thing: object) -> object:
        if isinstance(thing, FunctionType):
            for value in _variables(thing):
                self._share(value)
        return super().reducer_override(thing)

    def _share(self, value: object) -> None:
        if isinstance(value, MethodType) and id(value.__self__) in self._replacements:
            self.shared[id(value.__func__)] = value.__func__
        elif not isinstance(value, FunctionType):
            self.shared[id(value)] = value


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, objects: Mapping[int, object]) -> None:
        super().__init__(stream)
        self._objects = objects

    def persistent_load(self, identity: int) -> object:
        return self._objects[identity]


def _variables(function: FunctionType) -> list[object]:
    """Everything from outside that a function may read."""
    return [
        *function.__globals__.values(),
        *inspect.getclosurevars(function).nonlocals.values(),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *vars(function).values(),
    ]
