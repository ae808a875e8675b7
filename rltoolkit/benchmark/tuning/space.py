"""The settings that a search may try: a `Range` or a `Choice` for each option."""

import ast
import math
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rltoolkit.benchmark.suite import Options
from rltoolkit.core import checks
from rltoolkit.core.errors import InputError
from rltoolkit.files import text

# A value is rounded, so that it can be read and typed: to this share of its range and, on a log scale, of itself.
_SHARE_OF_RANGE = 0.001
_SHARE_OF_VALUE = 0.01
_RANGE_KEYS = ("low", "high", "log", "type")
_RANGE_WORDS = re.compile(r"([-+.\deE]+?)\s*\.\.\s*([-+.\deE]+)(?:[\s:]*(log))?")
_FORMS = 'a list of choices, "LOW..HIGH", "LOW..HIGH:log", or a table with low, high and log'


class Unset(Enum):
    """A choice that leaves an option to the agent."""

    DEFAULT = "default"


DEFAULT = Unset.DEFAULT


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`. With `or_default`, the option may also be left to the agent."""

    low: float
    high: float
    log: bool = False
    whole: bool = False
    or_default: bool = False

    def value(self, drawn: float) -> float:
        if self.whole:
            return int(drawn)
        step = _SHARE_OF_RANGE * (self.high - self.low)
        if self.log:
            step = min(step, _SHARE_OF_VALUE * drawn)
        rounded = round(drawn, -math.floor(math.log10(step)))
        return float(min(max(rounded, self.low), self.high))


@dataclass(frozen=True)
class Choice:
    values: tuple[object, ...]


# By option. "a.b" is the entry b of the option a, which is a table.
Space: TypeAlias = dict[str, Range | Choice]


def read(given: Mapping[str, object] | str | Path, real: Collection[str]) -> Space:
    """A user's space, as a dict or a TOML file. The options in `real` take fractions, though their ends be whole."""
    if isinstance(given, str | Path):
        return read(text.read_toml(given, keep_case=True), real)
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"A space must give some options, each with {_FORMS}; not {given!r}.")
    space = {}
    for name, entry in _flattened(given):
        try:
            space[name] = _dimension(entry, name in real)
        except InputError as error:
            raise InputError(f"In the space, {name}: {error}") from None
    return space


def nested(params: Mapping[str, object], fixed: Options) -> Options:
    """The fixed options and a trial's, with each "a.b" put in its table."""
    options = dict(fixed)
    for name, value in params.items():
        outer, _, inner = name.partition(".")
        options[outer] = nested({inner: value}, options.get(outer) or {}) if inner else value
    return options


def is_set(name: str, options: object) -> bool:
    """Whether the options leave no room for this one."""
    outer, _, inner = name.partition(".")
    if not isinstance(options, Mapping):
        return True
    return outer in options and (not inner or is_set(inner, options[outer]))


def _flattened(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, entry in table.items():
        if isinstance(entry, Mapping) and entry and not entry.keys() & {*_RANGE_KEYS, "choices"}:
            yield from _flattened(entry, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", entry


def _dimension(entry: object, is_real: bool) -> Range | Choice:
    if isinstance(entry, range | np.ndarray):
        entry = np.asarray(entry).tolist()
    optuna = sys.modules.get("optuna")
    if optuna is not None and isinstance(entry, optuna.distributions.BaseDistribution):
        return _of_optuna(entry)
    match entry:
        case tuple([low, high]):
            return _range(low, high, False, is_real)
        case tuple([low, high, "log"]):
            return _range(low, high, True, is_real)
        case [_, _, "log"]:
            raise InputError('a list holds choices. For a range, write "LOW..HIGH:log".')
        case [_, *_]:
            return Choice(tuple(entry))
        case {"choices": [_, *_] as values, **others} if not others:
            return Choice(tuple(values))
        case {"low": low, "high": high, **others}:
            checks.among("key", map(str, others), _RANGE_KEYS)
            return _range(low, high, checks.flag("log", others.get("log", False)), is_real, others.get("type"))
        case str() if found := _RANGE_WORDS.fullmatch(entry.strip()):
            return _range(_number(found[1]), _number(found[2]), bool(found[3]), is_real)
    raise InputError(f"expected {_FORMS}; not {entry!r}.")


def _range(low: Any, high: Any, log: bool, is_real: bool, kind: object = None) -> Range:
    """Whole ends mean whole numbers, but for 0 to 1."""
    if not -math.inf < checks.number("low", low) < checks.number("high", high) < math.inf:
        raise InputError(f"low must be below high, not {low} and {high}.")
    if log and low <= 0:
        raise InputError(f"a log scale must start above 0, not at {low}.")
    has_whole_ends = isinstance(low, int | np.integer) and isinstance(high, int | np.integer)
    if kind is None:
        kind = "int" if has_whole_ends and not is_real and (low, high) != (0, 1) else "float"
    checks.among("type", [str(kind)], ("int", "float"))
    if kind == "float":
        return Range(float(low), float(high), log)
    if not has_whole_ends:
        raise InputError(f"whole numbers need whole ends, not {low} and {high}.")
    return Range(int(low), int(high), log, whole=True)


def _number(words: str) -> object:
    try:
        return ast.literal_eval(words)
    except (ValueError, SyntaxError):
        raise InputError(f"{words!r} is not a number.") from None


def _of_optuna(distribution: Any) -> Range | Choice:
    if hasattr(distribution, "choices"):
        return Choice(tuple(distribution.choices))
    whole = isinstance(distribution.low, int)
    if distribution.step is None or (whole and distribution.step == 1):
        return _range(distribution.low, distribution.high, distribution.log, False, "int" if whole else "float")
    count = round((distribution.high - distribution.low) / distribution.step) + 1
    return Choice(tuple(distribution.low + distribution.step * index for index in range(count)))
