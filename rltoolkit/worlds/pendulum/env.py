"""A pole on a cart."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from rltoolkit.core import checks
from rltoolkit.core.arrays import Action, Array, Bools, Floats, Ints
from rltoolkit.core.errors import InputError
from rltoolkit.envs.capabilities import TunedSettings
from rltoolkit.envs.framing import Framing
from rltoolkit.envs.native import vector
from rltoolkit.envs.native.base import NativeEnv
from rltoolkit.envs.native.dynamics import SimulatedDynamics
from rltoolkit.envs.native.vector import NativeVectorEnv, not_reset
from rltoolkit.envs.playing.batches import Batch, Copies, Infos
from rltoolkit.mdp.titles import Titles
from rltoolkit.simulation.simulator import Simulator
from rltoolkit.worlds.pendulum import legend
from rltoolkit.worlds.pendulum.physics import NAMES, Pendulum, advance_one, force_of
from rltoolkit.worlds.stock.tuned import ANY_CART_POLE

if TYPE_CHECKING:
    import pygame

    from rltoolkit.worlds.pendulum.view import PendulumView

# Observations are rounded as CartPole-v1's are. `astype` is quicker with a dtype than with a class.
_OBSERVED = np.dtype(np.float32)
# In text: the length of the track, and the share of the angle's limit within which the pole is drawn upright.
_TRACK_CHARACTERS = 40
_UPRIGHT_SHARE = 1 / 3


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
        physics = Pendulum(**options)
        self.physics = physics
        self.metadata = self.metadata | {"render_fps": max(1, round(1 / physics.time_step))}
        high = np.array([2 * physics.x_limit, np.inf, 2 * physics.angle_limit, np.inf], np.float32)
        self.observation_space = spaces.Box(-high, high, dtype=np.float32)
        self.action_space = physics.action_space()
        self._state: Floats | None = None
        self._action: float | None = None

    @property
    def state(self) -> Floats | None:
        if self._state is None:
            return None
        return self._state.copy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        values = np.array(checks.floats("state", state))
        if values.shape != (4,) or not np.isfinite(values).all():
            raise InputError(f"The state must be four finite numbers, not {state!r}.")
        self._state = values

    @property
    def force(self) -> float:
        """What the last action asked for, in newtons."""
        if self._action is None:
            return 0.0
        return force_of(self.physics.constants, self._action)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self.physics.start(1, self.np_random)[0]
        self._action = None
        if options and "state" in options:
            self.state = options["state"]
        if self.render_mode == "human":
            self.render()
        return self._state.astype(_OBSERVED), {}

    def step(self, action: Action) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        physics = self.physics
        state = self._state
        if state is None:
            raise not_reset()
        push = float(action) if type(action) is int else _number(action)  # The usual case is spared a call.
        if not (push == 0.0 or push == 1.0 or (physics.continuous and not math.isnan(push))):
            raise InputError(f"The action must be in {self.action_space}, not {action!r}.")
        gust = 0.0
        if physics.noise:
            gust = physics.noise * self.np_random.standard_normal()
        failed = advance_one(physics.constants, state, push, gust)
        self._action = push
        if self.render_mode == "human":
            self.render()
        return state.astype(_OBSERVED), 1.0, failed, False, {}

    def as_simulator(self) -> Simulator:
        return self.physics.simulator()

    def as_vector(self, num_envs: int, max_episode_steps: int | None, autoreset_mode: AutoresetMode) -> NativeVectorEnv:
        return NativeVectorEnv(self, num_envs, max_episode_steps, autoreset_mode)

    def vector_dynamics(self) -> SimulatedDynamics:
        return SimulatedDynamics(self.physics.simulator(), self.physics.step, _OBSERVED)

    def as_batch(self) -> Batch:
        """Gusts come from each episode's own generator, which only a copy has."""
        if self.physics.noise:
            return Copies(self)
        return _CalmBatch(self.physics)

    def tuned_settings(self) -> TunedSettings | None:
        """CartPole's, which suit any cart and pole that is pushed left or right."""
        if self.physics.continuous:
            return None
        return TunedSettings(ANY_CART_POLE, tuned_here=self.physics == Pendulum())

    def paint(self, surface: "pygame.Surface") -> None:
        from rltoolkit.worlds.pendulum import drawing

        drawing.draw(surface, self.physics, self._shown_state(), self.force)

    def axis_titles(self) -> Titles:
        return legend.titles(self.physics)

    def chart_framing(self) -> Framing:
        return legend.framing(self.physics)

    def view(self) -> "type[PendulumView]":
        """How the viewer shows this world."""
        from rltoolkit.worlds.pendulum.view import PendulumView

        return PendulumView

    def text(self) -> str:
        state = self._shown_state()
        x, _, theta, _ = state
        half = _TRACK_CHARACTERS // 2
        place = round(half + half * float(np.clip(x / self.physics.x_limit, -1, 1)))
        pole = _pole_character(theta / self.physics.angle_limit).rjust(place + 2)
        track = "#".rjust(place + 1, "-").ljust(_TRACK_CHARACTERS + 1, "-")
        numbers = "  ".join(f"{name} {value:+.3f}" for name, value in zip(NAMES, state, strict=True))
        return f"{pole}\n[{track}]\n{numbers}\n"

    def _shown_state(self) -> Floats:
        """Before the first reset, it is shown at rest."""
        if self._state is None:
            return np.zeros(len(NAMES))
        return self._state


def _number(action: Action) -> float:
    """An action as one number, or NaN if it is none."""
    try:
        if type(action) is np.ndarray:
            return float(action.item())
        if type(action) is list:
            return float(action[0])
        return float(action)
    except (TypeError, ValueError):
        return math.nan


def _pole_character(lean: float) -> str:
    """`lean` is the angle, as a share of its limit."""
    if abs(lean) < _UPRIGHT_SHARE:
        return "|"
    if lean > 0:
        return "/"
    return "\\"


class _CalmBatch:
    """A `Batch` for physics with no noise, where the seed only chooses the start."""

    def __init__(self, physics: Pendulum) -> None:
        self._physics = physics
        self._unused_rng = np.random.default_rng(0)

    def reset(self, seeds: Sequence[int]) -> tuple[Array, Infos]:
        self._states = np.concatenate([self._physics.start(1, np.random.default_rng(seed)) for seed in seeds])
        return self._states.astype(_OBSERVED), None

    def step(self, running: Ints, actions: Array) -> tuple[Array, Floats, Bools, Infos]:
        states, rewards, failed = self._physics.step(self._states[running], actions, self._unused_rng)
        self._states[running] = states
        return states.astype(_OBSERVED), rewards, failed, None


vector_env = vector.entry_point(InvertedPendulum)
