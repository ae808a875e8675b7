"""Any simulator as an environment."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from rltoolkit.core.arrays import Action, Array, Floats
from rltoolkit.envs.native.base import NativeEnv
from rltoolkit.envs.native.dynamics import SimulatedDynamics, checked_actions, observed
from rltoolkit.envs.native.vector import NativeVectorEnv, not_reset
from rltoolkit.simulation.simulator import Simulator

if TYPE_CHECKING:
    import pygame

# A simulator does not say how long its step is, so it is shown at the rate of a video.
_FRAMES_PER_SECOND = 30


class SimulatorEnv(NativeEnv):
    """Steps a `Simulator` one state at a time. Continuous actions are clipped to their limits."""

    samples_its_model = True
    constant_attributes = ("simulator",)

    def __init__(self, simulator: Simulator, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.simulator = simulator
        self.metadata = self.metadata | {"render_fps": _FRAMES_PER_SECOND}
        self.action_space = simulator.actions
        # A simulator's bounds say where to plan, and do not hold the state in.
        sample = observed(simulator, simulator.starts(1, np.random.default_rng(0)))[0]
        self.observation_space = spaces.Box(-np.inf, np.inf, sample.shape, sample.dtype.type)
        self.state: Floats | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if options and "state" in options:
            return self._enter(np.array([options["state"]], float)), {}
        return self._enter(self.simulator.starts(1, self.np_random)), {}

    def step(self, action: Action) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise not_reset()
        actions = checked_actions(self.action_space, [action])
        states, rewards, terminated = self.simulator(np.asarray(self.state)[None], actions, self.np_random)
        return self._enter(states), float(rewards[0]), bool(terminated[0]), False, {}

    def as_simulator(self) -> Simulator:
        return self.simulator

    def as_vector(self, num_envs: int, max_episode_steps: int | None, autoreset_mode: AutoresetMode) -> NativeVectorEnv:
        return NativeVectorEnv(self, num_envs, max_episode_steps, autoreset_mode)

    def vector_dynamics(self) -> SimulatedDynamics:
        return SimulatedDynamics(self.simulator)

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.drawing import plain

        state = self.state
        if state is None:
            state = np.zeros(self.simulator.dimension)
        if self.simulator.draw is None:
            plain.draw_gauges(surface, self.simulator.names or (), state, *self.simulator.bounds)
        else:
            plain.draw_custom(surface, self.simulator.draw, state)

    def text(self) -> str:
        if self.state is None:
            return "\n"
        coordinates = zip(self.simulator.names or (), self.state, strict=False)
        return "  ".join(f"{name} {value:+.4g}" for name, value in coordinates) + "\n"

    def _enter(self, states: Floats) -> Array:
        """Move to the state in a (1, d) batch, and return its observation."""
        self.state = states[0].copy()
        if self.render_mode == "human":
            self.render()
        return np.array(observed(self.simulator, states)[0])
