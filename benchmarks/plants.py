"""Textbook control problems, each with a reference controller that is designed from its true equations."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import scipy.linalg
import scipy.optimize
from gymnasium import spaces

import rltoolkit as rl


def runge_kutta(rates, seconds, parts=1):
    """The classical fourth-order step of x' = rates(x, u), for a batch."""
    h = seconds / parts

    def advance(x, u):
        for _ in range(parts):
            k1 = rates(x, u)
            k2 = rates(x + k1 * h / 2, u)
            k3 = rates(x + k2 * h / 2, u)
            k4 = rates(x + k3 * h, u)
            x = x + (k1 + 2 * (k2 + k3) + k4) * h / 6
        return x

    return advance


@dataclass
class Regulation:
    """Stay at `rest` at a diagonal quadratic cost.

    One that `can_crash` pays max(0, 1 - cost), and ends further than `room` from rest. Another pays -cost, and stops
    at those walls.
    """

    advance: object
    rest: list
    hold: list
    state_cost: list
    action_cost: list
    room: list
    limits: tuple
    start_spread: list
    steps: int
    can_crash: bool = False
    noise: float = 0.0

    def step(self, states, actions, rng):
        actions = actions.clip(*self.limits)
        errors = self.advance(states, actions) - self.rest
        if self.noise:
            errors += rng.normal(0, self.noise, errors.shape)
        if not self.can_crash:
            errors = errors.clip(np.negative(self.room), self.room)
        cost = np.square(errors) @ self.state_cost + np.square(actions - self.hold) @ self.action_cost
        rewards = (1 - cost).clip(0) if self.can_crash else -cost
        return errors + self.rest, rewards, (np.abs(errors) > self.room).any(axis=1)

    def start(self, count, rng):
        return self.rest + rng.uniform(-1, 1, (count, len(self.rest))) * self.start_spread

    def simulator(self):
        actions = spaces.Box(*self.limits, (len(self.hold),))
        bounds = (np.subtract(self.rest, self.room), np.add(self.rest, self.room))
        return rl.Simulator(self.step, actions=actions, start=self.start, bounds=bounds, max_steps=self.steps)

    def reference(self):
        """Clipped LQR on the true linearisation, by SciPy alone."""
        size = len(self.rest)

        def flat_step(point):
            return self.advance(point[None, :size], point[None, size:])[0]

        jacobian = scipy.optimize.approx_fprime(np.append(self.rest, self.hold).astype(float), flat_step, 1e-6)
        A, B = np.hsplit(jacobian, [size])
        R = np.diag(self.action_cost)
        P = scipy.linalg.solve_discrete_are(A, B, np.diag(self.state_cost), R)
        gain = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
        return lambda states: (self.hold - (states - self.rest) @ gain.T).clip(*self.limits)


def reactor():
    """Henson and Seborg's exothermic tank, held at its unstable point by the coolant's temperature in kelvin."""

    def rates(x, coolant):
        concentration, temperature = x.clip([0, 300], [1, 400]).T
        burning = 7.2e10 * concentration * np.exp(-8750 / temperature)
        heating = 350 - temperature + (burning + (coolant[:, 0] - temperature) / 100) * 5e4 / 239
        return np.stack([1 - concentration - burning, heating], axis=1)

    advance = runge_kutta(rates, 0.05, parts=2)
    return Regulation(advance, [0.5, 350], [300], [100, 0.04], [0.001], [0.5, 50], (270, 330), [0.1, 5], 100)


def quadrotor(mass=0.486, arm=0.25, inertia=0.00383, gravity=9.81):
    """Hover in a plane: (x, height, tilt) and their rates, with two thrusts in newtons."""

    def rates(x, thrusts):
        left, right = thrusts.T
        lift = (left + right) / mass
        tilt = x[:, 2]
        accelerations = [-lift * np.sin(tilt), lift * np.cos(tilt) - gravity, (left - right) * arm / inertia]
        return np.column_stack([x[:, 3:], *accelerations])

    return Regulation(
        runge_kutta(rates, 0.02),
        rest=[0] * 6,
        hold=[mass * gravity / 2] * 2,
        state_cost=[0.5, 0.5, 0.2, 0.02, 0.02, 0.002],
        action_cost=[0.01] * 2,
        room=[2, 2, 1.2, 5, 5, 15],
        limits=(0, 4),
        start_spread=[0.5, 0.5, 0.2, 0.2, 0.2, 0.2],
        steps=200,
        can_crash=True,
    )


