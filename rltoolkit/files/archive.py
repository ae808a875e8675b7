"""The file format of saved agents and simulators: a zip of `contents.json` and NumPy arrays.

Only the frozen dataclasses in `KINDS` are rebuilt, from their fields. Anything else is pickled into a part
of its own, which is opened only for a caller who says that they trust the file. The names in `KINDS` and
their fields are the format: changing one needs a new `VERSION` and a migration.
"""

import dataclasses
import importlib
import io
import json
import pickle
import types
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.errors import InputError
from rltoolkit.files import output

VERSION = 1
MAX_BYTES = 8 * 2**30

_MODULES = {
    "agents.base": "TableAgent TimedAgent ContinuousAgent RandomAgent ForeignAgent",
    "agents.deep": "DeepAgent",
    "envs.indexing": "Indexer",
    "envs.settable": "Circles",
    "continuous.approximation": "Approximator Weights",
    "continuous.control": "Controller",
    "continuous.discretization": "Lattice Interpolated",
    "continuous.features": "Basis Polynomial Radial Fourier Tiles Hinges",
    "continuous.fitted_q": "ActionValues",
    "continuous.linear": "Linear LinearSimulator Delayed",
    "continuous.lookahead": "Lookahead Greedy",
    "continuous.pendulum": "Pendulum",
    "continuous.regression": "Increments LearnedStep LearnedSimulator SeenStarts",
    "continuous.rules": "LearnedReward NearTarget Outside Classified",
    "continuous.simulator": "Simulator",
}
KINDS = {kind: f"rltoolkit.{module}" for module, kinds in _MODULES.items() for kind in kinds.split()}
_METHODS = {
    "Pendulum": ("step", "start", "reward", "terminated"),
    "Delayed": ("step", "start"),
    "Circles": ("observe", "state_of"),
    "Greedy": ("value",),
    "Controller": ("value",),
}


def save(
    path: str | Path, holds: str, value: Any, *, overwrite: bool, borrowed: Mapping[str, object] | None = None
) -> None:
    """Write `value`. Where it holds an object in `borrowed`, only that object's name is stored."""
    writer = _Writer({id(item): name for name, item in (borrowed or {}).items()})
    path = output.writable(path, overwrite)
    contents = {"format": "rltoolkit", "version": VERSION, "holds": holds, "value": writer.encode(value)}
    with (
        output.replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
    ):
        file.writestr("contents.json", json.dumps(contents, indent=1))
        for name, data in writer.parts.items():
            file.writestr(name, data)


def load(path: str | Path, *, trust: bool, borrow: Callable[[str], object]) -> Any:
    """Read a file. `borrow(name)` supplies what was stored by name."""
    try:
        with zipfile.ZipFile(Path(path).expanduser()) as file:
            if sum(part.file_size for part in file.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES // 2**30} GB, which is the limit.")
            contents = json.loads(file.read("contents.json"))
            if contents["version"] > VERSION:
                raise InputError(
                    f"{path} is in format {contents['version']}, from a newer rltoolkit; this one reads up to "
                    f"{VERSION}. Upgrade it."
                )
            if any(name.endswith(".pickle") for name in file.namelist()) and not trust:
                raise untrusted(path)
            if not _kind(value := _Reader(file, borrow, trust).decode(contents["value"])) and not trust:
                raise ValueError("it holds no agent or simulator")
            return value
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ImportError as error:
        raise InputError(f"{path} needs a package that is not installed: {error}.") from None
    except (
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
    ) as error:
        raise InputError(f"{path} is damaged, or was not saved by rltoolkit ({error}).") from None


def is_data(value: Any) -> bool:
    """Whether `value` can be saved without pickling."""
    writer = _Writer({})
    try:
        writer.encode(value)
    except InputError:
        return False
    return not any(name.endswith(".pickle") for name in writer.parts)


def untrusted(path: str | Path) -> InputError:
    return InputError(
        f"{path} holds pickled objects, and loading those can run any code. If you trust its source, pass "
        "--trust (trust=True)."
    )


def _kind(value: object) -> str | None:
    name = type(value).__name__
    return name if KINDS.get(name) == type(value).__module__ else None


class _Writer:
    def __init__(self, borrowed: dict[int, str]) -> None:
        self.borrowed = borrowed
        self.parts: dict[str, bytes] = {}

    def encode(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self.borrowed:
            return {"borrowed": self.borrowed[id(value)]}
        if type(value) in (tuple, list):
            return [self.encode(item) for item in value]
        if type(value) is dict and all(isinstance(key, str) for key in value):
            return {"dict": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return {"array": self._add("npy", buffer.getvalue())}
        if arguments := _space_arguments(value):
            return {"space": type(value).__name__, "arguments": self.encode(arguments)}
        if kind := _kind(value):
            fields = {
                field.name: self.encode(getattr(value, field.name))
                for field in dataclasses.fields(value)
                if field.compare
            }
            return {"kind": kind, "fields": fields}
        if isinstance(value, types.MethodType) and value.__name__ in _METHODS.get(_kind(value.__self__) or "", ()):
            return {"method": value.__name__, "of": self.encode(value.__self__)}
        import cloudpickle

        try:
            return {"pickle": self._add("pickle", cloudpickle.dumps(value))}
        except (pickle.PicklingError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"Cannot save {value!r}: {error}.") from None

    def _add(self, suffix: str, data: bytes) -> str:
        name = f"{len(self.parts)}.{suffix}"
        self.parts[name] = data
        return name


def _space_arguments(space: object) -> dict[str, Any] | None:
    if isinstance(space, spaces.Discrete):
        return {"n": space.n, "start": space.start}
    if isinstance(space, spaces.Box):
        return {"low": space.low, "high": space.high, "dtype": str(space.dtype)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"nvec": space.nvec, "start": space.start}
    if isinstance(space, spaces.MultiBinary):
        return {"n": space.n}
    return {"spaces": space.spaces} if isinstance(space, spaces.Tuple | spaces.Dict) else None


@dataclasses.dataclass(frozen=True)
class _Reader:
    file: zipfile.ZipFile
    borrow: Callable[[str], object]
    trust: bool

    def decode(self, item: Any) -> Any:
        match item:
            case list():
                return tuple(map(self.decode, item))
            case {"dict": dict(entries)}:
                return {key: self.decode(value) for key, value in entries.items()}
            case {"borrowed": name}:
                return self.borrow(name)
            case {"array": name}:
                return np.load(io.BytesIO(self.file.read(name)), allow_pickle=False)
            case {"space": "Discrete" | "Box" | "MultiDiscrete" | "MultiBinary" | "Tuple" | "Dict" as name}:
                return getattr(spaces, name)(**self.decode(item["arguments"]))
            case {"kind": kind, "fields": fields}:
                return getattr(importlib.import_module(KINDS[kind]), kind)(**self.decode({"dict": fields}))
            case {"method": name, "of": {"kind": kind}} if name in _METHODS[kind]:
                return getattr(self.decode(item["of"]), name)
            case {"pickle": name} if self.trust:
                return pickle.loads(self.file.read(name))
            case dict():
                raise ValueError(f"it holds an unknown item with keys {list(item)}")
        return item
