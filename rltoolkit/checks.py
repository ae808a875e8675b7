"""Checks on arguments that every layer needs."""

import inspect
import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from rltoolkit.arrays import Floats
from rltoolkit.errors import InputError, unknown


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float in [low, high]."""
    if isinstance(value, Real) and not isinstance(value, bool):
        result = float(value)
        if math.isfinite(result) and low <= result <= high:
            return result
    limits = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" * (low > -math.inf)
    raise InputError(f"{name} must be a finite number{limits}, not {value!r}.")


def positive(name: str, value: object) -> float:
    """`value` as a finite float above 0."""
    result = number(name, value)
    if result <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    return result


def whole(name: str, value: object, low: int = 1) -> int:
    """`value` as an int of at least `low`. A float such as 1e5 will do."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if is_whole and not isinstance(value, bool) and (result := int(value)) >= low:  # type: ignore[call-overload]
        return int(result)
    raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}.")


def floats(name: str, value: object) -> Floats:
    """`value` as an array of doubles, which shares its memory where it can."""
    try:
        if np.iscomplexobj(value):  # type: ignore[arg-type]
            raise TypeError("it is complex")
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None


def keywords(kind: str, function: Callable[..., Any], given: Iterable[str], skip: Iterable[str] = ()) -> None:
    """Refuse a keyword that `function` does not take, suggesting the nearest."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    allowed = [name for name in parameters if name not in skip]
    for name in given:
        if name not in allowed:
            raise unknown(kind, name, allowed)


def memory(needed: float, what: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than are free, before anything is allocated."""
    if needed < 2**27:
        return
    import psutil

    free = psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}"
        )
