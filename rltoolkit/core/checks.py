"""Checks on arguments that every layer needs."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real

import numpy as np

from rltoolkit.core.arrays import Action, Floats, Memory, Observation
from rltoolkit.core.errors import InputError, unknown
from rltoolkit.core.memory import free_memory

# A job of fewer bytes is taken to fit, since asking the system would cost more than a small job does.
_SURE_TO_FIT = 2**27
# Those of Stable-Baselines3's `predict`.
_PREDICT_KEYWORDS = ("state", "episode_start", "deterministic")


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float in [low, high]."""
    if isinstance(value, Real) and not isinstance(value, bool):
        result = float(value)
        if math.isfinite(result) and low <= result <= high:
            return result
    limits = ""
    if high < math.inf:
        limits = f" from {low:g} to {high:g}"
    elif low > -math.inf:
        limits = f" of at least {low:g}"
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
    if is_whole and not isinstance(value, bool):
        result: int = int(value)  # type: ignore[call-overload]
        if result >= low:
            return result
    raise InputError(f"{name} must be a whole number of at least {low}, not {value!r}.")


def flag(name: str, value: object) -> bool:
    """`value` as a bool. 0 and 1 will do."""
    if isinstance(value, Integral | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{name} must be true or false, not {value!r}.")


def floats(name: str, value: object) -> Floats:
    """`value` as an array of doubles, which shares its memory where it can."""
    try:
        if np.iscomplexobj(value):  # type: ignore[arg-type]
            raise TypeError("it is complex")
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None


def keywords_of(function: Callable[..., object]) -> list[str]:
    """The names that `function` takes."""
    parameters = inspect.signature(function).parameters.values()
    return [item.name for item in parameters if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY)]


def defaults_of(function: Callable[..., object]) -> dict[str, object]:
    """Those of its parameters that have one."""
    parameters = inspect.signature(function).parameters.values()
    return {item.name: item.default for item in parameters if item.default is not item.empty}


def takes_anything(function: Callable[..., object]) -> bool:
    return any(item.kind is item.VAR_KEYWORD for item in inspect.signature(function).parameters.values())


def keywords(kind: str, function: Callable[..., object], given: Collection[str], skip: Iterable[str] = ()) -> None:
    """Refuse a keyword that `function` does not take, suggesting the nearest."""
    if given and not takes_anything(function):
        among(kind, given, [name for name in keywords_of(function) if name not in skip])


def among(kind: str, given: Iterable[str], allowed: Collection[str]) -> None:
    """Refuse a name that is not allowed, suggesting the nearest."""
    for name in given:
        if name not in allowed:
            raise unknown(kind, name, allowed)


def memory(needed: float, what: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than are free, before anything is allocated."""
    if needed < _SURE_TO_FIT:
        return
    free = free_memory()
    if needed > free:
        raise InputError(f"{what} needs about {needed / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}")


def predictor(agent: object) -> Callable[..., tuple[Action, Memory]]:
    """An agent's `predict`, given only those of Stable-Baselines3's keywords that it takes."""
    method = getattr(agent, "predict", None)
    if not callable(method):
        raise InputError(f"An agent needs a predict method, and {type(agent).__name__} has none.")
    names = list(_PREDICT_KEYWORDS)
    if not takes_anything(method):
        taken = keywords_of(method)
        names = [name for name in names if name in taken]

    def predict(observation: Observation, **offered: object) -> tuple[Action, Memory]:
        # It is looked up each time, since an agent may replace its own `predict` as it learns.
        result = agent.predict(observation, **{name: offered[name] for name in names})  # type: ignore[attr-defined]
        if not isinstance(result, tuple) or len(result) != 2:
            raise InputError(f"predict must return (action, state), as in `return action, None`, not {result!r}.")
        return result

    return predict
