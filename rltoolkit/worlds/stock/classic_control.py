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
from rltoolkit.envs.framing import Framing
from rltoolkit.envs.registry import StockFacts
from rltoolkit.envs.settable import Circles, StateAccess
from rltoolkit.mdp.titles import Titles
from rltoolkit.worlds.stock import surfaces, tuned

_CLASSIC = StockFacts(safe_to_copy=True, drop_surfaces=surfaces.blank)

_CART_POLE = Titles(
    ("x (m)", "x_dot (m/s)", "theta (rad)", "theta_dot (rad/s)"), action_names=("push left", "push right")
)
_POLE_FRAMING = Framing(axes=(2, 3), limits=((-np.inf, -3, -np.inf, -2), (np.inf, 3, np.inf, 2)))
_PENDULUM = Titles(("theta (rad)", "theta_dot (rad/s)"), action="torque (N m)")
_ACROBOT = Titles(
    ("theta1 (rad)", "theta2 (rad)", "theta1_dot (rad/s)", "theta2_dot (rad/s)"),
    action_names=("torque −1 N m", "no torque", "torque +1 N m"),
)
_FIRST_LINK = Framing(axes=(0, 2))
_CAR_COORDINATES = ("position (m)", "velocity (m/step)")
_CAR = Titles(_CAR_COORDINATES, action_names=("push left", "coast", "push right"))
_CONTINUOUS_CAR = Titles(_CAR_COORDINATES, action="push (share of full power)")


def set_cart_pole(env: CartPoleEnv, state: Floats) -> None:
    """After a failure it pays nothing more, until it is told that this is another episode."""
    env.state = state
    env.steps_beyond_terminated = None


def _cart_pole(env: CartPoleEnv) -> StockFacts:
    def state_access() -> StateAccess:
        high = np.array([env.x_threshold, np.inf, env.theta_threshold_radians, np.inf])
        return StateAccess(set_state=set_cart_pole, bounds=(-high, high), names=("x", "x_dot", "theta", "theta_dot"))

    return replace(
        _CLASSIC,
        titles=_CART_POLE,
        framing=_POLE_FRAMING,
        state_access=state_access,
        tuned_settings=tuned.CART_POLE.offer,
    )


def _pendulum(env: PendulumEnv) -> StockFacts:
    names = ("theta", "theta_dot")
    return replace(
        _CLASSIC,
        titles=_PENDULUM,
        state_access=lambda: Circles(1).access([env.max_speed], names),
        tuned_settings=tuned.PENDULUM.offer,
    )


def _acrobot(env: AcrobotEnv) -> StockFacts:
    names = ("theta1", "theta2", "theta1_dot", "theta2_dot")
    speeds = [env.MAX_VEL_1, env.MAX_VEL_2]
    return replace(
        _CLASSIC,
        titles=_ACROBOT,
        framing=_FIRST_LINK,
        state_access=lambda: Circles(2).access(speeds, names),
        tuned_settings=tuned.ACROBOT.offer,
    )


def _mountain_car(env: MountainCarEnv | Continuous_MountainCarEnv) -> StockFacts:
    titles = _CAR if isinstance(env, MountainCarEnv) else _CONTINUOUS_CAR
    task = tuned.MOUNTAIN_CAR if isinstance(env, MountainCarEnv) else tuned.CONTINUOUS_MOUNTAIN_CAR
    return replace(
        _CLASSIC,
        titles=titles,
        state_access=lambda: StateAccess(names=("position", "velocity")),
        tuned_settings=task.offer,
    )


FACTS = {
    AcrobotEnv: _acrobot,
    CartPoleEnv: _cart_pole,
    Continuous_MountainCarEnv: _mountain_car,
    MountainCarEnv: _mountain_car,
    PendulumEnv: _pendulum,
}
