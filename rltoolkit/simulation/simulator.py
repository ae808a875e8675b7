"""A continuous problem as a pure, batched step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.errors import InputError

Stepped: TypeAlias = tuple[Floats, Floats, Bools]
Step: TypeAlias = Callable[[Floats, Array, np.random.Generator], Stepped]
Reward: TypeAlias = Callable[[Floats, Array, Floats], Floats]
Ending: TypeAlias = Callable[[Floats], Bools]
Policy: TypeAlias = Callable[[Floats], Array]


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
        names = tuple(f"s{index}" for index in range(size)) if self.names is None else tuple(self.names)
        if len(names) != size:
            raise InputError(f"names must hold one name for each of the {size} coordinates, not {len(names)}.")
        limit = None if self.max_steps is None else checks.whole("max_steps", self.max_steps)
        angles = check_angles(self.angles, size)
        self.__dict__.update(names=names, angles=angles, bounds=_bounds(self.bounds, size, angles), max_steps=limit)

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

    def __call__(self, states: Any, actions: Any, rng: np.random.Generator | None = None) -> Stepped:
        states = _floats("states", states)
        actions = np.asarray(actions)
        if actions.ndim == 1 and self._continuous:
            actions = actions[:, None]
        if states.ndim != 2 or states.shape[1] != self.dimension or actions.shape[:1] != states.shape[:1]:
            raise InputError(
                f"A step takes (n, {self.dimension}) states and n actions, not shapes {states.shape} and "
                f"{actions.shape}."
            )
        # Copies, because users' functions often update their arguments in place.
        result = self.step(states.copy(), actions.copy(), rng or np.random.default_rng())
        after, rewards, ended = _shaped(result, states.shape)
        if not (_all_finite(after) and _all_finite(rewards)):
            row = int((~np.isfinite(after).all(axis=1) | ~np.isfinite(rewards)).argmax())
            raise InputError(
                f"The simulator gave NaN or infinity: from state {states[row].tolist()} and action "
                f"{actions[row].tolist()}, next state {after[row].tolist()} and reward {rewards[row]}. "
                "Mend the step, or set bounds that leave such states out."
            )
        return after, rewards, ended

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dimension} coordinates, actions {self.actions})"


def _floats(name: str, value: object) -> Floats:
    """`checks.floats`, made quick for the usual case: on a small batch, the checks cost more than the step."""
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    return checks.floats(name, value)


def _all_finite(values: Floats) -> bool:
    """A finite sum of squares is the quickest proof, though large numbers can overflow it."""
    return math.isfinite(np.vdot(values, values)) or bool(np.isfinite(values).all())


def _shaped(result: Any, shape: tuple[int, ...]) -> Stepped:
    if not isinstance(result, (tuple, list)) or len(result) != 3:
        raise InputError("The simulator's step must return three things: (next_states, rewards, terminated).")
    after = _floats("The simulator's next_states", result[0])
    rewards = _floats("The simulator's rewards", result[1])
    ended = np.asarray(result[2], np.bool_)
    if after.shape != shape:
        raise InputError(f"The simulator's next_states have shape {after.shape}, and must have shape {shape}.")
    return after, _column("rewards", rewards, shape[0]), _column("terminated", ended, shape[0])


def _column(name: str, values: Array, count: int) -> Array:
    if values.shape == (count,):
        return values
    if values.shape not in ((), (count, 1)):
        raise InputError(f"The simulator's {name} have shape {values.shape}, and must have shape ({count},).")
    return np.full(count, values.ravel())


def _bounds(given: Any, size: int, angles: Sequence[int]) -> tuple[Floats, Floats]:
    try:
        low, high = (np.full(size, side, float) for side in ((-np.inf, np.inf) if given is None else given))
    except (TypeError, ValueError):
        raise InputError(f"bounds must be (low, high), each with {size} numbers, not {given!r}.") from None
    if not (low < high).all():
        raise InputError(f"Each low bound must be below its high bound, but they are {low} and {high}.")
    full = [index for index in angles if high[index] - low[index] >= 2 * np.pi - 1e-6]
    low[full], high[full] = -np.pi, np.pi
    return low, high


def check_angles(angles: Sequence[int], size: int) -> tuple[int, ...]:
    if not np.iterable(angles) or any(index not in range(size) for index in angles):
        raise InputError(f"angles must list coordinates from 0 to {size - 1}, not {angles!r}.")
    return tuple(sorted({int(index) for index in angles}))


def check_actions(space: object) -> None:
    if not (isinstance(space, spaces.Discrete) or (isinstance(space, spaces.Box) and len(space.shape) == 1)):
        raise InputError(f"actions must be a Gymnasium Discrete or a one-dimensional Box, not {space!r}.")


def action_grid(space: spaces.Space[Any], levels: int | None = None) -> Array:
    """The actions to plan over: all of a Discrete space, or `levels` values on each axis of a Box."""
    if isinstance(space, spaces.Discrete):
        return np.arange(space.start, space.start + space.n)
    check_actions(space)
    assert isinstance(space, spaces.Box)
    if not space.is_bounded():
        raise InputError(f"Planning needs limits on the actions, and {space} has none. The lqr agent does not.")
    size = space.shape[0]
    levels = checks.whole("action_levels", levels or {1: 9, 2: 5}.get(size, 3), 2)
    if levels**size > 10_000:
        raise InputError(f"{levels} levels of {size} actions make {levels**size:,} choices. Try lqr or sac.")
    axes = [np.linspace(low, high, levels) for low, high in zip(space.low.tolist(), space.high.tolist(), strict=True)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, size)
    # The gentlest action comes first, so that it wins a tie.
    return grid[np.argsort(np.abs(grid).sum(axis=1), kind="stable")]


def wrapped(states: Floats, angles: Sequence[int], centre: Floats | None = None) -> Floats:
    """The states, with each angle brought to within pi of `centre` (or of 0)."""
    if not angles:
        return states
    states = states.copy()
    for index in angles:
        middle = 0.0 if centre is None else centre[index]
        states[..., index] -= 2 * np.pi * np.round((states[..., index] - middle) / (2 * np.pi))
    return states


def states_of(simulator: Simulator, observations: Floats) -> Floats:
    """The (n, d) states behind n observations."""
    return observations if simulator.state_of is None else np.asarray(simulator.state_of(observations), float)


def successors(
    simulator: Simulator, states: Floats, actions: Array, samples: int | None, rng: np.random.Generator
) -> Stepped:
    """Every action tried k times in every state: arrays of shape (k, n, A, d), (k, n, A) and (k, n, A).

    With `samples` None, k is 1 if the simulator is seen to be deterministic, and else 8.
    """
    tried, taken = np.repeat(states, len(actions), axis=0), np.concatenate([actions] * len(states))
    before = rng.bit_generator.state
    draws = [simulator(tried, taken, rng)]
    if samples is None:
        # A simulator may draw from a generator of its own, so a few steps are repeated in any case.
        some = slice(None, None, 1 + len(tried) // (64 if rng.bit_generator.state == before else 4096))
        again = simulator(tried[some], taken[some], rng)
        same = all(
            np.allclose(old[some], new, rtol=1e-10, atol=1e-14) for old, new in zip(draws[0], again, strict=True)
        )
        samples = 1 if same else 8
    draws += [simulator(tried, taken, rng) for _ in range(checks.whole("samples", samples) - 1)]
    after, rewards, ended = (np.stack(part) for part in zip(*draws, strict=True))
    shape = len(draws), len(states), len(actions)
    return after.reshape(*shape, -1), rewards.reshape(shape), ended.reshape(shape)


def check_simulator(simulator: object) -> Simulator:
    if not isinstance(simulator, Simulator):
        raise InputError(
            f"Expected a Simulator, not {type(simulator).__name__}. For an environment, use rl.to_simulator(env)."
        )
    return simulator
