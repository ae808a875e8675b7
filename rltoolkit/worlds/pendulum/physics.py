"""The physics of a pole balanced on a cart (Barto, Sutton and Anderson, 1983), by Euler steps.

With force F, total mass M, pole mass m and half-length l:

    push       = (F - cart_friction * x' + m l theta'^2 sin(theta)) / M
    theta''    = (g sin(theta) - cos(theta) push - pole_friction * theta' / (m l)) / (l (4/3 - m cos(theta)^2 / M))
    x''        = push - m l theta'' cos(theta) / M
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.core.compiled import exact_inlined, exact_kernel, in_parallel, inlined, kernel
from rltoolkit.core.errors import InputError
from rltoolkit.simulation.simulator import Simulator, Stepped

NAMES = ("x", "x_dot", "theta", "theta_dot")
_CALM = np.empty(0)
# Taylor coefficients, highest power first. Up to _SMALL_ANGLE they are as good as double precision.
_SMALL_ANGLE = 0.5
_SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(8)))
_COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(8)))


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
        for field in fields(self)[:-1]:
            value, may_be_zero = (
                getattr(self, field.name),
                field.default == 0 or field.name in ("gravity", "start_spread"),
            )
            self.__dict__[field.name] = (
                checks.number(field.name, value, 0) if may_be_zero else checks.positive(field.name, value)
            )
        if self.continuous not in (True, False):
            raise InputError(f"continuous must be true or false, not {self.continuous!r}.")

    @cached_property
    def constants(self) -> Floats:
        """The first ten fields and `continuous`, for the kernels."""
        return np.array([*(getattr(self, field.name) for field in fields(self)[:10]), self.continuous], float)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1.0, 1.0, (1,), np.float32) if self.continuous else spaces.Discrete(2)

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-self.start_spread, self.start_spread, (count, 4))

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        count, actions = len(states), np.asarray(actions).ravel()
        if states.shape != (len(actions), 4):
            raise InputError(f"A step takes (n, 4) states and n actions, not {states.shape} and {len(actions)}.")
        gusts = self.noise * rng.standard_normal(count) if self.noise else _CALM
        after, rewards, failed = np.empty((count, 4)), np.empty(count), np.empty(count, np.bool_)
        arguments = (self.constants, np.ascontiguousarray(states, float), actions, gusts, after, rewards, failed)
        if not (
            advance_many(0, count, *arguments)
            if count < 30_000
            else all(in_parallel(advance_many, count, 8 * count, *arguments))
        ):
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
def _physics(
    constants: Any, x: float, speed: float, angle: float, spin: float, sin: float, cos: float, force: float
) -> tuple[float, float, float, float]:
    # The operations keep CartPole-v1's order, since a falling pole doubles any rounding every nine steps.
    cart, pole, length, gravity, step = constants[0], constants[1], constants[2], constants[3], constants[5]
    mass, moment = pole + cart, pole * length
    push = (force - constants[8] * speed + moment * (spin * spin) * sin) / mass
    turn = (gravity * sin - cos * push - constants[9] / moment * spin) / (
        length * (4.0 / 3.0 - pole * (cos * cos) / mass)
    )
    acceleration = push - moment * turn * cos / mass
    return x + step * speed, speed + step * acceleration, angle + step * spin, spin + step * turn


@exact_inlined
def _failed(constants: Any, x: float, angle: float) -> bool:
    return bool((abs(x) > constants[6]) | (abs(angle) > constants[7]))


@exact_inlined
def force_of(constants: Any, action: float) -> float:
    """The force that an action asks for."""
    return float(constants[4] * (min(max(action, -1.0), 1.0) if constants[10] else 2 * action - 1))


@exact_kernel
def advance_one(constants: Floats, state: Floats, action: float, gust: float) -> bool:
    """Step one state in place. Returns whether the episode has failed."""
    sin, cos, force = math.sin(state[2]), math.cos(state[2]), force_of(constants, action) + gust
    state[0], state[1], state[2], state[3] = _physics(
        constants, state[0], state[1], state[2], state[3], sin, cos, force
    )
    return _failed(constants, state[0], state[2])


@kernel
def advance_many(
    low: int,
    high: int,
    constants: Floats,
    states: Floats,
    actions: Array,
    gusts: Floats,
    after: Floats,
    rewards: Floats,
    failed: Bools,
) -> bool:
    """Step rows `low` to `high`. Returns False if an action is not valid."""
    # Each coordinate gets a row of a small block, so that the arithmetic runs on vector registers.
    block, c, valid = np.empty(7 * 256), constants, True
    x, speed, angle, spin = block[:256], block[256:512], block[512:768], block[768:1024]
    sin, cos, force = block[1024:1280], block[1280:1536], block[1536:]
    held = (c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10])
    for first in range(low, high, 256):
        start, count, wide = np.uint64(first), np.uint64(min(256, high - first)), False
        for i in range(count):
            x[i], speed[i], angle[i], spin[i] = (
                states[start + i, 0],
                states[start + i, 1],
                states[start + i, 2],
                states[start + i, 3],
            )
        for i in range(count):
            action = float(actions[start + i])
            valid &= (action == action) if held[10] else (action == 0) | (action == 1)
            force[i], square = force_of(held, action), angle[i] * angle[i]
            sin[i], cos[i] = angle[i] * _series(_SINE, square), _series(_COSINE, square)
            wide |= square > _SMALL_ANGLE**2
        for i in range(count if wide else np.uint64(0)):
            if abs(angle[i]) > _SMALL_ANGLE:
                sin[i], cos[i] = math.sin(angle[i]), math.cos(angle[i])
        for i in range(count if len(gusts) else np.uint64(0)):
            force[i] += gusts[start + i]
        for i in range(count):
            x[i], speed[i], angle[i], spin[i] = _physics(
                held, x[i], speed[i], angle[i], spin[i], sin[i], cos[i], force[i]
            )
        for i in range(count):
            after[start + i, 0], after[start + i, 1], after[start + i, 2], after[start + i, 3] = (
                x[i],
                speed[i],
                angle[i],
                spin[i],
            )
        for i in range(count):
            rewards[start + i], failed[start + i] = 1.0, _failed(held, x[i], angle[i])
    return valid


@inlined
def _series(c: tuple[float, ...], z: float) -> float:
    return c[7] + z * (c[6] + z * (c[5] + z * (c[4] + z * (c[3] + z * (c[2] + z * (c[1] + z * c[0]))))))


@exact_kernel
def _failures(constants: Floats, states: Floats) -> Bools:
    result = np.empty(len(states), np.bool_)
    for row in range(len(states)):
        result[row] = _failed(constants, states[row, 0], states[row, 2])
    return result
