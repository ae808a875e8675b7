"""Gymnasium's MuJoCo tasks, whose state is the joints' positions `qpos` and velocities `qvel`.

A joint that is not observed, such as how far a runner has come, changes nothing, and is left out of the state. Pusher
is not here, since its observation lacks the speed of the object.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.envs.mujoco import (
    ant_v5,
    half_cheetah_v5,
    hopper_v5,
    humanoid_v5,
    humanoidstandup_v5,
    inverted_double_pendulum_v5,
    inverted_pendulum_v5,
    reacher_v5,
    swimmer_v5,
    walker2d_v5,
)

from rltoolkit.core.arrays import Array, Floats
from rltoolkit.envs import wrappers
from rltoolkit.envs.registry import StockFacts
from rltoolkit.envs.settable import StateAccess
from rltoolkit.envs.wrappers import Env


@dataclass(frozen=True, eq=False)
class Joints:
    """The state is `qpos` from `first_position` on, and then the first `speeds` of `qvel`."""

    env: Env
    first_position: int
    speeds: int

    def get_state(self, env: Any) -> Floats:
        return np.concatenate([env.data.qpos[self.first_position :], env.data.qvel[: self.speeds]])

    def set_state(self, env: Any, state: Floats) -> None:
        qpos = np.concatenate([np.zeros(self.first_position), state[: -self.speeds]])
        qvel = np.concatenate([state[-self.speeds :], np.zeros(env.model.nv - self.speeds)])
        env.data.qacc_warmstart[:] = 0  # The contact solver's first guess would make a step depend on the one before.
        env.set_state(qpos, qvel)

    def observe(self, states: Floats) -> Array:
        observations = []
        for state in states:
            self.set_state(self._copy, state)
            observations.append(self._copy._get_obs())
        return np.array(observations)

    def access(self, state_of: Callable[[Array], Floats], angles: Sequence[int] = ()) -> StateAccess:
        positions = range(self.first_position, self._copy.model.nq)
        names = [*(f"qpos{index}" for index in positions), *(f"qvel{index}" for index in range(self.speeds))]
        return StateAccess(
            self.get_state, self.set_state, self.observe, state_of, angles=angles, names=names, approximate=True
        )

    @cached_property
    def _copy(self) -> Any:
        return wrappers.private_copy(self.env)


def _first(count: int, observations: Array) -> Floats:
    return np.array(observations[:, :count], float)


def _plain(places: int, env: Any) -> StateAccess:
    """The observation starts with the state. By default it leaves out the first `places` of `qpos`."""
    skipped = places if getattr(env, "_exclude_current_positions_from_observation", False) else 0
    return Joints(env, skipped, env.model.nv).access(partial(_first, env.model.nq - skipped + env.model.nv))


def _double_pendulum_state(observations: Array) -> Floats:
    cart, sines, cosines, speeds, _ = np.hsplit(observations, [1, 3, 5, 8])
    return np.hstack([cart, np.arctan2(sines, cosines), speeds])


def _reacher_state(observations: Array) -> Floats:
    cosines, sines, target_and_speeds, _ = np.hsplit(observations, [2, 4, 8])
    return np.hstack([np.arctan2(sines, cosines), target_and_speeds])


def _double_pendulum(env: Env) -> StateAccess:
    return Joints(env, 0, speeds=3).access(_double_pendulum_state, angles=(1, 2))


def _reacher(env: Env) -> StateAccess:
    return Joints(env, 0, speeds=2).access(_reacher_state, angles=(0, 1))


def _facts(access: Callable[[Env], StateAccess], env: Env) -> StockFacts:
    return StockFacts(finish_copy=_copy_physics, state_access=partial(access, env))


def _copy_physics(original: Any, twin: Any) -> None:
    """A copy is built anew from its file, and would lack any change to the model, such as to a mass."""
    twin.model, twin.data = copy.deepcopy((original.model, original.data))


_ACCESS: dict[type, Callable[[Env], StateAccess]] = {
    ant_v5.AntEnv: partial(_plain, 2),
    half_cheetah_v5.HalfCheetahEnv: partial(_plain, 1),
    hopper_v5.HopperEnv: partial(_plain, 1),
    humanoid_v5.HumanoidEnv: partial(_plain, 2),
    humanoidstandup_v5.HumanoidStandupEnv: partial(_plain, 2),
    inverted_double_pendulum_v5.InvertedDoublePendulumEnv: _double_pendulum,
    inverted_pendulum_v5.InvertedPendulumEnv: partial(_plain, 0),
    reacher_v5.ReacherEnv: _reacher,
    swimmer_v5.SwimmerEnv: partial(_plain, 2),
    walker2d_v5.Walker2dEnv: partial(_plain, 1),
}
FACTS = {owner: partial(_facts, access) for owner, access in _ACCESS.items()}
