"""Stable-Baselines3's algorithms as classes: finding one by name, and reading what its constructor takes.

An algorithm is given as its class or, so that PyTorch is imported only when needed, as the name of one of the
library's own, such as "PPO".
"""

import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeGuard

from rltoolkit.core.errors import InputError, missing_extra, unknown
from rltoolkit.files import plugins

AlgorithmClass: TypeAlias = type[Any]

# The modules whose classes are known to work alike -> the distributions that hold them.
LIBRARIES = {"stable_baselines3": "stable-baselines3", "sb3_contrib": "sb3-contrib"}
# Stands for the default of a keyword that has none.
REQUIRED = inspect.Parameter.empty
_NAME = re.compile(r"(?P<home>.+\.py|\w+(\.\w+)*):(?P<attribute>\w+)")
# Keywords that are not the user's to give.
_RESERVED = ("self", "env", "seed", "_init_setup_model")


def library() -> ModuleType:
    """Stable-Baselines3, or an error that says how to install it."""
    try:
        import stable_baselines3
    except ImportError:
        raise missing_extra("Stable-Baselines3", "sb3") from None
    return stable_baselines3


def is_name(thing: object) -> bool:
    """Whether this reads as `module:Class` or `file.py:Class`."""
    return isinstance(thing, str | Path) and _NAME.fullmatch(str(thing)) is not None


def is_class(thing: object) -> TypeGuard[AlgorithmClass]:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(thing, type) and issubclass(thing, base.BaseAlgorithm)


def named(name: str, folder: Path = Path()) -> AlgorithmClass:
    """The class at `module:Class` or `file.py:Class`. The user's own are looked for in `folder`, and then here."""
    home, _, attribute = name.rpartition(":")
    library()
    members = vars(_module(home, folder))
    if attribute not in members:
        raise unknown(f"algorithm in {home}", attribute, [key for key, value in members.items() if is_class(value)])
    found = members[attribute]
    if not is_class(found):
        raise InputError(f"{name} is not a Stable-Baselines3 algorithm: a subclass of its BaseAlgorithm.")
    return found


def _module(home: str, folder: Path) -> ModuleType:
    """A user's file is run afresh, as a plug-in is. It never stands in for an installed package."""
    is_file = home.endswith(".py")
    package, _, _ = home.partition(".")
    if is_file or not _is_installed(package):
        file = Path(home).expanduser() if is_file else Path(*home.split(".")).with_suffix(".py")
        for path in (folder / file, file):
            if path.is_file():
                return plugins.load(path)
    if is_file:
        raise InputError(f"There is no file {home}.")
    try:
        with plugins.blamed():
            return importlib.import_module(home)
    except ImportError as error:
        remedy = f" Run: pip install {LIBRARIES[home]}" if home in LIBRARIES else ""
        raise InputError(f"Cannot import {home}: {error}.{remedy}") from None


def _is_installed(package: str) -> bool:
    if package in sys.modules:
        return not plugins.is_users(getattr(sys.modules[package], "__file__", None))
    spec = importlib.util.find_spec(package)
    return spec is not None and spec.origin is not None and not plugins.is_users(spec.origin)


def resolved(algorithm: str | AlgorithmClass) -> AlgorithmClass:
    if isinstance(algorithm, str):
        return named(f"stable_baselines3:{algorithm}")
    return algorithm


def name_of(algorithm: str | AlgorithmClass) -> str:
    return algorithm if isinstance(algorithm, str) else algorithm.__name__


def definer(owner: AlgorithmClass, method: str) -> AlgorithmClass:
    """The class from which it has this method."""
    return next(base for base in owner.__mro__ if method in vars(base))


def package_of(owner: AlgorithmClass) -> str:
    return owner.__module__.partition(".")[0]


def keeps_the_librarys(owner: AlgorithmClass, method: str) -> bool:
    """Whether it has this method from Stable-Baselines3 or sb3-contrib."""
    return package_of(definer(owner, method)) in LIBRARIES


def defaults(owner: AlgorithmClass) -> dict[str, object]:
    """Each keyword of its constructor -> the default, or `REQUIRED`."""
    return {name: default for name, default in parameters(owner).items() if name not in _RESERVED}


def parameters(owner: AlgorithmClass) -> dict[str, object]:
    """The same, with the keywords that are not the user's to give."""
    found: dict[str, object] = {}
    for parameter in _parameters(owner):
        found.setdefault(parameter.name, parameter.default)
    return found


def _parameters(owner: AlgorithmClass) -> Iterator[inspect.Parameter]:
    """A constructor with `**kwargs` is taken to pass those on to that of its base class."""
    for base in owner.__mro__:
        if "__init__" not in vars(base):
            continue
        listed = inspect.signature(vars(base)["__init__"]).parameters.values()
        yield from (one for one in listed if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY))
        if not any(one.kind is one.VAR_KEYWORD for one in listed):
            return