def masses(count=8, forces=4, damping=0.02):
    """Wang and Boyd's chain of masses and springs, with a force on every few masses. It is linear."""
    stiffness = -scipy.linalg.toeplitz(np.pad([2.0, -1.0], (0, count - 2)))
    pushed = np.eye(count)[:, :: count // forces]
    size = 2 * count
    motion = np.eye(count, size + forces, count)
    rates = np.vstack([motion, np.hstack([stiffness, damping * stiffness, pushed]), np.zeros((forces, size + forces))])
    A, B = np.hsplit(scipy.linalg.expm(0.3 * rates)[:size], [size])
    ones = np.ones(size)
    return Regulation(
        lambda x, u: x @ A.T + u @ B.T, 0 * ones, [0] * forces, ones, [0.1] * forces, 10 * ones, (-1, 1), ones, 100,
        noise=0.01,
    )  # fmt: skip


class Encoders(gymnasium.Env):
    """Balance a pole with a continuous force, seeing only the cart's place and the pole's angle, both noisy."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, noise=0.002):
        self.noise = noise
        self.cart = rl.InvertedPendulum(continuous=True)

    def read(self):
        return self.np_random.normal(self.cart.state[::2], self.noise).astype(np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cart.reset(options={"state": self.np_random.uniform(-0.05, 0.05, 4)})
        return self.read(), {}

    def step(self, action):
        fell = self.cart.step(action)[2]
        place, angle = self.cart.state[::2]
        cost = 0.1 * place**2 + angle**2 + 0.01 * float(np.clip(action[0], -1, 1)) ** 2
        return self.read(), max(1 - cost, 0.0), fell, False, {}


class Motor(gymnasium.Env):
    """A DC motor under a hidden load. It sees (speed, current, set point), and pays for |speed - set point|."""

    observation_space = spaces.Box(np.float32([-250, -30, -100]), np.float32([250, 30, 100]))
    action_space = spaces.Box(-24, 24, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed = self.current = 0.0
        self.set_point, self.load = self.np_random.uniform([-100, -0.3], [100, 0.3])
        return self.read(), {}

    def read(self):
        return np.float32([self.speed, self.current, self.set_point])

    def step(self, action):
        volts = float(np.clip(action[0], -24, 24))
        for _millisecond in range(5):
            self.current += (volts - 2 * self.current - self.speed / 10) / 10
            self.speed += 2 * (self.current / 10 - self.speed / 10_000 - self.load)
        return self.read(), -abs(self.speed - self.set_point) / 10, False, False, {}


class MotorPI:
    """Proportional and integral control with feed-forward. The integral, its memory, rests while the supply is full."""

    def predict(self, observation, state=None):
        speed, current, set_point = observation.astype(float)
        integral = state or 0.0
        error = set_point - speed
        volts = set_point / 10 + 1.5 * error - current + integral
        if abs(volts) < 24:
            integral += 0.15 * error
        return np.clip([volts], -24, 24), integral


class Sealed(gymnasium.Env):
    """An environment that can only be reset and stepped. With a `disguise`, a seed, its readings are also shuffled
    and each is multiplied by a factor from 0.01 to 100.
    """

    def __init__(self, inner, disguise=None):
        space = inner.observation_space
        self.order = np.arange(space.shape[0])
        self.factors = np.ones(space.shape, space.dtype)
        if disguise is not None:
            rng = np.random.default_rng(disguise)
            self.order = rng.permutation(self.order)
            self.factors = (10 ** rng.uniform(-2, 2, space.shape)).astype(space.dtype)
        self.observation_space = spaces.Box(self.read(space.low), self.read(space.high), dtype=space.dtype)
        self.action_space = inner.action_space
        self._reset = lambda seed: inner.reset(seed=seed)
        self._step = lambda action: inner.step(action)

    def read(self, observation):
        return observation[self.order] * self.factors

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.read(self._reset(seed)[0]), {}

    def step(self, action):
        observation, reward, terminated, truncated, _ = self._step(action)
        return self.read(observation), reward, terminated, truncated, {}
