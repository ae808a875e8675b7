"""Pickles of users' own objects, which go on opening when the things of ours that they hold are moved or renamed.

A plain pickle names a class by its module, and an object's state by its attributes. Ours are named by their tags in
the schema or, failing that, by their lasting names.
"""

import copyreg
import dataclasses
import importlib
import io
import pickle
import types
from typing import Any, ClassVar

import cloudpickle

from rltoolkit.files.saved import format_1, lasting_names, schema

_PACKAGE = "rltoolkit"


def dumps(value: object) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def loads(data: bytes) -> Any:
    """Runs whatever code the pickle asks for. It may be from `dumps`, or a plain one from any release."""
    return _Unpickler(io.BytesIO(data)).load()


def _is_ours(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] == _PACKAGE


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, thing: object) -> str | None:
        """The lasting name of one of our modules, classes, functions or methods."""
        if isinstance(thing, types.ModuleType) and _is_ours(thing.__name__):
            return lasting_names.name_of(thing)
        if isinstance(thing, type | types.FunctionType) and _is_ours(thing.__module__):
            return lasting_names.name_of(thing)
        return None

    def reducer_override(self, thing: object) -> Any:
        """An object that is in the schema has its state pickled under the stored names."""
        kind = _kind_of(thing)
        if kind is None or kind.maker or isinstance(thing, tuple):  # Those have no state with names.
            return super().reducer_override(thing)
        return copyreg.__newobj__, (type(thing),), kind.take_apart(thing)  # type: ignore[attr-defined]


class _Unpickler(pickle._Unpickler):
    """Built on the unpickler that is written in Python, since only that one shows us a state before it is set."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def persistent_load(self, name: str) -> Any:
        return lasting_names.resolve(name)

    def find_class(self, module: str, name: str) -> Any:
        if _is_ours(module):
            return lasting_names.resolve(f"{module.removeprefix(f'{_PACKAGE}.')}:{name}")
        found = super().find_class(module, name)
        return _import if found is cloudpickle.cloudpickle.subimport else found

    def load_build(self) -> None:
        """The instruction that sets an object's state, which is on top of it on the stack."""
        thing, state = self.stack[-2:]
        if isinstance(state, dict):
            self.stack[-1] = _present_state(thing, state)
        super().load_build()  # type: ignore[misc]

    def load_newobj(self) -> None:
        """The instruction that makes an object. A named tuple is given its fields here, and may have gained some."""
        owner, arguments = self.stack[-2:]
        if _is_ours(owner.__module__) and issubclass(owner, tuple):
            entry = lasting_names.entry_of(owner)
            if entry is not None:
                newer = owner._fields[len(arguments) :]
                self.stack[-1] = (*arguments, *(entry.added[name] for name in newer if name in entry.added))
        super().load_newobj()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = load_build
    dispatch[pickle.NEWOBJ[0]] = load_newobj


def _import(module: str) -> Any:
    if not _is_ours(module):
        return importlib.import_module(module)
    name = module.removeprefix(f"{_PACKAGE}.")
    if name in lasting_names.NAMES:
        return lasting_names.resolve(name)
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        # A function that uses `rl` is pickled with each folder of ours that shares its name with any attribute in
        # the code, such as `self.finite`. It does not use them.
        return importlib.import_module(_PACKAGE)


def _kind_of(thing: object) -> schema.Kind | None:
    tag = schema.tag_of(type(thing))
    return None if tag is None else schema.KINDS[tag]


def _present_state(thing: object, state: dict[str, Any]) -> dict[str, Any]:
    """A pickled state, under the attributes' present names, and with the defaults of fields added since."""
    ours = [owner for owner in type(thing).__mro__ if _is_ours(owner.__module__)]
    if not ours:
        return state
    tag = schema.tag_of(type(thing))
    if tag is None:
        for entry in filter(None, map(lasting_names.entry_of, ours)):
            state = entry.upgraded(state)
    else:
        state = schema.KINDS[tag].attributes(format_1.upgraded(tag, state))
        # Anything but a field was cached, perhaps in a form that is no longer used.
        names = {one.name for one in _fields(thing)}
        state = {name: value for name, value in state.items() if name in names}
    return _defaults(thing) | state


def _defaults(thing: object) -> dict[str, Any]:
    """Those that a dataclass makes for each instance. The others it has as attributes of the class."""
    # A user's class is pickled whole, with its own copy of `dataclasses.MISSING`, so there is no comparing with that.
    return {one.name: one.default_factory() for one in _fields(thing) if callable(one.default_factory)}


def _fields(thing: object) -> tuple[dataclasses.Field[object], ...]:
    if dataclasses.is_dataclass(thing):
        return dataclasses.fields(thing)
    return ()
