"""The same cart and pole, starting with the pole hanging down."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats
from rltoolkit.envs.framing import Framing
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.simulated import SimulatorEnv
from rltoolkit.mdp.titles import Titles
from rltoolkit.simulation.simulator import Simulator, Stepped, wrapped
from rltoolkit.worlds.pendulum import legend
from rltoolkit.worlds.pendulum.physics import ANGLE, NAMES, Pendulum

if TYPE_CHECKING:
    import pygame

    from rltoolkit.worlds.pendulum.view import PendulumView

# An action is held for so many of the physics' steps.
_SUBSTEPS = 5
# Euler's method gives a swinging pole energy. At this time step, this friction takes about as much away.
_DEFAULTS: dict[str, Any] = {"time_step": 0.01, "pole_friction": 0.005, "start_spread": 0.1, "continuous": True}
_STEPS = 200
# Faster than a good swing goes, in metres and in radians a second. They only say where to plan.
_TOP_SPEED = 8.0
_TOP_SPIN = 12.0


@dataclass(frozen=True)
class SwingUpRules:
    """Each step pays (1 + cos theta) / 2 * cos(pi x / (2 x_limit)): 1 upright in the middle, and 0 hanging."""

    physics: Pendulum

    def start(self, count: int, rng: np.random.Generator) -> Floats:
        states = self.physics.start(count, rng)
        states[:, ANGLE] += np.pi
        return wrapped(states, [ANGLE])

    def step(self, states: Floats, actions: Array, rng: np.random.Generator) -> Stepped:
        next_states = states
        for _ in range(_SUBSTEPS):
            next_states, _, _ = self.physics.step(next_states, actions, rng)
        next_states = wrapped(next_states, [ANGLE])
        return next_states, self.reward(states, actions, next_states), self.terminated(next_states)

    def reward(self, states: Floats, actions: Array, next_states: Floats) -> Floats:
        height = (1 + np.cos(next_states[:, ANGLE])) / 2
        return np.asarray(height * np.cos(np.pi / 2 * next_states[:, 0] / self.physics.x_limit))

    def terminated(self, states: Floats) -> Bools:
        return np.abs(states[:, 0]) > self.physics.x_limit

    def simulator(self) -> Simulator:
        high = np.array([self.physics.x_limit, _TOP_SPEED, np.pi, _TOP_SPIN])
        return Simulator(
            self.step,
            actions=self.physics.action_space(),
            start=self.start,
            bounds=(-high, high),
            angles=[ANGLE],
            max_steps=_STEPS,
            names=NAMES,
            reward=self.reward,
            terminated=self.terminated,
        )


class SwingUp(SimulatorEnv):
    """Swing the pole up and keep it there. The options are those of `Pendulum`, but for `angle_limit`.

    - Actions: a share of the force from -1 to 1, held for five steps of the physics, which is 50 ms.
    - Observation: (x, x_dot, theta, theta_dot). Theta is 0 upright, and wraps at pi.
    - Reward: see `SwingUpRules`.
    - Start: each coordinate within `start_spread` of hanging at rest.
    - End: the cart passes `x_limit`.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        checks.keywords("option", Pendulum, options, skip=["angle_limit"])
        self.physics = Pendulum(**(_DEFAULTS | options), angle_limit=math.pi)
        super().__init__(SwingUpRules(self.physics).simulator(), render_mode)
        self.metadata = self.metadata | {"render_fps": max(1, round(1 / (_SUBSTEPS * self.physics.time_step)))}

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.worlds.pendulum import drawing

        hanging = np.array([0, 0, np.pi, 0])
        drawing.draw(surface, self.physics, hanging if self.state is None else self.state, force=0.0)

    def axis_titles(self) -> Titles:
        return legend.titles(self.physics)

    def chart_framing(self) -> Framing:
        return legend.framing(self.physics)

    def view(self) -> "type[PendulumView]":
        """How the viewer shows this world."""
        from rltoolkit.worlds.pendulum.view import PendulumView

        return PendulumView


vector_env = vector.entry_point(SwingUp)
