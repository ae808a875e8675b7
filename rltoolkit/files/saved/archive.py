"""Writing and reading saved agents, simulators and models: a zip of `contents.json` and the parts that it names.

Only the classes in `schema.KINDS` are rebuilt, from their fields. Anything else is pickled into a part of its own,
which is opened only for a caller who says that they trust the file. docs/saving.md describes the format.
"""

import contextlib
import io
import json
import pickle
import sys
import types
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core.arrays import Array
from rltoolkit.core.errors import InputError
from rltoolkit.files import output
from rltoolkit.files.saved import format_1, schema
from rltoolkit.files.saved.schema import Json

Item = dict[str, Json]

# A small zip can unpack to any size, and would fill the memory.
MAX_BYTES = 8 * 2**30

# Parts that can run code as they are opened. Stable-Baselines3's zips hold pickles.
_CODE_SUFFIXES = (".pickle", ".zip")
# What a cut, altered or foreign file makes the libraries raise.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pickle.UnpicklingError,
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
)
# The stored name of each space -> its class, and the attributes that are its constructor's arguments.
_SPACES: dict[str, tuple[type, tuple[str, ...]]] = {
    "Discrete": (spaces.Discrete, ("n", "start", "dtype")),
    "Box": (spaces.Box, ("low", "high", "dtype")),
    "MultiDiscrete": (spaces.MultiDiscrete, ("nvec", "start", "dtype")),
    "MultiBinary": (spaces.MultiBinary, ("n",)),
    "Tuple": (spaces.Tuple, ("spaces",)),
    "Dict": (spaces.Dict, ("spaces",)),
    "Text": (spaces.Text, ("max_length",)),
}


class Zip(bytes):
    """Another library's zip, which is stored as it is."""


def save(
    path: str | Path, holds: str, value: object, *, overwrite: bool, borrowed: Mapping[str, object] | None = None
) -> None:
    """Write `value`. Where it holds an object in `borrowed`, only that object's name is stored."""
    path = output.writable(path, overwrite)
    with output.replacing(path) as scratch:
        _pack(scratch, str(path), holds, value, borrowed)


def as_bytes(holds: str, value: object, borrowed: Mapping[str, object] | None = None) -> bytes:
    """What `save` would write."""
    buffer = io.BytesIO()
    _pack(buffer, f"The {holds}", holds, value, borrowed)
    return buffer.getvalue()


def _pack(
    target: Path | io.BytesIO, title: str, holds: str, value: object, borrowed: Mapping[str, object] | None
) -> None:
    writer = _Writer({id(item): name for name, item in (borrowed or {}).items()})
    contents = {"format": "rltoolkit", "version": schema.VERSION, "holds": holds, "value": writer.encode(value)}
    if sum(map(_size, writer.parts.values())) > MAX_BYTES:
        raise InputError(f"{title} would unpack to more than {MAX_BYTES // 2**30} GB, which is the limit.")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("contents.json", json.dumps(contents, indent=1))
        for name, data in writer.parts.items():
            _write(file, name, data)


def _size(data: bytes | Array) -> int:
    return len(data) if isinstance(data, bytes) else data.nbytes


def _write(file: zipfile.ZipFile, name: str, data: bytes | Array) -> None:
    """An array goes straight in, since a large model's would not fit in memory twice."""
    if isinstance(data, bytes):
        file.writestr(name, data)
        return
    with file.open(name, "w", force_zip64=True) as part:
        np.save(part, data, allow_pickle=False)


def load(path: str | Path, *, trust: bool, borrow: Callable[[str], object]) -> Any:
    """Read a file. `borrow(name)` supplies what was stored by name."""
    with reading(path) as file:
        item = _contents(file, path)
        if not trust and any(name.endswith(_CODE_SUFFIXES) for name in file.namelist()):
            raise untrusted(path)
        value = _Reader(file, borrow, trust).decode(item)
        if not trust and not (isinstance(item, dict) and "tag" in item):
            raise ValueError("it holds no agent, simulator or model")
        return value


