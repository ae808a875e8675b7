"""A model's dynamics as one function of arrays: (s', r, end) = step(s, a, w), where the shock w has probability p(w).

This file reads the arguments of `MDP.from_dynamics` and what its `step` returns. tabulating.py makes the rows.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.mdp import coordinates, fields
from rltoolkit.mdp.pairs import MAX_INDEX
from rltoolkit.mdp.validation import SUM_TOLERANCE

# step(states, actions, shocks) -> (next states, rewards[, ends]), each with a row for each of n outcomes.
BatchStep: TypeAlias = Callable[[Any, Any, Any], Sequence[Any]]
# How many there are, or their values.
Values: TypeAlias = int | Iterable[Any]

# The least that building takes for each state: one row with one entry, twice over, and a place in the merging table.
_BYTES_PER_STATE = 80.0


class Stepped(NamedTuple):
    """What `step` gave for n outcomes: (n, d) next states as int64 or float64, and (n,) rewards and ends."""

    next_states: Array
    rewards: Floats
    ends: Bools


@dataclass(frozen=True, eq=False)
class Dynamics:
    """`actions` and `shocks` hold what `step` is given, and only shocks that can happen are kept."""

    step: BatchStep
    shape: tuple[int, ...]
    actions: Array
    action_labels: Sequence[Hashable]
    shocks: Array
    probabilities: Floats
    terminal: Bools
    minimize: bool

    @property
    def state_labels(self) -> Sequence[Hashable]:
        return coordinates.labels_of(self.shape)

    def stepped(self, states: Ints, actions: Ints) -> Stepped:
        """The outcomes of some pairs, given by number: for each pair, one for each shock."""
        if not len(states):
            return Stepped(np.empty((0, len(self.shape)), np.int64), np.empty(0), np.empty(0, np.bool_))
        count = len(self.shocks)
        # The arrays are new each time, so `step` may change them. Each coordinate's column is contiguous, which makes
        # `states[:, i]` and `states.sum(axis=1)` several times quicker.
        points = np.array(np.unravel_index(states, self.shape)).repeat(count, axis=1).T
        shocks = self.shocks[None].repeat(len(states), axis=0).reshape(len(points), *self.shocks.shape[1:])
        return _read(self.step(points, self.actions[actions].repeat(count, axis=0), shocks), *points.shape)

    def describe(self, state: int, action: int, shock: int) -> str:
        """How an error names an outcome."""
        value = self.shocks[shock : shock + 1].tolist()[0]
        return f"State {self.state_labels[state]!r}, action {self.action_labels[action]!r}, shock {value!r}"


def read(
    step: BatchStep,
    shape: int | Iterable[int],
    actions: Values,
    shocks: Values,
    probabilities: ArrayLike | None,
    terminal: fields.States | None,
    minimize: bool,
) -> Dynamics:
    """Check the arguments, and refuse a model that is too large before making anything of its size."""
    if not callable(step):
        raise InputError(f"step must be a function of (states, actions, shocks), not {step!r}.")
    sizes = _shape(shape)
    states = math.prod(sizes)
    actions = _listed("actions", actions)
    if states * len(actions) > MAX_INDEX:
        raise InputError(
            f"{states:,} states and {len(actions):,} actions make {states * len(actions):,} pairs, "
            f"and the limit is {MAX_INDEX:,}."
        )
    checks.memory(_BYTES_PER_STATE * states, f"A model of {states:,} states", "Make its shape smaller.")
    action_labels = fields.labels("actions", _labels(actions), len(actions))
    shock_values = _as_array("shocks", _listed("shocks", shocks))
    chances = _probabilities(probabilities, len(shock_values))
    possible = chances > 0
    is_terminal = _terminal(terminal, sizes)
    return Dynamics(
        step,
        sizes,
        _as_array("actions", actions),
        action_labels,
        shock_values[possible],
        chances[possible],
        is_terminal,
        bool(minimize),
    )


def _shape(given: int | Iterable[int]) -> tuple[int, ...]:
    sizes = tuple(given) if np.iterable(given) else (given,)
    if not sizes:
        raise InputError("shape must give the number of values of at least one coordinate.")
    return tuple(checks.whole("Each size in shape", size) for size in sizes)


def _listed(name: str, given: Values) -> Sequence[Any] | Array:
    if not np.iterable(given):
        return range(checks.whole(f"{name}, if it is not a list of values,", given))
    values = given if isinstance(given, range | np.ndarray) else list(given)
    if not len(values):
        raise InputError(f"{name} must hold at least one value.")
    return values


def _labels(actions: Sequence[Any] | Array) -> Iterable[Hashable]:
    """An action with several parts is labelled by the tuple of them."""
    if isinstance(actions, range):
        return actions
    values = (value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in actions)
    return [tuple(value) if isinstance(value, list) else value for value in values]


def _as_array(name: str, values: Sequence[Any] | Array) -> Array:
    if isinstance(values, range):
        checks.memory(np.int64().itemsize * len(values), f"A list of {len(values):,} {name}", "Use fewer.")
        return np.arange(values.start, values.stop, values.step)
    try:
        array = np.array(values)
    except ValueError:
        raise InputError(f"{name} must be single values, or all have the same number of parts.") from None
    if array.dtype.kind == "U" and not all(isinstance(value, str) for value in values):
        return np.array(values, object)  # NumPy would turn the numbers among them into text.
    return array


def _probabilities(given: ArrayLike | None, count: int) -> Floats:
    if given is None:
        return np.full(count, 1 / count)
    chances = checks.floats("probabilities", given)
    if chances.shape != (count,):
        raise InputError(f"probabilities must have one number for each of the {count} shocks, not {chances.shape}.")
    total = chances.sum()
    least = chances.min()
    if not (least >= 0 and abs(total - 1) <= SUM_TOLERANCE):
        raise InputError(
            f"probabilities must be chances that sum to 1, not {total:.10g} (the least is {least:g}). "
            "If a tail was cut off, add it to the last shock."
        )
    return np.asarray(chances / total)


def _terminal(given: fields.States | None, shape: tuple[int, ...]) -> Bools:
    labels = coordinates.labels_of(shape)
    if isinstance(given, np.ndarray) and given.dtype == np.bool_:
        given = coordinates.by_state(given, labels)
    return fields.terminal(given, labels, partial(fields.index, "state", names=labels, numbers=dict))


def _read(result: object, count: int, dimension: int) -> Stepped:
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        found = f"{len(result)} things" if isinstance(result, tuple | list) else type(result).__name__
        raise InputError(f"step must return (next states, rewards) or (next states, rewards, ends), not {found}.")
    next_states, rewards, *rest = result
    ends = rest[0] if rest else None
    rewards = _column("rewards", checks.floats("The rewards from step", rewards), count)
    return Stepped(_next_states(next_states, count, dimension), rewards, _ends(ends, count))


def _next_states(given: ArrayLike, count: int, dimension: int) -> Array:
    if isinstance(given, np.ndarray) and given.dtype.kind in "iub":
        array: Array = np.asarray(given, np.int64)
    else:
        array = checks.floats("The next states from step", given)
    if dimension == 1 and array.shape == (count,):
        array = array[:, None]
    if array.shape != (count, dimension):
        raise InputError(
            f"step must return next states of shape {(count, dimension)}, like the states that it was given, not "
            f"{array.shape}. To join coordinates, use np.column_stack."
        )
    return array


def _ends(given: ArrayLike | None, count: int) -> Bools:
    if given is None:
        return np.zeros(count, np.bool_)
    ends = np.asarray(given)
    if ends.dtype != np.bool_:
        numbers = checks.floats("The ends from step", ends)
        ends = numbers == 1
        strange = numbers[~ends & (numbers != 0)]
        if strange.size:
            raise InputError(f"step must return ends that are true or false, not {strange[0]:g}.")
    return _column("ends", ends, count)


def _column(name: str, array: Array, count: int) -> Array:
    """(n,) values, for which a single one may stand."""
    if array.ndim == 0:
        return np.full(count, array)
    if array.shape != (count,):
        raise InputError(
            f"step must return {name} of shape {(count,)}, one for each state that it was given, not {array.shape}."
        )
    return np.require(array, requirements=["C", "W"])
