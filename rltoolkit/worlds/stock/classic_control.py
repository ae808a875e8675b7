"""Gymnasium's five classic-control environments, each of which keeps its state in `state`."""

from dataclasses import replace

import numpy as np
from gymnasium.envs.classic_control import (
    AcrobotEnv,
    CartPoleEnv,
    Continuous_MountainCarEnv,
    MountainCarEnv,
    PendulumEnv,
)

from rltoolkit.core.arrays import Floats
from rltoolkit.envs.capabilities import TunedSettings
from rltoolkit.envs.registry import StockFacts
from rltoolkit.envs.settable import Circles, StateAccess
from rltoolkit.worlds.stock import surfaces
from rltoolkit.worlds.stock.tuned import CART_POLE

_CLASSIC = StockFacts(safe_to_copy=True, drop_surfaces=surfaces.blank)


def set_cart_pole(env: CartPoleEnv, state: Floats) -> None:
    """After a failure it pays nothing more, until it is told that this is another episode."""
    env.state = state
    env.steps_beyond_terminated = None


def _cart_pole(env: CartPoleEnv) -> StockFacts:
    def state_access() -> StateAccess:
        high = np.array([env.x_threshold, np.inf, env.theta_threshold_radians, np.inf])
        return StateAccess(set_state=set_cart_pole, bounds=(-high, high), names=("x", "x_dot", "theta", "theta_dot"))

    return replace(_CLASSIC, state_access=state_access, tuned_settings=lambda: TunedSettings(CART_POLE))


def _pendulum(env: PendulumEnv) -> StockFacts:
    names = ("theta", "theta_dot")
    return replace(_CLASSIC, state_access=lambda: Circles(1).access([env.max_speed], names))


def _acrobot(env: AcrobotEnv) -> StockFacts:
    names = ("theta1", "theta2", "theta1_dot", "theta2_dot")
    return replace(_CLASSIC, state_access=lambda: Circles(2).access([env.MAX_VEL_1, env.MAX_VEL_2], names))


def _mountain_car(env: MountainCarEnv | Continuous_MountainCarEnv) -> StockFacts:
    return replace(_CLASSIC, state_access=lambda: StateAccess(names=("position", "velocity")))


FACTS = {
    AcrobotEnv: _acrobot,
    CartPoleEnv: _cart_pole,
    Continuous_MountainCarEnv: _mountain_car,
    MountainCarEnv: _mountain_car,
    PendulumEnv: _pendulum,
}