@contextlib.contextmanager
def reading(path: str | Path) -> Iterator[zipfile.ZipFile]:
    """An open zip of a safe size. Whatever goes wrong while it is read becomes an error that names the file."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as file:
            if sum(part.file_size for part in file.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES // 2**30} GB, which is the limit.")
            yield file
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ImportError as error:
        raise InputError(f"{path} needs a package that is not installed: {error}.") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, or was not saved by rltoolkit ({error}).") from None


def is_data(value: object) -> bool:
    """Whether `value` can be saved in a file that opens without trust."""
    writer = _Writer({})
    try:
        writer.encode(value)
    except InputError:
        return False
    return not any(name.endswith(_CODE_SUFFIXES) for name in writer.parts)


def untrusted(path: str | Path) -> InputError:
    return InputError(
        f"{path} holds pickled objects, and loading those can run any code. If you trust its source, pass "
        "--trust (trust=True)."
    )


def _contents(file: zipfile.ZipFile, path: str | Path) -> Json:
    """The item that the file holds, in the present format."""
    contents = json.loads(file.read("contents.json"))
    version = contents["version"]
    if version > schema.VERSION:
        raise InputError(
            f"{path} is in format {version}, from a newer rltoolkit; this one reads up to {schema.VERSION}. Upgrade it."
        )
    item = contents["value"]
    if version == 1:
        item = format_1.migrated(item)
    return item


class _Writer:
    """Turns a value into an item of JSON, and gathers the `parts` that the item names."""

    def __init__(self, borrowed: dict[int, str]) -> None:
        self.borrowed = borrowed
        self.parts: dict[str, bytes | Array] = {}

    def encode(self, value: object) -> Json:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self.borrowed:
            return {"borrowed": self.borrowed[id(value)]}
        if type(value) is tuple or type(value) is list:
            return [self.encode(item) for item in value]
        if type(value) is frozenset:
            return {"set": [self.encode(item) for item in value]}
        if type(value) is bytes:
            return {"bytes": value.hex()}
        if type(value) is range:
            return {"range": [value.start, value.stop, value.step]}
        if type(value) is dict and all(isinstance(key, str) for key in value):
            return {"dict": self._each(value)}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"array": self._add("npy", value)}
        if isinstance(value, Zip):
            return {"zip": self._add("zip", value)}
        return self._space(value) or self._object(value) or self._method(value) or self._pickle(value)

    def _each(self, values: Mapping[str, object]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}

    def _space(self, value: object) -> Item | None:
        if isinstance(value, spaces.Space) and np.dtype(value.dtype).kind == "U":
            # A package's own space of text may hold code, and an agent needs to know only that it is text.
            value = spaces.Text(getattr(value, "max_length", sys.maxsize))
        for name, (owner, attributes) in _SPACES.items():
            if isinstance(value, owner):
                arguments = {attribute: getattr(value, attribute) for attribute in attributes}
                if "dtype" in arguments:
                    arguments["dtype"] = str(arguments["dtype"])
                return {"space": name, "arguments": self.encode(arguments)}
        return None

    def _object(self, value: object) -> Item | None:
        tag = schema.tag_of(type(value))
        if tag is None:
            return None
        return {"tag": tag, "fields": self._each(schema.KINDS[tag].take_apart(value))}

    def _method(self, value: object) -> Item | None:
        if not isinstance(value, types.MethodType):
            return None
        tag = schema.tag_of(type(value.__self__))
        if tag is None:
            return None
        for name, attribute in schema.KINDS[tag].methods.items():
            if attribute == value.__name__:
                return {"method": name, "of": self.encode(value.__self__)}
        return None

    def _pickle(self, value: object) -> Item:
        from rltoolkit.files.saved import pickles

        try:
            return {"pickle": self._add("pickle", pickles.dumps(value))}
        except (pickle.PicklingError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"Cannot save {value!r}: {error}.") from None

    def _add(self, suffix: str, data: bytes | Array) -> str:
        name = f"{len(self.parts)}.{suffix}"
        self.parts[name] = data
        return name


@dataclass(frozen=True)
class _Reader:
    """Turns an item of JSON back into a value."""

    file: zipfile.ZipFile
    borrow: Callable[[str], object]
    trust: bool

    def decode(self, item: Json) -> Any:
        match item:
            case list():
                return tuple(map(self.decode, item))
            case {"set": list(items)}:
                return frozenset(map(self.decode, items))
            case {"bytes": digits}:
                return bytes.fromhex(digits)
            case {"range": [start, stop, step]}:
                return range(start, stop, step)
            case {"dict": dict(entries)}:
                return self._each(entries)
            case {"borrowed": name}:
                return self.borrow(name)
            case {"array": name}:
                return np.load(io.BytesIO(self.file.read(name)), allow_pickle=False)
            case {"zip": name}:
                return Zip(self.file.read(name))
            case {"space": "Dict", "arguments": arguments}:  # Given a dict, and not pairs, it would sort the keys.
                return spaces.Dict(list(self.decode(arguments)["spaces"].items()))
            case {"space": name, "arguments": arguments}:
                owner, _ = _SPACES[name]
                return owner(**self.decode(arguments))
            case {"tag": tag, "fields": dict(fields)}:
                return self._kind(tag).make(self._each(fields))
            case {"method": name, "of": {"tag": tag, "fields": dict(fields)}}:
                kind = self._kind(tag)
                return getattr(kind.make(self._each(fields)), kind.methods[name])
            case {"pickle": name} if self.trust:
                from rltoolkit.files.saved import pickles

                return pickles.loads(self.file.read(name))
            case dict():
                raise ValueError(f"it holds an unknown item with keys {list(item)}")
        return item

    def _each(self, items: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(item) for name, item in items.items()}

    def _kind(self, tag: str) -> schema.Kind:
        if tag not in schema.KINDS:
            raise ValueError(f"it holds a {tag!r}, which only a newer rltoolkit could know")
        kind = schema.KINDS[tag]
        if kind.runs_code and not self.trust:
            raise untrusted(str(self.file.filename))
        return kind
