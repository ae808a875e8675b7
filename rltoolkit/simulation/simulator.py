"""A continuous problem as a pure, batched step."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from rltoolkit.core import checks, notebook
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError

Stepped: TypeAlias = tuple[Floats, Floats, Bools]
Step: TypeAlias = Callable[[Floats, Array, np.random.Generator], Stepped]
Reward: TypeAlias = Callable[[Floats, Array, Floats], Floats]
Ending: TypeAlias = Callable[[Floats], Bools]
Policy: TypeAlias = Callable[[Floats], Array]

# The values to plan over on each axis of a continuous action: fewer as the axes grow, since every mix is tried.
_LEVELS_BY_AXES = {1: 9, 2: 5}
_FEWEST_LEVELS = 3
_MOST_ACTIONS = 10_000
# Where actions need only be typical, a grid on more axes than this gives way to a sample of so many.
_MOST_AXES_LISTED = 4
_SAMPLED_ACTIONS = 81
# A range that falls short of 2 pi by less than this was only rounded, as to single precision.
_TURN_ROUNDING = 1e-6
_DOUBLE = np.dtype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Simulator:
    """A problem with d real state coordinates. Call it as `simulator(states, actions, rng)` for a checked step.

    Attributes:
        step: `(states, actions, rng) -> (next_states, rewards, terminated)`, with a row for each state:
            (n, d), (n,), (n,). Actions are (n,) for a Discrete space and (n, k) for a Box.
        actions: A Gymnasium `Discrete` or a bounded `Box`.
        start: `(count, rng) -> (count, d)` first states.
        bounds: `(low, high)` of the states worth planning for. Infinite ones are estimated.
        angles: Coordinates in radians that wrap at pi.
        max_steps: The time limit of an episode.
        names: One for each coordinate, for pictures and reports.
        reward, terminated: The rules apart from the physics, `reward(states, actions, next_states)` and
            `terminated(next_states)`, for agents that are told the task but must learn the dynamics.
        observe, state_of: Batched conversions, where an observation is not the state.
        draw: `draw(surface, state)` paints one state on a pygame surface.
    """

    step: Step
    _: KW_ONLY
    actions: spaces.Space[Any]
    start: Callable[[int, np.random.Generator], Floats]
    bounds: Any = None
    angles: Sequence[int] = ()
    max_steps: int | None = None
    names: Sequence[str] | None = None
    reward: Reward | None = None
    terminated: Ending | None = None
    observe: Callable[[Floats], Array] | None = None
    state_of: Callable[[Array], Floats] | None = None
    draw: Callable[[Any, Floats], None] | None = None

    def __post_init__(self) -> None:
        for name in ("step", "start"):
            if not callable(getattr(self, name)):
                raise InputError(f"A simulator's {name} must be a function, not {getattr(self, name)!r}.")
        check_actions(self.actions)
        if (self.observe is None) != (self.state_of is None):
            raise InputError("Give a simulator both observe and state_of, or neither.")
        size = self.dimension
        angles = check_angles(self.angles, size)
        self.__dict__.update(names=_names(self.names, size), angles=angles, bounds=_bounds(self.bounds, size, angles))
        if self.max_steps is not None:
            self.__dict__["max_steps"] = checks.whole("max_steps", self.max_steps)

    @cached_property
    def dimension(self) -> int:
        return int(self.starts(2, np.random.default_rng(0)).shape[1])

    @cached_property
    def _continuous(self) -> bool:
        return isinstance(self.actions, spaces.Box)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """`start`, checked."""
        states = checks.floats("The simulator's start", self.start(count, rng))
        if states.ndim != 2 or len(states) != count or not states.size or not np.isfinite(states).all():
            raise InputError(
                f"The simulator's start({count}, rng) must give finite numbers of shape ({count}, d), not "
                f"{states.shape}."
            )
        return states

    def __call__(self, states: ArrayLike, actions: ArrayLike, rng: np.random.Generator | None = None) -> Stepped:
        states = _floats("states", states)
        actions = np.asarray(actions)
        if actions.ndim == 1 and self._continuous:
            actions = actions[:, None]
        shape = states.shape
        if not actions.ndim or shape != (len(actions), self.dimension):
            raise InputError(
                f"A step takes (n, {self.dimension}) states and n actions, not shapes {shape} and {actions.shape}."
            )
        # Copies, because users' functions often update their arguments in place.
        result = self.step(states.copy(), actions.copy(), rng or np.random.default_rng())
        next_states, rewards, terminated = _shaped(result, shape)
        # A finite sum of squares is the quickest proof, though large numbers can overflow it.
        if not (math.isfinite(np.vdot(next_states, next_states)) and math.isfinite(np.vdot(rewards, rewards))):
            _check_finite(states, actions, next_states, rewards)
        return next_states, rewards, terminated

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dimension} coordinates, actions {self.actions})"

    def _repr_html_(self) -> str:
        return notebook.page(notebook.heading(repr(self)), *self._tables())

    def _tables(self) -> list[str]:
        """What a notebook shows of it."""
        columns = self._by_coordinate()
        rows = zip(*columns.values(), strict=True)
        return [notebook.table(list(columns), rows, self.dimension)]

    def _by_coordinate(self) -> dict[str, Iterable[object]]:
        names = enumerate(self.names or ())
        columns: dict[str, Iterable[object]] = {
            "coordinate": [f"{name} (angle)" if axis in self.angles else name for axis, name in names]
        }
        if self.bounds is not None:
            columns["low"], columns["high"] = np.asarray(self.bounds)
        return columns


def _floats(name: str, value: object) -> Floats:
    """`checks.floats`, made quick for the usual case: on a small batch, the checks cost more than the step."""
    if type(value) is np.ndarray and value.dtype is _DOUBLE:
        return value
    return checks.floats(name, value)


def _check_finite(states: Floats, actions: Array, next_states: Floats, rewards: Floats) -> None:
    finite = np.isfinite(next_states).all(axis=1) & np.isfinite(rewards)
    if finite.all():
        return
    row = int(finite.argmin())
    raise InputError(
        f"The simulator gave NaN or infinity: from state {states[row].tolist()} and action "
        f"{actions[row].tolist()}, next state {next_states[row].tolist()} and reward {rewards[row]}. "
        "Mend the step, or set bounds that leave such states out."
    )


def _shaped(result: object, shape: tuple[int, ...]) -> Stepped:
    if not isinstance(result, (tuple, list)) or len(result) != 3:
        raise InputError("The simulator's step must return three things: (next_states, rewards, terminated).")
    next_states = _floats("The simulator's next_states", result[0])
    rewards = _floats("The simulator's rewards", result[1])
    terminated = np.asarray(result[2], np.bool_)
    if next_states.shape != shape:
        raise InputError(f"The simulator's next_states have shape {next_states.shape}, and must have shape {shape}.")
    if rewards.shape == terminated.shape == shape[:1]:
        return next_states, rewards, terminated
    return next_states, _column("rewards", rewards, shape[0]), _column("terminated", terminated, shape[0])


def _column(name: str, values: Array, count: int) -> Array:
    if values.shape == (count,):
        return values
    if values.shape not in ((), (count, 1)):
        raise InputError(f"The simulator's {name} have shape {values.shape}, and must have shape ({count},).")
    return np.full(count, values.ravel())


def _names(given: Sequence[str] | None, size: int) -> tuple[str, ...]:
    if given is None:
        return tuple(f"s{index}" for index in range(size))
    names = tuple(given)
    if len(names) != size:
        raise InputError(f"names must hold one name for each of the {size} coordinates, not {len(names)}.")
    return names


def _bounds(given: Sequence[ArrayLike] | None, size: int, angles: Sequence[int]) -> tuple[Floats, Floats]:
    if given is None:
        given = (-np.inf, np.inf)
    try:
        low, high = (np.full(size, side, float) for side in given)
    except (TypeError, ValueError):
        raise InputError(f"bounds must be (low, high), each with {size} numbers, not {given!r}.") from None
    if not (low < high).all():
        raise InputError(f"Each low bound must be below its high bound, but they are {low} and {high}.")
    for index in angles:
        if high[index] - low[index] >= 2 * np.pi - _TURN_ROUNDING:
            low[index] = -np.pi
            high[index] = np.pi
    return low, high


def is_full_turn(low: float, high: float) -> bool:
    return abs(high - low - 2 * np.pi) < _TURN_ROUNDING


def check_angles(angles: Sequence[int], size: int) -> tuple[int, ...]:
    if not np.iterable(angles) or any(index not in range(size) for index in angles):
        raise InputError(f"angles must list coordinates from 0 to {size - 1}, not {angles!r}.")
    return tuple(sorted({int(index) for index in angles}))


def check_actions(space: object) -> None:
    if not (isinstance(space, spaces.Discrete) or (isinstance(space, spaces.Box) and len(space.shape) == 1)):
        raise InputError(f"actions must be a Gymnasium Discrete or a one-dimensional Box, not {space!r}.")


def action_grid(space: spaces.Space[Any], levels: int | None = None) -> Array:
    """The actions to plan over: all of a Discrete space, or `levels` values on each axis of a Box."""
    if levels is not None:
        levels = checks.whole("action_levels", levels, 2)
    if isinstance(space, spaces.Discrete):
        return np.arange(space.start, space.start + space.n)
    check_actions(space)
    assert isinstance(space, spaces.Box)
    if not space.is_bounded():
        raise InputError(f"Planning needs limits on the actions, and {space} has none. The lqr agent does not.")
    size = space.shape[0]
    if levels is None:
        levels = _LEVELS_BY_AXES.get(size, _FEWEST_LEVELS)
    if levels**size > _MOST_ACTIONS:
        raise InputError(f"{levels} levels of {size} actions make {levels**size:,} choices. Try lqr or sac.")
    axes = [np.linspace(low, high, levels) for low, high in zip(space.low.tolist(), space.high.tolist(), strict=True)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, size)
    # The gentlest action comes first, so that it wins a tie.
    return grid[np.argsort(np.abs(grid).sum(axis=1), kind="stable")]


def some_actions(space: spaces.Space[Any]) -> Array:
    """Those of `action_grid` where they are few, and else a sample. An action with no limits stays within 1 of 0."""
    if not isinstance(space, spaces.Box):
        return action_grid(space)
    if space.is_bounded() and space.shape[0] <= _MOST_AXES_LISTED:
        return action_grid(space)
    middle = middle_action(space)
    low = np.where(space.bounded_below, space.low, middle - 1)
    high = np.where(space.bounded_above, space.high, middle + 1)
    return np.random.default_rng(0).uniform(low, high, (_SAMPLED_ACTIONS, len(low)))


def middle_action(space: spaces.Box) -> Floats:
    """Halfway between the limits or, where one is missing, as near to 0 as the other allows."""
    bounded = space.bounded_below & space.bounded_above
    low, high = np.where(bounded, [space.low, space.high], np.clip(0.0, space.low, space.high)).astype(float)
    return np.asarray((low + high) / 2)


def wrapped(states: Floats, angles: Sequence[int], centre: Floats | None = None) -> Floats:
    """The states, with each angle brought to within pi of `centre` (or of 0)."""
    if not angles:
        return states
    states = states.copy()
    for index in angles:
        middle = 0.0 if centre is None else centre[index]
        states[..., index] -= 2 * np.pi * np.rint((states[..., index] - middle) / (2 * np.pi))
    return states


def states_of(simulator: Simulator, observations: Floats) -> Floats:
    """The (n, d) states behind n observations."""
    if simulator.state_of is None:
        return observations
    return np.asarray(simulator.state_of(observations), float)


def check_simulator(simulator: object) -> Simulator:
    if not isinstance(simulator, Simulator):
        raise InputError(
            f"Expected a Simulator, not {type(simulator).__name__}. For an environment, use rl.to_simulator(env)."
        )
    return simulator
