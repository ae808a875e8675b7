"""The physics of a pole balanced on a cart (Barto, Sutton and Anderson, 1983), by Euler steps.

With force F, total mass M, pole mass m and half-length l:

    push       = (F - cart_friction * x' + m l theta'^2 sin(theta)) / M
    theta''    = (g sin(theta) - cos(theta) push - pole_friction * theta' / (m l)) / (l (4/3 - m cos(theta)^2 / M))
    x''        = push - m l theta'' cos(theta) / M
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import exact_inlined, exact_kernel, in_parallel, inlined, kernel
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.simulator import Simulator, Stepped

NAMES = ("x", "x_dot", "theta", "theta_dot")
# Places in a state.
ANGLE = 2
SPIN = 3
_NO_GUSTS = np.empty(0)
# Taylor coefficients, highest power first. Up to _SMALL_ANGLE they are as good as double precision.
_SMALL_ANGLE = 0.5
_SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(8)))
_COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(8)))
# States are stepped this many at a time, which keeps their working arrays in the fastest cache.
_BLOCK = 256
# A step costs about this many multiply-adds, and below this many states a second thread does not pay.
_WORK_PER_STATE = 8
_FEWEST_FOR_THREADS = 30_000
_MAY_BE_ZERO = ("gravity", "cart_friction", "pole_friction", "noise", "start_spread")


class Constants(NamedTuple):
    """The fields of `Pendulum` that the kernels read. `continuous` is 0 or 1."""

    cart_mass: float
    pole_mass: float
    half_length: float
    gravity: float
    force: float
    time_step: float
    x_limit: float
    angle_limit: float
    cart_friction: float
    pole_friction: float
    continuous: float


# Python passes them as a plain tuple, because Numba needs several microseconds to recognise a named one.
PlainConstants: TypeAlias = tuple[float, ...]


@dataclass(frozen=True)
class Pendulum:
    """The constants, in kilograms, metres, seconds, newtons and radians. The defaults are CartPole-v1's.

    `noise` is the deviation of a random force added at each step. Both frictions are viscous. With
    `continuous`, the action is a share of `force` from -1 to 1; otherwise 0 pushes left and 1 right.
    """

    cart_mass: float = 1.0
    pole_mass: float = 0.1
    half_length: float = 0.5
    gravity: float = 9.8
    force: float = 10.0
    time_step: float = 0.02
    x_limit: float = 2.4
    angle_limit: float = 12 * 2 * math.pi / 360
    cart_friction: float = 0.0
    pole_friction: float = 0.0
    noise: float = 0.0
    start_spread: float = 0.05
    continuous: bool = False

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if name in _MAY_BE_ZERO:
                vars(self)[name] = checks.number(name, value, 0)
            elif name != "continuous":
                vars(self)[name] = checks.positive(name, value)
        if self.continuous not in (True, False):
            raise InputError(f"continuous must be true or false, not {self.continuous!r}.")

    @cached_property
    def constants(self) -> PlainConstants:
        return tuple(float(getattr(self, name)) for name in Constants._fields)

    @property
    def goes_round(self) -> bool:
        """Whether the pole may hang below the cart."""
        return self.angle_limit > math.pi / 2

    def action_space(self) -> spaces.Space[Any]:
        if self.continuous:
            return spaces.Box(-1.0, 1.0, (1,), np.float32)
        return spaces.Discrete(2)

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-self.start_spread, self.start_spread, (count, 4))

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        count = len(states)
        actions = np.asarray(actions).ravel()
        if states.shape != (len(actions), 4):
            raise InputError(f"A step takes (n, 4) states and n actions, not {states.shape} and {len(actions)}.")
        gusts = _NO_GUSTS
        if self.noise:
            gusts = self.noise * rng.standard_normal(count)
        after = np.empty((count, 4))
        rewards = np.empty(count)
        failed = np.empty(count, np.bool_)
        arguments = (self.constants, np.ascontiguousarray(states, float), actions, gusts, after, rewards, failed)
        if count < _FEWEST_FOR_THREADS:
            valid = advance_many(0, count, *arguments)
        else:
            valid = all(in_parallel(advance_many, count, _WORK_PER_STATE * count, *arguments))
        if not valid:
            raise InputError(f"Every action must be in {self.action_space()}.")
        return after, rewards, failed

    def reward(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        return np.ones(len(states))

    def terminated(self, states: Floats) -> Bools:
        return _failures(self.constants, states)

    def simulator(self, max_steps: int | None = 500) -> Simulator:
        high = np.array([self.x_limit, np.inf, self.angle_limit, np.inf])
        return Simulator(
            self.step,
            actions=self.action_space(),
            start=self.start,
            bounds=(-high, high),
            max_steps=max_steps,
            names=NAMES,
            reward=self.reward,
            terminated=self.terminated,
        )


@exact_inlined
def _euler_step(
    cart: Constants, x: float, x_dot: float, theta: float, theta_dot: float, sin: float, cos: float, force: float
) -> tuple[float, float, float, float]:
    # The operations keep CartPole-v1's order, since a falling pole doubles any rounding every nine steps.
    mass = cart.pole_mass + cart.cart_mass
    moment = cart.pole_mass * cart.half_length
    push = (force - cart.cart_friction * x_dot + moment * (theta_dot * theta_dot) * sin) / mass
    torque = cart.gravity * sin - cos * push - cart.pole_friction / moment * theta_dot
    theta_ddot = torque / (cart.half_length * (4.0 / 3.0 - cart.pole_mass * (cos * cos) / mass))
    x_ddot = push - moment * theta_ddot * cos / mass
    dt = cart.time_step
    return x + dt * x_dot, x_dot + dt * x_ddot, theta + dt * theta_dot, theta_dot + dt * theta_ddot


@exact_inlined
def _has_failed(cart: Constants, x: float, theta: float) -> bool:
    return bool((abs(x) > cart.x_limit) | (abs(theta) > cart.angle_limit))


@exact_inlined
def force_of(constants: PlainConstants, action: float) -> float:
    """The force that an action asks for."""
    cart = Constants(*constants)
    if cart.continuous:
        return cart.force * min(max(action, -1.0), 1.0)
    return cart.force * (2 * action - 1)


@exact_inlined
def _is_valid(cart: Constants, action: float) -> bool:
    if cart.continuous:
        return not math.isnan(action)
    return (action == 0) | (action == 1)


@exact_kernel
def advance_one(constants: PlainConstants, state: Floats, action: float, gust: float) -> bool:
    """Step one state in place. Returns whether the episode has failed."""
    cart = Constants(*constants)
    x, x_dot, theta, theta_dot = state
    force = force_of(constants, action) + gust
    after = _euler_step(cart, x, x_dot, theta, theta_dot, math.sin(theta), math.cos(theta), force)
    state[0], state[1], state[2], state[3] = after
    return _has_failed(cart, state[0], state[2])


@kernel
def advance_many(
    low: int,
    high: int,
    constants: PlainConstants,
    states: Floats,
    actions: Array,
    gusts: Floats,
    after: Floats,
    rewards: Floats,
    failed: Bools,
) -> bool:
    """Step rows `low` to `high`. Returns False if an action is not valid."""
    cart = Constants(*constants)
    # Each coordinate gets a stretch of one small block, so that each short loop runs on vector registers.
    block = np.empty(7 * _BLOCK)
    x = block[:_BLOCK]
    x_dot = block[_BLOCK : 2 * _BLOCK]
    theta = block[2 * _BLOCK : 3 * _BLOCK]
    theta_dot = block[3 * _BLOCK : 4 * _BLOCK]
    sin = block[4 * _BLOCK : 5 * _BLOCK]
    cos = block[5 * _BLOCK : 6 * _BLOCK]
    force = block[6 * _BLOCK :]
    valid = True
    for first in range(low, high, _BLOCK):
        start = np.uint64(first)
        count = np.uint64(min(_BLOCK, high - first))
        for i in range(count):
            x[i] = states[start + i, 0]
            x_dot[i] = states[start + i, 1]
            theta[i] = states[start + i, 2]
            theta_dot[i] = states[start + i, 3]
        for i in range(count):
            action = np.float64(actions[start + i])
            valid &= _is_valid(cart, action)
            force[i] = force_of(constants, action)
        if len(gusts):
            for i in range(count):
                force[i] += gusts[start + i]
        _sines_and_cosines(count, theta, sin, cos)
        for i in range(count):
            stepped = _euler_step(cart, x[i], x_dot[i], theta[i], theta_dot[i], sin[i], cos[i], force[i])
            x[i], x_dot[i], theta[i], theta_dot[i] = stepped
        for i in range(count):
            after[start + i, 0] = x[i]
            after[start + i, 1] = x_dot[i]
            after[start + i, 2] = theta[i]
            after[start + i, 3] = theta_dot[i]
        for i in range(count):
            rewards[start + i] = 1.0
            failed[start + i] = _has_failed(cart, x[i], theta[i])
    return valid


@inlined
def _sines_and_cosines(count: np.uint64, angles: Floats, sin: Floats, cos: Floats) -> None:
    """Of the first `count` angles: by their series, which runs on vector registers, and then exactly for wide ones."""
    any_wide = False
    for i in range(count):
        square = angles[i] * angles[i]
        sin[i] = angles[i] * _series(_SINE, square)
        cos[i] = _series(_COSINE, square)
        any_wide |= square > _SMALL_ANGLE**2
    if any_wide:
        for i in range(count):
            if abs(angles[i]) > _SMALL_ANGLE:
                sin[i] = math.sin(angles[i])
                cos[i] = math.cos(angles[i])


@inlined
def _series(c: tuple[float, ...], z: float) -> float:
    """Horner's rule, for eight coefficients with the highest power first."""
    return c[7] + z * (c[6] + z * (c[5] + z * (c[4] + z * (c[3] + z * (c[2] + z * (c[1] + z * c[0]))))))


@exact_kernel
def _failures(constants: PlainConstants, states: Floats) -> Bools:
    cart = Constants(*constants)
    result = np.empty(len(states), np.bool_)
    for row in range(len(states)):
        result[row] = _has_failed(cart, states[row, 0], states[row, 2])
    return result
