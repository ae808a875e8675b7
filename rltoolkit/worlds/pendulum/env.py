"""A pole on a cart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from rltoolkit.core import checks
from rltoolkit.core.arrays import Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.batches import Batch, Copies, Infos
from rltoolkit.envs.capabilities import TunedSettings
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.base import NativeEnv, not_reset
from rltoolkit.envs.native.vector import NativeVectorEnv
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.worlds.pendulum.physics import NAMES, Pendulum, advance_one, force_of
from rltoolkit.worlds.stock.tuned import CART_POLE

if TYPE_CHECKING:
    import pygame

    from rltoolkit.worlds.pendulum.view import PendulumView


class InvertedPendulum(NativeEnv):
    """With no options, Gymnasium's CartPole-v1, step for step. The options are those of `Pendulum`.

    - Actions: 0 pushes the cart left and 1 right or, with `continuous`, a share of the force from -1 to 1.
    - Observation: (x, x_dot, theta, theta_dot), in metres, radians and seconds. Theta is 0 upright.
    - Reward: 1 for each step, the last included.
    - Start: each coordinate within `start_spread` of 0, or `options={"state": ...}`.
    - End: the cart passes `x_limit`, or the pole `angle_limit`.
    """

    samples_its_model = True

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(render_mode)
        checks.keywords("option", Pendulum, options)
        self.physics = physics = Pendulum(**options)
        self.metadata = self.metadata | {"render_fps": max(1, round(1 / physics.time_step))}
        high = np.array([2 * physics.x_limit, np.inf, 2 * physics.angle_limit, np.inf], np.float32)
        self.observation_space = spaces.Box(-high, high, dtype=np.float32)
        self.action_space = physics.action_space()
        self._state: Floats | None = None
        self._action: float | None = None

    @property
    def state(self) -> Floats | None:
        return None if self._state is None else self._state.copy()

    @state.setter
    def state(self, state: Any) -> None:
        values = np.array(checks.floats("state", state))
        if values.shape != (4,) or not np.isfinite(values).all():
            raise InputError(f"The state must be four finite numbers, not {state!r}.")
        self._state = values

    @property
    def force(self) -> float:
        """What the last action asked for, in newtons."""
        return 0.0 if self._action is None else force_of(self.physics.constants, self._action)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._action = self.physics.start(1, self.np_random)[0], None
        if options and "state" in options:
            self.state = options["state"]
        if self.render_mode == "human":
            self.render()
        return self._state.astype(np.float32), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        physics, state = self.physics, self._state
        if state is None:
            raise not_reset()
        try:
            push = float(action.item() if type(action) is np.ndarray else action[0] if type(action) is list else action)
            if push != push or not (physics.continuous or push == 0 or push == 1):
                raise ValueError
        except (TypeError, ValueError):
            raise InputError(f"The action must be in {self.action_space}, not {action!r}.") from None
        gust = physics.noise * self.np_random.standard_normal() if physics.noise else 0.0
        failed, self._action = advance_one(physics.constants, state, push, gust), push
        if self.render_mode == "human":
            self.render()
        return state.astype(np.float32), 1.0, failed, False, {}

    def as_simulator(self) -> Simulator:
        return self.physics.simulator()

    def as_vector(self, num_envs: int, max_episode_steps: int | None, autoreset_mode: AutoresetMode) -> NativeVectorEnv:
        return NativeVectorEnv(self, num_envs, max_episode_steps, autoreset_mode)

    def as_batch(self) -> Batch:
        """Gusts come from each episode's own generator, which only a copy has."""
        if self.physics.noise:
            return Copies(self)
        return _CalmBatch(self.physics)

    def tuned_settings(self) -> TunedSettings | None:
        """CartPole's, which suit any cart and pole that is pushed left or right."""
        if self.physics.continuous:
            return None
        return TunedSettings(CART_POLE, tuned_here=self.physics == Pendulum())

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.worlds.pendulum import drawing

        drawing.draw(surface, self.physics, np.zeros(4) if self._state is None else self._state, self.force)

    def view(self) -> "type[PendulumView]":
        """How the viewer shows this world."""
        from rltoolkit.worlds.pendulum.view import PendulumView

        return PendulumView

    def text(self) -> str:
        state, limit = np.zeros(4) if self._state is None else self._state, self.physics.x_limit
        place = round(20 + 20 * float(np.clip(state[0] / limit, -1, 1)))
        pole = "|" if abs(state[2]) < self.physics.angle_limit / 3 else "/" if state[2] > 0 else "\\"
        numbers = "  ".join(f"{name} {value:+.3f}" for name, value in zip(NAMES, state, strict=True))
        return f"{' ' * (place + 1)}{pole}\n[{'-' * place}#{'-' * (40 - place)}]\n{numbers}\n"


class _CalmBatch:
    """A `Batch` for physics with no noise, where the seed only chooses the start."""

    def __init__(self, physics: Pendulum) -> None:
        self._physics = physics
        self._unused_rng = np.random.default_rng(0)

    def reset(self, seeds: Sequence[int]) -> tuple[Array, Infos]:
        self._states = np.concatenate([self._physics.start(1, np.random.default_rng(seed)) for seed in seeds])
        return self._states.astype(np.float32), None

    def step(self, running: Ints, actions: Array) -> tuple[Array, Floats, Bools, Infos]:
        states, rewards, failed = self._physics.step(self._states[running], actions, self._unused_rng)
        self._states[running] = states
        return states.astype(np.float32), rewards, failed, None


vector_env = vector.entry_point(InvertedPendulum)
